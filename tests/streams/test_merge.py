import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge

from randnet import (
    ELMClassifier,
    ELMRegressor,
    RandomLayer,
    ReadoutClassifier,
    ReadoutRegressor,
    merge,
)
from randnet._data.sample import capacity
from streams.problems import assert_close, assert_same_model, make_model, make_problem

X = np.random.default_rng(0).normal(size=(40, 3))
Y = X[:, 0] - X[:, 1] ** 2


@pytest.mark.parametrize("rows", [20, 100, 3 * capacity(7)])
def test_models_of_one_class_each_merge_and_stay_unchanged(rows):
    problem = make_problem(np.random.default_rng(0), rows, "classes", columns=6)
    model = make_model(problem, "classes", True, penalty="ridge")
    parts = [clone(model).partial_fit(**problem.rows(problem.y == k)) for k in np.unique(problem.y)]
    before = pickle.dumps(parts)
    merged = merge([merge(parts[:1:-1]), merge(parts[:2])])
    assert_same_model(merged, model.fit(problem.X, problem.y), problem.X)
    merged.partial_fit(problem.X, problem.y)
    assert pickle.dumps(parts) == before


def test_solved_models_merge():
    parts = [ReadoutRegressor(penalty="ridge", alpha=2).fit(X[k::2], Y[k::2]) for k in range(2)]
    assert_close(merge(parts).coef_, Ridge(alpha=2).fit(X, Y).coef_, 1e-10)


def test_one_seed_without_scaling_is_one_layer():
    model = ELMRegressor(10, input_scaling=None, weight_scale=0.5, penalty="ridge", random_state=3)
    merged = merge(clone(model).fit(X[k::2], Y[k::2]) for k in range(2))
    assert_same_model(merged, model.fit(X, Y), X)


def test_declared_classes_carry_over():
    a = ReadoutClassifier().partial_fit(X[:2], [0, 1])
    b = ReadoutClassifier().partial_fit(X[2:4], [1, 2], classes=[9])
    assert merge([a, b]).classes_.tolist() == [0, 1, 2, 9]


def test_the_coarser_precision_is_reported():
    parts = [ReadoutRegressor(precision=name).partial_fit(X, Y) for name in ("float64", "float32")]
    assert merge(part.set_params(precision="auto") for part in parts).precision_ == "float32"


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        ({"n_hidden": 12}, r"n_hidden \(10 against 12\)"),
        ({"random_state": 1}, "layers' weights, bias"),
        ({"activation": "sin"}, "layers' bias, activation"),
        ({"direct_link": True}, "layers' direct_link"),
        ({"bias": False}, "layers' bias"),
        ({"weights": "hadamard"}, "layers' weights"),
        ({"input_scaling": "minmax"}, "input scaling"),
        ({"penalty": "ridge"}, "penalty: 'nuclear' and 'ridge'"),
        ({"alpha": [1, 2]}, r"alpha: 'auto' and \[1, 2\]"),
        ({"class_weight": {True: 2}}, "class_weight"),
        ({"probability": False}, "probability"),
    ],
)
def test_a_difference_is_named(change, difference):
    model = ELMClassifier(10, random_state=0)
    parts = [model, model, clone(model).set_params(**change)]
    with pytest.raises(ValueError, match=f"Models 0 and 2 differ in .*{difference}"):
        merge(clone(part).partial_fit(X, Y > 0) for part in parts)


def test_one_seed_on_other_rows_is_another_layer():
    parts = [ELMRegressor(10, random_state=0).partial_fit(X[k::2], Y[k::2]) for k in range(2)]
    with pytest.raises(ValueError, match=r"input scaling.*layer="):
        merge(parts)


def test_feature_names_are_kept_and_compared_whichever_model_has_them():
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    plain, named, reordered = (
        ReadoutRegressor().partial_fit(table, Y) for table in (X, frame, frame[["c", "b", "a"]])
    )
    assert merge([plain, named]).feature_names_in_.tolist() == ["a", "b", "c"]
    assert not hasattr(plain, "feature_names_in_")
    with pytest.raises(ValueError, match="Models 1 and 2 differ in their feature names"):
        merge([plain, named, reordered])


def test_other_refusals():
    model = ReadoutRegressor().partial_fit(X, Y)
    for models, message in [
        ([], "one or more"),
        (model, "list"),
        ([RandomLayer(3).fit(X)], "one or more"),
        ([model, ELMRegressor(3).fit(X, Y)], "type: ReadoutRegressor and ELMRegressor"),
        ([model, ReadoutRegressor().fit(X[:, :2], Y)], "number of features: 3 and 2"),
        ([model, ReadoutRegressor().fit(X, X)], "Models 0 and 1 differ in their targets"),
        ([ELMRegressor(3).fit(X, Y).readout_], "lacks"),
    ]:
        with pytest.raises(ValueError, match=message):
            merge(models)
    with pytest.raises(NotFittedError):
        merge([model, ReadoutRegressor()])
