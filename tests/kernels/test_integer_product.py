import numpy as np
import pytest
from numpy.testing import assert_array_equal


@pytest.mark.parametrize(("bits", "level"), [(8, 127), (16, 2047)])
@pytest.mark.parametrize(
    "shape", [(1, 1, 1), (5, 7, 3), (16, 512, 16), (33, 511, 47), (300, 70, 101)]
)
def test_equals_an_int64_product(core, rng, bits, level, shape):
    a = rng.integers(-level, level + 1, shape[:2])
    b = rng.integers(-level, level + 1, shape[1:])
    assert_array_equal(core.integer_product(a, b, bits), a @ b)


@pytest.mark.parametrize(
    ("bits", "level", "length"), [(16, 2047, 512), (16, 16383, 8), (16, 724, 4096), (8, 127, 4096)]
)
def test_is_exact_at_the_extreme_values(core, rng, bits, level, length):
    patterns = [[1], [-1], [1, -1], [1, 1, -1, -1], [1, -1, -1, 1]]
    signs = [np.resize(pattern, length) for pattern in patterns]
    a = level * np.vstack([*signs, rng.choice([-1, 1], (14, length))])
    expected = a @ a.T
    assert bits == 8 or expected.max() > 0.999 * 2**31
    assert_array_equal(core.integer_product(a, a.T, bits), expected)
