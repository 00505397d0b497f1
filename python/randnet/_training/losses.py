"""The losses by their names, and what each asks of the targets."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from randnet._data.inputs import FloatArray, Table, dense
from randnet._data.sample import Sample

SQUARED_ERROR = "squared_error"
OF_CLASSES = SQUARED_ERROR, "log_loss"
OF_VALUES = SQUARED_ERROR, "huber", "absolute_error", "quantile", "poisson", "gamma"
WITH_LOG_LINK = "poisson", "gamma"
_ROBUST = "huber", "absolute_error", "quantile"


def check_targets(loss: str, is_list: bool, y: Table, weights: FloatArray | None) -> None:
    """`is_list` says whether there is a list of quantiles. A row without weight is not checked."""
    if is_list and y.shape[1] > 1:
        raise ValueError(
            f"A list of quantiles needs one target, but y has {y.shape[1]} columns. Give one "
            "quantile, or fit a model for each column."
        )
    if loss not in WITH_LOG_LINK:
        return
    values, is_gamma = dense(y), loss == "gamma"
    is_outside = values <= 0 if is_gamma else values < 0
    if len(
        found := np.argwhere(is_outside if weights is None else is_outside & (weights > 0)[:, None])
    ):
        row, column = found[0]
        place = f"row {row}" + f", column {column}" * (y.shape[1] > 1)
        other = "loss='poisson', which allows zeros" if values.min() == 0 else "another loss"
        raise ValueError(
            f"loss={loss!r} needs targets {'above zero' if is_gamma else 'of zero or more'}, but y "
            f"is {values[row, column]:g} at {place}. Correct it, or use {other}."
        )


def for_drawing(sample: Sample, loss: str) -> Sample:
    """A layer is drawn by squared errors, which a few large targets would otherwise rule."""
    if loss not in (*_ROBUST, "gamma"):
        return sample
    change: Callable[[Table], Table] = _logarithms
    if loss in _ROBUST:
        low, high = np.quantile(dense(sample.y).astype(np.float64), [0.02, 0.98], axis=0)
        margin = np.where(low < high, 0.1 * (high - low), np.inf)
        change = partial(_clipped, low - margin, high + margin)
    return replace(sample, y=change(sample.y), as_drawn=change)


def _logarithms(y: Table) -> Table:
    """A row without weight may have any target."""
    return np.log(dense(y).astype(np.float64).clip(np.finfo(float).tiny))


def _clipped(low: FloatArray, high: FloatArray, y: Table) -> Table:
    return dense(y).clip(low, high)
