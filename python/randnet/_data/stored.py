"""Targets, their calibration and tables of rows, as stored fields."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from randnet._data.inputs import IndexArray, Table, readable
from randnet._data.targets import Calibration, Classes, Labels, Targets, Values
from randnet._state.fields import Field
from randnet._state.kinds import NUMBER, array, record
from randnet._state.labels import read_labels, read_strings, write_labels
from randnet._state.sections import Axis, Section, Writer

_LABEL_DTYPES = sorted({np.dtype(code).name for code in "?bBhHiIqQefdg"})


def _read_classes(section: Section, key: str) -> Targets:
    names = read_labels(section.section(key))
    is_sorted = len(names) > 0 and np.all(names[:-1] < names[1:])
    section.require(is_sorted, key, "should be distinct and sorted")
    return Classes(names)


def write_targets(out: Writer, targets: Targets) -> dict[str, Any]:
    if isinstance(targets, Classes):
        return {"kind": "classes", "classes": CLASSES.write(out / "classes", targets)}
    stored = {"count": targets.outputs, "columns": targets.columns, "unit": targets.unit}
    if isinstance(targets, Labels):
        return {"kind": "labels", "dtype": targets.dtype, **stored}
    return {"kind": "value" if targets.is_flat else "values", **stored}


def _read_columns(section: Section, kind: str) -> Targets:
    # Some array has a number for each output, which bounds what may be allocated here.
    sizes = (array.size for array in section.arrays.values() if isinstance(array, np.ndarray))
    names = np.arange(section.integer("count", 1, 1 if kind == "value" else max(sizes, default=0)))
    columns = tuple(read_strings(section, "columns")) if "columns" in section else None
    unit = section.get("unit", str) if "unit" in section else None
    if kind == "labels":
        return Labels(names, section.choice("dtype", *_LABEL_DTYPES), columns=columns)
    return Values(names, is_flat=kind == "value", columns=columns, unit=unit)


def read_targets(section: Section, *kinds: str) -> Targets:
    """Also puts them into the scope, with the lengths that follow from them."""
    kind = section.choice("kind", *kinds)
    targets = (
        _read_classes(section, "classes") if kind == "classes" else _read_columns(section, kind)
    )
    section.scope.update(
        targets=targets,
        outputs=targets.outputs,
        scores=1 if targets.is_binary else targets.outputs,
        classes=targets.outputs if kind == "classes" else 0,
        strata=targets.strata,
    )
    return targets


def _read_class_names(section: Section, key: str) -> NDArray[Any]:
    names = read_targets(section.section(key), "classes").names
    section.require(len(names) > 1, key, "need two classes")
    return names


def _read_class_numbers(section: Section, key: str) -> IndexArray:
    numbers = section.array(key, "rows", dtype=np.int64)
    are_known = np.all((numbers >= 0) & (numbers < section.scope["classes"]))
    section.require(are_known, key, "names an unknown class")
    return numbers.astype(np.intp, copy=False)


CLASSES = Field(_read_classes, lambda out, classes: write_labels(out, classes.names))
CLASS_NAMES = Field(_read_class_names, lambda out, names: write_targets(out, Classes(names)))
CLASS_NUMBERS = Field(_read_class_numbers, array("rows", dtype=np.int64).write)


_LINES = record(
    Calibration,
    slopes=array("lines"),
    offsets=array("lines"),
    curvature=NUMBER.optional(0.0).at("bend"),
    discriminant=array(None, "outputs").optional(),
)


def _read_calibration(owner: Section, key: str) -> Calibration:
    targets, section = owner.scope["targets"], owner.section(key)
    owner.require(not isinstance(targets, Values), key, "needs a classifier")
    slopes, offsets, curvature, discriminant = _LINES.read(owner, key)
    counts = (1, targets.outputs) if isinstance(targets, Labels) else (1,)
    is_sound = len(slopes) in counts and np.all(slopes >= 0)
    section.require(is_sound, "slopes", "are negative, or do not match the outputs")
    is_allowed = 0 <= curvature < 1e6 and (curvature == 0 or isinstance(targets, Classes))
    section.require(is_allowed, "bend", "is out of range, or needs classes")
    if discriminant is not None:
        fits = isinstance(targets, Classes) and 3 < len(discriminant) == targets.outputs + 1
        section.require(fits, "discriminant", "does not match the classes")
    return Calibration(slopes, offsets, curvature, discriminant)


CALIBRATION = Field(_read_calibration, _LINES.write)


def write_table(out: Writer, table: Table) -> str | dict[str, Any]:
    if not sparse.issparse(table):
        return out.array(table)
    rows = table.tocsr()
    return out.named(data=rows.data, indices=rows.indices, indptr=rows.indptr)


def read_table(section: Section, key: str, width: Axis = "inputs", finite: bool = True) -> Table:
    """Dense or sparse, and of any type. The scope must have its number of `rows`."""
    if not isinstance(section.fields.get(key), dict):
        return section.array(key, "rows", width, dtype=None, finite=finite)
    parts, rows, columns = section.section(key), section.length("rows"), section.length(width)
    data = parts.array("data", None, dtype=None)
    indices = parts.array("indices", len(data), dtype=None)
    starts = parts.array("indptr", rows + 1, dtype=None)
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


TABLE = Field(read_table, write_table)
