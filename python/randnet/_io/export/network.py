"""A fitted model as the operations and the facts that the exporters write out."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from randnet._data.inputs import SERIES, Table, case_shape, check_inputs, form_of
from randnet._data.targets import Values
from randnet._estimators.model import Model
from randnet._graph.interpreter import evaluate
from randnet._graph.operations import Array, Operation
from randnet._io.export.rounding import Results, require_close, require_rows
from randnet._layers.layer import IdentityLayer, Layer
from randnet._runtime import warn
from randnet._runtime.memory import require_memory
from randnet._runtime.parameters import check_parameter
from randnet._training.head import outputs_of


class Network:
    def __init__(self, model: Model | Layer, precision: str) -> None:
        layer = layer_of(model)
        if not isinstance(layer, IdentityLayer):
            count = layer._n_weights
            purpose = f"Exporting {count:,.0f} hidden weights"
            require_memory(64 * count, purpose, "Use a smaller model.")
        self.estimator, self.dtype = type(model).__name__, np.dtype(precision)
        self.inputs: int = model.n_features_in_
        self.feature_names = list(getattr(model, "feature_names_in_", ()))
        self.features = layer._operations(Operation(self.inputs))
        self.values, self.outputs = outputs_on(self.features, model)
        self.targets = model._solution.targets if isinstance(model, Model) else None
        self.text = layer._text_inputs()  # if the layer reads cells, which may also be missing
        self.case_shape = case_shape(model)  # of an image or of the longest series, or empty
        self.is_of_series = form_of(model) is SERIES  # which may have any length

    def results(self, X: Array) -> Results:
        """As the exported code computes, in the precision of X."""
        values = evaluate(self.values, X)
        if "decision_function" not in self.outputs:
            last = self.outputs.get("predict", self.values)
            found = values if last is self.values else evaluate(last, values, self.values)
            return Results(found.reshape(values.shape))
        steps = map(self.outputs.get, ("predict", "predict_proba"))
        return Results(values, *(evaluate(step, values, self.values) for step in steps if step))


def layer_of(model: Model | Layer) -> Layer:
    return model if isinstance(model, Layer) else model._own_layer


def outputs_on(features: Operation, model: Model | Layer) -> tuple[Operation, dict[str, Operation]]:
    """A model's scores or a layer's features, and the outputs by the names of its methods."""
    if isinstance(model, Layer):
        return features, {"transform": features}
    solution = model._solution
    scores = solution.scores_of(features)
    outputs = outputs_of(scores, solution.targets, solution.calibration, solution.response)
    return scores, {method: step for method, step in outputs.items() if hasattr(model, method)}


def check_model(model: Any, action: str) -> None:
    if not isinstance(model, Model | Layer):
        raise TypeError(
            f"{action} takes an ELMClassifier, ELMRegressor, ReadoutClassifier, ReadoutRegressor "
            f"or layer, but got a {type(model).__name__}."
        )
    check_is_fitted(model)


def network_of(model: Any, action: str, precision: str, check_on: Table | None) -> Network:
    check_model(model, action)
    check_parameter("precision", precision, "float64", "float32")
    network = Network(model, precision)
    names = network.feature_names or range(network.inputs)
    if network.text and (parsed := [names[k] for k in network.text.parsed]):
        warn(
            f"The columns {parsed} were read from texts, which an export cannot do. Give it their "
            "numbers, without units, and their times as seconds since 1970 in UTC."
        )
    readings = enumerate(network.text.readings if network.text else ())
    if worded := [names[k] for k, reading in readings if reading.words]:
        warn(
            f"The model reads the words of the columns {worded}, which an export cannot do. It "
            "agrees with the model on the texts that recurred in training, and on no others."
        )
    if precision == "float32":
        X = check_inputs(model, require_rows(check_on), reset=False)
        pairs = (
            (network.results(rows.astype(np.float64)), network.results(rows.astype(np.float32)))
            for rows in layer_of(model)._exported_rows(X)
        )
        with np.errstate(all="ignore"):  # an overflow fails the check
            require_close(pairs, has_units=isinstance(network.targets, Values))
    return network


def class_texts(classes: Array) -> list[str]:
    # str.__str__ gives the text of a string enumeration, not the name of its member.
    return [str.__str__(name) if isinstance(name, str) else str(name) for name in classes]
