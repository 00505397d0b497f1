"""All that a model has learned from its rows. These values add and subtract, and never change."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from randnet._backend import core
from randnet._batch import Batch
from randnet._inputs import FloatArray
from randnet._sample import NOT_LEARNED, Sample
from randnet._settings import PRECISIONS
from randnet._strata import Limits
from randnet._targets import Coding, class_totals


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
        self.coding.union(batch.coding)  # refuses targets of another kind
        sample = self.sample and Sample.of(
            context, batch, self.sample.limits.recoded(self.coding, batch.coding)
        )
        moments = core.accumulate_to_add(context, self.features, batch.dataset(), self.moments)
        new = Learned(self.features, batch.coding, moments, batch.rows, batch.totals, sample)
        return self.add(context, new)

    def add(self, context: core.Context, other: "Learned") -> "Learned":
        coding = self.coding.union(other.coding)
        a, b = self._recoded(coding), other._recoded(coding)
        coarser = max(a, b, key=lambda side: PRECISIONS.index(side.features.precision))
        total = Learned(
            coarser.features,
            coding,
            core.add(context, a._moments_like(coarser), b._moments_like(coarser)),
            a.rows + b.rows,
            a.totals + b.totals,
            None if a.sample is None or b.sample is None else a.sample.add(b.sample),
            a.declared,
        )
        return total.declare(b.declared)._without_empty_classes()

    def _moments_like(self, coarser: "Learned") -> core.Moments:
        """Any row may be subtracted at the coarser precision, so all count its rounding."""
        if self.features.precision == coarser.features.precision or coarser.moments.weight == 0:
            return self.moments
        rounding = coarser.moments.rounding * self.moments.weight / coarser.moments.weight
        if rounding <= self.moments.rounding:
            return self.moments
        return core.Moments(self.moments.to_arrays() | {"rounding": rounding})

    def subtract_batch(self, context: core.Context, batch: Batch) -> "Learned":
        if self.coding.union(batch.coding).outputs > self.coding.outputs:
            names = batch.coding.names[self.coding.positions(batch.coding) < 0].tolist()
            raise ValueError(f"These rows cannot be removed: the model has no class {names[0]!r}.")
        batch = batch.recoded(self.coding)
        weight, totals = self._weights_without(batch)
        sample = self._sample_without(context, batch, weight, totals)
        moments = self._moments_without(context, batch, weight, totals, sample)
        rows = max(self.rows - batch.rows, moments.held_rows or 0) if weight > 0 else 0
        rest = replace(self, moments=moments, rows=rows, totals=totals, sample=sample)
        return rest._without_empty_classes()

    def _weights_without(self, batch: Batch) -> tuple[float, FloatArray]:
        """The weight that is left in all, and in each class. What is only rounding becomes 0."""
        held = np.append(self.totals, self.moments.weight)
        taken = np.append(batch.totals, batch.statistics.weight)
        left = held - taken
        rows = self.rows - batch.rows
        one_row = abs(left[-1]) / rows if rows > 0 else taken[-1] / batch.rows
        # The sums may once have been far larger, and their rounding dates from then.
        rounding = 1e-12 * held + 1e-6 * np.minimum(taken, one_row)
        worst = int(np.argmax(left < -rounding))
        if left[worst] >= -rounding[worst]:
            left[left <= rounding] = 0
            return float(left[-1]), left[:-1]
        if worst < len(self.totals):
            raise ValueError(
                f"These rows cannot be removed: class {self.coding.names.tolist()[worst]!r} has "
                f"weight {taken[worst]:g} in them, but {held[worst]:g} in the model."
            )
        raise ValueError(
            f"These rows cannot be removed: they weigh {taken[-1]:g}, but the model has learned "
            f"only {held[-1]:g}."
        )

    def _sample_without(
        self, context: core.Context, batch: Batch, weight: float, totals: FloatArray
    ) -> Sample | None:
        if self.sample is None:
            return None
        rest = self.sample.subtract(Sample.of(context, batch, self.sample.limits, bounded=False))
        sampled = np.append(class_totals(self.coding, rest.y, rest.weights), rest.weights.sum())
        if np.any(sampled > np.append(totals, weight) * (1 + 1e-6)):
            raise ValueError(NOT_LEARNED)
        return rest if weight > 0 else replace(rest, limits=Limits.none(self.coding))

    def _moments_without(
        self,
        context: core.Context,
        batch: Batch,
        weight: float,
        totals: FloatArray,
        sample: Sample | None,
    ) -> core.Moments:
        """`weight`, `totals` and `sample` are what is left."""
        # Sums that cancel, or become singular, are better made afresh if all rows are at hand.
        all_rows = sample.dataset(self.coding) if sample and sample.is_complete else None
        if all_rows is not None and 0 < len(all_rows) < self.features.width:
            return core.accumulate(context, self.features, all_rows)
        part = core.accumulate_to_subtract(context, self.features, batch.dataset(), self.moments)
        before = self.moments.to_arrays()
        is_exact = "gram" in before and self.features.precision == "float64"
        if weight == 0:
            if "gram" not in before and sample is None:
                core.subtract(context, self.moments, part)  # refuses rows that it does not hold
            elif is_exact and _means_differ(before, part.to_arrays()):
                raise ValueError(NOT_LEARNED)
            return core.subtract(context, part, part)  # no rounding is left to pass for a row

        moments = core.subtract(context, self.moments, part)
        after = moments.to_arrays()
        if self.rows - batch.rows > 1 and _is_swamped(before, after, self.coding, is_exact):
            if all_rows is not None:
                return core.accumulate(context, self.features, all_rows)
            warnings.warn(
                "The rows that were removed varied so much more than those that remain that "
                "rounding may have spoiled the model. Fit it again on the rows that remain.",
                stacklevel=4,
            )
        elif is_exact:
            # A class that was cancelled by other rows than its own leaves a trace in C.
            trace = after["cross"][:, np.flatnonzero((totals == 0) & (self.totals > 0))]
            if np.linalg.norm(trace) > 1e-6 * self.moments.weight * _row_length(before):
                raise ValueError(NOT_LEARNED)
        return moments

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
            sample=self.sample and self.sample.recoded(self.coding, coding),
        )


def _feature_squares(moments: dict[str, Any]) -> FloatArray:
    """The diagonal of G."""
    if "gram" in moments:  # the lower triangle, column by column
        lengths = np.arange(len(moments["feature_mean"]), 0, -1)
        return np.asarray(moments["gram"][np.cumsum(lengths) - lengths])
    features = moments["features"]
    return np.asarray(np.einsum("i,ij,ij->j", moments["weights"], features, features))


def _is_swamped(
    before: dict[str, Any], after: dict[str, Any], coding: Coding, is_exact: bool
) -> bool:
    """Whether sums of squares shrank so far that the rounding of the old ones counts in the new."""

    def shrank(old: FloatArray, new: FloatArray, most: float) -> bool:
        # A column that became constant is harmless if its rounding is small beside the others.
        sound = new * most > old
        typical = np.median(new[sound]) if sound.any() else 0
        return bool(old[~sound].max(initial=0) > most * typical)

    if "gram" not in before:  # held rows are not squared, and lose half as many digits
        for_features = for_targets = 1e20
    elif is_exact:
        for_features = for_targets = 1e10
    else:
        for_features, for_targets = 1e4, 1e8
    return shrank(_feature_squares(before), _feature_squares(after), for_features) or (
        coding.kind in ("value", "values")
        and shrank(before["target_squares"], after["target_squares"], for_targets)
    )


def _row_length(moments: dict[str, Any]) -> float:
    """The root mean square length of a row of features."""
    mean = moments["feature_mean"]
    return float(np.sqrt(abs(_feature_squares(moments).sum()) / moments["weight"] + mean @ mean))


def _means_differ(a: dict[str, Any], b: dict[str, Any]) -> bool:
    return bool(np.linalg.norm(a["feature_mean"] - b["feature_mean"]) > 1e-4 * _row_length(a))
