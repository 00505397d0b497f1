"""The operations that only NumPy runs: lookups, rules and convolutions."""

from collections.abc import Callable

import numpy as np

from randnet._graph.operations import LARGEST_KEY, Array
from randnet._runtime import core


def _look_up(x: Array, keys: Array, values: Array) -> Array:
    wanted = x[:, 0].clip(-LARGEST_KEY, LARGEST_KEY)
    places = np.maximum(np.searchsorted(keys, wanted, "right") - 1, 0)
    return values[np.where(np.isnan(wanted), -1, np.where(keys[places] == wanted, places, -2))]


def _rules(rows: Array, entries: Array, thresholds: Array, sides: Array) -> Array:
    return np.asarray(((rows[:, entries] > thresholds) == sides).all(axis=1), rows.dtype)


def _signal(mixed: Array, span: int) -> Array:
    if span <= 1:
        return mixed if span else np.diff(mixed)
    sums = np.pad(mixed, [(0, 0), (span // 2 + 1, span // 2 - 1)], "edge").cumsum(axis=1)
    return np.asarray(np.rint((sums[:, span:] - sums[:, :-span]) / span))


def _runs(rows: Array, offset: Array, scale: Array, **blocks: Array) -> Array:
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
    rows: Array, taps: Array, cells: Array, filters: Array, least_variance: Array, threshold: Array
) -> Array:
    windows = rows[:, taps]
    responses = windows / np.sqrt(windows.var(axis=2, keepdims=True) + least_variance) @ filters
    beyond = np.maximum(np.dstack([responses, -responses]) - threshold, 0)
    return np.asarray(np.sqrt(cells @ beyond).reshape(len(rows), -1))


PRIMITIVES: dict[str, Callable[..., Array]] = {
    "lookup": _look_up,
    "rules": _rules,
    "runs": _runs,
    "patches": _patches,
}
