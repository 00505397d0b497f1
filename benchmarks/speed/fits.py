"""Times of whole fits."""

import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from sklearn.datasets import load_digits, make_classification
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import RidgeClassifierCV

from benchmarks.report import print_table
from benchmarks.speed import peers
from benchmarks.speed.jobs import Job
from benchmarks.speed.measure import Timing, interleave
from randnet import ELMClassifier, RandomLayer, ReadoutClassifier, ReadoutRegressor, reference
from randnet._runtime import core, usable_isas

OURS = "randnet, nuclear"
AUTOMATIC = "randnet, automatic"
NUMPY = "NumPy float32"
PEERS = (NUMPY, "scikit-learn float32", "hpelm single")
Runs = dict[str, Callable[[], Any]]


def _accuracy(job: Job, fitted: Any) -> str:
    is_ours = isinstance(fitted, ELMClassifier)
    predicted = fitted.predict(job.X_test) if is_ours else fitted(job.X_test).argmax(axis=1)
    return f"{100 * np.mean(predicted == job.y_test):.2f}"


def _notes(fitted: ELMClassifier) -> str:
    solve = f"{fitted.n_iter_} iterations, duality gap {fitted.dual_gap_:.0e}"
    return f"{fitted.precision_}, rank {fitted.rank_}, {solve}"


def _print_fits(job: Job, timings: dict[str, Timing]) -> None:
    print_table(
        [
            f"{job.name}: {len(job.X):,} x {job.X.shape[1]}, width {job.width:,}",
            "Seconds",
            "Time / ours",
            "Peak MB",
            "",
        ],
        [
            [
                name,
                f"{timing.median:.2f}",
                f"{timings[OURS].speedup_over(timing):.2f}",
                f"{timing.megabytes:.0f}",
                _notes(timing.result),
            ]
            for name, timing in timings.items()
        ],
    )


