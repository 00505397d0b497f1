"""Extreme learning machines: a random layer and a readout, fused."""

from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import is_classifier

from randnet._backend import core
from randnet._docstrings import with_shared_docs
from randnet._layer import RandomSource
from randnet._layered import Layered
from randnet._model import Model
from randnet._readout_estimators import Readout, ReadoutClassifier, ReadoutRegressor
from randnet._solution import SolutionHolder
from randnet._tasks import Classifier, Regressor


class ELM(Layered, Model):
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
