"""The rows of one call: checked, encoded, and viewed by the core without a copy."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from randnet._backend import core
from randnet._inputs import FloatArray, IndexArray, Table, checked_statistics
from randnet._targets import Coding, add_totals, class_totals


def make_dataset(X: Table, coding: Coding, y: Table, weights: FloatArray | None) -> core.Dataset:
    column = None if weights is None else core.Rows(weights[:, None], "sample_weight")
    return core.Dataset(core.Rows(X), coding.view(y), column)


@dataclass(frozen=True, eq=False)
class Batch:
    X: Table
    coding: Coding
    y: Table  # encoded
    weights: FloatArray | None
    kept: IndexArray | None  # the rows with positive weight, unless that is all of them
    statistics: core.ColumnStatistics  # of the kept rows of X

    @classmethod
    def of(
        cls, context: core.Context, X: Table, coding: Coding, y: Table, weights: FloatArray | None
    ) -> "Batch":
        """A row of zero weight counts as absent, and so does a class that has no other rows."""
        data = make_dataset(X, coding, y, weights)
        kept = None
        if weights is not None and not weights.all():
            if not weights.any():
                raise ValueError("Sample weights must contain at least one non-zero number.")
            core.column_statistics(context, data.select(np.flatnonzero(weights == 0)).inputs)
            kept = np.flatnonzero(weights)
            data = data.select(kept)
        if coding.kind != "classes":
            checked_statistics(context, data.targets, None, "y")
        batch = cls(
            X, coding, y, weights, kept, checked_statistics(context, data.inputs, data.weights, "X")
        )
        present = batch.totals > 0
        return (
            batch if present.all() else batch.recoded(replace(coding, names=coding.names[present]))
        )

    @property
    def rows(self) -> int:
        return int(self.X.shape[0]) if self.kept is None else len(self.kept)

    @property
    def totals(self) -> FloatArray:
        return class_totals(self.coding, self.y, self.weights)

    @property
    def has_equal_weights(self) -> bool:
        if self.weights is None:
            return True
        return bool(np.ptp(self.weights if self.kept is None else self.weights[self.kept]) == 0)

    def dataset(self) -> core.Dataset:
        data = make_dataset(self.X, self.coding, self.y, self.weights)
        return data if self.kept is None else data.select(self.kept)

    def recoded(self, coding: Coding) -> "Batch":
        """In a coding that has the class of every kept row."""
        positions = coding.positions(self.coding)
        if coding.kind != "classes" or np.array_equal(positions, np.arange(len(positions))):
            return replace(self, coding=coding)
        return replace(self, coding=coding, y=np.maximum(positions, 0)[self.y])


@dataclass(frozen=True, eq=False)
class Summary:
    """What the rules for "auto" need to know of rows that are elsewhere. Summaries add."""

    coding: Coding
    rows: int
    totals: FloatArray
    lightest: float  # of the rows' weights
    heaviest: float
    # The fields of core.ColumnStatistics, which cannot leave its process.
    weight: float
    mean: FloatArray
    squares: FloatArray
    minimum: FloatArray
    maximum: FloatArray

    @classmethod
    def of(cls, batch: Batch) -> "Summary":
        weights = np.ones(1) if batch.weights is None else batch.weights[batch.weights > 0]
        found = batch.statistics
        columns = map(np.array, (found.mean, found.squares, found.minimum, found.maximum))
        extremes = float(weights.min()), float(weights.max())
        return cls(batch.coding, batch.rows, batch.totals, *extremes, found.weight, *columns)

    def add(self, other: "Summary") -> "Summary":
        coding, totals = add_totals((self.coding, self.totals), (other.coding, other.totals))
        share = other.weight / (self.weight + other.weight)
        shift = other.mean - self.mean
        return Summary(
            coding,
            self.rows + other.rows,
            totals,
            min(self.lightest, other.lightest),
            max(self.heaviest, other.heaviest),
            self.weight + other.weight,
            self.mean + share * shift,
            self.squares + other.squares + self.weight * share * shift**2,
            np.minimum(self.minimum, other.minimum),
            np.maximum(self.maximum, other.maximum),
        )

    def matches(self, other: "Summary") -> bool:
        """Whether they may be of the same rows."""
        size = np.maximum(-self.minimum, self.maximum)
        return (
            self.rows == other.rows
            and np.array_equal(self.coding.names, other.coding.names)
            and np.allclose(self.totals, other.totals, rtol=1e-9, atol=0)
            and bool(np.all(np.abs(self.mean - other.mean) <= 1e-12 * size))
        )

    def as_batch(self, X: Table, y: Table, weights: FloatArray | None) -> Batch:
        """A batch with the counts and statistics of all the rows, which holds only those given."""
        return _StandIn(X, self.coding, y, weights, None, cast("core.ColumnStatistics", self))


class _StandIn(Batch):
    @property
    def _summary(self) -> Summary:
        return cast("Summary", self.statistics)

    @property
    def rows(self) -> int:
        return self._summary.rows

    @property
    def totals(self) -> FloatArray:
        return self._summary.totals

    @property
    def has_equal_weights(self) -> bool:
        return self._summary.lightest == self._summary.heaviest
