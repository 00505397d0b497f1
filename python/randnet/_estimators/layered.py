"""What estimators on a hidden layer share: their own layer, or one that is given."""

import copy
from dataclasses import field
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from randnet._data.inputs import NUMBERS, Form
from randnet._layers import LAYER_WORDS
from randnet._layers.layer import Layer
from randnet._layers.random import RandomLayer, RandomParameters
from randnet._runtime import warn
from randnet._runtime.parameters import check_parameters, parameters_of, takes_parameters
from randnet._state.kinds import (
    estimator,
)


def _of_layer(name: str) -> Any:
    def read(model: Any) -> Any:
        check_is_fitted(model)
        return getattr(model.layer_, name)

    return property(read)


@takes_parameters
class Layered(RandomParameters):
    """Takes the parameters of RandomLayer, or else this one.

    layer : "table", "series", "image" or a layer, default=None
        "table" takes a table as it is, with text, categories, dates and missing values, and is
        usually more accurate on one. "series" takes time series, and "image" pictures; see
        TableLayer, SeriesLayer and ImageLayer. Of the parameters above these use `n_hidden` and
        `random_state`. Or else a layer in place of those parameters. An unfitted one is cloned and
        fitted with the model, and takes the model's `random_state` if it has none; so a search can
        vary `layer__n_hidden`. A fitted one is used as it is. Cloning the model unfits it, unless
        it is wrapped in `sklearn.frozen.FrozenEstimator`.
    """

    layer: Any = field(default=None, kw_only=True)

    _stored: ClassVar = {"layer_": estimator(Layer)}

    n_hidden_ = _of_layer("n_hidden_")
    weight_scale_ = _of_layer("weight_scale_")
    input_scaling_ = _of_layer("input_scaling_")

    @property
    def _form(self) -> Form:
        given = self.layer.estimator if isinstance(self.layer, FrozenEstimator) else self.layer
        kind = LAYER_WORDS.get(given) if isinstance(given, str) else given
        return getattr(kind, "_form", NUMBERS)

    def _new_layer(self) -> Layer:
        check_parameters(self, RandomParameters)
        own = parameters_of(self, RandomParameters)
        is_frozen = isinstance(self.layer, FrozenEstimator)
        given = self.layer.estimator if is_frozen else self.layer
        layer: Layer
        if given is None and not is_frozen:
            layer = RandomLayer(**own)
        elif isinstance(given, str) and given in LAYER_WORDS:
            kind = LAYER_WORDS[given]
            layer = kind(**{name: own.pop(name) for name in parameters_of(self, kind)})
            _warn_of_unused(own, f"has no effect beside layer={given!r}.")
        elif not isinstance(given, Layer):
            raise ValueError(
                f"layer must be None, {', '.join(map(repr, LAYER_WORDS))} or a layer such as "
                f"RandomLayer; got {given!r}."
            )
        elif given.__sklearn_is_fitted__():
            return copy.copy(given)  # so that refitting the original changes nothing
        elif is_frozen:
            raise ValueError("layer is frozen but not fitted. Fit it, or pass it unfrozen.")
        else:
            layer, seed = clone(given), own.pop("random_state")
            if getattr(layer, "random_state", 0) is None:
                layer.set_params(random_state=seed)
            _warn_of_unused(own, "has no effect beside layer=. Set layer__{name} instead.")
        layer._check_parameters()
        return layer


def _warn_of_unused(parameters: dict[str, Any], complaint: str) -> None:
    for name, value in parameters.items():
        if not np.array_equal(value, getattr(RandomParameters, name)):
            warn(f"{name} {complaint.format(name=name)}")
