"""A fitted model as the operations and the facts that the exporters write out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from randnet._data.inputs import SERIES, FloatArray, Table, case_shape, check_inputs, form_of
from randnet._data.targets import Targets, Values
from randnet._estimators.model import Model
from randnet._graph.interpreter import evaluate
from randnet._graph.operations import Operation
from randnet._io.export.rounding import Results, require_close, require_rows
from randnet._layers.layer import IdentityLayer, Layer
from randnet._layers.text_inputs import TextInputs
from randnet._runtime.memory import require_memory
from randnet._runtime.parameters import check_parameter
from randnet._training.head import outputs_of


@dataclass(frozen=True, eq=False)
class Network:
    estimator: str
    dtype: np.dtype[Any]
    inputs: int
    feature_names: list[str] | None
    features: Operation  # without a layer, just the inputs
    values: Operation  # a model's scores, or a layer's features
    outputs: dict[str, Operation]  # by the names of the estimator's methods
    targets: Targets | None  # None for a layer
    text: TextInputs | None  # if the layer reads cells, which may also be missing
    case_shape: list[int]  # of an image or of the longest series, and else empty
    is_of_series: bool  # which may have any length

    def results(self, X: FloatArray) -> Results:
        """In the arithmetic of the exported code."""
        values = evaluate(self.values, X.astype(self.dtype))
        if "decision_function" not in self.outputs:
            return Results(values)
        steps = map(self.outputs.get, ("predict", "predict_proba"))
        return Results(values, *(evaluate(step, values, self.values) for step in steps if step))


def layer_of(model: Model | Layer) -> Layer:
    return model if isinstance(model, Layer) else model._own_layer


def outputs_on(features: Operation, model: Model | Layer) -> tuple[Operation, dict[str, Operation]]:
    """The `values` and the `outputs` of a network with these features."""
    if isinstance(model, Layer):
        return features, {"transform": features}
    solution = model._solution
    scores = solution.scores_of(features)
    outputs = outputs_of(scores, solution.targets, solution.calibration)
    return scores, {method: step for method, step in outputs.items() if hasattr(model, method)}


def network_of(model: Any, action: str, precision: str, check_on: Table | None) -> Network:
    if not isinstance(model, Model | Layer):
        raise TypeError(
            f"{action} takes an ELMClassifier, ELMRegressor, ReadoutClassifier, ReadoutRegressor "
            f"or layer, but got a {type(model).__name__}."
        )
    check_is_fitted(model)
    check_parameter("precision", precision, "float64", "float32")
    exact = network_in(model, np.dtype(np.float64))
    if precision == "float64":
        return exact
    X = check_inputs(model, require_rows(check_on), reset=False)
    blocks = layer_of(model)._exported_rows(X)
    with np.errstate(all="ignore"):  # an overflow fails the check
        narrow = network_in(model, np.dtype(np.float32))
        has_units = isinstance(exact.targets, Values)
        require_close(((exact.results(rows), narrow.results(rows)) for rows in blocks), has_units)
    return narrow


def network_in(model: Model | Layer, dtype: np.dtype[Any]) -> Network:
    layer = layer_of(model)
    if not isinstance(layer, IdentityLayer):
        cells = layer._exported_weights
        require_memory(64 * cells, f"Exporting {cells:,.0f} hidden weights", "Use a smaller model.")
    features = layer._operations(Operation(model.n_features_in_))
    values, outputs = outputs_on(features, model)
    names = getattr(model, "feature_names_in_", None)
    return Network(
        estimator=type(model).__name__,
        dtype=dtype,
        inputs=model.n_features_in_,
        feature_names=None if names is None else names.tolist(),
        features=features,
        values=values,
        outputs=outputs,
        targets=model._solution.targets if isinstance(model, Model) else None,
        text=layer._text_inputs(),
        case_shape=case_shape(model),
        is_of_series=form_of(model) is SERIES,
    )


def class_texts(classes: NDArray[Any]) -> list[str]:
    # str.__str__ gives the text of a string enumeration, not the name of its member.
    return [str.__str__(name) if isinstance(name, str) else str(name) for name in classes]
