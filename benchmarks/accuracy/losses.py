"""The losses other than the squared error, each on the job that it is for."""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, PoissonRegressor
from sklearn.metrics import log_loss, mean_pinball_loss, mean_poisson_deviance
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer

from benchmarks.accuracy.real_tables import SEEDS, load, split_of
from benchmarks.report import print_details, print_table
from benchmarks.speed.jobs import Job, load_job
from randnet import ELMClassifier, ELMRegressor, ReadoutClassifier

QUANTILES = [0.1, 0.5, 0.9]


def _timed(fit: Callable[[], Any]) -> tuple[Any, float]:
    time.sleep(0.1)  # lets the last model's threads stop spinning
    start = time.perf_counter()
    return fit(), time.perf_counter() - start


def _compare_classifiers(title: str, job: Job, models: dict[str, Any]) -> None:
    rows = []
    for name, model in models.items():
        fit = model if callable(model) else model.fit
        fitted, seconds = _timed(partial(fit, job.X, job.y))
        chances = fitted.predict_proba(job.X_test)
        accuracy = 100 * np.mean(chances.argmax(axis=1) == job.y_test)
        figures = f"{accuracy:.2f}", f"{log_loss(job.y_test, chances):.3f}", f"{seconds:.1f}"
        rows.append([name, *figures, getattr(fitted, "rank_", "")])
    print_table([title, "Accuracy, %", "Log loss", "Seconds", "Rank"], rows)


def _class_by_class(X: Any, y: Any) -> ReadoutClassifier:
    model = ReadoutClassifier()
    for first in range(0, y.max() + 1, 7):
        rows = (first <= y) & (y < first + 7)
        model.partial_fit(X[rows], y[rows])
    model.predict(X[:1])
    return model


def banking_job(folder: Path) -> Job:
    with np.load(folder / "text" / "banking77_embeddings.npz") as file:
        X, y, rows = (file["X"] * file["step"]).astype(np.float32), file["y"], int(file["n_train"])
    return Job("banking", X[:rows], y[:rows], X[rows:], y[rows:], 0)


def run_classes(folder: Path) -> None:
    def both_penalties(kind: Any) -> dict[str, Any]:
        names = "ridge", "nuclear"
        return {f"log loss, {name}": kind(loss="log_loss", penalty=name) for name in names}

    warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn")
    warnings.filterwarnings("ignore", category=FutureWarning, module="sklearn")
    on_embeddings = {
        "squared error": ReadoutClassifier(),
        "the same, 7 classes at a time": _class_by_class,
        **both_penalties(ReadoutClassifier),
        "LogisticRegressionCV": LogisticRegressionCV(max_iter=1000),
    }
    _compare_classifiers("Banking77 embeddings", banking_job(folder), on_embeddings)

    tall = load_job("tall", folder)
    on_pixels = {"squared error": ReadoutClassifier(), **both_penalties(ReadoutClassifier)}
    for strength in (0.1, 0.3):
        on_pixels[f"LogisticRegression(C={strength})"] = LogisticRegression(
            C=strength, max_iter=1000
        )
    _compare_classifiers("MNIST pixels", tall, on_pixels)
    elm = partial(ELMClassifier, tall.width, random_state=0)
    _compare_classifiers(
        "MNIST, 2,000 units", tall, {"squared error": elm(), **both_penalties(elm)}
    )


def _early_stopped(X: pd.DataFrame, y: Any, weights: Any, seed: int) -> Any:
    import lightgbm

    X, held_X, y, held_y, weights, held = train_test_split(
        X, y, weights, test_size=0.2, random_state=seed
    )
    model = lightgbm.LGBMRegressor(
        objective="poisson", n_estimators=2000, verbose=-1, random_state=seed
    )
    stopping = [lightgbm.early_stopping(50, verbose=False)]
    with warnings.catch_warnings(action="ignore"):  # its name for the held-out rows is changing
        return model.fit(
            X,
            y,
            weights,
            eval_set=[(held_X, held_y)],
            eval_sample_weight=[held],
            callbacks=stopping,
        )


def _spline_glm(X: pd.DataFrame, y: Any, weights: Any, seed: int) -> Any:
    levels = OneHotEncoder(
        handle_unknown="infrequent_if_exist", max_categories=20, sparse_output=False
    )
    columns = make_column_transformer(
        (levels, make_column_selector(dtype_include="category")), remainder=SplineTransformer()
    )
    model = make_pipeline(columns, PoissonRegressor(alpha=1e-4, solver="newton-cholesky"))
    return model.fit(X, y, poissonregressor__sample_weight=weights)


