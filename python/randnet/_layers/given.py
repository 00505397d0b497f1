"""What users may give as a layer: a word, an unfitted layer, or a fitted and maybe frozen one."""

import copy
from typing import Any

from sklearn.frozen import FrozenEstimator

from randnet._data.inputs import NUMBERS, Form
from randnet._layers.image import ImageLayer
from randnet._layers.layer import Layer
from randnet._layers.series import SeriesLayer
from randnet._layers.table import TableLayer
from randnet._runtime.parameters import RandomSource

LAYER_WORDS: dict[str, type[Layer]] = {
    "table": TableLayer,
    "series": SeriesLayer,
    "image": ImageLayer,
}


def form_taken_by(given: Any) -> Form:
    """What X is to it. It refuses nothing, since scikit-learn asks for tags before any check."""
    if isinstance(given, list | tuple):
        return next((form for form in map(form_taken_by, given) if form is not NUMBERS), NUMBERS)
    given = given.estimator if isinstance(given, FrozenEstimator) else given
    return getattr(LAYER_WORDS.get(given) if isinstance(given, str) else given, "_form", NUMBERS)


def layer_from(given: Any, random_state: RandomSource) -> Layer:
    """A layer for the caller to keep: a copy of a fitted one, or one that is ready to draw."""
    is_frozen = isinstance(given, FrozenEstimator)
    layer = given.estimator if is_frozen else given
    if isinstance(given, str) and given in LAYER_WORDS:
        layer = LAYER_WORDS[given]()
    if not isinstance(layer, Layer):
        raise ValueError(
            f"layer must be None, {', '.join(map(repr, LAYER_WORDS))} or a layer such as "
            f"RandomLayer, or a list of these; got {layer!r}."
        )
    if layer.__sklearn_is_fitted__():
        return copy.copy(layer)  # so that refitting the original changes nothing
    if is_frozen:
        raise ValueError("layer is frozen but not fitted. Fit it, or pass it unfrozen.")
    fresh = layer._unfitted_copy()
    if getattr(fresh, "random_state", 0) is None:
        fresh.set_params(random_state=random_state)
    fresh._prepare()
    return fresh
