"""A bounded sample of the training rows, for choosing alpha, calibrating and drawing layers.

The core decides which rows it holds; see cpp/data/sample_index.hpp. They keep their own dtype.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
from scipy import sparse

from randnet._data.cells import Texts
from randnet._data.inputs import IndexArray, Table
from randnet._data.stored import CLASS_NUMBERS, TABLE, read_table
from randnet._data.targets import Classes, Targets, Values, dataset_of, missing_mask, renumbered
from randnet._runtime import core
from randnet._state.fields import Field, read_fields, write_fields
from randnet._state.kinds import SIZE, array, integer
from randnet._state.sections import Section, Writer


def capacity(columns: int) -> int:
    """About 32 MB of float64, but enough rows to compare alphas."""
    return min(max(2**22 // columns, 1024), 8192)


def capacity_for(X: Table, y: Table, is_large: bool = False) -> int:
    columns = int(X.shape[1] + (1 if y.ndim == 1 else y.shape[1]))
    return min(max(2**23 // columns, 2048), 65536) if is_large else capacity(columns)


def _stack(a: Table, b: Table) -> Table:
    if not (sparse.issparse(a) or sparse.issparse(b)) and a.shape[1:] == b.shape[1:]:
        return np.concatenate([a, b])
    parts = (sparse.csr_array(x if sparse.issparse(x) else x.astype(np.float64)) for x in (a, b))
    width = max(a.shape[1], b.shape[1])  # series may differ in length
    widened = [sparse.csr_array((x.data, x.indices, x.indptr), (x.shape[0], width)) for x in parts]
    return sparse.vstack(widened, format="csr")


def _rows_of(table: Table, rows: IndexArray) -> Table:
    return table[rows].tocsr() if sparse.issparse(table) else np.asarray(table[rows])


def _rows_of_both(a: Table, b: Table, rows: IndexArray) -> Table:
    """A stream adds few rows to many, which are then copied only once."""
    are_alike = a.dtype == b.dtype and a.shape[1:] == b.shape[1:]
    if sparse.issparse(a) or sparse.issparse(b) or not are_alike or len(a) == 0:
        return _rows_of(_stack(a, b), rows)
    both, is_new = a.take(rows, axis=0, mode="clip"), rows >= len(a)
    both[is_new] = b[rows[is_new] - len(a)]
    return both


def restored_index(
    targets: Targets,
    y: Table,
    keys: Any,
    weights: Any,
    limit: int,
    own_limits: Any,
    sure_weight: float | None = None,
) -> core.SampleIndex:
    """Format 1 sampled all rows alike, and has no `own_limits`."""
    own = [limit] * targets.strata if own_limits is None else own_limits
    return core.SampleIndex(keys, core.strata_of(targets.view(y)), weights, limit, own, sure_weight)


_INDEX = {
    "keys": array("rows", dtype=np.uint64),
    "weights": array("rows"),
    "limit": integer(0, 2**64 - 1),
    "own_limits": array("strata", dtype=np.uint64).optional(),
    "sure_weight": SIZE.optional(),
}


def _write_sample(out: Writer, sample: "Sample") -> dict[str, Any]:
    tables = write_fields(out, sample, {"X": TABLE, "y": TABLE})
    return write_fields(out, sample.index, _INDEX) | tables | {"columns": sample.X.shape[1]}


def _read_sample(owner: Section, key: str) -> "Sample":
    section = owner.section(key).with_scope()
    targets, feature_map = section.scope["targets"], section.scope["features"].map
    index = read_fields(section, _INDEX)
    section.require(np.all(index["weights"] > 0), "weights", "should be positive")
    if isinstance(targets, Classes):
        y = CLASS_NUMBERS.read(section, "y")
    else:
        y = read_table(section, "y", "outputs", finite=not isinstance(targets, Values))
        section.require(sparse.issparse(y) or not np.isinf(y).any(), "y", "holds infinity")
    columns = integer(1, 2**31 - 1).or_else(feature_map.inputs).read(section, "columns")
    section.require(feature_map.takes(columns), "columns", "do not suit the layer")
    X = read_table(section, "X", columns)
    try:
        return Sample(restored_index(targets, y, **index), targets, X, y)
    except ValueError:
        section.refuse("keys", "should ascend, up to the limit")


# Its parts are read together, because the index is rebuilt from y.
SAMPLE = Field(_read_sample, _write_sample)


@dataclass(frozen=True, eq=False)
class Sample:
    index: core.SampleIndex
    targets: Targets
    X: Table
    y: Table  # encoded
    is_large: bool = False  # a large sample is for drawing a layer; a model keeps it `thinned`
    texts: Texts = frozenset()  # the texts behind a large sample's cells
    # The rest are only for a draw, which may need all rows, with their targets changed as y was.
    source: Any = None
    as_drawn: Callable[[Table], Table] | None = None
    turn: int = 0  # which of a model's draws it is

    def thinned(self) -> "Sample":
        if not self.is_large:
            return self
        nothing = core.SampleIndex(self.targets.strata)
        index = core.add_samples(self.index, nothing, capacity_for(self.X, self.y))
        return Sample(index, self.targets, self.X, self.y).taken(index.rows)

    def taken(self, rows: IndexArray) -> "Sample":
        """Keeps the rows that the index chose, out of all those that it was made from."""
        return replace(self, X=_rows_of(self.X, rows), y=_rows_of(self.y, rows))

    def among(self, rows: IndexArray) -> "Sample":
        """Only these of its rows, which ascend."""
        own, part = self.index, self.taken(rows)
        kept = own.keys[rows], own.weights[rows], own.limit, own.own_limits, own.sure_weight
        return replace(part, index=restored_index(self.targets, part.y, *kept))

    def dataset(self) -> core.Dataset:
        return dataset_of(self.X, self.targets, self.y, self.index.weights)

    def filled(self) -> "Sample":
        """With the mean in place of each missing target, which is good enough to draw a layer."""
        if (missing := missing_mask(self.y)) is None:
            return self
        means = np.ma.average(np.ma.array(self.y, mask=missing), 0, self.index.weights)
        return replace(self, y=np.where(missing, np.ma.filled(means, 0), self.y))

    def reindexed(self, index: core.SampleIndex) -> "Sample":
        """With an index that was made from this one's, and only the rows that it keeps."""
        return replace(self, index=index).taken(index.rows)

    def index_for(self, targets: Targets) -> core.SampleIndex:
        sources = targets.sources(self.targets)
        return self.index if sources is None else self.index.rearranged(sources.tolist())

    def recoded(self, targets: Targets) -> "Sample":
        y = renumbered(self.y, self.targets, targets)
        return replace(self, index=self.index_for(targets), targets=targets, y=y)

    def add(self, other: "Sample", is_bounded: bool = True) -> "Sample":
        targets = self.targets.union(other.targets)
        a, b = self.recoded(targets), other.recoded(targets)
        most = capacity_for(a.X, a.y, a.is_large) if is_bounded else sys.maxsize
        y = _stack(a.y, b.y)
        if sparse.issparse(y) and np.isnan(y.data).any():  # only a dense y can have missing targets
            y = y.toarray()
        index = core.add_samples(a.index, b.index, most)
        X = _rows_of_both(a.X, b.X, index.rows)
        both = replace(a, index=index, X=X, y=_rows_of(y, index.rows))
        if not (texts := list(a.texts | b.texts)):
            return both
        is_held = np.isin([cell for _, cell in texts], both.X)
        return replace(both, texts=frozenset(compress(texts, is_held)))
