"""A network as an ONNX graph of standard operators."""

import json
from collections.abc import Sequence

import numpy as np
import onnx
from onnx import helper, numpy_helper

from randnet._data.targets import Classes, Values
from randnet._io.export.network import Head, Network, class_texts
from randnet._io.export.onnx_layer import add_layer
from randnet._io.export.onnx_nodes import Graph
from randnet._runtime import core
from randnet._runtime.config import __version__

# All date from 2022, so that runtimes in long service can read the graph.
OPSET = 17
_ML_OPSET = 3
_IR_VERSION = 8
_LARGEST_MESSAGE = 2**31 - 2**20  # Protocol Buffers' limit, less room for the nodes


def build(network: Network) -> onnx.ModelProto:
    graph = Graph(network.dtype)
    features = add_layer(graph, network)
    if network.head is not None:
        _predictions(graph, network.head, features, network.largest_log_odds)
    else:
        graph.output("features", features, network.layer.width)
    require_size(sum(array.nbytes for array in graph.constants.values()))
    opsets = {"": OPSET} | {node.domain: _ML_OPSET for node in graph.nodes if node.domain}
    model = helper.make_model(
        helper.make_graph(
            graph.nodes,
            network.estimator,
            graph.inputs,
            graph.outputs,
            [numpy_helper.from_array(array, name) for name, array in graph.constants.items()],
        ),
        opset_imports=[helper.make_opsetid(*opset) for opset in opsets.items()],
        ir_version=_IR_VERSION,
        producer_name="randnet",
        producer_version=__version__,
    )
    names: dict[str, Sequence[object] | None] = {
        "feature_names": network.feature_names,
        "text_columns": network.text.columns if network.text else None,
    }
    if network.head is not None and isinstance(network.head.targets, Classes):
        names["classes"] = class_texts(network.head.targets.names)
    helper.set_model_props(model, {key: json.dumps(texts) for key, texts in names.items() if texts})
    return model


def require_size(size: int) -> None:
    if size > _LARGEST_MESSAGE:
        raise ValueError(f"The weights take {size / 2**30:.1f} GiB, but an ONNX file holds 2 GiB.")


def _scores(graph: Graph, head: Head, features: str) -> str:
    weights = graph.constant("readout", head.left)
    if head.right is not None:
        features = graph.apply("Gemm", features, weights)
        weights = graph.constant("readout_right", head.right)
    # Added last: a large intercept at the start of the sum would round every term.
    product = graph.apply("Gemm", features, weights)
    return graph.apply("Add", product, graph.constant("intercept", head.intercept))


def _bent(graph: Graph, head: Head, scores: str) -> str:
    if head.bend == 0:
        return scores
    one = graph.constant("one", 1.0)

    def softened(shares: str) -> str:
        size = graph.apply(
            "Mul", graph.apply("Abs", shares), graph.constant("rate", core.BEND_RATE)
        )
        return graph.apply("Div", shares, graph.apply("Add", size, one))

    if head.targets.is_binary:
        half = graph.constant("half", 0.5)
        shares = (
            graph.apply("Mul", graph.apply(sign, one, scores), half) for sign in ("Add", "Sub")
        )
        change = graph.apply("Sub", *map(softened, shares))
    else:
        change = softened(scores)
    return graph.apply("Add", scores, graph.apply("Mul", change, graph.constant("bend", head.bend)))


def _predictions(graph: Graph, head: Head, features: str, bound: float) -> None:
    scores, outputs = _scores(graph, head, features), len(head.intercept)
    if head.targets.is_flat:
        graph.output("prediction", graph.flatten(scores))
    elif isinstance(head.targets, Values):
        graph.output("prediction", scores, outputs)
    elif isinstance(head.targets, Classes) and not head.targets.is_binary:
        _class_label(graph, head, graph.apply("ArgMax", scores, axis=1, keepdims=0))
        if head.has_probabilities:
            bent = _bent(graph, head, scores)
            behind = graph.apply("Sub", bent, graph.apply("ReduceMax", bent, axes=[1]))
            log_odds = graph.apply("Mul", behind, graph.constant("slopes", head.slopes))
            bounded = graph.apply("Clip", log_odds, graph.constant("least", -bound))
            graph.output("probabilities", graph.apply("Softmax", bounded, axis=1), outputs)
        graph.output("decision", scores, outputs)
    else:
        _yes_or_no(graph, head, scores, bound)


def _yes_or_no(graph: Graph, head: Head, scores: str, bound: float) -> None:
    sloped = graph.apply("Mul", _bent(graph, head, scores), graph.constant("slopes", head.slopes))
    decisions = graph.apply("Add", sloped, graph.constant("offsets", head.offsets))
    is_yes = graph.apply("Greater", decisions, graph.constant("zero", 0.0))
    answers = graph.apply("Cast", is_yes, to=onnx.TensorProto.INT64)
    is_binary, columns = head.targets.is_binary, head.targets.outputs
    if is_binary:
        _class_label(graph, head, graph.flatten(answers))
    else:
        graph.output("label", answers, columns, dtype=np.int64)
    if head.has_probabilities:
        limits = graph.constant("least", -bound), graph.constant("most", bound)
        against = graph.apply("Neg", bounded := graph.apply("Clip", decisions, *limits))
        if is_binary:
            against = graph.apply("Concat", bounded, against, axis=1)
        # Not Sigmoid, which onnxruntime approximates in float32, down to exactly 0.
        total = graph.apply("Add", graph.apply("Exp", against), graph.constant("one", 1.0))
        graph.output("probabilities", graph.apply("Div", "one", total), columns)
    if is_binary:
        graph.output("decision", graph.flatten(decisions))
    else:
        graph.output("decision", decisions, columns)


def _class_label(graph: Graph, head: Head, position: str) -> None:
    classes = head.targets.names
    if classes.dtype.kind in "biuf" and classes.itemsize <= 8:
        classes = classes.astype(classes.dtype.newbyteorder("="))
    else:
        classes = np.array(class_texts(classes), dtype=object)
    label = graph.apply("Gather", graph.constant("classes", classes), position)
    graph.output("label", label, dtype=classes.dtype)
