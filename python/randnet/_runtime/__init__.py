"""The extension module, and what every later stage needs to run."""

import atexit
import inspect
import os
import sys
import warnings
from collections.abc import Callable

import joblib

from randnet._runtime.binding import release_main_thread

if sys.platform == "linux" and {"OMP_PROC_BIND", "OMP_PLACES"} & os.environ.keys():
    release_main_thread()
# This heeds a container's CPU quota. It comes before the core's OpenMP can bind this thread again.
GRANTED_CORES: int = joblib.cpu_count()

from randnet import _core as core  # noqa: E402


def after_fork(reset: Callable[[], None]) -> None:
    if hasattr(os, "register_at_fork"):  # Windows has no fork
        os.register_at_fork(after_in_child=reset)


atexit.register(core.abandon_other_threads)
after_fork(core.reset_after_fork)


def usable_isas() -> list[str]:
    """The instruction sets whose kernels this CPU runs, slowest first."""
    return [usable.name for usable in core.usable_instruction_sets()]


if (_asked := os.environ.get("RANDNET_ISA")) and not core.use_instruction_set(_asked):
    raise ImportError(
        f"randnet has no kernels {_asked!r} that this CPU runs; RANDNET_ISA may be one of "
        f"{usable_isas()}."
    )


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """At the user's own line, however deep in the package the cause lies."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("randnet."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


__all__ = ["GRANTED_CORES", "after_fork", "core", "usable_isas", "warn"]
