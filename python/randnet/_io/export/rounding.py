"""Whether float32 is enough for an export, measured on what its user gets."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from randnet._data.inputs import Table

# How far float32 may move a value, as a share of its range; a probability; and the share of labels.
_TOLERANCE = 1e-3


class Results(NamedTuple):
    """For some rows. Each is None if the model does not give it."""

    values: NDArray[Any] | None
    labels: NDArray[Any] | None = None
    probabilities: NDArray[Any] | None = None


def require_rows(check_on: Table | None) -> Table:
    if check_on is None:
        raise ValueError(
            "precision='float32' needs check_on=X, some typical rows: whether float32 is enough "
            "depends on the data."
        )
    if np.shape(check_on)[:1] == (1,):
        raise ValueError("check_on needs at least two rows, to show how much the outputs vary.")
    return check_on


def require_close(blocks: Iterable[tuple[Results, Results]], has_units: bool) -> None:
    """Each block is (exact, float32). With `has_units`, each column is held to its own range."""
    errors, lows, highs, chances, flips, labels = [], [], [], [0.0], 0, 0
    for wanted, found in blocks:
        if wanted.values is not None:
            errors.append(np.abs(found.values - wanted.values).max(axis=0))
            lows.append(wanted.values.min(axis=0))
            highs.append(wanted.values.max(axis=0))
        if wanted.labels is not None:
            flips += np.sum(found.labels != wanted.labels)
            labels += wanted.labels.size
        if wanted.probabilities is not None:
            chances.append(np.abs(found.probabilities - wanted.probabilities).max())
    if errors:
        high = np.max(highs, axis=0)
        ranges = high - np.min(lows, axis=0)
        ranges = ranges if has_units else np.full_like(ranges, ranges.max())
        ranges = np.where(ranges > 0, ranges, np.maximum(np.abs(high), np.finfo(np.float32).tiny))
        _require_small(np.max(np.max(errors, axis=0) / ranges), "outputs move by {} of their range")
    _require_small(np.max(chances), "probabilities move by {}")
    _require_small(flips / max(labels, 1), "labels change in a share of {}")


def _require_small(worst: float, effect: str) -> None:
    if not worst <= _TOLERANCE:
        effect = effect.format(f"{worst:.2g}") if np.isfinite(worst) else "outputs overflow"
        raise ValueError(
            f"float32 is not enough for this model: on check_on its {effect}, where "
            f"{_TOLERANCE:g} is allowed. Use precision='float64'; or subtract large offsets from "
            "X and y, and fit with a larger alpha, which keeps the weights small."
        )
