"""Gogna and Majumdar's Table 2: Extended Yale B, from eigenfaces."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import normalize

from benchmarks.data import Arrays
from benchmarks.papers import datasets, published, sparse_elm
from benchmarks.papers.run import LITERAL_LAYER, LITERAL_READOUT, Run, beside, percent
from benchmarks.report import print_table
from randnet import ELMClassifier, RandomLayer, SRCClassifier, study

READOUTS: dict[str, dict[str, Any]] = {
    "basic": {"penalty": None},
    "nuclear": {},
    "ridge": {"penalty": "ridge"},
    "literal": LITERAL_READOUT,
}
ROWS = (*published.TABLE_2, "ridge", "literal")
_GAINS = (0.125, 0.25, 0.5, 1)  # times the automatic weight scale


def _sizes(run: Run) -> tuple[int, ...]:
    return (10, 20) if run.quick else published.EIGENFACES


@cache
def _all_eigenfaces(run: Run) -> tuple[Arrays, Arrays]:
    images, y = datasets.faces(run)
    X = normalize(images.reshape(len(images), -1).astype(np.float64))
    X, test_X, y, test_y = train_test_split(X, y, test_size=0.5, stratify=y, random_state=0)
    pca = PCA(max(_sizes(run)), whiten=True, svd_solver="full").fit(X)
    return (pca.transform(X), y), (pca.transform(test_X), test_y)


def eigenfaces(run: Run, size: int) -> list[Arrays]:
    """The training and test halves: whitened, and then scaled to unit length."""
    return [(normalize(X[:, :size]), y) for X, y in _all_eigenfaces(run)]


def _choose_scale(run: Run, size: int) -> dict[str, Any]:
    """By the leave-one-out error of ridge on the training half."""
    X, y = eigenfaces(run, size)[0]
    scales = RandomLayer(1).fit(X).weight_scale_ * np.array(_GAINS)
    model = ELMClassifier(10 * size, penalty="ridge", random_state=0)
    errors = [
        study.leave_one_out(model.set_params(weight_scale=scale), X, y).error for scale in scales
    ]
    return {"weight_scale": scales[np.argmin(errors)], "errors": errors}


@cache
def _weight_scale(run: Run, size: int) -> float:
    cell = replace(run, only="").cell(f"table2/layer/{size}", partial(_choose_scale, run, size))
    assert cell is not None  # the faces have been read by now
    return cell["weight_scale"]


def _layer(run: Run, size: int, method: str) -> RandomLayer:
    form = LITERAL_LAYER
    if method != "literal":
        form = {"weight_scale": _weight_scale(run, size)}
    layer = RandomLayer(10 * size, random_state=0, **form)
    return layer.fit(eigenfaces(run, size)[0][0])


def measure(run: Run, size: int, method: str) -> dict[str, Any]:
    (X, y), (test_X, test_y) = eigenfaces(run, size)
    if method == "src":
        model = SRCClassifier()
    elif method in READOUTS:
        layer = FrozenEstimator(_layer(run, size, method))
        model = ELMClassifier(layer=layer, probability=False, **READOUTS[method])
    else:
        model = sparse_elm.tuned(_layer(run, size, method), method, X, y)
    return {"accuracy": percent(model.fit(X, y).predict(test_X) == test_y)}


def main(run: Run) -> None:
    rows = []
    for method in ROWS:
        rows.append([method])
        for k, size in enumerate(_sizes(run)):
            cell = run.cell(f"table2/{method}/{size}", partial(measure, run, size, method)) or {}
            known = method in published.TABLE_2 and not run.quick
            theirs = published.TABLE_2[method][k] if known else None
            rows[-1].append(beside(cell.get("accuracy"), theirs))
    print("Table 2: Extended Yale B, accuracy, % [published].")
    print_table(["eigenfaces", *map(str, _sizes(run))], rows)
