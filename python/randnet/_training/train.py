"""The one pipeline: a source of rows, through a layer, into moments, to a readout."""

from dataclasses import replace

from randnet._data.sample import Sample
from randnet._data.source import Source, Summary
from randnet._layers.layer import Layer
from randnet._runtime import core, warn
from randnet._runtime.compatibility import MISSING_TARGETS
from randnet._runtime.memory import require_memory
from randnet._runtime.threads import computing
from randnet._training.learned import Learned
from randnet._training.settings import Settings
from randnet._training.solve import solve
from randnet._training.training import Training


def train(
    source: Source, layer: Layer, settings: Settings, earlier: Training | None = None
) -> Training:
    """Draws `layer` unless it is fitted. A stream adds to `earlier`, and puts off the solve."""
    summary, request = source.summary, settings.request
    settings.check_weights(summary)
    with computing(settings.n_jobs, settings.verbose) as context:
        if (gaps := source.incomplete_rows(context)) is not None:
            settings.refuse_conflicts(MISSING_TARGETS)
            request.has_gaps = True
        if earlier is not None:
            learned = earlier.resumed(settings, "partial_fit")
            layer._check_rows(summary, learned.rows)
            return earlier.grown(
                settings, _extended(context, settings, learned, source, gaps), source
            )

        if source.is_whole:
            _check_targets(summary)
        splits = source.splits(settings.cv) if request.validates else []
        sample = layer._sample_from(context, source, always=request.validates)
        width = layer._width_for(summary, sample)
        plan = core.Plan(request, summary.rows, width, summary.targets.outputs)
        _require_room(plan, plan.bytes_to_fit(len(splits)))
        _require_room_for_mask(plan, [gaps], len(splits))
        plan.require_feasible()
        feature_map = layer._map_for(context, summary, sample)
        sample = sample.thinned() if sample and request.validates else None

        # A layer may turn out narrower than it planned.
        plan = core.Plan(request, summary.rows, feature_map.width, summary.targets.outputs)
        precisions = plan.precisions(
            feature_map, summary.statistics, summary.has_equal_weights, not source.is_whole
        )
        precisions = source.precisions(precisions, settings.precision != "auto")
        while True:
            features = core.Features(feature_map, precisions.pop(0))
            learned = Learned.of(source, features, source.moments(context, features), sample, gaps)
            learned = replace(learned, rescales=settings.rescales)
            if not source.is_whole:
                return Training(settings, learned, is_stream=True)
            outcome = solve(context, settings, learned, source.dataset(), splits)
            if not (outcome.needs_more_digits and precisions):
                if splits and source.has_dependent_rows:
                    learned = replace(learned, choice=replace(outcome.choice, path=None))
                training = Training(settings, learned)
                training.accept(outcome)
                return training
            del learned, outcome  # frees one Gram matrix before the next is made


def require_room_to_add(
    settings: Settings, learned: Learned, rows: int, gaps: Sample | None
) -> None:
    shape = learned.rows + rows, learned.features.width, learned.targets.outputs
    request = settings.request
    request.has_gaps = bool(gaps or learned.incomplete_rows)
    plan = core.Plan(request, *shape)
    _require_room(plan, max(plan.bytes_to_add(), plan.bytes_to_fit(0)))
    _require_room_for_mask(plan, [learned.incomplete_rows, gaps], 0)


def _check_targets(summary: Summary) -> None:
    summary.targets.require_contrast()
    if 20 < summary.rows < 2 * len(summary.totals):
        warn(
            f"y has {len(summary.totals):,} classes in {summary.rows:,} rows, which is slow and "
            "can hardly be validated. Is it an ID, or a target for a regressor?"
        )


def _extended(
    context: core.Context, settings: Settings, learned: Learned, source: Source, gaps: Sample | None
) -> Learned:
    learned.targets.union(source.summary.targets)  # refuses targets of another kind
    require_room_to_add(settings, learned, source.summary.rows, gaps)
    if source.fading is not None:
        learned = learned.faded(context, source.fading)
    sample = learned.sample and source.sample(context, learned.sample)
    moments = source.moments(context, learned.features, learned.moments)
    return learned.add(context, Learned.of(source, learned.features, moments, sample, gaps))


def _require_room_for_mask(plan: core.Plan, gaps: list[Sample | None], splits: int) -> None:
    rows = sum(len(part.y) for part in gaps if part)
    purpose = f"A fit with {plan.width:,} features and {rows:,} rows that lack a target"
    require_memory(
        plan.bytes_around_gaps(rows, splits), purpose, "Use fewer hidden units (n_hidden)."
    )


def _require_room(plan: core.Plan, needed: float) -> None:
    side = plan.dimension
    purpose = f"A fit with {plan.width:,} features and a {side:,} x {side:,} Gram matrix"
    require_memory(needed, purpose, "Use fewer hidden units (n_hidden) or features.")
