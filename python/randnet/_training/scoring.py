"""The user's `scoring`, as the core calls it: on the held-out scores of one alpha."""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import get_scorer

from randnet._data.inputs import FloatArray
from randnet._data.targets import Calibration, Targets, Values
from randnet._training.head import Head

# Stands for a scorer that is code, so that a new fit cannot quietly choose in another way.
UNSAVED = "a scorer that the file could not hold"
_DOMAIN = re.compile(
    "positive|negative|Logarithmic"
)  # in the errors of deviances and of log errors


class _Predicted(RegressorMixin, BaseEstimator):
    """A scorer wants a model and rows. It gets this, and the predictions as the rows."""

    def predict(self, X: FloatArray) -> FloatArray:
        return X


class _Decided(ClassifierMixin, BaseEstimator):
    """The same for a classifier, which gets the scores as the rows."""

    def __init__(self, head: Head) -> None:
        self.head, self.classes_ = head, head.targets.names

    def decision_function(self, X: FloatArray) -> Any:
        return self.head.apply("decision_function", X)

    def predict(self, X: FloatArray) -> Any:
        return self.head.apply("predict", X)

    def predict_proba(self, X: FloatArray) -> Any:
        if "predict_proba" not in self.head.outputs:
            raise ValueError("This scoring needs probabilities; set probability=True.")
        return self.head.apply("predict_proba", X)


@dataclass(eq=False)
class Scorer:
    scoring: str | Callable[..., float]
    targets: Targets
    is_per_target: bool
    has_scored: bool | None = None  # whether any score was a number, once there is one
    ignores_weights: bool = False
    refusal: str = ""  # what it last said of predictions outside its domain

    def __call__(
        self, scores: FloatArray, T: FloatArray, weights: FloatArray, line: Any
    ) -> list[float]:
        targets = self.targets
        model: BaseEstimator = _Predicted()
        if self.is_per_target:
            cases = list(zip(scores.T, T.T, strict=True))
        elif isinstance(targets, Values):
            cases = [(targets.decode(scores), targets.decode(T))]
        else:
            model = _Decided(Head(targets, line and Calibration(**line)))
            cases = [(scores, Head(targets).apply("predict", T))]
        with (
            warnings.catch_warnings(action="ignore", category=UndefinedMetricWarning),
            config_context(enable_metadata_routing=False),
        ):
            found = [float(self._score(model, X, y, weights)) for X, y in cases]
        self.has_scored = self.has_scored or not np.isnan(found).all()
        return found

    def warnings(self) -> list[Warning]:
        refused = (
            f"as they were not all positive ({self.refusal:.200}) Least squares can predict below "
            "zero: set loss='poisson' or 'gamma', which cannot, or change scoring."
        )
        if self.has_scored is False and self.refusal:
            raise ValueError(f"scoring refused the held-out predictions at every alpha, {refused}")
        if self.has_scored is False:
            raise ValueError("scoring gave NaN for every alpha.")
        texts = {
            "scoring takes no sample_weight, so it counted each distinct held-out row once.": (
                self.ignores_weights
            ),
            f"scoring refused the held-out predictions at some alphas, {refused}": self.refusal,
        }
        return [UserWarning(text) for text, applies in texts.items() if applies]

    def _score(self, model: BaseEstimator, X: FloatArray, y: Any, weights: FloatArray) -> Any:
        if self.scoring == UNSAVED:
            raise ValueError(
                f"This model's scoring was {UNSAVED}. Give it again with set_params(scoring=...)."
            )
        scorer = get_scorer(self.scoring)
        try:
            return self._weighted(partial(scorer, model, X, y), weights)
        except ValueError as error:
            if (
                not isinstance(self.targets, Values)
                or X.min() > 0
                or not _DOMAIN.search(str(error))
            ):
                raise
            self.refusal = str(error)
            return np.nan

    def _weighted(self, score: Callable[..., Any], weights: FloatArray) -> Any:
        if np.ptp(weights) > 0 and not self.ignores_weights:
            try:
                return score(sample_weight=weights)
            except (TypeError, ValueError) as error:
                if "sample_weight" not in str(error):
                    raise
                self.ignores_weights = True
        return score()
