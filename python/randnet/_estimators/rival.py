"""What sparse ELM and SRC share: one class a row, chosen by `decision_function`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin

from randnet._data.batch import Batch, Reader
from randnet._data.inputs import Table
from randnet._data.targets import Classes, encode_classes
from randnet._runtime.estimator import Estimator
from randnet._training.head import Head


class Rival(ClassifierMixin, Estimator):
    def _read(self, X: Table, y: Any, sample_weight: ArrayLike | None = None) -> Batch:
        """Checks the training rows, and records their columns and classes."""
        batch = Reader(encode_classes, self.n_jobs).read(self, X, y, sample_weight)
        targets = batch.summary.targets
        if not isinstance(targets, Classes):
            raise ValueError(
                f"{type(self).__name__} needs one class a row, but y has {targets.outputs} "
                "columns. For several labels use MultiOutputClassifier."
            )
        targets.require_contrast()
        self.classes_ = targets.names
        return batch

    def predict(self, X: Table) -> NDArray[Any]:
        """The class of each row."""
        decisions = self.decision_function(X)
        scores = decisions.reshape(len(decisions), -1)
        return np.asarray(Head(Classes(self.classes_)).apply("predict", scores))
