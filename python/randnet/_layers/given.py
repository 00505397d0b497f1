"""What users may give as a layer: a word, a layer, a Pipeline of layers, or any transformer."""

import copy
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from randnet._data.inputs import NUMBERS, Form
from randnet._layers.image import ImageLayer
from randnet._layers.inspection import is_fitted, steps_of
from randnet._layers.layer import Layer
from randnet._layers.series import SeriesLayer
from randnet._layers.table import TableLayer
from randnet._layers.transformer import TRANSFORMER, TransformerLayer
from randnet._runtime.parameters import RandomSource

LAYER_WORDS: dict[str, type[Layer]] = {
    "table": TableLayer,
    "series": SeriesLayer,
    "image": ImageLayer,
}


def unfrozen(given: Any) -> Any:
    return given.estimator if isinstance(given, FrozenEstimator) else given


def _own_steps(given: Any) -> list[Any]:
    """Those of a Pipeline of randnet's layers alone, or else none."""
    steps = steps_of(given) if isinstance(given, Pipeline) else []
    are_own = all(isinstance(step, Layer) or _own_steps(step) for step in map(unfrozen, steps))
    return steps if are_own else []


def form_taken_by(given: Any) -> Form:
    """What X is to it. It refuses nothing, since scikit-learn asks for tags before any check."""
    if isinstance(given, list | tuple):
        return next((form for form in map(form_taken_by, given) if form is not NUMBERS), NUMBERS)
    if steps := _own_steps(given := unfrozen(given)):
        return form_taken_by(steps[0])
    return getattr(LAYER_WORDS.get(given) if isinstance(given, str) else given, "_form", NUMBERS)


def _as_layer(given: Any) -> Layer:
    from randnet._layers.chain import LayerChain  # whose own layers come through this module

    layer = unfrozen(given)
    if isinstance(given, str) and given in LAYER_WORDS:
        return LAYER_WORDS[given]()
    if layer is not given and not is_fitted(layer):
        raise ValueError("layer is frozen but not fitted. Fit it, or pass it unfrozen.")
    if isinstance(layer, TransformerLayer) and layer.__sklearn_is_fitted__():
        return TransformerLayer(FrozenEstimator(layer.transformer_))  # X may come in another form
    if isinstance(layer, Layer):
        return layer
    if steps := _own_steps(layer):
        return LayerChain(steps)
    if TRANSFORMER.accepts(layer):
        return TransformerLayer(given)
    raise ValueError(
        f"layer must be None, {', '.join(map(repr, LAYER_WORDS))}, a layer such as RandomLayer, a "
        f"scikit-learn estimator with a transform method, or a list of these; got {layer!r}."
    )


def layer_from(given: Any, random_state: RandomSource) -> Layer:
    """A layer for the caller to keep: a copy of a fitted one, or one that is ready to draw."""
    if (layer := _as_layer(given)).__sklearn_is_fitted__():
        return copy.copy(layer)  # so that refitting the original changes nothing
    fresh = layer._unfitted_copy()
    if getattr(fresh, "random_state", 0) is None:
        fresh.set_params(random_state=random_state)
    fresh._prepare()
    return fresh
