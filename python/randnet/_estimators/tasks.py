"""What a classifier and a regressor add to a model."""

from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import unique_labels

from randnet._data.devices import to_host
from randnet._data.inputs import Table
from randnet._data.targets import Classes
from randnet._estimators.model import Model
from randnet._training.settings import ClassParameters


def _offers_probabilities(model: "Classifier") -> bool:
    if not model.probability:
        raise AttributeError("predict_proba needs probability=True.")
    return True


class Classifier(ClassParameters, ClassifierMixin, Model):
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

        With more than two classes they are the readout's own. With two (1-D) and with labels they
        are calibrated log-odds, or with `probability=False` the readout's distance from a tie.
        """
        return self._outputs(X, "decision_function")

    @available_if(_offers_probabilities)
    def predict_proba(self, X: Table) -> Any:
        """The probability of each class or label, calibrated on held-out scores."""
        return self._outputs(X, "predict_proba")

    def score(self, X: Table, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy."""
        y, found, weights = map(to_host, (y, self.predict(X), sample_weight))
        return float(accuracy_score(y, found, sample_weight=weights))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class Regressor(MultiOutputMixin, RegressorMixin, Model):
    def partial_fit(self, X: Table, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Learn more rows. The readout is solved when a result is next asked for.

        The first call fixes the hidden layer and its scaling.
        """
        return self._partial_fit(X, y, sample_weight, None)

    def score(self, X: Table, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """The coefficient of determination, R²."""
        y, found, weights = map(to_host, (y, self.predict(X), sample_weight))
        return float(r2_score(y, found, sample_weight=weights))
