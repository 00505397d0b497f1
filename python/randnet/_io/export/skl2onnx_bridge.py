"""skl2onnx converts other packages' steps of a Pipeline, and calls back here for randnet's."""

from typing import Any

import numpy as np
import onnx
import skl2onnx
from onnx import helper
from skl2onnx.common.data_types import guess_data_type, guess_numpy_type
from sklearn.pipeline import Pipeline

from randnet._data.inputs import case_shape
from randnet._estimators.elm import ELMClassifier, ELMRegressor
from randnet._estimators.readout import ReadoutClassifier, ReadoutRegressor
from randnet._io.export import onnx_graph
from randnet._layers import layer_kinds

_ALIAS = "RandNet"
_MODELS = ELMClassifier, ELMRegressor, ReadoutClassifier, ReadoutRegressor


def register() -> None:
    for kind in (*_MODELS, *layer_kinds().values()):
        skl2onnx.update_registered_converter(
            kind, _ALIAS, lambda operator: None, _splice, parser=_declare
        )


def convert(pipeline: Pipeline, precision: str) -> onnx.ModelProto:
    rows = np.zeros((1, *(case_shape(pipeline[0]) or [pipeline.n_features_in_])), precision)
    last = pipeline[-1]
    is_foreign_classifier = hasattr(last, "classes_") and type(last) not in _MODELS
    options = {id(last): {"zipmap": False}} if is_foreign_classifier else None
    try:
        converted: onnx.ModelProto = skl2onnx.to_onnx(
            pipeline, rows, options=options, target_opset={"": onnx_graph.OPSET, "ai.onnx.ml": 3}
        )
    except (RuntimeError, NotImplementedError) as error:
        raise ValueError(f"skl2onnx cannot convert this Pipeline: {error}") from error
    return converted


def _graph_for(model: Any, inputs: Any) -> onnx.GraphProto:
    precision = "float64" if guess_numpy_type(inputs[0].type) == np.float64 else "float32"
    return onnx_graph.build_steps([model], precision).graph


def _declare(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    operator = scope.declare_local_operator(_ALIAS, model)
    operator.inputs = inputs
    for output in _graph_for(model, inputs).output:
        tensor = output.type.tensor_type
        shape = [None, *(side.dim_value for side in tensor.shape.dim[1:])]
        example = np.zeros(1, helper.tensor_dtype_to_np_dtype(tensor.elem_type))
        _, kind = guess_data_type(example.astype(str) if example.dtype == object else example)[0]
        operator.outputs.append(scope.declare_local_variable(output.name, type(kind)(shape)))
    return operator.outputs


def _splice(scope: Any, operator: Any, container: Any) -> None:
    graph = _graph_for(operator.raw_operator, operator.inputs)
    names = {
        ours.name: theirs.full_name
        for ours, theirs in zip(graph.output, operator.outputs, strict=True)
    }

    def renamed(name: str) -> str:
        if name not in names:
            names[name] = scope.get_unique_variable_name(name)
        return str(names[name])

    element = graph.input[0].type.tensor_type.elem_type
    container.add_node(
        "Cast",
        operator.inputs[0].full_name,
        renamed("X"),
        to=element,
        name=scope.get_unique_operator_name("cast"),
        op_version=13,
    )
    for tensor in graph.initializer:
        # skl2onnx copies only the numbers of a tensor, and loses its texts.
        content = list(tensor.string_data) or tensor
        container.add_initializer(
            renamed(tensor.name), tensor.data_type, list(tensor.dims), content
        )
    for node in graph.node:
        container.add_node(
            node.op_type,
            [*map(renamed, node.input)],
            [*map(renamed, node.output)],
            name=scope.get_unique_operator_name(node.name),
            op_version=onnx_graph.OPSET,
            **{given.name: helper.get_attribute_value(given) for given in node.attribute},
        )
