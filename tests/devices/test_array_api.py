"""Arrays on array-api-strict's devices, which refuse any silent copy to the host."""

from dataclasses import replace

import array_api_strict as xp
import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import KFold

import randnet
from randnet import ELMClassifier, ELMRegressor, RandomLayer, ReadoutClassifier, ReadoutRegressor
from randnet._data import device_batch, sample
from randnet._data.devices import Device

pytest.importorskip("numpy", minversion="2.1")  # as the device extra does
DEVICE = xp.Device("device1")


def put(values, device=DEVICE):
    return xp.asarray(values, device=device)


def back(array):
    assert array.device == DEVICE
    return np.from_dlpack(array, device="cpu")


def problem(task, rows=400, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 6))
    signal = np.tanh(X[:, :3] * X[:, 3:]) + X[:, :3] + 0.3 * rng.normal(size=(rows, 3))
    targets = {"value": signal[:, 0], "values": signal, "labels": (signal > 0).astype(int)}
    targets |= {"classes": 10 * signal.argmax(axis=1), "binary": signal[:, 0] > 0}
    return X * [1, 1, 1, 100, 0.01, 1] + [0, 0, 0, 0, 0, 50], targets[task]


def elm(task, **parameters):
    kind = ELMRegressor if task.startswith("value") else ELMClassifier
    return kind(**{"n_hidden": 40, "random_state": 0, **parameters})


def curved(task):
    """Only a table layer's fit finds a curvature, and its `readout_` then runs on a device."""
    model = elm(task).fit(*problem(task))
    calibration = model._solution.calibration._replace(curvature=3.0)
    model._training.solution = replace(model._solution, calibration=calibration)
    return model


def assert_same(on_device, on_host, tolerance=1e-7):
    X = problem("value", 50, seed=1)[0]
    for name in ("predict", "predict_proba", "decision_function", "transform"):
        if hasattr(on_host, name):
            wanted = getattr(on_host, name)(X)
            for found in (back(getattr(on_device, name)(put(X))), getattr(on_device, name)(X)):
                assert found.shape == wanted.shape
                np.testing.assert_allclose(found, wanted, atol=tolerance)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """Several blocks of rows and several panels of G, and a sample that is not all the rows."""
    monkeypatch.setattr("randnet._data.devices.MOST_BLOCK_ROWS", 150)
    monkeypatch.setattr(device_batch, "_PANEL", 16)
    monkeypatch.setattr(sample, "capacity", lambda columns: 250)


def test_a_half_life_works_and_missing_targets_are_refused():
    X, y = problem("values")
    model = elm("values", half_life=90)
    assert_same(clone(model).fit(put(X), y), clone(model).fit(X, y))
    with pytest.raises(ValueError, match=r"device cannot go with missing targets.*NumPy array"):
        model.fit(put(X), np.where(y > 2, np.nan, y))


@pytest.mark.parametrize("task", ["value", "values", "classes", "binary", "labels"])
@pytest.mark.parametrize("units", [40, 500])
def test_a_fit_equals_that_on_the_host(task, units):
    (X, y), weights = problem(task), np.arange(400) % 4.0
    model = elm(task, n_hidden=units).fit(put(X), put(y), put(weights))
    assert_same(model, elm(task, n_hidden=units).fit(X, y, weights))
    assert model.score(put(X), put(y)) == pytest.approx(model.score(X, y))


@pytest.mark.parametrize(
    "model",
    [
        ReadoutRegressor(penalty="rank", rank=1),
        ReadoutClassifier(class_weight="balanced"),
        RandomLayer(30, weights="hadamard", activation="sin", random_state=0),
        elm("classes", weights="pairs", activation="relu", direct_link=True),
        elm("value", activation="sigmoid", penalty="ridge", alpha=1, fit_intercept=False),
    ],
)
def test_other_settings(model):
    X, y = problem("values" if "Regressor" in str(model) else "classes")
    assert_same(clone(model).fit(put(X), y), clone(model).fit(X, y))


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int16])
def test_the_sample_is_the_one_that_the_core_draws(dtype):
    X, y = problem("labels")
    X, y = np.vstack([X, X[:50]]).astype(dtype), sparse.csr_array(np.vstack([y, y[:50]]))
    if dtype != np.int16:
        X[:, 0] = np.resize([0, -0.0, -1, np.finfo(dtype).smallest_subnormal, 2.0**-126, 1e30], 450)
    ours, theirs = (
        elm("labels").partial_fit(rows, y)._training.learned.sample for rows in (put(X), X)
    )
    assert not theirs.index.is_complete
    np.testing.assert_array_equal(ours.index.keys, theirs.index.keys)
    np.testing.assert_array_equal(ours.index.weights, theirs.index.weights)
    np.testing.assert_array_equal(ours.X, theirs.X)


