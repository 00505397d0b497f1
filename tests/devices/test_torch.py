"""PyTorch's tensors, on a GPU if there is one, and else on the CPU under scikit-learn's switch."""

import os
import pickle
import subprocess
import sys
from contextlib import nullcontext

import numpy as np
import pytest
import sklearn

import randnet
from devices.test_array_api import curved, elm, problem
from randnet import RandomLayer, ReadoutRegressor
from randnet._data import devices

# `make test` leaves PyTorch out, for its size. CI must have it.
torch = __import__("torch") if os.environ.get("CI") else pytest.importorskip("torch")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@pytest.fixture
def dispatch(monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    with sklearn.config_context(array_api_dispatch=True):
        yield


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16"])
def test_cpu_tensors_give_numpy_without_the_switch(dtype):
    X, y = problem("classes")
    X = torch.tensor(X, dtype=getattr(torch, dtype), requires_grad=True)
    found = elm("classes").fit(X, torch.tensor(y)).predict_proba(X)
    assert type(found) is np.ndarray
    X = X.detach().double().numpy()
    np.testing.assert_allclose(found, elm("classes").fit(X, y).predict_proba(X), atol=1e-9)


@pytest.mark.usefixtures("dispatch")
@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16"])
def test_tensors_stay_on_their_device(dtype):
    X, y = problem("classes")
    X = torch.tensor(X, dtype=getattr(torch, dtype), device=DEVICE, requires_grad=True)
    model, rows = (
        elm("classes").fit(X, torch.tensor(y, device=DEVICE)),
        X.detach().double().cpu().numpy(),
    )
    wanted = elm("classes").fit(rows, y)
    for found, expected in [
        (model.predict_proba(X), wanted.predict_proba(rows)),
        (model.predict(X), wanted.predict(rows)),
        (model.layer_.transform(X), wanted.layer_.transform(rows)),
    ]:
        assert (found.device, found.requires_grad) == (X.device, False)
        np.testing.assert_allclose(found.cpu(), expected, atol=1e-5)


@pytest.mark.usefixtures("dispatch")
def test_coarse_products_count_toward_the_rounding(monkeypatch):
    monkeypatch.setattr(devices, "without_autocast", nullcontext)  # it stands in for TF32
    X, y = problem("value", 2000)
    X, model = (
        torch.tensor(X, dtype=torch.float32, device=DEVICE),
        elm("value", precision="float32", penalty="ridge", alpha=0.1),
    )
    y = np.tanh(X[:, 0].cpu().numpy() / 3)  # without noise, so that rounding is most of the error
    fine = model.fit(X, y)._training.learned.moments.to_arrays()
    with torch.autocast(DEVICE, torch.bfloat16):
        with pytest.warns(UserWarning) as caught:  # noqa: PT030 - the solver may complain too
            coarse = model.fit(X, y)._training.learned.moments.to_arrays()
        assert torch.is_autocast_enabled(DEVICE)
    assert any("rounding of float32" in str(warning.message) for warning in caught)
    lower = np.triu_indices(40)
    error = np.zeros((40, 40))
    error[lower] = error.T[lower] = coarse["gram"] - fine["gram"]
    assert 0.3 < (coarse["residue"] + coarse["rounding"]) / np.linalg.norm(error, 2) < 10
    assert coarse["rounding"] > 1e4 * fine["rounding"] > 0


@pytest.mark.usefixtures("dispatch")
def test_a_fitted_model_needs_no_torch(tmp_path):
    X, y = problem("value")
    model = elm("value").fit(torch.tensor(X, device=DEVICE), torch.tensor(y, device=DEVICE))
    (tmp_path / "m").write_bytes(pickle.dumps(model))
    script = """import pickle, sys, randnet
model = pickle.load(open(sys.argv[1], "rb"))
print(randnet.merge([model, model]).predict([[0, 0, 0, 0, 0, 50]]).shape, "torch" in sys.modules)"""
    done = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "m"], capture_output=True, check=True
    )
    assert done.stdout.split() == [b"(1,)", b"False"]


@pytest.mark.parametrize("task", ["value", "values", "classes", "binary", "labels"])
def test_a_head_has_the_outputs_of_its_model(task):
    X, y = problem(task)
    model = elm(task, direct_link=True).fit(X, y)
    head, rows = randnet.to_torch(model).to(DEVICE), torch.tensor(X, device=DEVICE)
    wanted = getattr(model, "decision_function", model.predict)(X)
    np.testing.assert_allclose(head(rows).cpu(), wanted, atol=1e-9)
    if hasattr(model, "predict_proba"):
        np.testing.assert_allclose(
            head.predict_proba(rows).cpu(), model.predict_proba(X), atol=1e-9
        )
        chosen = head.predict(rows).cpu().numpy()
        np.testing.assert_array_equal(
            chosen if task == "labels" else model.classes_[chosen], model.predict(X)
        )
    narrow = head.float()(rows.float().reshape(4, 100, 6))
    assert narrow.dtype == torch.float32
    np.testing.assert_allclose(narrow.cpu().reshape(wanted.shape), wanted, atol=2e-3)


def state_of_release_0_3(model, outputs, lines):
    """The keys and shapes that its modules stored, with this model's values."""
    shapes = {"offset": (6,), "rest": (6,), "scale": (6,), "weights": (6, 40), "bias": (40,)}
    shapes |= {"left": (40, outputs), "intercept": (outputs,)}
    shapes |= {"slopes": (lines,), "shifts": (lines,)}
    own = randnet.to_torch(model).state_dict()
    return {key: own.get(key, torch.ones(shape)).reshape(shape) for key, shape in shapes.items()}


