"""Accuracy and calibration on handwritten digits."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from benchmarks.data import load_mnist
from benchmarks.report import print_table
from randnet import ELMClassifier


def _row(name: str, probabilities: NDArray[Any], y: NDArray[Any]) -> list[str]:
    """The calibration error is the mean distance between confidence and accuracy over 15 bins."""
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == y
    error = np.abs(np.bincount((15 * confidence).astype(int), confidence - right)).sum() / len(y)
    return [name, f"{100 * right.mean():.2f}", f"{error:.3f}"]


def run(folder: Path) -> None:
    X, y = load_digits(return_X_y=True)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    predicted = cross_val_predict(
        ELMClassifier(random_state=0), X, y, cv=folds, method="predict_proba"
    )
    rows = [_row("digits, 5 folds", predicted, y)]
    X, y = load_mnist(folder)
    for width in (2000, "auto"):
        model = ELMClassifier(width, random_state=0).fit(X[:60_000], y[:60_000])
        name = f"MNIST, n_hidden={width!r}" + (f" ({model.n_hidden_})" if width == "auto" else "")
        rows.append(_row(name, model.predict_proba(X[60_000:]), y[60_000:]))
    print_table(["", "Accuracy, %", "Calibration error"], rows)
