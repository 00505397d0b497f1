"""The cost of study.leave_one_out, against a fresh readout for every row."""

import time
from functools import partial
from typing import Any

import numpy as np
from sklearn.datasets import load_digits

from benchmarks.papers.run import NOT_RUN, Run
from benchmarks.report import print_table
from randnet import RandomLayer, ReadoutClassifier, study

_REFITTED_ROWS = 40


def measure(run: Run, width: int, penalty: str | None) -> dict[str, Any]:
    """Brute force gets the features and alpha for nothing, and is timed on a sample of the rows."""
    X, y = (part[: 200 if run.quick else 1000] for part in load_digits(return_X_y=True))
    hidden = RandomLayer(width, random_state=0).fit_transform(X)
    model = ReadoutClassifier(penalty=penalty, probability=False, precision="float64")
    model.set_params(alpha=model.fit(hidden, y).alpha_)
    start = time.process_time()
    found = study.leave_one_out(model, hidden, y)
    middle = time.process_time()
    rows = np.linspace(0, len(X) - 1, 5 if run.quick else _REFITTED_ROWS).astype(int)
    scores = [
        model.fit(np.delete(hidden, row, 0), np.delete(y, row)).decision_function(hidden[[row]])[0]
        for row in rows
    ]
    return {
        "seconds": middle - start,
        "brute_seconds": (time.process_time() - middle) * len(X) / len(rows),
        "difference": np.abs(found.scores[rows] - scores).max(),
    }


def main(run: Run) -> None:
    rows = []
    for penalty in ("nuclear", "ridge", None):
        for width in (40,) if run.quick else (100, 300, 640):
            cell = run.cell(
                f"leave-one-out/{penalty}/{width}", partial(measure, run, width, penalty)
            )
            figures = [NOT_RUN] * 4
            if cell is not None:
                ours, brute = cell["seconds"], cell["brute_seconds"]
                figures = [f"{ours:.2f}", f"{brute:.1f}", f"{brute / ours:.0f}"]
                figures.append(f"{cell['difference']:.0e}")
            rows.append([penalty, width, *figures])
    print("Leave-one-out on digits: CPU seconds.")
    header = ["penalty", "width", "leave_one_out", "brute force", "ratio", "largest difference"]
    print_table(header, rows)
