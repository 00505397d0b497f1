"""All that a model has learned from its rows. Values of this type add, subtract, and never change."""

from dataclasses import dataclass, replace

import numpy as np

from randnet._backend import core
from randnet._batch import Batch
from randnet._inputs import FloatArray
from randnet._sample import Sample
from randnet._targets import Coding

_PRECISIONS = ("int16", "float32", "float64")  # ascending


@dataclass(frozen=True, eq=False)
class Learned:
    features: core.Features
    coding: Coding
    moments: core.Moments
    rows: int
    totals: FloatArray  # the weight of each class
    sample: Sample | None
    declared: Coding | None = None  # classes that stay even while they have no rows

    @classmethod
    def of(
        cls, context: core.Context, features: core.Features, batch: Batch, sample: Sample | None
    ) -> "Learned":
        moments = core.accumulate(context, features, batch.dataset())
        return cls(features, batch.coding, moments, batch.rows, batch.totals, sample)

    def declare(self, classes: Coding | None) -> "Learned":
        if classes is None:
            return self
        declared = classes if self.declared is None else self.declared.union(classes)
        return replace(self._recoded(self.coding.union(declared)), declared=declared)

    def add_batch(self, context: core.Context, batch: Batch) -> "Learned":
        sample = None if self.sample is None else Sample.of(context, batch, self.sample.limit)
        moments = core.accumulate_to_add(context, self.features, batch.dataset(), self.moments)
        new = Learned(self.features, batch.coding, moments, batch.rows, batch.totals, sample)
        return self.add(context, new)

    def add(self, context: core.Context, other: "Learned") -> "Learned":
        coding = self.coding.union(other.coding)
        a, b = self._recoded(coding), other._recoded(coding)
        total = Learned(
            min(a.features, b.features, key=lambda features: _PRECISIONS.index(features.precision)),
            coding,
            core.add(context, a.moments, b.moments),
            a.rows + b.rows,
            a.totals + b.totals,
            None if a.sample is None or b.sample is None else a.sample.add(b.sample),
            a.declared,
        )
        return total.declare(b.declared)._without_empty_classes()

    def subtract_batch(self, context: core.Context, batch: Batch) -> "Learned":
        if self.coding.union(batch.coding).outputs > self.coding.outputs:
            names = batch.coding.names[self.coding.positions(batch.coding) < 0].tolist()
            raise ValueError(f"These rows cannot be removed: the model has no class {names[0]!r}.")
        batch = batch.recoded(self.coding)
        totals = self.totals - batch.totals
        rounding = 1e-9 * self.totals
        if np.any(totals < -rounding):
            worst = int(np.argmin(totals + rounding))
            raise ValueError(
                f"These rows cannot be removed: class {self.coding.names.tolist()[worst]!r} has "
                f"weight {batch.totals[worst]:g} in them, but {self.totals[worst]:g} in the model."
            )
        totals[totals <= rounding] = 0
        if batch.statistics.weight > self.moments.weight * (1 + 1e-9):
            raise ValueError(
                f"These rows cannot be removed: they weigh {batch.statistics.weight:g}, but the "
                f"model has learned only {self.moments.weight:g}."
            )
        sample = self.sample
        if sample is not None:
            sample = sample.subtract(Sample.of(context, batch, sample.limit, bounded=False))
        part = core.accumulate_to_subtract(context, self.features, batch.dataset(), self.moments)
        moments = core.subtract(context, self.moments, part)
        rows = max(self.rows - batch.rows, 0)
        rest = replace(self, moments=moments, rows=rows, totals=totals, sample=sample)
        return rest._without_empty_classes()

    def _without_empty_classes(self) -> "Learned":
        kept = self.totals > 0
        if self.declared is not None:
            kept[self.coding.positions(self.declared)] = True
        if kept.all() or not kept.any():
            return self
        return self._recoded(replace(self.coding, names=self.coding.names[kept]))

    def _recoded(self, coding: Coding) -> "Learned":
        sources = self.coding.positions(coding)
        if np.array_equal(sources, np.arange(self.coding.outputs)):
            return replace(self, coding=coding)
        return replace(
            self,
            coding=coding,
            moments=core.rearrange_outputs(self.moments, sources.tolist()),
            totals=np.where(sources >= 0, self.totals[sources], 0),
            sample=None
            if self.sample is None
            else self.sample.recoded(coding.positions(self.coding)),
        )
