"""Fits at default settings, each against a peer that does less."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import linalg
from sklearn.linear_model import RidgeCV

from benchmarks.accuracy.real_tables import load
from benchmarks.report import print_table
from benchmarks.speed import peers
from benchmarks.speed.cores import model_cores
from benchmarks.speed.jobs import Job, gaussian_job, load_job
from benchmarks.speed.measure import interleave
from benchmarks.speed.peers import Array
from randnet import ELMClassifier, ReadoutClassifier, ReadoutRegressor


@dataclass(frozen=True)
class Fit:
    ours: Callable[..., Any]  # takes changes to the model's parameters
    peer: Callable[[], Any]
    quality: Callable[[Any], str]


def _accuracy(job: Job) -> Callable[[Any], str]:
    return lambda model: f"{100 * model.score(job.X_test, job.y_test):.2f}%"


def _network(job: Job, weights: Array | None = None, **settings: Any) -> Fit:
    """The peer applies neither weights nor a direct link, which would slow it."""

    def ours(**changes: Any) -> Any:
        model = ELMClassifier(job.width, random_state=0, **settings, **changes)
        return model.fit(job.X, job.y, sample_weight=weights)

    network = job.network(activation=settings.get("activation", "tanh"))
    return Fit(ours, partial(peers.by_numpy, network, job.X, job.T, np.float32), _accuracy(job))


def _stream(job: Job) -> Fit:
    def ours(**changes: Any) -> Any:
        model = ELMClassifier(job.width, random_state=0, **changes)
        for first in range(0, len(job.X), 1000):
            model.partial_fit(job.X[first : first + 1000], job.y[first : first + 1000])
        model.predict(job.X_test[:1])
        return model

    return Fit(ours, _network(job).peer, _accuracy(job))


def _small(rows: int) -> Fit:
    job = gaussian_job("small", rows, 20, 0, scale=4)
    job.width = ELMClassifier(random_state=0).fit(job.X, job.y).n_hidden_
    return _network(job)


def _head() -> Fit:
    """Made-up embeddings: 100 overlapping clusters, whose variances fall off as real ones do."""
    rng = np.random.default_rng(0)
    y = rng.integers(100, size=120_000)
    X = rng.standard_normal((len(y), 768), dtype=np.float32)
    X += 0.15 * rng.standard_normal((100, 768), dtype=np.float32)[y]
    mixing = linalg.qr(rng.standard_normal((768, 768)))[0] / np.sqrt(np.arange(10, 778))[:, None]
    X = X @ mixing.astype(np.float32)
    job = Job("head", X[:100_000], y[:100_000], X[100_000:], y[100_000:], 768)
    return Fit(
        lambda **changes: ReadoutClassifier(**changes).fit(job.X, job.y),
        partial(peers.ridge_by_numpy, job.X, job.T, 1.0),
        _accuracy(job),
    )


def _an_alpha_each() -> Fit:
    rng, alphas = np.random.default_rng(0), np.logspace(0, 7, 8)
    X = rng.normal(size=(3000, 1200))
    strengths = np.exp(rng.uniform(np.log(0.1), np.log(3), 15_000))
    Y = X @ rng.normal(size=(1200, 15_000)) / np.sqrt(1200) * strengths
    Y += rng.normal(size=Y.shape)
    settings = {"penalty": "ridge", "alpha": alphas, "alpha_per_target": True}
    return Fit(
        lambda **changes: ReadoutRegressor(**settings, **changes).fit(X[:2500], Y[:2500]),
        lambda: RidgeCV(alphas, alpha_per_target=True).fit(X[:2500], Y[:2500]),
        lambda model: f"{np.sqrt(np.mean((model.predict(X[2500:]) - Y[2500:]) ** 2)):.4f}",
    )


def fits(folder: Path) -> dict[str, Callable[[], Fit]]:
    def on(name: str, weights: Array | None = None, **settings: Any) -> Callable[[], Fit]:
        return lambda: _network(load_job(name, folder), weights, **settings)

    return {
        **{name: on(name) for name in ("tall", "dense", "long", "wide")},
        "tall, class weights": on("tall", class_weight="balanced"),
        "tall, sample weights": on("tall", np.random.default_rng(0).exponential(size=60_000)),
        "tall, ReLU": on("tall", activation="relu"),
        "tall, direct link": on("tall", direct_link=True),
        "tall, as a stream": lambda: _stream(load_job("tall", folder)),
        "head": _head,
        "an alpha each": _an_alpha_each,
        "1,000 x 20": partial(_small, 1000),
        "5,000 x 20": partial(_small, 5000),
    }


def _each(folder: Path) -> Iterator[tuple[str, Fit]]:
    """One at a time, so that only one job's data takes memory."""
    return ((name, make()) for name, make in fits(folder).items())


