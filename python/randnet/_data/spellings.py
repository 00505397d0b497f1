"""Numbers, dates and levels as people and spreadsheets write them, one text at a time."""

import datetime
import math
import re
import unicodedata
from contextlib import suppress
from typing import NamedTuple

from randnet._data.columns import Kinds, time_of

# In a column of numbers or times, these stand for a missing cell.
GAPS = frozenset(
    {"", "?", "-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "missing", "unknown"}
    | {"na", "n/a", "n.a.", "<na>", "nan", "nat", "nil", "none", "null", "\\n"}
    | {"#n/a", "#value!", "#div/0!", "#num!", "#ref!"}
)
CONVENTIONS = {
    Kinds.NUMBERS: ("decimal point", "decimal comma"),
    Kinds.DATES: ("month first", "day first"),
    Kinds.DURATIONS: ("", ""),
}

_CURRENCY = (
    r"(?:[a-z]{1,2})?[$€£¥₹₩₽₺]|usd|eur|gbp|chf|jpy|cny|inr|cad|aud|sek|nok|dkk|pln|kr\.?|zł"
)
_AMOUNT = re.compile(
    rf"(?P<bound>[<>]=?|[≤≥~≈])? ?(?P<sign>[-+(])? ?(?P<currency>{_CURRENCY})? ?(?P<inner>[-(])?"
    r"(?P<digits>[.,]?\d(?:[\d.,'_ ]*\d)?\.?)(?P<exponent>e[-+]?\d+)?(?P<early>\))? ?"
    rf"(?P<unit>{_CURRENCY}|%|‰|°[cf]?"
    rf"|(?:sq\.? |fl\.? )?[^\W\d_]{{1,12}}[23]?(?:/[^\W\d_]{{1,6}}[23]?)?\.?)?"
    r"(?P<late>[-)])?"
)
_DIGITS = [
    re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?:[{groups}'_ ]\d{{2,3}})*[{groups}'_ ]\d{{3}})(?:{mark}(\d*))?"
    )
    for groups, mark in ((",", r"\."), (".", ","))
]
_MAGNITUDES = {"k": "e3", "m": "e6", "mn": "e6", "b": "e9", "bn": "e9"}  # of money, as in $1.5M
_WORDS = {"true": 1.0, "false": 0.0, "inf": math.inf, "-inf": -math.inf}

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:size]: number for number, name in enumerate(_MONTHS.split(), 1) for size in (3, 4, 9)
}
_CLOCK = r"(?P<hour>\d+):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)?"
_DURATION = re.compile(rf"(?:(?P<days>-?\d+) days?,? \+?)?{_CLOCK}")
_DATES = [
    re.compile(
        rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{date}"
        rf"(?:(?:t|,? ){_CLOCK} ?(?P<zone>z|utc|gmt|[-+]\d\d(?::?\d\d)?)?)?"
    )
    for date in (
        r"(?P<year>[12]\d{3})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        r"(?P<year>[12]\d{3})[年년] ?(?P<month>\d\d?)[月월] ?(?P<day>\d\d?)[日일]",
        r"(?P<year>(?:19|20)\d\d)-(?P<month>\d\d)",
        # Without a century, 1.2.30 is more likely a version.
        r"(?P<month>\d\d?)(?P<turns>[-/])(?P<day>\d\d?)(?P=turns)(?P<year>[12]\d{3}|\d\d)",
        r"(?P<month>\d\d?)(?P<turns>\.) ?(?P<day>\d\d?)\. ?(?P<year>[12]\d{3})",
        r"(?P<month>\d\d)(?P<turns>\.)(?P<day>\d\d)\.(?P<year>\d\d)",
        r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?P<month>[a-z]{3,9})\.?,?[-/ ]?"
        r"(?P<year>(?:\d\d){1,2})",
        r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
        r"(?P<month>[a-z]{3,9})[- ](?P<year>\d{4})",
    )
]
_LONGEST = 100  # no number or date has more characters, and a longer text would only cost time
_TRAILING_ZERO = re.compile(r"(?<=\d)\.0(?=[,\])])")
_SIGNS = str.maketrans("\N{MINUS SIGN}\N{RIGHT SINGLE QUOTATION MARK}", "-'")


