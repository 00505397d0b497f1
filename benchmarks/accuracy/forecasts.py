"""Rows in time order on ETTh1, and how well intervals cover on real tables."""

import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.linear_model import RidgeCV

from benchmarks.accuracy import real_tables
from benchmarks.report import print_details, print_table
from benchmarks.speed.measure import interleave
from randnet import ELMRegressor, Forecaster, ReadoutRegressor

HORIZON = 96
# The customary split: a year to train on, and forecasts of months 17 to 20 to test on.
TRAINING, TEST = 8640, (11_520, 14_400)


def load(folder: Path) -> Any:
    path = folder / "multioutput" / "ETTh1.csv.gz"
    series = np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(1, 8))
    return (series - series[:TRAINING].mean(axis=0)) / series[:TRAINING].std(axis=0)


def windows(series: Any, window: int) -> list[Any]:
    """The pasts and the futures of training, and then of the test, as (cases, time, channels)."""
    parts = series[:TRAINING], series[TEST[0] - window : TEST[1]]
    both = (sliding_window_view(part, window + HORIZON, axis=0).swapaxes(1, 2) for part in parts)
    return [half for cases in both for half in np.split(cases, [window], axis=1)]


def flat(cases: Any) -> Any:
    return cases.reshape(len(cases), -1)


def plain_windows(folder: Path) -> None:
    """The best alpha in hindsight is a yardstick, and chooses nothing."""
    X, Y, test_X, test_Y = windows(load(folder), 96)
    rows = []
    for name, channels in (("oil temperature", [-1]), ("all seven", slice(None))):
        T, test_T = flat(Y[:, :, channels]), flat(test_Y[:, :, channels])
        for penalty in ("ridge", "nuclear"):
            with warnings.catch_warnings(action="ignore"):
                model = ELMRegressor(1000, penalty=penalty, random_state=0).fit(flat(X), T)
                H = model.layer_.transform(np.vstack([flat(X), flat(test_X)]))
                split = [np.split(np.arange(len(H)), [len(X)])]
                alphas = model.alpha_ * np.logspace(-1.5, 2, 15)
                oracle = ReadoutRegressor(penalty=penalty, alpha=alphas, cv=split, tol=1e-2)
                best = -oracle.fit(H, np.vstack([T, test_T])).path_.scores.max()
            error = np.mean((model.predict(flat(test_X)) - test_T) ** 2)
            rows.append([name, penalty, f"{error:.3f}", f"{error / best - 1:+.1%}"])
    print_table(["ELMRegressor's targets", "Penalty", "Test error", "Above the best"], rows)


def forecasts(folder: Path) -> None:
    series, rows = load(folder), []
    for window in (96, 336):
        X, Y, test_X, test_Y = windows(series, window)
        fits = {
            "ours": partial(Forecaster(window, HORIZON, random_state=0).fit, series[:TRAINING]),
            "theirs": partial(RidgeCV(np.logspace(-1, 6, 8)).fit, flat(X), flat(Y)),
        }
        ours, theirs = interleave(fits, 2).values()
        low, high = ours.result.predict_interval(test_X)
        rows.append(
            [
                str(window),
                f"{np.mean((ours.result.predict(test_X) - test_Y) ** 2):.3f}",
                f"{np.mean((theirs.result.predict(flat(test_X)) - flat(test_Y)) ** 2):.3f}",
                f"{ours.median:.1f}",
                f"{ours.speedup_over(theirs):.1f}",
                f"{100 * np.mean((low <= test_Y) & (test_Y <= high)):.1f}",
            ]
        )
    print_table(
        ["Window", "Test error", "RidgeCV's", "Fit, s", "Times as fast", "Covered, %"], rows
    )


def coverage(folder: Path) -> None:
    index = pd.read_csv(folder / "tables" / "index.csv", index_col="name").sort_index()
    found = {}
    for name in index.index[index.task == "regression"]:
        X, test_X, y, test_y = real_tables.split_of(*real_tables.load(folder, name), True, 0)
        model = ELMRegressor(layer="table", random_state=0).fit(X, y)
        low, high = model.predict_interval(test_X)
        errors, widths = np.abs((low + high) / 2 - test_y), high - low
        narrow, *_, wide = np.array_split(np.argsort(widths), 3)
        shares = (100 * np.mean(2 * errors[k] <= widths[k]) for k in (slice(None), narrow, wide))
        found[name] = [*shares, *(v[wide].mean() / v[narrow].mean() for v in (widths, errors))]
    header = ["", "Covered, %", "In the narrow third", "In the wide third", "Widths", "Errors"]
    summaries = {"mean": np.mean, "least": np.min, "greatest": np.max}
    summary = {name: take(list(found.values()), axis=0) for name, take in summaries.items()}
    for show, rows in ((print_details, found), (print_table, summary)):
        show(header, [[name, *(f"{value:.1f}" for value in row)] for name, row in rows.items()])
