"""Series and images as rows of numbers.

An image's row is its pixels. A series' row is its length, then its channels end to end, and then
any number of zeros. Zeros do not count in a row's hash, so a series is the same row among any
others. Series of unequal length make a sparse matrix, so that one long case costs the rest nothing.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.validation import check_array

from randnet._data import frames
from randnet._runtime import core, warn

Shape = list[int]  # of one case

_CHECKED_AT_ONCE = 2**20
_IF_SWAPPED = "If the channels come last, pass np.swapaxes(X, 1, 2), or the transpose of each case."


@dataclass(frozen=True, eq=False)
class EqualSeries:
    """The core reads the values where they lie. Indexing gives rows."""

    series_values: NDArray[Any]  # cases x (channels * length)
    length: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), 1 + self.series_values.shape[1]

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.float32 if self.series_values.dtype == np.float32 else np.float64)

    def __len__(self) -> int:
        return len(self.series_values)

    def __getitem__(self, rows: Any) -> NDArray[Any]:
        values = self.series_values[rows].astype(self.dtype)
        return np.asarray(np.insert(values, 0, self.length, axis=1))


def read_series(X: Any, fitted: Shape | None) -> tuple[Any, Shape]:
    """The rows, and the shape of the longest case."""
    cases, shapes = _cases_of(X, "(cases, length) or (cases, channels, length)", (2, 3))
    channels = channels_of(fitted or shapes[0])
    for number, shape in enumerate(shapes):
        if channels_of(shape) != channels:
            raise ValueError(
                f"Case {number} of X has {channels_of(shape)} channels, but "
                f"{'the series in fit' if fitted else 'case 0'} had {channels}. "
                f"The axes are (cases, channels, length). {_IF_SWAPPED}"
            )
        if not core.SHORTEST_SERIES <= shape[-1] <= core.LONGEST_SERIES:
            raise ValueError(
                f"Case {number} of X is too {'short' if shape[-1] < 100 else 'long'}: its length "
                f"is {shape[-1]}, and must be from {core.SHORTEST_SERIES} to "
                f"{core.LONGEST_SERIES:,}. The axes are (cases, channels, length). {_IF_SWAPPED}"
            )
    longest = max(shapes, key=lambda shape: shape[-1])
    if isinstance(cases, list) and all(shape[-1] == longest[-1] for shape in shapes):
        cases = np.stack([case.reshape(longest) for case in cases])
    remedy = "Fill the gaps, or pass series of unequal length as a list, without padding."
    if not isinstance(cases, list):
        rows = _finite_rows(cases, remedy)
        if fitted is None:
            _warn_of_swapped_axes(cases)
        return EqualSeries(rows, longest[-1]), list(longest)
    is_single = all(case.dtype == np.float32 for case in cases)
    parts = [part for case in cases for part in (case.shape[-1:], case.ravel())]
    values = np.concatenate(parts, dtype=np.float32 if is_single else np.float64)
    sizes = np.array([1 + case.size for case in cases])
    starts = np.append(0, np.cumsum(sizes))
    if not np.isfinite(values).all():
        number = int(np.searchsorted(starts, np.argmin(np.isfinite(values)), "right")) - 1
        _finite_rows(cases[number][None], remedy, number)
    columns = np.arange(len(values)) - np.repeat(starts[:-1], sizes)
    return sparse.csr_array((values, columns, starts), (len(cases), sizes.max())), list(longest)


def nested_series(frame: frames.Frame) -> list[NDArray[Any]] | None:
    """The cases of a table that has a series in each cell, and a channel in each column."""
    if not all(frame.shape) or frames.is_plain(frame.schema.dtypes()[0]):
        return None
    channels = [frames.unpacked(column)[0] for column in frames.native_columns(frame)]
    if np.ndim(channels[0][0]) != 1:
        return None
    cases = []
    for number, cells in enumerate(zip(*channels, strict=True)):
        if len({np.shape(cell) for cell in cells}) > 1:
            raise ValueError(f"The series in row {number} of X differ in length.")
        cases.append(np.array(cells))
    return cases


def _warn_of_swapped_axes(cases: NDArray[Any]) -> None:
    if cases.ndim < 3 or cases.shape[1] <= cases.shape[2]:
        return
    some = cases[:: len(cases) // 32 + 1, :256, :64].astype(np.float64)
    across, along = (np.quantile(np.abs(np.diff(some, axis=axis)), 0.8) for axis in (1, 2))
    if 2 * across < along:
        warn(
            f"X is read as {cases.shape[1]} channels of {cases.shape[2]} steps, but it is smoother "
            f"across the channels than along the steps. {_IF_SWAPPED}"
        )


def channels_of(series: Shape | tuple[int, ...]) -> int:
    return math.prod(series[:-1])


def lengths_of(rows: Any) -> NDArray[Any]:
    """Of series that were just read. Equal ones have one for all."""
    is_equal = isinstance(rows, EqualSeries)
    return np.array([rows.length]) if is_equal else rows.data[rows.indptr[:-1]].astype(np.intp)


def each_series(rows: Any, channels: int) -> Iterator[NDArray[np.float64]]:
    """Its channels end to end, in a matrix of one row."""
    for number in range(rows.shape[0]):
        row = core.Rows(rows[number : number + 1]).read()
        yield row[:, 1 : 1 + channels * int(row[0, 0])]


def read_images(X: Any, fitted: Shape | None) -> tuple[NDArray[Any], Shape]:
    """The rows, and the shape of a case."""
    layouts = "(cases, height, width) or (cases, height, width, channels)"
    cases, shapes = _cases_of(X, layouts, (3, 4))
    wanted = tuple(fitted or shapes[0])
    for number, shape in enumerate(shapes):
        if with_channels(shape) != with_channels(wanted):
            raise ValueError(
                f"Case {number} of X has the shape {shape}, but "
                f"{'the images in fit' if fitted else 'case 0'} had {wanted}. Images must agree in "
                "height, width and channels, in that order."
            )
    if min(wanted[:2]) < core.SMALLEST_IMAGE:
        raise ValueError(
            f"Case 0 of X is too small: its sides are {wanted[:2]}, and must be at least "
            f"{core.SMALLEST_IMAGE}. If the channels come first, pass np.moveaxis(X, 1, -1)."
        )
    if (channels := with_channels(wanted)[2]) > core.MOST_IMAGE_CHANNELS:
        raise ValueError(
            f"Case 0 of X has {channels} channels, and may have {core.MOST_IMAGE_CHANNELS}. The "
            "axes are (cases, height, width, channels)."
        )
    if isinstance(cases, list):
        cases = np.stack([case.reshape(wanted) for case in cases])
    return _finite_rows(cases, "Fill such pixels first."), list(wanted)


def with_channels(image: Shape | tuple[int, ...]) -> tuple[int, ...]:
    return (*image, 1)[:3]


def _cases_of(X: Any, layouts: str, dimensions: tuple[int, int]) -> tuple[Any, list[Any]]:
    """One array and the shape that its cases share, or a list of cases and the shape of each."""
    if sparse.issparse(X):
        raise TypeError("This layer does not take sparse matrices. Pass X.toarray().")
    if not isinstance(X, list | tuple):
        X = np.asanyarray(X)
        if X.dtype != object or X.ndim != 1:
            if X.ndim not in dimensions or X.size == 0:
                raise ValueError(f"X must have the shape {layouts}, but has {X.shape}.")
            return _numbers(X, "X"), [X.shape[1:]]
    if len(X) == 0:
        raise ValueError("X has no cases.")
    cases = [_numbers(case, f"Case {number} of X") for number, case in enumerate(X)]
    for number, case in enumerate(cases):
        if case.ndim + 1 not in dimensions or 0 in case.shape[:-1]:
            raise ValueError(f"X must be {layouts}, but case {number} has the shape {case.shape}.")
    return cases, [case.shape for case in cases]


def _numbers(values: Any, name: str) -> NDArray[Any]:
    if type(values) is np.ndarray and frames.core_reads(values.dtype):
        return values
    if frames.as_frame(values) is not None:
        raise ValueError(f"{name} is a table, whose axes are ambiguous. Pass a NumPy array.")
    try:
        if isinstance(values, np.ma.MaskedArray):
            values = np.ma.filled(values.astype(np.float64), np.nan)
        array = np.asarray(values)
        if array.dtype.kind in "mMUS":
            raise ValueError(f"it has the type {array.dtype}")
        options = {"ensure_2d": False, "allow_nd": True, "ensure_min_samples": 0}
        array = check_array(array, ensure_all_finite=False, ensure_min_features=0, **options)
    except (ValueError, TypeError) as error:
        raise ValueError(f"{name} is not an array of real numbers: {error!s:.200}") from None
    return np.asarray(array, None if frames.core_reads(array.dtype) else np.float64)


def _finite_rows(cases: NDArray[Any], remedy: str, first: int = 0) -> NDArray[Any]:
    rows = cases.reshape(len(cases), -1)
    step = max(_CHECKED_AT_ONCE // rows.shape[1], 1)
    for top in range(0, len(rows) if rows.dtype.kind == "f" else 0, step):
        if not (is_finite := np.isfinite(rows[top : top + step])).all():
            number, place = np.argwhere(~is_finite)[0]
            fault = "NaN" if np.isnan(rows[top + number, place]) else "infinity"
            where = [int(index) for index in np.unravel_index(place, cases.shape[1:])]
            raise ValueError(f"Case {first + top + number} of X has {fault} at {where}. {remedy}")
    return rows
