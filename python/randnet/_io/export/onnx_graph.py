"""A network as an ONNX graph of standard operators."""

import json
from collections.abc import Sequence

import numpy as np
import onnx
from onnx import helper, numpy_helper

from randnet._data.targets import Classes, Labels
from randnet._graph.operations import Operation, steps_to
from randnet._io.export.network import Network, class_texts
from randnet._io.export.onnx_nodes import Graph, Value
from randnet._io.export.onnx_primitives import PRIMITIVES
from randnet._runtime.config import __version__

# All date from 2022, so that runtimes in long service can read the graph.
OPSET = 17
_ML_OPSET = 3
_IR_VERSION = 8
_LARGEST_MESSAGE = 2**31 - 2**20  # Protocol Buffers' limit, less room for the nodes
_OUTPUT_NAMES = {
    "transform": "features",
    "predict": "prediction",
    "predict_proba": "probabilities",
    "decision_function": "decision",
}


def build(network: Network) -> onnx.ModelProto:
    graph = Graph(network.dtype)
    results: dict[Operation, Value] = {}
    for step in steps_to(*network.outputs.values()):
        if step.sources:
            sources = (results[source] for source in step.sources)
            results[step] = PRIMITIVES[step.name](graph, *sources, **step.arrays)
        else:
            results[step] = _inputs(graph, network)
    for method, step in network.outputs.items():
        columns = () if step.is_flat else (step.width,)
        if method == "predict" and isinstance(network.targets, Classes):
            _class_label(graph, network.targets, results[step])
        elif method == "predict" and isinstance(network.targets, Labels):
            graph.output("label", results[step], *columns, dtype=np.int64)
        else:
            graph.output(_OUTPUT_NAMES[method], results[step], *columns)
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
    if isinstance(network.targets, Classes):
        names["classes"] = class_texts(network.targets.names)
    helper.set_model_props(model, {key: json.dumps(texts) for key, texts in names.items() if texts})
    return model


def require_size(size: int) -> None:
    if size > _LARGEST_MESSAGE:
        raise ValueError(f"The weights take {size / 2**30:.1f} GiB, but an ONNX file holds 2 GiB.")


def _inputs(graph: Graph, network: Network) -> Value:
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
    both = graph.concat([*parts, graph.astype(codes, graph.dtype)], axis=1)
    return graph.take(both, np.argsort([*others, *text.columns]), axis=1)


def _class_label(graph: Graph, targets: Classes, position: Value) -> None:
    classes = targets.names
    if classes.dtype.kind in "biuf" and classes.itemsize <= 8:
        classes = classes.astype(classes.dtype.newbyteorder("="))
    else:
        classes = np.array(class_texts(classes), dtype=object)
    label = graph.take(graph.constant(classes), position)
    graph.output("label", label, dtype=classes.dtype)
