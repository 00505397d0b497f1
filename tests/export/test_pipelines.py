import json
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from cases.problems import regressor, smooth
from export.runtimes import needs_skl2onnx, run_onnx
from processes import succeeds
from randnet import (
    ELMClassifier,
    RandomLayer,
    ReadoutClassifier,
    SRCClassifier,
    TableLayer,
    save,
    to_c,
    to_onnx,
)
from randnet._io import export
from storage.helpers import outputs, problem

OWN = {
    "one step": ([ELMClassifier(9)], "labels"),
    "layer and readout": ([RandomLayer(9), ReadoutClassifier()], "binary"),
    "two layers": ([RandomLayer(9), "passthrough", RandomLayer(5)], "value"),
    "nested": ([make_pipeline(RandomLayer(9), RandomLayer(7)), ELMClassifier(9)], "classes"),
    "table": ([TableLayer(40), regressor(9)], "value"),
    "frozen": (
        [FrozenEstimator(RandomLayer(9, random_state=0).fit(problem()[0])), regressor(9)],
        "value",
    ),
}
MIXED = {
    "scaler and classifier": ([StandardScaler(), ELMClassifier(9)], "classes"),
    "scaler and labels": ([StandardScaler(), ELMClassifier(9)], "labels"),
    "scaler and regressor": ([StandardScaler(), regressor(9)], "value"),
    "two layers": ([RandomLayer(9), StandardScaler(), RandomLayer(5)], "value"),
}
precisions = pytest.mark.parametrize(
    ("precision", "tolerance"), [("float64", 1e-10), ("float32", 1e-3)]
)


@pytest.fixture
def without_skl2onnx(monkeypatch):
    monkeypatch.setitem(sys.modules, "skl2onnx", None)
    monkeypatch.delitem(sys.modules, "randnet._io.export.skl2onnx_bridge", raising=False)
    monkeypatch.delattr(export, "skl2onnx_bridge", raising=False)


def assert_exports(steps, kind, precision, tolerance):
    X, y = problem(kind)
    pipeline = make_pipeline(*steps).fit(X, np.array(list("abc"))[y] if kind == "classes" else y)
    found = run_onnx(to_onnx(pipeline, precision=precision, check_on=X), X.astype(precision))
    expected = outputs(pipeline, X)
    assert found.keys() == expected.keys()
    for method, values in expected.items():
        if values.dtype.kind == "f":
            assert_allclose(found[method], values, atol=tolerance)
        else:
            assert found[method].tolist() == values.tolist()


@precisions
@pytest.mark.usefixtures("without_skl2onnx")
@pytest.mark.parametrize(("steps", "kind"), OWN.values(), ids=OWN)
def test_own_steps_need_no_skl2onnx(steps, kind, precision, tolerance):
    assert_exports(steps, kind, precision, tolerance)


@precisions
@needs_skl2onnx
@pytest.mark.parametrize(("steps", "kind"), MIXED.values(), ids=MIXED)
def test_other_steps_go_through_skl2onnx(steps, kind, precision, tolerance):
    assert_exports(steps, kind, precision, tolerance)


def test_the_file_names_the_first_columns_and_the_last_classes():
    X, y = problem("classes")
    pipeline = make_pipeline(RandomLayer(9), ReadoutClassifier()).set_output(transform="pandas")
    converted = to_onnx(pipeline.fit(pd.DataFrame(X, columns=list("wxyz")), y))
    assert {entry.key: json.loads(entry.value) for entry in converted.metadata_props} == {
        "feature_names": list("wxyz"),
        "classes": list("012"),
    }


@pytest.mark.usefixtures("without_skl2onnx")
def test_the_step_that_needs_skl2onnx_is_named():
    pipeline = make_pipeline(StandardScaler(), regressor(9)).fit(*smooth(100))
    with pytest.raises(ImportError, match=r"StandardScaler .* not installed: pip install skl2onnx"):
        to_onnx(pipeline)


@pytest.mark.usefixtures("without_skl2onnx")
def test_a_broken_skl2onnx_is_explained(tmp_path, monkeypatch):
    (tmp_path / "skl2onnx.py").write_text("from sklearn.linear_model import Gone")
    monkeypatch.syspath_prepend(tmp_path)
    del sys.modules["skl2onnx"]
    assert_exports(*OWN["layer and readout"], "float64", 1e-10)
    pipeline = make_pipeline(StandardScaler(), regressor(9)).fit(*smooth(100))
    with pytest.raises(ImportError, match=r"StandardScaler .* beside scikit-learn .* 'Gone'"):
        to_onnx(pipeline)


@needs_skl2onnx
def test_any_export_of_a_pipeline_registers_the_converters():
    succeeds("""
        import numpy as np, randnet, skl2onnx, sklearn.pipeline
        X = np.random.default_rng(0).normal(size=(30, 3))
        pipeline = sklearn.pipeline.make_pipeline(randnet.ELMRegressor(9)).fit(X, X[:, 0])
        randnet.to_onnx(pipeline)
        assert skl2onnx.to_onnx(pipeline, X[:1], target_opset=17).graph.node
    """)


def test_a_rival_is_refused_without_advice_on_skl2onnx():
    pipeline = make_pipeline(RandomLayer(9), SRCClassifier()).fit(*problem())
    with pytest.raises(ValueError, match="SRCClassifier has no ONNX form"):
        to_onnx(pipeline)


def test_a_regressor_before_the_last_step_is_refused():
    X, y = problem("many")
    pipeline = make_pipeline(regressor(30, penalty="rank", rank=2), regressor(9)).fit(X, y)
    with pytest.raises(ValueError, match="as its last step"):
        to_onnx(pipeline)


@needs_skl2onnx
def test_a_layer_before_another_packages_model():
    X, y = problem("classes")
    pipeline = make_pipeline(RandomLayer(9), LogisticRegression()).fit(X, y)
    found = run_onnx(to_onnx(pipeline, precision="float32", check_on=X), X.astype("f4"))
    assert_allclose(found["predict_proba"], pipeline.predict_proba(X), atol=1e-5)
    assert_array_equal(found["predict"], pipeline.predict(X))


@needs_skl2onnx
def test_pipelines_that_cannot_be_exported():
    X, y = smooth(100)
    pipeline = make_pipeline(StandardScaler(), regressor(9)).fit(X + 1.7e9, y)
    with pytest.raises(ValueError, match="float32 is not enough"):
        to_onnx(pipeline, precision="float32", check_on=X + 1.7e9)
    with pytest.raises(ValueError, match="skl2onnx cannot convert"):
        to_onnx(make_pipeline(FunctionTransformer(np.sin), regressor(9)).fit(X, y))


def test_only_onnx_takes_a_pipeline(tmp_path):
    pipeline = make_pipeline(StandardScaler(), regressor(9)).fit(*smooth(100))
    with pytest.raises(TypeError, match=r"to_c takes .* got a Pipeline"):
        to_c(pipeline)
    with pytest.raises(TypeError, match=r"joblib\.dump"):
        save(pipeline, tmp_path / "model")
