"""The rows of one call: checked, encoded, and viewed by the core without a copy."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_consistent_length

from randnet._data import inputs
from randnet._data.cases import EqualSeries
from randnet._data.cells import Cells
from randnet._data.devices import on_host
from randnet._data.inputs import FloatArray, IndexArray, Table
from randnet._data.readings import Reading
from randnet._data.sample import Sample, capacity_for
from randnet._data.source import Source, Sum, Summary, few_largest
from randnet._data.splits import Split, given_splits, splits_in_order
from randnet._data.targets import (
    Classes,
    Targets,
    dataset_of,
    encode_values,
    missing_mask,
    renumbered,
)
from randnet._runtime import core, warn
from randnet._runtime.threads import computing

_WINDOWS = "The rows of X look like overlapping windows of a series, so "
_HELD_OUT_IN_ORDER = (
    "alpha is chosen on runs of consecutive rows; pass cv= to choose them yourself. A model cannot "
    "follow a level out of its training range, so to forecast, use randnet.Forecaster."
)
_HELD_OUT_AT_RANDOM = (
    "a stream will choose too small an alpha. Call fit on the first rows, whose alpha later "
    "batches keep; or to forecast, use randnet.Forecaster."
)


class NoWeightError(ValueError):
    """Every row has a weight of zero."""


@dataclass(frozen=True, eq=False)
class Batch(Source):
    X: Table
    y: Table  # encoded
    weights: FloatArray | None
    kept: IndexArray | None  # the rows with positive weight, unless that is all of them
    groups: Any

    def dataset(self) -> core.Dataset:
        return self._dataset

    @cached_property
    def _dataset(self) -> core.Dataset:
        data = dataset_of(self.X, self.summary.targets, self.y, self.weights)
        return data if self.kept is None else data.select(self.kept)

    def positions(self, rows: IndexArray) -> IndexArray:
        """Where these rows of `dataset()` stand in X."""
        return rows if self.kept is None else self.kept[rows]

    def sample(
        self, context: core.Context, like: Sample | None = None, is_large: bool = False
    ) -> Sample:
        targets = self.summary.targets
        index = core.draw_sample(
            context, self.dataset(), self.limits(like), capacity_for(self.X, self.y, is_large)
        )
        rows = self.positions(index.rows)
        texts = self.X.texts(rows) if is_large and isinstance(self.X, Cells) else frozenset()
        return Sample(index, targets, self.X, self.y, is_large, texts).taken(rows)

    def moments(
        self, context: core.Context, features: core.Features, onto: core.Moments | None = None
    ) -> core.Moments:
        if onto is None:
            return core.accumulate(context, features, self.complete_rows())
        return core.accumulate_to_add(context, features, self.complete_rows(), onto)

    def complete_rows(self) -> core.Dataset:
        if self.is_incomplete is None:
            return self.dataset()
        return self.dataset().select(np.flatnonzero(~self.is_incomplete))

    def summed(
        self, context: core.Context, of: Callable[..., Sum], add: Callable[..., Sum], *more: Any
    ) -> Sum:
        return of(context, self, *more)

    def with_words(self, context: core.Context, readings: Sequence[Reading]) -> Source:
        wider = replace(self, X=self.X.with_words(context, readings))
        columns = self.summary.columns | {"_column_readings": readings}
        statistics = core.checked_statistics(context, wider.dataset())
        return replace(wider, summary=replace(self.summary, columns=columns, statistics=statistics))

    @cached_property
    def is_incomplete(self) -> NDArray[np.bool_] | None:
        """Whether each row of `dataset()` has a missing target; None if no row has one."""
        if (missing := missing_mask(self.y)) is None:
            return None
        found = np.asarray(missing.any(axis=1))[self.positions(np.arange(self.summary.rows))]
        return found if found.any() else None

    def incomplete_rows(self, context: core.Context) -> Sample | None:
        if self.is_incomplete is None:
            return None
        rows, unlimited = np.flatnonzero(self.is_incomplete), core.SampleIndex(1)
        index = core.draw_sample(context, self.dataset().select(rows), unlimited, None)
        everything = Sample(index, self.summary.targets, self.X, self.y)
        return everything.taken(self.positions(rows[index.rows]))

    @cached_property
    def _is_windows(self) -> bool:
        is_array = isinstance(self.X, np.ndarray | EqualSeries)
        is_image = inputs.IMAGES.attribute in self.summary.columns
        return is_array and not is_image and core.are_overlapping_windows(core.Rows(self.X))

    @property
    def has_dependent_rows(self) -> bool:
        return self.groups is not None or self._is_windows

    def splits(self, cv: Any) -> list[Split]:
        if cv is None and self.groups is None and self._is_windows:
            warn(_WINDOWS + (_HELD_OUT_IN_ORDER if self.is_whole else _HELD_OUT_AT_RANDOM))
            rows, columns = self.X.shape
            # The last fifth alone would not do: its level may happen to be the mean of the rest.
            cv = splits_in_order(rows, min(rows // 20, columns + self.summary.targets.outputs))
        if not self.is_whole or (cv is None and self.groups is None):
            return []
        return given_splits(cv, self.X, self.summary.targets, self.y, self.groups, self.kept)

    def recoded(self, targets: Targets) -> "Batch":
        """The same rows, encoded for other targets, which must have every kept row's class."""
        old = self.summary.targets
        totals = targets.rearranged(old, self.summary.totals)
        summary = replace(self.summary, targets=targets, totals=totals)
        return replace(self, summary=summary, y=renumbered(self.y, old, targets))


