"""A model's description is a tree of JSON objects, in which an array appears by its name.

`Writer` builds the tree. `Section` reads it, and checks the type and shape of all that it returns.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from randnet._runtime.memory import InsufficientMemoryError

Arrays: TypeAlias = dict[str, NDArray[Any]]
# A length, or None for any, or a name: the first array that has a named axis sets its length.
Axis: TypeAlias = int | str | None
_Value = TypeVar("_Value")


def can_hold(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biuf" and dtype.itemsize <= 8


@dataclass(frozen=True)
class Writer:
    is_pickle: bool = False  # a pickle can hold any object among its arrays
    resumable: bool = True  # whether to store what only further training needs
    owner: Any = None  # the object whose fields are being written
    place: str = ""
    arrays: Arrays = field(default_factory=dict)
    _names: dict[Any, str] = field(default_factory=dict)

    def __truediv__(self, key: str | int) -> "Writer":
        return replace(self, place=f"{self.place}/{key}".strip("/"))

    def array(self, array: NDArray[Any]) -> str:
        """Store `array` under the name of this place, unless it is stored already."""
        identity = (array.ctypes.data, array.shape, array.strides, array.dtype)
        if array.size == 0 or identity not in self._names:
            self._names[identity] = self.place
            self.arrays[self.place] = array
        return self._names[identity]

    def object(self, value: Any) -> str:
        self.arrays[self.place] = value
        return self.place

    def named(self, **arrays: NDArray[Any]) -> dict[str, Any]:
        return {key: (self / key).array(array) for key, array in arrays.items()}


def write_number(value: float) -> float | str:
    """JSON has no infinity or NaN."""
    return float(value) if math.isfinite(value) else str(float(value))


@dataclass(frozen=True)
class Section:
    fields: dict[str, Any]
    arrays: Arrays
    place: str = ""
    # The lengths of the named axes, and what the sections around this one have already read.
    scope: dict[str, Any] = field(default_factory=dict)

    def __contains__(self, key: str) -> bool:
        return self.fields.get(key) is not None

    def refuse(self, key: str, problem: str) -> NoReturn:
        raise ValueError(f"it is inconsistent: {self._place_of(key)!r:.120} {problem}.")

    def require(self, condition: Any, key: str, problem: str) -> None:
        if not condition:
            self.refuse(key, problem)

    def get(self, key: str, kind: type[_Value]) -> _Value:
        self.require(key in self, key, "is missing")
        value: _Value = self.fields[key]
        self.require(type(value) is kind, key, f"should be of type {kind.__name__}")
        return value

    def section(self, key: str) -> "Section":
        return replace(self, fields=self.get(key, dict), place=self._place_of(key))

    def items(self, key: str) -> "Section":
        """A list, as a section whose keys are the positions."""
        fields = {str(position): item for position, item in enumerate(self.get(key, list))}
        return replace(self, fields=fields, place=self._place_of(key))

    def with_scope(self, **entries: Any) -> "Section":
        """With a copy of the scope, which it may add to."""
        return replace(self, scope=self.scope | entries)

    def length(self, axis: Axis) -> Any:
        return self.scope.get(axis) if isinstance(axis, str) else axis

    def choice(self, key: str, *options: str | None) -> Any:
        value = self.fields.get(key)
        self.require(value in options, key, f"is {value!r:.40}, not one of {list(options)}")
        return value

    def integer(self, key: str, least: int = 0, most: int = 2**63 - 1) -> int:
        value = self.get(key, int)
        self.require(least <= value <= most, key, f"should be from {least} to {most}")
        return value

    def number(self, key: str) -> float:
        """Any float, also one that is not finite."""
        value = self.fields.get(key)
        if value in ("inf", "-inf", "nan") or (type(value) is int and abs(value) <= 2**53):
            return float(value)
        return self.get(key, float)

    def size(self, key: str) -> float:
        value = self.number(key)
        self.require(0 <= value < math.inf, key, "should be finite and not negative")
        return value

    def any_array(self, key: str) -> NDArray[Any]:
        name = self.get(key, str)
        self.require(name in self.arrays, key, "names an array that is missing")
        return self.arrays[name]

    def array(
        self, key: str, *shape: Axis, dtype: type | None = np.float64, finite: bool = True
    ) -> NDArray[Any]:
        """A `dtype` of None allows any."""
        array = self.any_array(key)
        if dtype is not None and array.dtype != dtype:
            self.refuse(key, f"holds {array.dtype}, not {np.dtype(dtype)}")
        wanted = tuple(map(self.length, shape))
        if array.ndim != len(shape) or any(
            length not in (None, found) for length, found in zip(wanted, array.shape, strict=True)
        ):
            self.refuse(key, f"has shape {array.shape}, not {wanted}".replace("None", "any"))
        for axis, found in zip(shape, array.shape, strict=True):
            if isinstance(axis, str):
                self.scope[axis] = found
        is_finite = not finite or array.dtype.kind != "f" or np.isfinite(array).all()
        self.require(is_finite, key, "holds NaN or infinity")
        return array

    @contextmanager
    def checking(self, key: str) -> Iterator[None]:
        """For values that a constructor checks: its error becomes a refusal of `key`."""
        try:
            yield
        except (TypeError, ValueError, LookupError, OverflowError) as error:
            self.refuse(key, f"is not valid ({str(error).rstrip('.'):.300})")

    def _place_of(self, key: str) -> str:
        return f"{self.place}/{key}".strip("/")


@contextmanager
def explained(opening: str) -> Iterator[None]:
    try:
        yield
    except InsufficientMemoryError:
        raise
    except ValueError as error:
        raise ValueError(f"{opening}: {error}") from None
