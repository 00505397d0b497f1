"""What estimators on a hidden layer share: their own layer, or one that is given."""

from dataclasses import field
from typing import Any, ClassVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from randnet._data.inputs import Form
from randnet._layers.given import LAYER_WORDS, form_taken_by, layer_from
from randnet._layers.layer import Layer
from randnet._layers.random import RandomLayer, RandomParameters
from randnet._layers.union import LayerUnion
from randnet._runtime import warn
from randnet._runtime.parameters import check_parameters, parameters_of, takes_parameters
from randnet._state.kinds import estimator


def _of_layer(name: str) -> Any:
    def read(model: Any) -> Any:
        check_is_fitted(model)
        return getattr(model.layer_, name)

    return property(read)


@takes_parameters
class Layered(RandomParameters):
    """Takes the parameters of RandomLayer, or else this one.

    layer : "table", "series", "image", a layer, a transformer or a list of these, default=None
        "table" takes a table as it is, with text, categories, dates and missing values, and is
        usually more accurate on one. "series" takes time series, and "image" pictures; see
        TableLayer, SeriesLayer and ImageLayer. Of the parameters above these use `n_hidden` and
        `random_state`. Or else a layer in place of those parameters. An unfitted one is cloned and
        fitted with the model, and takes the model's `random_state` if it has none; so a search can
        vary `layer__n_hidden`. A fitted one is used as it is. Cloning the model unfits it, unless
        it is wrapped in `sklearn.frozen.FrozenEstimator`. A list puts its layers side by side;
        see LayerUnion. A Pipeline of layers puts them in turn; see LayerChain. Any other
        scikit-learn transformer also serves; see TransformerLayer.
    """

    layer: Any = field(default=None, kw_only=True)

    _stored: ClassVar = {"layer_": estimator(Layer)}

    n_hidden_ = _of_layer("n_hidden_")
    weight_scale_ = _of_layer("weight_scale_")
    input_scaling_ = _of_layer("input_scaling_")

    @property
    def _form(self) -> Form:
        return form_taken_by(self.layer)

    def _new_layer(self) -> Layer:
        check_parameters(self, RandomParameters)
        own, given = parameters_of(self, RandomParameters), self.layer
        if isinstance(given, list | tuple):
            given = LayerUnion(given)
        elif given is None or (isinstance(given, str) and given in LAYER_WORDS):
            kind = LAYER_WORDS[given] if given else RandomLayer
            named = kind(**{name: own.pop(name) for name in parameters_of(self, kind)})
            _warn_of_unused(own, f"has no effect beside layer={given!r}.")
            named._prepare()
            return named
        layer = layer_from(given, own.pop("random_state"))
        if not layer.__sklearn_is_fitted__():
            is_plain = isinstance(given, Layer) and hasattr(given, "n_hidden")
            advice = "Set layer__{name} instead." if is_plain else "Set it on the layers instead."
            _warn_of_unused(own, f"has no effect beside layer=. {advice}")
        return layer


def _warn_of_unused(parameters: dict[str, Any], complaint: str) -> None:
    for name, value in parameters.items():
        if not np.array_equal(value, getattr(RandomParameters, name)):
            warn(f"{name} {complaint.format(name=name)}")
