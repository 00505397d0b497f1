"""How one column of a table becomes cells. A cell depends only on its own value and the reading."""

import math
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from randnet._data import frames, spellings
from randnet._data.columns import Column, Kinds, Time, Value
from randnet._data.text import TextModel
from randnet._runtime import core, warn
from randnet._state.fields import Field, stored
from randnet._state.kinds import FLAG, TEXT, TEXTS, choice, nested

MEASURES = {"numbers": Kinds.NUMBERS, "dates": Kinds.DATES, "durations": Kinds.DURATIONS}
LEVELS, EMPTY, AS_WRITTEN = "levels", "empty", "as written"
ANY_ZONE = "mixed"

_PLAIN = Kinds.NUMBERS | Kinds.DATES | Kinds.DURATIONS
_CONVENTIONS = dict.fromkeys(name for pair in spellings.CONVENTIONS.values() for name in pair)
_WORD, _SWITCH = TEXT.optional(""), FLAG.optional(False)
_SPELLINGS = Field(lambda part, key: tuple(TEXTS.read(part, key)), lambda out, some: list(some))
_WHOLE_ENDS = re.compile(r"^([(\[]-?\d+)(, -?\d+)([\])])$")
_ZERO_FRACTION = re.compile(r"^(-?\d+)\.0+$")

Cells = tuple[NDArray[Any], int]  # with the set of their kinds


def plain_cells(values: list[Any]) -> Cells:
    """By the core's rules, which know plain numbers and ISO dates, and hash any other text."""
    return core.cells_of_objects(values, lambda time: (time.seconds, time.kind))


def exact_spelling(text: str) -> str:
    """What tells apart levels that would otherwise be one. A float's ".0" does not."""
    return _ZERO_FRACTION.sub(r"\1", spellings.tidied(text))


def check_zone(name: Any, fitted: str, given: str) -> None:
    """Times without a zone may be anyone's local times, so they cannot be compared with others."""
    if bool(fitted) == bool(given) or fitted in (frames.UTC, ANY_ZONE):
        return
    if not given:
        raise ValueError(
            f"Column {name!r} of X has times without a zone, but they had one in fit. Give them "
            "theirs, as with pandas' dt.tz_localize(zone)."
        )
    message = (
        f"Column {name!r} of X has times in a zone, but they had none in fit. Convert them to the "
        "clock of the fit, as with pandas' dt.tz_convert(zone).dt.tz_localize(None)."
    )
    if given != frames.UTC:
        raise ValueError(message)
    warn(f"{message} Until then, that clock is taken to be UTC.")


