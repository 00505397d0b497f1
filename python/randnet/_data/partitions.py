"""Dask collections as aligned blocks of whole rows, and sums over those. It needs Dask."""

import re
from collections.abc import Callable
from functools import cache, partial, reduce
from itertools import pairwise
from typing import Any

import dask.array as da
import numpy as np
from dask.base import compute, is_dask_collection
from dask.delayed import delayed
from scipy import sparse

from randnet._data.batch import NoWeightError

Partition = tuple[Any, Any, Any]  # of X, y and the weights

# A worker holds this many results at once to add them.
_FAN_IN = 4


class CutDifferentlyError(ValueError):
    pass


def blocks_of(table: Any, dimensions: tuple[int, ...], name: str = "X") -> list[Any]:
    """One delayed block of whole rows for each partition."""
    if not (is_dask_collection(table) and getattr(table, "ndim", None) in dimensions):
        raise ValueError(
            f"{name} must be a Dask array or DataFrame of {' or '.join(map(str, dimensions))} "
            f"dimensions; got {type(table).__name__} of {getattr(table, 'ndim', 0)}."
        )
    if isinstance(table, da.Array) and table.ndim > 1:
        table = table.rechunk(dict.fromkeys(range(1, table.ndim), -1))
    # Optimised apart, X and y would each read their source, and might be partitioned differently.
    blocks = table.to_delayed(optimize_graph=False)
    return list(blocks.ravel() if isinstance(table, da.Array) else blocks)


def _known_lengths(table: Any) -> tuple[int, ...] | None:
    known = isinstance(table, da.Array) and not np.isnan(table.shape[0])
    return table.chunks[0] if known else None


def _lengths(table: Any, blocks: list[Any]) -> tuple[int, ...]:
    """It costs a pass if they are unknown."""
    return _known_lengths(table) or compute(*(block.shape[0] for block in blocks))


def _shuffles(blocks: list[Any]) -> set[str]:
    """The steps behind these blocks that give their rows in no fixed order."""
    names = {key[0] for key in blocks[0].dask if isinstance(key, tuple)}
    return {name for name in names if re.search("diskshuffle|p2p", str(name))}


def aligned_partitions(
    X: Any, y: Any, weights: Any, dimensions: tuple[int, ...], measure: bool
) -> list[Partition]:
    """y and the weights are cut where X is. Unknown lengths are trusted, unless `measure`."""
    blocks = blocks_of(X, dimensions)
    lengths = cache(partial(_lengths, X, blocks))

    def aligned(other: Any, name: str) -> list[Any]:
        if other is None or np.isscalar(other):
            return [other] * len(blocks)
        if not is_dask_collection(other):
            other = other.tocsr() if sparse.issparse(other) else np.asarray(other)
            return _recut([other], other.shape[:1], lengths(), name, _cut)
        theirs = blocks_of(other, (1, 2), name)
        if _shuffles(blocks) != _shuffles(theirs):
            raise ValueError(
                f"X and {name} are shuffled apart, as when `.values` is taken of a sorted, merged "
                "or shuffled frame, so their rows may come in different orders. Pass the columns "
                "of one frame, such as frame[names] and frame['y'], or persist the frame first."
            )
        may_agree = _known_lengths(other) in (None, _known_lengths(X))
        if len(theirs) == len(blocks) and may_agree and not measure:
            return theirs  # their lengths are compared as the blocks are read
        return _recut(theirs, _lengths(other, theirs), lengths(), name, delayed(_cut))

    return list(zip(blocks, aligned(y, "y"), aligned(weights, "sample_weight"), strict=True))


def _recut(
    blocks: list[Any],
    theirs: tuple[int, ...],
    ours: tuple[int, ...],
    name: str,
    cut: Callable[..., Any],
) -> list[Any]:
    """From blocks of their lengths to blocks of ours."""
    if sum(ours) != sum(theirs):
        raise ValueError(f"X has {sum(ours)} rows, but {name} has {sum(theirs)}.")
    starts = np.cumsum([0, *theirs])
    result = []
    for first, end in pairwise(np.cumsum([0, *ours])):
        sources = np.flatnonzero((starts[:-1] < end) & (starts[1:] > first))
        pieces = [cut(blocks[k], max(first - starts[k], 0), end - starts[k]) for k in sources]
        result.append(delayed(_join)(pieces))
    return result


def _cut(block: Any, first: int, end: int) -> Any:
    return (block.tocsr() if sparse.issparse(block) else np.asarray(block))[first:end]


def _join(pieces: list[Any]) -> Any:
    if not pieces:
        return np.zeros(0)
    return sparse.vstack(pieces) if sparse.issparse(pieces[0]) else np.concatenate(pieces)


def sum_over(
    read: Callable[..., Any], add: Callable[..., Any], partitions: list[Partition], *shared: Any
) -> Any:
    """The tree is fixed, so the sum has the same bits on any cluster, and if a task is rerun."""
    leaf = delayed(partial(_read_partition, read))
    level = [leaf(number, *partition, *shared) for number, partition in enumerate(partitions)]
    while len(level) > 1:
        groups = (level[first : first + _FAN_IN] for first in range(0, len(level), _FAN_IN))
        level = [delayed(_add_all)(add, group) for group in groups]
    total = level[0].compute()
    if total is None:
        raise ValueError("There are no rows with a non-zero sample weight.")
    return total


def _read_partition(
    read: Callable[..., Any], number: int, X: Any, y: Any, weights: Any, *shared: Any
) -> Any:
    if any(np.shape(other)[:1] not in ((), X.shape[:1]) for other in (y, weights)):
        raise CutDifferentlyError(
            f"In partition {number}, X and y or the weights differ in length."
        )
    try:
        return read(X, y, weights, *shared) if X.shape[0] else None
    except NoWeightError:
        return None
    except ValueError as error:
        raise ValueError(f"In partition {number}: {error}") from error


def _add_all(add: Callable[..., Any], terms: list[Any]) -> Any:
    present = [term for term in terms if term is not None]
    return reduce(add, present) if present else None
