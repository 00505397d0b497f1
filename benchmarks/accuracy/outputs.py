"""Many outputs: the nuclear and rank penalties against tuned ridge, on one layer."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.report import print_table
from randnet import ELMRegressor, ReadoutRegressor

WIDTH = 1000

Array = NDArray[Any]
# A name, X, Y, and how many leading rows are for training.
Task = tuple[str, Array, Array, int]


def _tasks(folder: Path) -> Iterator[Task]:
    for name in ("oes10", "oes97", "wq", "isolet", "cal500", "bibtex", "corel5k"):
        with np.load(folder / f"{name}.npz") as file:
            X, Y = file["X"], np.eye(26)[file["y"]] if name == "isolet" else file["Y"]
            train = int(file.get("n_train", 0))
        if not train:
            order = np.random.default_rng(0).permutation(len(X))
            X, Y, train = X[order], Y[order], 3 * len(X) // 4
        if name in ("oes10", "oes97", "wq"):
            Y = (Y - Y[:train].mean(axis=0)) / Y[:train].std(axis=0)
        yield name, X, Y.astype(np.float64), train
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 10))
    signal = np.tanh(X @ rng.normal(size=(10, 3)) / 3) @ rng.normal(size=(3, 100))
    yield "rank-3 signal", X, signal + 2 * rng.normal(size=signal.shape), 500


def _best_on_path(model: ELMRegressor, H: Array, Y: Array, train: int) -> float:
    """The least test error among the path's alphas. It is a yardstick, and chooses nothing."""
    split = [(np.arange(train), np.arange(train, len(Y)))]
    alphas = model.path_.alphas
    oracle = ReadoutRegressor(penalty=model.penalty, alpha=alphas, cv=split, tol=1e-2).fit(H, Y)
    return float(-oracle.path_.scores.max())


def run_with_missing_targets(folder: Path) -> None:
    rows = []
    for name, X, Y, train in _tasks(folder / "multioutput"):
        if len(Y) > 3000:
            continue
        missing_mask = np.random.default_rng(0).random(Y[:train].shape) < 0.3
        known = np.where(missing_mask, np.nan, Y[:train])
        row = [name]
        for penalty, targets in (
            ("ridge", np.where(missing_mask, np.nanmean(known, axis=0), known)),
            ("ridge", known),
            ("nuclear", known),
        ):
            start = time.process_time()
            model = ELMRegressor(WIDTH, penalty=penalty, random_state=0).fit(X[:train], targets)
            seconds = time.process_time() - start
            error = np.mean((model.predict(X[train:]) - Y[train:]) ** 2)
            row.append(f"{error:.4g} ({seconds:.1f} s)")
        rows.append(row)
    print_table(["Test error (CPU time)", "Ridge, with means filled in", "Ridge", "Nuclear"], rows)


def run(folder: Path) -> None:
    rows = []
    for name, X, Y, train in _tasks(folder / "multioutput"):
        row = [name, str(Y.shape[1])]
        for penalty in ("ridge", "nuclear", "rank"):
            start = time.process_time()
            model = ELMRegressor(WIDTH, penalty=penalty, random_state=0).fit(X[:train], Y[:train])
            seconds = time.process_time() - start
            error = np.mean((model.predict(X[train:]) - Y[train:]) ** 2)
            excess = error / _best_on_path(model, model.layer_.transform(X), Y, train) - 1
            row.append(f"{error:.4g} ({model.rank_}, {max(excess, 0):+.1%}, {seconds:.1f} s)")
        rows.append(row)
    print_table(
        ["Test error (rank, excess, CPU time)", "Outputs", "Ridge", "Nuclear", "Rank"], rows
    )
