"""A network as an ONNX graph of standard operators."""

import json
from collections.abc import Sequence
from typing import Any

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


def build(*networks: Network) -> onnx.ModelProto:
    """One graph, in which each network reads the features of the one before it."""
    first, network = networks[0], networks[-1]
    graph = Graph(network.dtype)
    rows, results = _inputs(graph, first), dict[Operation, Value]()
    for part in networks:
        inputs, *steps = steps_to(*part.outputs.values())
        results[inputs] = rows
        for step in steps:
            sources = (results[source] for source in step.sources)
            results[step] = PRIMITIVES[step.name](graph, *sources, **step.arrays)
        rows = results[part.values]
    for method, step in network.outputs.items():
        columns = () if step.is_flat else (step.width,)
        if method == "predict" and isinstance(network.targets, Classes):
            _class_label(graph, network.targets, results[step])
        elif method == "predict" and isinstance(network.targets, Labels):
            graph.output("label", results[step], *columns, dtype=np.int64)
        else:
            graph.output(_OUTPUT_NAMES[method], results[step], *columns)
    if (size := sum(array.nbytes for array in graph.constants.values())) > _LARGEST_MESSAGE:
        raise ValueError(f"The weights take {size / 2**30:.1f} GiB, but an ONNX file holds 2 GiB.")
    opsets = {"": OPSET} | {node.domain: _ML_OPSET for node in graph.nodes if node.domain}
    model = helper.make_model(
        helper.make_graph(
            graph.nodes,
            network.estimator if network is first else "Pipeline",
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
        "feature_names": first.feature_names,
        "text_columns": first.text.columns if first.text else None,
        "parsed_columns": first.text.parsed if first.text else None,
    }
    if isinstance(network.targets, Classes):
        names["classes"] = class_texts(network.targets.names)
    helper.set_model_props(model, {key: json.dumps(texts) for key, texts in names.items() if texts})
    return model


def build_steps(steps: Sequence[Any], precision: str) -> onnx.ModelProto:
    """Of randnet's own steps of a Pipeline."""
    networks = [Network(step, precision) for step in steps]
    if any(network.text and network.text.columns for network in networks):
        raise ValueError(
            "A Pipeline is exported for numbers, but its table layer reads text. Export that "
            "model by itself."
        )
    return build(*networks)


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
