import copy
import enum
import io
import json
import pickle
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import KFold

from randnet import ELMClassifier, ELMRegressor, RandomLayer, ReadoutRegressor, load, save
from randnet._layers import layer_kinds
from storage.helpers import assert_same, problem, split

HERE = Path(__file__).parent
X, Y = problem()


class Colour(enum.StrEnum):
    BLUE, GREEN, RED = "blue", "green", "red"


class OwnFolds(KFold):
    pass


class OwnLayer(RandomLayer):
    pass


class OwnModel(ELMRegressor):
    def __init__(self, width=7, note="mine"):
        super().__init__(width, random_state=0)
        self.width, self.note = width, note

    def fit(self, X, y):
        self.spread_ = y.std()
        return super().fit(X, y)


class PicklesItsAttributes(ELMClassifier):
    def __getstate__(self):
        return vars(self).copy()


def names_in(blob):
    names = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    Recorder(io.BytesIO(blob)).load()
    return {name for name in names if name.startswith("randnet")}


@pytest.mark.parametrize("path", sorted(HERE.glob("format*/*.randnet")), ids=lambda path: path.stem)
def test_a_pickle_names_nothing_private(path):
    model = load(path)
    assert names_in(pickle.dumps(model)) - {
        f"randnet.{name}" for name in [*layer_kinds(), "ELMRegressor"]
    } <= {f"randnet.{type(model).__name__}"}
    assert not [
        name
        for name in model.__getstate__()
        if name.strip("_") != name
        and name not in ("layer_", "layers_", "model_", "_randnet", "_sklearn_output_config")
    ]


def test_a_pickle_has_the_description_of_a_file(tmp_path):
    model = ELMRegressor(9, random_state=0).fit(X, X[:, 0])
    save(model, tmp_path / "model", resumable=True)
    description, arrays = split((tmp_path / "model").read_bytes())
    stored = model.__getstate__()["_randnet"]
    sections = json.loads(stored["model"])
    of_features = {"inputs", "precision", "steps"}
    assert sections.keys() == of_features | {"targets", "readout", "training", "is_stream"}
    assert sections == {name: description[name] for name in sections}
    assert_same(stored["arrays"], {name: arrays[name] for name in stored["arrays"]})


@pytest.mark.parametrize(
    "model", [ELMClassifier(), ELMClassifier(9).fit(X, Y)], ids=["new", "fitted"]
)
def test_a_later_format_is_refused(model):
    state = model.__getstate__()
    state["_randnet"]["format"] = "99"
    with pytest.raises(ValueError, match=r"ELMClassifier: it is in format 99.*Upgrade"):
        ELMClassifier().__setstate__(state)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_a_pickle_keeps_what_a_file_cannot(protocol):
    labels = np.array(list(Colour), dtype=object)[Y]
    model = ELMClassifier(layer=OwnLayer(9), cv=OwnFolds(3), alpha=np.float32(2)).fit(X, labels)
    model.set_params(cv=None).trained_on = "Tuesday"
    twin = pickle.loads(pickle.dumps(model, protocol))
    assert_same(twin, model)
    assert (type(twin.classes_[0]), type(twin.alpha)) == (Colour, np.float32)


def test_subclasses_keep_their_own_state():
    for model in (OwnModel().fit(X, X[:, 0]), PicklesItsAttributes(9).partial_fit(X, Y)):
        assert_same(pickle.loads(pickle.dumps(model)), model)


def test_a_copy_of_a_stream_starts_its_solve_from_the_same_weights(tmp_path):
    model = ELMClassifier(9, alpha=1, solver="newton").partial_fit(X[Y < 2], Y[Y < 2])
    model.predict(X)
    model.partial_fit(X[Y == 2], Y[Y == 2])
    twin = copy.deepcopy(model)
    assert_array_equal(twin._training.first_weights(), model._training.first_weights())
    assert np.any(twin._training.first_weights())
    assert_array_equal(twin.decision_function(X), model.decision_function(X))


def test_joblib_can_map_a_model_from_its_file(tmp_path):
    model = ELMClassifier(9).fit(X[:40], Y[:40])
    joblib.dump(model, tmp_path / "model")
    mapped = joblib.load(tmp_path / "model", mmap_mode="r")
    for side in (mapped, model):
        side.partial_fit(X[40:], Y[40:]).forget(X[:5], Y[:5])
    assert_array_equal(mapped.predict_proba(X), model.predict_proba(X))


def test_settings_do_not_follow_a_list_that_is_changed_later():
    alphas = [0.1, 0.2]
    model = ReadoutRegressor(alpha=alphas).partial_fit(X, X[:, 0])
    alphas[:] = [1e6]
    assert pickle.loads(pickle.dumps(model)).alpha_ == model.alpha_ == 0.1


@pytest.mark.parametrize("name", ["unsaved_splitter", "stream_elm_classifier"])
def test_an_old_pickle_opens_before_randnet_is_imported(name):
    script = "import pickle, sys; print(pickle.load(open(sys.argv[1], 'rb')).n_features_in_)"
    path = HERE / "format2/pickles" / f"{name}.pickle"
    assert subprocess.check_output([sys.executable, "-c", script, path]).strip() == b"4"
