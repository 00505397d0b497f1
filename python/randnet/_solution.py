"""A solved readout: how it is made from what was learned, and how it predicts."""

import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Bunch

from randnet._backend import core
from randnet._batch import Batch, make_dataset
from randnet._inputs import FloatArray, Table
from randnet._learned import Learned
from randnet._limits import check_fit_size
from randnet._parameters import is_integer
from randnet._plan import FEWEST_SAMPLED_ROWS, Plan, plan_from_sample
from randnet._settings import Settings
from randnet._targets import Coding
from randnet._threads import computing

# The slope that turns 0/1 scores into fair log-odds on typical data, for want of rows to fit one.
_TYPICAL_SLOPE = 6.0


@dataclass(frozen=True, eq=False)
class Solution:
    features: core.Features
    coding: Coding
    weights: FloatArray  # m x outputs; for two classes one column, the second's less the first's
    intercept: FloatArray
    left: FloatArray  # weights = left @ right, or both are empty
    right: FloatArray
    singular_values: FloatArray
    slopes: FloatArray  # log-odds = slopes * scores + offsets; empty if not calibrated
    offsets: FloatArray
    alpha: float
    alpha_max: float
    gap: float
    gaps: FloatArray
    path: Bunch | None

    def scores(self, X: Table, n_jobs: int | None) -> FloatArray:
        left = self.left if self.right.size else self.weights
        inputs = 0 if self.features.layer is None else X.shape[1]
        with computing(n_jobs, work=X.shape[0] * len(left) * (inputs + left.shape[1])) as context:
            rows = core.Rows(X)
            return core.predict(context, self.features, rows, left, self.right, self.intercept)


@dataclass(frozen=True, eq=False)
class Outcome:
    solution: Solution
    concerns: list[Warning]
    needs_more_digits: bool

    def warn(self, stacklevel: int) -> None:
        for concern in self.concerns:
            warnings.warn(concern, stacklevel=stacklevel + 1)


def check_size(settings: Settings, rows: int, width: int, outputs: int, splits: int) -> None:
    """`splits` is the number of folds where it is known, and else 0."""
    decomposition = "svd" if settings.uses_svd else None
    folds = (splits if splits <= 10 else 1) or int(settings.validates)
    check_fit_size(rows, width, outputs, decomposition=decomposition, copies=1 + folds)


def solve(
    context: core.Context,
    settings: Settings,
    learned: Learned,
    batch: Batch | None = None,
    plan: Plan | None = None,
    start: FloatArray | None = None,
) -> Outcome:
    """`batch` has all the rows that were learned, if they are at hand, and `plan` may split it."""
    coding, sample = learned.coding, learned.sample
    if learned.moments.weight == 0:
        raise ValueError("The model has forgotten all of its rows; give it more with partial_fit.")
    if coding.kind == "classes" and coding.outputs < 2:
        raise ValueError(
            "A classifier needs at least two classes, but has seen one class: "
            f"{coding.names.tolist()[0]!r}."
        )
    all_rows = None if batch is None else batch.dataset()
    if plan is not None and all_rows is not None:
        held_out = all_rows
    else:
        plan = plan_from_sample(settings, learned) if settings.validates else Plan("gcv")
        held_out = _no_rows(coding) if sample is None else sample.dataset(coding)
    obstacle = _calibration_obstacle(learned, batch, plan) if settings.probability else None
    selection = core.Selection(
        settings.rule,
        settings.candidates,
        settings.radius or 0,
        min(int(settings.rank), coding.outputs) if is_integer(settings.rank) else None,
        plan.validation,
        plan.splits,
        coding.kind if settings.probability and not obstacle else "none",
    )
    options = settings.solver_options()
    evidence = learned.features, held_out, plan.emphasis, all_rows
    fit = core.fit_readout(context, learned.moments, *evidence, options, selection, start)
    concerns = _concerns(settings, learned, fit)
    slopes, offsets = np.array(fit.slopes), np.array(fit.offsets)
    if obstacle:
        slopes = np.array([_TYPICAL_SLOPE])
        offsets = -slopes / 2 if coding.kind == "labels" else np.zeros(1)
        concerns.append(UserWarning(f"{obstacle}: predict_proba is not calibrated."))

    found = fit.solution
    weights, intercept = np.array(found.weights, order="F"), np.array(fit.intercept)
    if coding.is_binary:
        weights, intercept = np.diff(weights), np.diff(intercept)
    singular_values, left, right = core.factorize(context, weights, found.rank_limit)
    solution = Solution(
        features=learned.features,
        coding=coding,
        weights=weights,
        intercept=intercept,
        left=left,
        right=right,
        singular_values=singular_values,
        slopes=slopes,
        offsets=offsets,
        alpha=found.alpha,
        alpha_max=fit.alpha_max,
        gap=found.gap,
        gaps=np.array([*found.gaps[:-1], found.gap]),
        path=_path(settings, coding, fit, plan),
    )
    unfinished = found.gap > settings.tol and len(found.gaps) < settings.max_iter
    inexact = learned.features.precision != "float64"
    return Outcome(solution, concerns, inexact and (fit.rounding_matters or unfinished))


def solve_at_enough_precision(
    precisions: list[str], learn: Callable[[str], Learned], solve: Callable[[Learned], Outcome]
) -> tuple[Learned, Outcome]:
    """At the first of the precisions whose rounding is harmless, or else at the last."""
    learned = learn(precisions[0])
    outcome = solve(learned)
    if not outcome.needs_more_digits or len(precisions) == 1:
        return learned, outcome
    del learned, outcome  # frees one Gram matrix before the next is made
    return solve_at_enough_precision(precisions[1:], learn, solve)


