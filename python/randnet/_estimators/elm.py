"""Extreme learning machines: a random layer and a readout, fused."""

from dataclasses import field, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from randnet._data.cells import sources_of
from randnet._data.inputs import CELLS, NUMBERS, TRANSFORMED, FloatArray, Table, check_inputs
from randnet._estimators.layered import Layered
from randnet._estimators.model import Model, solved
from randnet._estimators.readout import Readout, ReadoutClassifier, ReadoutRegressor
from randnet._estimators.tasks import Classifier, Regressor
from randnet._layers.layer import Axes, Layer, identity_map, tag_inputs
from randnet._layers.union import LayerUnion
from randnet._runtime import core
from randnet._runtime.memory import require_memory
from randnet._runtime.parameters import is_integer, parameters_of, takes_parameters
from randnet._runtime.threads import computing
from randnet._training.response import Response
from randnet._training.shapley import shapley_values
from randnet._training.training import Training

_MOST_BACKGROUND_ROWS = 1000


@takes_parameters
class DrawParameters:
    """Of the ELM estimators.

    n_estimators : int, default=1
        The model is the mean of this many draws of the layer, each with a readout of its own. Five
        are usually a few per cent more accurate than one, and take five times as long.
    """

    n_estimators: int = field(default=1, kw_only=True)


