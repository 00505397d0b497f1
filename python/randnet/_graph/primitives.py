"""What each operation computes.

`xp` is the library of the arrays, in the terms of the array API, or else an ONNX graph.
"""

from collections.abc import Callable
from typing import Any

from randnet._graph import numpy_primitives
from randnet._graph.operations import largest_log_odds
from randnet._runtime import core


def _rescale(xp: Any, rows: Any, offset: Any, scale: Any, rest: Any = None) -> Any:
    return (rows - offset if rest is None else rows - offset - rest) * scale


def _interpolate(
    xp: Any, x: Any, knots: Any, spacings: Any, rises: Any, start: Any, missing: Any
) -> Any:
    return xp.where(xp.isnan(x), missing, xp.clip((x - knots) / spacings, 0, 1) @ rises + start)


def _kernel(xp: Any, rows: Any, centres: Any, cusp: Any) -> Any:
    lengths = xp.sum(rows * rows, axis=1, keepdims=True)
    squares = rows @ (-2 * centres) + (centres * centres).sum(0) + lengths
    return 2 * xp.exp(-xp.sqrt(xp.clip(squares, 0, None) + cusp)) - 1


def _mix(xp: Any, rows: Any, groups: Any, weights: Any) -> Any:
    return xp.sum(xp.take(rows, groups, axis=1) * weights, axis=2)


def _readout(xp: Any, rows: Any, left: Any, intercept: Any, right: Any = None) -> Any:
    return (rows @ left if right is None else rows @ left @ right) + intercept


def _curve(xp: Any, rows: Any, curvature: Any) -> Any:
    return rows + curvature * (rows / (1 + core.CURVE_RATE * xp.abs(rows)))


def _softmax(xp: Any, rows: Any, slopes: Any) -> Any:
    bound = largest_log_odds(rows.dtype == xp.float64)
    log_odds = slopes * (rows - xp.max(rows, axis=1, keepdims=True))
    odds = xp.exp(xp.clip(log_odds, -bound, None))
    return odds / xp.sum(odds, axis=1, keepdims=True)


def _logistic(xp: Any, rows: Any) -> Any:
    """Written out, since onnxruntime approximates its Sigmoid in float32, down to exactly 0."""
    bound = largest_log_odds(rows.dtype == xp.float64)
    return 1 / (1 + xp.exp(-xp.clip(rows, -bound, bound)))


def _numpy_only(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda xp, *sources, **arrays: function(*sources, **arrays)


PRIMITIVES: dict[str, Callable[..., Any]] = {
    "rescale": _rescale,
    "project": lambda xp, rows, weights, bias: rows @ weights + bias,
    "join": lambda xp, *parts: xp.concat(parts, axis=1),
    "select": lambda xp, rows, entries: xp.take(rows, entries, axis=1),
    "wrap": lambda xp, rows, period: rows - xp.floor(rows / period) * period,
    "interpolate": _interpolate,
    "kernel": _kernel,
    "mix": _mix,
    "tanh": lambda xp, z: xp.tanh(z),
    "sigmoid": lambda xp, z: (1 + xp.tanh(z / 2)) / 2,  # which cannot overflow
    "relu": lambda xp, z: xp.clip(z, 0, None),
    "sin": lambda xp, z: xp.sin(z),
    "readout": _readout,
    "affine": lambda xp, rows, slopes, shifts: rows * slopes + shifts,
    "oppose": lambda xp, column: xp.concat([-column, column], axis=1),
    "share": lambda xp, rows: (1 + rows) / 2,
    "difference": lambda xp, pairs: pairs[:, 1:] - pairs[:, :1],
    "curve": _curve,
    "softmax": _softmax,
    "logistic": _logistic,
    "flatten": lambda xp, column: xp.squeeze(column, axis=1),
    "argmax": lambda xp, rows: xp.argmax(rows, axis=1),
    "positive": lambda xp, rows: xp.astype(rows > 0, xp.int64),
    **{name: _numpy_only(function) for name, function in numpy_primitives.PRIMITIVES.items()},
}
