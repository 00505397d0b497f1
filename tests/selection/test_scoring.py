import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.metrics import get_scorer, make_scorer, median_absolute_error
from sklearn.model_selection import KFold, cross_val_predict

import randnet
from outputs.problems import regression, stored_copies
from randnet import ELMClassifier, ELMRegressor, ReadoutClassifier, ReadoutRegressor

ALPHAS = np.logspace(4, -1, 11)
MAE = "neg_mean_absolute_error"


def outliers(rows=300):
    X, Y = regression(rows, 40, 4, noise=0.1)
    Y[::25] += 30 * np.random.default_rng(1).normal(size=Y[::25].shape)
    return X, Y


@pytest.mark.parametrize(
    "scoring", [MAE, "r2", make_scorer(median_absolute_error, greater_is_better=False)]
)
def test_the_path_has_the_scores_of_the_held_out_predictions(scoring):
    X, Y = outliers()
    model = ReadoutRegressor(penalty="ridge", alpha=ALPHAS, scoring=scoring, cv=KFold(3))
    model.set_params(fit_intercept=False).fit(X, Y)
    scorer = get_scorer(scoring)
    ridges = (Ridge(alpha, fit_intercept=False) for alpha in ALPHAS)
    expected = [
        scorer._sign * scorer._score_func(Y, cross_val_predict(ridge, X, Y, cv=KFold(3)))
        for ridge in ridges
    ]
    assert_allclose(model.path_.scores, expected, rtol=1e-8)
    assert model.alpha_ == ALPHAS[np.argmax(expected)]


@pytest.mark.parametrize("each", [False, True])
def test_leave_one_out_chooses_as_ridge_cv(each):
    X, Y = outliers()
    shared = {"scoring": MAE, "alpha_per_target": each, "fit_intercept": False}
    ours = ReadoutRegressor(penalty="ridge", alpha=ALPHAS, **shared).fit(X, Y)
    assert_array_equal(ours.alpha_, RidgeCV(ALPHAS, **shared).fit(X, Y).alpha_)
    assert np.any(ours.alpha_ != clone(ours).set_params(scoring=None).fit(X, Y).alpha_)


@pytest.mark.parametrize("penalty", ["ridge", "nuclear", "rank"])
@pytest.mark.parametrize("outputs", [3, 140])
def test_the_scorer_sees_the_users_units_and_weights(penalty, outputs, rng):
    X, Y = regression(outputs=outputs, rank=2, noise=0.1)
    Y, weights = Y * np.logspace(0, 3, outputs), rng.uniform(1, 2, len(Y))
    seen = []

    def scoring(model, X, y, sample_weight=None):
        seen.append((model.predict(X), y, sample_weight))
        return -np.abs(model.predict(X) - y).mean()

    ReadoutRegressor(penalty=penalty, scoring=scoring).fit(X, Y, weights)
    order, held = Y[:, 0].argsort(), seen[0][1][:, 0].argsort()
    assert_allclose(seen[0][1][held], Y[order])
    assert_allclose(seen[0][2][held], weights[order])
    assert min(np.abs(found / y - 1).mean() for found, y, _ in seen) < 0.1


def test_a_search_goes_on_while_the_score_rises():
    X, Y = outliers()
    wanders = lambda model, X, y: np.var(model.predict(X))  # noqa: E731
    plain, scored = (ReadoutRegressor(penalty="ridge", scoring=s, cv=3) for s in (None, wanders))
    Y = np.tile(Y, 5)
    assert scored.fit(X, Y).alpha_ < plain.fit(X, Y).path_.alphas.min() / 100


@pytest.mark.parametrize(
    ("kind", "scoring"),
    [
        *(("classes", name) for name in ("accuracy", "neg_log_loss", "f1_macro", "roc_auc_ovr")),
        *(("binary", name) for name in ("roc_auc", "neg_log_loss", "balanced_accuracy")),
        *(("labels", name) for name in ("average_precision", "f1_micro")),
    ],
)
def test_a_classifiers_best_score_foretells_that_of_new_rows(kind, scoring, digits):
    X, y = digits
    y = {
        "classes": np.array(list("abcdefghij"))[y],
        "binary": np.where(y > 4, "high", "low"),
        "labels": np.column_stack([y > 4, y % 2, y % 3 == 0]),
    }[kind]
    model = ELMClassifier(150, scoring=scoring, random_state=0).fit(X[::2], y[::2])
    path = model.path_
    assert path.scores[path.alphas == model.alpha_] == path.scores.max()
    assert path.scores.max() == pytest.approx(
        get_scorer(scoring)(model, X[1::2], y[1::2]), abs=0.06
    )


def test_streams_and_stored_copies_keep_it(tmp_path):
    X, Y = outliers()
    model = ReadoutRegressor(scoring=MAE)
    expected = clone(model).fit(X, Y).path_.scores
    for twin in stored_copies(model.partial_fit(X[:99], Y[:99]), tmp_path):
        assert_allclose(twin.partial_fit(X[99:], Y[99:]).path_.scores, expected, rtol=1e-4)


def test_a_file_cannot_hold_a_callable_and_says_so(tmp_path):
    X, Y = outliers()
    model = ReadoutRegressor(scoring=get_scorer(MAE)).fit(X, Y)
    with pytest.warns(UserWarning, match="scoring is not saved"):
        randnet.save(model, tmp_path / "model")
    loaded = randnet.load(tmp_path / "model")
    assert_array_equal(loaded.predict(X), model.predict(X))
    with pytest.raises(ValueError, match=r"set_params\(scoring"):
        loaded.fit(X, Y)


def test_faults_are_named_and_change_nothing(digits):
    X, Y = outliers()
    model = ReadoutRegressor().fit(X, Y)
    before = model.predict(X)
    for scoring, error, message in [
        ("mean_error", ValueError, "scoring must be"),
        (3, ValueError, "scoring must be"),
        (lambda *_: np.nan, ValueError, "NaN for every alpha"),
        (lambda *_: 1 / 0, ZeroDivisionError, "division"),
    ]:
        with pytest.raises(error, match=message):
            model.set_params(scoring=scoring).fit(X[:50], Y[:50])
        assert_array_equal(model.predict(X), before)
    with pytest.raises(ValueError, match="set probability=True"):
        ReadoutClassifier(scoring="neg_log_loss", probability=False).fit(*digits)
    with pytest.warns(UserWarning, match="takes no sample_weight"):
        ReadoutRegressor(scoring="neg_max_error").fit(X, Y[:, 0], np.arange(1.0, 301))
    with pytest.warns(UserWarning, match="did not choose alpha"):
        ELMRegressor(10, scoring=MAE).fit([[0], [1]], [0, 1])


def test_a_scorer_that_refuses_weights_does_without_them(rng):
    X = rng.normal(size=(600, 3))
    model = ELMClassifier(20, scoring="roc_auc_ovo", class_weight="balanced")
    with pytest.warns(UserWarning, match="scoring takes no sample_weight"):
        model.fit(X, np.digitize(X[:, 0], [-1, 0.5]))
    assert np.nanmax(model.path_.scores) > 0.98


def test_a_deviance_of_negative_predictions_is_explained(rng):
    X = rng.normal(size=(3000, 3))
    y, model = rng.poisson(np.exp(X[:, 0] - 1)), ELMRegressor(scoring="neg_mean_poisson_deviance")
    with pytest.warns(UserWarning, match="scoring refused the held-out predictions at some alphas"):
        model.fit(X, y)
    with pytest.raises(ValueError, match="scoring refused the held-out predictions at every alpha"):
        model.set_params(alpha=[1e-3, 1e-2]).fit(X, y)
