"""What a classifier and a regressor add to a model."""

from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    MultiOutputMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.metrics import accuracy_score, d2_pinball_score, r2_score
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import unique_labels

from randnet._data.devices import Device, to_host
from randnet._data.inputs import FloatArray, Table
from randnet._data.targets import Classes, encode_incomplete_values, missing_mask
from randnet._estimators.model import Model, of_streams
from randnet._training.device_model import error_units_on, predict_on
from randnet._training.losses import WITH_LOG_LINK
from randnet._training.settings import ClassParameters, ValueParameters


def _offers_probabilities(model: "Classifier") -> bool:
    if not model.probability:
        raise AttributeError("predict_proba needs probability=True.")
    return True


class Classifier(ClassParameters, ClassifierMixin, Model):
    @of_streams
    def partial_fit(
        self,
        X: Table,
        y: Any,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn more rows. The readout is solved when a result is next asked for.

        New classes may arrive in any call; `classes` only reserves places for some ahead of their
        rows. The first call fixes the hidden layer and its scaling.
        """
        declared = None if classes is None else Classes(unique_labels(to_host(classes)))
        if declared is not None and declared.outputs == 0:
            raise ValueError("classes is empty; leave it as None.")
        return self._partial_fit(X, y, sample_weight, declared)

    def decision_function(self, X: Table) -> Any:
        """Scores that agree with `predict`: the largest wins, or a positive one says yes.

        With more than two classes they are the readout's own, or their discriminants if held-out
        rows preferred those. With two (1-D) and with labels they are log-odds, or under the squared
        error with `probability=False` the readout's distance from a tie.
        """
        return self._outputs(X, "decision_function")

    @available_if(_offers_probabilities)
    def predict_proba(self, X: Table) -> Any:
        """The probability of each class or label, calibrated on held-out scores."""
        return self._outputs(X, "predict_proba")

    @available_if(_offers_probabilities)
    def predict_log_proba(self, X: Table) -> Any:
        """The logarithm of `predict_proba`, which is always finite."""
        chances = self.predict_proba(X)
        return (device.xp if (device := Device.of(chances)) else np).log(chances)

    def score(self, X: Table, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy."""
        y, found, weights = map(to_host, (y, self.predict(X), sample_weight))
        return float(accuracy_score(y, found, sample_weight=weights))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class Regressor(
    ValueParameters,
    MultiOutputMixin,
    RegressorMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    Model,
):
    @of_streams
    def partial_fit(self, X: Table, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Learn more rows. The readout is solved when a result is next asked for.

        The first call fixes the hidden layer and its scaling.
        """
        return self._partial_fit(X, y, sample_weight, None)

    def predict(self, X: Table, return_std: bool = False) -> Any:
        """For each row as many values as y had.

        With `return_std`, also the standard deviation of each one's error, noise included.
        """
        if not return_std:
            return super().predict(X)
        values, units = self._with_error_units(X)
        return values, units * self._solution.required_residual_scale().deviation

    def predict_interval(self, X: Table, coverage: float = 0.9) -> tuple[FloatArray, FloatArray]:
        """The lower and the upper ends of intervals, each in the shape of `predict`.

        On average over rows like the training rows, they hold the share `coverage` of the targets.
        They are wider where the held-out errors were larger.
        """
        quantile = self._solution.required_residual_scale().conformal_quantile(coverage)
        values, units = self._with_error_units(X)
        low, response = values - quantile * units, self._solution.response
        if response and response.has_log_link:
            low = (low + abs(low)) / 2  # at least zero, on any device
        return low, values + quantile * units

    def transform(self, X: Table) -> Any:
        """The `rank_` latent signals that the targets share: the features times `factors_[0]`.

        The readout's scores are these times `factors_[1]`, plus its intercept.
        """
        latent = self._solution.latent
        if (device := Device.of(X)) is not None:
            return predict_on(device, self, self._own_layer, latent, X, "predict")
        X = self._new_rows(X)
        return latent.scores(X, self.n_jobs) if self.rank_ else np.zeros((X.shape[0], 0))

    @property
    def _n_features_out(self) -> int:
        """Notebooks ask for it, which must not solve a stream."""
        if self._training.solution is None:
            raise ValueError(
                "A stream's rank is not known until it is solved; call transform first."
            )
        return self.rank_

    def _with_error_units(self, X: Table) -> tuple[FloatArray, FloatArray]:
        if (device := Device.of(X)) is not None:
            return self.predict(X), error_units_on(device, self._own_layer, self._solution, X)
        solution, X = self._solution, self._new_rows(X)
        units = solution.error_units(X, self.n_jobs)
        return solution.head.apply("predict", solution.scores(X, self.n_jobs)), units

    def score(self, X: Table, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """The coefficient of determination, R²: the mean of each target's, over its known rows.

        For a list of quantiles it is the mean of each one's D², the share of its loss explained.
        """
        y, found, weights = map(to_host, (y, self.predict(X), sample_weight))
        if (response := self._solution.response) and response.quantiles is not None:
            pairs = zip(found.T, response.quantiles, strict=True)
            explained = partial(d2_pinball_score, y, sample_weight=weights)
            return float(np.mean([explained(column, alpha=share) for column, share in pairs]))
        values: Any = encode_incomplete_values(y)[1] if found.ndim == 2 else None
        if (missing := missing_mask(values)) is None or missing.shape != found.shape:
            return float(r2_score(y, found, sample_weight=weights))
        weights = np.ones(len(found)) if weights is None else np.asarray(weights)
        each = [
            r2_score(values[known, j], found[known, j], sample_weight=weights[known])
            for j, known in enumerate(~missing.T)
            if known.any()
        ]
        return float(np.mean(each))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = str(self.loss) in WITH_LOG_LINK
        return tags
