"""A hold-out whose G is too large to diagonalise, or to copy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit

from problems import held_out_rows
from randnet import ELMRegressor, RandomLayer, ReadoutRegressor, reference
from randnet._training.settings import THRESHOLDS


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 25))
    T = np.tanh(X @ rng.normal(size=(25, 2)) / 3) @ rng.normal(size=(2, 3))
    return X, T + 0.3 * rng.normal(size=T.shape) + 1, RandomLayer(1100, random_state=0).fit(X)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    "settings", [{}, {"penalty": "ridge"}, {"penalty": "rank", "rank": 2}], ids=str
)
@pytest.mark.parametrize(
    ("rows", "parts"), [(2000, 5), (2000, 10), (1000, 5)], ids=["subtracted", "downdated", "dual"]
)
def test_held_out_errors_are_those_of_fits_on_the_other_rows(
    problem, settings, intercept, rows, parts
):
    H, T = problem[2].transform(problem[0][:rows]), problem[1][:rows]
    is_held = np.arange(rows) % parts == 0
    model = ReadoutRegressor(**settings, fit_intercept=intercept, precision="float64")
    chosen = clone(model).set_params(alpha=[10, 100], cv=PredefinedSplit(is_held - 1)).fit(H, T)
    errors = [
        np.mean(
            (
                model.set_params(alpha=alpha).fit(H[~is_held], T[~is_held]).predict(H[is_held])
                - T[is_held]
            )
            ** 2
        )
        for alpha in chosen.path_.alphas
    ]
    assert_allclose(-chosen.path_.scores, errors, rtol=5e-3)


@pytest.mark.parametrize("penalty", ["nuclear", "ridge"])
@pytest.mark.parametrize("parts", [5, 10], ids=["subtracted", "downdated"])
def test_the_held_out_rows_are_taken_back_in(problem, penalty, parts):
    X, T, layer = problem
    T = T / T.std(axis=0)  # the problem that an automatic alpha belongs to
    split = PredefinedSplit((np.arange(2000) % parts == 0) - 1)
    model = ELMRegressor(layer=layer, penalty=penalty, cv=split, precision="float32").fit(X, T)
    moments, W = reference.moments(layer.transform(X), T), model.readout_.coef_.T
    assert model.n_iter_ > 1  # steps from the hold-out's factor, where a new one would take none
    if penalty == "nuclear":
        assert reference.duality_gap(moments, W, model.alpha_) < 1e-4
    else:
        residual = moments.cross - moments.gram @ W - model.alpha_ * W
        assert np.sum(residual**2) / model.alpha_ < 1e-6 * moments.energy


@pytest.mark.parametrize("penalty", ["nuclear", "ridge"])
def test_a_search_is_rough_only_far_from_its_best_alpha(problem, penalty):
    H, T = problem[2].transform(problem[0]), problem[1] / problem[1].std(axis=0)
    is_held = np.arange(2000) % 5 == 0
    model = ReadoutRegressor(penalty=penalty, precision="float64")
    chosen = clone(model).set_params(cv=PredefinedSplit(is_held - 1)).fit(H, T)
    fits = (model.set_params(alpha=0.8 * alpha) for alpha in chosen.path_.alphas[2:])
    errors = [
        np.mean((m.fit(H[~is_held], T[~is_held]).predict(H[is_held]) - T[is_held]) ** 2)
        for m in fits
    ]
    found, best = -chosen.path_.scores[2:], list(chosen.path_.alphas[2:]).index(chosen.alpha_)
    assert_allclose(found, errors, rtol=0.05)
    assert found[best] == pytest.approx(errors[best], rel=5e-3)
    assert errors[best] < 1.002 * min(errors)


@pytest.mark.parametrize("hidden", [0, 1])
def test_a_plateau_is_crossed_only_if_something_lies_beyond_it(rng, hidden):
    X, faint = rng.normal(size=(30_000, 520)), rng.normal(size=30_000)
    X[:, 1] = X[:, 0] + 1e-4 * faint
    y = X @ rng.normal(size=520) / 10 + hidden * faint + rng.normal(size=30_000)
    model = ReadoutRegressor(penalty="ridge", precision="float64").fit(X, y)
    assert model.score(X, y) > 1 - 1.01 / y.var()
    assert (model.path_.alphas[-1] < 1e-3) == hidden


def test_a_downdated_fold_without_a_penalty_is_least_squares_on_its_rows(problem):
    H, T = problem[2].transform(problem[0]), problem[1]
    is_held = np.arange(2000) % 10 == 0
    model = ReadoutRegressor(penalty="ridge", alpha=[0, 1], cv=PredefinedSplit(is_held - 1))
    found = model.set_params(precision="float64").fit(H, T).path_.scores[-1]
    design = np.column_stack([H, np.ones(2000)])
    residual = (
        design[is_held] @ np.linalg.lstsq(design[~is_held], T[~is_held], rcond=None)[0] - T[is_held]
    )
    assert -found == pytest.approx(np.mean(residual**2), rel=1e-6)


@pytest.mark.parametrize(("rows", "held"), [(4500, 900), (7000, 1000), (20_000, 2000)])
def test_a_very_wide_fit_holds_out_a_tenth_but_no_fewer_than_a_thousand(
    monkeypatch, rng, rows, held
):
    monkeypatch.setattr(THRESHOLDS, "cheap_to_fold", 4)
    X = rng.normal(size=(rows, 5))
    (test,) = held_out_rows(ReadoutRegressor(penalty="rank").partial_fit(X, X[:, :2]))
    assert len(test) == held
