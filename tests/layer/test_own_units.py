"""A user's own activation and biases."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine

from randnet import ELMRegressor, RandomLayer, merge, reference, save, study, to_c, to_onnx
from randnet._graph.interpreter import evaluate
from randnet._graph.operations import Operation
from storage.helpers import assert_same, reloaded

RNG = np.random.default_rng(0)
X = RNG.normal(size=(1500, 4))
Y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 2 + 0.1 * RNG.normal(size=len(X))
NAMES = ["hardlim", "radbas", "tribas", "softplus", "gelu"]


def regressor(**settings):
    return ELMRegressor(**{"n_hidden": 40, "random_state": 0} | settings)


@pytest.mark.parametrize("name", NAMES)
def test_the_exported_formula_holds_far_out_and_keeps_nan(name):
    z = np.concatenate([np.linspace(-50, 50, 2001), [-1e30, 0, 1e30]])[:, None]
    step = Operation(1).activated(name)
    assert_allclose(evaluate(step, z), reference.hidden_layer(z, np.eye(1), 0, name), 1e-14, 1e-15)
    assert np.isnan(evaluate(step, np.array([[np.nan]]))).all()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("precision", ["int16", "int8"])
def test_integers_keep_the_error_or_warn(name, precision, recwarn):
    errors = [
        regressor(n_hidden=128, activation=name, precision=one, alpha=10).fit(X, Y).predict(X) - Y
        for one in ("float64", precision)
    ]
    warns = any("The rounding of int8" in str(warning.message) for warning in recwarn)
    assert errors[1].std() == pytest.approx(errors[0].std(), rel=0.05 if warns else 0.02)
    assert errors[0].std() < Y.std() / 2


@pytest.mark.parametrize("weights", ["gaussian", "hadamard", "pairs"])
def test_a_function_gives_the_model_of_its_name(weights):
    named, own = (regressor(activation=one, weights=weights).fit(X, Y) for one in ("tanh", np.tanh))
    assert_allclose(own.predict(X), named.predict(X), atol=1e-8)
    # A function may jump, so its slopes are taken over a longer step.
    assert_allclose(own.feature_importances_, named.feature_importances_, atol=0.01)
    assert_array_equal(pickle.loads(pickle.dumps(own)).predict(X), own.predict(X))


def test_models_on_a_function_merge():
    layer = RandomLayer(30, activation=lambda z: z / (1 + abs(z))).fit(X)
    parts = [ELMRegressor(layer=layer, alpha=1).fit(X[k::2], Y[k::2]) for k in range(2)]
    whole = ELMRegressor(layer=layer, alpha=1).fit(X, Y)
    assert_allclose(merge(parts).predict(X), whole.predict(X), atol=1e-8)
    with pytest.raises(ValueError, match="activation"):
        merge([regressor(activation=one).fit(X, Y) for one in (np.sin, np.cos)])


def test_a_function_is_refused_by_name(tmp_path):
    model = regressor(activation=np.arctan).fit(X, Y)
    with pytest.raises(TypeError, match=r"activation arctan.*joblib"):
        save(model, tmp_path / "model")
    assert not list(tmp_path.iterdir())
    for export in (to_c, to_onnx):
        with pytest.raises(ValueError, match="activation arctan"):
            export(model)


@pytest.mark.parametrize(
    ("settings", "error", "cause"),
    [
        ({"activation": lambda z: z[:, :2]}, ValueError, "activation must return"),
        ({"activation": lambda z: z + 1j}, ValueError, "real numbers"),
        ({"activation": lambda z: np.where(z > 3, np.nan, z)}, ValueError, "returned NaN"),
        ({"activation": lambda z: z if (z < 7).all() else 1 / 0}, ZeroDivisionError, "zero"),
        ({"activation": dict}, ValueError, "activation must be"),
        ({"bias": np.zeros(7)}, ValueError, "7 entries, but n_hidden is 40"),
        ({"bias": np.full(40, np.nan)}, ValueError, "bias contains NaN"),
        ({"bias": 0.5}, ValueError, "bias must be"),
    ],
)
def test_a_fault_leaves_the_model_as_it_was(settings, error, cause):
    model = regressor().fit(X, Y)
    before = model.predict(X)
    with pytest.raises(error, match=cause):
        model.set_params(**settings).fit(np.vstack([X[1:], [9, 9, 9, 9]]), Y)
    assert_array_equal(model.predict(X), before)


def test_a_function_that_mixes_rows_gets_a_warning():
    with pytest.warns(UserWarning, match="other values alone"):
        regressor(activation=lambda z: z - z.mean(axis=0)).fit(X, Y)


@pytest.mark.parametrize("weights", ["gaussian", "hadamard", RNG.normal(size=(4, 5))])
def test_biases_are_used_as_they_are(weights, tmp_path):
    bias = [0, 1, -2, 0.5, 3]
    layer = RandomLayer(weights=weights, bias=bias, input_scaling=None).fit(X)
    assert_allclose(layer.transform(X), np.tanh(X @ layer.weights_ + bias), atol=1e-13)
    assert_same(reloaded(layer, tmp_path), layer)
    with pytest.raises(ValueError, match="biases"):
        study.calibrate(ELMRegressor(bias=bias), X, Y)


def test_the_manuals_recipes_learn(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    from benchmarks.accuracy.networks import recipes

    wine, kinds = load_wine(return_X_y=True)
    models = {name: fit(wine[::2], kinds[::2]) for name, fit in recipes().items()}
    assert len(models) == 5
    for name, model in models.items():
        assert model.score(wine[1::2], kinds[1::2]) > 0.9, name
    first, *_, last = (one.layer_.layers_[0] for one in models["Ensemble-deep RVFL"].estimators_)
    assert_array_equal(first.weights_, last.weights_)
