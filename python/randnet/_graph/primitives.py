"""What each operation computes.

`xp` is the library of the arrays, in the terms of the array API, or else an ONNX graph.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from randnet._graph.operations import LARGEST_KEY, Array, largest_log_odds
from randnet._runtime import core


def _rescale(xp: Any, rows: Any, offset: Any, scale: Any, rest: Any = None) -> Any:
    return (rows - offset if rest is None else rows - offset - rest) * scale


def _interpolate(
    xp: Any, x: Any, knots: Any, spacings: Any, rises: Any, start: Any, missing: Any
) -> Any:
    return xp.where(xp.isnan(x), missing, xp.clip((x - knots) / spacings, 0, 1) @ rises + start)


def _look_up(xp: Any, x: Any, keys: Any, values: Any) -> Any:
    """By bisection, since comparing every row with every key would take too much memory."""
    x = xp.squeeze(x, axis=1)
    wanted = xp.clip(x, -LARGEST_KEY, LARGEST_KEY)
    known, place, size = xp.asarray(keys), xp.asarray(np.array(0)), len(keys)
    while size > 1:
        further = place + np.array(size // 2)
        place = xp.where(xp.take(known, further) > wanted, place, further)
        size -= size // 2
    place = xp.where(xp.equal(xp.take(known, place), wanted), place, np.array(len(keys)))
    return xp.take(values, xp.where(xp.isnan(x), np.array(len(keys) + 1), place), axis=0)


def _contrast(xp: Any, pairs: Any) -> Any:
    a, b = (xp.take(pairs, np.array([k]), axis=1) for k in (0, 1))
    size = xp.abs(a) + xp.abs(b)
    size = xp.where(size > LARGEST_KEY / 2, np.nan, size)
    return (a - b) / (size + xp.astype(xp.equal(size, 0), pairs.dtype))


def _kernel(xp: Any, rows: Any, centres: Any, cusp: Any) -> Any:
    lengths = xp.sum(rows * rows, axis=1, keepdims=True)
    squares = rows @ (-2 * centres) + (centres * centres).sum(0) + lengths
    return 2 * xp.exp(-xp.sqrt(xp.clip(squares, 0, None) + cusp)) - 1


def _rules(xp: Any, rows: Any, entries: Any, thresholds: Any, sides: Any) -> Any:
    passes = (
        xp.equal(xp.take(rows, entry, axis=1) > threshold, side == 1)
        for entry, threshold, side in zip(entries, thresholds, sides, strict=True)
    )
    return xp.astype(reduce(xp.logical_and, passes), rows.dtype)


def _mix(xp: Any, rows: Any, groups: Any, weights: Any) -> Any:
    return xp.sum(xp.take(rows, groups, axis=1) * weights, axis=2)


def _signal(mixed: Array, span: int) -> Array:
    if span <= 1:
        return mixed if span else np.diff(mixed)
    sums = np.pad(mixed, [(0, 0), (span // 2 + 1, span // 2 - 1)], "edge").cumsum(axis=1)
    return np.asarray(np.rint((sums[:, span:] - sums[:, :-span]) / span))


def _runs(xp: Any, rows: Array, offset: Array, scale: Array, **blocks: Array) -> Array:
    """Only for NumPy."""
    scaled = (rows.reshape(len(rows), len(offset), -1) - offset[:, None]) * scale[:, None]
    levels = np.rint(scaled.clip(-core.LARGEST_LEVEL, core.LARGEST_LEVEL))
    pooled = []
    for mix, span, dilation, overhangs, weights, thresholds in zip(
        *(array.T for array in blocks.values()), strict=True
    ):
        signal = _signal(mix @ levels, int(span))
        last = signal.shape[1] - 1
        margin = 0 if overhangs else min(4 * dilation, last // 2)
        times = np.arange(margin, last + 1 - margin)[:, None] + dilation * np.arange(-4, 5)
        is_above = signal[:, times.clip(0, last)] @ np.tile(weights.reshape(9, -1), 2) > thresholds
        so_far = is_above.cumsum(axis=1, dtype=rows.dtype)
        run = so_far - np.maximum.accumulate(so_far * ~is_above, axis=1)
        above, count = so_far[:, -1], len(times)
        pooled += [above / count, (so_far.mean(axis=1) - above / 2) / (above + 1)]
        pooled += [run.max(axis=1) / count, (run == 1).mean(axis=1, dtype=rows.dtype)]
    return np.hstack(pooled)


def _patches(
    xp: Any, rows: Any, taps: Any, cells: Any, filters: Any, least_variance: Any, threshold: Any
) -> Any:
    windows = xp.take(rows, taps, axis=1)
    centred = windows - xp.mean(windows, axis=2, keepdims=True)
    contrast = xp.sqrt(xp.mean(centred * centred, axis=2, keepdims=True) + least_variance)
    responses = xp.matmul(windows / contrast, np.hstack([filters, -filters]))
    pooled = xp.sqrt(xp.matmul(cells, xp.clip(responses - threshold, 0, None)))
    return xp.reshape(pooled, (-1, 2 * len(cells) * filters.shape[1]))


def _softplus(xp: Any, z: Any) -> Any:
    size = xp.abs(z)
    return (z + size) / 2 + xp.log(1 + xp.exp(-size))


def _gelu(xp: Any, z: Any) -> Any:
    """By the core's series, since the array API has no erf, and onnxruntime none in float64."""
    knee, end, terms = core.NORMAL_TAIL
    size = xp.clip(xp.abs(z), 0, end)
    u = size / (size + knee)
    ratio: Any = reduce(lambda rest, term: rest * u + term, reversed(terms))
    return (z + xp.abs(z)) / 2 - size * ratio * xp.exp(size * size / -2)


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


