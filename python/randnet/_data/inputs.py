"""Checks of X and sample weights that leave large arrays where they are.

NaN and infinity in X are found by the core as it reads the rows.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils.validation import check_array, validate_data

from randnet._data import cases, cells, devices, frames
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


def _refuse_reordered_columns(estimator: Any, given: list[Any]) -> None:
    fitted = list(getattr(estimator, "feature_names_in_", []))
    if given != fitted and len(given) == len(fitted) and set(given) == set(fitted):
        moved = [(a, b) for a, b in zip(given, fitted, strict=True) if a != b][:10]
        raise ValueError(
            "The feature names should match those that were passed during fit.\n"
            "Feature names must be in the same order as they were in fit.\n"
            f"Got {[a for a, _ in moved]} where fit had {[b for _, b in moved]}. "
            "Use X[model.feature_names_in_]."
        )


def _converts_times(estimator: Any, times: list[int], reset: bool) -> bool:
    """A model from before times had one unit goes on reading them in whatever unit they have."""
    if reset:
        estimator._time_columns = times
    fitted = getattr(estimator, "_time_columns", None)
    if fitted not in (None, times):
        raise ValueError(
            f"X has dates or durations in the columns at {times}, but had them at {fitted} in fit."
        )
    return bool(fitted)


def _as_numbers(estimator: Any, X: Table, reset: bool) -> Table | None:
    """An array, if X has times or columns that NumPy would misread."""
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "mM":
        _converts_times(estimator, list(range(X.shape[1])), reset)
        return frames.seconds(X)
    frame = frames.as_frame(X)
    dtypes = [] if frame is None else frame.schema.dtypes()
    times = [position for position, dtype in enumerate(dtypes) if frames.is_time(dtype)]
    if frame is not None and not reset:
        _refuse_reordered_columns(estimator, frame.columns)
    converts = (reset or frame is not None) and _converts_times(estimator, times, reset)
    is_sparse = hasattr(X, "sparse")  # pandas gives this accessor only to a frame of sparse columns
    if frame is None or is_sparse or all(map(frames.is_plain, dtypes)) or (times and not converts):
        return None
    return frames.numeric_array(frame, reset)


def _check_cells(estimator: Any, X: Table, reset: bool) -> cells.Cells:
    table = cells.read_cells(X)
    if not reset:
        _refuse_reordered_columns(estimator, list(table.names))
    is_named = frames.as_frame(X) is not None
    validate_data(estimator, X if is_named else table, reset=reset, skip_check_array=True)
    if reset:
        estimator._column_kinds = list(table.kinds)
    else:
        names = getattr(estimator, "feature_names_in_", table.names)
        cells.check_kinds(names, estimator._column_kinds, table.kinds)
    return table


def _check_series(estimator: Any, X: Table, reset: bool) -> Table:
    if frames.as_frame(X) is not None:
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
    numbers = _as_numbers(estimator, X, reset)
    options = {"accept_sparse": ["csr", "csc"], "ensure_all_finite": False}
    try:
        checked = validate_data(
            estimator, X, reset=reset, skip_check_array=numbers is not None, **options
        )
    except ValueError as error:
        if "string" not in str(error):
            raise
        raise ValueError(f'X holds text, which only layer="table" takes: {error}') from None
    if numbers is not None:
        checked = check_array(numbers, input_name="X", **options)
    if checked.dtype.kind in "mM":
        raise ValueError("X holds dates or durations. Pass them in a table, or as a NumPy array.")
    return readable(checked)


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
FORMS = (CELLS, SERIES, IMAGES, NUMBERS)
COLUMN_ATTRIBUTES = ("n_features_in_", *(form.attribute for form in FORMS), "feature_names_in_")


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


def check_inputs(estimator: Any, X: Table, *, reset: bool, form: Form = NUMBERS) -> Table:
    """Validate X as scikit-learn does. `reset` records its form and columns, else compared."""
    X = devices.on_host(X, "X")
    if reset:
        set_columns(estimator, {})
    return (form if reset else form_of(estimator)).check(estimator, X, reset)


def columns_of(estimator: Any) -> Columns:
    return {
        name: getattr(estimator, name) for name in COLUMN_ATTRIBUTES if hasattr(estimator, name)
    }


def set_columns(estimator: Any, columns: Columns) -> None:
    for name in COLUMN_ATTRIBUTES:
        vars(estimator).pop(name, None)
    vars(estimator).update(columns)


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
