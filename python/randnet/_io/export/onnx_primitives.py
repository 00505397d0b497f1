"""Each operation as ONNX nodes: the interpreter's primitives, and those that ONNX needs changed."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from randnet._graph import primitives
from randnet._graph.operations import LARGEST_KEY, Array
from randnet._io.export import onnx_convolutions
from randnet._io.export.onnx_nodes import Graph, Value


def _look_up(graph: Graph, x: Value, keys: Array, values: Array) -> Value:
    """By bisection, since comparing every row with every key would take too much memory."""
    x = graph.squeeze(x, axis=1)
    wanted = graph.clip(x, -LARGEST_KEY, LARGEST_KEY)
    known, place = graph.apply("Identity", keys), graph.apply("Identity", np.array(0))
    size = len(keys)
    while size > 1:
        further = place + np.array(size // 2)
        place = graph.where(graph.take(known, further) > wanted, place, further)
        size -= size // 2
    is_known = graph.apply("Equal", graph.take(known, place), wanted)
    place = graph.where(is_known, place, np.array(len(keys)))
    return graph.take(values, graph.where(graph.isnan(x), np.array(len(keys) + 1), place))


def _rules(graph: Graph, rows: Value, entries: Array, thresholds: Array, sides: Array) -> Value:
    passes = (
        graph.apply("Equal", graph.take(rows, entry, axis=1) > threshold, side == 1)
        for entry, threshold, side in zip(entries, thresholds, sides, strict=True)
    )
    return graph.astype(reduce(lambda a, b: graph.apply("And", a, b), passes), graph.dtype)


def _difference(graph: Graph, pairs: Value) -> Value:
    return graph.take(pairs, np.array([1]), axis=1) - graph.take(pairs, np.array([0]), axis=1)


PRIMITIVES: dict[str, Callable[..., Value]] = primitives.PRIMITIVES | {
    "sigmoid": lambda graph, z: graph.apply("Sigmoid", z),
    "relu": lambda graph, z: graph.apply("Relu", z),
    "lookup": _look_up,
    "rules": _rules,
    "runs": onnx_convolutions.runs,
    "patches": onnx_convolutions.patches,
    "difference": _difference,
}
