import numpy as np
import pytest
from sklearn.datasets import load_digits
from threadpoolctl import threadpool_limits

from randnet import _backend

ISAS = _backend.usable_isas()


def with_kernels(name):
    """The core, with BLAS on one thread as it expects."""
    before = _backend.core.instruction_set().name
    assert _backend.core.use_instruction_set(name)
    with threadpool_limits(1, user_api="blas"):
        yield _backend.core
    _backend.core.use_instruction_set(before)


def pytest_generate_tests(metafunc):
    """The stages that read rows run on all kernels; the solvers on the slowest and the fastest."""
    if "core" in metafunc.fixturenames:
        reads_rows = metafunc.definition.path.parent.name in ("kernels", "layer", "moments")
        names = ISAS if reads_rows else sorted({ISAS[0], ISAS[-1]})
        metafunc.parametrize("core", names, indirect=True)


@pytest.fixture
def core(request):
    yield from with_kernels(request.param)


@pytest.fixture(params=ISAS)
def every_core(request):
    yield from with_kernels(request.param)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def digits():
    return load_digits(return_X_y=True)
