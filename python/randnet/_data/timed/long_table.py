"""Long tables, which have a row for each series and time: into collections, and back."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from randnet._data import frames
from randnet._data.frames import Frame
from randnet._data.inputs import FloatArray
from randnet._data.timed.clock import DAY, Clock, Integers, Times
from randnet._data.timed.collection import Collection
from randnet._data.timed.covariates import Covariate, read_column, varies
from randnet._data.timed.rows import SortedRows, series_of
from randnet._runtime import core, warn
from randnet._state.fields import fitted_state, stored
from randnet._state.kinds import TEXT, list_of, nested

_MOST_COVARIATES = 256
_DATES_FOR_RULE = 50_000


class Keys(NamedTuple):
    """The names of the columns. Without the first, a table is one series."""

    id_col: str
    time_col: str
    target_col: str


def frame_of(X: Any, keys: Keys) -> Frame | None:
    """IDs in pandas' index count as a column."""
    if isinstance(X, dict) and keys.time_col in X:
        raise ValueError("A long table must be a DataFrame, not a dict. Pass pandas.DataFrame(X).")
    has_ids_in_index = keys.id_col in getattr(getattr(X, "index", None), "names", ())
    return frames.as_frame(X.reset_index() if has_ids_in_index and keys.id_col not in X else X)


def _named_by_texts(frame: Frame) -> Frame:
    return frame.rename({name: str(name) for name in frame.columns if not isinstance(name, str)})


def _require(frame: Frame, names: Sequence[str], role: str) -> None:
    if absent := [name for name in names if name not in frame.columns]:
        raise ValueError(f"{role} lacks the columns {absent[:10]}; it has {frame.columns[:20]}.")
    if len(frame) == 0:
        raise ValueError(f"{role} has no rows.")


def _sorted_rows(frame: Frame, keys: Keys) -> SortedRows:
    if keys.id_col in frame.columns:
        codes, names = series_of(frame.get_column(keys.id_col))
    else:
        codes, names = np.zeros(len(frame), np.int32), [keys.target_col]
    try:
        return SortedRows.of(codes, names, Times.of(frame.get_column(keys.time_col)))
    except ValueError as error:
        if keys.id_col not in frame.columns and "more than once" in str(error):
            error.args = (
                f"{error} If the table has several series, name their column by id_col=.",
            )
        raise


def _targets(column: nw.Series[Any]) -> FloatArray:
    if frames.is_plain(column.dtype):
        values = np.asarray(column.cast(nw.Float64).to_numpy())
    else:
        values, reading, _ = read_column(column)
        if reading.meaning not in ("numbers", "empty"):
            raise ValueError(
                f"The column {column.name!r} must hold numbers, not {reading.meaning}."
            )
    if max(np.fmax.reduce(values), -np.fmin.reduce(values)) > core.LARGEST_VALUE:
        raise ValueError(
            f"The column {column.name!r} has infinite or huge values. Set them to NaN."
        )
    return values


@fitted_state
class Layout:
    """How a model reads long tables."""

    id_col: str = stored(TEXT)
    time_col: str = stored(TEXT)
    target_col: str = stored(TEXT)
    clock: Clock = stored(nested(Clock))
    covariates: list[Covariate] = stored(list_of(nested(Covariate)))

    @property
    def keys(self) -> Keys:
        return Keys(self.id_col, self.time_col, self.target_col)

    def of_kind(self, is_constant: bool) -> list[Covariate]:
        return [one for one in self.covariates if one.is_constant == is_constant]

    def width(self, is_constant: bool) -> int:
        return sum(one.width for one in self.of_kind(is_constant))

    def known(self, names: Sequence[str]) -> NDArray[np.bool_]:
        """For each column of a collection's covariates, whether it is of one of these."""
        if unknown := sorted(set(names) - {one.name for one in self.covariates}):
            raise ValueError(f"{unknown} are not among the covariates of X.")
        varying = self.of_kind(False)
        return np.repeat(
            np.array([one.name in names for one in varying], bool), [one.width for one in varying]
        )


