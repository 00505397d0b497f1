"""Cells and columns that can wreck the scale of the rest."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics import r2_score

from cases.problems import held_out_r2, regressor, smooth
from randnet import ELMClassifier, RandomLayer, ReadoutRegressor, SRCClassifier
from storage.helpers import assert_same, reloaded


@pytest.mark.parametrize("sentinel", [-9999, 99, 1e30])
@pytest.mark.parametrize(
    "cells", [np.s_[5, 1], np.s_[5:800:200, 0], np.s_[7]], ids=["cell", "cells", "row"]
)
def test_sentinels(sentinel, cells):
    X, y = smooth()
    clean = held_out_r2(X, y)
    X[cells] = sentinel
    assert held_out_r2(X, y) > clean - 0.05


@pytest.mark.parametrize("columns", [3, 20])
@pytest.mark.parametrize("rows", [np.s_[:1], np.s_[::10]], ids=["outside the sample", "a tenth"])
def test_the_scale_is_that_of_the_ordinary_cells(rng, rows, columns):
    X = rng.normal(50, 2, size=(40_000, columns))
    X[rows] = -9999
    layer = RandomLayer(5).fit(X)
    assert_allclose(layer.input_offset_, 50, atol=0.1)
    assert_allclose(layer.input_scale_, 0.5, rtol=0.05)


def test_a_small_value_among_zeros_makes_no_outliers_of_the_rest(rng):
    X = np.concatenate([np.zeros(500), [1e-4], rng.uniform(1, 2, 20)])[:, None]
    assert RandomLayer(5).fit(X).input_scale_ == pytest.approx(1 / X.std())


def test_a_heavy_tail_and_a_named_scaling_keep_every_cell(rng):
    X = rng.lognormal(0, 1.5, size=(3000, 3))
    assert_allclose(RandomLayer(5).fit(X).input_scale_, 1 / X.std(axis=0))
    X[0, 0] = 1e9
    assert_allclose(RandomLayer(5, input_scaling="standard").fit(X).input_scale_, 1 / X.std(axis=0))


@pytest.mark.parametrize("penalty", ["nuclear", "ridge", "rank"])
def test_targets_in_different_units_are_both_fitted(rng, penalty):
    X, y = smooth()
    Y = np.column_stack([1e4 * (y + rng.normal(size=1200)), X[:, 3] / 10, np.full(1200, 0.1)])
    predictions = regressor(penalty=penalty).fit(X[:800], Y[:800]).predict(X[800:])
    assert np.all(r2_score(Y[800:, :2], predictions[:, :2], multioutput="raw_values") > [0.5, 0.95])
    assert_allclose(predictions[:, 2], 0.1)


@pytest.mark.parametrize("rows", [20, 90])
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_an_automatic_alpha_is_that_of_the_evened_targets(rng, rows, fit_intercept):
    H = rng.normal(size=(rows, 30))
    T = (H[:, :3] + rng.normal(size=(rows, 3)) + 1) * [1, 30, 900]
    scales = np.sqrt(T.var(axis=0).mean()) / T.std(axis=0)
    model = ReadoutRegressor(fit_intercept=fit_intercept, tol=1e-10).fit(H, T)
    given = ReadoutRegressor(alpha=model.alpha_, fit_intercept=fit_intercept, tol=1e-10)
    assert_allclose(model.predict(H) * scales, given.fit(H, T * scales).predict(H), atol=1e-3)
    assert model.alpha_max_ == pytest.approx(given.fit(H, T).alpha_max_)


@pytest.mark.parametrize(("dtype", "size"), [("f8", 1), ("f8", 1000), ("f4", 1)])
def test_a_column_that_is_constant_but_for_rounding(dtype, size):
    X = smooth()[0].astype(dtype)
    column = (size * X[:, 0] + np.dtype(dtype).type(0.1)) - size * X[:, 0]
    assert np.ptp(column) > 0
    assert RandomLayer(5).fit(np.column_stack([X, column])).input_scale_[-1] == 1


@pytest.mark.parametrize("column", [1.7e9 + np.arange(100) / 100, 1e7 + np.arange(100) % 3])
def test_small_real_variation_is_kept(column):
    assert RandomLayer(5).fit(column[:, None]).input_scale_ == pytest.approx(1 / column.std())


def word_counts(rows, columns):
    random = np.random.default_rng(0)
    y, words = random.integers(5, size=rows), random.integers(columns, size=(rows, 50))
    words[:, :10] = y[:, None] * 50 + random.integers(100, size=(rows, 10))
    where = np.arange(rows).repeat(50), words.ravel()
    return sparse.csr_array((np.ones(words.size), where), shape=(rows, columns)), y


@pytest.mark.parametrize("weighted", [False, True], ids=["counts", "uneven weights"])
def test_sparse_words(rng, weighted):
    X, y = word_counts(2500, 20_000)
    X.data *= rng.uniform(0.3, 1, X.nnz) if weighted else 1
    assert ELMClassifier(random_state=0).fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) > 0.85


def test_a_hundred_thousand_columns_need_no_dense_matrix(tmp_path):
    X, y = word_counts(1100, 100_000)
    for model in (ELMClassifier(random_state=0), SRCClassifier(0.03)):
        assert model.fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.8
        assert_same(reloaded(model, tmp_path, resumable=True), model)
        assert (tmp_path / "model.randnet").stat().st_size < 5e7


def test_a_sparse_dictionary_gives_the_dense_ones_scores(monkeypatch):
    X, y = word_counts(120, 3000)
    dense = SRCClassifier().fit(X[:100], y[:100])
    monkeypatch.setattr("randnet._estimators.src._LARGEST_DENSE", 0)
    kept = SRCClassifier().fit(X[:100], y[:100])
    assert (sparse.issparse(dense.dictionary_), sparse.issparse(kept.dictionary_)) == (False, True)
    assert_allclose(kept.decision_function(X[100:]), dense.decision_function(X[100:]), atol=1e-10)
