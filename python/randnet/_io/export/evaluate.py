"""A layer's operations in NumPy, in the arithmetic of the exported code."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from randnet._layers.operations import LARGEST_KEY, Operation

Array = NDArray[Any]


def narrowed(array: Array, dtype: np.dtype[Any]) -> Array:
    """Indices stay as they are."""
    return array.astype(dtype, copy=False) if array.dtype.kind == "f" else array


def _interpolate(
    x: Array, knots: Array, gaps: Array, rises: Array, start: Array, missing: Array
) -> Array:
    return np.where(np.isnan(x), missing, ((x - knots) / gaps).clip(0, 1) @ rises + start)


def _look_up(x: Array, keys: Array, values: Array) -> Array:
    wanted = x[:, 0].clip(-LARGEST_KEY, LARGEST_KEY)
    places = np.maximum(np.searchsorted(keys, wanted, "right") - 1, 0)
    return values[np.where(np.isnan(wanted), -1, np.where(keys[places] == wanted, places, -2))]


def _kernel(rows: Array, centres: Array, cusp: Array) -> Array:
    squares = np.square(rows).sum(1, keepdims=True) - 2 * rows @ centres + np.square(centres).sum(0)
    return np.asarray(2 * np.exp(-np.sqrt(np.maximum(squares, 0) + cusp)) - 1)


def _rules(rows: Array, entries: Array, thresholds: Array, sides: Array) -> Array:
    return np.asarray(((rows[:, entries] > thresholds) == sides).all(axis=1), rows.dtype)


_OPERATIONS: dict[str, Any] = {
    "rescale": lambda rows, offset, scale: (rows - offset) * scale,
    "project": lambda rows, weights, bias: rows @ weights + bias,
    "join": lambda *parts: np.hstack(parts),
    "tanh": np.tanh,
    "sigmoid": expit,
    "relu": lambda z: np.maximum(z, 0),
    "sin": np.sin,
    "select": lambda rows, entries: rows[:, entries],
    "wrap": lambda rows, period: rows - period * np.floor(rows / period),
    "interpolate": _interpolate,
    "lookup": _look_up,
    "kernel": _kernel,
    "rules": _rules,
}


def evaluate(layer: Operation, X: Array) -> Array:
    results: dict[Operation, Array] = {}
    for step in layer.steps():
        arrays = {key: narrowed(array, X.dtype) for key, array in step.arrays.items()}
        sources = map(results.get, step.sources)
        results[step] = _OPERATIONS[step.name](*sources, **arrays) if step.sources else X
    return results[layer]
