import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, cross_val_predict

from outputs.problems import regression, stored_copies
from randnet import ELMRegressor, ReadoutRegressor, merge
from randnet._data import sample

ALPHAS = np.logspace(-2, 4, 13)


def model(**parameters):
    return ReadoutRegressor(
        **{"penalty": "ridge", "alpha": ALPHAS, "alpha_per_target": True, **parameters}
    )


@pytest.mark.parametrize("shape", [(200, 15, 6), (60, 250, 9), (500, 420, 300)])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("weighted", [False, True])
def test_it_is_ridge_cv(shape, intercept, weighted, rng):
    X, Y = regression(*shape)
    weights = rng.uniform(0.5, 2, len(X)) if weighted else None
    ours = model(fit_intercept=intercept).fit(X, Y, weights)
    theirs = RidgeCV(ALPHAS, alpha_per_target=True, fit_intercept=intercept).fit(X, Y, weights)
    assert len(set(theirs.alpha_)) > 2
    assert_array_equal(ours.alpha_, theirs.alpha_)
    assert_allclose(ours.predict(X[:9] + 1), theirs.predict(X[:9] + 1), atol=1e-7)
    assert ours.dual_gap_ <= 1e-6


def test_float32_sums_choose_the_same_and_all_rows_count(monkeypatch):
    monkeypatch.setattr(sample, "capacity", lambda columns: 100)
    X, Y = regression(900, 400, 250)
    expected = RidgeCV(ALPHAS, alpha_per_target=True).fit(X, Y).alpha_
    assert_array_equal(model(precision="float32").fit(X, Y).alpha_, expected)


@pytest.mark.parametrize("noise", [1, 0.01])
def test_sixteen_bit_products_do_not_mislead_the_choice(every_core, rng, noise):
    X = rng.normal(size=(600, 220))
    Y = X @ rng.normal(size=(220, 130)) / 15 + noise * rng.normal(size=(600, 130))
    alphas = 220 * noise**2 * np.logspace(0, 4, 9)
    exact = RidgeCV(alphas, store_cv_results=True).fit(X, Y).cv_results_.mean(axis=0)
    chosen = model(alpha=alphas, precision="float32").fit(X, Y).alpha_
    errors = exact[np.arange(130), np.searchsorted(alphas, chosen)]
    assert np.all(errors < 1.002 * exact.min(axis=1))


@pytest.mark.parametrize("width", [15, 250])
def test_given_folds_choose_as_a_grid_search_would(width):
    X, Y = regression(120, width)
    folds = KFold(3)
    errors = [((cross_val_predict(Ridge(a), X, Y, cv=folds) - Y) ** 2).mean(0) for a in ALPHAS]
    assert_array_equal(model(cv=folds).fit(X, Y).alpha_, ALPHAS[np.argmin(errors, axis=0)])


def test_recurring_rows_choose_by_gcv_for_each():
    X = np.repeat(np.indices((3, 3)).reshape(2, -1).T, 30, axis=0).astype(float)
    Y = X[:, :1] + np.resize([1, -1], (len(X), 1)) * [0.01, 30]
    assert ReadoutRegressor(penalty="ridge").fit(X, Y).path_.method == "gcv"
    clean, noisy = model().fit(X, Y).alpha_
    assert clean == ALPHAS[0]
    assert noisy > 10


@pytest.mark.parametrize("alpha", ["auto", ALPHAS])
@pytest.mark.parametrize("precision", ["float64", "float32"])
def test_units_decide_nothing(alpha, precision):
    X, Y = regression()
    units = np.logspace(-40, 40, 6)
    plain, scaled = (model(alpha=alpha, precision=precision).fit(X, T) for T in (Y, Y * units))
    assert_allclose(scaled.alpha_, plain.alpha_)
    assert_allclose(scaled.predict(X) / units, plain.predict(X), atol=1e-4)


