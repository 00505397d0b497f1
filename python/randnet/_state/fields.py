"""Fitted state declares each field once, and the description in a file or a pickle follows.

A frozen value declares its fields with `stored`. An object that changes, such as an estimator,
lists its attributes in a table called `_stored`. Either may have a method `_restored(section)`,
which checks the fields against each other once they are read.

The keys are the format (docs/file-format.md), so a field that is renamed keeps its key with `at`.
"""

import dataclasses
from collections.abc import Callable
from dataclasses import MISSING, dataclass, replace
from typing import Any, TypeAlias, TypeVar, dataclass_transform

from randnet._state.sections import Section, Writer

OMITTED = object()  # stands for a key that is not written, or an attribute that is not set
INLINE = ""  # the key of a field that puts several keys into its owner's section

_Class = TypeVar("_Class", bound=type)


@dataclass(frozen=True)
class Field:
    read: Callable[[Section, str], Any]
    write: Callable[[Writer, Any], Any] = lambda out, value: value
    key: str = "{name}"  # a path in the owner's section; {name} is the attribute's own
    holds: type | None = None  # the base class of its estimators, if it holds any

    def at(self, key: str) -> "Field":
        return replace(self, key=key)

    def or_else(self, default: Any) -> "Field":
        """For a key that older formats lack."""
        return replace(
            self, read=lambda part, key: self.read(part, key) if key in part else default
        )

    def optional(self, absent: object = None) -> "Field":
        """The key is left out where the value is `absent`."""

        def write(out: Writer, value: Any) -> Any:
            is_absent = value == absent if isinstance(absent, float) else value is absent
            return OMITTED if is_absent else self.write(out, value)

        return replace(self.or_else(absent), write=write)


Fields: TypeAlias = dict[str, Field]


def stored(field: Field, *, default: Any = MISSING) -> Any:
    """`default` also serves a file that lacks the key. A default of None makes it optional."""
    if default is not MISSING:
        field = field.optional() if default is None else field.or_else(default)
    return dataclasses.field(default=default, metadata={"stored": field})


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(stored,))
def fitted_state(cls: _Class) -> _Class:
    """Makes a frozen dataclass. A field that is not `stored` is taken from the reader's scope."""
    dataclass(cls, frozen=True, eq=False)
    return cls


def declared(cls: type) -> Fields:
    """The stored fields of a class and of its bases."""
    members = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    fields = {one.name: one.metadata["stored"] for one in members if "stored" in one.metadata}
    for base in reversed(cls.__mro__):
        fields |= vars(base).get("_stored", {})
    return fields


def _path(name: str, field: Field) -> list[str]:
    return field.key.format(name=name.strip("_")).split("/")


def write_fields(out: Writer, owner: Any, fields: Fields | None = None) -> dict[str, Any]:
    """All that the owner's class declares, unless `fields` are given."""
    out, description = replace(out, owner=owner), dict[str, Any]()
    for name, field in (declared(type(owner)) if fields is None else fields).items():
        *groups, key = path = _path(name, field)
        written = field.write(out / "/".join(path), getattr(owner, name, OMITTED))
        if written is not OMITTED:
            section = description
            for group in groups:
                section = section.setdefault(group, {})
            section |= written if key == INLINE else {key: written}
    return description


def read_fields(section: Section, fields: Fields) -> dict[str, Any]:
    values = {}
    for name, field in fields.items():
        *groups, key = _path(name, field)
        part = section
        for group in groups:
            part = part.section(group)
        if (value := field.read(part, key)) is not OMITTED:
            values[name] = value
    return values


def read_state(section: Section, cls: Any) -> Any:
    """An instance of a dataclass. Lengths that it binds do not reach the sections around it."""
    section = section.with_scope()
    values = read_fields(section, declared(cls))
    values = section.scope | values
    state = cls(**{name: values[name] for name in cls.__dataclass_fields__ if name in values})
    if hasattr(state, "_restored"):
        state._restored(section)
    return state
