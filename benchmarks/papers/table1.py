"""Gogna and Majumdar's Table 1: leave-one-out accuracy on 19 UCI sets."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import KFold, cross_val_predict

from benchmarks.papers import datasets, published, sparse_elm
from benchmarks.papers.run import LITERAL_LAYER, LITERAL_READOUT, Run, beside, percent
from benchmarks.report import print_table
from randnet import ELMClassifier, RandomLayer, study

READOUTS: dict[str, dict[str, Any]] = {
    "basic": {"penalty": None},
    "nuclear": {},
    "ridge": {"penalty": "ridge"},
    "l-curve": {"alpha": "lcurve"},
    "literal": LITERAL_READOUT,
}
COLUMNS = (*published.COLUMNS, "ridge", "l-curve", "literal")
_MOST_ROWS_LEFT_OUT = 2000  # for Sparse ELM, which has no shortcut


def measure(run: Run, name: str, column: str) -> dict[str, Any]:
    X, y = datasets.table(run, name)
    y = np.unique(y, return_inverse=True)[1]
    form = LITERAL_LAYER if column == "literal" else {}
    layer = RandomLayer(10 * X.shape[1], random_state=0, **form).fit(X)
    if column in READOUTS:
        model = ELMClassifier(layer=FrozenEstimator(layer), **READOUTS[column])
        found = study.leave_one_out(model, X, y)
        return {
            "accuracy": 100 * (1 - found.error),
            "alpha": found.estimator.alpha_,
            "largest_gap": found.dual_gaps.max(),
        }
    model = sparse_elm.tuned(layer, column, X, y)
    if len(X) <= _MOST_ROWS_LEFT_OUT:
        return {"accuracy": percent(sparse_elm.correct_when_left_out(model, X, y)), "C": model.C}
    predictions = cross_val_predict(model, X, y, cv=KFold(10, shuffle=True, random_state=1))
    return {"accuracy": percent(predictions == y), "C": model.C, "mark": "†"}


def main(run: Run) -> None:
    names = ["wine", "iris"] if run.quick else list(published.TABLE_1)
    columns = []
    for column in COLUMNS:
        cells = [
            run.cell(f"table1/{column}/{name}", partial(measure, run, name, column)) or {}
            for name in names
        ]
        ours = [cell.get("accuracy") for cell in cells]
        theirs = [published.accuracy(published.TABLE_1, name, column) for name in names]
        means = [None if None in values else float(np.mean(values)) for values in (ours, theirs)]
        marks = [cell.get("mark", "") for cell in cells]
        columns.append([*map(beside, ours, theirs, marks), beside(*means)])
    print("Table 1: leave-one-out accuracy, % [published]. † 10 folds.")
    print_table(["set", *COLUMNS], zip([*names, "mean"], *columns, strict=True))
