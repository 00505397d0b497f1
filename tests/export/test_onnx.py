import json
import sys

import numpy as np
import onnx
import pandas as pd
import pytest

from export.cases import AWKWARD_TEXTS, EXPORTS, assert_matches, fitted
from export.runtimes import run_onnx
from randnet import ELMClassifier, ReadoutClassifier, to_onnx
from storage.helpers import problem


@pytest.mark.parametrize(("name", "precision"), EXPORTS)
def test_onnxruntime_matches_the_model(name, precision):
    model, X = fitted(name)
    converted = to_onnx(model, precision=precision, check_on=X)
    assert_matches(run_onnx(converted, X.astype(precision)), name, precision)


@pytest.mark.parametrize("name", ["classes", "binary", "value"])
def test_one_row_keeps_its_axis(name):
    model, X = fitted(name)
    for method, values in run_onnx(to_onnx(model), X[:1]).items():
        assert values.shape == getattr(model, method)(X[:1]).shape


@pytest.mark.parametrize("precision", ["float64", "float32"])
@pytest.mark.parametrize("name", ["readout_classes", "binary", "labels"])
def test_probabilities_stay_between_0_and_1(name, precision):
    model, X = fitted(name)
    converted = to_onnx(model, precision=precision, check_on=X)
    found = run_onnx(converted, (1e4 * X).astype(precision))["predict_proba"]
    assert 0 < found.min() < found.max() < 1
    if precision == "float64":
        np.testing.assert_allclose(found, model.predict_proba(1e4 * X), rtol=1e-8)


@pytest.mark.parametrize(
    "labels",
    [
        np.array([5, 7, 9], dtype=np.int8),
        np.array([1, 2, 2**63], dtype=np.uint64),
        np.array([1.0, 2.0, 4.0]),
        np.array([False, True, True]),
        np.array(AWKWARD_TEXTS[:3]),
        np.array(AWKWARD_TEXTS[-3:], dtype=object),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_come_out_as_they_went_in(labels):
    X, y = problem()
    model = ReadoutClassifier().fit(X, labels[y])
    found = run_onnx(to_onnx(model), X)["predict"]
    assert found.tolist() == model.predict(X).tolist()
    assert found.dtype == (object if labels.dtype.kind == "U" else labels.dtype)


def test_the_file_names_its_columns_and_classes(tmp_path):
    X, y = problem()
    days = np.array(["2020-01-01", "2020-01-02", "2020-01-03"], dtype="datetime64[D]")
    model = ELMClassifier(8, random_state=0)
    model.partial_fit(pd.DataFrame(X, columns=AWKWARD_TEXTS[2:6]), days[y])
    converted = to_onnx(model, tmp_path / "model.onnx")
    assert onnx.load(tmp_path / "model.onnx") == converted
    assert {entry.key: json.loads(entry.value) for entry in converted.metadata_props} == {
        "feature_names": AWKWARD_TEXTS[2:6],
        "classes": days.astype(str).tolist(),
    }


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match=r"randnet\[onnx\]"):
        to_onnx(fitted("classes")[0])
