"""The series layer against aeon's MiniRocket. Run it with PYTHONPATH=build/aeon."""

import argparse
import os
import statistics
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import gmean

from benchmarks.data import add_data_option
from benchmarks.report import print_machine, print_table
from benchmarks.speed.measure import interleave
from randnet import ELMClassifier

SEEDS = (0, 1, 2)


def models(seed: int) -> dict[str, Any]:
    from aeon.classification.convolution_based import MiniRocketClassifier

    threads = len(os.sched_getaffinity(0))
    return {
        "randnet": ELMClassifier(layer="series", n_jobs=threads, random_state=seed),
        "MiniRocket": MiniRocketClassifier(n_jobs=threads, random_state=seed),
    }


def noisy_waves(cases: int, length: int, channels: int = 1) -> tuple[Any, Any]:
    """Made up. The class is one of five frequencies."""
    rng, y = np.random.default_rng(cases), np.arange(cases) % 5
    waves = np.sin(np.arange(length) * (8 + y[:, None]) / 40 + rng.uniform(0, 7, (cases, 1)))
    return (waves[:, None] + 2 * rng.normal(size=(cases, channels, length))).astype(np.float32), y


def accuracy(model: Any, data: dict[str, Any]) -> float:
    predicted = model.fit(data["X_train"], data["y_train"]).predict(data["X_test"])
    return float(100 * np.mean(predicted == data["y_test"]))


def archive(folder: Path) -> None:
    index = pd.read_csv(folder / "series" / "index.csv", index_col="name")
    for channels in (1, 2):  # so that Numba has compiled
        X, y = noisy_waves(20, 30, channels)
        models(0)["MiniRocket"].fit(X, y).predict(X)
    found = []
    for name in index.index:
        data = dict(np.load(folder / "series" / f"{name}.npz"))
        runs = [
            interleave({k: partial(accuracy, m, data) for k, m in models(seed).items()}, 1).values()
            for seed in SEEDS
        ]
        found.append(np.mean([[(t.result, t.median) for t in run] for run in runs], axis=0))
    scores, seconds = np.transpose(found)[0], np.transpose(found)[1]
    ratios = seconds[1] / seconds[0]
    known = index.multirocket.notna().to_numpy()

    def row(label: str, sets: Any) -> list[str]:
        """The published figure is left out unless each of the sets has one."""
        published = 100 * index.multirocket.to_numpy()[sets].mean()
        return [
            label,
            *(f"{score:.1f}" for score in scores[:, sets].mean(axis=1)),
            "" if np.isnan(published) else f"{published:.1f}",
            f"{seconds[0, sets].mean():.2f}",
            f"{gmean(ratios[sets]):.1f}",
        ]

    header = ["randnet", "MiniRocket", "MultiRocket, published", "Seconds", "Times as fast"]
    print_table(
        ["Accuracy, %", *header],
        [
            *(row(name, [k]) for k, name in enumerate(index.index)),
            row("**mean**", slice(None)),
            row("mean where MultiRocket has a figure", known),
        ],
    )


def one_series(folder: Path) -> None:
    X, y = noisy_waves(100, 500)
    fitted = {name: model.fit(X, y) for name, model in models(0).items()}
    seconds: dict[str, list[float]] = {name: [] for name in fitted}
    for _ in range(5):
        for name, model in fitted.items():
            time.sleep(0.15)
            for case in X:
                start = time.perf_counter()
                model.predict(case[None])
                seconds[name].append(time.perf_counter() - start)
    rows = [[name, f"{1000 * statistics.median(times):.2f}"] for name, times in seconds.items()]
    print_table(["One series of length 500", "Milliseconds"], rows)


def many_series(folder: Path) -> None:
    (X, y), test = noisy_waves(200_000, 100), noisy_waves(10_000, 100)
    fits = {
        f"{cases:,}": partial(
            ELMClassifier(layer="series", random_state=0).fit, X[:cases], y[:cases]
        )
        for cases in (20_000, 200_000)
    }
    print_table(
        ["Series of length 100", "Seconds", "Memory, MB", "Accuracy, %"],
        [
            [name, f"{t.median:.1f}", f"{t.megabytes:.0f}", f"{100 * t.result.score(*test):.1f}"]
            for name, t in interleave(fits, 1).items()
        ],
    )


def main() -> None:
    parts = {"archive": archive, "one": one_series, "many": many_series}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    add_data_option(parser)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"unknown parts: {sorted(unknown)}")
    print_machine()
    for name in options.parts or parts:
        parts[name](options.data)


if __name__ == "__main__":
    main()
