"""What estimators on a hidden layer share: drawing it, or checking one that is given."""

import copy
import warnings
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from randnet._backend import core
from randnet._batch import Batch
from randnet._layer import RandomLayer
from randnet._layer_rules import scaled_length

# Rows this many times longer than those that fixed the scaling saturate most units.
_FAR_OUT_OF_SCALE = 5


class Layered(BaseEstimator):
    """Subclasses take `layer` and every parameter of RandomLayer."""

    layer: Any
    layer_: RandomLayer

    def _new_layer(self) -> RandomLayer:
        layer = RandomLayer(**{name: getattr(self, name) for name in RandomLayer().get_params()})
        layer._check_parameters()
        return layer

    def _given_layer(self) -> RandomLayer:
        layer = self.layer.estimator if isinstance(self.layer, FrozenEstimator) else self.layer
        if not isinstance(layer, RandomLayer):
            raise ValueError(f"layer must be None or a fitted RandomLayer; got {layer!r}.")
        if not hasattr(layer, "n_hidden_"):
            raise ValueError(
                "layer is not fitted. Fit it first; and since cloning, as in a grid search, unfits "
                "it, pass layer=sklearn.frozen.FrozenEstimator(layer)."
            )
        if layer.n_features_in_ != self.n_features_in_:
            raise ValueError(
                f"X has {self.n_features_in_} features, but layer takes {layer.n_features_in_}."
            )
        own, given = (list(getattr(side, "feature_names_in_", [])) for side in (self, layer))
        if own and given and own != given:
            raise ValueError(f"X has the columns {own}, but layer was fitted on {given}.")
        return layer

    def _planned_width(self, batch: Batch) -> int:
        if self.layer is not None:
            return self._given_layer()._core.width
        layer = self._new_layer()
        return layer._resolve_width(batch) + (int(batch.X.shape[1]) if layer.direct_link else 0)

    def _fit_layer(self, context: core.Context, batch: Batch) -> core.Layer:
        if self.layer is not None:
            # A copy, so that refitting the original changes nothing.
            self.layer_ = copy.copy(self._given_layer())
            self._check_scale(batch)
            return self.layer_._core
        layer = self._new_layer()
        layer._draw(context, batch)
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(self, name):
                setattr(layer, name, getattr(self, name))
        self.layer_ = layer
        return layer._core

    def _check_scale(self, batch: Batch) -> None:
        layer = self.layer_
        length = scaled_length(batch.statistics, layer.input_offset_, layer.input_scale_)
        if length > _FAR_OUT_OF_SCALE * layer._row_length:
            warnings.warn(
                f"These rows are far outside the scale of the rows that fixed the hidden layer: "
                f"{length / layer._row_length:.3g} times as far from their centre. Fit a "
                "RandomLayer on rows that span all the data, and pass it as layer=.",
                stacklevel=4,
            )

    @property
    def n_hidden_(self) -> int:
        check_is_fitted(self)
        return self.layer_.n_hidden_

    @property
    def weight_scale_(self) -> float:
        check_is_fitted(self)
        return self.layer_.weight_scale_

    @property
    def input_scaling_(self) -> str | None:
        check_is_fitted(self)
        return self.layer_.input_scaling_
