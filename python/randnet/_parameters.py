"""Checks of constructor parameters, with errors that say what is allowed."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Kind:
    """A family of allowed values."""

    description: str
    accepts: Callable[[Any], bool]


def is_integer(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


BOOLEAN = Kind("True or False", lambda value: isinstance(value, bool | np.bool_))
COUNT = Kind("a positive integer", lambda value: is_integer(value) and 0 < value < 2**31)
POSITIVE = Kind("a positive number", lambda value: is_number(value) and value > 0)
NON_NEGATIVE = Kind("a non-negative number", lambda value: is_number(value) and value >= 0)
JOBS = Kind("a nonzero integer", lambda value: is_integer(value) and value != 0)
VERBOSITY = Kind("a boolean or an integer", lambda value: isinstance(value, Integral | np.bool_))
SEED = Kind(
    "a non-negative integer, a RandomState or a Generator",
    lambda value: (
        (is_integer(value) and 0 <= value < 2**64)
        or isinstance(value, np.random.RandomState | np.random.Generator)
    ),
)


def check_parameter(name: str, value: Any, *allowed: str | Kind | None) -> None:
    """Raise a ValueError unless `value` is one of the strings, None, or of one of the kinds."""
    is_choice = value is None or isinstance(value, str)
    for option in allowed:
        if isinstance(option, Kind):
            if not is_choice and option.accepts(value):
                return
        elif is_choice and value == option:
            return
    names = [option.description if isinstance(option, Kind) else repr(option) for option in allowed]
    expected = names[0] if len(names) == 1 else f"{', '.join(names[:-1])} or {names[-1]}"
    raise ValueError(f"{name} must be {expected}; got {value!r}.")