@dataclass(frozen=True)
class Reading:
    # One of MEASURES, LEVELS or EMPTY. Layers from before format 4 read AS_WRITTEN.
    meaning: str = stored(choice(*MEASURES, LEVELS, EMPTY, AS_WRITTEN))
    convention: str = stored(choice(*_CONVENTIONS).optional(""), default="")  # if any cell told
    tag: str = stored(_WORD, default="")  # as in Spelled
    is_lenient: bool = stored(_SWITCH, default=False)  # an unreadable text is missing, not refused
    is_coded: bool = stored(_SWITCH, default=False)  # exports take its few numbers as texts
    # The levels that differ only in case or in zeros, and whether all others are to be as exact.
    apart: tuple[str, ...] = stored(_SPELLINGS.optional(()), default=())
    is_exact: bool = stored(_SWITCH, default=False)
    are_keys: bool = stored(_SWITCH, default=False)  # whether its levels look like IDs
    is_text: bool = stored(_SWITCH, default=False)  # whether they are free text
    # If those are of use.
    words: TextModel | None = stored(nested(TextModel), default=None)  # noqa: RUF009

    def read(self, name: Any, column: Column) -> tuple[Column, Cells]:
        """The column, coded if need be, and the cells of its distinct values or of its rows."""
        if column.distinct is None and self.words is not None:
            column = column.coded()
        if column.distinct is None and self.meaning == LEVELS and column.kind == Kinds.NUMBERS:
            is_exact = self.apart or self.is_exact or column.has_large_integers
            column = column.coded() if is_exact else column
        if column.distinct is None:
            if column.kind == Kinds.DATES and self.meaning == "dates":
                check_zone(name, self.tag, column.zone)
            return column, (column.values, column.kind)
        if self.meaning == AS_WRITTEN and column.is_categorical and None in column.distinct:
            return column, plain_cells(list(map(_with_float_ends, column.distinct)))
        return column, self.cells_of(name, column.distinct)

    def cells_of(self, name: Any, values: list[Any]) -> Cells:
        if self.meaning in MEASURES:
            return self._measures(name, values)
        return self._levels(values) if self.meaning == LEVELS else plain_cells(values)

    def quiet_cells(self, texts: list[str]) -> NDArray[np.float64]:
        """For texts that may be another column's. What it cannot read is missing."""
        if self.meaning not in MEASURES:
            return self.cells_of(None, texts)[0]
        settled = replace(self, convention=self.convention or "decimal point")
        found = (settled._measure(None, spellings.folded(text))[0] for text in texts)
        return np.array(list(found), np.float64)

    @cached_property
    def _shared_cells(self) -> NDArray[np.float64]:
        return plain_cells(list(map(spellings.folded, self.apart)))[0]

    def _levels(self, values: list[Any]) -> Cells:
        cells, kinds = plain_cells(list(map(_level_of, values)))
        if self.apart or self.is_exact:
            is_shared = ~np.isnan(cells) if self.is_exact else np.isin(cells, self._shared_cells)
            # The mark in front keeps the core from reading a number.
            exact = ["\x1f" + exact_spelling(str(values[k])) for k in np.flatnonzero(is_shared)]
            cells[is_shared] = plain_cells(exact)[0]
        return cells, kinds

    def _measures(self, name: Any, values: list[Any]) -> Cells:
        kind = MEASURES[self.meaning]
        cells, kinds = plain_cells(values)
        # The core reads plain numbers and ISO dates far faster, so its cells stay if they suit.
        is_read = self.convention != "decimal comma" and not kinds & _PLAIN & ~kind
        left = (
            np.flatnonzero(cells >= core.FIRST_TEXT_CELL).tolist()
            if is_read
            else list(range(len(values)))
        )
        if is_read and kind == Kinds.DATES:
            left += _one_of_each_zone(values, cells)
        kinds &= ~Kinds.TEXTS if is_read else Kinds.STRINGS
        unread, zones = [], set()
        for k in left:
            value, own = values[k], kind
            if isinstance(value, str):
                cell, zone = self._measure(name, spellings.folded(value))
                if not is_read or cells[k] >= core.FIRST_TEXT_CELL:
                    unread += [value] * (cell is None)
                    cells[k] = math.nan if cell is None else cell
                elif cell is None:  # such as the year 9999, which only the core takes
                    continue
            elif isinstance(value, Time):
                _, own, zone = value
            else:
                own, zone = Kinds.NUMBERS, ""
            if not math.isnan(cells[k]):
                kinds |= own
                zones.update([zone] * (own == kind == Kinds.DATES))
        if unread:
            self._report(name, unread)
        for zone in sorted(zones):
            check_zone(name, self.tag, zone)
        return cells, kinds

    def _measure(self, name: Any, text: str) -> tuple[float | None, str]:
        """The value, or None if it cannot be read, and its tag."""
        if text in spellings.GAPS:
            return math.nan, ""
        found = spellings.spelled(text)
        if found is None or found.kind != MEASURES[self.meaning] or not self.takes_unit(found):
            return None, ""
        usual, other = found.values
        if self.convention == spellings.CONVENTIONS[found.kind][1]:
            usual, other = other, usual
        elif not self.convention and is_ambiguous(text, found):
            first, second = spellings.CONVENTIONS[found.kind]
            raise ValueError(
                f"Column {name!r} of X holds {text!r}, which can be read with the {first} or the "
                f"{second}, and nothing in fit told which. {advice_to_parse(found.kind)}"
            )
        # A date in the other order shows that those beside it may be misread.
        may_turn = found.kind == Kinds.NUMBERS or not self.convention
        return other if usual is None and may_turn else usual, found.tag

    def takes_unit(self, found: spellings.Spelled) -> bool:
        is_free = found.kind != Kinds.NUMBERS or found.tag in ("", self.tag)
        return is_free or (not self.tag and spellings.is_currency(found.tag))

    def _report(self, name: Any, unread: list[str]) -> None:
        such = ", ".join(f"{text!r:.40}" for text in sorted(unread)[:3])
        if not self.is_lenient:
            raise ValueError(
                f"Column {name!r} of X holds texts, but held {self} in fit, and cannot read "
                f"{such}. Write them as in fit, or as None if they are missing."
            )
        warn(
            f"Column {name!r} of X is read as {self}, so texts such as {such} count as missing. "
            "Correct them, or replace them with None; or give them a column of their own."
        )

    def __str__(self) -> str:
        zones = {frames.UTC: "in UTC", frames.ZONED: "with a zone", ANY_ZONE: "some with a zone"}
        tag = self.tag and (zones.get(self.tag) if self.meaning == "dates" else f"in {self.tag}")
        notes = [note for note in (self.convention, tag) if note and note != "decimal point"]
        return self.meaning + (f" ({', '.join(notes)})" if notes else "")


def _level_of(value: Value) -> Value:
    if isinstance(value, str):
        return spellings.folded(value)
    return str(value) if isinstance(value, int) and abs(value) >= frames.LARGEST_EXACT else value


def _one_of_each_zone(values: list[Any], cells: NDArray[Any]) -> list[int]:
    """Positions among the times that the core has read. An ISO date's zone follows its clock."""
    found = {}
    for k in np.flatnonzero(cells < core.FIRST_TEXT_CELL).tolist():
        value = values[k]
        found[
            value.strip()[10:].lstrip("0123456789:.T ") if isinstance(value, str) else value[1:]
        ] = k
    return list(found.values())


def is_ambiguous(text: str, found: spellings.Spelled) -> bool:
    """A plain "1.234" is not, since every CSV reader takes it for a fraction."""
    is_plain = found.kind == Kinds.NUMBERS and "," not in text
    differ = None not in found.values and found.values[0] != found.values[1]
    return differ and not (is_plain and not spellings.is_currency(found.tag))


def advice_to_parse(kind: Kinds) -> str:
    if kind == Kinds.DATES:
        return "Parse the column first, as with pandas.to_datetime(column, dayfirst=True or False)."
    return "Parse the column first, as with the options decimal= and thousands= of read_csv."


def _with_float_ends(value: Value) -> Value:
    """How 0.3 spelled the intervals of `pandas.cut` in a column with a missing cell."""
    return _WHOLE_ENDS.sub(r"\1.0\2.0\3", value) if isinstance(value, str) else value
