"""Sparse ELM: a hinge-loss machine without a bias, on a random layer."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from randnet._data.batch import Batch
from randnet._data.inputs import NUMBERS, FloatArray, Table, check_inputs, dense
from randnet._data.stored import CLASS_NAMES
from randnet._estimators.layered import Layered
from randnet._estimators.rival import Rival
from randnet._runtime import core, warn
from randnet._runtime.estimator import unchanged_on_failure
from randnet._runtime.memory import require_memory
from randnet._runtime.parameters import (
    COUNT,
    JOBS,
    POSITIVE,
    check_parameters,
    parameter,
    takes_parameters,
)
from randnet._runtime.threads import computing
from randnet._state.fields import OMITTED
from randnet._state.kinds import SIZE, array, choice, integer
from randnet._state.sections import Section

# With fewer operations than this, the kernel matrix takes only a few seconds in float64.
_LARGE_KERNEL = 5e10
# The core's estimate of rounding is typically several times too high.
_ROUNDING_OVER_TOL = 10


@takes_parameters
class SparseELMClassifier(Layered, Rival):
    """A hinge-loss kernel machine on a random hidden layer, which keeps only its support vectors.

    This is the sparse ELM of Bai et al. (2014). It has no bias, so the dual problem has only the
    bounds `0 <= a_i <= C`. With more than two classes, each is fitted against the rest.

    Parameters
    ----------
    {RandomParameters}
    {Layered}
    C : float, default=1.0
        The weight of the summed hinge loss, against half the squared norm of the readout.
    kernel : {"rbf", "linear"}, default="rbf"
        `exp(-gamma |h - h'|^2)` or `<h, h'>`, for hidden activations h. The linear kernel grows
        with the width, so a wider layer needs a smaller C.
    gamma : float or "scale", default="scale"
        For the RBF kernel. "scale" is 1 over the summed variances of the hidden units.
    tol : float, default=1e-3
        How far a training row's margin may be from what the optimum requires.
    max_iter : int, default=10000
        The most rounds for a class. A round optimises up to 2,048 multipliers.
    cache_size : float, default=512
        Megabytes for the kernel matrix, shared by all classes; at least 16 rows are kept. A fit
        is fastest if the whole matrix fits.
    precision : {"auto", "float64", "float32"}, default="auto"
        The arithmetic of the activations and the kernel. "auto" is float64 unless the job is large
        and C is small enough for float32.
    n_jobs : int, default=None
        The number of threads. None means all cores, unless OMP_NUM_THREADS or threadpoolctl
        sets a limit.

    Attributes
    ----------
    classes_ : ndarray
        The classes.
    layer_ : layer
        The hidden layer.
    support_ : ndarray of shape (n_support,)
        The positions in X of the rows with a nonzero multiplier for some class.
    support_vectors_ : ndarray of shape (n_support, n_features)
        Those rows of X, dense.
    dual_coef_ : ndarray of shape (n_classes, n_support)
        The multipliers times their labels, +1 or -1. It has one row for two classes.
    coef_ : ndarray of shape (n_classes, n_hidden)
        With the linear kernel only: `dual_coef_ @ layer_.transform(support_vectors_)`.
    gamma_, precision_, n_hidden_, weight_scale_, input_scaling_
        The settings, with "scale" and "auto" resolved.
    n_iter_ : int
        The most rounds that any class took.
    {Estimator}

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from randnet import SparseELMClassifier
    >>> X, y = load_digits(return_X_y=True)
    >>> model = SparseELMClassifier(random_state=0).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.96
    True
    """

    C: float = parameter(POSITIVE, default=1.0)
    kernel: str = parameter("linear", default="rbf")
    gamma: float | str = parameter(POSITIVE, default="scale")
    tol: float = parameter(POSITIVE, default=1e-3)
    max_iter: int = parameter(COUNT, default=10_000)
    cache_size: float = parameter(POSITIVE, default=512)
    precision: str = parameter("float64", "float32", default="auto")
    n_jobs: int | None = parameter(JOBS, default=None)

    _stored: ClassVar = {
        "precision_": choice("float64", "float32"),
        "classes_": CLASS_NAMES.at("targets"),
        "support_": array("rows", dtype=np.int64).at("support/positions"),
        "support_vectors_": array("rows", "inputs", dtype=None).at("support/vectors"),
        "dual_coef_": array("scores", "rows").at("support/dual_coef"),
        "coef_": array("scores", "width").optional(OMITTED).at("support/coef"),
        "gamma_": SIZE.at("support/gamma"),
        "n_iter_": integer(1).at("support/iterations"),
    }

    def fit(self, X: Table, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model. A row's weight multiplies its C, so a weight of 2 is a repeated row."""
        check_parameters(self, SparseELMClassifier)
        with unchanged_on_failure(self), computing(self.n_jobs) as context:
            self.layer_ = self._new_layer()
            if self.layer_._form is not NUMBERS:
                raise ValueError(
                    "Sparse ELM takes only numbers in a matrix. For this layer, use ELMClassifier."
                )
            batch = self._read(X, y, sample_weight)
            sample, precisions = self.layer_._sample_from(context, batch), [self.precision]
            width = self.layer_._map_for(context, batch.summary, sample).width
            if self.precision == "auto":
                is_large = float(batch.summary.rows) ** 2 * width > _LARGE_KERNEL
                precisions = ["float32", "float64"] if is_large else ["float64"]
            for self.precision_ in precisions:
                fit = self._solve(context, batch)
                if not self._rounding_matters(fit):
                    break
            self._warn_if_inexact(fit)
            self._keep(batch, fit)
        return self

    def decision_function(self, X: Table) -> FloatArray:
        """A score for each class; with two classes, one that is positive for the second.

        Under the RBF kernel each call recomputes the activations of the support vectors, so give
        it many rows at once.
        """
        check_is_fitted(self)
        rows = core.Rows(check_inputs(self, X, reset=False))
        features = core.Features(self.layer_._map, self.precision_)
        outputs, support = self.dual_coef_.shape
        is_linear = hasattr(self, "coef_")
        held = rows.shape[0] + (0 if is_linear else support)
        work = float(held) * features.width * (rows.shape[1] + (outputs if is_linear else support))
        with computing(self.n_jobs, work=work) as context:
            if is_linear:
                unfactored, intercept = np.zeros((0, 0)), np.zeros(outputs)
                scores = core.predict(context, features, rows, self.coef_.T, unfactored, intercept)
            else:
                item = np.dtype(self.precision_).itemsize
                require_memory(
                    core.rivals.rbf_bytes(context, rows.shape[0], features.width, support, item),
                    f"Predicting from {support:,} support vectors",
                    "Fit with fewer hidden units (n_hidden), or kernel='linear'.",
                )
                vectors = core.Rows(self.support_vectors_)
                scores = core.rivals.rbf_scores(
                    context, features, vectors, self.dual_coef_, self.gamma_, rows
                )
        return scores[:, 0] if outputs == 1 else scores

    def _restored(self, section: Section) -> None:
        fits = section.length("width") in (None, self.layer_._map.width)
        section.require(fits, "support/coef", "does not match the width of the layer")

    def _solve(self, context: core.Context, batch: Batch) -> core.rivals.HingeFit:
        width = self.layer_._map.width
        rows, classes, cache = batch.summary.rows, len(self.classes_), 1e6 * self.cache_size
        item = np.dtype(self.precision_).itemsize
        row_of_X = batch.X.dtype.itemsize * batch.X.shape[1]
        require_memory(
            core.rivals.hinge_bytes(context, rows, width, classes, item, cache) + rows * row_of_X,
            f"Sparse ELM on {rows:,} rows with {width:,} hidden units",
            "Lower n_hidden or cache_size, or use fewer rows.",
        )
        return core.rivals.fit_hinge(
            context,
            core.Features(self.layer_._map, self.precision_),
            batch.dataset(),
            cost=self.C,
            linear=self.kernel == "linear",
            gamma=None if self.gamma == "scale" else float(self.gamma),
            tolerance=self.tol,
            max_rounds=self.max_iter,
            cache_bytes=cache,
        )

    def _rounding_matters(self, fit: core.rivals.HingeFit) -> bool:
        return fit.rounding > _ROUNDING_OVER_TOL * self.tol

    def _warn_if_inexact(self, fit: core.rivals.HingeFit) -> None:
        if self._rounding_matters(fit):
            finer = "Set precision='float64', or lower" if self.precision_ == "float32" else "Lower"
            warn(
                f"With C={self.C:g}, the rounding of {self.precision_} may put a margin off by "
                f"{fit.rounding:.1g}, against tol={self.tol:g}. {finer} C.",
                ConvergenceWarning,
            )
        elif fit.violation > self.tol:
            warn(
                f"Sparse ELM stopped after {self.max_iter} rounds with a margin off by "
                f"{fit.violation:.3g}. Raise max_iter, cache_size or tol, or lower C.",
                ConvergenceWarning,
            )

    def _keep(self, batch: Batch, fit: core.rivals.HingeFit) -> None:
        used = np.flatnonzero(fit.dual.any(axis=0))
        self.support_ = batch.positions(used)
        self.support_vectors_ = dense(batch.X[self.support_])
        self.dual_coef_ = fit.dual.take(used, axis=1)
        self.gamma_, self.n_iter_ = fit.gamma, max(fit.rounds, 1)
        self.__dict__.pop("coef_", None)
        if self.kernel == "linear":
            self.coef_ = fit.primal.copy()
