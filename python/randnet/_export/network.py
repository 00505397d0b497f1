"""A fitted model as the plain arrays that both exporters write out."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.utils.validation import check_is_fitted

from randnet._backend import core
from randnet._inputs import FloatArray, Table, check_inputs
from randnet._layer import RandomLayer
from randnet._limits import require_memory
from randnet._model import Model
from randnet._parameters import check_parameter
from randnet._tasks import LARGEST_LOG_ODDS

Reals = NDArray[np.floating[Any]]

# How far float32 may move an output, as a share of that output's range.
_FLOAT32_TOLERANCE = 1e-3
_CHECKED_AT_ONCE = 512
_ACTIVATIONS: dict[str, Any] = {
    "tanh": np.tanh,
    "sigmoid": expit,
    "relu": lambda z: np.maximum(z, 0),
    "sin": np.sin,
}


@dataclass(frozen=True, eq=False)
class Hidden:
    """activation((x - offset) * scale @ weights + bias), then the scaled x if `direct_link`."""

    offset: Reals
    scale: Reals
    weights: Reals
    bias: Reals
    activation: str
    direct_link: bool

    @property
    def width(self) -> int:
        return len(self.bias) + (len(self.offset) if self.direct_link else 0)


@dataclass(frozen=True, eq=False)
class Head:
    """scores = features @ left @ right + intercept, and what they stand for."""

    kind: Literal["value", "values", "binary", "classes", "labels"]
    left: Reals
    right: Reals | None
    intercept: Reals
    # For "binary" and "labels", the decisions are slopes * scores + offsets. For "classes" they
    # are the scores, and the one slope is the inverse temperature.
    slopes: Reals
    offsets: Reals
    has_probabilities: bool
    classes: NDArray[Any]


@dataclass(frozen=True, eq=False)
class Network:
    estimator: str
    dtype: np.dtype[Any]
    inputs: int
    feature_names: list[str] | None
    hidden: Hidden | None
    head: Head | None

    @property
    def largest_log_odds(self) -> float:
        """Log-odds within this leave a probability strictly between 0 and 1."""
        return LARGEST_LOG_ODDS if self.dtype == np.float64 else 15.0

    def outputs(self, X: FloatArray) -> Reals:
        """The scores or, without a head, the features, in the arithmetic of the exported code."""
        values: Reals = X.astype(self.dtype)
        if hidden := self.hidden:
            scaled = (values - hidden.offset) * hidden.scale
            values = _ACTIVATIONS[hidden.activation](scaled @ hidden.weights + hidden.bias)
            values = np.hstack([values, scaled]) if hidden.direct_link else values
        if head := self.head:
            values = values @ head.left
            values = (values if head.right is None else values @ head.right) + head.intercept
        return values


def network_of(model: Any, action: str, precision: str, check_on: Table | None) -> Network:
    if not isinstance(model, Model | RandomLayer):
        raise TypeError(
            f"{action} takes an ELMClassifier, ELMRegressor, ReadoutClassifier, ReadoutRegressor "
            f"or RandomLayer, but got a {type(model).__name__}."
        )
    check_is_fitted(model)
    check_parameter("precision", precision, "float64", "float32")
    exact = _network(model, np.dtype(np.float64))
    if precision == "float64":
        return exact
    if check_on is None:
        raise ValueError(
            "precision='float32' needs check_on=X, some typical rows: whether float32 is enough "
            "depends on the data."
        )
    with np.errstate(all="ignore"):  # an overflow fails the check
        narrow = _network(model, np.dtype(np.float32))
        _check_rounding(exact, narrow, check_inputs(model, check_on, reset=False))
    return narrow


def _network(model: Model | RandomLayer, dtype: np.dtype[Any]) -> Network:
    layer = model._core if isinstance(model, RandomLayer) else model._solution.features.layer
    names = getattr(model, "feature_names_in_", None)
    return Network(
        estimator=type(model).__name__,
        dtype=dtype,
        inputs=model.n_features_in_,
        feature_names=None if names is None else names.tolist(),
        hidden=None if layer is None else _hidden(layer, dtype),
        head=_head(model, dtype) if isinstance(model, Model) else None,
    )


def _hidden(layer: core.Layer, dtype: np.dtype[Any]) -> Hidden:
    cells = len(layer.offset) * len(layer.bias)
    require_memory(64.0 * cells, f"Exporting {cells:,} hidden weights", "Use a smaller model.")
    parts = (layer.offset, layer.scale, layer.dense_weights(), layer.bias)
    offset, scale, weights, bias = (part.astype(dtype, copy=False) for part in parts)
    return Hidden(offset, scale, weights, bias, layer.activation, layer.direct_link)


def _head(model: Model, dtype: np.dtype[Any]) -> Head:
    solution = model._solution
    coding, outputs = solution.coding, len(solution.intercept)
    is_factored, is_calibrated = solution.right.size > 0, solution.slopes.size > 0
    slopes = solution.slopes if is_calibrated else np.ones(1)
    offsets = solution.offsets if is_calibrated else np.full(1, -0.5 * (coding.kind == "labels"))
    lines = outputs if coding.kind == "labels" else 1
    return Head(
        kind="binary" if coding.is_binary else coding.kind,
        left=(solution.left if is_factored else solution.weights).astype(dtype),
        right=solution.right.astype(dtype) if is_factored else None,
        intercept=solution.intercept.astype(dtype),
        slopes=np.broadcast_to(slopes, lines).astype(dtype),
        offsets=np.broadcast_to(offsets, lines).astype(dtype),
        has_probabilities=is_calibrated and hasattr(model, "predict_proba"),
        classes=coding.names,
    )


def _check_rounding(exact: Network, narrow: Network, X: Table) -> None:
    if X.shape[0] < 2:
        raise ValueError("check_on needs at least two rows, to show how much the outputs vary.")
    errors, lows, highs = [], [], []
    for first in range(0, X.shape[0], _CHECKED_AT_ONCE):
        rows = core.Rows(X[first : first + _CHECKED_AT_ONCE]).read()
        wanted = exact.outputs(rows)
        errors.append(np.abs(narrow.outputs(rows) - wanted).max(axis=0))
        lows.append(wanted.min(axis=0))
        highs.append(wanted.max(axis=0))
    high = np.max(highs, axis=0)
    ranges = high - np.min(lows, axis=0)
    if exact.head is None or exact.head.kind not in ("value", "values"):
        ranges[:] = ranges.max()  # only regression targets have units of their own
    ranges = np.where(ranges > 0, ranges, np.maximum(np.abs(high), np.finfo(np.float32).tiny))
    worst = np.max(np.max(errors, axis=0) / ranges)
    if not worst <= _FLOAT32_TOLERANCE:
        effect = f"move by {worst:.2g} of their range" if np.isfinite(worst) else "overflow"
        raise ValueError(
            f"float32 is not enough for this model: on check_on its outputs {effect}, where "
            f"{_FLOAT32_TOLERANCE:g} is allowed. Use precision='float64'; or subtract large "
            "offsets from X and y, and fit with a larger alpha, which keeps the weights small."
        )


def class_texts(classes: NDArray[Any]) -> list[str]:
    # str.__str__ gives the text of a string enumeration, not the name of its member.
    return [str.__str__(name) if isinstance(name, str) else str(name) for name in classes]
