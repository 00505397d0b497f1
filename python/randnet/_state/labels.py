"""Arrays that are not plain numbers: labels and column names."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from randnet._runtime.memory import require_memory
from randnet._state.sections import Section, Writer, can_hold

_TIME_TYPE = re.compile(r"(datetime|timedelta)64\[([1-9][0-9]{0,5})?([YMWDhms]|[munpfa]s)\]")


def write_labels(out: Writer, labels: NDArray[Any]) -> dict[str, Any]:
    if can_hold(labels.dtype) or out.is_pickle:
        return {"type": "numbers", **out.named(values=labels)}
    if _TIME_TYPE.fullmatch(labels.dtype.name):
        ticks = labels.astype(np.int64)
        return {"type": "times", "dtype": labels.dtype.name, **out.named(values=ticks)}
    values = labels.tolist()
    if not all(isinstance(value, str) for value in values):
        raise TypeError(
            f"Cannot save labels of type {labels.dtype}, such as {values[0]!r}. Use strings, "
            "booleans, numbers of up to 64 bits, or NumPy's dates."
        )
    return {"type": "unicode" if labels.dtype.kind == "U" else "strings", "values": values}


def read_labels(section: Section) -> NDArray[Any]:
    kind = section.choice("type", "numbers", "times", "unicode", "strings")
    if kind == "numbers":
        return section.array("values", None, dtype=None)
    if kind == "times":
        dtype = section.get("dtype", str)
        section.require(_TIME_TYPE.fullmatch(dtype), "dtype", "is not a type of date or duration")
        return section.array("values", None, dtype=np.int64).view(dtype)
    values = read_strings(section, "values")
    if kind == "strings":
        return values
    longest = max(map(len, values), default=0)
    require_memory(4.0 * longest * len(values), "The array of labels", "Is the file sound?")
    return np.array(values.tolist(), dtype=str)


def read_strings(section: Section, key: str) -> NDArray[np.object_]:
    values = section.get(key, list)
    section.require(all(isinstance(value, str) for value in values), key, "should hold strings")
    return np.array(values, dtype=object)
