"""Exports and results mean what they say."""

import errno
from dataclasses import replace
from importlib.metadata import files

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cases.problems import regressor, smooth
from randnet import ReadoutClassifier, save, study, to_c, to_onnx
from randnet._data.targets import Calibration
from storage.helpers import problem


@pytest.mark.parametrize("export", [to_onnx, to_c])
def test_float32_is_judged_by_labels_and_probabilities(export):
    """The second label's scores hardly vary, but a steep slope reads their last digits."""
    X, y = problem("labels")
    model = ReadoutClassifier().fit(X, y)
    solution, intercept = model._solution, np.array([0.2, 0.5, 0.8])
    slopes = np.array([1, 1e9, 1])
    model._training.solution = replace(
        solution,
        left=[1, 1e-8, 1] * solution.weights,
        intercept=intercept,
        calibration=Calibration(slopes, -slopes * intercept),
    )
    with pytest.raises(ValueError, match="probabilities move"):
        export(model, precision="float32", check_on=X)
    with pytest.raises(ValueError, match="labels change"):
        export(model.set_params(probability=False), precision="float32", check_on=X)


def test_no_activation_follows_a_gemm():
    """onnxruntime 1.17 fuses the two into an operator that it lacks in float64."""
    nodes = to_onnx(regressor(9).fit(*smooth(50))).graph.node
    products = {node.output[0] for node in nodes if node.op_type == "Gemm"}
    assert {node.op_type for node in nodes if products & {*node.input}} == {"Add"}


def test_a_comparison_says_what_it_holds_for():
    X, y = smooth(120)
    models = {"ridge": regressor(20, penalty="ridge"), "plain": regressor(20, penalty=None)}
    one = study.compare(models, X, y, n_draws=2, random_state=0)
    assert "this split only" in repr(one)
    assert set(one.to_frame()["holds_for"]) == {"this split only"}
    several = study.compare(models, X, y, n_draws=2, n_splits=5, random_state=0)
    assert_array_equal(several.errors["plain"][:2], one.errors["plain"])
    gaps = (several.errors["ridge"] - several.errors["plain"]).reshape(5, 2).mean(axis=1)
    t = gaps.mean() / np.sqrt((1 / 5 + 30 / 90) * gaps.var(ddof=1))
    assert (several.holds_for, several.t_test("ridge", "plain")[0]) == (
        "new rows",
        pytest.approx(t),
    )
    with pytest.raises(ValueError, match="needs test to be a share"):
        study.compare(models, X, y, test=(X, y), n_splits=2)


def test_a_folder_that_cannot_be_written_names_the_users_file(tmp_path, monkeypatch):
    def refuse(name, *_):  # as permissions would, which do not bind root
        raise OSError(errno.EACCES, "Permission denied", name)

    model = regressor(9).fit(*smooth(50))
    monkeypatch.setattr("os.open", refuse)
    with pytest.raises(PermissionError) as caught:
        save(model, tmp_path / "mine.randnet")
    assert caught.value.filename == str(tmp_path / "mine.randnet")


def test_the_wheel_has_the_licences_of_what_it_contains():
    texts = {
        path.parent.name: path.read_text("utf-8")
        for path in files("randnet")
        if "licenses" in path.parts
    }
    assert "Wenzel Jakob" in texts["pybind11"]
    assert "eigen" in texts
