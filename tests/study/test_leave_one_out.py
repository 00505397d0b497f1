import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from randnet import ELMClassifier, ELMRegressor, ReadoutClassifier, ReadoutRegressor, study


def low_rank_problem(rows, width, outputs, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, width)) * np.geomspace(1, 0.1, width) + 0.5
    signal = X @ rng.normal(size=(width, 2)) @ rng.normal(size=(2, outputs))
    return X, signal + rng.normal(size=(rows, outputs)) + 3


def refitted(model, X, y, method="predict"):
    return cross_val_predict(model, X, y, cv=LeaveOneOut(), method=method)


def proximal_gradient(X, y, alpha):
    """An independent solver for the nuclear norm, without an intercept."""
    step, weights = 0.5 / np.linalg.norm(X, 2) ** 2, np.zeros((X.shape[1], y.shape[1]))
    for _ in range(400):
        left, values, right = np.linalg.svd(weights - 2 * step * X.T @ (X @ weights - y), False)
        weights = left * np.maximum(values - step * alpha, 0) @ right
    return weights


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("shape", [(30, 8), (15, 40)])
@pytest.mark.parametrize("alpha", [0, 0.7])
def test_closed_forms_equal_numpy(shape, fit_intercept, alpha):
    X, y = low_rank_problem(*shape, 3)
    X[1], y[1] = X[0], y[0]  # the copy stays in
    expected = []
    for row in range(len(X)):
        H, T = np.delete(X, row, 0), np.delete(y, row, 0)
        h0, t0 = H.mean(0) * fit_intercept, T.mean(0) * fit_intercept
        stacked = np.vstack([H - h0, np.sqrt(alpha) * np.eye(shape[1])])
        weights = np.linalg.pinv(stacked, rcond=1e-10)[:, : len(H)] @ (T - t0)
        expected.append((X[row] - h0) @ weights + t0)
    penalty = "ridge" if alpha else None
    model = ReadoutRegressor(penalty=penalty, alpha=alpha, fit_intercept=fit_intercept)
    found = study.leave_one_out(model, X, y)
    assert_allclose(found.predictions, expected, atol=1e-8)
    assert found.error == pytest.approx(np.sqrt(np.mean((y - expected) ** 2)))
    assert found.metric == "RMSE"


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("shape", [(30, 8, 5), (15, 40, 4), (20, 6, 1), (12, 5, 40)])
@pytest.mark.parametrize("share", [1.02, 0.9, 0.05, 1e-3])
@pytest.mark.filterwarnings("ignore:The readout is zero")
def test_nuclear_equals_refits(shape, fit_intercept, share):
    X, y = low_rank_problem(*shape)
    model = ReadoutRegressor(alpha=1.0, fit_intercept=fit_intercept, tol=1e-10)
    model.set_params(alpha=share * model.fit(X, y).alpha_max_)
    found = study.leave_one_out(model, X, y)
    assert found.dual_gaps.max() <= 1e-10
    # A fit with many outputs stops at its tolerance, so the reference needs a tighter one.
    assert_allclose(found.predictions, refitted(model.set_params(tol=1e-13), X, y), atol=1e-5)


def test_nuclear_equals_an_independent_solver():
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(16, 4)), rng.normal(size=(16, 3))
    model = ReadoutRegressor(alpha=6.0, fit_intercept=False, tol=1e-12)
    fits = [proximal_gradient(np.delete(X, i, 0), np.delete(y, i, 0), 6.0) for i in range(16)]
    assert len({np.linalg.matrix_rank(weights, 1e-9) for weights in fits}) > 1
    expected = [x @ weights for x, weights in zip(X, fits, strict=True)]
    assert_allclose(study.leave_one_out(model, X, y).predictions, expected, atol=1e-7)


