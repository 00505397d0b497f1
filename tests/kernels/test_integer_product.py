import numpy as np
import pytest
from numpy.testing import assert_array_equal

pytestmark = pytest.mark.parametrize("portable", [False, True])


@pytest.mark.parametrize("shape", [(1, 1, 1), (5, 7, 3), (16, 512, 16), (33, 511, 47)])
def test_equals_an_int64_product(core, rng, portable, shape):
    a = rng.integers(-2047, 2048, shape[:2])
    b = rng.integers(-2047, 2048, shape[1:])
    assert_array_equal(core.integer_product(a, b, portable), a @ b)


@pytest.mark.parametrize(("level", "length"), [(2047, 512), (16383, 8)])
def test_is_exact_at_the_extreme_values(core, rng, portable, level, length):
    patterns = [[1], [-1], [1, -1], [1, 1, -1, -1], [1, -1, -1, 1]]
    signs = [np.resize(pattern, length) for pattern in patterns]
    a = level * np.vstack([*signs, rng.choice([-1, 1], (14, length))])
    expected = a @ a.T
    assert expected.max() > 0.999 * 2**31
    assert_array_equal(core.integer_product(a, a.T, portable), expected)
