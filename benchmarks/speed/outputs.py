"""Very many outputs, and a stream that predicts after each small batch."""

import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import RidgeCV

from benchmarks.report import print_table
from benchmarks.speed.measure import Timing, interleave
from randnet import ELMClassifier, ELMRegressor, ReadoutRegressor, save

ROWS, FEATURES, TARGETS = 3000, 2000, 20_000
ALPHAS = np.logspace(0, 7, 15)


def recordings(rank: int | None) -> list[Any]:
    """X and Y to train on, and 500 rows to test on. The noise has variance 1.

    Without a rank, each target has a signal of its own, of a strength between 0.1 and 3.
    """
    rng = np.random.default_rng(0)
    X = rng.normal(size=(ROWS + 500, FEATURES))
    signal = X @ rng.normal(size=(FEATURES, rank or TARGETS)) / np.sqrt(FEATURES)
    if rank is None:
        signal *= np.exp(rng.uniform(np.log(0.1), np.log(3), TARGETS))
    else:
        signal = signal @ rng.normal(size=(rank, TARGETS)) / np.sqrt(rank)
    Y = signal + rng.normal(size=signal.shape)
    return [X[:ROWS], Y[:ROWS], X[ROWS:], Y[ROWS:]]


def _with_an_alpha_each() -> dict[str, Any]:
    from himalaya.ridge import RidgeCV as HimalayaRidgeCV

    return {
        "randnet": ReadoutRegressor(penalty="ridge", alpha=ALPHAS, alpha_per_target=True),
        "RidgeCV": RidgeCV(ALPHAS, alpha_per_target=True),
        "himalaya": HimalayaRidgeCV(
            ALPHAS, fit_intercept=True, solver_params={"n_targets_batch": 5000, "n_alphas_batch": 5}
        ),
    }


def _fit_all(models: dict[str, Any], X: Any, Y: Any, rounds: int) -> dict[str, Timing]:
    return interleave({name: partial(model.fit, X, Y) for name, model in models.items()}, rounds)


def _print_fits(timings: dict[str, Timing], header: list[str], describe: Any) -> None:
    first = next(iter(timings.values()))
    rows = []
    for name, timing in timings.items():
        cost = (
            f"{timing.median:.1f}",
            f"{first.speedup_over(timing):.2f}",
            f"{timing.megabytes:,.0f}",
        )
        rows.append([name, *cost, *describe(timing.result)])
    print_table(["", "Fit, s", "Times the first", "MB", *header], rows)


def _error(model: Any, X: Any, Y: Any) -> str:
    return f"{np.mean((model.predict(X) - Y) ** 2):.3f}"


def an_alpha_each(rounds: int) -> None:
    X, Y, *test = recordings(None)
    models = _with_an_alpha_each()
    timings = _fit_all(models, X, Y, rounds)

    def describe(model: Any) -> list[str]:
        alphas = (
            getattr(model, "best_alphas_", None) if model is models["himalaya"] else model.alpha_
        )
        return [_error(model, *test), f"{np.isclose(alphas, models['RidgeCV'].alpha_).sum():,}"]

    _print_fits(timings, ["Test error", "Alphas equal to RidgeCV's"], describe)


def low_rank(rounds: int) -> None:
    X, Y, *test = recordings(20)
    models = {name: ReadoutRegressor(penalty=name) for name in ("ridge", "rank", "nuclear")}

    def describe(model: Any) -> list[str]:
        with tempfile.TemporaryDirectory() as folder:
            save(model, path := Path(folder) / "model.randnet")
            share = path.stat().st_size / (8 * FEATURES * TARGETS)
        return [_error(model, *test), str(model.rank_), f"{share:.1%}"]

    timings = _fit_all(models, X, Y, rounds)
    nuclear = models["nuclear"]
    larger = nuclear.path_.alphas[nuclear.path_.alphas > nuclear.alpha_].min()
    refit = {"nuclear, given the next larger alpha": ReadoutRegressor(alpha=larger)}
    _print_fits(timings | _fit_all(refit, X, Y, rounds), ["Test error", "Rank", "File"], describe)


def clusters(rows: int, classes: int) -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=rows)
    return rng.normal(size=(classes, 128))[y] + 2 * rng.normal(size=(rows, 128)), y


def many_classes(rounds: int) -> None:
    X, y = clusters(55_000, 1000)
    make = partial(ELMClassifier, 4000, random_state=0)
    models = {
        "ridge, alpha given": make(penalty="ridge", alpha=1000.0),
        "the same without probabilities": make(penalty="ridge", alpha=1000.0, probability=False),
        "ridge": make(penalty="ridge"),
        "defaults": make(),
    }
    _print_fits(
        _fit_all(models, X[5000:], y[5000:], rounds),
        ["Accuracy, %", "Rank"],
        lambda model: [f"{100 * model.score(X[:5000], y[:5000]):.1f}", str(model.rank_)],
    )


def small_batches() -> None:
    """The mean counts the steps at which alpha is chosen anew."""
    X, y = clusters(8200, 10)
    rows = []
    for kind, targets in ((ELMClassifier, y), (ELMRegressor, np.sin(X[:, 0] / 2) + X[:, 1] / 9)):
        model = kind(1000, random_state=0).partial_fit(X[:5000], targets[:5000])
        model.predict(X[:32])
        seconds = []
        for part in np.split(np.arange(5000, len(X)), 100):
            start = time.perf_counter()
            model.partial_fit(X[part], targets[part]).predict(X[part])
            seconds.append(time.perf_counter() - start)
        rows.append(
            [kind.__name__, *(f"{1e3 * f(seconds):.0f}" for f in (np.mean, np.median, max))]
        )
    print_table(["100 batches of 32 rows", "Mean, ms", "Median", "Slowest"], rows)
