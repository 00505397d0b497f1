"""Decides how a column is to be read, from all of its values."""

import re
import zlib
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from randnet._data import frames, spellings
from randnet._data.columns import Column, Kinds, Time
from randnet._data.readings import (
    ANY_ZONE,
    EMPTY,
    LEVELS,
    MEASURES,
    Reading,
    advice_to_parse,
    exact_spelling,
    is_ambiguous,
    plain_cells,
)
from randnet._data.text import is_free_text
from randnet._runtime import warn

_MOST_TALLIED = 4096
# Up to these numbers of distinct values that repeat, a column is one of levels if it also has
# texts or bounds, or if two of them spell one number.
_FEW_BESIDE_TEXTS, _FEW_IN_TWO_SPELLINGS = 32, 100
_FEW_CODES = 12  # the core's kMostIndicators
_MEANINGS = {kind: meaning for meaning, kind in MEASURES.items()}
_CODE = re.compile(r"0\d+|\d{16,}")
_FRACTION = re.compile(r"\D{0,3}\d+[.,]\d+\D{0,5}")
_KEY_NAME = re.compile(r"(?i:(?:^|[^a-z])(?:id|key|uuid|guid|name)$)|[a-z](?:Id|ID|Name)$")


def _rank(value: str | int) -> int:
    """Spellings of one level rank alike, and so stay in a tally together."""
    return zlib.crc32(spellings.folded(str(value)).strip("0.").encode(errors="replace"))


@dataclass(frozen=True)
class Tally:
    """A column's values with their counts. Tallies add, however the rows were divided."""

    spellings: Counter[str | int]  # texts and large integers; of very many, those of least rank
    others: Counter[tuple[int, str]]  # by kind and zone
    is_categorical: bool
    is_partial: bool = False

    @classmethod
    def of(cls, column: Column) -> "Tally":
        if column.distinct is None and column.has_large_integers:
            column = column.coded()
        tally = cls(Counter(), Counter(), column.is_categorical)
        if column.distinct is None:
            tally.others[column.kind, column.zone] = len(column.values) if column.kind else 0
            return tally
        for value, count in zip(column.distinct, np.bincount(column.values).tolist(), strict=True):
            if isinstance(value, str) or (
                isinstance(value, int) and abs(value) >= frames.LARGEST_EXACT
            ):
                tally.spellings[value] = tally.spellings.get(value, 0) + count
            elif value is not None:
                tally.others[value[1:] if isinstance(value, Time) else (Kinds.NUMBERS, "")] += count
        return tally._trimmed()

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.spellings + other.spellings,
            self.others + other.others,
            self.is_categorical or other.is_categorical,
            self.is_partial or other.is_partial,
        )._trimmed()

    def _trimmed(self) -> "Tally":
        if len(self.spellings) <= _MOST_TALLIED:
            return self
        values = list(self.spellings)
        ranks = np.fromiter(map(_rank, values), np.uint32, len(values))
        limit = np.partition(ranks, _MOST_TALLIED - 1)[_MOST_TALLIED - 1]
        kept = (values[k] for k in np.flatnonzero(ranks <= limit).tolist())
        counts = Counter({value: self.spellings[value] for value in kept})
        return replace(self, spellings=counts, is_partial=True)


def reading_for(name: Any, tally: Tally) -> Reading:
    """It warns where the column could also have been read in another way."""
    texts, kinds = Counter[str](), Counter[int]()
    integers = [value for value in tally.spellings if isinstance(value, int)]
    if len(set(map(float, integers))) < 0.9 * len(integers):
        return Reading(LEVELS, are_keys=True)
    for value, count in tally.spellings.items():
        if isinstance(value, int):
            kinds[Kinds.NUMBERS] += count
        elif (text := spellings.folded(value)) not in spellings.GAPS:
            texts[text] += count
    for (kind, _), count in tally.others.items():
        kinds[kind] += count
    found = {text: own for text in sorted(texts) if (own := spellings.spelled(text)) is not None}
    for text, own in found.items():
        kinds[own.kind] += texts[text]
    if not +kinds:
        return _as_levels(name, tally) if tally.spellings else Reading(EMPTY)
    kind = Kinds(max(sorted(kinds), key=kinds.__getitem__))
    measured = _Measures(tally, kind, texts, {t: s for t, s in found.items() if s.kind == kind})
    if measured.are_levels():
        return _as_levels(name, tally)
    for doubt in measured.doubts():
        warn(f"Column {name!r} of X is read as {measured.reading.meaning}, but {doubt}")
    return measured.reading


