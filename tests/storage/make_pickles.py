"""Writes the pickles of the installed release, and what they should give, into a new folder.

Run it once for each release: python make_pickles.py FOLDER. The rows are random numbers.
"""

import copy
import json
import pickle
import sys
import tempfile
import warnings
from pathlib import Path
from unittest import mock

import joblib
import numpy as np
from scipy import sparse
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

import randnet
from randnet import (
    ELMClassifier,
    ELMRegressor,
    Forecaster,
    ImageLayer,
    RandomLayer,
    ReadoutClassifier,
    ReadoutRegressor,
    SeriesLayer,
    SparseELMClassifier,
    SRCClassifier,
    TableLayer,
)

METHODS = ("predict", "predict_proba", "decision_function", "transform")
random = np.random.default_rng(0)
X = random.normal(size=(126, 4)).round(2)
signal = (X[:, :3] + 0.3 * random.normal(size=(126, 3))).round(2)
TARGETS = {
    "classes": np.array(["ant", "bee", "cat"])[signal.argmax(axis=1)],
    "binary": signal[:, 0] > 0,
    "labels": (signal > 0).astype(np.int8),
    "value": signal[:, 0],
    "values": signal,
    "gaps": np.where(np.arange(378).reshape(126, 3) % 7 == 0, np.nan, signal),
    "many": signal[:, :1] * np.arange(1, 21),
}


# Series of five channels, or else pictures.
CASES = (random.normal(size=(126, 5, 10)) + np.resize(X.T, (5, 126)).T[:, :, None]).round(1)


def inputs_of(model):
    first = model[0] if hasattr(model, "steps") else model
    return CASES if get_tags(first).input_tags.three_d_array else X


def fitted(model, target, rows=40):
    return model.fit(inputs_of(model)[:rows], TARGETS[target][:rows]), target


def piped(model, target):
    return fitted(make_pipeline(StandardScaler(), model), target)


def in_mid_stream(model, target, layout=np.asarray, **first_call):
    """Solved once, and then given more rows."""
    y = TARGETS[target]
    model.partial_fit(layout(X[:20]), y[:20], **first_call).predict(X[:1])
    return model.partial_fit(layout(X[20:40]), y[20:40]), target


def with_partial_sample(**parameters):
    module = sys.modules.get("randnet._data.sample") or sys.modules["randnet._sample"]
    with mock.patch.object(module, "capacity", return_value=60):
        return fitted(ReadoutClassifier(**parameters), "classes", rows=120)


def with_unsaved_splitter():
    model = fitted(ReadoutRegressor(cv=type("OwnFolds", (KFold,), {})(3)), "value")[0]
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        randnet.save(model, Path(folder, "model"))
        return randnet.load(Path(folder, "model")), None


def cases():
    seeded = {"n_hidden": 8, "random_state": 0}
    given = FrozenEstimator(RandomLayer(**seeded, direct_link=True).fit(X))
    return {
        "layer": fitted(RandomLayer(**seeded, weights="hadamard"), "value"),
        "elm_classifier": fitted(ELMClassifier(**seeded, class_weight={"ant": 2}), "classes"),
        "elm_regressor": fitted(ELMRegressor(layer=given, alpha=[0.1, 1]), "values"),
        "readout_classifier": fitted(ReadoutClassifier(), "labels"),
        "readout_regressor": fitted(ReadoutRegressor(penalty="ridge", alpha=2), "value"),
        "sparse_elm": fitted(SparseELMClassifier(**seeded, kernel="linear"), "classes"),
        "src": fitted(SRCClassifier(), "binary"),
        "stream_elm_classifier": in_mid_stream(ELMClassifier(**seeded), "binary"),
        "stream_elm_regressor": in_mid_stream(ELMRegressor(48, random_state=0), "value"),
        "stream_readout_classifier": in_mid_stream(
            ReadoutClassifier(), "classes", classes=["ant", "bee", "cat", "dog"]
        ),
        "stream_readout_regressor": in_mid_stream(ReadoutRegressor(), "values", sparse.csr_array),
        "pipeline_layer_readout_classifier": fitted(
            make_pipeline(RandomLayer(**seeded), ReadoutClassifier()), "binary"
        ),
        "pipeline_readout_regressor": piped(ReadoutRegressor(), "values"),
        "pipeline_elm_classifier": piped(ELMClassifier(**seeded), "classes"),
        "pipeline_elm_regressor": piped(ELMRegressor(**seeded, precision="float32"), "value"),
        "pipeline_sparse_elm": piped(SparseELMClassifier(**seeded), "binary"),
        "pipeline_src": piped(SRCClassifier(), "classes"),
        "table_layer": fitted(TableLayer(**seeded), "value", rows=120),
        "table_elm_regressor": fitted(ELMRegressor(**seeded, layer="table"), "value", rows=120),
        "pipeline_table_layer": fitted(
            make_pipeline(TableLayer(**seeded), ReadoutClassifier()), "classes", rows=120
        ),
        "series_layer": fitted(SeriesLayer(100, random_state=0), "value"),
        "image_layer": fitted(ImageLayer(64, random_state=0), "value"),
        "series_elm_classifier": fitted(
            ELMClassifier(100, layer="series", random_state=0), "classes", 20
        ),
        "image_elm_regressor": fitted(ELMRegressor(**seeded, layer="image"), "value", 20),
        "pipeline_series_layer": fitted(
            make_pipeline(SeriesLayer(**seeded), ReadoutRegressor()), "value"
        ),
        "pipeline_image_layer": fitted(
            make_pipeline(ImageLayer(**seeded), ReadoutRegressor()), "value"
        ),
        "forecaster": (Forecaster(4, 2, **seeded).fit(X[:40]), None),
        "pipeline_forecaster": (
            make_pipeline(StandardScaler(), Forecaster(3, **seeded)).fit(X[:30]),
            None,
        ),
        "alpha_per_target": fitted(
            ReadoutRegressor(penalty="ridge", alpha_per_target=True, scoring="r2"), "values"
        ),
        "missing_targets": fitted(ReadoutRegressor(), "gaps"),
        "factors_alone": fitted(ELMRegressor(**seeded, penalty="rank", rank=1), "many"),
        "half_life": (with_partial_sample(half_life=30)[0], None),
        "partial_sample": with_partial_sample(),
        "unsaved_splitter": with_unsaved_splitter(),
        "readout_of_an_elm": (fitted(ELMRegressor(4, random_state=0), "value")[0].readout_, None),
        "unfitted": (ELMClassifier(**seeded, alpha=3), None),
    }


def results(model):
    X = inputs_of(model)
    names = METHODS[:-1] if hasattr(model, "predict") else METHODS
    return {name: getattr(model, name)(X[120:]).tolist() for name in names if hasattr(model, name)}


def expectations(model, target):
    if not hasattr(model, "n_features_in_"):
        return {"text": repr(model)}
    X = inputs_of(model)
    expected = {"X": X[120:].tolist(), "results": results(copy.deepcopy(model))}
    if target and hasattr(model, "forget"):
        y = TARGETS[target]
        expected["resumed"] = {
            "y": y[120:].tolist(),
            "forget_X": X[:5].tolist(),
            "forget_y": y[:5].tolist(),
            "results": results(model.partial_fit(X[120:], y[120:]).forget(X[:5], y[:5])),
        }
    return expected


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir()
    for name, (model, target) in cases().items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model))
        joblib.dump(model, folder / f"{name}.joblib")
        expected = expectations(model, target) | {"unsolved": name.startswith("stream")}
        (folder / f"{name}.json").write_text(json.dumps(expected) + "\n")
