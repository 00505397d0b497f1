"""Rows of series and times, in any order, and their places on a grid of steps."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from randnet._data.spellings import folded
from randnet._data.timed.clock import Clock, Integers, Times
from randnet._runtime import warn

_ROWS_AT_ONCE = 2**18
_ROWS_FOR_STEP = 200_000
_FEWEST_GAPS = 10  # that show a step


def series_of(column: nw.Series[Any]) -> tuple[NDArray[np.int32], list[Any]]:
    """Each row's position among the sorted IDs. Only the first row of a run becomes an object."""
    if column.null_count():
        raise ValueError(f"The column {column.name!r} has missing IDs. Drop or fill those rows.")
    numbers, codes = dict[Any, int](), np.empty(len(column), np.int32)
    for first in range(0, len(column), _ROWS_AT_ONCE):
        part = column[first : first + _ROWS_AT_ONCE]
        if part.implementation.is_pyarrow() and part.dtype == nw.Categorical:
            part = part.cast(nw.String)  # pyarrow compares no dictionaries
        heads = np.flatnonzero(np.append(True, (part[1:] != part[:-1]).to_numpy()))
        runs = [numbers.setdefault(key, len(numbers)) for key in part[heads].to_list()]
        codes[first : first + len(part)] = np.repeat(runs, np.diff(heads, append=len(part)))
    keys = sorted(numbers, key=lambda key: (isinstance(key, str), key))
    firsts = dict[str, str]()
    for key in keys:
        if isinstance(key, str) and (first_key := firsts.setdefault(folded(key), key)) != key:
            warn(f"The IDs {first_key!r} and {key!r} are two series. Should they be one?")
            break
    places = np.argsort([numbers[key] for key in keys]).astype(np.int32)
    return places[codes], [
        int(key) if isinstance(key, float) and key % 1 == 0 else key for key in keys
    ]


class SortedRows(NamedTuple):
    """By series and then by time."""

    names: Sequence[Any]
    order: Any  # takes the given rows to these
    starts: Integers  # of each series, and the end
    times: Times

    @classmethod
    def of(cls, codes: NDArray[np.int32], names: Sequence[Any], times: Times) -> "SortedRows":
        order: Any = slice(None)
        is_later = (codes[1:] == codes[:-1]) & (times.ticks[1:] > times.ticks[:-1])
        if not (is_later | (codes[1:] > codes[:-1])).all():
            order = np.lexsort((times.ticks, codes))
        starts = np.append(0, np.cumsum(np.bincount(codes, minlength=len(names))))
        rows = cls(names, order, starts, times.taken(order))
        rows._refuse(
            rows._after(rows.times.ticks[1:] == rows.times.ticks[:-1]),
            "has the time {time} more than once. Keep one row for each time, or add them up; "
            "if the clocks went back then, give the times their zone.",
        )
        return rows

    def _after(self, pairs: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """From what holds of each two rows, to the second of them if they are of one series."""
        found = np.append(False, pairs)
        found[self.starts[:-1]] = False
        return found

    def _refuse(self, are_wrong: NDArray[np.bool_], problem: str) -> None:
        if are_wrong.any():
            row = int(are_wrong.argmax())
            name = self.names[int(np.searchsorted(self.starts, row, "right")) - 1]
            raise ValueError(f"Series {name!r} {problem.format(time=self.times.shown(row))}")

    def clock(self) -> Clock:
        follows = self._after(np.ones(self.starts[-1] - 1, bool))[1:]
        if not follows.any():
            raise ValueError("No series has two times, so their step is not known. Set step=.")
        # The clock is found from the longest series, and then checked against all.
        first = min(
            self.starts[np.diff(self.starts).argmax()], max(len(follows) - _ROWS_FOR_STEP, 0)
        )
        read = slice(first, first + _ROWS_FOR_STEP + 1)
        return Clock.found(self.times.taken(read), follows[first : first + _ROWS_FOR_STEP])

    def on_grid(self, clock: Clock) -> tuple[Integers, Integers, Integers | slice]:
        """Each series' first time and number of steps, and each row's place among all steps."""
        advice = f"The step is {clock}. Resample the series to even steps, or set step=."
        counts = clock.counts(self.times)
        self._refuse(clock.are_outside_week(self.times), f"has the time {{time}}. {advice}")
        firsts = counts[self.starts[:-1]].astype(np.int64)
        lengths = (counts[self.starts[1:] - 1] - firsts) // clock.size + 1
        gaps = np.diff(counts)
        if not self._after(gaps != clock.size).any():
            return firsts, lengths, slice(None)
        is_between = self._after((gaps == 0) | (gaps % clock.size != 0))
        self._refuse(is_between, f"has the time {{time}}, which is between two steps. {advice}")
        if len(gaps) >= len(firsts) + _FEWEST_GAPS and not self._after(gaps == clock.size).any():
            raise ValueError(f"No two times of a series are one step apart. {advice}")
        del gaps
        rows = np.diff(self.starts)
        places = counts - np.repeat(firsts, rows)
        places //= clock.size
        places += np.repeat(np.cumsum(lengths) - lengths, rows)
        return firsts, lengths, places
