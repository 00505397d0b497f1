"""`layer=[a, b]`, and the blocks that the features of any layer consist of."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV

import randnet.dask
from problems import dataset, gram_of
from randnet import (
    ELMClassifier,
    ELMRegressor,
    LayerUnion,
    RandomLayer,
    SparseELMClassifier,
    TableLayer,
    load,
    merge,
    save,
    to_c,
)

RNG = np.random.default_rng(0)
X = RNG.normal(size=(900, 4))
SMOOTH = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 2
Y = SMOOTH + 0.1 * RNG.normal(size=len(X))


def mixed_bounds():
    return [
        RandomLayer(20, activation="relu"),
        RandomLayer(30, activation="sigmoid"),
        RandomLayer(9),
    ]


def test_the_features_are_those_of_each_layer_in_turn():
    a, b = RandomLayer(5, direct_link=True).fit(X), TableLayer(32).fit(X, Y)
    union = LayerUnion([a, FrozenEstimator(b)]).fit(X)
    assert_array_equal(union.transform(X), np.hstack([a.transform(X), b.transform(X)]))
    names, firsts, widths = zip(*union._map.blocks, strict=True)
    assert names == ("units", "direct link", "kernel units", "rules", "trends")
    assert firsts == (0, *np.cumsum(widths)[:-1])
    assert (widths[:2], sum(widths[2:]), union.n_hidden_) == ((5, 4), 32, 37)


def test_a_given_alpha_is_ridge_on_the_joined_features():
    model = ELMRegressor(layer=mixed_bounds(), penalty="ridge", alpha=0.3, random_state=0).fit(X, Y)
    H = model.layer_.transform(X)
    assert_allclose(model.predict(X), Ridge(0.3).fit(H, Y).predict(H), atol=1e-9)
    assert_allclose(model.readout_.predict(H), model.predict(X), atol=1e-12)


def test_each_layer_gets_its_own_seed_and_the_first_the_models():
    model = ELMRegressor(layer=[RandomLayer(8)] * 2, random_state=3).fit(X, Y)
    first, second = (layer.weights_ for layer in model.layer_.layers_)
    assert_array_equal(first, RandomLayer(8, random_state=3).fit(X).weights_)
    assert not np.isin(second, first).any()
    assert_array_equal(model.predict(X), model.fit(X, Y).predict(X))
    assert not hasattr(model.layer[0], "n_features_in_")


@pytest.mark.parametrize("precision", ["int16", "int8"])
@pytest.mark.parametrize(
    "layers", [mixed_bounds(), mixed_bounds()[1:]], ids=["unbounded", "bounded"]
)
def test_each_block_is_rounded_within_its_own_bounds(core, layers, precision):
    union = LayerUnion(layers, random_state=0).fit(X)
    features, data = core.Features(union._map, precision), dataset(core, X, Y[:, None])
    G, _ = gram_of(core, core.accumulate(core.Context(2), features, data))
    H = union.transform(X)
    assert_allclose(
        G / len(X), np.cov(H.T, bias=True), atol={"int16": 2e-4, "int8": 3e-3}[precision]
    )


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("precision", ["float64", "int16"])
def test_an_automatic_alpha_penalises_a_useless_layer_more(order, precision):
    useful = RandomLayer(100, random_state=0)
    noise = RandomLayer(200, activation="sin", weight_scale=30, random_state=1)

    def error(layer, **settings):
        model = ELMRegressor(layer=layer, precision=precision, **settings).fit(X[:600], Y[:600])
        return np.sqrt(np.mean((model.predict(X[600:]) - SMOOTH[600:]) ** 2))

    both = [useful, noise][::order]
    assert error(both) < 1.1 * error(useful)
    assert error(both, alpha=np.logspace(-3, 3, 25)) > 1.3 * error(useful)


def test_a_kept_choice_keeps_the_scale_of_every_block(tmp_path):
    layers = [
        RandomLayer(200, activation="sin", weight_scale=30),
        RandomLayer(60, direct_link=True),
    ]
    model = ELMRegressor(layer=layers, random_state=0).fit(X, Y, groups=np.arange(900) // 3)
    assert model._training.learned.choice.scales[0] < 1
    save(model, tmp_path / "model", resumable=True)
    for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        copy.partial_fit(X[:5] + 1, Y[:5]).forget(X[:5] + 1, Y[:5])
        assert_allclose(copy.predict(X), model.predict(X), atol=1e-5)


def test_only_rows_that_no_layer_saw_are_held_out():
    rows = RNG.normal(size=(6000, 3))
    layers = [RandomLayer(300, weights="pairs"), TableLayer(300)]
    model = ELMRegressor(layer=layers, random_state=0).fit(rows, RNG.normal(size=6000))
    assert -model.path_.scores.max() > 0.9  # the targets are noise of variance 1


def test_a_table_of_numbers_and_dates_serves_both_layers(tmp_path):
    table = pd.DataFrame(X, columns=list("abcd"))
    table["day"] = pd.date_range("2020-01-01", periods=len(X))
    model = ELMRegressor(layer=["table", RandomLayer(50)], random_state=0).fit(table, Y)
    assert model.score(table, Y) > 0.95
    parts = [layer.transform(table) for layer in model.layer_.layers_]
    assert_allclose(model.layer_.transform(table), np.hstack(parts), atol=1e-12)
    save(model, tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").predict(table), model.predict(table))

    for spoiled in (table.assign(b=table.b.mask(table.b > 2)), table.assign(b=np.inf)):
        for call in (model.predict, lambda rows: model.partial_fit(rows, Y)):
            with pytest.raises(ValueError, match="Column 'b' of X has text, infinite or missing"):
                call(spoiled)
    with pytest.raises(ValueError, match="Column 'town' of X has text"):
        model.fit(table.assign(town="Leeds"), Y)


def test_numbers_spelled_as_levels_are_not_exported_as_codes():
    table = pd.DataFrame({"a": X[:, 0], "size": pd.Categorical(RNG.choice(["1", "2", "5"], 900))})
    model = ELMRegressor(layer=[TableLayer(32), RandomLayer(8)], random_state=0).fit(table, Y)
    with pytest.raises(ValueError, match="no common export"):
        to_c(model)


@pytest.mark.parametrize(
    ("layers", "cause"),
    [
        ([], "one or more layers"),
        ([RandomLayer(), None], "layer must be"),
        (["series", RandomLayer()], "SeriesLayer and RandomLayer cannot stand side by side"),
        (["table", "image"], "TableLayer and ImageLayer cannot stand side by side"),
        ([RandomLayer(-1)], "n_hidden must be"),
        ([RandomLayer(3).fit(X[:, :2])], "X has 4 features, but layer takes 2"),
    ],
)
def test_a_bad_list_is_refused(layers, cause):
    with pytest.raises(ValueError, match=cause):
        ELMRegressor(layer=layers).fit(X, Y)


def test_the_models_own_layer_settings_get_a_warning():
    with pytest.warns(UserWarning, match="n_hidden has no effect.*Set it on the layers"):
        ELMRegressor(7, layer=mixed_bounds()).fit(X, Y)


def test_merging_names_the_layer_that_differs():
    shared = RandomLayer(8).fit(X)
    parts = [ELMRegressor(layer=[shared, RandomLayer(8)]).partial_fit(X, Y) for _ in range(2)]
    with pytest.raises(ValueError, match="hidden layers' weights"):
        merge(parts)


def test_it_serves_searches_dask_and_sparse_elm():
    y, grid = Y > 0, {"layer": [[RandomLayer(1)], mixed_bounds()]}
    best = GridSearchCV(ELMClassifier(random_state=0), grid, cv=2).fit(X, y).best_estimator_
    assert best.n_hidden_ == 59
    assert pickle.loads(pickle.dumps(best.layer_._map)).width == 59  # as a cluster sends it
    spread = randnet.dask.fit(
        ELMClassifier(layer=best.layer, random_state=0), da.from_array(X, (300, 4)), y
    )
    assert_allclose(spread.predict_proba(X), best.predict_proba(X), atol=1e-6)
    assert SparseELMClassifier(layer=best.layer, random_state=0).fit(X, y).score(X, y) > 0.9