def _ours(loss: str, X: pd.DataFrame, y: Any, weights: Any, seed: int) -> Any:
    return ELMRegressor(layer="table", loss=loss, random_state=seed).fit(X, y, weights)


def run_counts(folder: Path) -> None:
    fits: dict[str, Callable[..., Any]] = {
        "Poisson": partial(_ours, "poisson"),
        "LightGBM": _early_stopped,
        "Spline GLM": _spline_glm,
    }
    rows = []
    for name in ("be_mtpl", "swedish_motorcycle"):
        table = pd.read_parquet(folder / "hard_tables" / f"{name}.parquet")
        exposure = table.pop("exposure")
        rate, figures = table.pop("target") / exposure, np.zeros((len(fits), 2))
        for seed in SEEDS:
            X, test_X, y, test_y, weights, test = train_test_split(
                table, rate, exposure, random_state=seed
            )
            for k, fit in enumerate(fits.values()):
                model, seconds = _timed(partial(fit, X, y, weights, seed))
                figures[k] += (
                    mean_poisson_deviance(test_y, model.predict(test_X), sample_weight=test),
                    seconds,
                )
        rows.append(
            [name, *(f"{loss:.5f}, {seconds:.1f}" for loss, seconds in figures / len(SEEDS))]
        )
    print_table(["Test deviance, seconds", *fits], rows)


def _regressions(folder: Path) -> Iterator[tuple[str, list[Any]]]:
    index = pd.read_csv(folder / "tables" / "index.csv", index_col="name").sort_index()
    for name in index.index[index.task == "regression"]:
        yield name, split_of(*load(folder, name), True, 0)


def run_quantiles(folder: Path) -> None:
    import lightgbm

    records = {}
    for name, (X, test_X, y, test_y) in _regressions(folder):
        model = ELMRegressor(layer="table", loss="quantile", quantile=QUANTILES, random_state=0)
        ours, seconds = _timed(partial(model.fit, X, y))
        ratios, their_seconds = [], 0.0
        found = ours.predict(test_X)
        for column, share in zip(found.T, QUANTILES, strict=True):
            peer = lightgbm.LGBMRegressor(objective="quantile", alpha=share, verbose=-1)
            their_seconds += _timed(partial(peer.fit, X, y))[1]
            pinball = partial(mean_pinball_loss, test_y, alpha=share)
            ratios.append(pinball(column) / pinball(peer.predict(test_X)))
        records[name] = [
            *ratios,
            *100 * np.mean(test_y[:, None] <= found, axis=0),
            seconds,
            their_seconds,
        ]
    figures = np.array(list(records.values()))
    ratios_of_all, shares, seconds_of_all = np.split(figures, [3, 6], axis=1)
    misses = np.abs(shares - 100 * np.array(QUANTILES)).mean(axis=0)
    print_table(
        [f"{len(records)} regression tables", *map(str, QUANTILES)],
        [
            [
                "pinball loss against LightGBM's",
                *(f"{ratio:.3f}" for ratio in gmean(ratios_of_all)),
            ],
            ["targets below, mean %", *(f"{share:.1f}" for share in shares.mean(axis=0))],
            ["a table's mean miss, points", *(f"{miss:.1f}" for miss in misses)],
            [
                "seconds for all three: ours, LightGBM's",
                *(f"{s:.0f}" for s in seconds_of_all.sum(axis=0)),
                "",
            ],
        ],
    )
    print_details(
        ["Table", *["Loss"] * 3, *["Below"] * 3, "Seconds", "LightGBM's"],
        [[name, *(f"{value:.2f}" for value in row)] for name, row in records.items()],
    )


def run_outliers(folder: Path) -> None:
    fits = [
        (loss, is_spoiled) for loss in ("squared_error", "huber") for is_spoiled in (False, True)
    ]
    records = {}
    for name, (X, test_X, y, test_y) in _regressions(folder):
        spoiled = np.where(np.random.default_rng(0).random(len(y)) < 0.01, 10.0 * y, y)
        models = (
            _ours(loss, X, spoiled if is_spoiled else y, None, 0) for loss, is_spoiled in fits
        )
        errors = [np.sqrt(np.mean((model.predict(test_X) - test_y) ** 2)) for model in models]
        records[name] = np.array(errors[1:]) / errors[0]
    ratios = np.array(list(records.values()))
    header = ["squared error, outliers", "Huber, clean", "Huber, outliers"]
    summaries = {"geometric mean": gmean(ratios), "worst table": ratios.max(axis=0)}
    for show, rows in ((print_table, summaries), (print_details, records)):
        lines = [[name, *(f"{ratio:.3f}" for ratio in row)] for name, row in rows.items()]
        show(["RMSE against the clean default fit's", *header], lines)
