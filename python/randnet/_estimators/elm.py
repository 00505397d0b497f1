"""Extreme learning machines: a random layer and a readout, fused."""

from dataclasses import replace

from sklearn.base import is_classifier
from sklearn.utils import Tags

from randnet._data.inputs import FloatArray
from randnet._estimators.layered import Layered
from randnet._estimators.model import Model
from randnet._estimators.readout import Readout, ReadoutClassifier, ReadoutRegressor
from randnet._estimators.tasks import Classifier, Regressor
from randnet._layers.layer import identity_map, tag_inputs
from randnet._runtime import core
from randnet._runtime.parameters import parameters_of, takes_parameters
from randnet._training.training import Training


# With Model first, the signatures have the layer's parameters before the readout's.
class ELM(Model, Layered):
    """A model on a hidden layer, with these further attributes.

    layer_ : layer
        The hidden layer.
    readout_ : ReadoutClassifier or ReadoutRegressor
        The readout, as an estimator on `layer_.transform(X)`.
    n_hidden_, weight_scale_, input_scaling_
        The layer's settings, with "auto" resolved. The last two are the plain layer's.
    feature_importances_ : ndarray of shape (n_features,)
        How far each column of X moves the scores as it varies, in shares that add up to 1. It is
        computed when it is read.
    """

    _new_layer = Layered._new_layer

    @property
    def readout_(self) -> Readout:
        solution, settings = self._solution, self._training.settings
        kind = ReadoutClassifier if is_classifier(self) else ReadoutRegressor
        readout = kind(**parameters_of(settings, kind))
        readout.n_features_in_ = width = solution.features.width
        features = core.Features(identity_map(width), solution.features.precision)
        readout._keep(Training(settings, None, replace(solution, features=features)))
        return readout

    @property
    def feature_importances_(self) -> FloatArray:
        weights = self._solution.weights
        return self._own_layer._importances(weights, self.n_jobs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tag_inputs(tags, self._form)
        return tags


@takes_parameters
class ELMClassifier(Classifier, ELM):
    """A classifier with a random hidden layer and a linear readout, by default of least squares.

    It takes one class or many 0/1 labels a row, and chooses its own settings. X is raw numbers or,
    with `layer="table"`, any table.

    Parameters
    ----------
    {RandomParameters}
    {Layered}
    {ReadoutParameters}
    {ClassParameters}

    Attributes
    ----------
    classes_ : ndarray
        The classes, or the label numbers.
    {ELM}
    {Model}

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from randnet import ELMClassifier
    >>> X, y = load_digits(return_X_y=True)
    >>> model = ELMClassifier(random_state=0).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.96
    True
    """


@takes_parameters
class ELMRegressor(Regressor, ELM):
    """A regressor with a random hidden layer and a linear readout, by default of least squares.

    It takes any number of outputs, and chooses its own settings. X is raw numbers or, with
    `layer="table"`, any table.

    Parameters
    ----------
    {RandomParameters}
    {Layered}
    {ReadoutParameters}
    {ValueParameters}

    Attributes
    ----------
    {ELM}
    {Model}

    Examples
    --------
    >>> import numpy as np
    >>> from randnet import ELMRegressor
    >>> x = np.linspace(-1, 1, 200)[:, None]
    >>> ELMRegressor(random_state=0).fit(x, x[:, 0] ** 2).predict([[0.5]]).round(3)
    array([0.25])
    """