# With Model first, the signatures have the layer's parameters before the readout's.
class ELM(Model, DrawParameters, Layered):
    """A model on a hidden layer, with these further attributes.

    layer_ : layer
        The hidden layer. That of several draws is their LayerUnion. `alpha_` and `path_` are then
        the first draw's, and `dual_gap_` is the largest of theirs.
    readout_ : ReadoutClassifier or ReadoutRegressor
        The readout, as an estimator on `layer_.transform(X)`.
    n_hidden_, weight_scale_, input_scaling_
        The layer's settings, with "auto" resolved. The last two are the plain layer's.
    feature_importances_ : ndarray of shape (n_features,)
        How far each column of X moves the scores as it varies, in shares that add up to 1. It is
        computed when it is read.
    """

    def _new_layer(self) -> Layer:
        layer, draws = Layered._new_layer(self), self.n_estimators
        if draws == 1:
            return layer
        if layer._is_settled:
            if isinstance(layer, LayerUnion) and len(layer.layers_) == draws:
                return layer
            raise ValueError(
                f"n_estimators={draws} needs as many draws, but layer is fitted. Pass it unfitted, "
                f"or pass the layer_ of a model with n_estimators={draws}."
            )
        union = LayerUnion([layer, *map(layer._redrawn, range(1, draws))])
        union._prepare()
        return union

    @property
    def _draws(self) -> list[Any]:
        check_is_fitted(self)
        return self.layer_.layers_ if self._training.settings.n_estimators > 1 else [self.layer_]

    weight_scale_ = property(lambda model: model._draws[0].weight_scale_)
    input_scaling_ = property(lambda model: model._draws[0].input_scaling_)

    def contributions(self, X: Table, background: Table | None = None) -> FloatArray:
        """Each column's share of each prediction, as Shapley values.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
        background : table of up to 1,000 rows, default=None
            The rows whose cells stand in for those that are left out. The time grows with their
            number. By default a table layer takes 48 to 256 typical training rows. The plain layer
            holds none, so it takes independent normal columns, located and scaled as in training.

        Returns
        -------
        ndarray of shape (n_samples, n_features + 1) or (n_samples, n_features + 1, n_outputs)
            The last column is the base value, the mean over the background. A row adds up to its
            `predict`, or for a classifier to its `decision_function`.

        Examples
        --------
        >>> import numpy as np
        >>> from randnet import ELMRegressor
        >>> X = np.random.default_rng(0).normal(size=(500, 2))
        >>> model = ELMRegressor(random_state=0).fit(X, 3 * X[:, 0] + X[:, 1])
        >>> model.contributions([[2, 1]], background=[[1, -1]]).round(2)
        array([[3., 2., 2.]])
        """
        solution, layer = self._solution, self._own_layer
        if layer._form is TRANSFORMED:
            raise ValueError(
                "contributions needs a transformer that takes blocks of numbers, but this one took "
                "X whole. Put it ahead of the model in a Pipeline."
            )
        if layer._form not in (CELLS, NUMBERS):
            raise ValueError(
                "contributions is for the columns of a table, not for series or images."
            )
        X, readings = self._new_rows(X), layer._readings
        sources = sources_of(readings) if readings else list(range(self.n_features_in_))
        with computing(self.n_jobs) as context:
            rows = layer._background_rows() if background is None else self._read(background)
            found = shapley_values(context, solution, X, rows, sources)
        return found[:, :, 0] if solution.targets.is_flat or solution.targets.is_binary else found

    def _read(self, background: Table) -> FloatArray:
        rows = check_inputs(self, background, reset=False)
        if rows.shape[0] > _MOST_BACKGROUND_ROWS:
            raise ValueError(
                f"background has {rows.shape[0]:,} rows, but may have {_MOST_BACKGROUND_ROWS:,}. "
                "Pass a random sample of about 100."
            )
        return core.Rows(rows).read()

    @property
    def readout_(self) -> Readout:
        solution, settings = self._solution, self._training.settings
        kind = ReadoutClassifier if is_classifier(self) else ReadoutRegressor
        readout = kind(**parameters_of(settings, kind))
        readout.n_features_in_ = width = solution.features.width
        features = core.Features(identity_map(width), solution.features.precision)
        readout._keep(
            Training(replace(settings, n_estimators=1), None, replace(solution, features=features))
        )
        return readout

    @property
    def feature_importances_(self) -> FloatArray:
        draws = self._draws
        own = np.split(
            self._solution.weights, np.cumsum([one._map.width for one in draws[:-1]], dtype=int)
        )
        shares = [one._importances(part, self.n_jobs) for one, part in zip(draws, own, strict=True)]
        return np.asarray(np.mean(shares, axis=0))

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
    {DrawParameters}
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
    {DrawParameters}
    {ReadoutParameters}
    {ValueParameters}

    Attributes
    ----------
    residual_ : float or None
        Of a model from `solve_equations`, its relative residual at the held-out points.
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

    residual_ = solved(lambda solution: solution.residual)

    def derivative(self, X: Table, *inputs: int | str) -> FloatArray:
        """The exact derivative of `predict` along these inputs, in its shape and in X's own units.

        `derivative(X, 0, 0, 1)` is twice along the first column and once along the second. Inputs
        are positions or names, and may be up to four. It needs plain layers with a smooth
        activation.
        """
        check_is_fitted(self)
        if not 0 < len(inputs) <= core.equations.HIGHEST_ORDER:
            raise ValueError(f"derivative takes from one to four inputs, but got {len(inputs)}.")
        names, count = list(getattr(self, "feature_names_in_", ())), self.n_features_in_
        for one in inputs:
            if not (-count <= int(one) < count if is_integer(one) else one in names):
                raise ValueError(f"X has no input {one!r}; it has {names or f'0 to {count - 1}'}.")
        axes = tuple(int(one) % count if is_integer(one) else names.index(one) for one in inputs)
        return self._derivatives(X, [axes])[..., 0]

    def jacobian(self, X: Table) -> FloatArray:
        """All first derivatives of `predict`, in its shape with a last axis for the inputs."""
        check_is_fitted(self)
        return self._derivatives(X, [(k,) for k in range(self.n_features_in_)])

    def _derivatives(self, X: Table, wanted: list[Axes]) -> FloatArray:
        solution, X = self._solution, self._new_rows(X)
        response = solution.response or Response()
        if response.quantiles is not None or (response.has_log_link and len(wanted[0]) > 1):
            raise ValueError(
                "A list of quantiles has no derivatives, since they are sorted, and a log link has "
                "only first ones here. Fit each quantile by itself, or fit the logarithm of y."
            )
        size = 8 * (X.shape[0] + solution.features.width) * len(wanted) * len(solution.intercept)
        require_memory(size, "The derivatives", "Take fewer rows at once.")
        with computing(self.n_jobs) as context:
            found = self.layer_._derivatives(context, X, wanted, solution.weights)
        if response.has_log_link:
            found *= solution.head.values(solution.scores(X, self.n_jobs))[:, None]
        return np.asarray(found[:, :, 0] if solution.targets.is_flat else found.swapaxes(1, 2))
