"""The user's `scoring`, as the core calls it: on the held-out scores of one alpha."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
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
        if self.has_scored is False:
            raise ValueError("scoring gave NaN for every alpha.")
        text = "scoring takes no sample_weight, so it counted each distinct held-out row once."
        return [UserWarning(text)] if self.ignores_weights else []

    def _score(self, model: BaseEstimator, X: FloatArray, y: Any, weights: FloatArray) -> Any:
        if self.scoring == UNSAVED:
            raise ValueError(
                f"This model's scoring was {UNSAVED}. Give it again with set_params(scoring=...)."
            )
        scorer = get_scorer(self.scoring)
        if np.ptp(weights) > 0 and not self.ignores_weights:
            try:
                return scorer(model, X, y, sample_weight=weights)
            except TypeError as error:
                if "sample_weight" not in str(error):
                    raise
                self.ignores_weights = True
        return scorer(model, X, y)
