"""Fewer rows than features, where the Gram matrix of the rows is formed at the precision."""

import numpy as np
import pytest

from problems import centred, fit_core, relative_error
from randnet import reference


def wide_problem(rng, rows, width):
    H = np.tanh(
        rng.normal(size=(rows, 30)) @ rng.normal(size=(30, width)) / 4 + rng.normal(size=width)
    )
    return H, H[:, :40] @ rng.normal(size=(40, 3)) + rng.normal(size=(rows, 3))


def rounded_like_int8(H):
    """Each row has a step of its own in each run of 2,048 columns."""
    runs = np.split(H.astype(np.float32), range(2048, H.shape[1], 2048), axis=1)
    steps = [(np.abs(run).max(axis=1, keepdims=True) / 127.0).astype(np.float32) for run in runs]
    return np.hstack(
        [
            np.rint(run * (1 / step)) / (1 / step).astype(float)
            for run, step in zip(runs, steps, strict=True)
        ]
    )


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("method", ["auto", "cholesky"])
def test_int8_solves_the_rounded_rows_exactly(core, rng, intercept, method):
    H, T = wide_problem(rng, 210, 2300)
    weights = rng.uniform(0.5, 2, 210)
    rounded = rounded_like_int8(H - intercept * np.average(H, axis=0, weights=weights))
    settings = {"method": method, "intercept": intercept, "weights": weights}
    found = fit_core(core, H, T, 3.0, "ridge", precision="int8", **settings).solution
    exact = fit_core(core, rounded, T, 3.0, "ridge", **settings).solution
    assert relative_error(found.weights, exact.weights) < 1e-9
    assert found.duality_gap < 1e-12


@pytest.mark.parametrize(
    ("precision", "tolerance"), [("float32", 1e-4), ("int16", 4e-3), ("int8", 6e-2)]
)
@pytest.mark.parametrize(("rows", "route"), [(150, "eigen"), (720, "subspace")])
def test_the_nuclear_norm_is_certified_and_near_float64(
    core, rng, precision, tolerance, rows, route
):
    H, T = wide_problem(rng, rows, 900)
    alpha = 0.01 * reference.moments(H, T).alpha_max
    exact = fit_core(core, H, T, alpha, tol=1e-10).solution
    fit = fit_core(core, H, T, alpha, precision=precision, tol=1e-10)
    assert (fit.solution.route, fit.diagnostics.rounding_matters) == (route, False)
    assert fit.solution.duality_gap <= 1e-10
    assert relative_error(fit.solution.weights, exact.weights) < tolerance


@pytest.mark.parametrize("penalty", ["nuclear", "ridge"])
def test_rows_of_low_rank_with_copies_are_certified_by_the_reference(core, rng, penalty):
    H = rng.normal(size=(1100, 40)) @ rng.normal(size=(40, 1200))
    H[-50:] = H[:50]
    T = H[:, :2] + 3 * rng.normal(size=(1100, 2))
    moments = reference.moments(H, T)
    alpha = 1e-3 * moments.alpha_max
    found = fit_core(core, H, T, alpha, penalty).solution
    if penalty == "nuclear":
        assert found.route == "subspace"
        assert reference.duality_gap(moments, found.weights, alpha) <= 1e-6
    else:
        exact = np.linalg.solve(moments.gram + alpha * np.eye(1200), moments.cross)
        assert relative_error(found.weights, exact) < 1e-8


@pytest.mark.parametrize("precision", ["float32", "int16", "int8"])
@pytest.mark.parametrize("size", [1e-50, 1e50])
def test_values_beyond_float32_are_not_rounded(core, rng, precision, size):
    H, T = wide_problem(rng, 30, 80)
    found = fit_core(core, size * H, T, size**2, "ridge", precision=precision).solution
    exact = np.linalg.solve(centred(H).T @ centred(H) + np.eye(80), centred(H).T @ T)
    assert relative_error(size * found.weights, exact) < 1e-10


@pytest.mark.parametrize("slack", [0, 0.01, 8])
@pytest.mark.parametrize("outputs", [1, 10, 30])
def test_a_factor_made_in_integers_is_a_close_preconditioner(core, rng, slack, outputs):
    H, _ = wide_problem(rng, 900, 1000)
    G, B = H.T @ H, rng.normal(size=(1000, outputs))
    exact = np.linalg.solve(G + 20 * np.eye(1000), B)
    error = relative_error(core.cholesky_solve_single(core.Context(2), G, 20, B, slack), exact)
    in_floats = relative_error(core.cholesky_solve_single(core.Context(2), G, 20, B), exact)
    assert in_floats < 1e-4
    assert (error > in_floats) == (slack > 0)
    assert error < max(1e-4, min(slack, 0.05))
