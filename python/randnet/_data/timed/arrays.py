"""Series that are not in a long table: channels side by side, cases of those, or a ragged list."""

from dataclasses import replace
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array

from randnet._data import frames
from randnet._data.devices import on_host
from randnet._data.inputs import FloatArray, check_inputs, dense, set_columns
from randnet._data.timed.clock import Clock, Times
from randnet._data.timed.collection import Collection
from randnet._data.timed.rows import SortedRows
from randnet._runtime import core, warn

LIST = 0  # in place of a number of dimensions
_ADVICE = (
    "For a long table, name its columns by id_col=, time_col= and target_col=, which are "
    "'unique_id', 'ds' and 'y' by default. For channels side by side, pass only numbers, with any "
    "dates as the index."
)


class Arrays(NamedTuple):
    collection: Collection
    dimensions: int
    channels: int
    clock: Clock | None = None  # of an index of dates

    def shaped(self, forecasts: FloatArray) -> FloatArray:
        """From a row for each series to the form of X."""
        if self.dimensions == LIST:
            return forecasts
        cases = forecasts.reshape(-1, self.channels, forecasts.shape[1]).transpose(0, 2, 1)
        return np.asarray({1: cases[0, :, 0], 2: cases[0], 3: cases}[self.dimensions])


def _floats(values: Any) -> FloatArray:
    values = on_host(values, "X")
    values = np.ma.filled(values.astype(float), np.nan) if np.ma.isMaskedArray(values) else values
    options = {"ensure_2d": False, "allow_nd": True, "ensure_all_finite": "allow-nan"}
    found: FloatArray = check_array(values, dtype=np.float64, input_name="X", **options)
    if (np.abs(found) > core.LARGEST_VALUE).any():
        raise ValueError("X has values that are too large to square. Set them to NaN.")
    return found


def _are_series(X: Any, is_fitted_on_list: bool) -> bool:
    if not (isinstance(X, list | tuple) and X and all(np.ndim(one) == 1 for one in X)):
        return False
    return is_fitted_on_list or len(set(map(len, X))) > 1


def _index_of_dates(X: Any) -> Times | None:
    index: Any = getattr(X, "index", None)
    index = index.to_timestamp() if type(index).__name__ == "PeriodIndex" else index
    if type(index).__name__ != "DatetimeIndex":
        return None
    return Times.of(nw.from_native(index.to_series(name="index"), series_only=True))


def read_arrays(owner: Any, X: Any, clock: Clock | None, *, reset: bool, is_list: bool) -> Arrays:
    """Records the channels in `owner` if `reset`. Without a `clock`, an index gives its own."""
    X = on_host(X, "X")
    if _are_series(X, is_list):
        if reset:
            set_columns(owner, {"n_features_in_": 1})
        values = np.concatenate([_floats(one) for one in X])
        return Arrays(Collection.of_arrays(values, list(map(len, X))), LIST, 1)
    dimensions = 2 if frames.as_frame(X) is not None or sparse.issparse(X) else np.ndim(X)
    if dimensions == 3 and not reset:
        cases = _floats(X)
        if cases.shape[2] != owner.n_features_in_:
            raise ValueError(
                f"A history has {cases.shape[1]:,} steps of {cases.shape[2]:,} channels, but the "
                f"model has {owner.n_features_in_:,} channels."
            )
        lengths = np.full(len(cases) * cases.shape[2], cases.shape[1])
        return Arrays(
            Collection.of_arrays(cases.transpose(0, 2, 1).ravel(), lengths), 3, cases.shape[2]
        )

    if reset and isinstance(X, list | tuple) and dimensions == 2 and len(X) < len(X[0]):
        warn(
            f"X is read as {len(X):,} steps of {len(X[0]):,} channels. If its items are series, "
            "pass np.transpose(X)."
        )
    times = _index_of_dates(X)
    X = np.asanyarray(frames.read_targets(X)[0])[:, None] if dimensions == 1 else X
    X = _floats(X) if np.ma.isMaskedArray(X) else X
    try:
        series = _floats(dense(check_inputs(owner, X, reset=reset)))
    except ValueError as error:
        if 'layer="table"' not in str(error):  # advice for the other estimators
            raise
        raise ValueError(f"X has columns of text. {_ADVICE}") from None
    if owner._time_columns:
        raise ValueError(
            f"X has dates or durations in the columns at {owner._time_columns}. {_ADVICE}"
        )
    first = 0
    if times is not None:
        rows = SortedRows.of(np.zeros(len(series), np.int32), ["X"], times)
        clock = clock or rows.clock()
        firsts, lengths, places = rows.on_grid(clock)
        grid = Collection.empty(["X"], firsts, lengths * series.shape[1], 0, 0, 0).values
        grid.reshape(-1, series.shape[1])[places] = series[rows.order]
        series, first = grid.reshape(-1, series.shape[1]), firsts[0]
    steps, channels = series.shape
    found = Collection.of_arrays(series.T.flatten(), np.full(channels, steps))
    return Arrays(
        replace(found, firsts=found.firsts + first), dimensions, channels, times and clock
    )