@pytest.mark.parametrize(
    ("task", "parameters", "outputs", "lines"),
    [
        ("value", {}, 1, 1),
        ("values", {}, 3, 1),
        ("classes", {}, 3, 1),
        ("classes", {"probability": False}, 3, 1),
        ("binary", {}, 1, 1),
        ("labels", {}, 3, 3),
        ("labels", {"probability": False}, 3, 1),
    ],
)
def test_a_state_of_release_0_3_loads(task, parameters, outputs, lines):
    X, y = problem(task)
    stored, other = (elm(task, random_state=seed, **parameters).fit(X, y) for seed in (0, 1))
    state, head = state_of_release_0_3(stored, outputs, lines), randnet.to_torch(other)
    torch.nn.Sequential(head).load_state_dict({f"0.{key}": state[key] for key in state})
    wanted = getattr(stored, "decision_function", stored.predict)(X)
    np.testing.assert_allclose(head(torch.tensor(X)), wanted, atol=1e-9)


@pytest.mark.parametrize(("task", "outputs"), [("classes", 3), ("binary", 1)])
def test_a_head_keeps_a_nonlinear_calibration(task, outputs):
    X, model = problem(task)[0], curved(task)
    head = pickle.loads(pickle.dumps(randnet.to_torch(model)))
    head.load_state_dict(state_of_release_0_3(model, outputs, 1))
    found = head.predict_proba(torch.tensor(X))
    np.testing.assert_allclose(found, model.predict_proba(X), atol=1e-12)


def test_heads_of_layers_and_readouts_pass_gradients():
    X, y = problem("values")
    layer, readout = RandomLayer(9, random_state=0).fit(X), ReadoutRegressor().fit(X, y)
    rows = torch.tensor(X[:3], requires_grad=True)
    np.testing.assert_allclose(
        randnet.to_torch(layer)(rows).detach(), layer.transform(X[:3]), atol=1e-12
    )
    randnet.to_torch(readout)(rows)[0, 1].backward()
    np.testing.assert_allclose(rows.grad[0], readout.coef_[1], atol=1e-12)
    with pytest.raises(ValueError, match="only the plain layer"):
        randnet.to_torch(elm("value", layer="table").fit(X, y))


@pytest.mark.usefixtures("dispatch")
@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
def test_autocast_changes_nothing(half):
    X, y = problem("value", 2000)
    X, model = (
        torch.tensor(X, dtype=torch.float32, device=DEVICE),
        elm("value", precision="float32"),
    )
    wanted, head = model.fit(X, y).predict(X), randnet.to_torch(model).float().to(DEVICE)
    of_head = head(X)
    with torch.autocast(DEVICE, half):
        assert torch.equal(model.fit(X, y).predict(X), wanted)
        assert torch.equal(head(X), of_head)
        assert torch.is_autocast_enabled(DEVICE)


@pytest.mark.usefixtures("dispatch")
@pytest.mark.parametrize("task", ["value", "values"])
def test_intervals_are_computed_on_the_device(task):
    X, y = problem(task)
    model, rows = elm(task).fit(X, y), torch.tensor(X, device=DEVICE)
    for ask in (model.predict_interval, lambda X: model.predict(X, return_std=True)):
        for found, wanted in zip(ask(rows), ask(X), strict=True):
            assert found.device == rows.device
            np.testing.assert_allclose(found.cpu(), wanted, atol=1e-9)


@pytest.mark.usefixtures("dispatch")
def test_weights_are_uploaded_once(monkeypatch):
    X, y = problem("classes")
    model, row = elm("classes").fit(X, y), torch.tensor(X[:1], device=DEVICE)
    calls = model.predict, model.predict_proba, model.layer_.transform
    first = [call(row) for call in calls]
    with monkeypatch.context() as patch:
        patch.delattr(devices.Device, "put")
        assert all(map(torch.equal, first, (call(row) for call in calls)))
    model.fit(X, np.roll(y, 1))
    np.testing.assert_allclose(model.predict_proba(row).cpu(), model.predict_proba(X[:1]))


@pytest.mark.usefixtures("dispatch")
def test_float32_multiplies_the_rows_in_float32(monkeypatch):
    X, y = problem("values", 2000)
    rows, types = torch.tensor(X, dtype=torch.float32, device=DEVICE), set()
    multiply = torch.Tensor.__matmul__

    def spy(a, b):
        types.update([a.dtype] * (2000 in a.shape))
        return multiply(a, b)

    monkeypatch.setattr(torch.Tensor, "__matmul__", spy)
    model = elm("values", precision="float32").fit(rows, 1e60 * y)
    assert types == {torch.float32}
    np.testing.assert_allclose(
        model.predict(X) / 1e60, elm("values").fit(X, y).predict(X), atol=0.02
    )


def test_a_head_moves_to_a_device_without_float64():
    def as_mps_does(tensor):
        if tensor.dtype == torch.float64:
            raise TypeError("Cannot convert a MPS Tensor to float64 dtype")
        return tensor

    X, y = problem("value")
    model = elm("value").fit(X, y)
    head = torch.nn.Sequential(randnet.to_torch(model))._apply(as_mps_does)  # as `to` does
    assert {buffer.dtype for buffer in head.buffers()} == {torch.float32}
    np.testing.assert_allclose(head(torch.tensor(X).float()), model.predict(X), atol=2e-3)
