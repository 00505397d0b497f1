"""Checks of X and sample weights that leave large arrays where they are.

NaN and infinity in X are found by the core as it reads the rows.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils.validation import check_array, validate_data

from randnet._data import cases, cells, columns, devices, frames, numbers
from randnet._data.readings import Reading, check_zone
from randnet._runtime import core

FloatArray: TypeAlias = NDArray[np.float64]
IndexArray: TypeAlias = NDArray[np.intp]
Table: TypeAlias = Any  # a 2-D array, a DataFrame or a SciPy sparse matrix
Columns: TypeAlias = dict[str, Any]  # the attributes in which an estimator records its X


def readable(matrix: Table, role: str = "X") -> Table:
    """`matrix` itself if the core can read it in place, or else a copy that it can."""
    if not frames.core_reads(matrix.dtype):
        matrix = matrix.astype(np.float64)
    if not sparse.issparse(matrix) or matrix.has_canonical_format:
        return matrix
    if matrix.format == "csc" or core.Rows(matrix, role).repeats_entries():
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def dense(table: Table) -> NDArray[Any]:
    return np.asarray(table.toarray() if sparse.issparse(table) else table)


def _known_names(estimator: Any) -> list[Any] | None:
    names = getattr(estimator, "feature_names_in_", None)
    return getattr(estimator, "_column_labels", None) if names is None else names.tolist()


def _refuse_reordered_columns(fitted: list[str], given: list[str], remedy: str) -> None:
    if len(given) == len(fitted) and set(given) == set(fitted):
        moved = [(a, b) for a, b in zip(given, fitted, strict=True) if a != b][:10]
        raise ValueError(
            "The feature names should match those that were passed during fit.\n"
            "Feature names must be in the same order as they were in fit.\n"
            f"Got {[a for a, _ in moved]} where fit had {[b for _, b in moved]}. {remedy}"
        )


def _check_names(
    estimator: Any, X: Table, names: list[Any] | None, width: int, reset: bool
) -> None:
    """As scikit-learn does, and also for the tables and the names that it does not know."""
    labels = names and list(map(str, names))
    if not reset and labels and (fitted := _known_names(estimator)):
        if labels == fitted:
            return
        has_names = hasattr(estimator, "feature_names_in_")
        remedy = "Use X[model.feature_names_in_]." if has_names else "Put them in that order."
        _refuse_reordered_columns(fitted, labels, remedy)
    frame = frames.as_frame(X)
    shown = np.broadcast_to(0.0, (1, width)) if frame is None else frame.to_native()
    validate_data(estimator, shown, reset=reset, skip_check_array=True)
    if reset and names == labels and columns.is_records(X):
        estimator.feature_names_in_ = np.array(names, object)
    elif reset and labels and not hasattr(estimator, "feature_names_in_"):
        estimator._column_labels = labels


def _keys_for(estimator: Any, X: Table, reset: bool) -> list[Any] | None:
    """The keys of dicts, in the order of the columns."""
    if reset or not columns.is_records(X):
        return None
    if (names := _known_names(estimator)) is None:
        raise ValueError("X has dicts, but the columns had no names in fit. Pass lists of cells.")
    return names


def _converts_times(estimator: Any, zones: dict[int, str], names: Any, reset: bool) -> bool:
    """A model from before times had one unit goes on reading them in whatever unit they have."""
    times = list(zones)
    if reset:
        estimator._time_columns, estimator._time_zones = times, list(zones.values())
    fitted = getattr(estimator, "_time_columns", None)
    if fitted not in (None, times):
        raise ValueError(
            f"X has dates or durations in the columns at {times}, but had them at {fitted} in fit."
        )
    for position, zone in zip(times, getattr(estimator, "_time_zones", ()), strict=False):
        check_zone(names[position], zone, zones[position])
    return bool(fitted)


def _as_numbers(estimator: Any, X: Table, reset: bool) -> Table | None:
    """Checks the names and the times. Gives an array, if NumPy would misread X."""
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "mM":
        _check_names(estimator, X, None, X.shape[1], reset)
        _converts_times(estimator, dict.fromkeys(range(X.shape[1]), ""), range(X.shape[1]), reset)
        return frames.seconds(X)
    frame = frames.as_frame(X)
    dtypes = [] if frame is None else frame.schema.dtypes()
    is_sparse = hasattr(X, "sparse")  # pandas gives this accessor only to a frame of sparse columns
    is_of_0_2 = not (reset or hasattr(estimator, "_time_columns"))
    is_plain = all(map(frames.is_plain, dtypes)) or (is_of_0_2 and any(map(frames.is_time, dtypes)))
    if (is_plain or is_sparse) and not columns.is_records(X):
        if frame is not None:
            _check_names(estimator, X, frame.columns, len(dtypes), reset)
        if reset or (frame is not None and not is_of_0_2):
            _converts_times(estimator, {}, (), reset)
        return None
    table = columns.read_table(X, _keys_for(estimator, X, reset))
    _check_names(estimator, X, table.names, len(table.columns), reset)
    if frame is not None and not (reset or hasattr(estimator, "_time_zones")):
        table = numbers.with_ticks_of_0_3(table, frame, getattr(estimator, "_time_columns", ()))
    zones = numbers.zones_of(table, getattr(estimator, "_time_columns", ()))
    values = numbers.numeric_array(table, reset)
    _converts_times(estimator, zones, table.names, reset)
    return values


def _check_cells(estimator: Any, X: Table, reset: bool) -> cells.Cells:
    table = cells.table_of(X, _keys_for(estimator, X, reset))
    _check_names(estimator, X, table.names, len(table.columns), reset)
    readings = getattr(estimator, "_column_readings", None)
    if readings is not None and len(readings) != len(table.columns):
        raise ValueError(f"X has {len(table.columns)} features, but layer takes {len(readings)}.")
    found = cells.read_cells(table, readings, getattr(estimator, "feature_names_in_", None))
    if reset:
        estimator._column_kinds, estimator._column_readings = found.kinds, found.readings
    else:
        cells.check_kinds(found.names, estimator._column_kinds, found.kinds)
    return found


def _check_series(estimator: Any, X: Table, reset: bool) -> Table:
    if (frame := frames.as_frame(X)) is not None and (nested := cases.nested_series(frame)):
        X = nested
    elif frame is not None:
        X = _check_numbers(estimator, X, reset)  # a case in each row, and the times in their order
    rows, shape = cases.read_series(X, None if reset else estimator._series_shape)
    if reset:
        estimator._series_shape, estimator.n_features_in_ = shape, math.prod(shape)
    return rows


def _check_images(estimator: Any, X: Table, reset: bool) -> Table:
    rows, shape = cases.read_images(X, None if reset else estimator._image_shape)
    if reset:
        estimator._image_shape, estimator.n_features_in_ = shape, math.prod(shape)
    return rows


def _check_numbers(estimator: Any, X: Table, reset: bool) -> Table:
    if (
        not reset
        and type(X) is np.ndarray
        and X.ndim == 2
        and X.shape[0] > 0
        and X.shape[1] == estimator.n_features_in_
        and frames.core_reads(X.dtype)
        and not hasattr(estimator, "feature_names_in_")
    ):
        return X  # the general checks would cost ten times the prediction of one row
    if isinstance(X, np.ma.MaskedArray) and np.ma.is_masked(X):
        raise ValueError('X has masked values. Drop or impute them first, or use layer="table".')
    if isinstance(X, np.ndarray) and X.ndim > 2:
        raise ValueError(
            f"Found array with dim {X.ndim}, but X must have two. An ELM takes more with "
            'layer="series" or layer="image".'
        )
    converted, frame = _as_numbers(estimator, X, reset), frames.as_frame(X)
    options = {"accept_sparse": ["csr", "csc"], "ensure_all_finite": False}
    try:
        if converted is None and frame is None:
            checked = validate_data(estimator, X, reset=reset, **options)
        else:
            X = frame.to_native() if frame is not None and converted is None else converted
            checked = check_array(X, input_name="X", estimator=estimator, **options)
    except ValueError as error:
        if "string" not in str(error):
            raise
        raise ValueError(f'X holds text, which only layer="table" takes: {error}') from None
    if checked.dtype.kind in "mM":
        raise ValueError("X holds dates or durations. Pass them in a table, or as a NumPy array.")
    return readable(checked)


@dataclass(frozen=True, eq=False)
class Transformed:
    """Training rows that a scikit-learn transformer has been fitted on, and their features."""

    X: Table
    features: Table


def checked_features(features: Table) -> Table:
    name = "(as the transformer gives it)"
    return readable(check_array(features, accept_sparse=["csr", "csc"], input_name=name))


def _check_transformed(estimator: Any, X: Table, reset: bool) -> Table:
    given = X.X if reset else X
    if (frame := frames.as_frame(given)) is not None:  # which a stateless transformer leaves open
        _check_names(estimator, given, frame.columns, len(frame.columns), reset)
    elif reset:
        estimator.n_features_in_ = 1  # of texts, for instance, which the next line leaves so
        validate_data(estimator, given, skip_check_array=True)
    if not reset:
        return checked_features(vars(estimator).get("layer_", estimator).transformer_.transform(X))
    estimator._transformed_shape = [X.features.shape[1]]
    return X.features


class Form(NamedTuple):
    """What X is to a layer."""

    attribute: str  # in which a fitted estimator records it
    field: str  # the same in a file
    dimensions: tuple[int, ...]  # that an array of it may have
    check: Callable[[Any, Table, bool], Table]


NUMBERS = Form("_time_columns", "times", (2,), _check_numbers)
CELLS = Form("_column_kinds", "kinds", (2,), _check_cells)
SERIES = Form("_series_shape", "series", (2, 3), _check_series)
IMAGES = Form("_image_shape", "image", (3, 4), _check_images)
TRANSFORMED = Form("_transformed_shape", "transformed", (1, 2), _check_transformed)
FORMS = (CELLS, SERIES, IMAGES, TRANSFORMED, NUMBERS)
COLUMN_ATTRIBUTES = (
    "n_features_in_",
    *(form.attribute for form in FORMS),
    "feature_names_in_",
    "_column_labels",  # the names as texts, where scikit-learn keeps none
    "_time_zones",  # one for each of _time_columns
    "_column_readings",
)


def form_of(estimator: Any) -> Form:
    attributes = vars(estimator)
    for form in FORMS:
        if form.attribute in attributes:
            return form
    return NUMBERS


def case_shape(estimator: Any) -> cases.Shape:
    """Empty unless it was fitted on series or images."""
    form = form_of(estimator)
    return list(getattr(estimator, form.attribute)) if form in (SERIES, IMAGES) else []


def check_inputs(
    estimator: Any,
    X: Table,
    *,
    reset: bool,
    form: Form = NUMBERS,
    readings: Sequence[Reading] | None = None,
) -> Table:
    """Validate X as scikit-learn does. `reset` records its form and columns, else compared.

    With `reset`, `readings` are those of a table's columns if they are settled already.
    """
    X = devices.on_host(X, "X")
    if reset:
        set_columns(estimator, {"_column_readings": readings} if readings else {})
    return (form if reset else form_of(estimator)).check(estimator, X, reset)


def columns_of(estimator: Any) -> Columns:
    return {
        name: getattr(estimator, name) for name in COLUMN_ATTRIBUTES if hasattr(estimator, name)
    }


def set_columns(estimator: Any, recorded: Columns) -> None:
    for name in COLUMN_ATTRIBUTES:
        vars(estimator).pop(name, None)
    vars(estimator).update(recorded)


def check_weights(sample_weight: ArrayLike | None, rows: int) -> FloatArray | None:
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(rows, sample_weight)
    weights: FloatArray = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}; expected ({rows},).")
    if weights.min() < 0:
        raise ValueError(f"sample_weight is negative at row {weights.argmin()}.")
    if weights.max() > core.LARGEST_VALUE:
        raise ValueError("sample_weight is too large; divide it by a constant.")
    return weights
