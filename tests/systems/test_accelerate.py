"""What a Mac does differently. On other systems, SciPy's BLAS plays the part of Accelerate."""

import platform

import numpy as np
import pytest
import scipy
from numpy.testing import assert_allclose

import randnet
from randnet import ELMClassifier, ReadoutRegressor
from randnet._runtime import blas, core
from randnet._training.settings import THRESHOLDS


@pytest.fixture
def pretend(monkeypatch):
    def to_be(machine, name):
        config = {"Build Dependencies": {"blas": {"name": name}}}
        monkeypatch.setattr(scipy, "show_config", lambda mode: config)
        monkeypatch.setattr(platform, "machine", lambda: machine)
        blas.describe_to_core()

    yield to_be
    monkeypatch.undo()
    blas.describe_to_core()


@pytest.mark.parametrize(
    ("machine", "name", "traits"),
    [
        ("arm64", "Accelerate", (True, True)),
        ("x86_64", "accelerate", (True, False)),
        ("arm64", "scipy-openblas", (False, False)),
    ],
)
def test_what_the_core_is_told(pretend, machine, name, traits):
    pretend(machine, name)
    assert (core.blas_traits.keeps_threads, core.blas_traits.has_matrix_unit) == traits


def test_auto_leaves_the_products_to_the_matrix_unit(pretend, digits, monkeypatch, capsys):
    monkeypatch.setattr(THRESHOLDS, "large_job", 0)
    pretend("arm64", "Accelerate")
    model = ELMClassifier(400, random_state=0)
    assert model.fit(*digits).precision_ == "float32"
    assert model.set_params(precision="int8").fit(*digits).precision_ == "int8"
    randnet.show_config()
    shown = capsys.readouterr().out
    assert "may use no integers" in shown
    assert "loaded: Accelerate" in shown


@pytest.mark.parametrize("shape", [(900, 300), (300, 900), (2300, 2100)])
def test_a_gram_matrix_on_the_threads_of_blas(pretend, rng, shape):
    pretend("arm64", "Accelerate")
    X, y = rng.normal(size=shape), rng.normal(size=shape[0])
    model = ReadoutRegressor(penalty="ridge", alpha=50, precision="float64", n_jobs=2).fit(X, y)
    X -= X.mean(axis=0)
    expected = np.linalg.solve(X.T @ X + 50 * np.eye(shape[1]), X.T @ y)
    assert_allclose(model.coef_, expected, atol=1e-8)
