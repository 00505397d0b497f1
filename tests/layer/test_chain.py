"""Layers in turn."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import randnet.dask
from export.runtimes import run_onnx
from randnet import (
    ELMClassifier,
    ELMRegressor,
    ImageLayer,
    LayerChain,
    LayerUnion,
    RandomLayer,
    SeriesLayer,
    SparseELMClassifier,
    TableLayer,
    merge,
    to_onnx,
)
from storage.helpers import assert_same, reloaded

RNG = np.random.default_rng(0)
X = RNG.normal(size=(900, 4))
Y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 2 + 0.1 * RNG.normal(size=len(X))


def steps():
    first = RandomLayer(20, activation="relu", random_state=1)
    return make_pipeline(first, "passthrough", RandomLayer(30, direct_link=True, random_state=2))


def test_it_is_ridge_on_the_pipelines_features():
    model = ELMRegressor(layer=steps(), penalty="ridge", alpha=0.3).fit(X, Y)
    H = steps().fit_transform(X)
    assert (type(model.layer_), model.n_hidden_) == (LayerChain, 50)
    assert_allclose(model.layer_.transform(X), H, atol=1e-11)
    assert_allclose(model.layer_.transform(X.astype(np.float32)), H, atol=1e-4)
    assert_allclose(model.predict(X), Ridge(0.3).fit(H, Y).predict(H), atol=1e-9)


def test_streams_dask_and_merge_agree_with_a_fit(tmp_path):
    whole = ELMRegressor(layer=steps(), alpha=0.3).fit(X, Y)
    shared = ELMRegressor(layer=FrozenEstimator(steps().fit(X)), alpha=0.3)
    halves = [clone(shared).partial_fit(X[k::2], Y[k::2]) for k in range(2)]
    spread = randnet.dask.fit(clone(whole), da.from_array(X, chunks=200), Y)
    resumed = reloaded(halves[0], tmp_path, resumable=True).partial_fit(X[1::2], Y[1::2])
    for model in (merge(halves), spread, resumed):
        assert_allclose(model.predict(X), whole.predict(X), atol=1e-7)
    assert_same(reloaded(whole, tmp_path, resumable=True), whole)


def test_a_search_draws_and_sparse_elm_take_it():
    grid = {"layer__randomlayer-1__n_hidden": [1, 20]}
    found = GridSearchCV(ELMRegressor(layer=steps()), grid, cv=2).fit(X, Y).best_estimator_
    assert found.layer_.layers_[0].n_hidden_ == 20
    a, b = ELMRegressor(layer=steps(), n_estimators=2).fit(X, Y).layer_.layers_
    assert not np.allclose(a.layers_[1].weights_, b.layers_[1].weights_)
    assert SparseELMClassifier(layer=steps()).fit(X, Y > 0).score(X, Y > 0) > 0.85
    with pytest.raises(ValueError, match="needs as many draws"):
        ELMRegressor(layer=a, n_estimators=2).fit(X, Y)


def test_a_table_may_come_first(tmp_path):
    kinds = RNG.choice(list("abc"), len(X))
    table = pd.DataFrame({"x": np.where(X[:, 1] > 2, np.nan, X[:, 0]), "kind": kinds})
    y = np.sin(X[:, 0]) + (kinds == "a")
    layers = make_pipeline(TableLayer(64), RandomLayer(40, direct_link=True))
    model = ELMRegressor(layer=layers, random_state=0).fit(table, y)
    assert model.score(table, y) > 0.95
    assert list(model.layer_.columns_) == ["x", "kind"]
    assert_allclose(model.contributions(table[:3]).sum(axis=1), model.predict(table[:3]), atol=1e-4)
    assert_array_equal(reloaded(model, tmp_path).predict(table), model.predict(table))
    exported = run_onnx(to_onnx(model), table[["x"]].to_numpy(), text=kinds[:, None].astype(object))
    assert_allclose(exported["predict"], model.predict(table), atol=1e-8)


@pytest.mark.parametrize(
    ("first", "shape"), [(SeriesLayer(128), (40,)), (ImageLayer(128), (12, 12))]
)
def test_cases_may_come_first(first, shape):
    y = np.arange(80) % 2
    cases = np.random.default_rng(0).normal(size=(80, *shape))
    cases[y == 1] = cases[y == 1].cumsum(axis=1)
    model = ELMClassifier(layer=make_pipeline(first, RandomLayer(100)), random_state=0)
    assert model.fit(cases[:60], y[:60]).score(cases[60:], y[60:]) > 0.9


def test_any_layer_of_numbers_may_come_later():
    weights = RNG.normal(size=(2, 6))
    pair = LayerUnion([RandomLayer(weights=weights), RandomLayer(3)])
    chain = LayerChain([PCA(2), pair], random_state=0).fit(X)
    assert_allclose(
        chain.transform(X), chain.layers_[1].transform(PCA(2).fit_transform(X)), atol=1e-10
    )
    with pytest.raises(ValueError, match="TableLayer can only be the first"):
        ELMRegressor(layer=make_pipeline(RandomLayer(), TableLayer())).fit(X, Y)


def test_later_pairs_never_see_the_targets_of_the_hold_out(core):
    layers = [RandomLayer(8), RandomLayer(50, weights="pairs")]
    labels, other = Y > 0, Y < 0
    seen = core.rows_for_pairs(core.Dataset(core.Rows(X), core.Rows(Y[:, None])), 0)
    assert 500 < len(seen) < 700
    other[seen] = labels[seen]
    a, b, c = (LayerChain(layers, random_state=0).fit(X, y) for y in (labels, other, X[:, 3] > 0))
    assert_allclose(a.transform(X), b.transform(X), atol=1e-10)
    assert not np.allclose(a.transform(X), c.transform(X))


def test_later_pairs_that_are_fitted_get_a_warning():
    given = make_pipeline(RandomLayer(8), RandomLayer(9, weights="pairs")).fit(X, Y)
    with pytest.warns(UserWarning, match="fitted on targets"):
        ELMRegressor(layer=given).fit(X, Y)


@pytest.mark.parametrize("rare", range(6))
def test_later_pairs_take_a_class_of_one_row(rare):
    chain = LayerChain([RandomLayer(8), RandomLayer(9, weights="pairs")], random_state=0)
    assert chain.fit_transform(X[:12], np.arange(12) == rare).std(axis=0).min() > 0
