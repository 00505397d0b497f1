import ctypes
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from export.runtimes import compile_c, needs_skl2onnx, run_onnx
from randnet import to_c, to_onnx
from table_layer.problems import awkward_rows, fitted, regressor

TEXT = ["colour", "town", "id"]


def numbers_of(table):
    """As the manual says: seconds for dates, and NaN for what is missing."""
    seconds = (table.when - pd.Timestamp(0)).dt.total_seconds()
    return table.assign(when=seconds).drop(columns=TEXT).astype(float)


def texts_of(table):
    return table.astype(object).fillna("").to_numpy()


@pytest.mark.parametrize(
    "model", [lambda: fitted(), lambda: fitted("classes"), lambda: fitted().layer_]
)
def test_onnx_matches_the_model(model):
    model, table = model(), awkward_rows()
    converted = to_onnx(model)
    metadata = {entry.key: json.loads(entry.value) for entry in converted.metadata_props}
    assert list(table.columns[metadata["text_columns"]]) == TEXT
    found = run_onnx(converted, numbers_of(table).to_numpy(), text=texts_of(table[TEXT]))
    for method, values in found.items():
        if values.dtype == object:
            np.testing.assert_array_equal(values, model.predict(table))
        else:
            np.testing.assert_allclose(values, getattr(model, method)(table), atol=1e-9)


def test_onnx_of_text_alone_with_levels_that_spell_numbers(rng):
    table = pd.DataFrame(
        {"rooms": rng.choice(["1", "02", "3+", ""], 200), "b": rng.choice(["x", "y"], 200)}
    )
    model = regressor().fit(table, table.rooms.str.len() + (table.rooms == "02"))
    found = run_onnx(to_onnx(model), None, text=texts_of(table))["predict"]
    np.testing.assert_allclose(found, model.predict(table), atol=1e-9)


@pytest.fixture(scope="module")
def numeric():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=900), rng.integers(40, size=900)])
    y = X[:, 0] + rng.normal(size=40)[X[:, 1].astype(int)] + rng.normal(size=900)
    X[::9, 0], X[::11, 1], X[::13, 1] = np.nan, np.nan, np.inf
    return X, y


@pytest.mark.parametrize(("precision", "tolerance"), [("float64", 1e-9), ("float32", 1e-3)])
def test_onnx_of_numbers_with_gaps_and_codes(numeric, precision, tolerance):
    model, X = regressor().fit(*numeric), numeric[0]
    found = run_onnx(to_onnx(model, precision=precision, check_on=X), X.astype(precision))
    np.testing.assert_allclose(found["predict"], model.predict(X), atol=tolerance)


@needs_skl2onnx
def test_a_pipeline_of_numbers(numeric):
    X = np.where(np.isinf(numeric[0]), 0, numeric[0])[:, :1]
    pipeline = make_pipeline(StandardScaler(), regressor()).fit(X, numeric[1])
    found = run_onnx(to_onnx(pipeline), X)["predict"]
    np.testing.assert_allclose(found, pipeline.predict(X), atol=1e-9)


def test_float32_is_refused_where_it_cannot_hold_the_cells(rng):
    X = 2.0**40 + rng.integers(100, size=(300, 1))
    with pytest.raises(ValueError, match="float32 is not enough"):
        to_c(regressor().fit(X, X[:, 0] - 2.0**40), precision="float32", check_on=X)


@pytest.mark.parametrize(("precision", "tolerance"), [("float64", 1e-9), ("float32", 1e-3)])
def test_c_matches_the_model(precision, tolerance, tmp_path):
    model, table = fitted("classes"), awkward_rows()
    if precision == "float32":  # which holds a date to two minutes
        table = table.assign(when=pd.to_datetime(numbers_of(table).when // 128 * 128, unit="s"))
    to_c(model, tmp_path / "m.h", name="m", precision=precision, check_on=table)
    source = """#include "m.h"
double code(const char *text) { return (double)m_text_code(text); }
int proba(const m_real *x, m_real *p) { return m_predict_proba(x, p); }
"""
    library = ctypes.CDLL(compile_c(tmp_path, source, "-shared", "-fPIC", "-O1"))
    library.code.restype = ctypes.c_double
    codes = {
        name: [
            library.code(text.encode() if isinstance(text, str) else None) for text in table[name]
        ]
        for name in TEXT
    }
    X = np.ascontiguousarray(numbers_of(table).assign(**codes)[table.columns], precision)
    found = np.zeros((len(X), 3), precision)
    assert not any(library.proba(x.ctypes, p.ctypes) for x, p in zip(X, found, strict=True))
    np.testing.assert_allclose(found, model.predict_proba(table), atol=tolerance)
    compile_c(tmp_path, source, "-c", standard="c++17")
