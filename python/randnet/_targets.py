"""How y becomes the columns of T."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_array, column_or_1d

from randnet._backend import core
from randnet._inputs import FloatArray, IndexArray, Table, readable


@dataclass(frozen=True, eq=False)
class Coding:
    """What the outputs stand for.

    "value" and "values" are 1-D and 2-D regression targets; "classes" is one 0/1 column for each
    class; "labels" is a 0/1 matrix of independent labels.
    """

    kind: Literal["value", "values", "classes", "labels"]
    names: NDArray[Any]  # the classes, sorted; for the other kinds, the column numbers
    dtype: str = "float64"  # of a label matrix, which predictions repeat

    @property
    def outputs(self) -> int:
        return len(self.names)

    @property
    def is_binary(self) -> bool:
        return self.kind == "classes" and self.outputs == 2

    def view(self, y: Table) -> core.Rows:
        """Encoded targets as the core reads them; classes stay one number a row."""
        return core.Rows.labels(y, self.outputs) if self.kind == "classes" else core.Rows(y, "y")

    def union(self, other: "Coding") -> "Coding":
        if self.kind == other.kind == "classes":
            return replace(self, names=_join_classes(self.names, other.names))
        regression = {self.kind, other.kind} <= {"value", "values"}
        if self.outputs != other.outputs or not (regression or self.kind == other.kind):
            raise ValueError(f"y has {other._describe()}, but the model has {self._describe()}.")
        return self

    def positions(self, other: "Coding") -> IndexArray:
        """Where each of the outputs of `other` stands among these, or -1."""
        own = {name: position for position, name in enumerate(self.names.tolist())}
        return np.array([own.get(name, -1) for name in other.names.tolist()], dtype=np.intp)

    def _describe(self) -> str:
        return "one class a row" if self.kind == "classes" else f"{self.outputs} target column(s)"


def _join_classes(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    if isinstance(a[0], str) != isinstance(b[0], str):
        raise ValueError(f"Class labels mix strings and numbers: {a[0]!r} and {b[0]!r}.")
    joined = np.union1d(a, b)
    if set(joined.tolist()) != {*a.tolist(), *b.tolist()}:
        raise ValueError(
            f"Class labels of {a.dtype} and {b.dtype} cannot be joined without changing some. Give "
            "every y the same dtype."
        )
    return joined


def _as_array(y: Any, dtype: str | None) -> Table:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if isinstance(y, np.ma.MaskedArray) and np.ma.is_masked(y):
        raise ValueError("y has masked values. Drop those rows first.")
    if hasattr(y, "isna") and np.any(y.isna()):
        raise ValueError("Input y contains NaN or missing values. Drop those rows first.")
    return check_array(y, accept_sparse="csr", ensure_2d=False, dtype=dtype, input_name="y")


def encode_values(y: Any) -> tuple[Coding, Table]:
    values = readable(_as_array(y, "numeric"))
    if values.ndim == 1:
        return Coding("value", np.arange(1)), values[:, None]
    return Coding("values", np.arange(values.shape[1])), values


def encode_classes(y: Any) -> tuple[Coding, Table]:
    labels = _as_array(y, None)
    if labels.ndim == 2 and labels.shape[1] > 1:
        entries = labels.data if sparse.issparse(labels) else labels
        if entries.dtype.kind not in "biuf" or np.any((entries != 0) & (entries != 1)):
            raise ValueError(
                "Unknown label type: a 2-D y must hold only 0 and 1, one column for each label. "
                "For several multi-class targets use MultiOutputClassifier."
            )
        return Coding("labels", np.arange(labels.shape[1]), labels.dtype.name), readable(labels)
    labels = column_or_1d(labels.toarray() if sparse.issparse(labels) else labels, warn=True)
    if labels.dtype.kind == "O" and len({isinstance(label, str) for label in set(labels)}) > 1:
        raise ValueError("y mixes strings with numbers or missing values.")
    classes = np.unique(labels)
    check_classification_targets(classes.repeat(3))  # repeats spare a warning meant for all of y
    if hasattr(y, "dtype") and getattr(y.dtype, "kind", "") in "iub" and classes.dtype.kind == "f":
        classes = classes.astype(getattr(y.dtype, "numpy_dtype", classes.dtype))  # pandas' Int64
    return Coding("classes", classes), np.searchsorted(classes, labels)


def declared_coding(classes: Any) -> Coding:
    names = unique_labels(classes)
    if len(names) == 0:
        raise ValueError("classes is empty; leave it as None.")
    return Coding("classes", names)


def class_totals(coding: Coding, y: Table, weights: FloatArray | None) -> FloatArray:
    """The weight of each class; empty for the other kinds of target."""
    if coding.kind != "classes":
        return np.zeros(0)
    if weights is None:
        return np.bincount(y, minlength=coding.outputs).astype(np.float64)
    totals = np.zeros(coding.outputs)
    for first in range(0, len(y), 4096):  # one long sum would round too much to cancel in forget
        block = slice(first, first + 4096)
        totals += np.bincount(y[block], weights[block], coding.outputs)
    return totals


def add_totals(
    a: tuple[Coding, FloatArray], b: tuple[Coding, FloatArray]
) -> tuple[Coding, FloatArray]:
    """The class totals of two sets of rows together, each given with its own coding."""
    coding = a[0].union(b[0])
    if coding.kind != "classes":
        return coding, np.zeros(0)
    totals = np.zeros(coding.outputs)
    for own_coding, own_totals in (a, b):
        totals[coding.positions(own_coding)] += own_totals
    return coding, totals


def class_factors(
    coding: Coding, totals: FloatArray, class_weight: Any, *, complete: bool
) -> FloatArray:
    """What each class's rows are multiplied by. `complete` says that no other class can arrive."""
    if coding.kind != "classes":
        raise ValueError("class_weight needs one class a row; for labels, use sample_weight.")
    if class_weight == "balanced":
        present = totals > 0
        factors = np.zeros(coding.outputs)
        factors[present] = totals.sum() / (present.sum() * totals[present])
        return factors
    classes = coding.names.tolist()
    unknown = [name for name in class_weight if name not in classes]
    if complete and unknown and any(name not in class_weight for name in classes):
        raise ValueError(f"class_weight names {unknown}, but the classes are {classes}.")
    return np.array([class_weight.get(name, 1) for name in classes], dtype=np.float64)


def weigh_classes(
    coding: Coding, y: Table, weights: FloatArray | None, class_weight: Any, *, complete: bool
) -> FloatArray | None:
    """Sample weights times class weights."""
    if class_weight is None:
        return weights
    totals = class_totals(coding, y, weights)
    factors = class_factors(coding, totals, class_weight, complete=complete)
    return factors[y] if weights is None else factors[y] * weights
