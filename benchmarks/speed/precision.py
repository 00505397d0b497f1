"""What each precision costs in accuracy, against our own float64 fit."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.model_selection import train_test_split

from benchmarks.report import print_table
from benchmarks.speed.jobs import load_job
from benchmarks.speed.peers import Array
from randnet import ELMClassifier, ELMRegressor, RandomLayer, ReadoutClassifier

_PRECISIONS = ("float64", "auto", "int16", "int8")


@dataclass
class Case:
    name: str
    model: Any
    X: Array
    X_test: Array
    y: Array
    y_test: Array

    def result(self, precision: str) -> str:
        """The test accuracy in percent, or the RMSE. A star marks a fit that warned."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            model = clone(self.model).set_params(precision=precision).fit(self.X, self.y)
        if is_classifier(model):
            text = f"{100 * model.score(self.X_test, self.y_test):.2f}"
        else:
            text = f"{np.sqrt(np.mean((model.predict(self.X_test) - self.y_test) ** 2)):.4g}"
        chosen = f" ({model.precision_})" if precision == "auto" else ""
        return text + chosen + ("*" if caught else "")


def _cases(folder: Path) -> Iterator[Case]:
    import pandas as pd

    for name in ("tall", "dense", "long", "wide"):
        job = load_job(name, folder)
        data = (job.X, job.X_test, job.y, job.y_test)
        fixed = {"alpha": 1e-3 * job.alpha_max(), "probability": False}
        yield Case(name, ELMClassifier(job.width, random_state=0, **fixed), *data)

    features = RandomLayer(10_000, random_state=0).fit(job.X[:5000]).transform
    data = (features(job.X[:5000]), features(job.X_test), job.y[:5000], job.y_test)
    yield Case("5,000 x 10,000 features", ReadoutClassifier(), *data)

    # Wide enough that "auto" counts them as large jobs.
    for name in ("phoneme", "letter"):
        table = pd.read_parquet(folder / "tables" / f"{name}.parquet")
        y = table.pop("target").astype(str).to_numpy(dtype=str)
        split = train_test_split(table.to_numpy(float), y, random_state=0)
        yield Case(name, ELMClassifier(2000, random_state=0), *split)
    for inputs in (4, 30):
        X = np.random.default_rng(0).uniform(-1, 1, (40_000, inputs))
        y = np.sin(2 * X[:, 0]) * X[:, 1] if inputs == 4 else X @ np.linspace(-1, 1, inputs)
        name = f"noiseless {'curve' if inputs == 4 else 'plane'}, {inputs} inputs"
        yield Case(
            name, ELMRegressor(1000, random_state=0), *train_test_split(X, y, random_state=0)
        )


def against_float64(folder: Path) -> None:
    print_table(
        ["Test accuracy or RMSE", *_PRECISIONS],
        [[case.name, *map(case.result, _PRECISIONS)] for case in _cases(folder)],
    )
