"""What each operation computes. `xp` is the library of the arrays, in the array API's terms."""

from collections.abc import Callable
from typing import Any

from randnet._graph import numpy_primitives
from randnet._graph.operations import largest_log_odds
from randnet._runtime import core


def _rescale(xp: Any, rows: Any, offset: Any, scale: Any, rest: Any = None) -> Any:
    return (rows - offset if rest is None else rows - offset - rest) * scale


def _readout(xp: Any, rows: Any, left: Any, intercept: Any, right: Any = None) -> Any:
    return (rows @ left if right is None else rows @ left @ right) + intercept


def _curve(xp: Any, rows: Any, curvature: Any) -> Any:
    return rows + curvature * (rows / (1 + core.BEND_RATE * xp.abs(rows)))


def _softmax(xp: Any, rows: Any, slopes: Any) -> Any:
    bound = largest_log_odds(rows.dtype == xp.float64)
    log_odds = slopes * (rows - xp.max(rows, axis=1, keepdims=True))
    odds = xp.exp(xp.clip(log_odds, -bound, None))
    return odds / xp.sum(odds, axis=1, keepdims=True)


def _logistic(xp: Any, rows: Any) -> Any:
    bound = largest_log_odds(rows.dtype == xp.float64)
    return 1 / (1 + xp.exp(-xp.clip(rows, -bound, bound)))


def _numpy_only(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda xp, *sources, **arrays: function(*sources, **arrays)


PRIMITIVES: dict[str, Callable[..., Any]] = {
    "rescale": _rescale,
    "project": lambda xp, rows, weights, bias: rows @ weights + bias,
    "join": lambda xp, *parts: xp.concat(parts, axis=1),
    "select": lambda xp, rows, entries: xp.take(rows, entries, axis=1),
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
    "flatten": lambda xp, column: column[:, 0],
    "argmax": lambda xp, rows: xp.argmax(rows, axis=1),
    "positive": lambda xp, rows: xp.astype(rows > 0, xp.int64),
    **{name: _numpy_only(function) for name, function in numpy_primitives.PRIMITIVES.items()},
}