@pytest.mark.parametrize("penalty", ["ridge", "nuclear", "rank"])
@pytest.mark.parametrize("outputs", [4, 140])
def test_nor_do_they_under_one_automatic_alpha(penalty, outputs):
    X, Y = regression(300, outputs=outputs, rank=2, noise=0.3)
    units = np.logspace(-6, 6, outputs)
    scores = [
        r2_score(
            T, ReadoutRegressor(penalty=penalty).fit(X, T).predict(X), multioutput="raw_values"
        )
        for T in (Y, Y * units)
    ]
    assert_allclose(*scores, atol=0.02)


def test_a_search_beats_one_alpha_where_the_noise_differs():
    X, Y = regression(1150, 100, 30)
    each, shared = (
        r2_score(Y[150:], m.fit(X[:150], Y[:150]).predict(X[150:]))
        for m in (model(alpha="auto"), ReadoutRegressor(penalty="ridge"))
    )
    theirs = RidgeCV(np.logspace(-3, 7, 31), alpha_per_target=True).fit(X[:150], Y[:150])
    assert each > shared + 0.05
    assert each == pytest.approx(theirs.score(X[150:], Y[150:]), abs=0.005)


def test_the_shape_of_alpha_follows_y():
    X, Y = regression()
    assert isinstance(model().fit(X, Y[:, 0]).alpha_, float)
    assert model().fit(X, Y[:, :1]).alpha_.shape == (1,)
    assert_array_equal(model(alpha=3).fit(X, Y).alpha_, np.full(6, 3))
    with pytest.warns(UserWarning, match="readout is zero"):
        assert_allclose(model(alpha="auto").fit(X, 0 * Y + 2).predict(X), 2)


def test_intervals_cover_each_target():
    X, Y = regression(3000)
    low, high = model().fit(X[:1000], Y[:1000]).predict_interval(X[1000:])
    assert_allclose(((low < Y[1000:]) & (Y[1000:] < high)).mean(axis=0), 0.9, atol=0.035)


def test_streams_merges_and_stored_copies_agree(tmp_path):
    X, Y = regression()
    whole, first = model().fit(X, Y), model().fit(X[:90], Y[:90])
    for twin in stored_copies(first, tmp_path):
        assert_array_equal(twin.alpha_, first.alpha_)
        assert_array_equal(twin.partial_fit(X[90:], Y[90:]).alpha_, whole.alpha_)
    assert_allclose(merge([first, model().fit(X[90:], Y[90:])]).coef_, whole.coef_, atol=1e-10)


def test_a_fit_on_groups_keeps_its_alphas(tmp_path):
    X, Y = regression()
    first = model().fit(X[:90], Y[:90], groups=np.arange(90) // 3)
    expected = Ridge(first.alpha_).fit(X, Y).coef_
    for twin in stored_copies(first, tmp_path):
        assert_allclose(twin.partial_fit(X[90:], Y[90:]).coef_, expected, atol=1e-10)
    with pytest.raises(ValueError, match="cannot change penalty, alpha_per_target"):
        copy.copy(first).set_params(alpha_per_target=False).partial_fit(X, Y)


@pytest.mark.parametrize("layer", [None, "table"])
def test_on_a_hidden_layer(layer):
    X, Y = regression(600, 4, 2, noise=np.array([0.01, 5]))
    found = ELMRegressor(100, layer=layer, penalty="ridge", alpha_per_target=True).fit(X, Y)
    assert 100 * found.alpha_[0] < found.alpha_[1]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"penalty": "nuclear"}, "needs penalty='ridge'"),
        ({"alpha": "lcurve"}, "cannot go with"),
        ({"solver": "cholesky"}, "cannot go with solver='cholesky'"),
        ({"alpha_per_target": "yes"}, "True or False"),
    ],
)
def test_refusals(parameters, message):
    with pytest.raises(ValueError, match=message):
        model(**parameters).fit(*regression())