PRIMITIVES: dict[str, Callable[..., Any]] = {
    "rescale": _rescale,
    "project": lambda xp, rows, weights, bias: rows @ weights + bias,
    "join": lambda xp, *parts: xp.concat(parts, axis=1),
    "select": lambda xp, rows, entries: xp.take(rows, entries, axis=1),
    "contrast": _contrast,
    "wrap": lambda xp, rows, period: rows - xp.floor(rows / period) * period,
    "interpolate": _interpolate,
    "lookup": _look_up,
    "kernel": _kernel,
    "rules": _rules,
    "mix": _mix,
    "runs": _runs,
    "patches": _patches,
    "tanh": lambda xp, z: xp.tanh(z),
    "sigmoid": lambda xp, z: (1 + xp.tanh(z / 2)) / 2,  # which cannot overflow
    "relu": lambda xp, z: xp.clip(z, 0, None),
    "sin": lambda xp, z: xp.sin(z),
    "hardlim": lambda xp, z: z - z + 1 - xp.astype(-z > 0, z.dtype),  # which keeps a NaN
    "radbas": lambda xp, z: xp.exp(-(z * z)),
    "tribas": lambda xp, z: xp.clip(1 - xp.abs(z), 0, None),
    "softplus": _softplus,
    "gelu": _gelu,
    "readout": _readout,
    "affine": lambda xp, rows, slopes, shifts: rows * slopes + shifts,
    "map": lambda xp, rows, weights, shifts: rows @ weights + shifts,
    "exp": lambda xp, rows, most: xp.exp(xp.where(rows > most, most, rows)),
    "sort": lambda xp, rows, ranks: xp.take(xp.sort(rows, axis=1), ranks, axis=1),
    "oppose": lambda xp, column: xp.concat([-column, column], axis=1),
    "share": lambda xp, rows: (1 + rows) / 2,
    "difference": lambda xp, pairs: pairs[:, 1:] - pairs[:, :1],
    "curve": _curve,
    "softmax": _softmax,
    "logistic": _logistic,
    "flatten": lambda xp, column: xp.squeeze(column, axis=1),
    "argmax": lambda xp, rows: xp.argmax(rows, axis=1),
    "positive": lambda xp, rows: xp.astype(rows > 0, xp.int64),
}
