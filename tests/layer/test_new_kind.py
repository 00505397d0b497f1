"""A layer that only the table of kinds knows of must work everywhere."""

import ctypes
import pickle

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.estimator_checks import parametrize_with_checks

import randnet.dask
from export.runtimes import compile_c, run_onnx
from randnet import ELMRegressor, RandomLayer, _layers, merge, to_c, to_onnx
from randnet._layers.layer import Layer
from randnet._runtime import core
from randnet._runtime.parameters import POSITIVE, parameter, takes_parameters
from storage.helpers import assert_same, problem, reloaded

X, Y = problem("value", rows=90)


@takes_parameters
class HingeLayer(Layer):
    """It borrows the dense map, but describes itself by other operations."""

    slope: float = parameter(POSITIVE, default=2.0)
    _maps = ("dense",)

    def _planned_width(self, summary, sample):
        return 2 * summary.inputs

    def _draw(self, context, summary, sample):
        size = summary.inputs
        arrays = {"offset": summary.statistics.mean, "scale": np.ones(size), "bias": np.zeros(size)}
        settings = {"activation": "relu", "direct_link": True}
        return core.FeatureMap(
            "dense", {**arrays, "weights": self.slope * np.eye(size), **settings}
        )

    def _operations(self, inputs):
        parts = self._map.parts
        centred = inputs.rescaled(parts["offset"], parts["scale"])
        copied = inputs.projected(np.eye(inputs.width), -parts["offset"]).activated("relu")
        return copied.projected(parts["weights"], parts["bias"]).joined(centred)


@pytest.fixture(autouse=True)
def listed(monkeypatch):
    monkeypatch.setattr(_layers, "HingeLayer", HingeLayer, raising=False)
    monkeypatch.setattr(_layers, "__all__", [*_layers.__all__, "HingeLayer"])


@pytest.fixture
def model():
    return ELMRegressor(layer=HingeLayer(slope=3), penalty="ridge", alpha=0.5).fit(X, Y)


@parametrize_with_checks([HingeLayer()])
def test_it_is_a_transformer(estimator, check):
    check(estimator)


def test_the_model_is_ridge_on_its_features(model):
    centred = X - X.mean(axis=0)
    H = np.hstack([3 * np.maximum(centred, 0), centred])
    H -= H.mean(axis=0)
    expected = H @ np.linalg.solve(H.T @ H + 0.5 * np.eye(8), H.T @ Y) + Y.mean()
    assert_allclose(model.predict(X), expected, atol=1e-10)
    with pytest.raises(ValueError, match="slope must be a positive number"):
        model.set_params(layer__slope=0).fit(X, Y)


@pytest.mark.parametrize("precision", ["float32", "int16", "int8"])
def test_every_precision(model, precision):
    coarse = clone(model).set_params(precision=precision, alpha=50).fit(X, Y)
    assert_allclose(coarse.predict(X), model.set_params(alpha=50).fit(X, Y).predict(X), atol=0.02)


def test_files_and_pickles(model, tmp_path):
    assert_same(reloaded(model, tmp_path, resumable=True), model)
    assert_same(pickle.loads(pickle.dumps(model)), model)


def test_streams_merges_and_dask(model):
    shard = clone(model).set_params(layer=FrozenEstimator(model.layer_))
    first = clone(shard).partial_fit(X[:20], Y[:20]).partial_fit(X[20:60], Y[20:60])
    merged = merge([first, clone(shard).fit(X[50:], Y[50:])]).forget(X[50:60], Y[50:60])
    clustered = randnet.dask.fit(clone(model), da.from_array(X, chunks=25), Y)
    for other in (merged, clustered):
        assert_allclose(other.predict(X), model.predict(X), atol=1e-9)
    with pytest.raises(ValueError, match="hidden layers"):
        merge([model, clone(model).set_params(layer=RandomLayer(8)).fit(X, Y)])


def test_onnx_and_c(model, tmp_path):
    assert_allclose(run_onnx(to_onnx(model), X)["predict"], model.predict(X), atol=1e-12)
    caller = "int call(const double *x, double *y) { return model_predict(x, y); }\n"
    call = ctypes.CDLL(compile_c(tmp_path, to_c(model) + caller, "-shared", "-fPIC")).call
    found = np.zeros((len(X), 1))
    assert not any(call(x.ctypes, y.ctypes) for x, y in zip(X, found, strict=True))
    assert_allclose(found[:, 0], model.predict(X), atol=1e-12)
