"""The kinds of target. Each turns y into the columns of T, and a head's choices back into y."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from randnet._data import frames
from randnet._data.inputs import FloatArray, IndexArray, Table, dense, readable
from randnet._runtime import core


class Calibration(NamedTuple):
    """Log-odds are slopes * curved scores + offsets; see `Operation.curved`."""

    slopes: FloatArray
    offsets: FloatArray
    curvature: float = 0.0
    # A map that the scores of many classes take first: its weights, and in a last row its shifts.
    discriminant: FloatArray | None = None


@dataclass(frozen=True, eq=False)
class Targets:
    """Outputs that stay in their columns. Only classes come and go, and have weights."""

    names: NDArray[Any]  # the classes, sorted, or else the column numbers
    is_flat: bool = field(default=False, kw_only=True)  # whether y was one vector of values
    columns: tuple[str, ...] | None = field(default=None, kw_only=True)  # if y was a table
    unit: str | None = field(default=None, kw_only=True)  # NumPy's type, if y held times

    @property
    def outputs(self) -> int:
        return len(self.names)

    @property
    def is_binary(self) -> bool:
        return False

    @property
    def strata(self) -> int:
        """How many strata a sample of the rows has: one for each class, or else one."""
        return self.outputs if isinstance(self, Classes) else 1

    def __str__(self) -> str:
        return f"{self.outputs} target column(s)"

    def view(self, y: Table) -> core.Rows:
        return core.Rows(y, "y")

    def union(self, other: "Targets") -> "Targets":
        if type(other) is not type(self) or other.outputs != self.outputs:
            raise ValueError(f"y has {other}, but the model has {self}.")
        if self.unit and other.unit and self.unit != other.unit:
            raise ValueError(f"y has times of type {other.unit}, but the model has {self.unit}.")
        ours, theirs = self.columns or (), other.columns or ()
        if any(a != b and b in ours for a, b in zip(ours, theirs, strict=False)):
            raise ValueError(f"y has the columns {[*theirs]}, but the model has {[*ours]}.")
        return replace(self, columns=self.columns or other.columns, unit=self.unit or other.unit)

    def sources(self, old: "Targets") -> IndexArray | None:
        """Where each output stands among the old ones, or -1. None if nothing has moved."""
        return None

    def rearranged(self, old: "Targets", values: FloatArray) -> FloatArray:
        """`values` have one column for each old output. A new output gets zeros."""
        sources = self.sources(old)
        return values if sources is None else np.where(sources >= 0, values[..., sources], 0)

    def totals(self, y: Table, weights: FloatArray | None) -> FloatArray:
        """The weight of each class."""
        return np.zeros(0)

    def class_factors(self, totals: FloatArray, class_weight: Any, is_whole: bool) -> FloatArray:
        raise ValueError("class_weight needs one class a row; for labels, use sample_weight.")

    def require_contrast(self, error: type[Exception] = ValueError) -> None:
        """Refuse targets that leave nothing to tell apart."""

    def decode(self, choices: NDArray[Any]) -> NDArray[Any]:
        """Predictions in the form of y, from values, 0/1 labels or the positions of classes."""
        raise NotImplementedError


class Values(Targets):
    """Regression targets. Beside others, one may be missing: it is then NaN, and is viewed as 0."""

    def view(self, y: Table) -> core.Rows:
        missing = missing_mask(y)
        return super().view(y if missing is None else np.where(missing, 0, y))

    def decode(self, choices: FloatArray) -> FloatArray:
        return choices.reshape(-1) if self.is_flat else choices


@dataclass(frozen=True, eq=False)
class Labels(Targets):
    """A 0/1 matrix of independent labels."""

    dtype: str  # that of y, which the predictions also get

    def decode(self, choices: NDArray[Any]) -> NDArray[Any]:
        return choices.astype(self.dtype, copy=False)


class Classes(Targets):
    """One class a row, encoded as its number, which the core reads as a 0/1 column for each."""

    @property
    def is_binary(self) -> bool:
        return self.outputs == 2

    def __str__(self) -> str:
        return "one class a row"

    def view(self, y: Table) -> core.Rows:
        return core.Rows.labels(y, self.outputs)

    def union(self, other: Targets) -> Targets:
        if not isinstance(other, Classes):
            return super().union(other)
        a, b = self.names, other.names
        if isinstance(a[0], str) != isinstance(b[0], str):
            raise ValueError(f"Class labels mix strings and numbers: {a[0]!r} and {b[0]!r}.")
        joined = np.union1d(a, b)
        if set(joined.tolist()) != {*a.tolist(), *b.tolist()}:
            raise ValueError(
                f"Class labels of {a.dtype} and {b.dtype} cannot be joined without changing some. "
                "Give every y the same dtype."
            )
        return Classes(joined)

    def sources(self, old: Targets) -> IndexArray | None:
        places = {name: place for place, name in enumerate(old.names.tolist())}
        sources = [places.get(name, -1) for name in self.names.tolist()]
        return None if sources == list(range(old.outputs)) else np.array(sources, dtype=np.intp)

    def totals(self, y: Table, weights: FloatArray | None) -> FloatArray:
        return core.class_totals(self.view(y), weights)

    def class_factors(self, totals: FloatArray, class_weight: Any, is_whole: bool) -> FloatArray:
        """What each class's rows are multiplied by. Unless `is_whole`, more classes may arrive."""
        if class_weight == "balanced":
            shares = np.count_nonzero(totals) * totals
            return np.asarray(totals.sum() / np.where(totals > 0, shares, np.inf))
        classes = self.names.tolist()
        unknown = [name for name in class_weight if name not in classes]
        # Keys of another type than the classes will not match a later one either.
        is_hopeless = is_whole or any(
            isinstance(k, str) != isinstance(classes[0], str) for k in unknown
        )
        if is_hopeless and unknown and any(name not in class_weight for name in classes):
            raise ValueError(f"class_weight names {unknown}, but the classes are {classes}.")
        return np.array([class_weight.get(name, 1) for name in classes], dtype=np.float64)

    def require_contrast(self, error: type[Exception] = ValueError) -> None:
        if self.outputs < 2:
            raise error(
                "A classifier needs at least two classes with weight, but has seen one class: "
                f"{self.names.tolist()[0]!r}."
            )

    def decode(self, choices: NDArray[Any]) -> NDArray[Any]:
        return self.names.take(choices)


