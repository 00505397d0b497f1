import pickle
from dataclasses import field
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection as selection
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from randnet import ELMClassifier, ELMRegressor, RandomLayer, ReadoutClassifier, _layers, load, save
from randnet._layers.layer import Layer
from randnet._runtime.parameters import takes_parameters
from randnet._state.kinds import array, estimator, list_of
from storage.helpers import assert_same, join, outputs, problem, reloaded, split

X, y = problem()
WEIGHTS = np.random.default_rng(0).normal(size=(4, 6))


@pytest.mark.parametrize(
    "parameters",
    [
        {"weights": WEIGHTS},
        {"weights": np.asfortranarray(WEIGHTS, dtype=np.float32)[::-1]},
        {"weights": WEIGHTS.tolist()},
        {"image_shape": (2, 2)},
        {"alpha": np.array([1, 10])},
        {"alpha": (0.1, 1)},
        {"n_hidden": np.int32(6), "bias": np.False_, "tol": np.float32(1e-3)},
        {"random_state": 2**64 - 1},
        {"random_state": np.random.RandomState(0)},
        {"random_state": np.random.RandomState(np.random.PCG64(0))},
        *(
            {"random_state": np.random.Generator(getattr(np.random, name)(0))}
            for name in ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
        ),
        {"class_weight": "balanced", "cv": 3},
        {"cv": list(selection.KFold(3).split(X))},
        {"cv": [(y != 0, y == 0), ([0, 1, 2, 3, 4, 5, 6], [7, 8, 9])]},
    ],
    ids=lambda parameters: "-".join(parameters),
)
@pytest.mark.filterwarnings("ignore:In these splits")
def test_a_loaded_model_refits_as_the_original_does(parameters, tmp_path):
    model = ELMClassifier(6, random_state=0).set_params(**parameters).fit(X, y)
    loaded = reloaded(model, tmp_path, resumable=True)
    assert_same(model, loaded)
    assert_same(outputs(model.fit(X, y), X), outputs(loaded.fit(X, y), X))


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("weights", pd.DataFrame(WEIGHTS), WEIGHTS),
        ("weights", WEIGHTS.astype(">f8"), WEIGHTS),
        ("alpha", range(1, 4), [1, 2, 3]),
    ],
)
def test_other_containers_keep_their_values(name, value, expected, tmp_path):
    model = ELMClassifier(6, random_state=0, **{name: value}).fit(X, y)
    assert_same(expected, getattr(reloaded(model, tmp_path), name))


