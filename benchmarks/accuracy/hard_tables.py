"""The table layer on free text, very many levels and trends, and its explanations."""

import itertools
import math
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score, root_mean_squared_error
from sklearn.pipeline import make_pipeline

from benchmarks.accuracy.real_tables import SEEDS, load, measure, models, read, split_of
from benchmarks.report import print_table
from benchmarks.speed.measure import interleave
from randnet import ELMClassifier, ELMRegressor

_WITH_TEXT = {"employee_salaries": True, "fine_foods": False, "videogame_sales": True}


def run_text(folder: Path) -> None:
    from skrub import TableVectorizer

    rows = []
    for name, is_regression in _WITH_TEXT.items():
        (table, y), found = read(folder, name), []
        for seed in SEEDS:
            both, split = (
                models(is_regression, seed, table),
                split_of(table, y, is_regression, seed),
            )
            pair = both["Table layer"], make_pipeline(TableVectorizer(), both["LightGBM"])
            found.append([measure(model, split, is_regression) for model in pair])
        ours, theirs = np.mean(found, axis=0)[:, [0, -1]]
        rows.append(
            [name, f"{ours[0]:.4g}", f"{ours[1]:.2f}", *(f"{r:.2f}" for r in ours / theirs)]
        )
    print_table(["", "Error", "Seconds", "Error against LightGBM's", "Time against its"], rows)


def _many_levels() -> list[str]:
    rng = np.random.default_rng(0)
    effects, names = rng.normal(size=100_000), np.array([f"c{k}" for k in range(100_000)])

    def rows_of(codes: Any) -> tuple[pd.DataFrame, Any]:
        table = pd.DataFrame({"customer": names[codes], "x": rng.normal(size=len(codes))})
        return table, effects[codes] + 0.1 * rng.normal(size=len(codes))

    codes, new = rng.permutation(np.arange(1_000_000) // 10), rng.integers(100_000, size=50_000)
    (table, y), (test_X, test_y) = rows_of(codes), rows_of(new)
    start = time.perf_counter()
    model = ELMRegressor(layer="table", random_state=0).fit(table, y)
    seconds = time.perf_counter() - start
    means = np.bincount(codes, y)[new] / 10
    scores = model.score(test_X, test_y), r2_score(test_y, means)
    return ["R² with 100,000 levels of ten rows", *(f"{r:.3f}" for r in scores), f"{seconds:.1f}"]


def _trend(slope: float) -> list[str]:
    rng = np.random.default_rng(0)
    days, x = rng.integers(1460, size=12_000), rng.normal(size=(4, 12_000))
    table = pd.DataFrame(x.T, columns=list("abcd"))
    table["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    y = x[0] * x[1] + np.sin(2 * x[2]) + np.sin(2 * np.pi * days / 365.25) + slope * days / 365
    y, past = y + 0.3 * rng.normal(size=len(y)), days < 1095
    line = np.polyval(np.polyfit(days[past], y[past], 1), days)
    model = ELMRegressor(layer="table", random_state=0)
    by_hand = model.fit(table[past], (y - line)[past]).predict(table[~past]) + line[~past]
    start = time.perf_counter()
    model.fit(table[past], y[past])
    seconds = time.perf_counter() - start
    errors = (root_mean_squared_error(y[~past], p) for p in (model.predict(table[~past]), by_hand))
    label = f"RMSE in the fourth year, with a trend of {slope:g} a year"
    return [label, *(f"{error:.3f}" for error in errors), f"{seconds:.1f}"]


def run_made_up() -> None:
    print_table(
        ["", "Table layer", "By hand", "Seconds"], [_many_levels(), _trend(0.5), _trend(10)]
    )


def _exact_shapley(predict: Any, row: pd.DataFrame, background: pd.DataFrame) -> Any:
    names, count = list(background), background.shape[1]
    worth = {}
    for mask in itertools.product([0, 1], repeat=count):
        taken = {name: row[name].iloc[0] for name in itertools.compress(names, mask)}
        worth[mask] = predict(background.assign(**taken)).mean()
    values = np.zeros(count)
    for (mask, value), k in itertools.product(worth.items(), range(count)):
        if mask[k]:
            gain = value - worth[(*mask[:k], 0, *mask[k + 1 :])]
            values[k] += gain / (count * math.comb(count - 1, sum(mask) - 1))
    return values


def run_contributions(folder: Path) -> None:
    fitted = {}
    for name, kind in {
        "power_plant": ELMRegressor,
        "cps_wages": ELMRegressor,
        "phoneme": ELMClassifier,
        "king_county": ELMRegressor,
        "telco_churn": ELMClassifier,
        "credit_default": ELMClassifier,
    }.items():
        table, y = load(folder, name)
        fitted[name] = kind(layer="table", random_state=0).fit(table, y), table
    rows = []
    for name, (model, table) in fitted.items():
        runs: dict[str, Any] = {
            n: partial(model.contributions, table[: int(n)]) for n in ("200", "1")
        }
        many, one = interleave(runs, rounds=3).values()
        rows.append(
            [name, table.shape[1], f"{5 * many.median:.1f}", f"{1000 * one.median:.1f}", ""]
        )
        if table.shape[1] <= 6:
            predict = getattr(model, "decision_function", model.predict)
            background = table.sample(3000, random_state=0)
            exact = [_exact_shapley(predict, table[k : k + 1], background) for k in range(10)]
            rows[-1][-1] = (
                f"{np.linalg.norm(many.result[:10, :-1] - exact) / np.linalg.norm(exact):.1%}"
            )
    print_table(
        ["", "Columns", "Milliseconds a row", "For one row alone", "From exact values"], rows
    )
