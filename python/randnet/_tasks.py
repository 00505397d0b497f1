"""Classification and regression: how each encodes y, and turns scores into predictions."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, softmax
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from randnet._inputs import FloatArray, Table
from randnet._model import Model
from randnet._solution import Solution, SolutionHolder
from randnet._targets import Coding, declared_coding, encode_classes, encode_values

# Log-odds within this leave a float64 probability strictly between 0 and 1.
LARGEST_LOG_ODDS = 34.0


def _offers_probabilities(model: "Classifier") -> bool:
    if not model.probability:
        raise AttributeError("predict_proba needs probability=True.")
    return True


class Classifier(ClassifierMixin, Model):
    probability: bool

    def _encode(self, y: Any) -> tuple[Coding, Table]:
        return encode_classes(y)

    def _keep(self, holder: SolutionHolder, coding: Coding) -> None:
        super()._keep(holder, coding)
        self.classes_ = coding.names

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
        declared = None if classes is None else declared_coding(classes)
        return self._partial_fit(X, y, sample_weight, declared)

    def _decisions(self, X: Table) -> tuple[Solution, FloatArray]:
        solution, scores = self._scores(X)
        if solution.coding.kind == "classes" and not solution.coding.is_binary:
            return solution, scores
        if solution.slopes.size:
            scores = scores * solution.slopes + solution.offsets
        elif solution.coding.kind == "labels":
            scores -= 0.5
        return solution, scores[:, 0] if solution.coding.is_binary else scores

    def decision_function(self, X: Table) -> FloatArray:
        """Scores that agree with `predict`: the largest wins, or a positive one says yes.

        With more than two classes they are the readout's own. With two (1-D) and with labels they
        are calibrated log-odds, or with `probability=False` the readout's distance from a tie.
        """
        return self._decisions(X)[1]

    def predict(self, X: Table) -> NDArray[Any]:
        """The class of each row, or its 0/1 labels."""
        solution, decisions = self._decisions(X)
        coding = solution.coding
        if coding.kind == "labels":
            return (decisions > 0).astype(coding.dtype)
        chosen = (decisions > 0).astype(np.intp) if coding.is_binary else decisions.argmax(axis=1)
        return coding.names.take(chosen)

    @available_if(_offers_probabilities)
    def predict_proba(self, X: Table) -> FloatArray:
        """The probability of each class or label, calibrated on held-out scores."""
        solution, decisions = self._decisions(X)
        if solution.slopes.size == 0:
            raise ValueError("The model was fitted with probability=False; fit it again.")
        if solution.coding.is_binary:
            decisions = np.column_stack([-decisions, decisions])
        elif solution.coding.kind == "classes":
            log_odds = solution.slopes * (decisions - decisions.max(axis=1, keepdims=True))
            return np.asarray(softmax(np.maximum(log_odds, -LARGEST_LOG_ODDS), axis=1))
        return np.asarray(expit(np.clip(decisions, -LARGEST_LOG_ODDS, LARGEST_LOG_ODDS)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class Regressor(MultiOutputMixin, RegressorMixin, Model):
    def _encode(self, y: Any) -> tuple[Coding, Table]:
        return encode_values(y)

    def partial_fit(self, X: Table, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Learn more rows. The readout is solved when a result is next asked for.

        The first call fixes the hidden layer and its scaling.
        """
        return self._partial_fit(X, y, sample_weight, None)

    def predict(self, X: Table) -> FloatArray:
        """Predictions, with as many dimensions as y had."""
        solution, scores = self._scores(X)
        return scores[:, 0] if solution.coding.kind == "value" else scores
