"""From what was learned to a solution, by the core, and what the user should be told of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import Bunch

from randnet._data.inputs import FloatArray
from randnet._data.splits import Split
from randnet._data.targets import Calibration, Values
from randnet._runtime import core, warn
from randnet._runtime.compatibility import MISSING_TARGETS
from randnet._training.choice import Choice
from randnet._training.learned import Learned
from randnet._training.residual_scale import ResidualScale
from randnet._training.scoring import Scorer
from randnet._training.settings import Settings
from randnet._training.solution import Solution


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
    kept: Choice | None = None,
) -> Outcome:
    """`all_rows` are those that were learned, if they are at hand, and `splits` divide them.

    `kept` takes the place of all that rows would be held out for.
    """
    if learned.weight == 0:
        raise NotFittedError(
            "The model has forgotten all of its rows; give it more with partial_fit."
        )
    learned.targets.require_contrast(NotFittedError)  # which hasattr and notebooks can take
    request, scorer = replace(settings, rescales=learned.rescales).request, None
    request.has_gaps = learned.incomplete_rows is not None
    if request.has_gaps:
        settings.refuse_conflicts(MISSING_TARGETS)
    if settings.scoring is not None:
        scorer = Scorer(settings.scoring, learned.targets, settings.alpha_per_target)
    request.measures_spread = isinstance(learned.targets, Values)
    if kept is not None:
        request = request.keeping(np.atleast_1d(kept.alpha), kept.rank, kept.link_scale)
    evidence = learned.features, learned.rows, learned.totals, *learned.sampled(), all_rows, splits
    gaps = learned.incomplete_rows.dataset() if learned.incomplete_rows else None
    fit = core.fit_readout(context, request, learned.moments, *evidence, start, gaps, scorer)
    parts, path = fit.parts(), fit.path()
    parts["duality_gap"], parts["duality_gaps"] = parts.pop("gap"), parts.pop("gaps")
    parts["calibration"] = parts["calibration"] and Calibration(*parts["calibration"])
    if kept is not None and settings.probability:
        parts["calibration"] = kept.calibration
    spread = fit.spread()
    parts["residual_scale"] = (
        kept.residual_scale if kept else ResidualScale(**spread) if spread else None
    )
    parts["path"] = kept.path if kept else path and Bunch(**path)
    if settings.alpha_per_target and not learned.targets.is_flat:
        each = fit.solution.alphas
        parts["alpha"] = np.full(learned.targets.outputs, each if each.size else parts["alpha"])
    solution = Solution(learned.features, learned.targets, **parts)
    chosen = solution.alpha, fit.solution.rank_limit, fit.link_scale, solution.calibration
    concerns = list(_concerns(settings, learned, fit))
    concerns += scorer.concerns() if scorer else []
    return Outcome(
        solution,
        Choice(settings.penalty, *chosen, solution.residual_scale, solution.path),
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
    if doubts.is_unscored:
        yield UserWarning("No rows could be held out for scoring, so it did not choose alpha.")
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
