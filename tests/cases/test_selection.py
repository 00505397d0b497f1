"""Inputs on which held-out error can mislead."""

import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris, make_regression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier

from cases.problems import held_out_r2, regressor, smooth
from randnet import (
    ELMClassifier,
    ELMRegressor,
    RandomLayer,
    ReadoutClassifier,
    ReadoutRegressor,
    merge,
)
from storage.helpers import assert_same, reloaded


@pytest.mark.parametrize("columns", [2, 3, 8])
def test_weights_on_whole_numbers_are_not_taken_for_a_table(rng, columns):
    X = rng.integers(5, size=(1600, columns)).astype(float)
    y = X[:, 0] / 3 + rng.normal(size=1600)
    plain = held_out_r2(X, y)
    assert held_out_r2(X, y, sample_weight=np.full(800, 5.0)) == pytest.approx(plain, abs=1e-6)
    assert held_out_r2(X, y, sample_weight=rng.integers(1, 20, 800)) > plain - 0.05


def test_class_weights_count_only_by_their_ratio(rng):
    X = rng.integers(1, 6, size=(800, 8)).astype(float)
    y = X[:, 0] + 2 * rng.normal(size=800) > 4
    light, heavy = (
        ELMClassifier(class_weight={False: scale, True: 10 * scale}, random_state=0).fit(X, y)
        for scale in (0.1, 1)
    )
    assert_allclose(light.predict_proba(X), heavy.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("one_hot", [False, True])
@pytest.mark.parametrize("given_as", ["repeats", "equal repeats", "weights"])
def test_a_table_that_is_seen_again_and_again_is_learned(rng, given_as, one_hot):
    cells = np.array([*itertools.product(range(3), repeat=3)])
    X = np.hstack([np.eye(3)[column] for column in cells.T]) if one_hot else cells
    y, counts = rng.integers(2, size=27), rng.integers(10, 30, size=27)
    rows = np.arange(27).repeat(20 if given_as == "equal repeats" else counts)
    arguments = (X, y, 0.37 * counts) if given_as == "weights" else (X[rows], y[rows])
    assert ELMClassifier(random_state=0).fit(*arguments).score(X, y) == 1


def test_xor():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert ELMClassifier(random_state=0).fit(X, y).predict(X).tolist() == y


@pytest.mark.parametrize("classifies", [False, True])
def test_the_choice_made_with_groups_outlives_the_fit(rng, classifies, tmp_path):
    groups, centres = np.arange(120).repeat(10), rng.normal(size=(120, 6))
    X = centres[groups] + rng.normal(size=(1200, 6)) / 50
    y = (centres[:, 0] + rng.normal(size=120))[groups]
    model, y = (ELMClassifier(random_state=0), y > 0) if classifies else (regressor(), y)
    model.fit(X[:700], y[:700], groups=groups[:700])
    alpha, before = model.alpha_, model.score(X[800:], y[800:])
    loaded = reloaded(model, tmp_path, resumable=True)
    assert_same(loaded, model)
    shard = clone(model).set_params(layer=model.layer_).partial_fit(X[750:800], y[750:800])
    later = merge([shard, loaded.partial_fit(X[700:750], y[700:750])]).forget(X[:1], y[:1])
    assert later.alpha_ == alpha
    assert later.score(X[800:], y[800:]) > before - 0.05
    assert not classifies or later.predict_proba(X[800:]).max(axis=1).mean() < 0.85
    with pytest.raises(ValueError, match="fit with groups"):
        model.set_params(penalty="ridge").partial_fit(X[:5], y[:5])


def test_folds_that_lack_a_class_are_reported():
    with pytest.warns(UserWarning, match="100% of the test rows have a class.*StratifiedKFold"):
        ELMClassifier(cv=KFold(3), random_state=0).fit(*load_iris(return_X_y=True))


@pytest.mark.parametrize("penalty", ["nuclear", "ridge", "rank"])
def test_one_row_a_class_is_about_as_good_as_the_nearest_row(penalty):
    X, y = load_digits(return_X_y=True)
    model = ELMClassifier(penalty=penalty, random_state=0).fit(X[:10], y[:10])
    nearest = KNeighborsClassifier(1).fit(X[:10], y[:10]).score(X[10:], y[10:])
    assert (model.score(X[:10], y[:10]), model.path_) == (1, None)
    assert model.score(X[10:], y[10:]) > nearest - 0.05


def test_small_data_gives_a_model_that_ranks_rows():
    areas = []
    for seed in range(20):
        X = np.random.default_rng(seed).normal(size=(520, 5))
        y = X[:, 0] + X[:, 1] * (seed % 2) > 0
        model = ELMClassifier(random_state=seed).fit(X[:20], y[:20])
        assert model.rank_ == 1
        areas.append(roc_auc_score(y[20:], model.predict_proba(X[20:])[:, 1]))
    assert min(areas) > 0.7


def test_one_positive_ranks_its_neighbours_first(rng):
    X = rng.normal(size=(1100, 5))
    X[500:600] += 2
    model = ELMClassifier(random_state=0).fit(X[:501], np.arange(501) == 500)
    assert roc_auc_score(np.arange(501, 1100) < 600, model.decision_function(X[501:])) > 0.9


@pytest.mark.parametrize(("alpha", "scale"), [(1e9, 1), ("auto", 0)])
def test_a_zero_readout_is_reported(alpha, scale):
    X, y = smooth(50)
    with pytest.warns(UserWarning, match="The readout is zero"):
        ReadoutRegressor(alpha=alpha).fit(X, scale * y)


@pytest.mark.parametrize(
    "copy_of",
    [np.float32, lambda X: X.round(3), lambda X: X * (1 + 1e-4 * np.sin(1e3 * X))],
    ids=["float32", "three decimals", "jitter"],
)
@pytest.mark.parametrize("classifies", [False, True])
def test_near_copies_count_as_copies(rng, copy_of, classifies):
    X = rng.normal(size=(1200, 6))
    y = X[:, 0] + rng.normal(size=1200)
    model, y = (ELMClassifier(random_state=0), y > 0) if classifies else (regressor(), y)
    once = model.fit(X[:400], y[:400]).score(X[400:], y[400:])
    model.fit(np.vstack([X[:400], copy_of(X[:400])]), np.tile(y[:400], 2))
    assert model.score(X[400:], y[400:]) > once - 0.03


@pytest.mark.parametrize("how", ["own", "given", "splitter", "stream"])
def test_pairs_on_random_targets_score_at_chance(rng, how):
    X, y = rng.normal(size=(600, 300)), rng.integers(2, size=600)
    model = ELMClassifier(400, weights="pairs", cv=KFold(3) if how == "splitter" else None)
    if how == "given":
        model = ELMClassifier(layer=RandomLayer(400, weights="pairs").fit(X, y))
    model = (
        model.fit(X, y) if how != "stream" else pickle.loads(pickle.dumps(model.partial_fit(X, y)))
    )
    assert -model.path_.scores.max() > 0.24  # a constant errs by 0.25


def test_an_id_as_the_target_is_reported_before_the_work():
    model = ELMClassifier(10**6)
    with pytest.raises(UserWarning, match="2,000 classes in 2,000 rows"):
        model.fit(smooth(2000)[0], np.arange(2000))


@pytest.mark.parametrize("rows", [300, 2000], ids=["dual", "primal"])
@pytest.mark.parametrize("cv", [None, 4])
def test_a_direct_link_carries_a_linear_target_beyond_the_data(rng, rows, cv):
    X, slopes = rng.normal(size=(rows, 5)), np.arange(1.0, 6.0)
    model = regressor(direct_link=True, cv=cv).fit(X, X @ slopes + rng.normal(size=rows) / 10)
    assert np.sqrt(np.mean((model.predict(X + 3) - (X + 3) @ slopes) ** 2)) < 0.2
    assert_allclose(model.readout_.predict(model.layer_.transform(X)), model.predict(X))


def test_the_end_of_an_lcurve_is_no_corner():
    X, y = load_digits(return_X_y=True)
    with pytest.warns(UserWarning, match="no corner"):
        model = ELMClassifier(40, alpha="lcurve", random_state=0).fit(X, y)
    assert model.alpha_ == ELMClassifier(40, random_state=0).fit(X, y).alpha_


def test_the_pseudoinverse_fits_a_smooth_function_without_a_warning():
    x = np.linspace(-1, 1, 999)[:, None]
    model = regressor(penalty=None).fit(x[::2], np.sin(20 * x[::2, 0]))
    assert_allclose(model.predict(x[1::2]), np.sin(20 * x[1::2, 0]), atol=1e-7)


def test_an_automatic_alpha_on_few_noiseless_rows_is_certified():
    X, y = make_regression(11, 10, n_targets=5, random_state=42)
    assert (
        max(regressor().set_params(random_state=s).fit(X, y).dual_gap_ for s in range(150)) <= 1e-6
    )


def test_a_radius_bounds_the_coefficients_of_two_classes():
    X, y = smooth()
    assert np.linalg.norm(ReadoutClassifier(radius=0.1).fit(X, y > 0).coef_) == pytest.approx(
        0.1, rel=1e-4
    )


def test_classes_that_one_text_column_gives_are_certified(rng):
    codes = rng.integers(4, size=600)
    X = [["abca"[code], rng.normal()] for code in codes]
    assert ELMClassifier(layer="table", random_state=0).fit(X, codes % 3).dual_gap_ <= 1e-6


def test_intervals_from_twelve_rows_keep_their_coverage(rng):
    covered = []
    for _ in range(300):
        X = rng.normal(size=(112, 3))
        y = X[:, 0] + rng.normal(size=112)
        low, high = ELMRegressor(random_state=0).fit(X[:12], y[:12]).predict_interval(X[12:])
        covered.append((low <= y[12:]) & (y[12:] <= high))
    assert 0.88 < np.mean(covered) < 0.94


@pytest.mark.parametrize("model", [ELMClassifier(random_state=0), ReadoutClassifier()], ids=repr)
def test_one_row_a_class_does_as_well_as_the_nearest_row(rng, model):
    leads = []
    for _ in range(20):
        mixing = rng.normal(size=(40, 40)) * 0.8 ** np.arange(40)[:, None]
        y = np.r_[:11, rng.integers(11, size=300)]
        X = (rng.normal(size=(11, 40))[y] + 0.5 * rng.normal(size=(311, 40))) @ mixing
        nearest = ((X[11:, None] - X[:11]) ** 2).sum(axis=2).argmin(axis=1)
        leads.append(model.fit(X[:11], y[:11]).score(X[11:], y[11:]) - np.mean(nearest == y[11:]))
    assert np.mean(leads) > -0.01


def test_a_fit_without_a_penalty_gets_advice_that_applies(rng):
    X = rng.normal(size=(3000, 2))
    y = np.sin(X[:, 0])
    model = ELMRegressor(300, penalty=None, solver="cholesky", precision="int8", random_state=0)
    with pytest.warns(UserWarning, match="use a penalty") as caught:
        model.fit(X, y)
    assert not any("raise alpha" in str(warning.message) for warning in caught)
    assert model.set_params(precision="float64", solver="auto").fit(X, y).score(X, y) > 0.999
