import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge, RidgeClassifier

from problems import SHAPES, centred, fit_core, make_problem, relative_error
from randnet import ReadoutClassifier, ReadoutRegressor, reference


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("method", ["cholesky", "svd"])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("precision", "tolerance"), [("float64", 1e-12), ("float32", 1e-4)])
def test_tikhonov_matches_the_reference(core, shape, method, intercept, precision, tolerance):
    H, T = make_problem(shape)
    found = fit_core(
        core, H, T, 3.0, "ridge", method=method, intercept=intercept, precision=precision
    ).solution
    expected = reference.tikhonov(*((centred(H), centred(T)) if intercept else (H, T)), 3.0)
    assert found.route == method
    assert relative_error(found.weights, expected) < tolerance


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("penalty", "alpha", "method"),
    [
        ("none", 0, "auto"),
        ("none", 0, "cholesky"),
        ("ridge", 1e-15, "cholesky"),
        ("nuclear", 1e-15, "auto"),
    ],
)
def test_no_penalty_gives_the_minimum_norm_solution(core, shape, penalty, alpha, method):
    H, T = make_problem(shape)
    found = fit_core(core, H, T, alpha, penalty, method=method).solution
    assert relative_error(found.weights, reference.pseudoinverse(centred(H), centred(T))) < 1e-9
    assert found.duality_gap <= 1e-6


def test_a_failed_cholesky_falls_back(core):
    assert (
        fit_core(core, *make_problem("deficient"), 0, "none", method="cholesky").solution.route
        == "eigen"
    )


def test_a_float_factor_is_refined_to_full_accuracy(core, rng):
    H, T = rng.normal(size=(1300, 1100)), rng.normal(size=(1300, 2))
    moments = reference.moments(H, T)
    expected = np.linalg.solve(moments.gram + np.eye(1100), moments.cross)
    assert relative_error(fit_core(core, H, T, 1.0, "ridge").solution.weights, expected) < 1e-11


@pytest.mark.parametrize("solver", ["cholesky", "svd"])
def test_weighted_ridge_equals_scikit_learn(rng, solver):
    H, y, weights = rng.normal(size=(2500, 6)), rng.normal(size=2500), rng.random(2500)
    ours = ReadoutRegressor(penalty="ridge", alpha=40, solver=solver).fit(H, y, weights)
    theirs = Ridge(alpha=40).fit(H, y, weights)
    assert_allclose(ours.coef_, theirs.coef_)
    assert ours.intercept_ == pytest.approx(theirs.intercept_)


def test_binary_coefficients_equal_ridge_classifiers(digits):
    X, y = digits[0], digits[1] > 6
    settings = {"alpha": 2.0, "class_weight": "balanced"}
    ours = ReadoutClassifier(penalty="ridge", probability=False, **settings).fit(X, y)
    theirs = RidgeClassifier(**settings).fit(X, y)
    assert ours.coef_.shape == (1, 64)
    assert_allclose(ours.coef_.ravel(), theirs.coef_.ravel(), atol=1e-10)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-10)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("outputs", [5, 40])
def test_rank_penalty_matches_the_reference(shape, outputs):
    H, T = make_problem(shape, outputs)
    model = ReadoutRegressor(penalty="rank", rank=3, alpha=2.0).fit(H, T)
    assert model.rank_ == np.linalg.matrix_rank(model.coef_) == 3
    assert (
        relative_error(model.coef_.T, reference.reduced_rank(centred(H), centred(T), 2.0, 3)) < 1e-9
    )


def test_rank_penalty_finds_the_optimum_that_truncation_misses(rng):
    H = centred(rng.normal(size=(80, 8)) * np.logspace(0, -2, 8) @ rng.normal(size=(8, 8)))
    T = centred(H @ rng.normal(size=(8, 2)) @ rng.normal(size=(2, 6)) + rng.normal(size=(80, 6)))

    def objective(W):
        return np.sum((T - H @ W) ** 2) + 1e-3 * np.sum(W**2)

    # Alternating least squares over W = A B, with orthonormal rows in B.
    B = np.eye(6)[:2]
    for _ in range(300):
        A = reference.tikhonov(H, T @ B.T, 1e-3)
        U, _, Vt = np.linalg.svd(A.T @ H.T @ T, full_matrices=False)
        B = U @ Vt
    U, s, Vt = np.linalg.svd(reference.tikhonov(H, T, 1e-3), full_matrices=False)
    found = objective(ReadoutRegressor(penalty="rank", rank=2, alpha=1e-3).fit(H, T).coef_.T)
    assert found == pytest.approx(objective(A @ B), rel=1e-9)
    assert objective(U[:, :2] * s[:2] @ Vt[:2]) > 1.1 * found


@pytest.mark.parametrize("penalty", ["nuclear", "ridge"])
@pytest.mark.parametrize("alpha", [1e-4, 1e-7, 1e-10])
def test_the_dual_route_stays_accurate_when_ill_conditioned(core, rng, penalty, alpha):
    x = rng.normal(size=(30, 1)).repeat(2, axis=0)
    H, T = np.tanh(x * rng.normal(size=200) + rng.normal(size=200)), rng.normal(size=(60, 1))
    found = fit_core(core, H, T, alpha, penalty).solution
    ridge = alpha if penalty == "ridge" else alpha / 2 / np.linalg.norm(found.weights)
    expected = centred(H) @ reference.tikhonov(centred(H), centred(T), ridge)
    assert found.duality_gap <= 1e-6
    assert relative_error(centred(H) @ found.weights, expected) < 1e-3