@pytest.mark.parametrize("penalty", ["nuclear", "ridge", None])
def test_classifier_shares_the_layer_and_alpha_of_the_whole_fit(penalty):
    X, y = (part[::3] for part in load_wine(return_X_y=True))
    y = np.array(["a", "b", "c"])[y]
    model = ELMClassifier(25, penalty=penalty, class_weight={"a": 3}, random_state=0)
    found = study.leave_one_out(model, X, y)
    whole = found.estimator
    same = clone(whole).set_params(layer=FrozenEstimator(whole.layer_), alpha=whole.alpha_)
    folds = [
        same.fit(X[rest], y[rest]).decision_function(X[out])[0]
        for rest, out in LeaveOneOut().split(X)
    ]
    assert_allclose(found.scores, folds, atol=1e-4)
    assert_array_equal(found.predictions, whole.classes_[np.argmax(folds, axis=1)])
    assert found.error == np.mean(found.predictions != y)
    assert not hasattr(model, "layer_")


def test_two_classes_and_a_class_of_one_row():
    X, y = (part[40:110:2] for part in load_iris(return_X_y=True))
    model = ReadoutClassifier(alpha=0.1, probability=False)
    for labels in (y == 1, np.where(np.arange(len(y)) == 3, 7, y)):
        found = study.leave_one_out(model, X, labels)
        assert_array_equal(found.predictions, refitted(model, X, labels))


def test_label_matrix_and_sparse_inputs():
    X, y = low_rank_problem(25, 6, 3)
    labels = (y > np.median(y, axis=0)).astype(int)
    model = ReadoutClassifier(alpha=1.0, probability=False)
    found = study.leave_one_out(model, sparse.csr_array(X), sparse.csr_array(labels))
    assert_array_equal(found.predictions, refitted(model, X, labels))
    assert list(found.to_frame())[:4] == ["y_0", "y_1", "y_2", "prediction_0"]


@pytest.mark.filterwarnings("ignore:The readout is zero")
def test_constant_targets_and_constant_features():
    X, y = low_rank_problem(10, 3, 2)
    model = ReadoutRegressor(alpha=1.0)
    assert_allclose(study.leave_one_out(model, X, np.full(10, 4.0)).predictions, 4)
    assert_allclose(study.leave_one_out(model, 0 * X, y).predictions, (y.sum(0) - y) / 9)


def test_threads_give_the_same_result():
    X, y = low_rank_problem(150, 20, 4)
    one, two = (study.leave_one_out(ReadoutRegressor(alpha=20, n_jobs=n), X, y) for n in (1, 2))
    assert_allclose(one.scores, two.scores, atol=1e-10)


def test_frame_and_progress(capsys):
    X, y = load_iris(return_X_y=True, as_frame=True)
    found = study.leave_one_out(ELMClassifier(10, random_state=0), X, y, verbose=True)
    expected = {"y": y, "prediction": found.predictions, "dual_gap": found.dual_gaps}
    pd.testing.assert_frame_equal(found.to_frame(), pd.DataFrame(expected))
    assert "150/150" in capsys.readouterr().err


def test_unfinished_fits_warn():
    X, y = low_rank_problem(20, 8, 5)
    with pytest.warns(ConvergenceWarning) as caught:
        study.leave_one_out(ReadoutRegressor(alpha=5.0, max_iter=1), X, y)
    assert any("of the fits stopped" in str(warning.message) for warning in caught)


@pytest.mark.parametrize(
    ("model", "error", "message"),
    [
        (Ridge(), TypeError, "cross_val_predict"),
        (ReadoutRegressor(penalty="rank"), ValueError, "penalty='rank'"),
        (ReadoutRegressor(radius=1.0), ValueError, "radius"),
        (ELMRegressor(weights="pairs"), ValueError, "from the targets"),
        (ReadoutClassifier(class_weight={0: 0}), ValueError, "positive class_weight"),
    ],
)
def test_refusals(model, error, message):
    with pytest.raises(error, match=message):
        study.leave_one_out(model, *load_iris(return_X_y=True))
