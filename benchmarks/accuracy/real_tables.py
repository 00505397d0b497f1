"""The table layer against tree ensembles, all at their defaults, on real tables as they come."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.base import is_classifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from benchmarks.report import print_details, print_table
from benchmarks.speed.measure import interleave
from randnet import ELMClassifier, ELMRegressor

SEEDS = (0, 1, 2)
HARD = ("amazon_access", "coupon", "polish_bankruptcy")
DRAWS, LOG_LOSS, STOPPED = "Five draws", "With log loss", "LightGBM, stopped early"
# CatBoost takes half an hour, and no change to randnet moves its figures.
_CATBOOST = Path(__file__).with_name("catboost.csv")
_FIGURES = ["error", "loss", "auc", "seconds"]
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


def tasks(folder: Path) -> dict[str, bool]:
    """Whether each table without free text or counts is a regression."""
    index = pd.read_csv(folder / "tables" / "index.csv", index_col="name").sort_index()
    return dict(index.task == "regression") | dict.fromkeys(HARD, False)


def read(folder: Path, name: str) -> tuple[pd.DataFrame, Any]:
    table = pd.read_parquet(next(folder.glob(f"*tables/{name}.parquet")))
    return table, table.pop("target").to_numpy()


def load(folder: Path, name: str) -> tuple[pd.DataFrame, Any]:
    """With text as categories, which LightGBM needs."""
    table, targets = read(folder, name)
    texts = table.select_dtypes(exclude=["number", "bool"]).columns
    return table.astype(dict.fromkeys(texts, "category")), targets


class StoppedEarly:
    """LightGBM as practitioners run it: many slow trees, until a fifth of the rows gain no more."""

    def __init__(self, model: Any) -> None:
        self.model = model.set_params(n_estimators=5000, learning_rate=0.03)

    def fit(self, X: pd.DataFrame, y: Any) -> None:
        import lightgbm

        strata = y if is_classifier(self.model) else None
        X, held_X, y, held_y = train_test_split(
            X, y, test_size=0.2, random_state=0, stratify=strata
        )
        if strata is not None:  # LightGBM encodes only the labels of training
            held_y = np.searchsorted(np.unique(y), held_y)
        stop = lightgbm.early_stopping(50, verbose=False)
        self.model.fit(X, y, eval_X=held_X, eval_y=held_y, callbacks=[stop])

    def __getattr__(self, name: str) -> Any:
        return getattr(self.model, name)


def _encoded(model: Any) -> Any:
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=100)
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
    draws = partial(elm, layer="table", n_estimators=5, random_state=seed)
    return {
        "LightGBM": light(random_state=seed, n_jobs=-1, verbose=-1),
        "Table layer": elm(layer="table", random_state=seed),
        DRAWS: draws(),
        LOG_LOSS: draws() if is_regression else draws(loss="log_loss"),
        STOPPED: StoppedEarly(light(random_state=seed, n_jobs=-1, verbose=-1)),
        "CatBoost": make_pipeline(
            FunctionTransformer(_without_missing_levels),
            cat(random_state=seed, cat_features=levels, verbose=0, allow_writing_files=False),
        ),
        "ExtraTrees": _encoded(forest(random_state=seed, n_jobs=-1)),
        "Plain layer": _encoded(elm(random_state=seed)),
    }


def measure(model: Any, split: list[Any], is_regression: bool) -> tuple[float, ...]:
    """The error, the log loss, the AUC of two classes and the seconds to fit."""
    X, test_X, y, test_y = split
    time.sleep(0.1)  # lets the last model's threads stop spinning
    start = time.perf_counter()
    model.fit(X, y)
    seconds = time.perf_counter() - start
    predictions = np.ravel(model.predict(test_X))
    if is_regression:
        return np.sqrt(np.mean((predictions - test_y) ** 2)), np.nan, np.nan, seconds
    chances, classes = model.predict_proba(test_X), model.classes_
    auc = roc_auc_score(test_y == classes[1], chances[:, 1]) if len(classes) == 2 else np.nan
    loss = log_loss(test_y, chances, labels=classes)
    return np.mean(predictions != test_y) + 0.01, loss, auc, seconds


def split_of(table: pd.DataFrame, y: Any, is_regression: bool, seed: int) -> list[Any]:
    strata = None if is_regression else y
    return list(train_test_split(table, y, test_size=0.25, random_state=seed, stratify=strata))


def _compare(folder: Path, *labels: str) -> pd.DataFrame:
    """A row for each table, and a column for each mean figure of LightGBM and of these models."""
    records = []
    for name, is_regression in tasks(folder).items():
        table, y = load(folder, name)
        for seed in SEEDS:
            split = split_of(table, y, is_regression, seed)
            records += [
                (name, label, *measure(model, split, is_regression))
                for label, model in models(is_regression, seed, table).items()
                if label in ("LightGBM", *labels)
            ]
    found = pd.DataFrame(records, columns=["table", "model", *_FIGURES])
    return found.groupby(["table", "model"]).mean().unstack()


def _row(label: str, values: Any, cell: str = "{:.3f}") -> list[str]:
    return [label, *("" if np.isnan(value) else cell.format(value) for value in values)]


def _print_summary(found: pd.DataFrame, labels: list[str]) -> None:
    """`found` has the seconds of this run. CatBoost's are scaled to it by LightGBM's in its own."""
    kept = pd.read_csv(_CATBOOST, index_col=0, header=[0, 1])
    errors, losses = (
        found[key][labels].div(kept[key].CatBoost, axis=0) for key in ("error", "loss")
    )
    seconds, theirs = found.seconds.sum(), kept.seconds.sum()
    times = seconds[labels] / seconds.LightGBM
    print_table(
        ["Against CatBoost", *labels],
        [
            _row("error, geometric mean", gmean(errors)),
            _row(f"the same on the {len(UNTUNED)} untuned tables", gmean(errors.loc[[*UNTUNED]])),
            _row(f"tables won, of {len(errors)}", (errors < 1).sum(), "{}"),
            _row("worst table", errors.max()),
            _row("log loss, geometric mean", gmean(losses.dropna())),
            *(
                _row(
                    f"AUC on {name}, where CatBoost's is {kept.auc.CatBoost[name]:.3f}",
                    found.auc.loc[name, labels],
                )
                for name in HARD
            ),
            _row("total fit time", times * theirs.LightGBM / theirs.CatBoost),
            _row(f"the same against LightGBM's {seconds.LightGBM:.1f} s", times, "{:.2f}"),
        ],
    )
    both = errors.join(losses, rsuffix=", log loss")
    print_details(
        ["Table", *both],
        [_row(name + "*" * (name in UNTUNED), row, "{:.2f}") for name, row in both.iterrows()],
    )


def run_catboost(folder: Path) -> None:
    found = _compare(folder, "CatBoost")
    found.to_csv(_CATBOOST, float_format="%.5g")
    seconds = found.seconds.sum()
    print_table(["", *seconds.index], [_row("total fit time, s", seconds, "{:.1f}")])


def run(folder: Path) -> None:
    labels = "Table layer", DRAWS, STOPPED
    _print_summary(_compare(folder, *labels), [*labels[:2], "LightGBM", STOPPED])


def run_others(folder: Path) -> None:
    labels = [LOG_LOSS, "ExtraTrees", "Plain layer"]
    _print_summary(_compare(folder, *labels), labels)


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
