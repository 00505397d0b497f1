"""A fitted model as the plain arrays that both exporters write out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from randnet._data.inputs import SERIES, FloatArray, Table, case_shape, check_inputs, form_of
from randnet._data.targets import (
    LARGEST_FLOAT32_LOG_ODDS,
    LARGEST_LOG_ODDS,
    Calibration,
    Labels,
    Targets,
    Values,
)
from randnet._estimators.model import Model
from randnet._io.export.evaluate import evaluate
from randnet._io.export.rounding import Results, require_close, require_rows
from randnet._layers.layer import Layer
from randnet._layers.operations import Operation, TextInputs
from randnet._runtime.memory import require_memory
from randnet._runtime.parameters import check_parameter

Reals = NDArray[np.floating[Any]]


@dataclass(frozen=True, eq=False)
class Head:
    """scores = features @ left @ right + intercept, and what they stand for."""

    targets: Targets
    left: Reals
    right: Reals | None
    intercept: Reals
    # For two classes and for labels, the decisions are slopes * bent scores + offsets. For more
    # classes they are the scores, and the one slope is the inverse temperature.
    slopes: Reals
    offsets: Reals
    bend: float
    has_probabilities: bool


@dataclass(frozen=True, eq=False)
class Network:
    estimator: str
    dtype: np.dtype[Any]
    inputs: int
    feature_names: list[str] | None
    layer: Operation  # without one, just the inputs
    head: Head | None
    text: TextInputs | None  # if the layer reads cells, which may also be missing
    case_shape: list[int]  # of an image or of the longest series, and else empty
    is_of_series: bool  # which may have any length

    @property
    def largest_log_odds(self) -> float:
        """Log-odds within this leave a probability strictly between 0 and 1."""
        return LARGEST_LOG_ODDS if self.dtype == np.float64 else LARGEST_FLOAT32_LOG_ODDS

    def results(self, X: FloatArray) -> Results:
        """In the arithmetic of the exported code."""
        values = evaluate(self.layer, X.astype(self.dtype))
        if (head := self.head) is None:
            return Results(values)
        values = values @ head.left
        scores: Any = (values if head.right is None else values @ head.right) + head.intercept
        if isinstance(head.targets, Values):
            return Results(scores)
        parts: Any = head.slopes, head.offsets, head.bend  # which may be float32
        line = Calibration(*parts)
        decisions = head.targets.decide(scores, line)
        chances = head.targets.probabilities(decisions, line) if head.has_probabilities else None
        return Results(scores, head.targets.decode(decisions), chances)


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
    blocks = (model if isinstance(model, Layer) else model._own_layer)._exported_rows(X)
    with np.errstate(all="ignore"):  # an overflow fails the check
        narrow = network_in(model, np.dtype(np.float32))
        has_units = exact.head is not None and isinstance(exact.head.targets, Values)
        require_close(((exact.results(rows), narrow.results(rows)) for rows in blocks), has_units)
    return narrow


def network_in(model: Model | Layer, dtype: np.dtype[Any]) -> Network:
    head = _head(model, dtype) if isinstance(model, Model) else None
    layer = model if isinstance(model, Layer) else getattr(model, "layer_", None)
    features = Operation(model.n_features_in_)
    if layer is not None:
        cells = layer._exported_weights
        require_memory(64 * cells, f"Exporting {cells:,.0f} hidden weights", "Use a smaller model.")
        features = layer._operations(features)
    text = None if layer is None else layer._text_inputs()
    names = getattr(model, "feature_names_in_", None)
    listed = None if names is None else names.tolist()
    shape = case_shape(model), form_of(model) is SERIES
    return Network(
        type(model).__name__, dtype, model.n_features_in_, listed, features, head, text, *shape
    )


def _head(model: Model, dtype: np.dtype[Any]) -> Head:
    solution = model._solution
    targets, is_factored = solution.targets, solution.right.size > 0
    lines = targets.outputs if isinstance(targets, Labels) else 1
    slopes, offsets, bend = targets.line(solution.calibration)
    return Head(
        targets=targets,
        left=solution.left.astype(dtype),
        right=solution.right.astype(dtype) if is_factored else None,
        intercept=solution.intercept.astype(dtype),
        slopes=np.broadcast_to(slopes, lines).astype(dtype),
        offsets=np.broadcast_to(offsets, lines).astype(dtype),
        bend=bend,
        has_probabilities=solution.calibration is not None and hasattr(model, "predict_proba"),
    )


def class_texts(classes: NDArray[Any]) -> list[str]:
    # str.__str__ gives the text of a string enumeration, not the name of its member.
    return [str.__str__(name) if isinstance(name, str) else str(name) for name in classes]