def test_streams_merges_files_and_forgetting_mix_devices(tmp_path):
    X, y = problem("classes")
    layer = RandomLayer(40, random_state=0).fit(X)
    stream, other = ELMClassifier(layer=layer), ELMClassifier(layer=layer).fit(X[300:], y[300:])
    for rows in (slice(1), slice(1, 20), slice(20, 300)):
        stream.partial_fit(put(X[rows]), put(y[rows]))
    randnet.save(stream, tmp_path / "m", resumable=True)
    merged = randnet.merge([randnet.load(tmp_path / "m"), other])
    whole = ELMClassifier(layer=layer).partial_fit(X, y)
    assert_same(merged, whole)
    assert_same(merged.forget(put(X[:30]), put(y[:30])), whole.forget(X[:30], y[:30]))


def test_a_device_without_float64():
    (X, y), device = problem("value"), xp.Device("no_float64")
    X = (X + 1e4).astype(np.float32)
    model = elm("value", penalty="ridge", alpha=1).fit(put(X, device), y)
    found = model.predict(put(X, device))
    assert (model.precision_, found.dtype, found.device) == ("float32", xp.float32, device)
    wanted = elm("value", penalty="ridge", alpha=1).fit(X, y).predict(X)
    np.testing.assert_allclose(np.from_dlpack(found, device="cpu"), wanted, atol=1e-3)


@pytest.mark.parametrize("task", ["classes", "binary"])
def test_a_nonlinear_calibration_gives_the_probabilities_of_the_host(task):
    (X, y), model = problem(task), curved(task)
    assert np.abs(model.predict_proba(X) - elm(task).fit(X, y).predict_proba(X)).max() > 0.05
    assert_same(model, model, tolerance=1e-12)


def test_names_of_classes_stay_in_numpy():
    X, y = problem("classes")
    names = np.array(["a", "b", "c"])[y // 10]
    model = elm("classes").fit(put(X), names)
    np.testing.assert_array_equal(model.predict(put(X)), model.predict(X))


def with_nan(X):
    X = X.copy()
    X[222, 4] = np.nan
    return put(X)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m, X, y: m.fit(put(X), put(y, xp.Device("device2"))), "but y on .*device2"),
        (lambda m, X, y: m.fit(X, put(y)), "y is on the device"),
        (lambda m, X, y: m.fit(with_nan(X), y), "NaN at row 222, column 4"),
        (lambda m, X, y: m.predict(with_nan(X)), "NaN at row 222, column 4"),
        (lambda m, X, y: m.partial_fit(put(X[:, :3]), y), "has 3 features"),
        (lambda m, X, y: m.fit(put(X * 1e200), y), "too large to square"),
        (lambda m, X, y: m.fit(put(X), y[:9]), "inconsistent numbers"),
        (lambda m, X, y: m.fit(put(X), y, groups=y), "device cannot go with groups"),
        (lambda m, X, y: m.fit(put(X.astype("f4"), xp.Device("no_x64")), y), "64-bit integers"),
        (lambda m, X, y: elm("value", cv=KFold()).fit(put(X), y), "splitter"),
        (lambda m, X, y: elm("value", precision="int8").fit(put(X), y), "precision must be"),
        (lambda m, X, y: elm("value", layer="table").fit(put(X), y), "only the plain layer"),
        (lambda m, X, y: elm("value", layer="table").fit(X, y).predict(put(X)), "only the plain"),
        (lambda m, X, y: randnet.SRCClassifier().fit(put(X), y > 0), "X is on the device"),
    ],
)
def test_refusals_leave_the_model(call, message):
    X, y = problem("value")
    model = elm("value").fit(put(X), y)
    with pytest.raises(ValueError, match=message):
        call(model, X, y)
    assert_same(model, elm("value").fit(X, y))


def test_running_out_of_memory_leaves_the_model(monkeypatch):
    def fail(*arguments):
        raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB")

    X, y = problem("value")
    model = elm("value").fit(put(X), y)
    with monkeypatch.context() as patch:
        patch.setattr(Device, "put", fail)
        for call in (model.fit, model.partial_fit, model.score):
            with pytest.raises(MemoryError, match=r"device1.* ran out of memory"):
                call(put(X), y)
    assert_same(model, elm("value").fit(X, y))
