"""The one pipeline: a source of rows, through a layer, into moments, to a readout."""

from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from randnet._data.sample import Sample
from randnet._data.source import Source, Summary, few_largest
from randnet._data.splits import Split
from randnet._layers.layer import Layer
from randnet._layers.union import LayerUnion
from randnet._runtime import core, warn
from randnet._runtime.compatibility import MISSING_TARGETS
from randnet._runtime.memory import require_memory
from randnet._runtime.threads import computing
from randnet._training.ensemble import Ensemble, calibrated_together, mean_solution
from randnet._training.learned import Learned
from randnet._training.losses import for_drawing
from randnet._training.settings import Settings
from randnet._training.solve import Outcome, PlannedFit, training_data
from randnet._training.training import Training


def train(source: Source, layer: Layer, settings: Settings) -> tuple[Training | Ensemble, Summary]:
    """Draws `layer` unless it is fitted. With several draws, it is their union."""
    with computing(settings.n_jobs, settings.verbose) as context:
        source = layer._with_words(context, source, partial(for_drawing, loss=settings.loss))
        if source.is_whole:
            _check_targets(source.summary)
        splits = source.splits(settings.cv) if settings.request.validates else []
        is_mean = settings.n_estimators > 1
        draws = [
            _learn(context, source.through(one._operations), one, settings, splits, turn)
            for turn, one in enumerate(cast(LayerUnion, layer).layers_ if is_mean else [layer])
        ]
        outcomes = [outcome for _, outcome in draws if outcome]
        if is_mean:
            outcomes = calibrated_together(context, outcomes)
        members = [Training(settings, learned, is_stream=not outcomes) for learned, _ in draws]
        for member, outcome in zip(members, outcomes, strict=False):
            if member.learned and splits and source.has_dependent_rows:
                member.learned = replace(member.learned, choice=replace(outcome.choice, path=None))
            member.accept(outcome)
        if not is_mean:
            return members[0], source.summary
        feature_map = layer._map_for(context, source.summary, None)
        if settings.needs_passes:
            mean = mean_solution(context, feature_map, [member.solved() for member in members])
            return Training(settings, None, mean), source.summary
    return Ensemble(members, feature_map), source.summary


def train_further(
    source: Source, layer: Layer, settings: Settings, earlier: Training | Ensemble
) -> Training | Ensemble:
    """Adds a batch to a stream, and puts off the solve."""
    layers = iter(cast(LayerUnion, layer).layers_ if isinstance(earlier, Ensemble) else [layer])

    def grown(one: Training) -> Training:
        learned, own = one.resumed(settings, "partial_fit"), next(layers)
        own._check_rows(source.summary, learned.rows)
        learned = _extended(context, settings, learned, source.through(own._operations), incomplete)
        return one.grown(settings, learned, source)

    with computing(settings.n_jobs, settings.verbose) as context:
        incomplete = _incomplete_rows(context, source, settings)
        return earlier.each(grown)


def _incomplete_rows(context: core.Context, source: Source, settings: Settings) -> Sample | None:
    if (incomplete := source.incomplete_rows(context)) is not None:
        settings.refuse_conflicts(MISSING_TARGETS)
    return incomplete


def _learn(
    context: core.Context,
    source: Source,
    layer: Layer,
    settings: Settings,
    splits: list[Split],
    turn: int,
) -> tuple[Learned | None, Outcome | None]:
    """Of one draw. A stream has no outcome yet, and a loss that needs passes keeps no moments."""
    summary, request = source.summary, settings.request
    incomplete = _incomplete_rows(context, source, settings)
    sample = layer._sample_from(context, source, always=settings.needs_sample)

    def feasible_shape(width: int) -> core.Shape:
        shape = _shape(summary.rows, width, summary, incomplete)
        _require_room(request, shape, len(splits))
        core.require_feasible(request, shape)
        return shape

    shape = feasible_shape(layer._width_for(summary, sample))
    drawn_from = sample
    if sample and layer._will_see_targets:
        drawn_from = replace(for_drawing(sample, settings.loss), turn=turn)
    feature_map = layer._map_for(context, summary, drawn_from)
    del drawn_from
    distinct = sample.index.distinct_among(summary.rows) if sample else summary.rows
    sample = sample.thinned() if sample and settings.needs_sample else None

    if feature_map.width != shape.width:
        shape = feasible_shape(feature_map.width)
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
        return learn(precisions[0]), None
    held_rows = summary.rows if summary.rows < feature_map.width else None
    data = training_data(
        feature_map, summary, held_rows, sample, incomplete, source.dataset(), splits
    )
    planned = PlannedFit(context, settings, data, precisions, summary.targets)
    outcome = planned.solve(learned := learn(precisions[0]), passes=source.passes())
    while finer := outcome.next_precision:
        del learned, outcome  # frees one Gram matrix before the next is made
        outcome = planned.solve(learned := learn(finer))
    return None if settings.needs_passes else learned, outcome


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