@pytest.mark.parametrize(
    "cv",
    [
        selection.GroupKFold(3),
        selection.GroupShuffleSplit(2, test_size=0.3, random_state=1),
        selection.KFold(3, shuffle=True, random_state=np.random.RandomState(0)),
        selection.LeaveOneGroupOut(),
        selection.LeaveOneOut(),
        selection.LeavePGroupsOut(2),
        selection.LeavePOut(1),
        selection.PredefinedSplit(np.arange(60) % 4 - 1),
        selection.RepeatedKFold(n_splits=2, n_repeats=3, random_state=0),
        selection.RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0),
        selection.ShuffleSplit(2, train_size=40, random_state=0),
        selection.StratifiedGroupKFold(2),
        selection.StratifiedKFold(4),
        selection.StratifiedShuffleSplit(2, random_state=0),
        selection.TimeSeriesSplit(2, gap=3, max_train_size=30),
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_scikit_learn_splitters_are_kept(cv, tmp_path):
    groups = np.arange(60) % 4 if "Group" in type(cv).__name__ else None
    model = ReadoutClassifier(penalty="ridge", alpha=[1, 10], cv=cv).fit(X, y, groups=groups)
    loaded = reloaded(model, tmp_path).cv
    assert_same(cv, loaded)
    assert_same(list(cv.split(X, y, groups)), list(loaded.split(X, y, groups)))


class OwnFolds(selection.KFold):
    pass


@pytest.mark.parametrize("make_cv", [OwnFolds, lambda: selection.KFold().split(X)])
def test_a_cv_that_is_code_is_not_lost_silently(make_cv, tmp_path):
    model = ELMClassifier(6, cv=make_cv(), random_state=0).fit(X, y)
    with pytest.warns(UserWarning, match="cv is not saved") as caught:
        loaded = reloaded(model, tmp_path)
    assert caught[0].filename.endswith("helpers.py")
    loaded = reloaded(loaded, tmp_path)
    assert_same(outputs(model, X), outputs(loaded, X))
    with pytest.raises(ValueError, match=r"(OwnFolds|generator).*set_params\(cv="):
        clone(loaded).fit(X, y)
    assert loaded.set_params(cv=5).fit(X, y).score(X, y) > 0.7


def test_any_other_object_is_refused_by_name(tmp_path):
    model = ReadoutClassifier(class_weight={0: 1, 1: 1, 2: 1, object(): 1}).fit(X, y)
    with pytest.raises(TypeError, match="parameter class_weight: a file cannot hold this object"):
        save(model, tmp_path / "model")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("wrap", [lambda layer: layer, FrozenEstimator])
def test_a_given_layer_is_kept_and_stored_once(wrap, tmp_path):
    layer = RandomLayer(6, random_state=0).fit(X)
    model = ELMRegressor(layer=wrap(layer)).fit(X, y)
    loaded = reloaded(model, tmp_path, resumable=True)
    assert_same(model, loaded)
    arrays = split((tmp_path / "model.randnet").read_bytes())[1]
    assert sum(array.shape == (4, 6) for array in arrays.values()) == 1
    again = clone(loaded) if wrap is FrozenEstimator else loaded
    assert_same(model.predict(X), again.fit(X, y).predict(X))


def test_a_given_layer_that_has_changed_since_the_fit(tmp_path):
    layer = RandomLayer(6, random_state=0).fit(X)
    model = ELMRegressor(layer=layer).fit(X, y)
    layer.set_params(n_hidden=9).fit(X)
    assert_same(model, reloaded(model, tmp_path, resumable=True))
    model.set_params(layer=RandomLayer(3))
    assert_same(model, reloaded(model, tmp_path, resumable=True))


@takes_parameters
class Holder(RandomLayer):
    layers: Any = field(default=None, kw_only=True)

    _stored: ClassVar = {"layers_": list_of(estimator(Layer)), "shares_": array("inputs")}


@pytest.fixture
def holder(monkeypatch):
    monkeypatch.setattr(_layers, "Holder", Holder, raising=False)
    monkeypatch.setattr(_layers, "__all__", [*_layers.__all__, "Holder"])
    fitted = [RandomLayer(width, random_state=0).fit(X) for width in (2, 3)]
    given = [fitted[0], (FrozenEstimator(fitted[1]), RandomLayer(4)), "table"]
    layer = Holder(5, layers=given, random_state=0).fit(X)
    layer.layers_, layer.shares_ = fitted, np.arange(4.0)
    return layer


def test_layers_nest_through_lists(holder, tmp_path):
    model = ELMRegressor(layer=holder).fit(X, y)
    assert_same(model, reloaded(model, tmp_path, resumable=True))
    assert_same(model, pickle.loads(pickle.dumps(model)))
    arrays = split((tmp_path / "model.randnet").read_bytes())[1]
    weights = [name for name, array in arrays.items() if array.shape == (4, 3)]
    assert weights == ["layer/layers/1/units/weights"]


def test_declared_attributes_are_checked(holder, tmp_path):
    save(holder, tmp_path / "good")
    description, arrays = split((tmp_path / "good").read_bytes())
    deep = unfitted = {"estimator": "RandomLayer", "parameters": {}}
    for _ in range(100):
        given = {"type": "layer", "frozen": False, "value": deep}
        deep = {"estimator": "Holder", "parameters": {"layers": given}}
    for change, cause in [
        ({"shares": "units/bias"}, r"'shares' has shape \(5,\), not \(4,\)"),
        ({"layers": [unfitted]}, "'layers/0/inputs' is missing"),
        ({"layers": [{"estimator": "ELMRegressor"}]}, "'layers/0/estimator' is 'ELMRegressor'"),
        ({"parameters": deep["parameters"]}, "'parameters/layers' is not valid"),
    ]:
        (tmp_path / "bad").write_bytes(join(description | change, arrays))
        with pytest.raises(ValueError, match=f"inconsistent: {cause}"):
            load(tmp_path / "bad")


def test_a_fit_keeps_the_settings_that_it_had(tmp_path):
    model = ELMClassifier(6, alpha=2.0, random_state=0).fit(X, y)
    model.set_params(alpha=[5, 6], penalty="ridge", n_hidden=99)
    loaded = reloaded(model, tmp_path, resumable=True)
    assert (loaded.alpha, loaded.alpha_, loaded.readout_.penalty) == ([5, 6], 2.0, "nuclear")
    assert_same(outputs(model, X), outputs(loaded, X))
