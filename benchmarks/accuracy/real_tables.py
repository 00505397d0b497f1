"""The table layer against tree ensembles, all at their defaults, on real tables as they come."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from benchmarks.report import print_details, print_table
from benchmarks.speed.measure import interleave
from randnet import ELMClassifier, ELMRegressor

SEEDS = (0, 1, 2)
# No rule or constant of the layer was chosen on these.
UNTUNED = (
    "ames_housing",
    "chile_vote",
    "gss_income",
    "king_county",
    "magic",
    "mammography",
    "power_plant",
    "telco_churn",
)


def load(folder: Path, name: str) -> tuple[pd.DataFrame, Any]:
    """With text as categories, which LightGBM needs."""
    table = pd.read_parquet(folder / "tables" / f"{name}.parquet")
    targets = table.pop("target").to_numpy()
    texts = table.select_dtypes(exclude=["number", "bool"]).columns
    return table.astype(dict.fromkeys(texts, "category")), targets


def _encoded(model: Any) -> Any:
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer(
        (one_hot, make_column_selector(dtype_include="category")),
        remainder=SimpleImputer(strategy="median", add_indicator=True),
    )
    return make_pipeline(columns, model)


def _without_missing_levels(table: pd.DataFrame) -> pd.DataFrame:
    """CatBoost refuses them."""
    names = table.select_dtypes("category").columns
    return table.assign(**{name: table[name].cat.codes for name in names})


def models(is_regression: bool, seed: int, table: pd.DataFrame) -> dict[str, Any]:
    import catboost
    import lightgbm

    elm, light, cat, forest = (
        (ELMRegressor, lightgbm.LGBMRegressor, catboost.CatBoostRegressor, ExtraTreesRegressor)
        if is_regression
        else (
            ELMClassifier,
            lightgbm.LGBMClassifier,
            catboost.CatBoostClassifier,
            ExtraTreesClassifier,
        )
    )
    levels = list(table.select_dtypes("category").columns)
    return {
        "LightGBM": light(random_state=seed, n_jobs=-1, verbose=-1),
        "Table layer": elm(layer="table", random_state=seed),
        "CatBoost": make_pipeline(
            FunctionTransformer(_without_missing_levels),
            cat(random_state=seed, cat_features=levels, verbose=0, allow_writing_files=False),
        ),
        "ExtraTrees": _encoded(forest(random_state=seed, n_jobs=-1)),
        "Plain layer": _encoded(elm(random_state=seed)),
    }


def measure(model: Any, split: list[Any], is_regression: bool) -> tuple[float, float, float]:
    """The error, the log loss and the seconds to fit."""
    X, test_X, y, test_y = split
    time.sleep(0.1)  # lets the last model's threads stop spinning
    start = time.perf_counter()
    model.fit(X, y)
    seconds = time.perf_counter() - start
    predictions = np.ravel(model.predict(test_X))
    if is_regression:
        return np.sqrt(np.mean((predictions - test_y) ** 2)), np.nan, seconds
    loss = log_loss(test_y, model.predict_proba(test_X), labels=model.classes_)
    return np.mean(predictions != test_y) + 0.01, loss, seconds


def split_of(table: pd.DataFrame, y: Any, is_regression: bool, seed: int) -> list[Any]:
    strata = None if is_regression else y
    return list(train_test_split(table, y, test_size=0.25, random_state=seed, stratify=strata))


def _compare(folder: Path, labels: tuple[str, ...]) -> list[pd.DataFrame]:
    """The mean errors, log losses and seconds of LightGBM and these models, by table."""
    index = pd.read_csv(folder / "tables" / "index.csv", index_col="name").sort_index()
    records = []
    for name, task in index.task.items():
        (table, y), is_regression = load(folder, name), task == "regression"
        for seed in SEEDS:
            split = split_of(table, y, is_regression, seed)
            records += [
                (name, label, *measure(model, split, is_regression))
                for label, model in models(is_regression, seed, table).items()
                if label in ("LightGBM", *labels)
            ]
    found = pd.DataFrame(records, columns=["table", "model", "error", "loss", "seconds"])
    means = found.groupby(["table", "model"]).mean().unstack()
    return [means[key][found.model.unique()] for key in found.columns[2:]]


def _ratios(figures: pd.DataFrame) -> pd.DataFrame:
    return figures.div(figures.LightGBM, axis=0).drop(columns="LightGBM")


def _row(label: str, values: Any, cell: str = "{:.3f}") -> list[str]:
    return [label, *("" if np.isnan(value) else cell.format(value) for value in values)]


def _print_summary(errors: pd.DataFrame, losses: pd.DataFrame, seconds: pd.DataFrame) -> None:
    ratios, total = _ratios(errors), seconds.sum()
    untuned = ratios.loc[list(UNTUNED)]
    print_table(
        ["Against LightGBM", *ratios],
        [
            _row("error, geometric mean", gmean(ratios)),
            _row(f"the same on the {len(untuned)} untuned tables", gmean(untuned)),
            _row(f"tables won, of {len(ratios)}", (ratios < 1).sum(), "{}"),
            _row("worst table", ratios.max()),
            _row("log loss, geometric mean", gmean(_ratios(losses).dropna())),
            _row(
                f"total fit time, where LightGBM's is {total.LightGBM:.1f} s",
                total[ratios.columns] / total.LightGBM,
                "{:.2f}",
            ),
        ],
    )


def run_catboost(folder: Path) -> None:
    _print_summary(*_compare(folder, ("CatBoost",)))


def run(folder: Path) -> None:
    errors, losses, seconds = _compare(folder, ("Table layer", "ExtraTrees", "Plain layer"))
    _print_summary(errors, losses, seconds)
    ours = {"Our log loss": losses, "Our time": seconds}
    ratios = _ratios(errors).assign(**{k: _ratios(v)["Table layer"] for k, v in ours.items()})
    print_details(
        ["Table", "LightGBM's error", *ratios],
        [
            [name + "*" * (name in UNTUNED), *_row(f"{errors.LightGBM[name]:.4g}", row, "{:.2f}")]
            for name, row in ratios.iterrows()
        ],
    )


def mixed_rows(rows: int, seed: int) -> tuple[pd.DataFrame, Any]:
    """Made up: 18 columns of floats, 4 of counts, 8 of levels, some cells missing, two classes."""
    rng, effects = np.random.default_rng(seed), np.random.default_rng(0)
    x = rng.standard_normal((18, rows))
    counts = rng.poisson(3, (4, rows))
    signal = x[0] * x[1] + np.sin(2 * x[2]) + (x[3] > 0.5) * x[4] + x[5] / 2 + (counts[0] > 3)
    x[12:] = np.exp(2 * x[12:])
    x[4:8][rng.random((4, rows)) < 0.1] = np.nan
    table = {f"x{k}": column for k, column in enumerate([*x, *counts])}
    for k, size in enumerate((2, 3, 5, 10, 30, 100, 1000, 5000)):
        codes = (size * rng.random(rows) ** 2).astype(np.intp)
        signal += effects.normal(0, 0.5, size)[codes] * (k % 2)
        table[f"level{k}"] = pd.Categorical.from_codes(codes, [f"v{n}" for n in range(size)])
    return pd.DataFrame(table), signal + rng.logistic(0, 0.5, rows) > 0


def run_million(rows: int = 1_000_000) -> None:
    (table, y), (test_X, test_y) = mixed_rows(rows, 1), mixed_rows(100_000, 2)
    both = models(False, 0, table)
    fits: dict[str, Callable[[], Any]] = {
        label: partial(both[label].fit, table, y) for label in ("LightGBM", "Table layer")
    }
    timings = interleave(fits, rounds=3)
    print_table(
        [f"{rows:,} rows", "Seconds", "Against LightGBM", "Memory, MB", "Error rate", "Log loss"],
        [
            [
                label,
                f"{timing.median:.1f}",
                f"{1 / timing.speedup_over(timings['LightGBM']):.2f}",
                f"{timing.megabytes:.0f}",
                f"{1 - timing.result.score(test_X, test_y):.4f}",
                f"{log_loss(test_y, timing.result.predict_proba(test_X)):.4f}",
            ]
            for label, timing in timings.items()
        ],
    )
