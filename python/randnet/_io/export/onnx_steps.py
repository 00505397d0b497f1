"""randnet's own steps of a Pipeline, as ONNX graphs."""

from typing import Any

import numpy as np
import onnx
from onnx import compose, helper

from randnet._estimators.elm import ELMClassifier, ELMRegressor
from randnet._estimators.readout import ReadoutClassifier, ReadoutRegressor
from randnet._io.export import onnx_graph
from randnet._io.export.network import network_in
from randnet._layers import layer_kinds


def own_kinds() -> list[type]:
    layers = layer_kinds().values()
    return [ELMClassifier, ELMRegressor, ReadoutClassifier, ReadoutRegressor, *layers]


def convert(step: Any, dtype: np.dtype[Any]) -> onnx.ModelProto:
    network = network_in(step, dtype)
    if network.text and network.text.columns:
        raise ValueError(
            "A Pipeline is exported for numbers, but its table layer reads text. Export that "
            "model by itself."
        )
    return onnx_graph.build(network)


def chain(steps: list[Any], dtype: np.dtype[Any]) -> onnx.ModelProto:
    """One graph, with the input of the first step and the outputs of the last."""
    *layers, model = (convert(step, dtype) for step in steps)
    onnx_graph.require_size(sum(part.ByteSize() for part in (*layers, model)))
    properties = {entry.key: entry.value for entry in model.metadata_props}
    for position, layer in reversed(list(enumerate(layers))):
        prefix = f"step{position}_"
        source = layer.graph.input[0]
        earlier = compose.add_prefix_graph(layer.graph, prefix)
        later = model.graph
        # The later steps read this one's features, and it takes over the name "X".
        for node in later.node:
            node.input[:] = [f"{prefix}features" if name == "X" else name for name in node.input]
        entry = helper.make_node("Identity", ["X"], [f"{prefix}X"], f"{prefix}input")
        nodes = [entry, *earlier.node, *later.node]
        constants = [*earlier.initializer, *later.initializer]
        later.CopyFrom(helper.make_graph(nodes, "Pipeline", [source], later.output, constants))
        model.opset_import.extend(o for o in layer.opset_import if o not in model.opset_import)
        properties.pop("feature_names", None)
        properties |= {entry.key: entry.value for entry in layer.metadata_props}
    helper.set_model_props(model, properties)
    return model