class LongTable:
    def __init__(self, frame: Frame, keys: Keys) -> None:
        _require(frame, keys[1:], "X")
        self.frame = _named_by_texts(frame)
        self.keys, self.rows = keys, _sorted_rows(frame, keys)

    def clock(self, step: Any) -> Clock:
        return self.rows.clock() if step == "auto" else Clock.given(step)

    def cutoffs(self, clock: Clock, windows: int, horizon: int) -> Integers:
        """For each series, the first time of the last `windows` horizons."""
        firsts, lengths, _ = self.rows.on_grid(clock)
        ends = firsts + clock.size * lengths
        if self.rows.times.local is not None:
            ends[:] = ends.max()
        if windows * horizon >= int((ends - firsts).max() // clock.size):
            raise ValueError(
                f"{windows:,} horizons of {horizon:,} steps leave no rows to fit on, since the "
                f"longest series has {lengths.max():,} steps. Lower n_windows."
            )
        return ends - clock.size * windows * horizon

    def before(self, clock: Clock, cutoffs: Integers) -> "LongTable":
        is_early = np.empty(len(self.frame), bool)
        is_early[self.rows.order] = clock.counts(self.rows.times) < cutoffs.repeat(
            np.diff(self.rows.starts)
        )
        return LongTable(self.frame[np.flatnonzero(is_early)], self.keys)

    def layout(self, clock: Clock) -> Layout:
        places = self.rows.order, self.rows.starts[:-1]
        names = sorted(set(self.frame.columns) - set(self.keys))
        covariates = [Covariate.fitted(self.frame.get_column(name), *places) for name in names]
        layout = Layout(*self.keys, clock, covariates)
        if layout.width(False) > _MOST_COVARIATES:
            raise ValueError(
                f"The covariates that vary make {layout.width(False):,} columns, with one for each "
                f"level, but may make {_MOST_COVARIATES}. Drop some."
            )
        return layout

    def collection(self, layout: Layout) -> Collection:
        names = [one.name for one in layout.covariates]
        _require(self.frame, names, "X")
        if unknown := sorted(set(self.frame.columns) - {*names, *self.keys}):
            warn(f"The columns {unknown[:10]} of X were not in fit, and are ignored.")
        rows, times = self.rows, self.rows.times
        firsts, lengths, places = rows.on_grid(layout.clock)
        widths = layout.width(False), layout.width(True), int(times.zone is not None)
        found = Collection.empty(rows.names, firsts, lengths, *widths)
        found.values[places] = _targets(self.frame.get_column(self.keys.target_col))[rows.order]
        if times.zone is not None and times.local is not None:
            found.offsets[places, 0] = (times.local - times.ticks) / (DAY // 24)
        filled = [0, 0]
        for one in layout.covariates:
            values = one.encoded(self.frame.get_column(one.name))[rows.order]
            own = slice(filled[one.is_constant], filled[one.is_constant] + one.width)
            filled[one.is_constant] += one.width
            if one.is_constant:
                found.constants[:, own] = np.nan_to_num(np.fmax.reduceat(values, rows.starts[:-1]))
                self._check_constant(one, values)
            else:
                found.covariates[places, own] = values
        return found

    def _check_constant(self, covariate: Covariate, values: NDArray[Any]) -> None:
        if covariate.levels is None and varies(values, self.rows.starts[:-1]).any():
            warn(
                f"The covariate {covariate.name!r} varies in a series, but did not in fit, so its "
                "changes are ignored. Fit again to learn them."
            )

    def plans(
        self, future: Any, layout: Layout, ends: Integers, horizon: int
    ) -> tuple[NDArray[np.bool_], NDArray[Any]]:
        """Which covariates `future` has, and all as series x steps x columns from `ends` on."""
        frame = frame_of(future, self.keys)
        if frame is None:
            raise ValueError(f"future must be a table like X, not a {type(future).__name__}.")
        frame = _named_by_texts(frame)
        _require(frame, [name for name in self.keys[:2] if name in self.frame.columns], "future")
        if unknown := sorted(
            set(frame.columns) - {*self.keys, *(c.name for c in layout.covariates)}
        ):
            warn(f"The columns {unknown[:10]} of future were not in fit, and are ignored.")
        rows, clock = _sorted_rows(frame, self.keys), layout.clock
        if (rows.times.zone is None) != (self.rows.times.zone is None):
            raise ValueError("The times of X and future must both have a zone, or both have none.")
        numbers = {str(name): k for k, name in enumerate(self.rows.names)}
        series = np.repeat(
            [numbers.get(str(name), -1) for name in rows.names], np.diff(rows.starts)
        )
        steps, rests = np.divmod(clock.counts(rows.times) - ends[series], clock.size)
        is_used = (series >= 0) & (rests == 0) & (steps >= 0) & (steps < horizon)
        is_used &= ~clock.are_outside_week(rows.times)
        places = series[is_used], steps[is_used]
        is_given = np.zeros((len(ends), horizon), bool)
        is_given[places] = True
        if not is_given.all():
            k, step = np.argwhere(~is_given)[0]
            time = self.times(clock, ends[k : k + 1] + step * clock.size, k[None]).item(0)
            raise ValueError(
                f"future lacks the time {time} of series {self.rows.names[k]!r}. It needs the "
                f"{horizon} steps after each series' last row in X."
            )
        parts, names = [np.zeros((len(ends), horizon, 0), np.float32)], []
        for one in layout.of_kind(False):
            parts.append(np.full((len(ends), horizon, one.width), np.nan, np.float32))
            if one.name in frame.columns:
                parts[-1][places] = one.encoded(frame.get_column(one.name))[rows.order][is_used]
                names.append(one.name)
                if np.isnan(parts[-1]).any():
                    warn(f"future has missing values of {one.name!r}, which count as its last one.")
        return layout.known(names), np.concatenate(parts, axis=2)

    def times(
        self, clock: Clock, counts: Integers, series: Integers, name: str = ""
    ) -> nw.Series[Any]:
        """In the type of the table's own, or as dates and times if those were texts or objects."""
        times, lasts = self.rows.times, self.rows.starts[1:] - 1
        like = times.taken(np.append(lasts, np.arange(min(lasts[-1], _DATES_FOR_RULE))))
        ticks, are_local = clock.times_at(counts, like, series)
        values = ticks if times.local is None else ticks.view("M8[us]")
        found = nw.new_series(name or self.keys.time_col, values, backend=self.frame.implementation)
        if times.zone is not None and are_local:
            found = found.dt.replace_time_zone(times.zone)
        elif times.zone is not None:
            found = found.dt.replace_time_zone("UTC").dt.convert_time_zone(times.zone)
        dtype = self.frame.schema[self.keys.time_col]
        is_kept = frames.is_time(dtype) or dtype == nw.Int32
        return found.cast(dtype) if is_kept and found.dtype != dtype else found

    def table(
        self,
        clock: Clock,
        series: Integers,
        times: dict[str, Integers],
        values: dict[str, FloatArray],
    ) -> Any:
        """A row for each of `series`, in the caller's library."""
        columns = [self.times(clock, counts, series, name) for name, counts in times.items()]
        backend = self.frame.implementation
        columns += [
            nw.new_series(name, one.ravel(), backend=backend) for name, one in values.items()
        ]
        if self.keys.id_col in self.frame.columns:
            rows = self.rows.starts[:-1]
            rows = rows if isinstance(self.rows.order, slice) else self.rows.order[rows]
            ids = self.frame.get_column(self.keys.id_col)[rows[series]]
            columns.insert(0, nw.maybe_reset_index(ids))
        return columns[0].to_frame().with_columns(columns[1:]).to_native()
