"""Each operation as ONNX nodes: the interpreter's primitives, and those that ONNX needs changed.

No convolution uses Conv, which has no float64 in onnxruntime.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from randnet._graph import primitives
from randnet._graph.operations import Array
from randnet._io.export.onnx_nodes import Graph, Value
from randnet._runtime import core

_END = np.iinfo(np.int64).max


def _whole(*values: int) -> Array:
    return np.array(values, np.int64)


def _differences(graph: Graph, signal: Value, lag: int) -> Value:
    later = graph.apply("Slice", signal, _whole(lag), _whole(_END), _whole(1))
    return later - graph.apply("Slice", signal, _whole(0), _whole(-lag), _whole(1))


def _signal(graph: Graph, levels: Value, mix: Array, span: int) -> Value:
    mixed = graph.apply("Flatten", graph.matmul(mix[None], levels))
    if span <= 1:
        return mixed if span else _differences(graph, mixed, 1)
    padded = graph.apply("Pad", mixed, _whole(0, span // 2, 0, span // 2), mode="edge")
    sums = _differences(graph, graph.apply("CumSum", padded, np.array(1), exclusive=1), span)
    return graph.round(sums / span)


def _taps(graph: Graph, signal: Value, dilation: int, overhangs: bool) -> tuple[Value, Value]:
    """An array of the shape (cases, positions, taps), and the number of positions."""
    length = graph.take(graph.apply("Shape", signal), np.array(1))
    last = length - np.array(1)
    margin = graph.apply("Min", last / np.array(2), np.array(0 if overhangs else 4 * dilation))
    end = length - margin
    centres = graph.apply("Unsqueeze", graph.apply("Range", margin, end, np.array(1)), _whole(1))
    times = graph.clip(centres + dilation * np.arange(-4, 5), np.array(0), last)
    return graph.take(signal, times, axis=1), graph.astype(end - margin, graph.dtype)


def _pools(graph: Graph, is_above: Value, positions: Value) -> list[Value]:
    above, time = graph.sum(is_above, 1), np.array(1)
    earliness = graph.sum(graph.apply("CumSum", is_above, time), 1)
    # The positions of one run have the same number of positions below the threshold before them.
    run = graph.astype(graph.apply("CumSum", 1 - is_above, time, exclusive=1), np.int64)
    zeros = is_above - is_above
    lengths = graph.apply("ScatterElements", zeros, run, is_above, axis=1, reduction="add")
    return [
        above / positions,
        (earliness / positions - above / 2) / (above + 1),
        graph.max(lengths, 1) / positions,
        graph.sum(graph.apply("Sign", lengths), 1) / positions,
    ]


def _runs(graph: Graph, rows: Value, offset: Array, scale: Array, **blocks: Array) -> Value:
    # Gathered, since Reshape cannot infer the length from no rows.
    width = graph.take(graph.apply("Shape", rows), np.array(1))
    places = graph.apply("Range", np.array(0), width, np.array(1))
    series = graph.take(rows, graph.reshape(places, (len(offset), -1)), axis=1)
    scaled = (series - offset[:, None]) * scale[:, None]
    levels = graph.round(graph.clip(scaled, -core.LARGEST_LEVEL, core.LARGEST_LEVEL))
    signal_of = cache(lambda mix, span: _signal(graph, levels, np.array(mix), span))
    pooled = []
    for mix, span, dilation, overhangs, weights, thresholds in zip(
        *(array.T for array in blocks.values()), strict=True
    ):
        taps, positions = _taps(graph, signal_of(tuple(mix), int(span)), dilation, overhangs)
        responses = graph.matmul(taps, np.tile(weights.reshape(9, -1), 2))
        pooled += _pools(graph, graph.astype(responses > thresholds, graph.dtype), positions)
    # This adds zero, or else the NaN that the comparisons would hide.
    return graph.concat(pooled, axis=1) + graph.sum(rows - rows, 1, keepdims=True)


def _difference(graph: Graph, pairs: Value) -> Value:
    return graph.take(pairs, np.array([1]), axis=1) - graph.take(pairs, np.array([0]), axis=1)


def _sort(graph: Graph, rows: Value, ranks: Array) -> Value:
    """By exchanging neighbours, since TopK has two outputs and a head only a few entries."""
    entries = [graph.take(rows, _whole(k), axis=1) for k in range(len(ranks))]
    for turn in range(len(entries)):
        for k in range(turn % 2, len(entries) - 1, 2):
            pair = entries[k : k + 2]
            entries[k : k + 2] = graph.apply("Min", *pair), graph.apply("Max", *pair)
    return graph.concat([entries[rank] for rank in ranks], axis=1)


PRIMITIVES: dict[str, Callable[..., Value]] = primitives.PRIMITIVES | {
    "sigmoid": lambda graph, z: graph.apply("Sigmoid", z),
    "relu": lambda graph, z: graph.apply("Relu", z),
    "runs": _runs,
    "sort": _sort,
    "difference": _difference,
}
