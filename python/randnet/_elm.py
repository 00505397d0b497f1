"""Extreme learning machines: a random layer and a readout, fused."""

import copy
import warnings
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from randnet._backend import core
from randnet._batch import Batch
from randnet._docstrings import with_shared_docs
from randnet._layer import RandomLayer, RandomSource
from randnet._layer_rules import scaled_length
from randnet._model import Model
from randnet._readout_estimators import Readout, ReadoutClassifier, ReadoutRegressor
from randnet._solution import SolutionHolder
from randnet._tasks import Classifier, Regressor

# Rows this many times longer than those that fixed the scaling saturate most units.
_FAR_OUT_OF_SCALE = 5


class ELM(Model):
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
            self.layer_ = copy.copy(
                self._given_layer()
            )  # so refitting the original changes nothing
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
                f"{length / layer._row_length:.3g} times as far from their centre. Fit a RandomLayer "
                "on rows that span all the data, and pass it as layer=.",
                stacklevel=4,
            )

    @property
    def readout_(self) -> Readout:
        solution, settings = self._solution, self._holder.settings
        readout = ReadoutClassifier() if is_classifier(self) else ReadoutRegressor()
        readout.set_params(**{name: getattr(settings, name) for name in readout.get_params()})
        readout.n_features_in_ = solution.features.width
        features = core.Features(solution.features.width, solution.features.precision)
        holder = SolutionHolder(settings, None, replace(solution, features=features))
        readout._keep(holder, solution.coding)
        return readout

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


@with_shared_docs
class ELMClassifier(Classifier, ELM):
    """A classifier with a random hidden layer and a least-squares readout.

    It takes raw numeric inputs, one class or many 0/1 labels a row, and chooses its own settings.

    Parameters
    ----------
    {layer_parameters}
    {given_layer}
    {readout_parameters}
    {class_parameters}

    Attributes
    ----------
    classes_ : ndarray
        The classes, or the label numbers.
    {elm_attributes}
    {solution_attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from randnet import ELMClassifier
    >>> X, y = load_digits(return_X_y=True)
    >>> model = ELMClassifier(random_state=0).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.96
    True
    """

    def __init__(
        self,
        n_hidden: int | str = "auto",
        *,
        activation: str = "tanh",
        weights: str | ArrayLike = "gaussian",
        weight_scale: float | str = "auto",
        bias: bool = True,
        input_scaling: str | None = "auto",
        direct_link: bool = False,
        image_shape: tuple[int, int] | None = None,
        random_state: RandomSource = None,
        layer: Any = None,
        penalty: str | None = "nuclear",
        alpha: float | str | ArrayLike = "auto",
        rank: int | str = "auto",
        radius: float | None = None,
        cv: Any = None,
        solver: str = "auto",
        mu: float | str = "auto",
        tol: float = 1e-6,
        max_iter: int = 200,
        fit_intercept: bool = True,
        precision: str = "auto",
        n_jobs: int | None = None,
        verbose: bool = False,
        class_weight: dict[Any, float] | str | None = None,
        probability: bool = True,
    ) -> None:
        self.n_hidden = n_hidden
        self.activation = activation
        self.weights = weights
        self.weight_scale = weight_scale
        self.bias = bias
        self.input_scaling = input_scaling
        self.direct_link = direct_link
        self.image_shape = image_shape
        self.random_state = random_state
        self.layer = layer
        self.penalty = penalty
        self.alpha = alpha
        self.rank = rank
        self.radius = radius
        self.cv = cv
        self.solver = solver
        self.mu = mu
        self.tol = tol
        self.max_iter = max_iter
        self.fit_intercept = fit_intercept
        self.precision = precision
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.class_weight = class_weight
        self.probability = probability


@with_shared_docs
class ELMRegressor(Regressor, ELM):
    """A regressor with a random hidden layer and a least-squares readout.

    It takes raw numeric inputs and any number of outputs, and chooses its own settings.

    Parameters
    ----------
    {layer_parameters}
    {given_layer}
    {readout_parameters}

    Attributes
    ----------
    {elm_attributes}
    {solution_attributes}

    Examples
    --------
    >>> import numpy as np
    >>> from randnet import ELMRegressor
    >>> x = np.linspace(-1, 1, 200)[:, None]
    >>> ELMRegressor(random_state=0).fit(x, x[:, 0] ** 2).predict([[0.5]]).round(3)
    array([0.25])
    """

    def __init__(
        self,
        n_hidden: int | str = "auto",
        *,
        activation: str = "tanh",
        weights: str | ArrayLike = "gaussian",
        weight_scale: float | str = "auto",
        bias: bool = True,
        input_scaling: str | None = "auto",
        direct_link: bool = False,
        image_shape: tuple[int, int] | None = None,
        random_state: RandomSource = None,
        layer: Any = None,
        penalty: str | None = "nuclear",
        alpha: float | str | ArrayLike = "auto",
        rank: int | str = "auto",
        radius: float | None = None,
        cv: Any = None,
        solver: str = "auto",
        mu: float | str = "auto",
        tol: float = 1e-6,
        max_iter: int = 200,
        fit_intercept: bool = True,
        precision: str = "auto",
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_hidden = n_hidden
        self.activation = activation
        self.weights = weights
        self.weight_scale = weight_scale
        self.bias = bias
        self.input_scaling = input_scaling
        self.direct_link = direct_link
        self.image_shape = image_shape
        self.random_state = random_state
        self.layer = layer
        self.penalty = penalty
        self.alpha = alpha
        self.rank = rank
        self.radius = radius
        self.cv = cv
        self.solver = solver
        self.mu = mu
        self.tol = tol
        self.max_iter = max_iter
        self.fit_intercept = fit_intercept
        self.precision = precision
        self.n_jobs = n_jobs
        self.verbose = verbose
