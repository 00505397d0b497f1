import itertools
import math

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_friedman1

from randnet import ELMClassifier, ELMRegressor, load, plot, save
from table_layer.problems import awkward_rows, fitted, mixed, regressor

X, Y = make_friedman1(800, 6, noise=0.5, random_state=0)


def exact_shapley(predict, row, background):
    """By the definition, over all coalitions."""
    count = len(row)
    worth = {
        mask: predict(np.where(mask, row, background)).mean(axis=0)
        for mask in itertools.product([0, 1], repeat=count)
    }
    values = np.zeros((count + 1, *np.shape(worth[(0,) * count])))
    for (mask, value), k in itertools.product(worth.items(), range(count)):
        if mask[k]:
            gain = value - worth[(*mask[:k], 0, *mask[k + 1 :])]
            values[k] += gain / (count * math.comb(count - 1, sum(mask) - 1))
    values[-1] = worth[(0,) * count]
    return values


def distance(found, exact):
    return np.linalg.norm((found - exact)[:, :-1]) / np.linalg.norm(exact[:, :-1])


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (ELMRegressor(100), Y),
        (ELMRegressor(100, weights="hadamard", direct_link=True), np.column_stack([Y, X[:, 0]])),
        (ELMRegressor(100, layer="table", loss="poisson"), Y),
        (ELMRegressor(100, layer="table", loss="quantile", quantile=[0.8, 0.2]), Y),
        (ELMClassifier(100, layer="table", precision="int16"), Y > 14),
        (ELMClassifier(100, layer="table", n_estimators=2), np.digitize(Y, [12, 16])),
        (ELMClassifier(100), np.column_stack([Y > 14, X[:, 1] > 0.5])),
    ],
)
def test_they_are_the_shapley_values_and_add_up(model, y, monkeypatch):
    model.set_params(random_state=0).fit(X, y)
    predict = getattr(model, "decision_function", model.predict)
    found = model.contributions(X[:4], background=X[100:120])
    exact = np.array([exact_shapley(predict, row, X[100:120]) for row in X[:4]])
    assert found.shape == exact.shape
    assert distance(found, exact) < 0.05
    assert_allclose(found[:, -1], exact[:, -1], atol=1e-5)
    assert_allclose(model.contributions(X[:30]).sum(axis=1), predict(X[:30]), atol=1e-10)
    monkeypatch.setattr("randnet._training.shapley._STEPS", 30_000)  # the error is all sampling
    assert distance(model.contributions(X[:4], background=X[100:120]), exact) < 0.01


@pytest.mark.parametrize("layer", [None, "table"])
def test_the_default_background_stands_for_all_training_rows(layer):
    model = ELMRegressor(200, layer=layer, random_state=0).fit(X, Y)
    exact = np.array([exact_shapley(model.predict, row, X) for row in X[:6]])
    found = model.contributions(X[:6])
    # The plain layer's is normal, where these columns are uniform.
    assert distance(found, exact) < (0.05 if layer else 0.1)
    assert found[0, -1] == pytest.approx(model.predict(X).mean(), abs=0.05 * Y.std())


@pytest.mark.parametrize("layer", [None, "table"])
@pytest.mark.parametrize("precision", ["float64", "float32"])
def test_long_walks_update_their_products_rightly(layer, precision, rng):
    """Against a background that differs in three columns, the others play no part."""
    wide = rng.normal(size=(900, 140))
    model = ELMRegressor(120, layer=layer, precision=precision, random_state=0)
    model.fit(wide, wide[:, 0] * wide[:, 1] + wide[:, 2])
    start = np.concatenate([wide[1, :3], wide[0, 3:]])[None]

    def predict(heads):
        return model.predict(np.hstack([heads, wide[:1, 3:]]))

    exact = exact_shapley(predict, wide[0, :3], start[:, :3])
    found = model.contributions(wide[:1], background=start + 1e-9)[0]
    assert_allclose(found[[0, 1, 2, -1]], exact, atol=0.02 * np.abs(exact).max())
    assert np.abs(found[3:-1]).max() < 1e-4


def test_a_table_as_it_is(tmp_path):
    model, table = fitted(), awkward_rows()[:30]
    found = model.contributions(table)
    assert_allclose(found.sum(axis=1), model.predict(table), atol=1e-10)
    sizes = dict(zip(table, np.abs(found).mean(axis=0), strict=False))
    assert max(sizes["constant"], sizes["id"]) < 1e-12
    assert min(sizes["size"], sizes["income"], sizes["when"]) > 5 * sizes["member"]
    assert_allclose(model.contributions(table.iloc[3].to_dict()), found[3:4], atol=1e-12)
    save(model, tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").contributions(table), found)


def test_sparse_rows():
    model = ELMRegressor(50, random_state=0).fit(X, Y)
    found = model.contributions(sparse.csr_array(X[:3]), sparse.csr_array(X[3:9]))
    assert_allclose(found, model.contributions(X[:3], X[3:9]))


def test_refusals():
    with pytest.raises(ValueError, match="Pass a random sample"):
        fitted().contributions(mixed(5)[0], background=mixed(1001)[0])
    with pytest.raises(ValueError, match="not for series"):
        ELMRegressor(50, layer="series").fit(np.hstack([X, X]), Y).contributions(np.hstack([X, X]))
    with pytest.raises(ValueError, match="one row, but got 2"):
        plot.waterfall(fitted(), mixed(2)[0])
    with pytest.raises(ValueError, match=r"one of \['high', 'low', 'middle'\]"):
        plot.contributions(fitted("classes"), mixed(2)[0], output="top")


def test_the_waterfall_leads_from_the_base_to_the_prediction():
    row = awkward_rows()[10:11].assign(colour="$red$", when=pd.Timestamp("2024-03-02"))
    model = fitted()
    ax = plot.waterfall(model, row, top=8, ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    top, *_, bottom = ax.patches
    assert bottom.get_x() == pytest.approx(model.contributions(row)[0, -1])
    assert top.get_x() + top.get_width() == pytest.approx(model.predict(row)[0])
    labels = {label.get_text() for label in ax.get_yticklabels()}
    assert {"colour = '$red$'", "income = missing", "when = 2024-03-02", "1 more columns"} <= labels


def test_the_summary_has_every_row_and_the_largest_column_first():
    table = mixed(40, seed=3)[0]
    found = fitted("classes").contributions(table)[:, :-1, 1]
    ax = plot.contributions(fitted("classes"), table, output="low", top=3, ax=Figure().subplots())
    largest = np.abs(found).mean(axis=0).argmax()
    assert ax.get_yticklabels()[0].get_text() == table.columns[largest]
    assert_allclose(ax.collections[0].get_offsets()[:, 0], found[:, largest])


def test_several_draws_of_a_table():
    table, y = mixed(600)
    model = regressor(n_estimators=2).fit(table, y)
    assert_allclose(model.contributions(table[:5]).sum(axis=1), model.predict(table[:5]))
    assert model.layer_.columns_["id"] == "not used: IDs"
