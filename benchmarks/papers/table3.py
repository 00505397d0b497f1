"""Gogna and Majumdar's Table 3, on look-alikes of the MNIST variations; and its plain MNIST job."""

import copy
import math
import time
from functools import partial
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from benchmarks.papers import published, sparse_elm, svc_control, variations
from benchmarks.papers.run import LITERAL_LAYER, LITERAL_READOUT, NOT_RUN, Run, beside, percent
from benchmarks.report import print_table
from randnet import ELMClassifier, RandomLayer, merge

COLUMNS = (*published.COLUMNS, "ridge", "literal", "pairs", "image-layer", "svc")
_SHARING_MOMENTS: dict[str, dict[str, Any]] = {
    "ridge": {"penalty": "ridge"},
    "basic": {"penalty": None, "solver": "cholesky"},
}
_BLOCK_ROWS = 2000
# Each value of C costs a kernel matrix, so C is chosen with this many of the training images.
_TUNING_ROWS = 2000


def _layer(run: Run, data: variations.Variation, **form: Any) -> RandomLayer:
    X, y = data.train
    return RandomLayer((2 if run.quick else 10) * X.shape[1], random_state=0, **form).fit(X, y)


def least_squares(run: Run, name: str) -> dict[str, Any]:
    """Three readouts from one Gram matrix, and one pass over the test images."""
    data = variations.make(run, name)
    layer = _layer(run, data)
    model = ELMClassifier(layer=FrozenEstimator(layer), probability=False).fit(*data.train)
    readouts = {"nuclear": model.readout_}
    for column, settings in _SHARING_MOMENTS.items():  # merging one model solves it afresh
        readouts[column] = merge([copy.copy(model).set_params(**settings)]).readout_

    weights = np.vstack([readout.coef_ for readout in readouts.values()]).T
    X, y = data.test
    blocks = np.array_split(X, -(-len(X) // _BLOCK_ROWS))
    scores = np.vstack([layer.transform(block) @ weights for block in blocks])
    result: dict[str, Any] = {"precision": model.precision_}
    for (column, readout), part in zip(readouts.items(), np.hsplit(scores, 3), strict=True):
        result[column] = percent(model.classes_[(part + readout.intercept_).argmax(axis=1)] == y)
        result[f"{column}_alpha"] = readout.alpha_
    return result


def literal(run: Run, name: str) -> dict[str, Any]:
    data = variations.make(run, name)
    layer = FrozenEstimator(_layer(run, data, input_scaling=None, **LITERAL_LAYER))
    model = ELMClassifier(layer=layer, probability=False, **LITERAL_READOUT).fit(*data.train)
    return {"literal": 100 * model.score(*data.test)}


def pairs(run: Run, name: str) -> dict[str, Any]:
    data = variations.make(run, name)
    side = math.isqrt(data.train[0].shape[1])
    layer = _layer(run, data, activation="relu", weights="pairs", image_shape=(side, side))
    model = ELMClassifier(layer=FrozenEstimator(layer), probability=False).fit(*data.train)
    return {"pairs": 100 * model.score(*data.test), "pairs_alpha": model.alpha_}


def image_layer(run: Run, name: str) -> dict[str, Any]:
    data = variations.make(run, name)
    (X, y), (test_X, test_y) = data.train, data.test
    side = math.isqrt(X.shape[1])
    model = ELMClassifier(256 if run.quick else "auto", layer="image", random_state=0)
    model.fit(X.reshape(-1, side, side), y)
    return {"image-layer": 100 * model.score(test_X.reshape(-1, side, side), test_y)}


def svc(run: Run, name: str) -> dict[str, Any]:
    return svc_control.measure(variations.make(run, name))


def sparse(run: Run, name: str, column: str) -> dict[str, Any]:
    data = variations.make(run, name)
    few = [part[:_TUNING_ROWS] for part in data.train]
    X, y = map(np.concatenate, zip(few, data.validation, strict=True))
    split = np.split(np.arange(len(X)), [len(few[0])])
    model = sparse_elm.tuned(_layer(run, data), column, X, y, cv=[split])
    return {column: 100 * model.fit(*data.train).score(*data.test), f"{column}_C": model.C}


def main(run: Run) -> None:
    jobs = {
        "least-squares": least_squares,
        "literal": literal,
        "sparse-linear": partial(sparse, column="sparse-linear"),
        "sparse-rbf": partial(sparse, column="sparse-rbf"),
        "pairs": pairs,
        "image-layer": image_layer,
        "svc": svc,
    }
    found: dict[str, dict[str, Any]] = {name: {} for name in published.TABLE_3}
    for job, compute in jobs.items():
        for name, cells in found.items():
            cells |= run.cell(f"table3/{job}/{name}", partial(compute, run, name)) or {}

    def theirs(name: str, column: str) -> float | None:
        if run.quick:
            return None
        if column == "svc":
            return published.SVM[name]
        return published.accuracy(published.TABLE_3, name, column)

    rows = [
        [name, *(beside(cells.get(column), theirs(name, column)) for column in COLUMNS)]
        for name, cells in found.items()
    ]
    print(
        "Table 3: look-alikes of the MNIST variations, accuracy, % [published, on the originals]."
    )
    print_table(["set", *COLUMNS], rows)


def plain_job(run: Run) -> dict[str, Any]:
    data = variations.make(run, "basic")
    model = ELMClassifier(10 * data.train[0].shape[1], probability=False, random_state=0)
    start = time.perf_counter()
    model.fit(*data.train)
    fitted = time.perf_counter()
    accuracy = 100 * model.score(*data.test)
    return {
        "accuracy": accuracy,
        "details": {
            "width": model.n_hidden_,
            "alpha": f"{model.alpha_:.3g}",
            "rank": model.rank_,
            "duality gap": f"{model.dual_gap_:.1e}",
            "precision": model.precision_,
            "fit, s": f"{fitted - start:.1f}",
            "predict, s": f"{time.perf_counter() - fitted:.1f}",
        },
    }


def mnist(run: Run) -> None:
    cell = run.cell("mnist/nuclear", partial(plain_job, run))
    print("Plain MNIST with the nuclear norm.")
    if cell is None:
        print(NOT_RUN)
        return
    theirs = None if run.quick else published.accuracy(published.TABLE_3, "basic", "nuclear")
    row = [beside(cell["accuracy"], theirs), *cell["details"].values()]
    print_table(["accuracy, % [published]", *cell["details"]], [row])
