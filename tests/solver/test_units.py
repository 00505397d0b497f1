import numpy as np
import pytest
from numpy.testing import assert_allclose

from problems import relative_error
from randnet import reference


def positive_definite(rng, size):
    A = rng.normal(size=(2 * size, size))
    return A.T @ A


@pytest.mark.parametrize("right_sides", ["independent", "dependent", "zero column", "mixed scales"])
def test_conjugate_gradient(core, rng, right_sides):
    G, B = positive_definite(rng, 60), rng.normal(size=(60, 4))
    if right_sides == "dependent":
        B -= B.mean(axis=1, keepdims=True)
    B[:, 0] *= {"zero column": 0, "mixed scales": 1e-9}.get(right_sides, 1)
    X, iterations, converged = core.conjugate_gradient(core.Context(1), G, B, 1e-12, 100)
    assert converged
    assert iterations <= 30  # one column at a time takes more than 50
    for expected in (np.linalg.solve(G, B), reference.conjugate_gradient(G, B)):
        assert_allclose(X, expected, rtol=1e-7, atol=1e-20)


def test_conjugate_gradient_reports_stopping_short(core, rng):
    G = positive_definite(rng, 60)
    assert core.conjugate_gradient(core.Context(1), G, G[:, :2], 1e-12, 3)[1:] == (3, False)


@pytest.mark.parametrize("shape", [(30, 5), (5, 30)])
@pytest.mark.parametrize("rank", [0, 2, 5])
def test_shrink(core, rng, shape, rank):
    W = rng.normal(size=shape)
    threshold = np.append(np.linalg.svd(W, compute_uv=False), 0)[rank] + 1e-3
    shrunk = core.shrink(core.Context(1), W, threshold)
    assert_allclose(shrunk, reference.shrink(W, threshold), atol=1e-13)
    assert np.linalg.matrix_rank(shrunk) == rank


@pytest.mark.parametrize(
    ("name", "tolerance"), [("cholesky_solve", 1e-13), ("cholesky_solve_single", 1e-5)]
)
@pytest.mark.parametrize("size", [1, 192, 777])
def test_cholesky(core, rng, name, tolerance, size):
    G, B = 1e60 * positive_definite(rng, size), 1e-60 * rng.normal(size=(size, 3))
    solve = getattr(core, name)
    expected = np.linalg.solve(G + 1e60 * np.eye(size), B)
    assert relative_error(solve(core.Context(2), G, 1e60, B), expected) < tolerance
    assert solve(core.Context(2), G, -0.9 * G.diagonal().min() if size > 1 else -G[0, 0], B) is None
