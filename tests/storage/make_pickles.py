"""Writes the files and pickles of the installed release, and what they should give.

Run it under each release: python make_pickles.py FOLDER [WORD]. It adds only the cases that the
folder lacks, and with WORD only those whose names contain it. The rows are random numbers.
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
import pandas as pd
from scipy import sparse
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils import get_tags

import randnet
from randnet import (
    ELMClassifier,
    ELMRegressor,
    Forecaster,
    ImageLayer,
    LayerChain,
    LayerUnion,
    RandomLayer,
    ReadoutClassifier,
    ReadoutRegressor,
    SeriesLayer,
    SparseELMClassifier,
    SRCClassifier,
    TableLayer,
    TransformerLayer,
)

# Run as a script, so its own folder is the one on the path.
from released_results import details, outputs  # isort: skip

random = np.random.default_rng(0)
X = random.normal(size=(126, 4)).round(2)
signal = (X[:, :3] + 0.3 * random.normal(size=(126, 3))).round(2)
TARGETS = {
    "classes": np.array(["ant", "bee", "cat"])[signal.argmax(axis=1)],
    "binary": signal[:, 0] > 0,
    "labels": (signal > 0).astype(np.int8),
    "value": signal[:, 0],
    "values": signal,
    "incomplete": np.where(np.arange(378).reshape(126, 3) % 7 == 0, np.nan, signal),
    "in_a_line": np.digitize(X[:, 0], [-0.8, -0.25, 0.25, 0.8]),
    "many": signal[:, :1] * np.arange(1, 21),
}


# Series of five channels, or else pictures.
CASES = (random.normal(size=(126, 5, 10)) + np.resize(X.T, (5, 126)).T[:, :, None]).round(1)

# The last six rows of each input are kept for the results.
towns = random.integers(30, size=306)
TABLE = pd.DataFrame(
    {
        "size": np.where(np.arange(306) % 10 == 1, np.nan, random.normal(size=306).round(1)),
        "colour": random.choice(["red", "green", "blue"], 306),
        "town": [f"town {town}" for town in towns],
        "day": np.datetime64("2024-01-01", "us") + random.integers(90, size=306).astype("m8[D]"),
    }
)
price = (
    2 * (TABLE.colour == "red") * (TABLE["size"] > 0)
    + 2 * (TABLE.day.dt.day_of_week >= 5)
    + random.normal(size=30)[towns]
    + 0.1 * random.normal(size=306)
).to_numpy()
TARGETS |= {"price": price.round(2), "grade": np.digitize(price, [-1, 0, 1, 2])}

SPELLED = pd.DataFrame(
    {
        "amount": [f"{1000 * size:,.2f} kg".replace(",", " ") for size in np.resize(X[:, 0], 306)],
        "colour": TABLE.colour.where(TABLE.index % 2 == 0, TABLE.colour + " "),
        "version": np.resize(["3.1", "3.10", "3.2"], 306),
        "written": TABLE.day.dt.strftime("%d/%m/%Y"),
    }
)

# Free text, a trend, a pair of levels and a contrast.
shops, products = random.integers(12, size=(2, 1206))
words, margin = random.integers(20, size=(1206, 4)), random.normal(size=1206)
LEDGER = pd.DataFrame(
    {
        "note": [" ".join(chr(97 + word) * 3 for word in row) for row in words],
        "shop": [f"s{shop}" for shop in shops],
        "product": [f"p{product}" for product in products],
        "year": random.uniform(2000, 2020, 1206).round(2),
        "income": (income := np.exp(3 * random.normal(size=1206))),
        "costs": income * (1 + 0.02 * margin),
    }
)
profit = random.normal(size=(12, 12))[shops, products] + margin + (words < 5).sum(axis=1) / 2
TARGETS["profit"] = (profit + LEDGER.year / 5 - 400).to_numpy().round(2)


def inputs_of(model):
    if "note" in getattr(model, "feature_names_in_", ()):
        return LEDGER
    if "written" in getattr(model, "feature_names_in_", ()):
        return SPELLED
    if hasattr(model, "feature_names_in_"):
        return TABLE
    first = model[0] if hasattr(model, "steps") else model
    return CASES if get_tags(first).input_tags.three_d_array else X


def fitted(model, target, rows=40, **options):
    return model.fit(inputs_of(model)[:rows], TARGETS[target][:rows], **options), target


def on_table(model, target, table=TABLE):
    return model.fit(table[:-6], TARGETS[target][:-6]), target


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


def with_recent_choice(model, target):
    """Only a wide model keeps its last choice of alpha, so a narrow one is made to."""
    with mock.patch("randnet._training.training._COSTLY_GRAM_SIZE", 1):
        fitted(model, target, rows=80)
    return model.partial_fit(X[80:84], TARGETS[target][80:84]), target


def with_row_steps(model):
    """Weights of many values go into the levels. Rows that are later forgotten weigh 1."""
    return fitted(model, "value", rows=80, sample_weight=np.maximum(np.arange(80) / 60, 1))


def with_unsaved_splitter():
    return reloaded(fitted(ReadoutRegressor(cv=type("OwnFolds", (KFold,), {})(3)), "value")[0])


def with_many_rows(model):
    """Two classes need these to earn a nonlinear calibration. Reloading drops them again."""
    rows = np.random.default_rng(0).normal(size=(8000, 5))
    return reloaded(model.fit(rows[:, :4], rows[:, 0] * rows[:, 1] > 0.2 * rows[:, 4]))


def reloaded(model):
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        randnet.save(model, Path(folder, "model"))
        return randnet.load(Path(folder, "model")), None


def cases():
    seeded = {"n_hidden": 8, "random_state": 0}
    pair = [RandomLayer(4, direct_link=True), RandomLayer(6, activation="sin", weight_scale=9)]
    names = ("softplus", "gelu", "radbas", "tribas", "hardlim")
    in_turn = [RandomLayer(3, activation=name, direct_link=True) for name in names]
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
        "missing_targets": fitted(ReadoutRegressor(), "incomplete"),
        "factors_alone": fitted(ELMRegressor(**seeded, penalty="rank", rank=1), "many"),
        "half_life": (with_partial_sample(half_life=30)[0], None),
        "partial_sample": with_partial_sample(),
        "unsaved_splitter": with_unsaved_splitter(),
        "readout_of_an_elm": (fitted(ELMRegressor(4, random_state=0), "value")[0].readout_, None),
        "unfitted": (ELMClassifier(**seeded, alpha=3), None),
        "union": fitted(LayerUnion(pair, random_state=0), "value"),
        "union_elm_regressor": fitted(
            ELMRegressor(layer=pair, random_state=0), "values", groups=np.arange(40) // 2
        ),
        "open_chain": fitted(LayerChain(in_turn, random_state=0), "value"),
        "open_steps": fitted(ELMRegressor(layer=make_pipeline(*in_turn), random_state=0), "value"),
        "unsaved_open_function": fitted(ELMRegressor(**seeded, activation=np.arctan), "value"),
        "unsaved_open_transformer": fitted(TransformerLayer(FunctionTransformer(np.sin)), "value"),
        "pipeline_open": fitted(
            make_pipeline(
                TransformerLayer(FunctionTransformer(np.sin)),
                LayerChain(in_turn, random_state=0),
                ELMRegressor(layer=FunctionTransformer(np.cos)),
            ),
            "value",
        ),
        "loss_softmax": fitted(ELMClassifier(**seeded, loss="log_loss"), "classes"),
        "loss_poisson": fitted(ELMRegressor(**seeded, loss="poisson"), "labels"),
        "loss_huber": fitted(ReadoutRegressor(loss="huber"), "values"),
        "loss_quantiles": fitted(ReadoutRegressor(loss="quantile", quantile=[0.8, 0.2]), "value"),
        "plain_draws": fitted(ELMRegressor(**seeded, n_estimators=3), "values"),
        "discriminant": fitted(ReadoutClassifier(), "in_a_line", rows=120),
        "row_steps": with_row_steps(ELMRegressor(**seeded, activation="relu", precision="int16")),
        "pipeline_union": fitted(
            make_pipeline(LayerUnion(pair, random_state=0), ReadoutRegressor()), "value"
        ),
        **plain_layer_cases(seeded),
        **table_layer_cases(),
        **readout_cases(seeded),
    }


def plain_layer_cases(seeded):
    """Between them, every activation, weight draw and input scaling."""
    layers = {
        "sigmoid_uniform": {"activation": "sigmoid", "weights": "uniform", "input_scaling": None},
        "relu_sparse": {"activation": "relu", "weights": "sparse", "input_scaling": "minmax"},
        "sin_orthogonal": {"activation": "sin", "weights": "orthogonal", "input_scaling": "global"},
        "hadamard_link": {"weights": "hadamard", "direct_link": True, "input_scaling": "mixed"},
        "pairs_int16": {"weights": "pairs", "precision": "int16", "input_scaling": "standard"},
        "patches_int8": {"image_shape": (2, 2), "bias": False, "precision": "int8"},
        "given_weights_float32": {"weights": X[:8].T.copy(), "precision": "float32"},
    }
    return {name: fitted(ELMClassifier(**seeded, **own), "binary") for name, own in layers.items()}


def table_layer_cases():
    """With rules, text, dates and out-of-fold levels. The seed gives nonlinear calibrations."""
    table = {"n_hidden": 24, "layer": "table", "random_state": 1}
    return {
        "text_table_layer": on_table(TableLayer(24, random_state=0), "price"),
        "text_table_values_int16": on_table(ELMRegressor(**table, precision="int16"), "price"),
        "text_table_classes": on_table(ELMClassifier(**table), "grade"),
        "spelled_table": on_table(ELMRegressor(**table), "price", SPELLED),
        "ledger": on_table(ELMRegressor(**table), "profit", LEDGER),
        "table_draws": on_table(ELMClassifier(**table, n_estimators=2), "grade"),
        "table_binary": with_many_rows(ELMClassifier(**table)),
    }


def readout_cases(seeded):
    linked = {**seeded, "direct_link": True}
    return {
        "no_penalty": fitted(ReadoutRegressor(penalty=None, fit_intercept=False), "values"),
        "automatic_rank": fitted(ReadoutClassifier(penalty="rank", cv=3), "classes"),
        "radius": fitted(ReadoutClassifier(radius=0.5, class_weight={True: 2}), "binary"),
        "lcurve": fitted(ELMRegressor(30, random_state=0, alpha="lcurve"), "value"),
        "admm": fitted(ReadoutClassifier(solver="admm", alpha=2, probability=False), "labels"),
        "balanced": (fitted(ReadoutClassifier(class_weight="balanced"), "classes")[0], None),
        "groups": fitted(ELMRegressor(**linked), "values", groups=np.arange(40) // 4),
        "groups_classes": fitted(ELMClassifier(**linked), "classes", groups=np.arange(40) // 4),
        "stream_recent_choice": with_recent_choice(ELMRegressor(**linked), "values"),
        "stream_recent_calibration": with_recent_choice(ELMClassifier(**seeded), "classes"),
        "stream_half_life": in_mid_stream(ReadoutRegressor(half_life=30), "value"),
        "stream_missing_targets": in_mid_stream(ReadoutRegressor(penalty="ridge"), "incomplete"),
    }


def listed(results):
    return {name: np.asarray(values).tolist() for name, values in results.items()}


def rows_of(X):
    return np.asarray(X.astype({"day": str}) if X is TABLE else X).tolist()


def expectations(model, target):
    if not hasattr(model, "n_features_in_"):
        return {"text": repr(model)}
    model, X = copy.deepcopy(model), inputs_of(model)
    expected = {"X": rows_of(X)[-6:], "results": listed(outputs(model, X[-6:]))}
    expected["details"] = listed(details(model, X[-6:]))
    if target and hasattr(model, "forget"):
        y = TARGETS[target]
        grown = listed(outputs(model.partial_fit(X[-6:], y[-6:]), X[-6:]))
        expected["resumed"] = {"y": y[-6:].tolist(), "grown": grown}
        if model.half_life is None:
            expected["resumed"] |= {
                "forget_X": rows_of(X)[:5],
                "forget_y": y[:5].tolist(),
                "results": listed(outputs(model.forget(X[:5], y[:5]), X[-6:])),
            }
    return expected


def write_pickles(model, expected, path):
    if not path.exists():
        path.write_bytes(pickle.dumps(model))
        joblib.dump(model, path.with_suffix(".joblib"))
        unsolved = {"unsolved": path.stem.startswith("stream")}
        path.with_suffix(".json").write_text(json.dumps(expected | unsolved) + "\n")


def write_files(model, expected, path):
    """Beside a resumable file there is a plain one, which shares its results."""
    resumable = "resumed" in expected
    if not path.exists():
        randnet.save(model, path, resumable=resumable)
        simple = (str, int, float, type(None))
        parameters = model.get_params(deep=False).items()
        texts = {name: repr(value) for name, value in parameters if isinstance(value, simple)}
        path.with_suffix(".json").write_text(json.dumps(expected | {"parameters": texts}) + "\n")
    if resumable and not (plain := path.with_suffix(".plain.randnet")).exists():
        randnet.save(model, plain)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    (folder / "pickles").mkdir(parents=True, exist_ok=True)
    for name, (model, target) in cases().items():
        if not all(word in name for word in sys.argv[2:]):
            continue
        expected = expectations(model, target)
        write_pickles(model, expected, folder / "pickles" / f"{name}.pickle")
        if not name.startswith(("pipeline", "unfitted", "unsaved")):
            write_files(model, expected, folder / f"{name}.randnet")
