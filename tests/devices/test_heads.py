"""The heads of the other losses and of the discriminant, in PyTorch."""

import pytest
from numpy.testing import assert_allclose
from sklearn import config_context

from export.cases import classes_in_a_line
from losses.problems import SETTINGS, elm, outputs, problem
from randnet import ReadoutClassifier, to_torch

torch = pytest.importorskip("torch")


@pytest.mark.parametrize("name", SETTINGS)
def test_torch_and_tensors(name, monkeypatch):
    X, y, *_ = problem(name)
    model = elm(name).fit(X, y)
    method = getattr(to_torch(model), "predict_proba" if model.loss == "log_loss" else "predict")
    assert_allclose(method(torch.tensor(X)), outputs(model, X), atol=1e-9)
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    with config_context(array_api_dispatch=True):
        assert_allclose(outputs(model, torch.tensor(X)), outputs(model, X), atol=1e-9)
        with pytest.raises(ValueError, match="Fit on a NumPy array"):
            model.fit(torch.tensor(X), y)


def test_the_discriminant():
    X, y = classes_in_a_line()
    model = ReadoutClassifier().fit(X, y)
    assert_allclose(to_torch(model)(torch.tensor(X)), model.decision_function(X), atol=1e-9)
