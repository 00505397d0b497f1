"""Sparse-representation classification."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from randnet._data.inputs import FloatArray, Table, check_inputs
from randnet._data.stored import CLASS_NAMES, CLASS_NUMBERS, TABLE
from randnet._estimators.rival import Rival
from randnet._runtime import core, warn
from randnet._runtime.estimator import unchanged_on_failure
from randnet._runtime.memory import require_memory
from randnet._runtime.parameters import (
    COUNT,
    JOBS,
    Kind,
    check_parameters,
    is_number,
    parameter,
    takes_parameters,
)
from randnet._runtime.threads import computing
from randnet._state.kinds import DERIVED
from randnet._state.sections import Section

_FRACTION = Kind("a number above 0 and below 1", lambda value: is_number(value) and 0 < value < 1)
# A dictionary with more entries than this stays sparse, if its rows are.
_LARGEST_DENSE = 3e7


def _unit_rows(rows: Table) -> Table:
    """Each row is first divided by its largest entry, so that no square overflows or vanishes."""
    peaks = abs(rows).max(axis=1).toarray().ravel()
    return normalize(sparse.diags_array(1 / np.maximum(peaks, np.finfo(float).tiny)) @ rows)


@takes_parameters
class SRCClassifier(Rival):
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
        The number of threads, which share out the rows to classify. None means all cores, unless
        OMP_NUM_THREADS or threadpoolctl sets a limit.

    Attributes
    ----------
    classes_ : ndarray
        The classes.
    dictionary_ : ndarray of shape (n_samples, n_features)
        The training rows, scaled to unit length. A CSR array if X was sparse and large.
    dictionary_classes_ : ndarray of shape (n_samples,)
        The position in `classes_` of each one's class.
    n_iter_ : int
        Always 1: `fit` only stores the rows, and the iterations happen in prediction.
    {Estimator}

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from randnet import SRCClassifier
    >>> X, y = load_digits(return_X_y=True)
    >>> SRCClassifier().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.96
    True
    """

    alpha: float = parameter(_FRACTION, default=0.01, kw_only=False)
    max_iter: int = parameter(COUNT, default=10_000)
    n_jobs: int | None = parameter(JOBS, default=None)

    _stored: ClassVar = {
        "classes_": CLASS_NAMES.at("targets"),
        "dictionary_classes_": CLASS_NUMBERS.at("dictionary/classes"),
        "dictionary_": TABLE.at("dictionary/rows"),
        "n_iter_": DERIVED,
    }

    def fit(self, X: Table, y: Any) -> Self:
        """Store the training rows."""
        check_parameters(self, SRCClassifier)
        with unchanged_on_failure(self):
            batch = self._read(X, y)
            rows, columns = batch.X.shape
            if sparse.issparse(batch.X) and rows * columns > max(_LARGEST_DENSE, 10 * batch.X.nnz):
                self.dictionary_ = _unit_rows(sparse.csr_array(batch.X, dtype=np.float64))
            else:
                purpose = f"A dense dictionary of {rows:,} x {columns:,}"
                require_memory(8.0 * rows * columns, purpose, "Use fewer rows or features.")
                self.dictionary_ = core.rivals.unit_rows(core.Rows(batch.X))
            self.dictionary_classes_ = np.asarray(batch.y, dtype=np.intp)
            self.n_iter_ = 1
        return self

    def decision_function(self, X: Table) -> FloatArray:
        """Minus each class's residual; with two classes, the first's less the second's."""
        check_is_fitted(self)
        check_parameters(self, SRCClassifier)
        rows = core.Rows(check_inputs(self, X, reset=False))
        atoms, columns = self.dictionary_.shape
        with computing(self.n_jobs) as context:
            require_memory(
                core.rivals.coding_bytes(context, atoms, columns, rows.shape[0], self.max_iter),
                f"Coding by {atoms:,} training rows",
                "Lower max_iter or n_jobs, or use fewer features.",
            )
            residuals, reached = core.rivals.class_residuals(
                context,
                self.dictionary_,
                self.dictionary_classes_,
                len(self.classes_),
                rows,
                self.alpha,
                self.max_iter,
            )
        if unfinished := np.count_nonzero(reached > self.alpha):
            warn(
                f"The codes of {unfinished:,} rows stopped after {self.max_iter} steps, at an "
                f"alpha of up to {reached.max():.3g}. Raise max_iter or alpha.",
                ConvergenceWarning,
            )
        return residuals[:, 0] - residuals[:, 1] if len(self.classes_) == 2 else -residuals

    def _restored(self, section: Section) -> None:
        rows, self.n_iter_ = self.dictionary_, 1
        is_sound = rows.shape[0] > 0 and rows.dtype == np.float64 and abs(rows).max() <= 1 + 1e-9
        section.require(is_sound, "dictionary/rows", "should be one or more rows of unit length")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # scikit-learn's yardstick is blobs in a plane, which any two rows span.
        tags.classifier_tags.poor_score = True
        return tags
