import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_digits, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import cross_val_score

from optional import optional
from randnet import ELMClassifier, RandomLayer, SparseELMClassifier
from randnet.reference.rivals import hinge_dual, kernel_matrix

cp = optional("cvxpy")

KERNELS = ["rbf", "linear"]


def noisy(rows, classes=3, seed=0):
    return make_classification(
        rows, 6, n_informative=4, n_classes=classes, flip_y=0.15, random_state=seed
    )


def kernel_of(model, A, B):
    gamma = model.gamma_ if model.kernel == "rbf" else None
    return kernel_matrix(model.layer_.transform(A), model.layer_.transform(B), gamma)


def problems_of(model, y):
    """Each problem's labels, and its multipliers for all the rows."""
    dual = np.zeros((len(model.dual_coef_), len(y)))
    dual[:, model.support_] = model.dual_coef_
    return np.where(y == model.classes_[-len(dual) :, None], 1.0, -1.0), dual


def assert_optimal(model, X, y, tolerance):
    signs, dual = problems_of(model, y)
    multipliers, margins = signs * dual, signs * (dual @ kernel_of(model, X, X))
    assert multipliers.min() >= 0
    assert multipliers.max() <= model.C
    assert np.all(margins[multipliers < model.C] >= 1 - tolerance)
    assert np.all(margins[multipliers > 0] <= 1 + tolerance)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kernel", KERNELS)
def test_equals_the_numpy_twin(kernel, classes):
    X, y = noisy(100, classes)
    model = SparseELMClassifier(30, kernel=kernel, C=0.5, random_state=0).fit(X[:60], y[:60])
    K = kernel_of(model, X, X[:60])
    twin = [hinge_dual(K[:60], signs, 0.5) for signs in problems_of(model, y[:60])[0]]
    assert_allclose(model.decision_function(X), np.squeeze(K @ np.transpose(twin)), atol=1e-7)


def test_linear_weights_solve_the_weighted_primal_as_cvxpy_does():
    X, y = noisy(300, classes=2)
    weights = np.random.default_rng(0).uniform(0, 2, 300)
    model = SparseELMClassifier(20, kernel="linear", C=3, tol=1e-8, random_state=0)
    H, w = model.fit(X, y, weights).layer_.transform(X), cp.Variable(20)
    loss = weights @ cp.pos(1 - cp.multiply(2 * y - 1, H @ w))
    cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + 3 * loss)).solve(cp.CLARABEL)
    assert_allclose(model.coef_[0], w.value, atol=1e-4)
    assert_allclose(model.coef_, model.dual_coef_ @ H[model.support_], atol=1e-10)


def test_rbf_multipliers_solve_the_dual_as_cvxpy_does():
    X, y = noisy(200, classes=2)
    model = SparseELMClassifier(20, C=5, gamma=0.3, tol=1e-8, random_state=0).fit(X, y)
    K, signs, x = kernel_of(model, X, X), 2 * y - 1, cp.Variable(200)
    objective = cp.quad_form(x, cp.psd_wrap(K)) / 2 - signs @ x
    bounds = [cp.multiply(signs, x) >= 0, cp.multiply(signs, x) <= 5]
    cp.Problem(cp.Minimize(objective), bounds).solve(cp.CLARABEL)
    assert_allclose(model.decision_function(X), K @ x.value, atol=1e-4)


@pytest.mark.parametrize("C", [1e-3, 1, 1e4])
@pytest.mark.parametrize("kernel", KERNELS)
def test_singular_kernels_and_contradictory_copies_reach_the_optimum(kernel, C):
    X, y = noisy(300)
    X, y = np.vstack([X, X[:100]]), np.r_[y, y[:50], (y[50:100] + 1) % 3]
    model = SparseELMClassifier(15, kernel=kernel, C=C, tol=1e-5, random_state=0).fit(X, y)
    assert_optimal(model, X, y, 1.01e-5)


@pytest.mark.parametrize("cache_size", [1e-9, 0.3])
@pytest.mark.parametrize("kernel", KERNELS)
def test_a_small_cache_reaches_the_optimum(kernel, cache_size):
    X, y = noisy(400)
    model = SparseELMClassifier(15, kernel=kernel, cache_size=cache_size, random_state=0)
    assert_optimal(model.fit(X, y), X, y, 1.01e-3)