def _table(folder: Path) -> Callable[..., Any]:
    X, y = load(folder, "adult")
    return lambda **changes: ELMClassifier(layer="table", random_state=0, **changes).fit(X, y)


def against_peers(folder: Path, rounds: int, is_brief: bool) -> None:
    header, rows = ["At defaults", "Seconds", "Times the peer's speed", "MB", "Precision"], []
    for name, fit in _each(folder):
        ours, peer = interleave({"ours": fit.ours, "peer": fit.peer}, rounds).values()
        speed = f"{ours.median:.2f}", f"{ours.speedup_over(peer):.2f}", f"{ours.megabytes:,.0f}"
        rows.append([name, *speed, ours.result.precision_, fit.quality(ours.result)])
        if not is_brief:
            rows[-1].append(fit.quality(fit.ours(precision="float64")))
    print_table([*header, "On test rows", *["In float64"] * (not is_brief)], rows)


def by_rows(rounds: int) -> None:
    job = gaussian_job("rows", 1_000_000, 25, 0, scale=4)
    sizes = 100, 300, 1000, 2300, 2500, 5000, 8000, 12_000, 30_000, 100_000, 1_000_000
    model = ELMClassifier(random_state=0)
    runs: dict[str, Any] = {f"{n:,}": partial(model.fit, job.X[:n], job.y[:n]) for n in sizes}
    timings = interleave(runs, rounds)
    print_table(["Rows", *timings], [["Seconds", *(f"{t.median:.2f}" for t in timings.values())]])


def _on_one_and_two(run: Callable[..., Any], rounds: int) -> float:
    runs: dict[str, Any] = {threads: partial(run, n_jobs=int(threads)) for threads in "12"}
    one, two = interleave(runs, rounds).values()
    return two.speedup_over(one)


def on_many_cores(folder: Path, rounds: int) -> None:
    def row(name: str, run: Callable[..., Any]) -> list[str]:
        measured = _on_one_and_two(run, rounds)
        pair, many = model_cores(run, 2), model_cores(run, 16)
        ratios = measured, pair.speedup, many.speedup, many.speedup_of_loops
        return [name, f"{many.serial_share:.0%}", *(f"{ratio:.1f}" for ratio in ratios)]

    makers = fits(folder)
    names = "tall", "dense", "long", "wide", "tall, as a stream", "head", "an alpha each"
    rows = [row(name, makers[name]().ours) for name in names]
    rows.append(row("the table layer on adult", _table(folder)))
    header = "2 cores, measured", "2, modelled", "16, modelled", "16, of the parallel loops alone"
    print_table(["Speed-up over one core", "Serial share", *header], rows)


def beside_a_busy_process(folder: Path, rounds: int) -> None:
    makers = fits(folder)
    runs = {name: makers[name]().ours for name in ("1,000 x 20", "5,000 x 20", "tall", "head")}
    runs["the table layer on adult"] = _table(folder)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            ratios = [1 / _on_one_and_two(run, 3 * rounds) for run in runs.values()]
        finally:
            busy.kill()
    print_table(["", *runs], [["Time on two threads over one", *(f"{r:.2f}" for r in ratios)]])
