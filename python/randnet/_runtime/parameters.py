"""Constructor parameters: each is declared once, with its default and what it may be."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, TypeAlias, TypeVar, dataclass_transform

import numpy as np


@dataclass(frozen=True)
class Kind:
    """A family of allowed values."""

    description: str
    accepts: Callable[[Any], bool]


Allowed: TypeAlias = str | Kind | None
RandomSource: TypeAlias = int | np.random.RandomState | np.random.Generator | None
_Class = TypeVar("_Class", bound=type)


def is_integer(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


BOOLEAN = Kind("True or False", lambda value: isinstance(value, bool | np.bool_))
COUNT = Kind("a positive integer", lambda value: is_integer(value) and 0 < value < 2**31)
POSITIVE = Kind("a positive number", lambda value: is_number(value) and value > 0)
NON_NEGATIVE = Kind("a non-negative number", lambda value: is_number(value) and value >= 0)
SHARE = Kind("a number between 0 and 1", lambda value: is_number(value) and 0 < value < 1)
JOBS = Kind("a nonzero integer", lambda value: is_integer(value) and value != 0)
VERBOSITY = Kind("a boolean or an integer", lambda value: isinstance(value, Integral | np.bool_))
SEED = Kind(
    "a non-negative integer, a RandomState or a Generator",
    lambda value: (
        (is_integer(value) and 0 <= value < 2**64)
        or isinstance(value, np.random.RandomState | np.random.Generator)
    ),
)


def seed_from(source: RandomSource) -> int:
    if isinstance(source, np.random.RandomState):
        return int(source.randint(2**63, dtype=np.int64))
    if source is None or isinstance(source, np.random.Generator):
        return int(np.random.default_rng(source).integers(2**63))
    return int(source)


def derived_seed(source: RandomSource, turn: int) -> int:
    """Another for each turn, and small enough for any estimator."""
    return int(np.random.SeedSequence([seed_from(source), turn]).generate_state(1)[0])


def check_parameter(name: str, value: Any, *allowed: Allowed) -> None:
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


def parameter(*allowed: Allowed, default: Any, kw_only: bool = True) -> Any:
    """A default that is a word or None is allowed without being listed."""
    if default is None or isinstance(default, str):
        allowed = tuple(dict.fromkeys([default, *allowed]))
    return field(default=default, kw_only=kw_only, metadata={"allowed": allowed})


@dataclass_transform(eq_default=False, kw_only_default=True, field_specifiers=(parameter,))
def takes_parameters(cls: _Class) -> _Class:
    """Gives a class the `__init__` that scikit-learn expects, for its own and its bases' fields."""
    dataclass(cls, eq=False, repr=False, match_args=False)
    return cls


def parameters_of(source: object, group: Any) -> dict[str, Any]:
    """Those of the group's parameters that `source` has."""
    return {f.name: getattr(source, f.name) for f in fields(group) if hasattr(source, f.name)}


def check_parameters(source: object, *groups: type) -> None:
    """Those that the groups themselves declare."""
    for group in groups:
        for name in inspect.get_annotations(group):
            declared = getattr(group, "__dataclass_fields__", {}).get(name)
            if declared and "allowed" in declared.metadata:
                check_parameter(name, getattr(source, name), *declared.metadata["allowed"])