class _Measures:
    """A column on the assumption that it holds numbers or times. `found` are the texts that do."""

    def __init__(
        self, tally: Tally, kind: Kinds, texts: Counter[str], found: dict[str, spellings.Spelled]
    ) -> None:
        self.tally, self.kind, self.texts = tally, kind, texts
        self.tags = Counter({zone: n for (own, zone), n in tally.others.items() if own == kind})
        self.others = self.tags.total()
        for text, own in found.items():
            self.tags[own.tag] += texts[text] * (kind != Kinds.NUMBERS or own.values[0] != 0)
        self.tags = +self.tags
        reading = Reading(_MEANINGS[kind], tag=self._tag())
        self.found = {text: own for text, own in found.items() if reading.takes_unit(own)}
        self.votes = [
            sum(texts[text] for text, own in self.found.items() if own.values[1 - k] is None)
            for k in (0, 1)
        ]
        self.ambiguous = [text for text, own in self.found.items() if is_ambiguous(text, own)]
        self.repeats = 2 * len(texts) <= texts.total()
        values = [own.values[self.votes[1] > self.votes[0]] for own in self.found.values()]
        self.are_whole = all(value is not None and value.is_integer() for value in values)
        is_plain = reading.tag == "" and all(own.values[0] is not None for own in found.values())
        has_texts = any(
            isinstance(value, str) and spellings.folded(value) not in self.found
            for value in tally.spellings
        )
        self.reading = replace(
            reading,
            convention=self._convention(),
            is_lenient=has_texts or tally.is_partial or all(self.votes),
            is_coded=kind == Kinds.NUMBERS
            and bool(texts)
            and (self.are_whole or not is_plain)
            and (len(texts) <= _FEW_CODES or (is_plain and self.repeats and not self.ambiguous)),
        )

    def _tag(self) -> str:
        named = sorted(tag for tag in self.tags if tag)
        if self.kind != Kinds.NUMBERS:
            return ANY_ZONE if named and "" in self.tags else max(named, default="")
        top = max(named, key=self.tags.__getitem__, default="")
        return top if spellings.is_currency(top) or self.tags[top] > self.tags[""] else ""

    def _convention(self) -> str:
        if not (any(self.votes) or self.ambiguous):
            return ""
        # Those who part a date with points put the day first.
        has_points = self.kind == Kinds.DATES and all("." in text[:3] for text in self.ambiguous)
        is_second = self.votes[1] > self.votes[0] or (self.votes[1] == self.votes[0] and has_points)
        return spellings.CONVENTIONS[self.kind][is_second]

    def are_levels(self) -> bool:
        texts, found = self.texts, self.found
        read = self.others + sum(texts[text] for text in found)
        strays = len(texts) - len(found)
        if 2 * read <= self.others + texts.total() and len(found) < max(20, 10 * strays):
            return True
        is_odd = strays or any(own.is_bound for own in found.values())
        if is_odd and self.repeats and len(texts) <= _FEW_BESIDE_TEXTS and not self.others:
            return True
        if self.kind != Kinds.NUMBERS or not found:
            return False
        codes = [text for text in found if _CODE.fullmatch(text)]
        if self.are_whole and (self.repeats or max(map(len, codes), default=0) >= 16):
            return bool(codes) or strays > 8
        is_few = self.tally.is_categorical or len(texts) <= _FEW_IN_TWO_SPELLINGS
        return self.repeats and is_few and len(_spelled_twice(list(found))) > 0

    def doubts(self) -> list[str]:
        reading, found = self.reading, []
        if self.ambiguous and (self.votes[0] == self.votes[1] or all(self.votes)):
            first, second = spellings.CONVENTIONS[self.kind]
            found.append(
                f"{self.ambiguous[0]!r} can be read with the {first} or the {second}. It is read "
                f"with the {reading.convention}. {advice_to_parse(self.kind)}"
            )
        if any(own.is_late for own in self.found.values()):
            found.append("its years 40 to 68 are taken for 2040 to 2068. Write their centuries.")
        if reading.tag == ANY_ZONE and self.kind == Kinds.DATES:
            found.append(f"only some have a zone, so the others are taken for {frames.UTC}.")
        has_unit = self.kind == Kinds.NUMBERS and reading.tag
        if has_unit and self.tags[""] and not spellings.is_currency(reading.tag):
            found.append(
                f"only some have the unit {reading.tag!r}, which is assumed for the others. Bring "
                "them to one unit."
            )
        return found


def _spelled_twice(texts: list[str]) -> list[list[str]]:
    """Groups of texts that differ, but would share a cell."""
    by_cell = defaultdict[float, set[str]](set)
    cells = plain_cells(list(map(spellings.folded, texts)))[0]
    for text, cell in zip(texts, cells.tolist(), strict=True):
        by_cell[cell].add(exact_spelling(text))  # no NaN equals another
    return sorted(sorted(group) for group in by_cell.values() if len(group) > 1)


def _as_levels(name: Any, tally: Tally) -> Reading:
    texts = list(map(str, tally.spellings))
    groups = _spelled_twice(texts)
    unlike_keys = sum(" " in text.strip() or bool(_FRACTION.fullmatch(text)) for text in texts)
    are_keys = 2 * unlike_keys < len(texts) or _KEY_NAME.search(str(name)) is not None
    # Among many levels that seldom repeat, such as names and titles, a few such pairs do no harm.
    rows = Counter[str]()
    for value, count in tally.spellings.items() if groups else ():
        rows[exact_spelling(str(value))] += count
    lesser = sum(sum(sorted(rows[text] for text in group)[:-1]) for group in groups)
    if 100 * lesser > rows.total() and not tally.is_categorical:
        first, second, *_ = max(groups, key=lambda group: sum(rows[text] for text in group))
        warn(
            f"Column {name!r} of X has levels such as {first!r:.40} and {second!r:.40}, which are "
            "kept apart. If they are one, spell them alike; if not, make the column categorical."
        )
    is_text = is_free_text(texts, tally.spellings.total())
    reading = Reading(LEVELS, are_keys=are_keys, is_text=is_text)
    if tally.is_partial:
        return replace(reading, is_exact=100 * lesser > rows.total())
    return replace(reading, apart=tuple(text for group in groups for text in group))
