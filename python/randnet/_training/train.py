"""The one pipeline: a source of rows, through a layer, into moments, to a readout."""

from dataclasses import replace

import numpy as np

from randnet._data.sample import Sample
from randnet._data.source import Source, Summary, few_largest
from randnet._layers.layer import Layer
from randnet._runtime import core, warn
from randnet._runtime.compatibility import MISSING_TARGETS
from randnet._runtime.memory import require_memory
from randnet._runtime.threads import computing
from randnet._training.learned import Learned
from randnet._training.losses import for_drawing
from randnet._training.settings import Settings
from randnet._training.solve import PlannedFit, training_data
from randnet._training.training import Training


def train(
    source: Source, layer: Layer, settings: Settings, earlier: Training | None = None
) -> Training:
    """Draws `layer` unless it is fitted. A stream adds to `earlier`, and puts off the solve."""
    summary, request = source.summary, settings.request
    with computing(settings.n_jobs, settings.verbose) as context:
        if (incomplete := source.incomplete_rows(context)) is not None:
            settings.refuse_conflicts(MISSING_TARGETS)
        if earlier is not None:
            learned = earlier.resumed(settings, "partial_fit")
            layer._check_rows(summary, learned.rows)
            learned = _extended(context, settings, learned, source, incomplete)
            return earlier.grown(settings, learned, source)

        if source.is_whole:
            _check_targets(summary)
        splits = source.splits(settings.cv) if request.validates else []
        sample = layer._sample_from(context, source, always=settings.needs_sample)
        shape = _shape(summary.rows, layer._width_for(summary, sample), summary, incomplete)
        _require_room(request, shape, len(splits))
        core.require_feasible(request, shape)
        feature_map = layer._map_for(
            context, summary, sample and for_drawing(sample, settings.loss)
        )
        distinct = sample.index.distinct_among(summary.rows) if sample else summary.rows
        sample = sample.thinned() if sample and settings.needs_sample else None

        shape = _shape(summary.rows, feature_map.width, summary, incomplete)  # it may be narrower
        facts = core.RowFacts(
            summary.statistics,
            len(summary.largest_weights),
            distinct,
            source.fading is not None,
            not source.is_whole,
        )
        precisions, steps = core.precisions_to_try(request, shape, feature_map, facts)
        precisions = source.precisions(precisions, settings.precision != "auto")

        def learn(precision: str) -> Learned:
            features = core.Features(feature_map, precision, steps)
            moments = source.moments(context, features)
            learned = Learned.of(source, features, moments, sample, incomplete)
            return replace(learned, rescales=settings.rescales)

        if not source.is_whole:
            return Training(settings, learn(precisions[0]), is_stream=True)
        held_rows = summary.rows if summary.rows < feature_map.width else None
        data = training_data(
            feature_map, summary, held_rows, sample, incomplete, source.dataset(), splits
        )
        planned = PlannedFit(context, settings, data, precisions, summary.targets)
        outcome = planned.solve(learned := learn(precisions[0]), passes=source.passes())
        while finer := outcome.next_precision:
            del learned, outcome  # frees one Gram matrix before the next is made
            outcome = planned.solve(learned := learn(finer))

    if splits and source.has_dependent_rows:
        learned = replace(learned, choice=replace(outcome.choice, path=None))
    training = Training(settings, None if settings.needs_passes else learned)
    training.accept(outcome)
    return training


def require_room_to_add(
    settings: Settings, learned: Learned, rows: int, incomplete: Sample | None
) -> None:
    width = learned.features.width
    shape = _shape(learned.rows + rows, width, learned, learned.incomplete_rows, incomplete)
    _require_room(settings.request, shape, 0, at_least=core.bytes_to_add(shape))


def _check_targets(summary: Summary) -> None:
    summary.targets.require_contrast()
    if 20 < summary.rows < 2 * len(summary.totals):
        warn(
            f"y has {len(summary.totals):,} classes in {summary.rows:,} rows, which is slow and "
            "can hardly be validated. Is it an ID, or a target for a regressor?"
        )


def _extended(
    context: core.Context,
    settings: Settings,
    learned: Learned,
    source: Source,
    incomplete: Sample | None,
) -> Learned:
    learned.targets.union(source.summary.targets)  # refuses targets of another kind
    require_room_to_add(settings, learned, source.summary.rows, incomplete)
    if source.fading is not None:
        learned = learned.faded(context, source.fading)
    elif learned.features.precision == "float64" and not (incomplete or learned.incomplete_rows):
        learned = _summed_faster(context, settings, learned, source)
    sample = learned.sample and source.sample(context, learned.sample)
    moments = source.moments(context, learned.features, learned.moments)
    return learned.add(context, Learned.of(source, learned.features, moments, sample, incomplete))


def _summed_faster(
    context: core.Context, settings: Settings, learned: Learned, source: Source
) -> Learned:
    """A stream that becomes large is summed again, while its sample still holds all of its rows.

    So all rows are rounded alike, and `forget` stays exact.
    """
    sample, summary, feature_map = learned.sample, source.summary, learned.features.map
    if sample is None or not sample.index.is_complete or learned.has_faded or learned.rows == 0:
        return learned
    before, after = (
        _shape(rows, feature_map.width, learned)
        for rows in (learned.rows, learned.rows + summary.rows)
    )
    if not core.outgrows_float64(settings.request, before, after, feature_map):
        return learned
    rows = sample.dataset()
    weights = few_largest(np.append(sample.index.weights, summary.largest_weights))
    statistics = core.checked_statistics(context, rows) + summary.statistics
    facts = core.RowFacts(statistics, len(weights), len(rows), False, True)
    faster = core.faster_for_stream(settings.request, after, feature_map, facts)
    if faster is None or faster.precision not in source.precisions([faster.precision], False):
        return learned
    return replace(learned, features=faster, moments=core.accumulate(context, faster, rows))


def _shape(rows: int, width: int, of: Summary | Learned, *incomplete: Sample | None) -> core.Shape:
    return core.Shape(rows, width, of.targets.outputs, sum(len(s.y) for s in incomplete if s))


def _require_room(
    request: core.Request, shape: core.Shape, splits: int, at_least: float = 0
) -> None:
    fit, size = f"A fit with {shape.width:,} features and", shape.gram_size
    require_memory(
        max(core.bytes_to_fit(request, shape, splits), at_least),
        f"{fit} a {size:,} x {size:,} Gram matrix",
        "Use fewer hidden units (n_hidden) or features.",
    )
    require_memory(
        core.bytes_to_mask(request, shape, splits),
        f"{fit} {shape.incomplete_rows:,} rows that lack a target",
        "Use fewer hidden units (n_hidden).",
    )
