"""Columns that tell something only together."""

import ctypes

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from export.runtimes import compile_c, run_onnx
from randnet import load, save, to_c, to_onnx
from table_layer.problems import regressor

PAIR_EFFECTS = np.random.default_rng(1).normal(size=(20, 15))


def accounts(rows=4000, seed=0):
    """The effect of a shop depends on the product, and the margin is a ratio of heavy tails."""
    rng = np.random.default_rng(seed)
    shops, products = rng.integers(20, size=rows), rng.integers(15, size=rows)
    income, margin = np.exp(3 * rng.normal(size=rows)), rng.normal(size=rows)
    table = pd.DataFrame(
        {
            "shop": [f"s{k}" for k in shops],
            "product": [f"p{k}" for k in products],
            "income": income,
            "costs": income * (1 + 0.02 * margin),
            "noise": rng.normal(size=rows),
        }
    )
    return table, PAIR_EFFECTS[shops, products] + margin + 0.2 * rng.normal(size=rows)


@pytest.fixture(scope="module")
def model():
    return regressor().fit(*accounts())


def awkward():
    table = accounts(60, seed=2)[0]
    table.loc[:4, "shop"], table.loc[3:7, "product"] = "new", ""
    table.loc[10:15, "income"] = [0, np.nan, np.inf, -3, 0, 1e300]
    table.loc[10:13, "costs"] = [0, 1, np.inf, 3]
    return table


def test_pairs_of_levels_and_ratios_are_learned(model):
    assert model.score(*accounts(seed=1)) > 0.9
    assert model.feature_importances_[:4].min() > 3 * model.feature_importances_[4]
    assert list(model.layer_.columns_) == ["shop", "product", "income", "costs", "noise"]


def test_none_are_made_of_noise():
    table = accounts()[0]
    y = table.noise + np.random.default_rng(3).normal(size=len(table))
    assert "derived" not in regressor().fit(table, y).layer_._map.parts


def test_files_and_onnx(model, tmp_path):
    table = awkward()
    save(model, tmp_path / "model")
    assert_allclose(load(tmp_path / "model").predict(table), model.predict(table))
    numbers, texts = table.iloc[:, 2:].to_numpy(), table.iloc[:, :2].to_numpy(object)
    found = run_onnx(to_onnx(model), numbers, text=texts)["predict"]
    assert_allclose(found, model.predict(table), atol=1e-9)


def test_c(model, tmp_path):
    table = awkward()
    to_c(model, tmp_path / "m.h", name="m")
    source = """#include "m.h"
double code(const char *text) { return (double)m_text_code(text); }
int predict(const m_real *x, m_real *y) { return m_predict(x, y); }
"""
    library = ctypes.CDLL(compile_c(tmp_path, source, "-shared", "-fPIC", "-O1"))
    library.code.restype = ctypes.c_double
    codes = table.iloc[:, :2].map(lambda text: library.code(text.encode()))
    X, found = np.ascontiguousarray(table.assign(**codes), float), np.zeros((len(table), 1))
    assert not any(library.predict(x.ctypes, y.ctypes) for x, y in zip(X, found, strict=True))
    assert_allclose(found[:, 0], model.predict(table), atol=1e-9)


def test_a_ratio_of_counts_that_came_as_texts_is_exported(rng):
    tries = rng.integers(100, 400, 2000)
    table = pd.DataFrame({"tries": tries, "hits": tries - rng.integers(12, size=2000)})
    y, table = 100 * table.hits / table.tries, table.astype(str)
    model = regressor().fit(table, y)
    assert "derived" in model.layer_._map.parts
    table.iloc[0, 0] = ""
    found = run_onnx(to_onnx(model), None, text=table[:50].to_numpy(object))["predict"]
    assert_allclose(found, model.predict(table[:50]), atol=1e-9)
