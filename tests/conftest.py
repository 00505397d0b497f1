import numpy as np
import pytest
from sklearn.datasets import load_digits
from threadpoolctl import threadpool_limits

from randnet._backend import load_core, usable_isas


@pytest.fixture(params=usable_isas())
def core(request):
    """Each build of the core that this CPU runs, with BLAS on one thread as the core expects."""
    module = load_core(request.param)
    with threadpool_limits(1, user_api="blas"):
        yield module


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def digits():
    return load_digits(return_X_y=True)
