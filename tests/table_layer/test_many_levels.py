"""Levels whose rows lie mostly outside the sample."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import randnet.dask
from export.runtimes import run_onnx
from randnet import to_onnx
from randnet._data import batch, sample
from table_layer.problems import regressor

LEVELS = 3000
EFFECTS = np.random.default_rng(0).normal(size=LEVELS)


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    for module in (batch, sample):
        monkeypatch.setattr(module, "capacity_for", lambda X, y, is_large=False: 2048)


def customers(each, seed, spell="c{}".format):
    rng = np.random.default_rng(seed)
    codes = rng.permutation(np.repeat(np.arange(LEVELS), each))
    table = pd.DataFrame({"customer": list(map(spell, codes)), "x": rng.normal(size=len(codes))})
    return table, EFFECTS[codes] + 0.1 * rng.normal(size=len(codes))


@pytest.mark.parametrize("spell", ["c{}".format, int])
@pytest.mark.parametrize("settings", [{}, {"loss": "huber"}, {"n_estimators": 2}])
def test_their_means_come_from_all_rows(spell, settings):
    model = regressor(**settings).fit(*customers(10, 0, spell))
    assert model.score(*customers(1, 1, spell)) > 0.95
    assert model.layer_.columns_["customer"] == "levels (3,000)"


def test_no_row_learns_its_own_target_through_its_level():
    table, y = customers(4, 0)
    noise = np.random.default_rng(3).permutation(y)
    assert regressor().fit(table, table.x + noise).score(table, table.x + noise) < 0.52


def test_dask_and_an_export_know_the_same_levels():
    (table, y), new = customers(10, 0), customers(1, 1)[0]
    local = regressor().fit(table, y).predict(new)
    model = randnet.dask.fit(regressor(), dd.from_pandas(table, npartitions=4), y)
    assert_allclose(model.predict(new), local, atol=1e-4)
    found = run_onnx(to_onnx(model), new[["x"]].to_numpy(), text=new[["customer"]].to_numpy(object))
    assert_allclose(found["predict"], local, atol=1e-4)


def test_a_column_of_ids_takes_no_room():
    table, y = customers(10, 0)
    model = regressor().fit(table.assign(customer=[f"k{n}" for n in range(len(y))]), table.x)
    assert model.layer_.columns_["customer"] == "not used: IDs"
    assert len(model.layer_._map.parts["knots"]) < 200
