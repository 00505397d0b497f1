"""A model's description is a tree of JSON objects, in which an array appears by its name.

`Writer` builds the tree. `Section` reads it, and checks the type and shape of all that it returns.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import NDArray

from randnet._data.inputs import FloatArray
from randnet._io.storage.container import Arrays
from randnet._runtime.memory import InsufficientMemoryError

_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Writer:
    holds_objects: bool = False  # as a pickle can, among the arrays
    place: str = ""
    arrays: Arrays = field(default_factory=dict)
    _names: dict[Any, str] = field(default_factory=dict)

    def __truediv__(self, key: str | int) -> "Writer":
        return replace(self, place=f"{self.place}/{key}".lstrip("/"))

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
        return Section(self.get(key, dict), self.arrays, self._place_of(key))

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
        self, key: str, dtype: type | None, *shape: int | None, finite: bool = True
    ) -> NDArray[Any]:
        """None stands for any type, or for any length of an axis."""
        array = self.any_array(key)
        if dtype is not None and array.dtype != dtype:
            self.refuse(key, f"holds {array.dtype}, not {np.dtype(dtype)}")
        if array.ndim != len(shape) or any(
            wanted not in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
        ):
            self.refuse(key, f"has shape {array.shape}, not {shape}".replace("None", "any"))
        is_finite = not finite or array.dtype.kind != "f" or np.isfinite(array).all()
        self.require(is_finite, key, "holds NaN or infinity")
        return array

    def floats(self, key: str, *shape: int | None, finite: bool = True) -> FloatArray:
        return self.array(key, np.float64, *shape, finite=finite)

    def _place_of(self, key: str) -> str:
        return f"{self.place}/{key}".lstrip("/")


@contextmanager
def explained(opening: str) -> Iterator[None]:
    try:
        yield
    except InsufficientMemoryError:
        raise
    except ValueError as error:
        raise ValueError(f"{opening}: {error}") from None
