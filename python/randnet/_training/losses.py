"""The losses by their names, and what each asks of the targets."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from randnet._data.inputs import Table, dense
from randnet._data.sample import Sample
from randnet._data.targets import Targets

SQUARED_ERROR = "squared_error"
OF_CLASSES = SQUARED_ERROR, "log_loss"
OF_VALUES = SQUARED_ERROR, "huber", "absolute_error", "quantile", "poisson", "gamma"
WITH_LOG_LINK = "poisson", "gamma"
_ROBUST = "huber", "absolute_error", "quantile"

Encoder = Callable[[Any], tuple[Targets, Table]]


def encode_in_range(encode: Encoder, loss: str, is_list: bool, y: Any) -> tuple[Targets, Table]:
    """`is_list` says whether there is a list of quantiles."""
    targets, values = encode(y)
    if is_list and targets.outputs > 1:
        raise ValueError(
            f"A list of quantiles needs one target, but y has {targets.outputs} columns. Give one "
            "quantile, or fit a model for each column."
        )
    if loss in WITH_LOG_LINK:
        numbers, is_gamma = dense(values), loss == "gamma"
        if len(outside := np.argwhere(numbers <= 0 if is_gamma else numbers < 0)):
            row, column = outside[0]
            place = f"row {row}" + f", column {column}" * (targets.outputs > 1)
            other = "loss='poisson', which allows zeros" if numbers.min() == 0 else "another loss"
            raise ValueError(
                f"loss={loss!r} needs targets {'above zero' if is_gamma else 'of zero or more'}, "
                f"but y is {numbers[row, column]:g} at {place}. Correct it, or use {other}."
            )
    return targets, values


def for_drawing(sample: Sample, loss: str) -> Sample:
    """A layer is drawn by squared errors, which a few large targets would otherwise rule."""
    if loss == "gamma":
        return replace(sample, y=np.log(dense(sample.y)))
    if loss not in _ROBUST:
        return sample
    values = dense(sample.y).astype(np.float64)
    low, high = np.quantile(values, [0.02, 0.98], axis=0)
    margin = np.where(low < high, 0.1 * (high - low), np.inf)
    return replace(sample, y=values.clip(low - margin, high + margin))
