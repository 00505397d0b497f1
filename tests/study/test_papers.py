"""The parts of benchmarks/papers on which its figures rest."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_iris
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from randnet import RandomLayer, SparseELMClassifier


@pytest.fixture(autouse=True)
def benchmarks_on_path(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("first", [0, 50])
def test_skipping_refits_changes_no_outcome(kernel, first):
    from benchmarks.papers.sparse_elm import correct_when_left_out

    X, y = load_iris(return_X_y=True)
    X, y = X[first::3, :2], y[first::3]
    layer = FrozenEstimator(RandomLayer(20, random_state=0).fit(X))
    model = SparseELMClassifier(layer=layer, kernel=kernel, C=10, gamma=1.0)
    expected = cross_val_predict(model, X, y, cv=LeaveOneOut()) == y
    assert np.any(expected != (model.fit(X, y).predict(X) == y))
    assert_array_equal(correct_when_left_out(model, X, y), expected)


def test_a_run_resumes_and_keeps_to_its_cells(tmp_path):
    from benchmarks.papers.run import Run

    run = Run(tmp_path, tmp_path, only="wanted")
    assert run.cell("table/other", lambda: {"value": 1}) is None
    assert run.cell("table/wanted", lambda: {"value": 2})["value"] == 2
    assert run.cell("table/wanted", lambda: {"value": 3})["value"] == 2


def test_without_the_folder_a_set_comes_from_openml_or_is_not_run(tmp_path, monkeypatch, capsys):
    from benchmarks.papers import table1
    from benchmarks.papers.run import Run

    def fetch(name, **options):
        if name != "iris":
            raise OSError("offline")
        return load_iris(return_X_y=True, as_frame=True)

    monkeypatch.setattr("sklearn.datasets.fetch_openml", fetch)
    table1.main(Run(tmp_path, tmp_path, only="ridge"))
    assert [path.stem for path in tmp_path.rglob("*.json")] == ["iris"]
    assert "table1/ridge/wine: it is not in the data folder" in capsys.readouterr().err


def test_variations_alter_the_same_digits(tmp_path):
    from benchmarks.papers.run import Run
    from benchmarks.papers.variations import make

    run = Run(tmp_path, None, quick=True)
    plain, turned, both = (make(run, name).test for name in ("basic", "rot", "bg-img-rot"))
    assert_array_equal(plain[1], both[1])
    assert np.abs(plain[0] - turned[0]).mean() > 0.1
    assert np.all(both[0] >= turned[0])
    assert both[0].mean() > turned[0].mean() + 0.1
