"""A layer's operations as ONNX nodes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import helper

from randnet._io.export.evaluate import narrowed
from randnet._io.export.network import Network
from randnet._io.export.onnx_nodes import Graph
from randnet._layers.operations import LARGEST_KEY

Array = NDArray[Any]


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


def _with(graph: Graph, operator: str, *inputs: str | Array | float, **attributes: Any) -> str:
    """Applies an operator to results and constants."""
    names = [
        given
        if isinstance(given, str)
        else graph.constant(
            f"constant_{len(graph.constants)}", narrowed(np.asarray(given), graph.dtype)
        )
        for given in inputs
    ]
    return graph.apply(operator, *names, **attributes)


def _as_reals(graph: Graph, values: str) -> str:
    return graph.apply("Cast", values, to=helper.np_dtype_to_tensor_dtype(graph.dtype))


def _inputs(graph: Graph, network: Network) -> str:
    text = network.text
    if not (text and text.columns):
        return graph.input("X", network.inputs)
    others = np.setdiff1d(np.arange(network.inputs), text.columns)
    parts = [graph.input("X", len(others))] if len(others) else []
    codes = graph.apply(
        "LabelEncoder",
        graph.input("text", len(text.columns), object),
        domain="ai.onnx.ml",
        keys_strings=text.texts,
        values_int64s=range(len(text.texts)),
        default_int64=-1,
    )
    both = graph.apply("Concat", *parts, _as_reals(graph, codes), axis=1)
    return _select(graph, both, np.argsort([*others, *text.columns]))


def _select(graph: Graph, rows: str, entries: Array) -> str:
    return _with(graph, "Gather", rows, entries, axis=1)


def _rescale(graph: Graph, rows: str, offset: Array, scale: Array) -> str:
    return _with(graph, "Mul", _with(graph, "Sub", rows, offset), scale)


def _project(graph: Graph, rows: str, weights: Array, bias: Array) -> str:
    # Gemm throughout: onnxruntime folds a single factor beside a MatMul into a float32 attribute.
    # The bias apart: version 1.17 fuses a Gemm with the activation after it, and then cannot run
    # that in float64.
    return _with(graph, "Add", _with(graph, "Gemm", rows, weights), bias)


def _wrap(graph: Graph, rows: str, period: Array) -> str:
    turns = graph.apply("Floor", _with(graph, "Div", rows, period))
    return graph.apply("Sub", rows, _with(graph, "Mul", turns, period))


def _interpolate(
    graph: Graph, x: str, knots: Array, gaps: Array, rises: Array, start: Array, missing: Array
) -> str:
    ramps = _with(graph, "Clip", _with(graph, "Div", _with(graph, "Sub", x, knots), gaps), 0.0, 1.0)
    return _with(
        graph, "Where", graph.apply("IsNaN", x), missing, _project(graph, ramps, rises, start)
    )


def _look_up(graph: Graph, x: str, keys: Array, values: Array) -> str:
    """By bisection, since comparing every row with every key would take too much memory."""
    x = graph.flatten(x)
    wanted = _with(graph, "Clip", x, -LARGEST_KEY, LARGEST_KEY)
    known, place, size = (
        _with(graph, "Identity", keys),
        _with(graph, "Identity", np.array(0)),
        len(keys),
    )
    while size > 1:
        further = _with(graph, "Add", place, np.array(size // 2))
        is_past = graph.apply("Greater", graph.apply("Gather", known, further), wanted)
        place, size = graph.apply("Where", is_past, place, further), size - size // 2
    is_known = graph.apply("Equal", graph.apply("Gather", known, place), wanted)
    place = _with(graph, "Where", is_known, place, np.array(len(keys)))
    place = _with(graph, "Where", graph.apply("IsNaN", x), np.array(len(keys) + 1), place)
    return _with(graph, "Gather", values, place)


def _kernel(graph: Graph, rows: str, centres: Array, cusp: Array) -> str:
    rest = _project(graph, rows, -2 * centres, np.square(centres).sum(axis=0) + cusp)
    squares = graph.apply("Add", rest, graph.apply("ReduceSumSquare", rows, axes=[1]))
    distances = graph.apply("Sqrt", _with(graph, "Max", squares, cusp))
    decayed = graph.apply("Exp", graph.apply("Neg", distances))
    return _with(graph, "Sub", graph.apply("Add", decayed, decayed), 1.0)


def _rules(graph: Graph, rows: str, entries: Array, thresholds: Array, sides: Array) -> str:
    holds = None
    for entry, threshold, side in zip(entries, thresholds, sides, strict=True):
        is_above = _with(graph, "Greater", _select(graph, rows, entry), threshold)
        passes = _with(graph, "Equal", is_above, side == 1)
        holds = passes if holds is None else graph.apply("And", holds, passes)
    return _as_reals(graph, str(holds))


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
}
