"""Pipelines to ONNX: skl2onnx converts scikit-learn's steps, and calls back here for randnet's."""

from typing import Any

import numpy as np
import onnx
import skl2onnx
from onnx import helper
from onnx.reference import ReferenceEvaluator
from skl2onnx.common.data_types import guess_data_type, guess_numpy_type
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from randnet._data.inputs import Table, case_shape
from randnet._estimators.elm import ELMClassifier, ELMRegressor
from randnet._estimators.readout import ReadoutClassifier, ReadoutRegressor
from randnet._io.export import onnx_graph
from randnet._io.export.network import network_in
from randnet._io.export.rounding import Results, require_close, require_rows
from randnet._layers import layer_kinds
from randnet._runtime.parameters import check_parameter

_ALIAS = "RandNet"


def build(pipeline: Pipeline, precision: str, check_on: Table | None) -> onnx.ModelProto:
    check_is_fitted(pipeline)
    check_parameter("precision", precision, "float64", "float32")
    _register()
    rows = np.zeros((1, *(case_shape(pipeline[0]) or [pipeline.n_features_in_])), precision)
    last = pipeline[-1]
    options = {id(last): {"zipmap": False}} if _is_foreign_classifier(last) else None
    try:
        converted: onnx.ModelProto = skl2onnx.to_onnx(
            pipeline, rows, options=options, target_opset={"": onnx_graph.OPSET, "ai.onnx.ml": 3}
        )
    except (RuntimeError, NotImplementedError) as error:
        raise ValueError(f"skl2onnx cannot convert this Pipeline: {error}") from error
    if precision == "float32":
        _check_rounding(pipeline, converted, require_rows(check_on))
    return converted


def _kinds() -> list[type]:
    layers = layer_kinds().values()
    return [ELMClassifier, ELMRegressor, ReadoutClassifier, ReadoutRegressor, *layers]


def _is_foreign_classifier(step: Any) -> bool:
    return hasattr(step, "classes_") and type(step) not in _kinds()


def _register() -> None:
    for kind in _kinds():
        skl2onnx.update_registered_converter(
            kind, _ALIAS, lambda operator: None, _splice, parser=_declare
        )


def _graph_for(model: Any, inputs: Any) -> onnx.GraphProto:
    dtype = np.float64 if guess_numpy_type(inputs[0].type) == np.float64 else np.float32
    network = network_in(model, np.dtype(dtype))
    if network.text and network.text.columns:
        raise ValueError(
            "A Pipeline is exported for numbers, but its table layer reads text. Export that "
            "model by itself."
        )
    return onnx_graph.build(network).graph


def _declare(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    operator = scope.declare_local_operator(_ALIAS, model)
    operator.inputs = inputs
    for output in _graph_for(model, inputs).output:
        tensor = output.type.tensor_type
        shape = [None, *(side.dim_value for side in tensor.shape.dim[1:])]
        example = np.zeros(1, helper.tensor_dtype_to_np_dtype(tensor.elem_type))
        kind = type(
            guess_data_type(example.astype(str) if example.dtype == object else example)[0][1]
        )(shape)
        operator.outputs.append(scope.declare_local_variable(output.name, kind))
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


def _check_rounding(pipeline: Pipeline, converted: onnx.ModelProto, X: Table) -> None:
    rows = X.toarray() if hasattr(X, "toarray") else np.asarray(X)
    evaluator = ReferenceEvaluator(converted)
    with np.errstate(all="ignore"):  # an overflow fails the check
        outputs = dict(
            zip(
                evaluator.output_names,
                evaluator.run(None, {"X": rows.astype(np.float32)}),
                strict=True,
            )
        )
    if "label" in outputs:
        chances = pipeline.predict_proba(X) if hasattr(pipeline, "predict_proba") else None
        wanted = Results(None, pipeline.predict(X).astype(str), chances)
        found = Results(
            None,
            outputs["label"].astype(pipeline.classes_.dtype).astype(str),
            outputs.get("probabilities"),
        )
    else:
        values = np.asarray(
            pipeline.predict(X) if hasattr(pipeline, "predict") else pipeline.transform(X)
        )
        wanted = Results(values.reshape(len(rows), -1))
        found = Results(outputs[evaluator.output_names[0]].reshape(len(rows), -1))
    require_close([(wanted, found)], has_units=hasattr(pipeline, "predict"))