@dataclass(frozen=True, eq=False)
class Reader:
    """How an estimator reads its rows."""

    encode: Callable[[Any], tuple[Targets, Table]] | None  # None ignores y
    n_jobs: int | None = None
    class_weight: Any = None
    is_whole: bool = True
    form: inputs.Form = inputs.NUMBERS
    half_life: float | None = None
    readings: Sequence[Reading] | None = None  # of a table's columns, if they are settled
    summarises_each_column: bool = True
    check: Callable[[Table, FloatArray | None], None] | None = None  # of encoded y and its weights

    def read(
        self, owner: Any, X: Table, y: Any, weights: Any, groups: Any = None, *, reset: bool = True
    ) -> Batch:
        """Records the columns in `owner` if `reset`, or else compares them with its own.

        A row of zero weight counts as absent, and so do a row whose targets are all missing and a
        class that has no other rows.
        """
        X = inputs.check_inputs(owner, X, reset=reset, form=self.form, readings=self.readings)
        y, weights, groups = (
            on_host(array, name, "Move it to the CPU, where X is.")
            for array, name in [(y, "y"), (weights, "sample_weight"), (groups, "groups")]
        )
        targets, y = self.encode(y) if self.encode else encode_values(np.zeros(X.shape[0], bool))
        check_consistent_length(X, y)
        weights = inputs.check_weights(weights, X.shape[0])
        if self.check is not None:
            self.check(y, weights)
        missing = missing_mask(y)
        if missing is not None and not (is_known := ~missing.all(axis=1)).all():
            if self.is_whole and not is_known.any():
                raise ValueError("Input y contains NaN or missing values, and nothing else.")
            weights = is_known * (1.0 if weights is None else weights)
        fading = None
        if self.half_life is not None:
            weights, fading = core.fade(
                np.ones(X.shape[0]) if weights is None else weights, self.half_life
            )
        if self.class_weight is not None:
            totals = targets.totals(y, weights)
            factors = targets.class_factors(totals, self.class_weight, self.is_whole)
            weights = factors[y] if weights is None else factors[y] * weights
        if weights is not None and not weights.any():
            raise NoWeightError("Sample weights must contain at least one non-zero number.")

        data, kept = dataset_of(X, targets, y, weights), None
        data = data if self.summarises_each_column else data.with_thinned_columns()
        with computing(self.n_jobs, work=math.prod(X.shape) + math.prod(y.shape)) as context:
            if weights is not None and not weights.all():
                core.column_statistics(context, data.select(np.flatnonzero(weights == 0)).inputs)
                kept = np.flatnonzero(weights)
                data = data.select(kept)
            statistics = core.checked_statistics(context, data)
        used = np.ones(1) if weights is None else weights if kept is None else weights[kept]
        totals, columns = targets.totals(y, weights), inputs.columns_of(owner)
        summary = Summary(columns, targets, totals, len(data), few_largest(used), statistics)
        batch = Batch(summary, self.is_whole, X, y, weights, kept, groups, fading=fading)
        return batch if totals.all() else batch.recoded(Classes(targets.names[totals > 0]))
