import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from randnet import ELMRegressor, RandomLayer

X = np.random.default_rng(0).normal(size=(300, 3)) * [1, 10, 0.1] + [0, 50, 0]
Y = np.column_stack([np.sin(X[:, 0]) * X[:, 1], np.exp(X[:, 0] / 3) + X[:, 2]])
STEPS = 1e-4 * X.std(axis=0)


def fitted(y=Y, inputs=X, **settings):
    defaults = {"penalty": "ridge", "alpha": 0.1, "random_state": 0}
    return ELMRegressor(**defaults | settings).fit(inputs, y)


def difference(function, axis):
    step = STEPS * (np.arange(3) == axis)
    return (function(X[:70] + step) - function(X[:70] - step)) / (2 * STEPS[axis])


@pytest.mark.parametrize(
    "settings",
    [
        {"n_hidden": 30, "activation": "tanh", "direct_link": True},
        {"n_hidden": 30, "activation": "sigmoid", "penalty": "rank", "rank": 1},
        {"n_hidden": 30, "activation": "sin", "weights": "hadamard", "y": Y[:, 0]},
        *({"n_hidden": 30, "activation": name} for name in ("radbas", "softplus", "gelu")),
        {"n_hidden": 20, "n_estimators": 2},
        {"layer": [RandomLayer(9, direct_link=True), RandomLayer(8, activation="sin")]},
    ],
)
def test_each_order_is_the_slope_of_the_one_before(settings):
    model, axes = fitted(**settings), (0, 1, 0, 2)
    for order in range(4):

        def before(rows, order=order):
            return model.derivative(rows, *axes[:order]) if order else model.predict(rows)

        wanted = difference(before, axes[order])
        found = model.derivative(X[:70], *axes[: order + 1])
        assert_allclose(found, wanted, atol=1e-6 * np.abs(wanted).max())
    assert_allclose(
        model.jacobian(X), np.stack([model.derivative(X, k) for k in range(3)], -1), atol=1e-10
    )


def test_names_sparse_rows_and_a_log_link():
    table = pd.DataFrame(X, columns=list("abc"))
    plain, named = fitted(n_hidden=30), fitted(n_hidden=30, inputs=table)
    assert_allclose(
        named.derivative(table, "c", 0), plain.derivative(sparse.csr_array(X), 0, -1), atol=1e-9
    )
    counts = fitted(np.exp(X[:, 0]), n_hidden=30, loss="poisson")
    assert_allclose(counts.jacobian(X[:70])[:, 0], difference(counts.predict, 0), rtol=1e-6)


@pytest.mark.parametrize(
    ("settings", "inputs", "message"),
    [
        *(
            ({"activation": one}, [0], f"smooth.*not {one}")
            for one in ("relu", "hardlim", "tribas")
        ),
        ({"activation": np.tanh}, [0], "not the function tanh"),
        ({"layer": "table"}, [0], "plain layer"),
        ({}, [], "one to four"),
        ({}, [0] * 5, "one to four"),
        ({}, [3], "no input 3"),
        ({}, ["a"], "no input 'a'"),
        ({"loss": "gamma"}, [0, 0], "only first"),
    ],
)
def test_refusals(settings, inputs, message):
    with pytest.raises(ValueError, match=message):
        fitted(np.exp(X[:, 0]), n_hidden=20, **settings).derivative(X, *inputs)