def _calibration_obstacle(learned: Learned, batch: Batch | None, plan: Plan) -> str | None:
    sample = learned.sample
    if plan.method == "cv" and batch is not None:
        y = batch.y if batch.kept is None else batch.y[batch.kept]
    elif sample is None:
        return None
    elif not sample.is_complete and len(sample.keys) < FEWEST_SAMPLED_ROWS:
        return "Too few sampled rows are left after forget"
    else:
        y = sample.y
    if not (learned.coding.is_binary and learned.totals.all()):
        return None
    # A threshold that was fitted to one class would never predict the other.
    held = np.concatenate([y[test] for _, test in plan.splits]) if plan.splits else y
    if np.ptp(held) > 0:
        return None
    return f"No row of class {learned.coding.names.tolist()[1 - held[0]]!r} is held out"


def _no_rows(coding: Coding) -> core.Dataset:
    y = np.zeros(0 if coding.kind == "classes" else (0, coding.outputs))
    return make_dataset(np.zeros((0, 1)), coding, y, None)


def _path(settings: Settings, coding: Coding, fit: core.Fit, plan: Plan) -> Bunch | None:
    if len(fit.path) == 0:
        return None
    alphas, errors, ranks, residual_norms, nuclear_norms = np.array(fit.path[:, :5].T)
    return Bunch(
        alphas=alphas,
        scores=-errors,
        ranks=np.minimum(ranks, 1 if coding.is_binary else ranks).astype(np.int64),
        residual_norms=residual_norms,
        nuclear_norms=nuclear_norms,
        singular_values=fit.path[:, 5:],
        method="lcurve" if settings.rule == "lcurve" and fit.found_corner else plan.method,
    )


def _concerns(settings: Settings, learned: Learned, fit: core.Fit) -> list[Warning]:
    found, precision, width = fit.solution, learned.features.precision, learned.features.width
    concerns: list[Warning] = []
    if found.gap > settings.tol:
        if settings.mu != "auto":
            remedy = "Set mu='auto' or solver='newton', or raise max_iter."
        elif len(found.gaps) >= settings.max_iter:
            remedy = "Raise max_iter or tol."
        elif precision != "float64":
            remedy = "Set precision='float64', or raise alpha or tol."
        else:
            remedy = "Rounding allows no more: raise alpha or tol."
        concerns.append(
            ConvergenceWarning(
                f"The solver stopped after {max(len(found.gaps), 1)} iterations at a relative "
                f"duality gap of {found.gap:.1e}, above tol={settings.tol:g}. {remedy}"
            )
        )
    messages = []
    if fit.rounding_matters and precision == "float64":
        messages.append(
            "The forgotten rows were so much larger or more numerous than the rest that removing "
            "them may have cost accuracy. Fit the remaining rows afresh, or raise alpha."
        )
    elif fit.rounding_matters:
        messages.append(
            f"The rounding of {precision} may cost accuracy: the penalty, or the weakest that "
            "was tried, does not cover it. Set precision='float64', or a larger alpha."
        )
    if fit.imbalance > {"cholesky": np.inf, "svd": 1e22}.get(found.route, 1e11):
        messages.append(
            f"One feature varies {np.sqrt(fit.imbalance):.0e} times as much as the typical one, so "
            "the smaller ones may be lost. Standardise the features, or set input_scaling."
        )
    if not fit.found_corner:
        messages.append("The L-curve has no corner, so alpha was chosen as for alpha='auto'.")
    if settings.candidates == [0] and abs(learned.rows - width) <= max(0.05 * width, 1):
        messages.append(
            f"With {width} features for {learned.rows} rows and no penalty, the fit is at the "
            "interpolation peak: it can only just pass through every row, with huge weights, and "
            "its test error is at its worst. Use a penalty, or a much smaller or larger width."
        )
    return concerns + [UserWarning(message) for message in messages]


class SolutionHolder:
    """Holds a solution, or what is needed to make one when it is first asked for."""

    def __init__(
        self,
        settings: Settings,
        learned: Learned | None,
        solution: Solution | None = None,
        previous: Solution | None = None,
    ) -> None:
        self.settings = settings
        self.learned = learned  # None if the model cannot take more rows
        self._solution = solution
        self._previous = previous
        self._lock = threading.Lock()

    def succeeded_by(self, settings: Settings, learned: Learned) -> "SolutionHolder":
        return SolutionHolder(settings, learned, previous=self._solution or self._previous)

    def get(self) -> Solution:
        if self._solution is not None:
            return self._solution
        with self._lock:
            if self._solution is None:
                assert self.learned is not None
                with computing(self.settings.n_jobs, self.settings.verbose) as context:
                    start = self._start(self.learned.coding)
                    outcome = solve(context, self.settings, self.learned, start=start)
                outcome.warn(stacklevel=4)
                self._solution, self._previous = outcome.solution, None
            return self._solution

    def _start(self, coding: Coding) -> FloatArray | None:
        """The previous weights, in the columns of `coding`."""
        if self._previous is None:
            return None
        weights = self._previous.weights
        if self._previous.coding.is_binary:
            weights = np.hstack([-weights / 2, weights / 2])
        sources = self._previous.coding.positions(coding)
        return np.where(sources >= 0, weights[:, sources], 0)

    def __reduce__(self) -> tuple[Any, ...]:
        return SolutionHolder, (self.settings, self.learned, self._solution, self._previous)
