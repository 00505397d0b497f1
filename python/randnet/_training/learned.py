"""All that a model has learned from its rows. These values add and subtract, and never change."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from randnet._data.batch import Batch
from randnet._data.inputs import FloatArray
from randnet._data.sample import SAMPLE, Sample
from randnet._data.source import Source
from randnet._data.stored import CLASSES
from randnet._data.targets import Classes, Targets, Values, missing_mask
from randnet._runtime import core, warn
from randnet._state.fields import Field, fitted_state, read_fields, stored, write_fields
from randnet._state.kinds import FLAG, SIZE, array, integer, nested
from randnet._state.sections import Section, Writer
from randnet._training.choice import Choice

_MEANS = {
    "weight": SIZE,
    "rounding": SIZE,
    "residue": SIZE,
    "feature_mean": array("width"),
    "target_mean": array("outputs"),
    "target_squares": array("outputs"),
}
_SUMS = _MEANS | {"gram": array("triangle"), "cross": array("width", "outputs")}
_HELD_ROWS = _MEANS | {
    "features": array("held", "width"),
    "targets": array("held", "outputs"),
    "weights": array("held"),
    "keys": array("held", dtype=np.uint64),
}


def _write_moments(out: Writer, moments: core.Moments) -> dict[str, Any]:
    parts = moments.to_arrays()
    return write_fields(out, SimpleNamespace(**parts), _SUMS if "gram" in parts else _HELD_ROWS)


def _read_moments(owner: Section, key: str) -> core.Moments:
    width = owner.length("width")
    section = owner.section(key).with_scope(triangle=width * (width + 1) // 2)
    return core.Moments(read_fields(section, _SUMS if "gram" in section else _HELD_ROWS))


@fitted_state
class Learned:
    features: core.Features
    targets: Targets
    moments: core.Moments = stored(Field(_read_moments, _write_moments))
    rows: int = stored(integer())
    totals: FloatArray = stored(array("classes").at("class_weights"))  # the weight of each class
    sample: Sample | None = stored(SAMPLE.optional())
    # Classes that stay even while they have no rows.
    declared: Targets | None = stored(CLASSES.at("declared_classes"), default=None)
    # What a fit on groups or windows chose. The sample records neither, so later solves keep it.
    choice: Choice | None = stored(nested(Choice), default=None)
    # As in Settings. A model that was saved before there was rescaling goes on without it.
    rescales: bool = stored(FLAG, default=False)
    # Every row that lacks a target. The moments have only the complete rows.
    incomplete_rows: Sample | None = stored(SAMPLE.at("gaps"), default=None)
    has_faded: bool = stored(FLAG, default=False)

    def _restored(self, section: Section) -> None:
        section.require(np.all(self.totals >= 0), "class_weights", "are negative")
        if self.declared is not None:
            classes = self.targets.names.tolist() if isinstance(self.targets, Classes) else []
            are_known = {*self.declared.names.tolist()} <= {*classes}
            section.require(are_known, "declared_classes", "are not among the classes")
        if (rows := self.incomplete_rows) is not None:
            is_sound = rows.index.is_complete and missing_mask(rows.y) is not None
            problem = "should be all the rows that lack a regression target"
            section.require(is_sound and isinstance(self.targets, Values), "gaps", problem)
        elif self.sample and missing_mask(self.sample.y) is not None:
            section.refuse("sample", "holds NaN, but 'gaps' is missing")

    @classmethod
    def of(
        cls,
        source: Source,
        features: core.Features,
        moments: core.Moments,
        sample: Sample | None,
        incomplete_rows: Sample | None,
    ) -> "Learned":
        summary = source.summary
        parts = features, summary.targets, moments, summary.rows, summary.totals, sample
        return cls(*parts, incomplete_rows=incomplete_rows, has_faded=source.fading is not None)

    @property
    def weight(self) -> float:
        incomplete = self.incomplete_rows.index.weights.sum() if self.incomplete_rows else 0
        return self.moments.weight + float(incomplete)

    def faded(self, context: core.Context, factor: float) -> "Learned":
        least = core.FADED_OUT * self.weight
        sample, incomplete_rows = (
            rows and rows.reindexed(rows.index.faded(factor, least))
            for rows in (self.sample, self.incomplete_rows)
        )
        return replace(
            self,
            moments=core.faded(context, self.moments, factor, least),
            totals=np.maximum(factor * self.totals, np.minimum(self.totals, least)),
            sample=sample,
            incomplete_rows=incomplete_rows if incomplete_rows and len(incomplete_rows.y) else None,
        )

    def declare(self, classes: Targets | None) -> "Learned":
        if classes is None or not isinstance(self.targets, Classes):
            return self
        declared = classes if self.declared is None else self.declared.union(classes)
        return replace(self._recoded(self.targets.union(declared)), declared=declared)

    def add(self, context: core.Context, other: "Learned") -> "Learned":
        targets = self.targets.union(other.targets)
        a, b = self._recoded(targets), other._recoded(targets)
        moments, coarser = core.add_learned(context, a.moments, a.features, b.moments, b.features)
        total = replace(
            a,
            features=coarser,
            moments=moments,
            choice=a.choice or b.choice if a.rows >= b.rows else b.choice or a.choice,
            rows=a.rows + b.rows,
            totals=a.totals + b.totals,
            sample=a.sample and b.sample and a.sample.add(b.sample),
            incomplete_rows=a.incomplete_rows.add(b.incomplete_rows, is_bounded=False)
            if a.incomplete_rows and b.incomplete_rows
            else a.incomplete_rows or b.incomplete_rows,
            has_faded=a.has_faded or b.has_faded,
        )
        return total.declare(b.declared)._without_empty_classes()

    def subtract(self, context: core.Context, batch: Batch) -> "Learned":
        known, given = self.targets, batch.summary.targets
        if known.union(given).outputs > known.outputs:
            name = np.setdiff1d(given.names, known.names).tolist()[0]
            raise ValueError(f"These rows cannot be removed: the model has no class {name!r}.")
        batch = batch.recoded(known)
        sample, incomplete = self.sample, self.incomplete_rows
        moments, rows, left, sampled, lacking, is_swamped = core.subtract_learned(
            context,
            self.features,
            self.moments,
            (self.rows, np.append(self.totals, self.moments.weight)),
            sample.index if sample else None,
            sample.dataset() if sample else None,
            incomplete.index if incomplete else None,
            [repr(name) for name in known.names[: len(self.totals)].tolist()],
            isinstance(known, Values),
            batch.dataset(),
            np.append(batch.summary.totals, batch.summary.weight),
        )
        if is_swamped:
            warn(
                "The rows that were removed varied so much more than those that remain that "
                "rounding may have spoiled the model. Fit it again on the rows that remain."
            )
        sample = sample.reindexed(sampled) if sample and sampled else None
        incomplete = incomplete.reindexed(lacking) if incomplete and lacking else None
        rest = replace(self, moments=moments, rows=rows, totals=left[:-1], sample=sample)
        return replace(rest, incomplete_rows=incomplete)._without_empty_classes()

    def _without_empty_classes(self) -> "Learned":
        kept = self.totals > 0
        if self.declared is not None:
            kept |= np.isin(self.targets.names, self.declared.names)
        is_settled = kept.all() or not kept.any()
        return self if is_settled else self._recoded(Classes(self.targets.names[kept]))

    def _recoded(self, targets: Targets) -> "Learned":
        moments, totals = self.moments, targets.rearranged(self.targets, self.totals)
        if (sources := targets.sources(self.targets)) is not None:
            moments = core.rearrange_outputs(moments, sources.tolist())
        sample = self.sample and self.sample.recoded(targets)
        return replace(self, targets=targets, moments=moments, totals=totals, sample=sample)
