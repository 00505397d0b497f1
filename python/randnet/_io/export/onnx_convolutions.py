"""The convolutions of series and images as ONNX nodes. Its Conv has no float64 in onnxruntime."""

from functools import cache

import numpy as np
import onnx

from randnet._graph.operations import Array
from randnet._io.export.onnx_nodes import Graph
from randnet._runtime import core

_END = np.iinfo(np.int64).max


def _whole(*values: int) -> Array:
    return np.array(values, np.int64)


def _sum(graph: Graph, values: str, axis: int, keepdims: int = 0) -> str:
    return graph.apply("ReduceSum", values, _whole(axis), keepdims=keepdims)


def _differences(graph: Graph, signal: str, lag: int) -> str:
    later = graph.apply("Slice", signal, _whole(lag), _whole(_END), _whole(1))
    return graph.apply(
        "Sub", later, graph.apply("Slice", signal, _whole(0), _whole(-lag), _whole(1))
    )


def _signal(graph: Graph, levels: str, mix: Array, span: int) -> str:
    mixed = graph.apply("Flatten", graph.apply("MatMul", mix[None], levels))
    if span <= 1:
        return mixed if span else _differences(graph, mixed, 1)
    padded = graph.apply("Pad", mixed, _whole(0, span // 2, 0, span // 2), mode="edge")
    sums = _differences(graph, graph.apply("CumSum", padded, np.array(1), exclusive=1), span)
    return graph.apply("Round", graph.apply("Div", sums, float(span)))


def _taps(graph: Graph, signal: str, dilation: int, overhangs: bool) -> tuple[str, str]:
    """(cases, positions, taps), and the number of positions."""
    length = graph.apply("Gather", graph.apply("Shape", signal), np.array(1))
    last = graph.apply("Sub", length, np.array(1))
    half = graph.apply("Div", last, np.array(2))
    margin = graph.apply("Min", half, np.array(0 if overhangs else 4 * dilation))
    end = graph.apply("Sub", length, margin)
    times = graph.apply("Unsqueeze", graph.apply("Range", margin, end, np.array(1)), _whole(1))
    times = graph.apply("Add", times, dilation * np.arange(-4, 5))
    taps = graph.apply("Gather", signal, graph.apply("Clip", times, np.array(0), last), axis=1)
    return taps, graph.as_reals(graph.apply("Sub", end, margin))


def _pools(graph: Graph, is_above: str, positions: str) -> list[str]:
    above, time = _sum(graph, is_above, 1), np.array(1)
    earliness = _sum(graph, graph.apply("CumSum", is_above, time), 1)
    lead = graph.apply(
        "Sub", graph.apply("Div", earliness, positions), graph.apply("Div", above, 2.0)
    )
    # The positions of one run have the same number of gaps before them.
    gaps = graph.apply("CumSum", graph.apply("Sub", 1.0, is_above), time, exclusive=1)
    runs = graph.apply(
        "ScatterElements",
        graph.apply("Sub", is_above, is_above),
        graph.apply("Cast", gaps, to=onnx.TensorProto.INT64),
        is_above,
        axis=1,
        reduction="add",
    )
    return [
        graph.apply("Div", above, positions),
        graph.apply("Div", lead, graph.apply("Add", above, 1.0)),
        graph.apply("Div", graph.apply("ReduceMax", runs, axes=[1], keepdims=0), positions),
        graph.apply("Div", _sum(graph, graph.apply("Sign", runs), 1), positions),
    ]


def runs(graph: Graph, rows: str, offset: Array, scale: Array, **blocks: Array) -> str:
    series = graph.apply("Reshape", rows, _whole(0, len(offset), -1))
    scaled = graph.apply("Mul", graph.apply("Sub", series, offset[:, None]), scale[:, None])
    levels = graph.apply(
        "Round", graph.apply("Clip", scaled, -core.LARGEST_LEVEL, core.LARGEST_LEVEL)
    )
    signal_of = cache(lambda mix, span: _signal(graph, levels, np.array(mix), span))
    pooled = []
    for mix, span, dilation, overhangs, weights, thresholds in zip(
        *(array.T for array in blocks.values()), strict=True
    ):
        taps, positions = _taps(graph, signal_of(tuple(mix), int(span)), dilation, overhangs)
        responses = graph.apply("MatMul", taps, np.tile(weights.reshape(9, -1), 2))
        is_above = graph.as_reals(graph.apply("Greater", responses, thresholds))
        pooled += _pools(graph, is_above, positions)
    # Zero, or else the NaN that comparisons would hide.
    fault = _sum(graph, graph.apply("Sub", rows, rows), 1, keepdims=1)
    return graph.apply("Add", graph.apply("Concat", *pooled, axis=1), fault)


def mixed(graph: Graph, rows: str, groups: Array, weights: Array) -> str:
    return _sum(graph, graph.apply("Mul", graph.apply("Gather", rows, groups, axis=1), weights), 2)


def patches(
    graph: Graph,
    rows: str,
    taps: Array,
    cells: Array,
    filters: Array,
    least_variance: Array,
    threshold: Array,
) -> str:
    windows = graph.apply("Gather", rows, taps, axis=1)
    centred = graph.apply("Sub", windows, graph.apply("ReduceMean", windows, axes=[2]))
    variances = graph.apply("ReduceMean", graph.apply("Mul", centred, centred), axes=[2])
    contrast = graph.apply("Sqrt", graph.apply("Add", variances, least_variance))
    responses = graph.apply(
        "MatMul", graph.apply("Div", windows, contrast), np.hstack([filters, -filters])
    )
    beyond = graph.apply("Relu", graph.apply("Sub", responses, threshold))
    return graph.apply("Flatten", graph.apply("Sqrt", graph.apply("MatMul", cells, beyond)))
