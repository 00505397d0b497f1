"""With alpha automatic, each loss does what it is for."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss, mean_poisson_deviance
from sklearn.model_selection import GridSearchCV, KFold

from losses.problems import SETTINGS, elm, problem, readout
from randnet import ELMClassifier, ELMRegressor
from randnet._data import sample


@pytest.mark.parametrize("penalty", ["ridge", "nuclear"])
@pytest.mark.parametrize(("rows", "capacity"), [(300, 8192), (3000, 8192), (3000, 1500)])
def test_alpha_is_near_the_best_on_new_rows(penalty, rows, capacity, monkeypatch):
    monkeypatch.setattr(sample, "capacity", lambda columns: capacity)
    (X, y, *_), (new_X, new_y, *_) = problem("classes", rows), problem("classes", 5000, seed=1)
    model = elm("classes", n_hidden=200, penalty=penalty).fit(X, y)
    others = (
        elm("classes", n_hidden=200, penalty=penalty, alpha=model.alpha_ * 2.0**k)
        for k in (-3, -1, 1, 3)
    )
    losses = [
        log_loss(new_y, fit.predict_proba(new_X)) for fit in (model, *(m.fit(X, y) for m in others))
    ]
    assert losses[0] < 1.015 * min(losses)
    assert model.dual_gap_ <= 1e-3


def test_a_list_of_alphas_scores_as_a_grid_search():
    X, y, *_ = problem("poisson")
    alphas, folds = [1000, 100, 10], KFold(3)
    model = readout("poisson", penalty="ridge", cv=folds)
    search = GridSearchCV(model, {"alpha": alphas}, cv=folds, scoring="neg_mean_poisson_deviance")
    wanted = search.fit(X, y).cv_results_["mean_test_score"]
    assert_allclose(model.set_params(alpha=alphas).fit(X, y).path_.scores, wanted, rtol=2e-3)
    model.set_params(scoring="neg_mean_poisson_deviance")
    assert_allclose(model.fit(X, y).path_.scores, wanted, rtol=2e-3)


@pytest.mark.parametrize("name", ["binary", "classes", "labels"])
def test_a_scorer_chooses_among_the_alphas(name):
    X, y, *_ = problem(name)
    model = elm(name, scoring="accuracy").fit(X, y)
    assert model.path_.scores[model.path_.alphas == model.alpha_] == model.path_.scores.max() > 0.2


def test_rates_are_positive_and_follow_the_exposure(rng):
    X, exposure = rng.normal(size=(8000, 3)), rng.uniform(0.1, 3, 8000)
    rate = np.exp(X[:, 0] - 2 + np.sin(X[:, 1]))
    y = rng.poisson(rate * exposure) / exposure
    model = ELMRegressor(100, loss="poisson", random_state=0).fit(X, y, exposure)
    assert np.average(model.predict(X), weights=exposure) == pytest.approx(
        np.average(y, weights=exposure), rel=2e-3
    )
    assert mean_poisson_deviance(rate, model.predict(X)) < 0.01
    low, high = model.predict_interval(X)
    assert low.min() == 0
    assert 0.87 < np.average((low <= y) & (y <= high), weights=exposure) < 0.95


def test_quantiles_hold_their_shares_and_never_cross(rng):
    X = rng.uniform(-2, 2, (12_000, 2))
    y = np.sin(X[:, 0]) + np.exp(X[:, 1] / 2) * rng.exponential(size=len(X))
    shares = [0.9, 0.1, 0.5, 0.52]
    model = ELMRegressor(100, loss="quantile", quantile=shares, random_state=0)
    found = model.fit(X[:4000], y[:4000]).predict(X[4000:])
    for side in (X[4000:, 1] > 0, X[4000:, 1] < 0):
        assert_allclose((y[4000:, None] < found)[side].mean(axis=0), shares, atol=0.04)
    assert (np.diff(model.predict(30 * X)[:, np.argsort(shares)]) >= 0).all()
    assert 0.2 < model.score(X[4000:], y[4000:]) < 0.5
    assert model.set_params(quantile=[0.5]).fit(X[:99], y[:99]).predict(X[:7]).shape == (7, 1)


@pytest.mark.parametrize("layer", [None, "table"])
@pytest.mark.parametrize("loss", ["huber", "absolute_error"])
def test_a_few_wild_targets_cost_little(rng, layer, loss):
    X = rng.normal(size=(6000, 4))
    y = 10 + X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + 0.5 * rng.normal(size=6000)
    wild = y * np.where(rng.random(6000) < 0.01, 10, 1)

    def error(loss, targets):
        model = ELMRegressor(300, layer=layer, loss=loss, random_state=0)
        return np.std(model.fit(X[:3000], targets[:3000]).predict(X[3000:]) - y[3000:])

    assert error(loss, wild) < 1.06 * error(loss, y)
    assert error(loss, wild) < 0.7 * error("squared_error", wild)


@pytest.mark.parametrize("name", ["huber", "absolute", "quantiles", "gamma"])
@pytest.mark.parametrize("unit", [1e-9, 1e12])
def test_the_unit_of_y_does_not_matter(name, unit):
    X, y, *_ = problem(name)
    units = unit * np.array([1, 1000]) if name == "huber" else unit
    model = elm(name, cv=KFold(4))  # by default the folds follow from the rows' values
    wanted = model.fit(X, y).predict(X)
    assert_allclose(model.fit(X, y * units).predict(X) / units, wanted, atol=0.02, rtol=0.01)


def test_separable_classes_and_a_label_that_never_occurs(rng):
    y = rng.integers(3, size=400)
    X = 10 * np.eye(3)[y] + rng.normal(size=(400, 3))
    model = ELMClassifier(50, loss="log_loss", random_state=0)
    assert model.fit(X, y).predict_proba(X)[np.arange(400), y].mean() > 0.99
    labels = np.c_[y == 0, y == 1, np.zeros(400), np.ones(400)].astype(int)
    assert (model.fit(X, labels).predict(X) == labels).all()


@pytest.mark.parametrize("name", SETTINGS)
@pytest.mark.parametrize("rows", [2, 5, 12])
@pytest.mark.filterwarnings("ignore:The readout is zero")
def test_a_few_rows_give_a_certified_fit(name, rows):
    X, y, *_ = problem(name, rows)
    y = np.arange(rows) % 2 if name in ("binary", "classes") else y
    model = elm(name).fit(X, y)
    assert model.dual_gap_ <= 1e-3
    assert np.isfinite(model.predict(X)).all()


@pytest.mark.parametrize(
    ("name", "value"), [("poisson", 0), ("poisson", 3), ("gamma", 3), ("absolute", -2)]
)
@pytest.mark.filterwarnings("ignore:The readout is zero")
def test_a_constant_target_is_predicted(name, value):
    X = problem(name).X
    assert_allclose(elm(name).fit(X, np.full(len(X), value)).predict(X), value, atol=1e-6)


@pytest.mark.parametrize("name", ["binary", "poisson", "absolute"])
def test_the_search_goes_past_a_useless_column_that_dwarfs_the_others(name, rng):
    X, y, *_ = problem(name, 600)
    wider = np.c_[X, 3e4 * rng.normal(size=600)]
    wanted = readout(name).fit(X, y).score(X, y)
    assert readout(name).fit(wider, y).score(wider, y) > wanted - 0.03


@pytest.mark.parametrize("loss", ["huber", "absolute_error", "poisson", "gamma"])
def test_a_target_without_noise_is_fitted_and_certified(loss, rng):
    x = rng.uniform(-1, 1, (2000, 1))
    model = ELMRegressor(loss=loss, random_state=0).fit(x, 2 + np.sin(5 * x[:, 0]))
    assert_allclose(model.predict(x), 2 + np.sin(5 * x[:, 0]), atol=0.03)
    assert model.dual_gap_ <= 1e-3


def test_a_list_of_alphas_without_rows_to_hold_out_warns():
    model = ELMClassifier(10, loss="log_loss", penalty="ridge", alpha=[0.1, 1, 10])
    with pytest.warns(UserWarning, match="the middle one"):
        assert model.fit([[0], [1]], [0, 1]).alpha_ == 1