def missing_mask(y: Table) -> NDArray[np.bool_] | None:
    """Where encoded targets are missing, if any are."""
    has_nan = isinstance(y, np.ndarray) and y.dtype.kind == "f" and np.isnan(y.min(initial=0))
    return np.isnan(y) if has_nan else None


def dataset_of(X: Table, targets: Targets, y: Table, weights: FloatArray | None) -> core.Dataset:
    column = None if weights is None else core.Rows(weights[:, None], "sample_weight")
    missing = None if (mask := missing_mask(y)) is None else core.Rows(mask)
    return core.Dataset(core.Rows(X), targets.view(y), column, missing)


def renumbered(y: Table, old: Targets, new: Targets) -> Table:
    """Encoded targets under the new classes. Rows of a class that is gone must have no weight."""
    places = old.sources(new)
    return y if places is None else np.maximum(places, 0)[y]


def add_totals(
    a: tuple[Targets, FloatArray], b: tuple[Targets, FloatArray]
) -> tuple[Targets, FloatArray]:
    """The classes of two sets of rows together, and their weights."""
    targets = a[0].union(b[0])
    return targets, targets.rearranged(*a) + targets.rearranged(*b)


def _as_array(y: Any, dtype: str | None) -> tuple[Table, tuple[str, ...] | None]:
    """y as a checked array, and the names of its columns."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if isinstance(y, np.ma.MaskedArray) and np.ma.is_masked(y):
        raise ValueError("y has masked values. Drop those rows first.")
    y, names, has_nulls = frames.read_targets(y)
    if has_nulls or (isinstance(y, np.ndarray) and y.dtype.kind in "mM" and np.isnat(y).any()):
        raise ValueError("Input y contains NaN or missing values. Drop those rows first.")
    return check_array(y, accept_sparse="csr", ensure_2d=False, dtype=dtype, input_name="y"), names


def encode_values(y: Any) -> tuple[Targets, Table]:
    return _as_values(*_as_array(y, "numeric"))


def encode_incomplete_values(y: Any) -> tuple[Targets, Table]:
    """Among several columns of numbers, NaN, a null or a masked value is a missing target."""
    table, names, has_nulls = frames.read_targets(y)
    shape = table.shape if hasattr(table, "shape") else np.asarray(table).shape
    are_times = isinstance(table, np.ndarray) and table.dtype.kind in "mM"
    if len(shape) != 2 or shape[1] < 2 or are_times or sparse.issparse(table):
        return encode_values(y)
    if np.ma.isMaskedArray(table) and np.ma.is_masked(table):
        table = np.ma.filled(table.astype(np.float64), np.nan)
    dtype = np.float64 if has_nulls else "numeric"
    values = check_array(table, dtype=dtype, ensure_all_finite="allow-nan", input_name="y")
    if values.dtype.kind == "O":  # a list with None
        values = check_array(values, ensure_all_finite="allow-nan", input_name="y")
    return _as_values(values, names)


def _as_values(values: Table, names: tuple[str, ...] | None) -> tuple[Targets, Table]:
    unit = values.dtype.name if values.dtype.kind in "mM" else None
    columns = readable(values[:, None] if values.ndim == 1 else values)
    numbers = np.arange(columns.shape[1])
    return Values(numbers, is_flat=values.ndim == 1, columns=names, unit=unit), columns


def encode_classes(y: Any) -> tuple[Targets, Table]:
    labels, names = _as_array(y, None)
    if labels.ndim == 2 and labels.shape[1] > 1:
        entries = labels.data if sparse.issparse(labels) else labels
        if entries.dtype.kind not in "biuf" or np.any((entries != 0) & (entries != 1)):
            raise ValueError(
                "Unknown label type: a 2-D y must hold only 0 and 1, one column for each label. "
                "For several multi-class targets use MultiOutputClassifier."
            )
        numbers = np.arange(labels.shape[1])
        return Labels(numbers, labels.dtype.name, columns=names), readable(labels)
    labels = column_or_1d(dense(labels), warn=True)
    if labels.dtype.kind == "O" and len({isinstance(label, str) for label in set(labels)}) > 1:
        raise ValueError("y mixes strings with numbers or missing values.")
    classes = np.unique(labels)
    check_classification_targets(classes.repeat(3))  # repeats spare a warning meant for all of y
    return Classes(classes), np.searchsorted(classes, labels)
