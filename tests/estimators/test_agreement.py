"""For any layer and settings, a stream, a saved model and an export agree with the model itself."""

import ctypes
import os
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.base import clone, is_classifier
from sklearn.frozen import FrozenEstimator

from estimators.jobs import KINDS, TASKS, draw_job
from export.runtimes import compile_c, run_onnx
from randnet import load, merge, save, to_c, to_onnx
from storage.released_results import details, outputs

# Random settings may give a poor model, which is no reason for two ways to it to differ.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
every_kind = pytest.mark.parametrize("kind", KINDS)
SEEDS = range(len(TASKS) * max(int(os.environ.get("RANDNET_EXAMPLES", "600")) // 200, 1))

# As shares of the largest result. An export computes in float64, whatever the model's precision.
EXPORT_TOLERANCES = {"float64": 1e-9, "float32": 1e-4, "int16": 1e-3, "int8": 1e-3}
# Another order of the sums rounds in another way, and the solver stops elsewhere within `tol`.
# In integers, unbounded features are rounded to the range of the block that they arrive in.
STREAM_TOLERANCES = {"float64": 1e-4, "float32": 1e-2, "int16": 1e-2, "int8": 5e-2}


def results(model, X):
    return outputs(model, X) | details(model, X)


def assert_close(found, model, X, tolerances):
    """Labels must be equal, except at a near tie, which may fall either way."""
    expected, tolerance = outputs(model, X), tolerances[model.precision_]
    assert found.keys() == expected.keys()
    for method, values in expected.items():
        if values.dtype.kind == "f":
            limit = tolerance * max(np.abs(values).max(), 1)
            assert_allclose(found[method], values, rtol=0, atol=limit, err_msg=repr(model))
        else:
            is_clear = margins(expected["decision_function"], values) > 10 * tolerance
            assert_array_equal(found[method][is_clear], values[is_clear], repr(model))


def margins(decisions, labels):
    if decisions.shape == labels.shape:
        return np.abs(decisions)
    return np.diff(np.sort(decisions)[:, -2:])[:, 0]


def on_layer_of(model):
    """An unfitted model with the same settings and the very same layer."""
    fresh = clone(model)
    if hasattr(model, "layer_"):
        fresh.set_params(layer=FrozenEstimator(model.layer_))
    return fresh


@every_kind
@pytest.mark.parametrize("seed", SEEDS)
def test_a_stream_equals_one_fit(kind, seed):
    job = draw_job(kind, seed, for_stream=True)
    batch = job.fit()
    if batch.cv is not None:  # fit cuts its folds by the order of the rows, and a stream by hashes
        batch = on_layer_of(batch).partial_fit(**job.rows(slice(None)))
    stream = on_layer_of(batch)
    for rows in job.chunks:
        stream.partial_fit(**job.rows(rows))
    assert_close(outputs(stream, job.new), batch, job.new, STREAM_TOLERANCES)
    if batch.half_life is None:
        merged = merge(on_layer_of(batch).partial_fit(**job.rows(rows)) for rows in job.chunks)
        assert_close(outputs(merged, job.new), batch, job.new, STREAM_TOLERANCES)
        again = job.rows(job.chunks[0])
        merged.partial_fit(**again).forget(**again)
        assert_close(outputs(merged, job.new), batch, job.new, STREAM_TOLERANCES)


@every_kind
@pytest.mark.parametrize("seed", SEEDS)
def test_a_saved_model_equals_the_live_one(kind, seed, tmp_path):
    job = draw_job(kind, seed, for_stream=seed % 2 == 0)
    live = job.fit()
    save(live, tmp_path / "plain")
    save(live, tmp_path / "resumable", resumable=True)
    resumable = [load(tmp_path / "resumable"), pickle.loads(pickle.dumps(live))]
    for model in (load(tmp_path / "plain"), *resumable):
        assert_equal(results(model, job.new), results(live, job.new), repr(live))
    if job.for_stream:
        more = job.rows(job.chunks[0])
        expected = results(live.partial_fit(**more), job.new)
        for model in resumable:
            assert_equal(results(model.partial_fit(**more), job.new), expected, repr(live))


@every_kind
@pytest.mark.parametrize("seed", SEEDS)
def test_onnx_equals_the_model(kind, seed):
    job = draw_job(kind, seed)
    model = job.fit()
    if kind == "table":
        numbers, texts = job.new.drop(columns="town"), job.new[["town"]]
        found = run_onnx(to_onnx(model), numbers.to_numpy(), text=texts.to_numpy(object))
    else:
        found = run_onnx(to_onnx(model), job.new)
    assert_close(found, model, job.new, EXPORT_TOLERANCES)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "image"])
@pytest.mark.parametrize("seed", SEEDS[:4])
def test_c_equals_the_model(kind, seed, tmp_path):
    job = draw_job(kind, seed)
    model = job.fit()
    expected = outputs(model, job.new)
    gives_class = is_classifier(model) and expected["predict"].ndim == 1
    (tmp_path / "m.h").write_text(to_c(model, name="m"))
    source = '#include "m.h"\n'
    for method in expected:
        arguments = "x" if gives_class and method == "predict" else "x, out"
        call = f"(void)out; return m_{method}({arguments});"
        source += f"long {method}(const void *x, void *out) {{ {call} }}\n"
    if kind == "table":
        source += "double code(const char *text) { return m_text_code(text); }\n"
    library = ctypes.CDLL(compile_c(tmp_path, source, "-shared", "-fPIC"))

    X = job.new
    if kind == "table":
        library.code.restype = ctypes.c_double
        X = X.assign(town=[library.code(town.encode()) for town in X.town])
    X, found = np.ascontiguousarray(X, float), {}
    for method, like in expected.items():
        written = np.zeros((len(X), like[0].size), float if like.dtype.kind == "f" else np.uint8)
        function = getattr(library, method)
        codes = [function(x.ctypes, out.ctypes) for x, out in zip(X, written, strict=True)]
        is_returned = gives_class and method == "predict"
        found[method] = model.classes_[codes] if is_returned else written.reshape(like.shape)
    assert_close(found, model, job.new, EXPORT_TOLERANCES)
