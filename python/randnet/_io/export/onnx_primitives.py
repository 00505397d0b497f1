"""Each operation as ONNX nodes."""

from collections.abc import Callable

import numpy as np
import onnx

from randnet._graph.operations import LARGEST_KEY, Array, largest_log_odds
from randnet._io.export import onnx_convolutions
from randnet._io.export.onnx_nodes import Graph
from randnet._runtime import core


def _select(graph: Graph, rows: str, entries: Array) -> str:
    return graph.apply("Gather", rows, entries, axis=1)


def _rescale(graph: Graph, rows: str, offset: Array, scale: Array) -> str:
    return graph.apply("Mul", graph.apply("Sub", rows, offset), scale)


def _project(graph: Graph, rows: str, weights: Array, bias: Array) -> str:
    # Gemm throughout: onnxruntime folds a single factor beside a MatMul into a float32 attribute.
    # The bias apart: version 1.17 fuses a Gemm with the activation after it, and then cannot run
    # that in float64. And a large bias at the start of the sum would round every term.
    return graph.apply("Add", graph.apply("Gemm", rows, weights), bias)


def _wrap(graph: Graph, rows: str, period: Array) -> str:
    turns = graph.apply("Floor", graph.apply("Div", rows, period))
    return graph.apply("Sub", rows, graph.apply("Mul", turns, period))


def _interpolate(
    graph: Graph, x: str, knots: Array, spacings: Array, rises: Array, start: Array, missing: Array
) -> str:
    ramps = graph.apply(
        "Clip", graph.apply("Div", graph.apply("Sub", x, knots), spacings), 0.0, 1.0
    )
    return graph.apply(
        "Where", graph.apply("IsNaN", x), missing, _project(graph, ramps, rises, start)
    )


def _look_up(graph: Graph, x: str, keys: Array, values: Array) -> str:
    """By bisection, since comparing every row with every key would take too much memory."""
    x = graph.flatten(x)
    wanted = graph.apply("Clip", x, -LARGEST_KEY, LARGEST_KEY)
    known, place, size = (
        graph.apply("Identity", keys),
        graph.apply("Identity", np.array(0)),
        len(keys),
    )
    while size > 1:
        further = graph.apply("Add", place, np.array(size // 2))
        is_past = graph.apply("Greater", graph.apply("Gather", known, further), wanted)
        place, size = graph.apply("Where", is_past, place, further), size - size // 2
    is_known = graph.apply("Equal", graph.apply("Gather", known, place), wanted)
    place = graph.apply("Where", is_known, place, np.array(len(keys)))
    place = graph.apply("Where", graph.apply("IsNaN", x), np.array(len(keys) + 1), place)
    return graph.apply("Gather", values, place)


def _kernel(graph: Graph, rows: str, centres: Array, cusp: Array) -> str:
    rest = _project(graph, rows, -2 * centres, np.square(centres).sum(axis=0) + cusp)
    squares = graph.apply("Add", rest, graph.apply("ReduceSumSquare", rows, axes=[1]))
    distances = graph.apply("Sqrt", graph.apply("Max", squares, cusp))
    decayed = graph.apply("Exp", graph.apply("Neg", distances))
    return graph.apply("Sub", graph.apply("Add", decayed, decayed), 1.0)


def _rules(graph: Graph, rows: str, entries: Array, thresholds: Array, sides: Array) -> str:
    holds = None
    for entry, threshold, side in zip(entries, thresholds, sides, strict=True):
        is_above = graph.apply("Greater", _select(graph, rows, entry), threshold)
        passes = graph.apply("Equal", is_above, side == 1)
        holds = passes if holds is None else graph.apply("And", holds, passes)
    return graph.as_reals(str(holds))


def _readout(
    graph: Graph, rows: str, left: Array, intercept: Array, right: Array | None = None
) -> str:
    if right is None:
        return _project(graph, rows, left, intercept)
    return _project(graph, graph.apply("Gemm", rows, left), right, intercept)


def _affine(graph: Graph, rows: str, slopes: Array, shifts: Array) -> str:
    return graph.apply("Add", graph.apply("Mul", rows, slopes), shifts)


def _difference(graph: Graph, pairs: str) -> str:
    return graph.apply("Sub", *(_select(graph, pairs, np.array([k])) for k in (1, 0)))


def _curve(graph: Graph, rows: str, curvature: Array) -> str:
    size = graph.apply("Mul", graph.apply("Abs", rows), core.BEND_RATE)
    change = graph.apply("Div", rows, graph.apply("Add", size, 1.0))
    return graph.apply("Add", rows, graph.apply("Mul", change, curvature))


def _softmax(graph: Graph, rows: str, slopes: Array) -> str:
    bound = largest_log_odds(graph.dtype == np.float64)
    behind = graph.apply("Sub", rows, graph.apply("ReduceMax", rows, axes=[1]))
    log_odds = graph.apply("Clip", graph.apply("Mul", behind, slopes), -bound)
    return graph.apply("Softmax", log_odds, axis=1)


def _logistic(graph: Graph, rows: str) -> str:
    # Not Sigmoid, which onnxruntime approximates in float32, down to exactly 0.
    bound = largest_log_odds(graph.dtype == np.float64)
    odds_against = graph.apply("Exp", graph.apply("Neg", graph.apply("Clip", rows, -bound, bound)))
    return graph.apply("Div", 1.0, graph.apply("Add", odds_against, 1.0))


def _positive(graph: Graph, rows: str) -> str:
    return graph.apply("Cast", graph.apply("Greater", rows, 0.0), to=onnx.TensorProto.INT64)


PRIMITIVES: dict[str, Callable[..., str]] = {
    "rescale": _rescale,
    "project": _project,
    "join": lambda graph, *parts: graph.apply("Concat", *parts, axis=1),
    "select": _select,
    "wrap": _wrap,
    "interpolate": _interpolate,
    "lookup": _look_up,
    "kernel": _kernel,
    "rules": _rules,
    "mix": onnx_convolutions.mixed,
    "runs": onnx_convolutions.runs,
    "patches": onnx_convolutions.patches,
    "tanh": lambda graph, z: graph.apply("Tanh", z),
    "sigmoid": lambda graph, z: graph.apply("Sigmoid", z),
    "relu": lambda graph, z: graph.apply("Relu", z),
    "sin": lambda graph, z: graph.apply("Sin", z),
    "readout": _readout,
    "affine": _affine,
    "oppose": lambda graph, s: graph.apply("Concat", graph.apply("Neg", s), s, axis=1),
    "share": lambda graph, rows: graph.apply("Mul", graph.apply("Add", rows, 1.0), 0.5),
    "difference": _difference,
    "curve": _curve,
    "softmax": _softmax,
    "logistic": _logistic,
    "flatten": Graph.flatten,
    "argmax": lambda graph, rows: graph.apply("ArgMax", rows, axis=1, keepdims=0),
    "positive": _positive,
}