class Spelled(NamedTuple):
    kind: Kinds
    values: tuple[float | None, float | None]  # under each of the kind's CONVENTIONS
    tag: str = ""  # a number's unit, or a date's zone
    is_bound: bool = False  # such as "<0.5"
    is_late: bool = False  # its year has two digits, and was put far into the future


def tidied(text: str) -> str:
    """Without the differences that a reader does not see. An interval's ends lose their ".0"."""
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    return _TRAILING_ZERO.sub("", text) if text.startswith(("(", "[")) else text


def folded(text: str) -> str:
    return tidied(text).casefold()


def is_currency(unit: str) -> bool:
    return re.fullmatch(_CURRENCY, unit) is not None


def spelled(text: str) -> Spelled | None:
    """What a `folded` text spells, if anything."""
    if len(text) > _LONGEST:
        return None
    if text in _WORDS:
        return Spelled(Kinds.NUMBERS, (_WORDS[text], _WORDS[text]))
    return _amount(text.translate(_SIGNS)) or _date(text) or _duration(text)


def _amount(text: str) -> Spelled | None:
    if (found := _AMOUNT.fullmatch(text)) is None:
        return None
    exponent = found["exponent"] or ""
    if found["currency"] and found["unit"]:
        if exponent or found["unit"] not in _MAGNITUDES:
            return None
        exponent = _MAGNITUDES[found["unit"]]
    marks = "".join(found[part] or "" for part in ("sign", "inner", "early", "late"))
    if marks not in ("", "+", "-", "()"):  # accountants put a loss in brackets
        return None
    bound, values = (found["bound"] or "").strip("~≈"), list[float | None]()
    for pattern in _DIGITS:
        if (digits := pattern.fullmatch(found["digits"])) is None:
            values.append(None)
            continue
        whole = "".join(filter(str.isdecimal, digits[1]))
        value = float(f"0{whole}.{digits[2] or ''}{exponent}")
        value = -value if marks in ("-", "()") else value
        # A bound is the next number beyond it, which the ranks of a column tell apart.
        values.append(
            math.nextafter(value, {"<": -math.inf, ">": math.inf}.get(bound, value)) + 0.0
        )
    unit = found["currency"] or found["unit"] or ""
    is_read = values != [None, None]
    return Spelled(Kinds.NUMBERS, (values[0], values[1]), unit, bool(bound)) if is_read else None


def _clock(parts: dict[str, str | None]) -> datetime.timedelta:
    hours, half = int(parts["hour"] or 0), parts["half"]
    return datetime.timedelta(
        hours=hours % 12 + 12 * (half == "pm") if half else hours,
        minutes=int(parts["minute"] or 0),
        seconds=float((parts["second"] or "0").replace(",", ".")),
    )


def _date(text: str) -> Spelled | None:
    if (found := next(filter(None, (date.fullmatch(text) for date in _DATES)), None)) is None:
        return None
    parts = found.groupdict()
    year, month, day = int(parts["year"]), parts["month"], int(parts.get("day", 1))
    is_late = 40 <= year < 69
    year += 0 if year > 99 else 2000 if year < 69 else 1900  # as POSIX has it
    month = int(month) if month.isdigit() else _MONTH_NUMBERS.get(month, 0)
    zone, values, tag = parts["zone"] or "", list[float | None]([None, None]), ""
    for order, pair in enumerate(
        [(month, day), (day, month) if "turns" in parts else (month, day)]
    ):
        with suppress(ValueError, OverflowError):
            offset = datetime.time.fromisoformat("00:00" + ("Z" if zone.isalpha() else zone)).tzinfo
            values[order], _, tag = time_of(
                datetime.datetime(year, *pair, tzinfo=offset) + _clock(parts)
            )
    is_read = values != [None, None]
    return Spelled(Kinds.DATES, (values[0], values[1]), tag, is_late=is_late) if is_read else None


def _duration(text: str) -> Spelled | None:
    if (found := _DURATION.fullmatch(text)) is not None:
        with suppress(OverflowError):
            days = datetime.timedelta(int(found["days"] or 0))
            seconds = (days + _clock(found.groupdict())).total_seconds()
            return Spelled(Kinds.DURATIONS, (seconds, seconds))
    return None
