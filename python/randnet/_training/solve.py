"""From what was learned to a solution: the core makes a plan, and carries it out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.utils import Bunch

from randnet._data.inputs import FloatArray
from randnet._data.sample import Sample
from randnet._data.source import Passes, Summary
from randnet._data.splits import Split
from randnet._data.targets import Calibration, Targets, Values
from randnet._runtime import core
from randnet._runtime.compatibility import MISSING_TARGETS
from randnet._runtime.memory import available_memory
from randnet._training.choice import Choice
from randnet._training.diagnostics import warnings_of
from randnet._training.learned import Learned
from randnet._training.losses import OF_CLASSES, WITH_LOG_LINK
from randnet._training.residual_scale import ResidualScale
from randnet._training.response import Response
from randnet._training.scoring import Scorer
from randnet._training.settings import Settings
from randnet._training.solution import Solution

# The parts of a solution that held-out rows settle, and a Choice therefore keeps.
_KEPT_PARTS = {"calibration": Calibration, "residual_scale": ResidualScale, "path": Bunch}


@dataclass(frozen=True, eq=False)
class Outcome:
    solution: Solution
    choice: Choice
    warnings: list[Warning]  # held back, since a fit at a finer precision may replace this one
    needs_more_digits: bool
    next_precision: str | None
    fit: core.Fit  # with the held-out rows, which may yet calibrate the mean of several draws


def training_data(
    feature_map: core.FeatureMap,
    rows: Summary | Learned,
    held_rows: int | None,
    sample: Sample | None,
    incomplete: Sample | None,
    all_rows: core.Dataset | None = None,
    splits: Sequence[Split] = (),
) -> core.TrainingData:
    """The fields of cpp/fit/training_data.hpp."""
    sizes = rows.rows, rows.targets.outputs, rows.weight, held_rows, rows.totals
    index, sampled = (sample.index, sample.dataset()) if sample else (None, None)
    masked = incomplete.dataset() if incomplete else None
    return core.TrainingData(feature_map, *sizes, index, sampled, all_rows, splits, masked)


class PlannedFit:
    """The plan of a readout. `kept` takes the place of all that rows would be held out for."""

    def __init__(
        self,
        context: core.Context,
        settings: Settings,
        data: core.TrainingData,
        precisions: list[str],
        targets: Targets,
        kept: Choice | None = None,
    ) -> None:
        request = settings.request
        request.fits_residual_scale = isinstance(targets, Values)
        if kept is not None:
            is_mapped = kept.calibration is not None and kept.calibration.discriminant is not None
            request = request.keeping(np.atleast_1d(kept.alpha), kept.rank, kept.scales, is_mapped)
        if settings.needs_passes:
            limits = request.thresholds  # its own copy
            limits.most_kept_bytes = min(limits.most_kept_bytes, (available_memory() or 2**40) / 2)
        self.plan = core.Plan(context, request, data, precisions)
        self._context, self._settings, self._data, self._kept = context, settings, data, kept

    def solve(
        self, learned: Learned, start: FloatArray | None = None, passes: Passes | None = None
    ) -> Outcome:
        settings, kept, targets, scorer = self._settings, self._kept, learned.targets, None
        if settings.lists_quantiles:
            targets = Values(np.arange(len(settings.quantiles)))
        if settings.scoring is not None:
            scorer = Scorer(settings.scoring, targets, settings.alpha_per_target)
        features, moments = learned.features, learned.moments
        fit = core.fit_readout(
            self._context, self.plan, self._data, features, moments, start, scorer, passes
        )
        if fit.precision != features.precision:
            features = core.Features(features.map, fit.precision)

        parts = fit.parts()
        for name, make in _KEPT_PARTS.items():
            parts[name] = getattr(kept, name) if kept else parts[name] and make(**parts[name])
        if not (settings.probability or settings.needs_passes):
            parts["calibration"] = None
        elif fit.discriminant.size:
            parts["calibration"] = parts["calibration"]._replace(
                discriminant=fit.discriminant.copy()
            )
        if settings.alpha_per_target and not targets.is_flat:
            each = fit.solution.alphas
            parts["alpha"] = np.full(targets.outputs, each if each.size else parts["alpha"])

        scales = fit.block_scales
        choice = Choice(
            penalty=settings.penalty,
            rank=fit.solution.rank_limit,
            last_block_scale=float(scales[-1]),
            block_scales=scales.copy() if (scales[:-1] != 1).any() else None,
            **{name: parts[name] for name in ("alpha", *_KEPT_PARTS)},
        )
        found = [*warnings_of(settings, learned, fit), *(scorer.warnings() if scorer else ())]
        solution = Solution(features, targets, **parts, response=_response_of(settings, fit))
        return Outcome(solution, choice, found, fit.needs_more_digits, fit.next_precision, fit)


def _response_of(settings: Settings, fit: core.Fit) -> Response | None:
    if settings.loss in OF_CLASSES:
        return None
    return Response(
        has_log_link=settings.loss in WITH_LOG_LINK,
        offsets=fit.offsets.copy() if fit.offsets.any() else None,
        quantiles=settings.quantiles if settings.lists_quantiles else None,
        thresholds=fit.widths.copy() if settings.loss == "huber" else None,
    )


def plan_stream(
    context: core.Context, settings: Settings, learned: Learned, kept: Choice | None = None
) -> PlannedFit:
    """The rows of a stream are gone, so only its own precision and its sample can serve."""
    features, held_rows = learned.features, learned.moments.held_rows
    data = training_data(features.map, learned, held_rows, learned.sample, learned.incomplete_rows)
    if learned.incomplete_rows is not None:
        settings.refuse_conflicts(MISSING_TARGETS)
    settings = replace(settings, rescales=learned.rescales)
    return PlannedFit(context, settings, data, [features.precision], learned.targets, kept)