@pytest.mark.parametrize("kernel", KERNELS)
def test_float32_agrees_with_float64(kernel):
    X, y = noisy(700)
    model = SparseELMClassifier(40, kernel=kernel, C=0.3, tol=1e-5, random_state=0)
    exact = model.fit(X, y).decision_function(X)
    assert model.precision_ == "float64"
    single = model.set_params(precision="float32").fit(X, y).decision_function(X)
    assert 0 < np.abs(single - exact).max() < 2e-3


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_cost_too_large_for_float32_is_refitted_or_reported(kernel, monkeypatch):
    monkeypatch.setattr("randnet._estimators.sparse_elm._LARGE_KERNEL", 0)
    X, y = noisy(300)
    X = X[:, :2]
    model = SparseELMClassifier(40, kernel=kernel, random_state=0)
    assert model.fit(X, y).precision_ == "float32"
    chosen = model.set_params(C=1e5).fit(X, y).decision_function(X)
    assert model.precision_ == "float64"
    assert_array_equal(chosen, model.set_params(precision="float64").fit(X, y).decision_function(X))
    with pytest.warns(ConvergenceWarning, match="rounding of float32.*precision='float64'"):
        model.set_params(precision="float32").fit(X, y)
    assert np.abs(model.decision_function(X) - chosen).max() > 10 * model.tol


def test_more_free_multipliers_than_a_working_set_holds_do_not_stall():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(600, 10)), rng.integers(5, size=600) == 0
    model = SparseELMClassifier(300, C=10, random_state=0)
    whole = model.fit(X, y).decision_function(X)
    cached_rows = 100
    assert np.sum(np.abs(model.dual_coef_) < model.C) > 2 * cached_rows
    model.set_params(cache_size=cached_rows * 600 * 8 / 1e6).fit(X, y)
    assert model.n_iter_ < 200
    assert_allclose(model.decision_function(X), whole, atol=0.01)


def test_scores_span_several_tiles_of_support_vectors():
    X, y = noisy(1500)
    model = SparseELMClassifier(10, C=0.01, random_state=0).fit(X, y)
    assert len(model.support_) > 1024
    expected = kernel_of(model, X, model.support_vectors_) @ model.dual_coef_.T
    assert_allclose(model.decision_function(X), expected, atol=1e-12)


def test_keeps_only_the_support_vectors():
    X, y = load_digits(return_X_y=True)
    model = SparseELMClassifier(64, C=10, random_state=0).fit(X, y == 0)
    assert model.dual_coef_.all()
    assert_array_equal(model.support_vectors_, X[model.support_])
    assert len(pickle.dumps(model)) < X.nbytes / 4
    assert model.score(X, y == 0) == 1


def test_scale_gamma_is_one_over_the_summed_variances():
    X, y = noisy(50)
    model = SparseELMClassifier(20, random_state=0).fit(X, y)
    assert model.gamma_ == pytest.approx(1 / model.layer_.transform(X).var(axis=0).sum())


def test_rows_of_zero_weight_are_absent_but_keep_their_positions():
    X, y = noisy(90)
    model = SparseELMClassifier(20, random_state=0)
    dropped = model.fit(X[y > 0], y[y > 0]).decision_function(X)
    model.fit(sparse.csc_array(X), y, sample_weight=y > 0)
    assert_array_equal(model.classes_, [1, 2])
    assert_array_equal(model.support_vectors_, X[model.support_])
    assert_allclose(model.decision_function(X), dropped, atol=1e-8)


def test_shares_its_layer_with_the_other_estimators():
    X, y = noisy(90)
    layer = RandomLayer(20, random_state=3).fit(X)
    for model in (SparseELMClassifier(20, random_state=3), ELMClassifier(20, random_state=3)):
        assert_array_equal(model.fit(X, y).layer_.weights_, layer.weights_)
    given = SparseELMClassifier(layer=FrozenEstimator(layer))
    assert cross_val_score(given, X, y, cv=2).mean() > 0.45
    assert_array_equal(given.fit(X[:40], y[:40]).layer_.input_offset_, layer.input_offset_)


def test_predictions_follow_the_fit_and_not_later_settings():
    X, y = noisy(60)
    model = SparseELMClassifier(20, kernel="linear", random_state=0).fit(X, y)
    linear = model.decision_function(X)
    assert_array_equal(model.set_params(kernel="rbf").decision_function(X), linear)
    assert not hasattr(model.fit(X, y), "coef_")


@pytest.mark.parametrize("kernel", KERNELS)
def test_rows_without_information_give_the_commonest_class(kernel):
    X, y = np.ones((9, 2)), np.array(list("aabbbbbbc"))
    assert set(SparseELMClassifier(kernel=kernel, random_state=0).fit(X, y).predict(X)) == {"b"}


def test_warns_when_the_rounds_run_out():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        SparseELMClassifier(10, max_iter=1).fit(*noisy(400))


def test_refuses_a_fit_that_memory_cannot_hold():
    with pytest.raises(MemoryError, match=r"needs about .* GB"):
        SparseELMClassifier(2 * 10**9).fit(*noisy(1000))
