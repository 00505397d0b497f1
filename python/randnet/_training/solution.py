"""A solved readout: how it is made from what was learned, and how it predicts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import Bunch

from randnet._data.inputs import FloatArray, Table
from randnet._data.splits import Split
from randnet._data.targets import Calibration, Targets, Values
from randnet._runtime import core, warn
from randnet._runtime.threads import computing
from randnet._training.learned import Choice, Learned
from randnet._training.settings import Settings
from randnet._training.spread import Spread


@dataclass(frozen=True, eq=False)
class Solution:
    features: core.Features
    targets: Targets
    weights: FloatArray  # m x outputs; for two classes one column, the second's less the first's
    intercept: FloatArray
    left: FloatArray  # weights = left @ right, or both are empty
    right: FloatArray
    singular_values: FloatArray
    calibration: Calibration | None
    alpha: float
    alpha_max: float
    gap: float
    gaps: FloatArray
    path: Bunch | None
    spread: Spread | None = None

    def scores(self, X: Table, n_jobs: int | None) -> FloatArray:
        left = self.left if self.right.size else self.weights
        work = X.shape[0] * (self.features.multiply_adds + left.size)
        with computing(n_jobs, work=work) as context:
            rows = core.Rows(X)
            return core.predict(context, self.features, rows, left, self.right, self.intercept)

    def required_spread(self) -> Spread:
        if self.spread is None:
            raise ValueError(
                "Uncertainty comes from the rows that are held out to choose alpha, and this model "
                "held out none. Fit it with alpha='auto' or a list of alphas."
            )
        return self.spread

    def error_units(self, X: Table, n_jobs: int | None) -> FloatArray:
        """In the shape of the predictions."""
        spread = self.required_spread()
        weights, intercept = spread.weights[:, None], np.array([spread.intercept])
        second = replace(self, weights=weights, intercept=intercept, right=np.zeros((0, 0)))
        return self.targets.decode(spread.units(second.scores(X, n_jobs)))


@dataclass(frozen=True, eq=False)
class Outcome:
    solution: Solution
    choice: Choice
    concerns: list[Warning]
    needs_more_digits: bool

    def accept(self) -> Solution:
        for concern in self.concerns:
            warn(str(concern), type(concern))
        return self.solution


def solve(
    context: core.Context,
    settings: Settings,
    learned: Learned,
    all_rows: core.Dataset | None = None,
    splits: Sequence[Split] = (),
    start: FloatArray | None = None,
) -> Outcome:
    """`all_rows` are those that were learned, if they are at hand, and `splits` divide them."""
    if learned.moments.weight == 0:
        raise NotFittedError(
            "The model has forgotten all of its rows; give it more with partial_fit."
        )
    learned.targets.require_contrast(NotFittedError)  # which hasattr and notebooks can take
    request, kept = replace(settings, rescales=learned.rescales).request, learned.choice
    request.measures_spread = isinstance(learned.targets, Values)
    if kept is not None:
        request = request.keeping(kept.alpha, kept.rank, kept.link_scale)
    evidence = learned.features, learned.rows, learned.totals, *learned.sampled(), all_rows, splits
    fit = core.fit_readout(context, request, learned.moments, *evidence, start)
    parts, path = fit.parts(), fit.path()
    parts["calibration"] = parts["calibration"] and Calibration(*parts["calibration"])
    if kept is not None and settings.probability:
        parts["calibration"] = kept.calibration
    spread = fit.spread()
    parts["spread"] = kept.spread if kept else Spread(**spread) if spread else None
    solution = Solution(learned.features, learned.targets, **parts, path=path and Bunch(**path))
    chosen = solution.alpha, fit.solution.rank_limit, fit.link_scale, solution.calibration
    concerns = list(_concerns(settings, learned, fit))
    return Outcome(
        solution,
        Choice(settings.penalty, *chosen, solution.spread),
        concerns,
        fit.needs_more_digits,
    )


def _concerns(settings: Settings, learned: Learned, fit: core.Fit) -> Iterator[Warning]:
    found, doubts, precision = fit.solution, fit.doubts, learned.features.precision
    if found.gap > settings.tol:
        if settings.mu != "auto":
            remedy = "Set mu='auto' or solver='newton', or raise max_iter."
        elif len(found.gaps) >= settings.max_iter:
            remedy = "Raise max_iter or tol."
        elif precision != "float64":
            remedy = "Set precision='float64', or raise alpha or tol."
        else:
            remedy = "Rounding allows no more: raise alpha or tol."
        yield ConvergenceWarning(
            f"The solver stopped after {max(len(found.gaps), 1)} iterations at a relative "
            f"duality gap of {found.gap:.1e}, above tol={settings.tol:g}. {remedy}"
        )
    if doubts.rounding_matters and precision == "float64":
        yield UserWarning(
            "The forgotten rows were so much larger or more numerous than the rest that removing "
            "them may have cost accuracy. Fit the remaining rows afresh, or raise alpha."
        )
    elif doubts.rounding_matters:
        yield UserWarning(
            f"The rounding of {precision} may cost accuracy: the penalty, or the weakest that "
            "was tried, does not cover it. Set precision='float64', or a larger alpha."
        )
    if doubts.imbalance is not None:
        yield UserWarning(
            f"One feature varies {doubts.imbalance:.0e} times as much as the typical one, so "
            "the smaller ones may be lost. Standardise the features, or set input_scaling."
        )
    if doubts.is_zero:
        yield UserWarning(
            "The readout is zero, so the model predicts the same for every row: the penalty is too "
            "strong, or the targets do not vary with the features."
        )
    if doubts.lacks_corner:
        yield UserWarning("The L-curve has no corner, so alpha was chosen as for alpha='auto'.")
    if doubts.is_at_peak:
        yield UserWarning(
            f"With {learned.features.width} features for {learned.rows} rows and no penalty, the "
            "fit is at the interpolation peak: it can only just pass through every row, with huge "
            "weights, and its test error is at its worst. Use a penalty, or a much smaller or "
            "larger width."
        )
    uncalibrated = "predict_proba is not calibrated."
    if doubts.has_few_sampled_rows:
        yield UserWarning(f"Too few sampled rows are left after forget: {uncalibrated}")
    if doubts.class_not_held_out is not None:
        name = learned.targets.names.tolist()[doubts.class_not_held_out]
        yield UserWarning(f"No row of class {name!r} is held out: {uncalibrated}")
