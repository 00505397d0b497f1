"""From times to the whole numbers that count them, and back."""

import datetime
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from randnet._data import columns, frames
from randnet._runtime.parameters import COUNT, Kind
from randnet._state.fields import fitted_state, stored
from randnet._state.kinds import TEXT, choice, integer
from randnet._state.sections import Section

Integers = NDArray[np.int64]

DAY = 86_400_000_000  # in microseconds
_EVERY_DAY = "1111111"
_NUMBERS, _ELAPSED, _WALL, _DAYS, _MONTHS = _UNITS = "numbers", "elapsed", "wall", "days", "months"
_NAMED_STEPS = {
    "ms": (_ELAPSED, 1000),
    "s": (_ELAPSED, 1_000_000),
    "min": (_ELAPSED, DAY // 1440),
    "h": (_ELAPSED, DAY // 24),
    "D": (_DAYS, 1),
    "W": (_DAYS, 7),
    **dict.fromkeys(("M", "MS", "ME"), (_MONTHS, 1)),
    **dict.fromkeys(("Q", "QS", "QE"), (_MONTHS, 3)),
    **dict.fromkeys(("Y", "YS", "YE"), (_MONTHS, 12)),
}
_STEP = re.compile(f"([1-9][0-9]{{0,5}})?({'|'.join(_NAMED_STEPS)})|B")
STEP = Kind(
    "a positive integer or timedelta",
    lambda step: (
        bool(step > step * 0)
        if isinstance(step, datetime.timedelta | np.timedelta64)
        else COUNT.accepts(step)
    ),
)


class Times(NamedTuple):
    """A column of whole numbers, or of dates in microseconds since 1970."""

    ticks: Integers  # in UTC, if there is a zone
    local: Integers | None = None  # on the wall clock; None for numbers
    zone: Any = None  # as the column's library holds it

    @classmethod
    def of(cls, column: nw.Series[Any]) -> "Times":
        if column.null_count():
            raise ValueError(f"The column {column.name!r} has missing times. Drop those rows.")
        values, has_zone, _ = frames.unpacked(column.to_native())
        if values.dtype.kind in "OU":
            values, has_zone = _from_objects(values, column.name)
        if values.dtype.kind == "M":
            ticks = values.astype("M8[us]", copy=False).view(np.int64)
            if not has_zone:
                return cls(ticks, ticks)
            local, zone = frames.wall_clock(column)
            return cls(ticks, local.astype("M8[us]", copy=False).view(np.int64), zone)
        if values.dtype.kind not in "iuf" or (
            values.dtype.kind == "f"
            and not np.array_equal(values, values.clip(-2e15, 2e15).round())
        ):
            raise ValueError(f"The column {column.name!r} must hold dates or whole numbers.")
        return cls(values.astype(np.int64, copy=False))

    def taken(self, rows: Any) -> "Times":
        ticks = self.ticks[rows]
        local = (
            ticks if self.local is self.ticks else None if self.local is None else self.local[rows]
        )
        return Times(ticks, local, self.zone)

    def shown(self, row: int) -> str:
        if self.local is None:
            return str(self.ticks[row])
        return str(np.datetime_as_string(self.local[row].astype("M8[us]"), "auto"))


def _from_objects(values: NDArray[Any], name: str) -> tuple[NDArray[Any], str]:
    """With their zone. Texts must be ISO 8601, since other spellings may read in two ways."""
    column = columns.read_table(values[:, None]).columns[0]
    if column.distinct is None:
        is_date = column.kind == columns.Kinds.DATES
        values = np.round(1e6 * column.values).astype("M8[us]") if is_date else column.values
        return values, column.zone
    if any(isinstance(one, columns.Time) for one in column.distinct):
        raise frames.mixed_times(name)
    texts = list(map(str, column.distinct))
    if all(re.fullmatch(r"-?\d{1,15}", text) for text in texts):
        return np.take(np.array(texts).astype(np.int64), column.values), ""
    if odd := [t for t in texts if not re.fullmatch(r"\d{4}-\d\d(-\d\d([T ][\d:.]+)?)?", t)]:
        raise ValueError(
            f"The column {name!r} has times such as {odd[0]!r}. Parse them first, as with "
            "pandas.to_datetime."
        )
    return np.take(np.array(texts, "M8[us]"), column.values), ""


def _by_day(local: Integers, of_days: Callable[[Integers], NDArray[Any]]) -> NDArray[Any]:
    """A part at a time, since a long table's temporaries would outweigh it."""
    parts = np.array_split(local, len(local) // 2**20 + 1)
    return np.asarray(np.concatenate([of_days(part // DAY) for part in parts]))


def _weekdays(days: Integers) -> Integers:
    return (days + 3) % 7  # 1970 began on a Thursday


@fitted_state
class Clock:
    """A step is `size` of the unit. Days count only those of the `week`, from Monday on."""

    unit: str = stored(choice(*_UNITS))
    size: int = stored(integer(1))
    week: str = stored(TEXT, default=_EVERY_DAY)

    def _restored(self, section: Section) -> None:
        section.require(re.fullmatch("(?=.*1)[01]{7}", self.week), "week", "is not seven flags")

    @classmethod
    def given(cls, step: Any) -> "Clock":
        step = step.astype("m8[us]").item() if isinstance(step, np.timedelta64) else step
        if isinstance(step, datetime.timedelta):
            size = step // datetime.timedelta(microseconds=1)
            return cls(_ELAPSED, size) if size % DAY else cls(_DAYS, size // DAY)
        if not isinstance(step, str):
            return cls(_NUMBERS, int(step))
        if not (match := _STEP.fullmatch(step)):
            raise ValueError(
                f"step must be 'auto', an integer, a timedelta, 'B' or one of "
                f"{list(_NAMED_STEPS)}, which may follow a number as in '15min'; got {step!r}."
            )
        if step == "B":
            return cls(_DAYS, 1, "1111100")
        unit, size = _NAMED_STEPS[match[2]]
        return cls(unit, size * int(match[1] or 1))

    @classmethod
    def found(cls, times: Times, follows: NDArray[np.bool_]) -> "Clock":
        """`times` ascend within each series. `follows` says if the next row is of the same one."""

        def usual(unit: str, week: str = _EVERY_DAY) -> tuple["Clock", bool]:
            """With the shortest gap that is not rare, and whether all gaps are its multiples."""
            gaps = np.diff(cls(unit, 1, week).counts(times))[follows]
            sizes, numbers = np.unique(gaps[gaps > 0], return_counts=True)
            size = int(sizes[np.argmax(20 * numbers >= numbers.max())]) if len(sizes) else 1
            return cls(unit, size, week), bool(gaps.all() and not (sizes % size).any())

        if times.local is None:
            return usual(_NUMBERS)[0]
        elapsed, is_even = usual(_ELAPSED)
        if elapsed.size < DAY - DAY // 24 or not usual(_DAYS)[0]._tells_apart(times, follows):
            wall, is_even_on_wall = usual(_WALL)
            return wall if is_even_on_wall and not is_even else elapsed
        days, is_even = usual(_DAYS)
        months, are_months_even = usual(_MONTHS)
        # Four weeks are no month, but neither are four years of equal length a number of days.
        if (
            days.size >= 26
            and are_months_even
            and (not is_even or days.size % 7 or len(follows) < 2)
        ):
            return months
        numbers = times.local // DAY
        seen = np.bincount(_weekdays(numbers), minlength=7) > 0
        if days.size > 1 or np.ptp(numbers) < 14:
            return days
        return cls(_DAYS, 1, "".join("01"[int(is_seen)] for is_seen in seen))

    def _tells_apart(self, times: Times, follows: NDArray[np.bool_]) -> bool:
        return bool(np.diff(self.counts(times))[follows].all())

    def counts(self, times: Times) -> Integers:
        """In its unit. A day outside the week counts as the next one in it."""
        if (times.local is None) != (self.unit == _NUMBERS):
            have, want = (
                ("whole numbers", "dates") if times.local is None else ("dates", "whole numbers")
            )
            raise ValueError(f"The times are {have}, but the model's step is for {want}.")
        if times.local is None or self.unit == _ELAPSED:
            return times.ticks
        if self.unit == _WALL:
            return times.local
        return _by_day(times.local, lambda days: self._counts_of_days(days).astype(np.int32))

    def _counts_of_days(self, days: Integers) -> Integers:
        if self.unit == _MONTHS:
            return days.view("M8[D]").astype("M8[M]").view(np.int64)
        weeks, weekdays = np.divmod(days + 3, 7)
        before = np.cumsum([0, *map(int, self.week)])
        return np.asarray(before[-1] * weeks + before[weekdays])

    def are_outside_week(self, times: Times) -> NDArray[np.bool_]:
        if times.local is None or self.week == _EVERY_DAY:
            return np.zeros(1, bool)
        is_outside = np.array(list(self.week)) == "0"
        return _by_day(times.local, lambda days: is_outside[_weekdays(days)])

    def _starts(self, counts: Integers) -> Integers:
        """The inverse of `counts`, at midnight and on the first of a month."""
        if self.unit == _MONTHS:
            return counts.view("M8[M]").astype("M8[us]").view(np.int64)
        if self.unit != _DAYS:
            return counts
        days = np.flatnonzero(list(map(int, self.week)))
        weeks, places = np.divmod(counts, len(days))
        return np.asarray((7 * weeks + days[places] - 3) * DAY)

    def times_at(self, counts: Integers, like: Times, series: Integers) -> tuple[Integers, bool]:
        """Each in the manner of the row of `like` that `series` gives; and if they are local."""
        found = self._starts(counts)
        if like.local is None or self.unit not in (_DAYS, _MONTHS):
            return found, self.unit == _WALL
        if self.unit == _MONTHS:
            found = _day_in_month(counts.view("M8[M]"), like.local, series).astype(np.int64) * DAY
        return found + like.local[series] % DAY, True

    @property
    def _length(self) -> float:
        """Of a step, in days."""
        days = {_DAYS: 7 / self.week.count("1"), _MONTHS: 365.25 / 12}.get(self.unit, 1 / DAY)
        return self.size * days

    def seasons(self) -> list[int]:
        """The first two of an hour, a day, a week and a year that take several steps."""
        if self.unit == _NUMBERS:
            return []
        year = 364 if self.unit == _DAYS else 365.25  # whole weeks keep the weekdays in line
        hour = [1 / 24] if self._length < 3 / 1440 else []  # else it would displace the week
        steps = [days / self._length for days in (*hour, 1, 7, year)]
        return [
            round(count) for count in steps if count > 1.5 and abs(count - round(count)) < 1e-6
        ][:2]

    def calendar(self, counts: Integers, offsets: Any) -> NDArray[np.float64]:
        """The places of steps in their day, week and year. `offsets` are those from UTC."""
        if self.unit == _NUMBERS:
            return np.zeros((len(counts), 0))
        days = (self._starts(counts) + offsets * (self.unit == _ELAPSED)) / DAY
        periods = [period for period in (1, 365.25, 365.25 / 2) if period > 2 * self._length]
        angles = 2 * np.pi * days[:, None] / periods
        weekdays = 2.0 * np.eye(7)[_weekdays(np.floor(days).astype(np.int64))]
        return np.hstack([np.sin(angles), np.cos(angles), weekdays[:, : 7 * (self._length < 7)]])

    def __str__(self) -> str:
        if self.unit in (_ELAPSED, _WALL):
            return str(datetime.timedelta(microseconds=self.size))
        unit = "" if self.unit == _NUMBERS else f" {self.unit[:-1]}{'s' * (self.size > 1)}"
        return f"{self.size}{unit}" + f", on {self.week.count('1')} days a week" * (
            self.week != _EVERY_DAY
        )


def _day_in_month(months: NDArray[Any], seen: Integers, series: Integers) -> NDArray[Any]:
    """By the first rule that all the `seen` dates keep, or else on the day of a series' own."""
    days = (seen // DAY).view("M8[D]")
    own = days.astype("M8[M]")
    since_first = days - own

    def ends(of: NDArray[Any]) -> NDArray[Any]:
        return np.asarray((of + np.timedelta64(1, "M")).astype("M8[D]") - np.timedelta64(1, "D"))

    for rule in (
        ends,
        lambda of: np.minimum(of.astype("M8[D]") + since_first.max(), ends(of)),
        lambda of: np.busday_offset(ends(of), 0, "backward"),
        lambda of: np.busday_offset(of.astype("M8[D]"), 0, "forward"),
    ):
        if np.array_equal(rule(own), days):
            return np.asarray(rule(months))
    return np.asarray(np.minimum(months.astype("M8[D]") + since_first[series], ends(months)))