def against_peers(job: Job, rounds: int, brief: bool) -> dict[str, Timing]:
    """The nuclear norm at 1e-3 alpha_max, against everyone's ridge and our own other settings."""
    top, network = job.alpha_max(), job.network()
    nuclear = partial(job.fit, alpha=1e-3 * top)
    data = (network, job.X, job.T)
    runs: Runs = {
        OURS: nuclear,
        AUTOMATIC: partial(job.fit, probability=True),
        NUMPY: partial(peers.by_numpy, *data, np.float32),
    }
    if not brief:
        runs["scikit-learn float32"] = partial(peers.by_scikit_learn, *data)
        runs["hpelm single"] = partial(peers.by_hpelm, *data)
        runs["with int16"] = partial(nuclear, precision="int16")
        runs["with the others' ridge"] = partial(job.fit, penalty="ridge", alpha=network.ridge)
    if not brief and job.name == "long":
        runs["on a tenth of the rows"] = partial(job.fit, len(job.X) // 10, alpha=1e-4 * top)
    if not brief and job.name == "tall":
        runs["with Hadamard weights"] = partial(
            job.fit, alpha=1e-3 * job.alpha_max("hadamard"), weights="hadamard"
        )
        runs["on one thread"] = partial(nuclear, n_jobs=1)
    timings = interleave(runs, rounds)
    # Only the accuracy is kept, so that the models do not take memory from the next job.
    for timing in timings.values():
        timing.result = _accuracy(job, timing.result)
    return timings


def print_comparison(results: dict[str, dict[str, Timing]]) -> None:
    """The timings of `against_peers`, with a column for each job."""

    def table(title: str, names: list[str], cell: Callable[[Timing, Any], str]) -> None:
        rows = [
            [name, *(cell(job[name], job) if name in job else "" for job in results.values())]
            for name in names
        ]
        if rows:
            print_table([title, *results], rows)

    names = dict.fromkeys(name for job in results.values() for name in job)
    programs = [name for name in names if name in (OURS, AUTOMATIC, *PEERS)]
    table(
        "Speed as a multiple of NumPy's",
        [OURS, AUTOMATIC],
        lambda timing, job: f"{timing.speedup_over(job[NUMPY]):.1f}",
    )
    table(
        "Seconds, peak memory, test accuracy",
        programs,
        lambda timing, _: f"{timing.median:.2f}, {timing.megabytes:,.0f} MB, {timing.result}%",
    )
    table(
        "randnet's time with other settings, as a multiple",
        [name for name in names if name not in programs],
        lambda timing, job: f"{job[OURS].speedup_over(timing):.2f}",
    )


def instruction_sets(jobs: Iterable[Job], rounds: int) -> None:
    """The fit that is timed against the peers, with each set of kernels that this CPU runs."""
    names, chosen = usable_isas()[1:], core.instruction_set().name

    def fit(job: Job, alpha: float, name: str) -> None:
        core.use_instruction_set(name)
        job.fit(alpha=alpha)
        core.use_instruction_set(chosen)

    rows = []
    for job in jobs:
        alpha = 1e-3 * job.alpha_max()
        runs: Runs = {name: partial(fit, job, alpha, name) for name in names}
        runs["NumPy"] = partial(peers.by_numpy, job.network(), job.X, job.T, np.float32)
        timings = interleave(runs, rounds)
        rows.append(
            [job.name, *(f"{timings[n].speedup_over(timings['NumPy']):.1f}" for n in names)]
        )
    print_table(["Speed as a multiple of NumPy's", *names], rows)


def wide_readout(job: Job, rounds: int) -> None:
    """Defaults on more features than rows, against the usual head of random-feature models."""
    layer = RandomLayer(10_000, random_state=0).fit(job.X[:5000])
    H, H_test, y = layer.transform(job.X[:5000]), layer.transform(job.X_test), job.y[:5000]
    runs: Runs = {
        OURS: lambda: ReadoutClassifier().fit(H, y),
        "RidgeClassifierCV": lambda: RidgeClassifierCV(np.logspace(-3, 3, 10)).fit(H, y),
    }
    timings = interleave(runs, rounds)
    print_table(
        ["5,000 x 10,000 features", "Seconds", "Time / ours", "Peak MB", "Accuracy", ""],
        [
            [
                name,
                f"{timing.median:.2f}",
                f"{timings[OURS].speedup_over(timing):.2f}",
                f"{timing.megabytes:.0f}",
                f"{100 * timing.result.score(H_test, job.y_test):.2f}",
                getattr(timing.result, "precision_", ""),
            ]
            for name, timing in timings.items()
        ],
    )


def many_outputs(job: Job, rounds: int) -> None:
    top = job.alpha_max()
    runs: Runs = {
        OURS: partial(job.fit, alpha=1e-3 * top),
        "randnet, 0.1 alpha_max": partial(job.fit, alpha=0.1 * top),
        "randnet, ridge": partial(job.fit, penalty="ridge", alpha=10.0),
    }
    _print_fits(job, interleave(runs, rounds))


def papers_recipe(job: Job) -> None:
    """The reference's ADMM, of which only two iterations are run."""
    alpha = 1e-3 * job.alpha_max()
    ours = interleave({OURS: partial(job.fit, alpha=alpha)}, 1)[OURS].median
    start = time.perf_counter()
    moments = reference.moments(job.network().features(job.X), job.T.astype(np.float64))
    marks = [time.perf_counter()]
    marks += [time.perf_counter() for _ in reference.admm(moments, alpha, max_iter=2, cg_tol=1e-4)]
    # The second iteration's conjugate gradients start warm, as the later ones would.
    total = marks[1] - start + 199 * (marks[2] - marks[1])
    print_table(
        ["The paper's recipe in NumPy", "Seconds", "Time / ours"],
        [
            ["moments", f"{marks[0] - start:.0f}", ""],
            ["second iteration", f"{marks[2] - marks[1]:.1f}", ""],
            ["200 iterations, extrapolated", f"{total:.0f}", f"{total / ours:.0f}"],
        ],
    )


def small_nuclear(rounds: int) -> None:
    import cvxpy as cp

    X, y = load_digits(return_X_y=True)
    H, T = RandomLayer(40, random_state=0).fit_transform(X[:300]), np.eye(10)[y[:300]]
    moments = reference.moments(H, T)
    alpha = 0.01 * moments.alpha_max

    def by_cvxpy() -> Any:
        W = cp.Variable(moments.cross.shape)
        loss = cp.sum_squares(T - T.mean(axis=0) - (H - H.mean(axis=0)) @ W)
        cp.Problem(cp.Minimize(loss + alpha * cp.normNuc(W))).solve()
        return W.value

    runs: Runs = {
        OURS: lambda: ReadoutRegressor(alpha=alpha).fit(H, T).coef_.T,
        "reference ADMM": lambda: list(reference.admm(reference.moments(H, T), alpha))[-1],
        "CVXPY": by_cvxpy,
    }
    timings = interleave(runs, rounds)
    print_table(
        ["300 x 40 features, 10 outputs", "Seconds", "Time / ours", "Duality gap"],
        [
            [
                name,
                f"{timing.median:.4f}",
                f"{timings[OURS].speedup_over(timing):.0f}",
                f"{abs(reference.duality_gap(moments, timing.result, alpha)):.0e}",
            ]
            for name, timing in timings.items()
        ],
    )


def small_default(rounds: int) -> None:
    rows = []
    for classes in (2, 10):
        X, y = make_classification(2000, 20, n_informative=10, n_classes=classes, random_state=0)
        runs: Runs = {
            OURS: partial(ELMClassifier().fit, X, y),
            "boosting": partial(HistGradientBoostingClassifier().fit, X, y),
        }
        ours, boosting = interleave(runs, 3 * rounds).values()
        rows.append(
            [
                f"{classes} classes",
                f"{ours.median:.2f}",
                f"{boosting.median:.2f}",
                f"{ours.speedup_over(boosting):.2f}",
            ]
        )
    print_table(
        ["Defaults on 2,000 x 20", "randnet, s", "HistGradientBoosting, s", "Time / ours"], rows
    )
