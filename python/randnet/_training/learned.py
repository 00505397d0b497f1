"""All that a model has learned from its rows. These values add and subtract, and never change."""

from dataclasses import dataclass, replace

import numpy as np

from randnet._data.batch import Batch
from randnet._data.inputs import FloatArray
from randnet._data.sample import Sample
from randnet._data.source import Source
from randnet._data.targets import Calibration, Classes, Targets, Values
from randnet._runtime import core, warn
from randnet._training.spread import Spread


@dataclass(frozen=True, eq=False)
class Choice:
    """What a fit on groups or windows chose. Its sample knows neither, so later solves keep it."""

    penalty: str | None
    alpha: float
    rank: int
    link_scale: float
    calibration: Calibration | None
    spread: Spread | None = None


@dataclass(frozen=True, eq=False)
class Learned:
    features: core.Features
    targets: Targets
    moments: core.Moments
    rows: int
    totals: FloatArray  # the weight of each class
    sample: Sample | None
    declared: Targets | None = None  # classes that stay even while they have no rows
    choice: Choice | None = None
    rescales: bool = False  # as in Settings; a model from before that goes on as it began

    @classmethod
    def of(
        cls, source: Source, features: core.Features, moments: core.Moments, sample: Sample | None
    ) -> "Learned":
        summary = source.summary
        return cls(features, summary.targets, moments, summary.rows, summary.totals, sample)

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
        )
        return total.declare(b.declared)._without_empty_classes()

    def subtract(self, context: core.Context, batch: Batch) -> "Learned":
        known, given = self.targets, batch.summary.targets
        if known.union(given).outputs > known.outputs:
            name = np.setdiff1d(given.names, known.names).tolist()[0]
            raise ValueError(f"These rows cannot be removed: the model has no class {name!r}.")
        batch = batch.recoded(known)
        summary, sample = batch.summary, self.sample
        moments, rows, left, index, is_swamped = core.forget(
            context,
            self.features,
            self.moments,
            (self.rows, np.append(self.totals, self.moments.weight)),
            *self.sampled(),
            [repr(name) for name in known.names[: len(self.totals)].tolist()],
            isinstance(known, Values),
            batch.dataset(),
            (summary.rows, np.append(summary.totals, summary.statistics.weight)),
        )
        if is_swamped:
            warn(
                "The rows that were removed varied so much more than those that remain that "
                "rounding may have spoiled the model. Fit it again on the rows that remain."
            )
        if sample is not None and index is not None:
            sample = replace(sample, index=index).taken(index.rows)
        rest = replace(self, moments=moments, rows=rows, totals=left[:-1], sample=sample)
        return rest._without_empty_classes()

    def sampled(self) -> tuple[core.SampleIndex | None, core.Dataset | None]:
        return (self.sample.index, self.sample.dataset()) if self.sample else (None, None)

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
