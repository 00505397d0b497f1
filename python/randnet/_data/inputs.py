"""Checks of X and sample weights that leave large arrays where they are.

NaN and infinity in X are found by the core as it reads the rows.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils.validation import check_array, validate_data

from randnet._runtime import core

FloatArray: TypeAlias = NDArray[np.float64]
IndexArray: TypeAlias = NDArray[np.intp]
Table: TypeAlias = Any  # a 2-D array, a DataFrame or a SciPy sparse matrix
Columns: TypeAlias = dict[str, Any]  # n_features_in_, and feature_names_in_ if X had names


def _core_reads(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biuf" and dtype.itemsize <= 8 and dtype.isnative


def readable(matrix: Table, role: str = "X") -> Table:
    """`matrix` itself if the core can read it in place, or else a copy that it can."""
    if not _core_reads(matrix.dtype):
        matrix = matrix.astype(np.float64)
    if not sparse.issparse(matrix) or matrix.has_canonical_format:
        return matrix
    if matrix.format == "csc" or core.Rows(matrix, role).repeats_entries():
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def _refuse_text_columns(X: Table) -> None:
    def holds_numbers(position: int) -> bool:
        column = X.iloc[:, position]
        if column.dtype.kind in "mM":
            return False
        return column.dtype.kind != "O" or not any(
            isinstance(value, str | bytes) for value in set(column)
        )

    if all(dtype.kind in "biuf" for dtype in X.dtypes):
        return
    if names := [name for position, name in enumerate(X.columns) if not holds_numbers(position)]:
        raise ValueError(
            f"X has columns of text or dates: {names}. Turn dates into numbers, and encode text "
            f"first, as in make_pipeline(make_column_transformer((OneHotEncoder(handle_unknown="
            f"'ignore'), {names}), remainder='passthrough'), model)."
        )


def _refuse_reordered_columns(estimator: Any, X: Table) -> None:
    fitted = list(getattr(estimator, "feature_names_in_", []))
    given = list(getattr(X, "columns", []))
    if given != fitted and len(given) == len(fitted) and set(given) == set(fitted):
        moved = [(a, b) for a, b in zip(given, fitted, strict=True) if a != b][:10]
        raise ValueError(
            "The feature names should match those that were passed during fit.\n"
            "Feature names must be in the same order as they were in fit.\n"
            f"Got {[a for a, _ in moved]} where fit had {[b for _, b in moved]}. "
            "Use X[model.feature_names_in_]."
        )


def check_inputs(estimator: Any, X: Table, *, reset: bool) -> Table:
    """Validate X as scikit-learn does: record its columns if `reset`, or else compare them."""
    if (
        not reset
        and type(X) is np.ndarray
        and X.ndim == 2
        and X.shape[0] > 0
        and X.shape[1] == estimator.n_features_in_
        and _core_reads(X.dtype)
        and not hasattr(estimator, "feature_names_in_")
    ):
        return X  # the general checks would cost ten times the prediction of one row
    if isinstance(X, np.ma.MaskedArray) and np.ma.is_masked(X):
        raise ValueError("X has masked values. Drop or impute them first.")
    if hasattr(X, "iloc") and hasattr(X, "columns"):
        _refuse_text_columns(X)
    if not reset:
        _refuse_reordered_columns(estimator, X)
    checked = validate_data(
        estimator, X, reset=reset, accept_sparse=["csr", "csc"], ensure_all_finite=False
    )
    if checked.dtype.kind in "mM":
        raise ValueError("X holds dates or durations. Turn them into numbers first.")
    return readable(checked)


def columns_of(estimator: Any) -> Columns:
    names = ("n_features_in_", "feature_names_in_")
    return {name: getattr(estimator, name) for name in names if hasattr(estimator, name)}


def set_columns(estimator: Any, columns: Columns) -> None:
    vars(estimator).pop("feature_names_in_", None)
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


def make_dataset(X: Table, targets: core.Rows, weights: FloatArray | None) -> core.Dataset:
    column = None if weights is None else core.Rows(weights[:, None], "sample_weight")
    return core.Dataset(core.Rows(X), targets, column)
