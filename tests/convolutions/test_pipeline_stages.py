"""The series and the image layer in streams, clusters, files and exports."""

import ctypes
import pickle

import dask.array as da
import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

import randnet
import randnet.dask
from convolutions.problems import KINDS, assert_same, bars, classifier, fitted, new_cases, waves
from export.runtimes import compile_c, run_onnx
from randnet import ELMClassifier, ImageLayer, ReadoutClassifier, SeriesLayer, merge

every_kind = pytest.mark.parametrize("kind", KINDS)


def on_layer(kind):
    return ELMClassifier(layer=fitted(kind).layer_)


@every_kind
def test_streams_merges_and_forgetting_equal_one_fit(kind, tmp_path):
    X, y = KINDS[kind]()
    stream, parts = on_layer(kind), []
    for rows in (slice(1), slice(1, 4), slice(4, 50), slice(50, None)):
        randnet.save(stream.partial_fit(X[rows], y[rows]), tmp_path / "m", resumable=True)
        stream = randnet.load(tmp_path / "m")
        parts.append(on_layer(kind).partial_fit(X[rows], y[rows]))
    assert_same(stream, fitted(kind), kind)
    assert_same(merge(parts), fitted(kind), kind)
    assert_same(stream.forget(X[:20], y[:20]), on_layer(kind).fit(X[20:], y[20:]), kind)


@every_kind
@pytest.mark.parametrize("precision", ["int8", "int16", "float32"])
def test_more_cases_than_features_at_any_precision(kind, precision):
    X, y = KINDS[kind](900)
    settings = {"n_hidden": 256, "penalty": "ridge", "alpha": 30}
    coarse, fine = (classifier(kind, precision=p, **settings) for p in (precision, "float64"))
    found, wanted = (m.fit(X, y).decision_function(new_cases(kind)) for m in (coarse, fine))
    np.testing.assert_allclose(found, wanted, atol=0.01 if precision == "int8" else 1e-3)


@pytest.mark.parametrize("kind", ["series", "image"])
def test_dask_equals_a_local_fit(kind):
    X, y = KINDS[kind]()
    lazy = da.from_array(X, chunks=(25, 2, *X.shape[2:]))
    model = randnet.dask.fit(classifier(kind), lazy, y)
    assert_same(model, fitted(kind), kind)
    np.testing.assert_array_equal(randnet.dask.predict(model, lazy).compute(), model.predict(X))


def test_a_given_layer_refuses_other_shapes():
    with pytest.raises(ValueError, match="2 channels, but layer was fitted on 3"):
        on_layer("series").fit(*waves(channels=2, length=90))
    with pytest.raises(ValueError, match=r"\(17, 14, 3\), but layer"):
        on_layer("image").fit(*bars(shape=(17, 14, 3)))


@every_kind
def test_files_and_pickles_keep_the_model(kind, tmp_path):
    randnet.save(fitted(kind), tmp_path / "m")
    for copy in (randnet.load(tmp_path / "m"), pickle.loads(pickle.dumps(fitted(kind)))):
        assert_same(copy, fitted(kind), kind, 0)


@every_kind
def test_onnx(kind):
    model, X = fitted(kind), new_cases(kind)
    converted = randnet.to_onnx(model)
    for cases in [X[0][None], X[4][None]] if kind == "ragged" else [X.astype(float)]:
        found = run_onnx(converted, cases)
        np.testing.assert_allclose(found["predict_proba"], model.predict_proba(cases), atol=1e-9)
    cases[0].flat[5] = np.nan
    assert np.isnan(run_onnx(converted, cases)["decision_function"][0]).all()


@pytest.mark.parametrize(
    ("layer", "X"),
    [
        (SeriesLayer(1024, random_state=0), waves(20, 1, 150)[0][:, 0]),
        (ImageLayer(90, random_state=0), bars(20, (70, 61))[0]),
    ],
)
def test_onnx_of_layers_and_pipelines(layer, X):
    y, X = np.arange(20) % 2, X.astype(float)
    pipeline = make_pipeline(layer, ReadoutClassifier()).fit(X, y)
    found = run_onnx(randnet.to_onnx(layer), X)["transform"]
    np.testing.assert_allclose(found, layer.transform(X), atol=1e-9)
    found = run_onnx(randnet.to_onnx(pipeline), X)["decision_function"]
    np.testing.assert_allclose(found, pipeline.decision_function(X), atol=1e-7)


@pytest.mark.parametrize("kind", ["series", "image"])
def test_float32_is_checked(kind):
    X, y = KINDS[kind]()
    model, X = fitted(kind), X.astype(np.float32)
    found = run_onnx(randnet.to_onnx(model, precision="float32", check_on=X[:9]), X[:9])
    np.testing.assert_allclose(found["predict_proba"], model.predict_proba(X[:9]), atol=1e-3)
    far = classifier(kind).fit(X.astype(float) + 1e9, y)
    with pytest.raises(ValueError, match="float32 is not enough"):
        randnet.to_onnx(far, precision="float32", check_on=X[:9].astype(float) + 1e9)


@pytest.mark.parametrize(
    ("length", "precision"), [(None, "float64"), (41, "float64"), (None, "float32")]
)
def test_c(length, precision, tmp_path):
    model, X = fitted("series"), np.ascontiguousarray(new_cases("series")[:, :, :length], precision)
    randnet.to_c(model, tmp_path / "m.h", name="m", precision=precision, check_on=X)
    source = """#include "m.h"
int proba(const m_real *x, m_real *p) { return m_predict_proba(x, p); }
"""
    macro = [f"-DM_LENGTH={length}"] if length else []
    library = ctypes.CDLL(compile_c(tmp_path, source, "-shared", "-fPIC", *macro))
    found = np.zeros((len(X), 3), precision)
    assert not any(library.proba(x.ctypes, p.ctypes) for x, p in zip(X, found, strict=True))
    tolerance = 1e-9 if precision == "float64" else 1e-3
    np.testing.assert_allclose(found, model.predict_proba(X), atol=tolerance)
    X[0, 1, 7] = np.inf
    assert library.proba(X[0].ctypes, found[0].ctypes) == -1


def test_c_refuses_images():
    with pytest.raises(ValueError, match="Use to_onnx"):
        randnet.to_c(fitted("image"))
