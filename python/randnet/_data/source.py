"""What training asks of rows, wherever they are: a summary, a bounded sample, and moments."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from randnet._data.inputs import Columns, FloatArray
from randnet._data.readings import Reading
from randnet._data.sample import Sample
from randnet._data.splits import Split
from randnet._data.targets import Targets, add_totals
from randnet._graph.operations import Operation
from randnet._runtime import core

# The sums of a loss over all rows, with these features measured from this origin.
Passes = Callable[[core.Features, FloatArray, core.LossQuery], core.LossSums]
Sum = TypeVar("Sum")


def few_largest(weights: FloatArray) -> FloatArray:
    """Enough distinct weights to tell whether integer sums can take the rows of each apart."""
    return np.unique(weights)[-1 - core.MOST_GROUPED_WEIGHTS :].copy()


@dataclass(frozen=True, eq=False)
class Summary:
    """All that the rules for "auto" need to know. Summaries add."""

    columns: Columns
    targets: Targets
    totals: FloatArray  # the weight of each class
    rows: int
    largest_weights: FloatArray  # see `few_largest`
    statistics: core.ColumnStatistics

    @property
    def inputs(self) -> int:
        return int(self.columns["n_features_in_"])

    @property
    def weight(self) -> float:
        return self.statistics.weight

    @property
    def heaviest(self) -> float:
        return float(self.largest_weights[-1])

    def add(self, other: "Summary") -> "Summary":
        ours, theirs = self.columns, other.columns
        if "_column_kinds" in ours and self.inputs == other.inputs:
            kinds = np.bitwise_or(ours["_column_kinds"], theirs["_column_kinds"]).tolist()
            ours, theirs = (side | {"_column_kinds": kinds} for side in (ours, theirs))
        a, b = ([np.asarray(v).tolist() for v in side.values()] for side in (ours, theirs))
        if a != b:
            raise ValueError(f"The partitions of X differ in their columns: {a} and {b}.")
        return Summary(
            ours,
            *add_totals((self.targets, self.totals), (other.targets, other.totals)),
            self.rows + other.rows,
            few_largest(np.append(self.largest_weights, other.largest_weights)),
            self.statistics + other.statistics,
        )

    def matches(self, other: "Summary") -> bool:
        """Whether they may be of the same rows."""
        return (
            self.rows == other.rows
            and np.array_equal(self.targets.names, other.targets.names)
            and np.allclose(self.totals, other.totals, rtol=1e-9, atol=0)
            and self.statistics.matches(other.statistics)
        )


@dataclass(frozen=True, eq=False)
class Source:
    """`like` and `onto` are what a result will be added to, which may save a source work."""

    summary: Summary
    is_whole: bool  # or else a part of a stream
    # Under a half-life, what the weights of earlier rows are multiplied by when these arrive.
    fading: float | None = field(default=None, kw_only=True)

    def limits(self, like: Sample | None) -> core.SampleIndex:
        """The limits on the keys of the rows that its sample may hold."""
        targets = self.summary.targets
        index = like.index_for(targets) if like else core.SampleIndex(targets.strata)
        return index if self.fading is None else index.faded(1, 0)

    def sample(
        self, context: core.Context, like: Sample | None = None, is_large: bool = False
    ) -> Sample:
        raise NotImplementedError

    def moments(
        self, context: core.Context, features: core.Features, onto: core.Moments | None = None
    ) -> core.Moments:
        """The moments of the complete rows: those that have all of their targets."""
        raise NotImplementedError

    def summed(
        self, context: core.Context, of: Callable[..., Sum], add: Callable[..., Sum], *more: Any
    ) -> Sum:
        """The sum of `of(context, batch, *more)` over batches that together have all the rows."""
        raise NotImplementedError

    def with_words(self, context: core.Context, readings: Sequence[Reading]) -> "Source":
        """The same table, with the coordinates of its texts under these readings' models."""
        raise NotImplementedError

    def through(self, operations: Callable[[Operation], Operation]) -> "Source":
        """The same rows for another layer, which matters if the core does not compute it."""
        return self

    def incomplete_rows(self, context: core.Context) -> Sample | None:
        """All the rows with a missing target, if there are any."""
        return None

    def precisions(self, planned: list[str], is_chosen: bool) -> list[str]:
        """The precisions to try. `planned` suit the core, and `is_chosen` if the user set one."""
        return planned

    def dataset(self) -> core.Dataset | None:
        """Every row, if they are at hand."""
        return None

    def passes(self) -> Passes | None:
        """How a loss reaches the rows again, if they are not at hand."""
        return None

    @property
    def has_dependent_rows(self) -> bool:
        """If so, the sample cannot choose alpha again later."""
        return False

    def splits(self, cv: Any) -> list[Split]:
        """The splits of `dataset()`. Without any, the plan holds out rows of the sample."""
        return []
