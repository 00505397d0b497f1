"""At a given alpha, each loss against independent solvers and its NumPy twin."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import (
    GammaRegressor,
    LogisticRegression,
    PoissonRegressor,
    QuantileRegressor,
)

from losses.problems import SETTINGS, coefficients, elm, outputs, problem, readout, shape_of
from optional import optional
from randnet import ELMClassifier, ReadoutClassifier
from randnet._training.settings import THRESHOLDS
from randnet.reference import _losses as twins

cp = optional("cvxpy")
every_loss = pytest.mark.parametrize("name", SETTINGS)
both_penalties = pytest.mark.parametrize("penalty", ["ridge", "nuclear"])
SMOOTH = ["binary", "classes", "labels", "poisson", "counts", "gamma", "huber"]


def objective_of(model, X, T, twin):
    W, b = coefficients(model)
    return twins.objective(twin, X, T, W, b, model.penalty, model.alpha_, shape_of(model))


def least_objective(X, T, twin, penalty, alpha, shape, has_intercept=True):
    W, b = cp.Variable((X.shape[1], T.shape[1])), cp.Variable((1, T.shape[1]))
    Z = X @ W + np.full((len(X), 1), float(has_intercept)) @ b
    if twin == "huber":
        loss = sum(cp.sum(cp.huber(Z[:, j] - T[:, j], width)) / 2 for j, width in enumerate(shape))
    elif twin == "quantile":
        loss = cp.sum(cp.pos(Z - T)) - cp.sum((Z - T) @ np.resize(shape, T.shape[1]))
    elif twin == "gamma":
        loss = cp.sum(cp.multiply(T, cp.exp(-Z)) + Z)
    else:
        partition = {"softmax": lambda Z: cp.log_sum_exp(Z, axis=1), "logistic": cp.logistic}
        loss = cp.sum(partition.get(twin, cp.exp)(Z)) - cp.sum(cp.multiply(T, Z))
    size = cp.normNuc(W) if penalty == "nuclear" else cp.sum_squares(W)
    cp.Problem(cp.Minimize(2 * loss + alpha * size)).solve(solver="CLARABEL")
    return twins.objective(twin, X, T, W.value, has_intercept * b.value[0], penalty, alpha, shape)


# The test itself requires CVXPY's point to be as good as ours.
@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@every_loss
@both_penalties
@pytest.mark.parametrize("has_intercept", [True, False])
def test_the_gap_bounds_the_distance_to_cvxpy(name, penalty, has_intercept):
    X, y, T, twin = problem(name, 120)
    model = readout(name, penalty=penalty, alpha=12, fit_intercept=has_intercept).fit(X, y)
    found = objective_of(model, X, T, twin)
    least = least_objective(X, T, twin, penalty, 12, shape_of(model), has_intercept)
    assert -1e-6 < 1 - least / found <= model.dual_gap_ + 1e-7
    assert model.dual_gap_ <= 1e-3


@pytest.mark.parametrize("name", SMOOTH)
@both_penalties
def test_an_unfinished_fit_warns_and_its_gap_still_holds(name, penalty):
    X, y, T, twin = problem(name, 120)
    with pytest.warns(ConvergenceWarning, match="above the square root of tol=0"):
        model = readout(name, penalty=penalty, alpha=3, tol=0, max_iter=1).fit(X**5, y)
    best = readout(name, penalty=penalty, alpha=3, tol=1e-10).fit(X**5, y)
    found, least = (objective_of(fit, X**5, T, twin) for fit in (model, best))
    assert 1 - least / found <= model.dual_gap_ + 1e-9


@pytest.mark.parametrize("name", SMOOTH)
def test_the_gap_is_that_of_the_twin(name):
    X, y, T, twin = problem(name)
    model = readout(name, penalty="ridge", alpha=0.01, tol=0.01).fit(X, y)
    W, b = coefficients(model)
    U = twins.derivatives(twin, X @ W + b, T, shape_of(model))
    bound = twins.lower_bound(twin, X, T, U, "ridge", 0.01)
    assert model.n_iter_ > 1 or model.dual_gap_ == pytest.approx(
        1 - bound / objective_of(model, X, T, twin), rel=1e-4, abs=1e-10
    )
    assert model.dual_gap_ <= 1 - bound / objective_of(model, X, T, twin) + 1e-9


@pytest.mark.parametrize("name", ["binary", "classes", "poisson", "gamma"])
def test_ridge_is_that_of_scikit_learn(name, rng):
    (X, y, *_), weights = problem(name), rng.exponential(size=300)
    exact = {"tol": 1e-12, "solver": "newton-cholesky"}
    peer = LogisticRegression(**exact)  # a quarter of the weights is four times the penalty
    if name in ("poisson", "gamma"):
        kind = PoissonRegressor if name == "poisson" else GammaRegressor
        peer = kind(alpha=4 / weights.sum(), **exact)
    model = readout(name, penalty="ridge", alpha=4, tol=1e-20).fit(X, y, weights)
    assert_allclose(model.coef_, peer.fit(X, y, weights / 4).coef_, atol=1e-4)
    assert_allclose(outputs(model, X), outputs(peer, X), rtol=1e-3)


def test_a_faint_ridge_gives_the_quantile_of_scikit_learn():
    X, y, *_ = problem("quantile")
    model = readout("quantile", penalty="ridge", alpha=0.01, tol=1e-9).fit(X, y)
    peer = QuantileRegressor(quantile=0.8, alpha=0).fit(X, y)
    assert_allclose(model.predict(X), peer.predict(X), atol=0.03)


def test_hubers_threshold_leaves_a_tenth_of_the_residuals_beyond_it():
    X, y, *_ = problem("huber", 2000)
    model = readout("huber", alpha=1).fit(X, y)
    assert_allclose(np.quantile(abs(y - model.predict(X)), 0.9, axis=0), shape_of(model), rtol=0.02)


@pytest.mark.parametrize("name", ["classes", "labels", "counts"])
def test_the_nuclear_norm_finds_the_rank_and_reaches_zero(name):
    X, y, *_ = problem(name, 2000)
    top = readout(name, alpha=1).fit(X, y).alpha_max_
    model = readout(name, alpha=top / 15).fit(X, y)
    assert model.rank_ == np.linalg.matrix_rank(model.coef_) == 2
    assert readout(name, alpha=0.95 * top).fit(X, y).rank_ == 1
    with pytest.warns(UserWarning, match="readout is zero"):
        assert not readout(name, alpha=1.1 * top).fit(X, y).coef_.any()


@every_loss
def test_a_weight_is_a_repeated_row(name, rng):
    (X, y, *_), counts = problem(name), rng.integers(3, size=300)
    model = readout(name, penalty="ridge", alpha=5, tol=1e-10)
    repeated = outputs(model.fit(X.repeat(counts, axis=0), y.repeat(counts, axis=0)), X)
    assert_allclose(outputs(model.fit(X, y, counts), X), repeated, atol=0.01, rtol=0.01)


@pytest.mark.parametrize("precision", ["float64", "float32", "int16", "int8"])
@pytest.mark.parametrize("budget", [0, 1e5])
def test_the_budget_changes_no_bit(precision, budget, monkeypatch):
    X, y, *_ = problem("classes", 3000)
    model = elm("classes", precision=precision)
    kept = model.fit(X, y).predict_proba(X)
    monkeypatch.setattr(THRESHOLDS, "most_kept_bytes", budget)
    assert_array_equal(model.fit(X, y).predict_proba(X), kept)
    assert (model.precision_, model.dual_gap_ <= 1e-3) == (precision, True)


@pytest.mark.parametrize("rows", [50, 1300])
def test_many_features_and_a_sketched_preconditioner(rows):
    X, y, T, twin = problem("classes", rows)
    model = elm("classes", n_hidden=1100, penalty="ridge", alpha=20).fit(X, y)
    H = model.layer_.transform(X)
    W, b = coefficients(model.readout_)
    bound = twins.lower_bound(twin, H, T, twins.derivatives(twin, H @ W + b, T), "ridge", 20)
    assert 1 - bound / objective_of(model.readout_, H, T, twin) < 1.1e-3


def test_tiny_rates_are_solved_as_large_ones_are():
    X, y, *_ = problem("poisson")
    wanted = readout("poisson", penalty="ridge", alpha=3).fit(X, y)
    found = readout("poisson", penalty="ridge", alpha=3e-14).fit(X, 1e-14 * y)
    assert_allclose(found.coef_, wanted.coef_, atol=1e-9)
    assert found.dual_gap_ == pytest.approx(wanted.dual_gap_, rel=0.01)


@pytest.mark.parametrize("loss", ["huber", "absolute_error"])
def test_what_is_reported_is_in_the_units_of_y(loss):
    X, y, *_ = problem("huber", 2000)
    y, model = y * [1, 1000], readout("huber", loss=loss)
    wanted = readout("huber", loss=loss, alpha=1).fit(X, y)
    assert model.fit(X, y).alpha_max_ == pytest.approx(wanted.alpha_max_)
    assert_allclose(shape_of(model), shape_of(wanted), rtol=0.15)


def test_a_target_out_of_range_may_have_no_weight():
    X, y, *_ = problem("gamma")
    is_claim = np.arange(len(y)) % 3 > 0
    found = elm("gamma").fit(X, y * is_claim, is_claim).predict(X)
    assert_allclose(found, elm("gamma").fit(X[is_claim], y[is_claim]).predict(X))


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_nearly_separated_classes_need_few_iterations(fit_intercept):
    """Each class has a small region of its own, where c G is a poor model of its Hessian."""
    rng = np.random.default_rng(0)
    points, centres = rng.normal(size=(2000, 3)), rng.normal(size=(220, 3))
    distances = np.linalg.norm(points[:, None] - centres, axis=2)
    model = ReadoutClassifier(
        loss="log_loss", penalty="ridge", alpha=0.01, fit_intercept=fit_intercept
    ).fit(np.exp(-distances[:, 20:]), distances[:, :20].argmin(axis=1))
    assert model.dual_gap_ <= 1e-3
    assert model.n_iter_ <= 2


def test_unequal_singular_values_need_few_iterations():
    """Blobs that are far apart along some axes only, so the nuclear norm's ridges differ widely."""
    y, iterations = np.arange(1500) % 12, 0
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = (rng.normal(size=(12, 6)) * np.geomspace(6, 0.6, 6))[y] + rng.normal(size=(1500, 6))
        model = ELMClassifier(100, loss="log_loss", alpha=2, random_state=0).fit(X, y)
        assert model.dual_gap_ <= 1e-3
        iterations += model.n_iter_
    assert iterations <= 24


def test_a_slow_nuclear_norm_points_to_ridge():
    rng, y = np.random.default_rng(0), np.arange(600) % 12
    X = 6 * rng.normal(size=(12, 2))[y] + rng.normal(size=(600, 2))
    model = ELMClassifier(100, loss="log_loss", alpha=0.1, max_iter=10, random_state=0)
    with pytest.warns(ConvergenceWarning, match="Set penalty='ridge'"):
        model.fit(X, y)
    assert model.set_params(penalty="ridge").fit(X, y).dual_gap_ <= 1e-3
