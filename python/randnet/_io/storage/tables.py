"""Arrays that are not plain numbers: labels, column names and sparse rows."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from randnet._data.inputs import Table, readable
from randnet._io.storage.container import can_hold
from randnet._io.storage.sections import Section, Writer
from randnet._runtime.memory import require_memory

_TIME_TYPE = re.compile(r"(datetime|timedelta)64\[([1-9][0-9]{0,5})?([YMWDhms]|[munpfa]s)\]")


def write_labels(out: Writer, labels: NDArray[Any]) -> dict[str, Any]:
    if can_hold(labels.dtype) or out.holds_objects:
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
        return section.array("values", None, None)
    if kind == "times":
        dtype = section.get("dtype", str)
        section.require(_TIME_TYPE.fullmatch(dtype), "dtype", "is not a type of date or duration")
        return section.array("values", np.int64, None).view(dtype)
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


def write_table(out: Writer, table: Table) -> str | dict[str, Any]:
    if not sparse.issparse(table):
        return out.array(table)
    rows = table.tocsr()
    return out.named(data=rows.data, indices=rows.indices, indptr=rows.indptr)


def read_table(section: Section, key: str, rows: int, columns: int, finite: bool = True) -> Table:
    if not isinstance(section.fields.get(key), dict):
        return section.array(key, None, rows, columns, finite=finite)
    parts = section.section(key)
    data = parts.array("data", None, None)
    indices, starts = parts.array("indices", None, len(data)), parts.array("indptr", None, rows + 1)
    # SciPy trusts these, and would read outside its arrays.
    is_sound = (
        indices.dtype.kind == starts.dtype.kind == "i"
        and data.dtype != np.float16
        and (starts[0], starts[-1]) == (0, len(data))
        and np.all(starts[:-1] <= starts[1:])
        and np.all((indices >= 0) & (indices.astype(np.int64) < columns))
    )
    section.require(is_sound, key, f"is not a CSR matrix of {rows} x {columns}")
    return readable(sparse.csr_array((data, indices, starts), shape=(rows, columns)))
