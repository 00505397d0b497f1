"""What sparse ELM and SRC share: one class a row, chosen by `decision_function`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_consistent_length

from randnet._backend import core
from randnet._batch import Batch
from randnet._inputs import FloatArray, Table, check_inputs, check_weights
from randnet._targets import encode_classes


class ScoringClassifier(ClassifierMixin, BaseEstimator):
    classes_: NDArray[Any]

    def _labelled_batch(
        self, context: core.Context, X: Table, y: Any, sample_weight: ArrayLike | None = None
    ) -> Batch:
        """Checks the training rows, and records their columns and classes."""
        X = check_inputs(self, X, reset=True)
        coding, labels = encode_classes(y)
        if coding.kind != "classes":
            raise ValueError(
                f"{type(self).__name__} needs one class a row, but y has {coding.outputs} columns. "
                "For several labels use MultiOutputClassifier."
            )
        check_consistent_length(X, labels)
        batch = Batch.of(context, X, coding, labels, check_weights(sample_weight, X.shape[0]))
        if batch.coding.outputs < 2:
            raise ValueError(
                "A classifier needs at least two classes with weight, but y has one class: "
                f"{batch.coding.names.tolist()[0]!r}."
            )
        self.classes_ = batch.coding.names
        return batch

    def decision_function(self, X: Table) -> FloatArray:
        raise NotImplementedError

    def predict(self, X: Table) -> NDArray[Any]:
        """The class of each row."""
        scores = self.decision_function(X)
        chosen = (scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)
        return self.classes_.take(chosen)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
