import zlib

import numpy as np
import pytest
from sklearn.datasets import load_digits
from threadpoolctl import threadpool_limits

from randnet import _runtime
from randnet._layers import image, series
from randnet._layers import random as random_layer
from randnet._layers import table as table_layer
from randnet._runtime.parameters import seed_from
from randnet.study import _common as study

ISAS = _runtime.usable_isas()


def seed_unseeded_draws(name):
    """Some of scikit-learn's checks set no seed, and no test may pass or fail by luck."""
    seeds = np.random.default_rng(zlib.crc32(name.encode()))
    for module in (random_layer, table_layer, series, image, study):
        module.seed_from = lambda source: seed_from(seeds if source is None else source)


def pytest_collectstart(collector):
    seed_unseeded_draws(collector.nodeid)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    seed_unseeded_draws(item.nodeid)


def with_kernels(name):
    """The core, with BLAS on one thread as it expects."""
    before = _runtime.core.instruction_set().name
    assert _runtime.core.use_instruction_set(name)
    with threadpool_limits(1, user_api="blas"):
        yield _runtime.core
    _runtime.core.use_instruction_set(before)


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
