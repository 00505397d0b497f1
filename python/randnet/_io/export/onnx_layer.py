"""A layer's operations as ONNX nodes."""

from collections.abc import Callable

import numpy as np

from randnet._io.export import onnx_convolutions
from randnet._io.export.evaluate import Array
from randnet._io.export.network import Network
from randnet._io.export.onnx_nodes import Graph
from randnet._layers.operations import LARGEST_KEY


def add_layer(graph: Graph, network: Network) -> str:
    """Declares the inputs, and returns the name of the features."""
    results = {}
    for step in network.layer.steps():
        if not step.sources:
            results[step] = _inputs(graph, network)
        elif step.name in _OPERATIONS:
            sources = (results[source] for source in step.sources)
            results[step] = _OPERATIONS[step.name](graph, *sources, **step.arrays)
        else:
            results[step] = graph.apply(step.name.capitalize(), results[step.sources[0]])
    return results[network.layer]


def _inputs(graph: Graph, network: Network) -> str:
    text = network.text
    if network.case_shape:
        *sides, last = network.case_shape
        cases = graph.input("X", *sides, "length" if network.is_of_series else last)
        return graph.apply("Flatten", cases)
    if not (text and text.columns):
        return graph.input("X", network.inputs)
    others = np.setdiff1d(np.arange(network.inputs), text.columns)
    parts = [graph.input("X", len(others))] if len(others) else []
    codes = graph.apply(
        "LabelEncoder",
        graph.input("text", len(text.columns), dtype=object),
        domain="ai.onnx.ml",
        keys_strings=text.texts,
        values_int64s=range(len(text.texts)),
        default_int64=-1,
    )
    both = graph.apply("Concat", *parts, graph.as_reals(codes), axis=1)
    return _select(graph, both, np.argsort([*others, *text.columns]))


def _select(graph: Graph, rows: str, entries: Array) -> str:
    return graph.apply("Gather", rows, entries, axis=1)


def _rescale(graph: Graph, rows: str, offset: Array, scale: Array) -> str:
    return graph.apply("Mul", graph.apply("Sub", rows, offset), scale)


def _project(graph: Graph, rows: str, weights: Array, bias: Array) -> str:
    # Gemm throughout: onnxruntime folds a single factor beside a MatMul into a float32 attribute.
    # The bias apart: version 1.17 fuses a Gemm with the activation after it, and then cannot run
    # that in float64.
    return graph.apply("Add", graph.apply("Gemm", rows, weights), bias)


def _wrap(graph: Graph, rows: str, period: Array) -> str:
    turns = graph.apply("Floor", graph.apply("Div", rows, period))
    return graph.apply("Sub", rows, graph.apply("Mul", turns, period))


def _interpolate(
    graph: Graph, x: str, knots: Array, gaps: Array, rises: Array, start: Array, missing: Array
) -> str:
    ramps = graph.apply("Clip", graph.apply("Div", graph.apply("Sub", x, knots), gaps), 0.0, 1.0)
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


# An activation is the operator of its name.
_OPERATIONS: dict[str, Callable[..., str]] = {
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
}
