"""The kinds of stored field."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from randnet._state.fields import OMITTED, Field, read_fields, read_state, write_fields
from randnet._state.labels import read_strings
from randnet._state.sections import Axis, Section, Writer, write_number

NUMBER = Field(Section.number, lambda out, value: write_number(value))
SIZE = replace(NUMBER, read=Section.size)
FLAG = Field(lambda section, key: section.get(key, bool))
TEXT = Field(lambda section, key: section.get(key, str))
TEXTS = Field(lambda section, key: read_strings(section, key).tolist())
# An estimator's attribute that follows from the others, so that `_restored` sets it.
DERIVED = Field(lambda section, key: OMITTED, lambda out, value: OMITTED)


def integer(least: int = 0, most: int = 2**63 - 1) -> Field:
    return Field(lambda section, key: section.integer(key, least, most), lambda out, n: int(n))


def choice(*options: str | None) -> Field:
    return Field(lambda section, key: section.choice(key, *options))


def array(*shape: Axis, dtype: type | None = np.float64, finite: bool = True) -> Field:
    return Field(
        lambda section, key: section.array(key, *shape, dtype=dtype, finite=finite),
        lambda out, value: out.array(np.asarray(value, dtype)),
    )


def nested(cls: type) -> Field:
    """A value object that declares its own fields."""
    return Field(lambda section, key: read_state(section.section(key), cls), write_fields)


def record(make: Callable[..., Any], **fields: Field) -> Field:
    """An object of a class that is not ours, which `make` builds from these attributes."""
    return Field(
        lambda section, key: make(**read_fields(section.section(key).with_scope(), fields)),
        lambda out, value: write_fields(out, value, fields),
    )


def list_of(item: Field) -> Field:
    def read(section: Section, key: str) -> list[Any]:
        items = section.items(key)
        return [item.read(items, position) for position in items.fields]

    def write(out: Writer, values: list[Any]) -> list[Any]:
        return [item.write(out / position, value) for position, value in enumerate(values)]

    return Field(read, write, holds=item.holds)


class Estimators:
    # These need the table of estimators, which needs their declarations, so randnet._io sets them.
    write: ClassVar[Callable[[Writer, Any], dict[str, Any]]]
    read: ClassVar[Callable[[Section, type, bool], Any]]


def estimator(base: type, may_be_unfitted: bool = False) -> Field:
    """An estimator or a layer of a public class that derives from `base`, with its parameters."""
    return Field(
        lambda section, key: Estimators.read(section.section(key), base, may_be_unfitted),
        lambda out, value: Estimators.write(out, value),
        holds=base,
    )
