"""The rows of one call: checked, encoded, and viewed by the core without a copy."""

from dataclasses import dataclass, replace

import numpy as np

from randnet._backend import core
from randnet._inputs import FloatArray, IndexArray, Table, checked_statistics
from randnet._targets import Coding, class_totals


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
