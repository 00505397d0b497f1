"""Which BLAS SciPy lends the core."""

import platform
from functools import cache
from typing import Any

import scipy
from threadpoolctl import ThreadpoolController

from randnet._runtime import core


@cache
def blas_libraries() -> list[Any]:
    """Finding the libraries takes milliseconds; the core has loaded the one that matters."""
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def is_accelerate() -> bool:
    """Apple's BLAS, which threadpoolctl cannot see. SciPy's wheels use it from macOS 14 on."""
    name: str = scipy.show_config(mode="dicts")["Build Dependencies"]["blas"]["name"]
    return name.lower() == "accelerate"


def describe_to_core() -> None:
    core.blas_traits.keeps_threads = is_accelerate()
    core.blas_traits.has_matrix_unit = is_accelerate() and platform.machine() == "arm64"


describe_to_core()
