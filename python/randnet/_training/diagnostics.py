"""What the core found wrong with a fit, as warnings that say what to do."""

from collections.abc import Iterator

from sklearn.exceptions import ConvergenceWarning

from randnet._runtime import core
from randnet._training.learned import Learned
from randnet._training.settings import Settings


def warnings_of(settings: Settings, learned: Learned, fit: core.Fit) -> Iterator[Warning]:
    found, diagnostics, precision = fit.solution, fit.diagnostics, fit.precision
    stronger = "use a penalty" if settings.penalty is None else "raise alpha"
    if found.duality_gap > settings.gap_tolerance:
        if settings.mu != "auto":
            remedy = "Set mu='auto' or solver='newton', or raise max_iter."
        elif len(found.duality_gaps) >= settings.max_iter:
            remedy = "Raise max_iter or tol."
            if settings.needs_passes and settings.penalty == "nuclear":
                remedy = "Set penalty='ridge', raise alpha, or raise max_iter or tol."
        elif precision != "float64":
            remedy = f"Set precision='float64', {stronger}, or raise tol."
        else:
            remedy = f"Rounding allows no more: {stronger}, or raise tol."
        limit = "the square root of " * settings.needs_passes + f"tol={settings.tol:g}"
        yield ConvergenceWarning(
            f"The solver stopped after {max(len(found.duality_gaps), 1)} iterations at a relative "
            f"duality gap of {found.duality_gap:.1e}, above {limit}. {remedy}"
        )
    if diagnostics.rounding_matters and precision == "float64":
        yield UserWarning(
            "The forgotten rows were so much larger or more numerous than the rest that removing "
            f"them may have cost accuracy. Fit the remaining rows afresh, or {stronger}."
        )
    elif diagnostics.rounding_matters:
        yield UserWarning(
            f"The rounding of {precision} may cost accuracy: the penalty, or the weakest that "
            f"was tried, does not cover it. Set precision='float64', or {stronger}."
        )
    if diagnostics.imbalance is not None:
        yield UserWarning(
            f"One feature varies {diagnostics.imbalance:.0e} times as much as the typical one, so "
            "the smaller ones may be lost. Standardise the features, or set input_scaling."
        )
    if diagnostics.is_zero:
        yield UserWarning(
            "The readout is zero, so the model predicts the same for every row: the penalty is too "
            "strong, or the targets do not vary with the features."
        )
    if diagnostics.is_unscored and settings.scoring is None:
        yield UserWarning("No rows could be held out, so alpha is the middle one of those given.")
    elif diagnostics.is_unscored:
        yield UserWarning("No rows could be held out for scoring, so it did not choose alpha.")
    if diagnostics.lacks_corner:
        yield UserWarning("The L-curve has no corner, so alpha was chosen as for alpha='auto'.")
    if diagnostics.is_at_peak:
        yield UserWarning(
            f"With {learned.features.width} features for {learned.rows} rows and no penalty, the "
            "fit is at the interpolation peak: it can only just pass through every row, with huge "
            "weights, and its test error is at its worst. Use a penalty, or a much smaller or "
            "larger width."
        )
    uncalibrated = "predict_proba is not calibrated."
    if diagnostics.has_few_sampled_rows:
        yield UserWarning(f"Too few sampled rows are left after forget: {uncalibrated}")
    if diagnostics.class_not_held_out is not None:
        name = learned.targets.names.tolist()[diagnostics.class_not_held_out]
        yield UserWarning(f"No row of class {name!r} is held out: {uncalibrated}")
