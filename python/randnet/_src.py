"""Sparse-representation classification."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from randnet._backend import core
from randnet._inputs import FloatArray, Table, check_inputs, unchanged_on_failure
from randnet._limits import require_memory
from randnet._parameters import COUNT, JOBS, Kind, check_parameter, is_number
from randnet._scoring_classifier import ScoringClassifier
from randnet._threads import computing

_FRACTION = Kind("a number above 0 and below 1", lambda value: is_number(value) and 0 < value < 1)
# The products of all pairs of training rows are worth computing ahead if they take at most this
# many bytes, and there is a row to code for every so many training rows.
_LARGEST_GRAM = 512e6
_ATOMS_A_ROW = 200


class SRCClassifier(ScoringClassifier):
    """Classifies a row by writing it as a sparse combination of the training rows.

    This is the method of Wright et al. (2009). All rows are scaled to unit length. The code c of a
    row x minimises `|x - c @ dictionary_|^2 / 2 + alpha |c|_1`, and is found exactly by homotopy.
    The class whose own part of the code leaves the least residual wins. It suits classes that lie
    near subspaces of many dimensions, such as faces under varied light; it cannot tell x from -x.

    Parameters
    ----------
    alpha : float, default=0.01
        The weight of the l1 norm, below 1. Smaller values use more training rows, and take longer.
    max_iter : int, default=10000
        The most steps for a row. Each adds a training row to the code or drops one.
    n_jobs : int, default=None
        The number of threads, which share out the rows to classify. None obeys OpenMP's limit.

    Attributes
    ----------
    classes_ : ndarray
        The classes.
    dictionary_ : ndarray of shape (n_samples, n_features)
        The training rows, scaled to unit length.
    dictionary_classes_ : ndarray of shape (n_samples,)
        The position in `classes_` of each one's class.
    n_iter_ : int
        Always 1: `fit` only stores the rows, and the iterations happen in prediction.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from randnet import SRCClassifier
    >>> X, y = load_digits(return_X_y=True)
    >>> SRCClassifier().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.96
    True
    """

    def __init__(
        self, alpha: float = 0.01, *, max_iter: int = 10_000, n_jobs: int | None = None
    ) -> None:
        self.alpha = alpha
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def fit(self, X: Table, y: Any) -> Self:
        """Store the training rows."""
        self._check_parameters()
        with unchanged_on_failure(self), computing(self.n_jobs) as context:
            batch = self._labelled_batch(context, X, y)
            rows, columns = batch.X.shape
            purpose = f"A dense dictionary of {rows:,} x {columns:,}"
            require_memory(8.0 * rows * columns, purpose, "Use fewer rows or features.")
            self.dictionary_ = core.rivals.unit_rows(core.Rows(batch.X))
            self.dictionary_classes_ = np.asarray(batch.y, dtype=np.intp)
            self.n_iter_ = 1
        return self

    def decision_function(self, X: Table) -> FloatArray:
        """Minus each class's residual; with two classes, the first's less the second's."""
        check_is_fitted(self)
        self._check_parameters()
        rows = core.Rows(check_inputs(self, X, reset=False))
        atoms, columns = self.dictionary_.shape
        gram_bytes = 8.0 * atoms**2
        share_gram = gram_bytes <= _LARGEST_GRAM and atoms <= _ATOMS_A_ROW * rows.shape[0]
        with computing(self.n_jobs) as context:
            longest = min(atoms, columns, self.max_iter)
            paths = 8.0 * min(context.threads, rows.shape[0]) * longest * (atoms + longest)
            require_memory(
                paths + share_gram * gram_bytes,
                f"Coding by {atoms:,} training rows",
                "Lower max_iter or n_jobs, or use fewer features.",
            )
            residuals, reached = core.rivals.class_residuals(
                context,
                self.dictionary_,
                self.dictionary_classes_,
                len(self.classes_),
                rows,
                alpha=self.alpha,
                max_steps=self.max_iter,
                share_gram=share_gram,
            )
        if unfinished := np.count_nonzero(reached > self.alpha):
            warnings.warn(
                f"The codes of {unfinished:,} rows stopped after {self.max_iter} steps, at an "
                f"alpha of up to {reached.max():.3g}. Raise max_iter or alpha.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return residuals[:, 0] - residuals[:, 1] if len(self.classes_) == 2 else -residuals

    def _check_parameters(self) -> None:
        check_parameter("alpha", self.alpha, _FRACTION)
        check_parameter("max_iter", self.max_iter, COUNT)
        check_parameter("n_jobs", self.n_jobs, None, JOBS)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # scikit-learn's yardstick is blobs in a plane, which any two rows span.
        tags.classifier_tags.poor_score = True
        return tags
