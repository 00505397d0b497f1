"""Rows on a device. Their moments are made there, and only those and the sample reach the core."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import chain
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator

from randnet._data import device_math, inputs
from randnet._data.batch import Batch, Reader
from randnet._data.devices import Device, to_host
from randnet._data.inputs import FloatArray, IndexArray
from randnet._data.sample import Sample, capacity_for
from randnet._data.source import Source
from randnet._data.splits import Split
from randnet._data.targets import Classes
from randnet._graph.operations import Operation
from randnet._runtime import core
from randnet._runtime.compatibility import DEVICE, MISSING_TARGETS, SPLITTER, refuse_conflicts
from randnet._runtime.parameters import is_integer

_PANEL = 1024  # columns of G at once, of which only those below the diagonal are multiplied
_PROBE = 32  # rows or columns on which the device's rounding is measured


def read_anywhere(
    reader: Reader,
    operations: Callable[[Operation], Operation],
    owner: Any,
    X: Any,
    y: Any,
    weights: Any,
    groups: Any = None,
    reset: bool = True,
) -> Source:
    """As `reader.read`. The targets and weights of rows on a device are checked on the host.

    `operations` are those of the layer, which need not be drawn until the moments are asked for.
    """
    if (device := Device.of(X)) is None:
        return reader.read(owner, X, y, weights, groups, reset=reset)
    device_math.require_device_path(device, reader.form)
    if groups is not None:
        refuse_conflicts(DEVICE, "groups")
    if "int64" not in device.dtypes:
        raise ValueError(
            f"X is on the device {device.place}, and without 64-bit integers a fit needs it as a "
            "NumPy array."
        )
    column = inputs.check_inputs(owner, device.stand_in(X), reset=reset)[:, :1]
    y, weights = device.beside(y, "y"), device.beside(weights, "sample_weight")
    rest = reader.read(BaseEstimator(), column, y, weights)
    if rest.is_incomplete is not None:
        refuse_conflicts(DEVICE, MISSING_TARGETS)
    draft = DeviceBatch(
        rest.summary, rest.is_whole, device, X, rest, operations, fading=rest.fading
    )
    with device.computing(), np.errstate(over="ignore"):  # the check below names that cause
        statistics = reduce(add, draft.block_statistics())
    ends = np.array([statistics.minimum, statistics.maximum])
    core.checked_statistics(core.Context(1), core.Dataset(core.Rows(ends), core.Rows(np.eye(2))))
    summary = replace(rest.summary, columns=inputs.columns_of(owner), statistics=statistics)
    return replace(draft, summary=summary)


@dataclass(frozen=True, eq=False)
class DeviceBatch(Source):
    device: Device
    X: Any
    rest: Batch  # the targets and weights, beside a column of zeros
    operations: Callable[[Operation], Operation]  # the layer's

    def through(self, operations: Callable[[Operation], Operation]) -> Source:
        return replace(self, operations=operations)

    @cached_property
    def _rows(self) -> IndexArray:
        return self.rest.positions(np.arange(self.summary.rows))

    @cached_property
    def _weights(self) -> FloatArray:
        weights = self.rest.weights
        return np.ones(len(self._rows)) if weights is None else weights[self._rows]

    def _blocks(self, width: int) -> Iterator[tuple[slice, Any]]:
        return self.device.blocks(self.X, width, self.rest.kept)

    def _targets(self, part: slice, dtype: Any) -> Any:
        y, targets = self.rest.y[self._rows[part]], self.summary.targets
        if not isinstance(targets, Classes):
            return self.device.put(y.toarray() if sparse.issparse(y) else y.astype(float), dtype)
        is_class = self.device.put(y[:, None]) == self.device.put(np.arange(targets.outputs))
        return self.device.xp.astype(is_class, dtype)

    def _centred(self, values: Any, part: slice) -> tuple[FloatArray, Any]:
        """The weighted mean, and the values less it.

        The first row is subtracted first, which keeps the digits of values far from zero.
        """
        xp, weights = self.device.xp, self._weights[part, None]
        shifted = values - values[:1, :]
        mean = xp.sum(self.device.put(weights / weights.sum(), values.dtype) * shifted, axis=0)
        return to_host(values[0, :]).astype(np.float64) + to_host(mean), shifted - mean

    def block_statistics(self) -> Iterator[core.ColumnStatistics]:
        xp = self.device.xp
        for part, block in self._blocks(1):
            self.device.require_finite(block, self._rows[part])
            mean, centred = self._centred(xp.astype(block, self.device.widest), part)
            weights = self.device.put(self._weights[part, None], centred.dtype)
            squares = xp.sum(weights * centred**2, axis=0)
            found = squares, xp.min(block, axis=0), xp.max(block, axis=0)
            yield core.ColumnStatistics(self._weights[part].sum(), mean, *map(to_host, found))

    @cached_property
    def _keys(self) -> NDArray[np.uint64]:
        """The core's row hashes, so that the sample is the same and rows can be forgotten."""
        keys = core.row_keys(self.rest.dataset())  # of the targets alone, since zeros do not count
        for part, block in self._blocks(self.summary.targets.outputs):
            keys[part] += to_host(device_math.row_hashes(self.device, block)).view(np.uint64)
        return keys

    def sample(
        self, context: core.Context, like: Sample | None = None, is_large: bool = False
    ) -> Sample:
        limits, most = self.limits(like), capacity_for(self.X, self.rest.y)
        with self.device.computing():
            index = core.sample_by_keys(self._keys, self.rest.dataset(), limits, most)
            rows = self._rows[index.rows]
            blocks = [to_host(block) for _, block in self.device.blocks(self.X, 1, rows)]
        X = np.concatenate(blocks) if blocks else np.zeros((0, self.summary.inputs), np.float32)
        return Sample(index, self.summary.targets, X, self.rest.y[rows])

    def splits(self, cv: Any) -> list[Split]:
        if cv is not None and not is_integer(cv):
            refuse_conflicts(DEVICE, SPLITTER)
        return super().splits(cv)

    def precisions(self, planned: list[str], is_chosen: bool) -> list[str]:
        offered: list[str] = [name for name in ("float32", "float64") if name in self.device.dtypes]
        if not is_chosen:
            return offered[-1:] if planned == ["float64"] else offered
        if planned[0] not in offered:
            raise ValueError(
                f"On the device {self.device.place}, precision must be among {offered}."
            )
        return planned

    def moments(
        self, context: core.Context, features: core.Features, onto: core.Moments | None = None
    ) -> core.Moments:
        earlier = 0 if onto is None else onto.held_rows
        holds_rows = earlier is not None and earlier + self.summary.rows < features.width
        with self.device.computing():
            first: list[Any] = []
            blocks = self._features(features, first)
            arrays = self._held(blocks) if holds_rows else self._summed(blocks)
            noise = (
                self._feature_noise(context, features, *first)
                if features.precision != "float64"
                else 0
            )
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError(
                "The features are too large for this precision: their squares overflowed. Scale X, "
                "or use precision='float64'."
            )
        weight = self._weights.sum()
        return core.Moments(arrays | {"weight": weight, "rounding": weight * noise})

    def _features(self, features: core.Features, first: list[Any]) -> Iterator[tuple[slice, Any]]:
        """`first` gets the first few rows and their features, on the host."""
        device, layer = self.device, self.operations(Operation(self.summary.inputs))
        dtypes = device.floats_for(self.X), device.floats_of(features.precision)
        transform = device_math.compiled_for(device, layer, *dtypes)
        for part, block in self._blocks(max(features.width, self.summary.targets.outputs)):
            found = transform(block)
            if not first:
                first += [
                    to_host(rows[: min(_PROBE, rows.shape[0]), :]).copy() for rows in (block, found)
                ]
            yield part, found

    def _feature_noise(
        self, context: core.Context, features: core.Features, rows: Any, found: Any
    ) -> float:
        """Measured, since the user's settings may have lowered the precision of the products."""
        exact = core.Features(features.map, "float64").transform(context, core.Rows(rows))
        return float(np.mean((found - exact) ** 2))

    def _held(self, blocks: Iterator[tuple[slice, Any]]) -> dict[str, Any]:
        H = np.concatenate([to_host(block) for _, block in blocks], dtype=np.float64)
        T = self.rest.dataset().targets.read()
        return core.hold_rows(H, T, self._weights, self._keys).to_arrays()

    def _summed(self, blocks: Iterator[tuple[slice, Any]]) -> dict[str, Any]:
        """Each block about its own means, and last the scatter of those means."""
        device, xp = self.device, self.device.xp
        sums: list[Any] = []

        def take_in(H: Any, T: Any, weights: FloatArray) -> None:
            roots = np.sqrt(weights / self.summary.heaviest)[:, None]
            if (roots != 1).any():
                H, T = (device.put(roots, rows.dtype) * rows for rows in (H, T))
            width = H.shape[1]
            panels = (
                H[:, k : min(k + _PANEL, width)].T @ H[:, k:] for k in range(0, width, _PANEL)
            )
            parts = chain([xp.sum(T * T, axis=0), _cross(xp, H, T)], panels)
            for k, part in enumerate(parts):
                if k == len(sums):
                    sums.append(xp.zeros_like(part, dtype=device.widest))
                sums[k] += xp.astype(part, device.widest, copy=False)

        means, weights, error = [], [], None
        for part, H in blocks:
            (of_H, H), (of_T, T) = (
                self._centred(v, part) for v in (H, self._targets(part, device.widest))
            )
            take_in(H, T, self._weights[part])
            means.append((of_H, of_T))
            weights.append(self._weights[part].sum())
            error = _product_error(H) if error is None else error
        of_H, of_T = map(np.array, zip(*means, strict=True))
        between = core.hold_rows(of_H, of_T, np.array(weights), [0] * len(weights)).to_arrays()
        H, T = (device.put(between[name], device.widest) for name in ("features", "targets"))
        take_in(H, T, between["weights"])
        squares, cross, *panels = (
            self.summary.heaviest * to_host(part).astype(float) for part in sums
        )
        variance = np.concatenate([panel.diagonal() for panel in panels]).mean()
        assert error is not None
        return {
            "feature_mean": between["feature_mean"],
            "target_mean": between["target_mean"],
            "target_squares": squares,
            "cross": cross,
            "gram": np.concatenate([row[k:] for panel in panels for k, row in enumerate(panel)]),
            "residue": error * variance,
        }


def _cross(xp: Any, H: Any, T: Any) -> Any:
    """H'T in the type of H, since most GPUs multiply float64 slowly. T is scaled into its range."""
    if H.dtype == T.dtype:
        return H.T @ T
    peaks = xp.max(xp.abs(T), axis=0) + 1e-300
    return xp.astype(H.T @ xp.astype(T / peaks, H.dtype), T.dtype) * peaks


def _product_error(H: Any) -> float:
    """The norm of the error in H'H, from a corner of it, as a share of its mean diagonal."""
    some = H[:, : min(_PROBE, H.shape[1])]
    values = to_host(some)
    if values.dtype == np.float64:
        return 0
    exact = values.T.astype(np.float64) @ values
    error = np.sqrt(np.mean((to_host(some.T @ some) - exact) ** 2) * 4 * H.shape[1])
    return float(max(error / (exact.diagonal().mean() or 1), 1e-6))
