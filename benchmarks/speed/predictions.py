"""Times of prediction."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from benchmarks.accuracy.real_tables import mixed_rows
from benchmarks.report import print_table
from benchmarks.speed.jobs import Job
from benchmarks.speed.measure import interleave
from randnet import ELMClassifier, ELMRegressor, RandomLayer


def batch(jobs: list[Job], rounds: int) -> None:
    for job in jobs:
        _batch_of(job, rounds)


def _batch_of(job: Job, rounds: int) -> None:
    gaussian, hadamard = (
        job.fit(10_000, alpha=30.0, weights=name) for name in ("gaussian", "hadamard")
    )
    by_numpy = (
        job.network().astype(np.float32).predictor(gaussian.readout_.coef_.T.astype(np.float32))
    )
    X = job.X[:20_000]
    runs = {
        "NumPy float32": lambda: by_numpy(X).argmax(axis=1),
        "randnet": partial(gaussian.predict, X),
        "randnet, Hadamard": partial(hadamard.predict, X),
    }
    timings = interleave(runs, 3 * rounds)
    print_table(
        [f"Predicting {len(X):,} {job.name} rows, width {job.width:,}", "Seconds", "Speed-up"],
        [
            [name, f"{timing.median:.3f}", f"{timing.speedup_over(timings['NumPy float32']):.2f}"]
            for name, timing in timings.items()
        ],
    )


def one_row(rounds: int) -> None:
    X = np.random.default_rng(0).normal(size=(1000, 20))
    models = {
        "RBFSampler and Ridge": make_pipeline(RBFSampler(n_components=500), Ridge()),
        "randnet": ELMRegressor(500),
    }

    def each_row(model: Any) -> None:
        for k in range(len(X)):
            model.predict(X[k : k + 1])

    runs = {name: partial(each_row, model.fit(X, X[:, 0])) for name, model in models.items()}
    timings = interleave(runs, 3 * rounds)
    print_table(
        ["One row, 20 inputs, width 500", "Microseconds", "Speed-up"],
        [
            [
                name,
                f"{1e6 * timing.median / len(X):.0f}",
                f"{timing.speedup_over(timings['RBFSampler and Ridge']):.1f}",
            ]
            for name, timing in timings.items()
        ],
    )

    pixels = np.random.default_rng(0).normal(size=(1000, 784)).astype(np.float32)
    layer = RandomLayer(2000).fit(pixels)
    (timing,) = interleave(
        {"transform": lambda: [layer.transform(row[None]) for row in pixels]}, 3 * rounds
    ).values()
    print_table(
        ["One dense row, 784 inputs, width 2,000", "Microseconds"],
        [["RandomLayer.transform", f"{1e6 * timing.median / len(pixels):.0f}"]],
    )

    table, y = mixed_rows(5000, 0)
    table = table.iloc[:, ::2]
    model, rows = ELMClassifier(layer="table").fit(table, y), table[:200].to_dict("records")
    holders = {"a dict": rows, "a DataFrame": [table[k : k + 1] for k in range(len(rows))]}
    timings = interleave(
        {name: partial(_each, model.predict, held) for name, held in holders.items()}, 3 * rounds
    )
    print_table(
        [f"One row of {table.shape[1]} mixed columns, table layer", "Microseconds"],
        [[name, f"{1e6 * timing.median / len(rows):.0f}"] for name, timing in timings.items()],
    )


def _each(predict: Any, rows: list[Any]) -> None:
    for row in rows:
        predict(row)
