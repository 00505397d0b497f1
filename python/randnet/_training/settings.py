"""The readout's parameters, and a checked copy of them as they stood when rows were last given."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import field
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import get_scorer_names

from randnet._data.inputs import FloatArray
from randnet._runtime import core
from randnet._runtime.compatibility import (
    DRAWS,
    NONZERO_ALPHA,
    NOT_QUANTILE,
    OTHER_LOSS,
    QUANTILES,
    SPLITTER,
    refuse_conflicts,
)
from randnet._runtime.parameters import (
    BOOLEAN,
    COUNT,
    JOBS,
    NON_NEGATIVE,
    POSITIVE,
    VERBOSITY,
    Kind,
    check_parameter,
    check_parameters,
    is_integer,
    is_number,
    parameter,
    parameters_of,
    takes_parameters,
)
from randnet._training.losses import OF_CLASSES, OF_VALUES, SQUARED_ERROR
from randnet._training.scoring import UNSAVED

THRESHOLDS = core.Thresholds()

_ALPHAS = Kind(
    "a list of non-negative numbers",
    lambda value: (
        isinstance(value, list | tuple | range | np.ndarray)
        and np.ndim(value) == 1
        and len(value) > 0
        and all(map(NON_NEGATIVE.accepts, value))
    ),
)
_SHARES = Kind(
    "a number between 0 and 1, or a list of distinct ones",
    lambda value: (
        (is_number(value) or _ALPHAS.accepts(value))
        and all(0 < share < 1 for share in np.atleast_1d(value))
        and len(np.unique(value)) == np.size(value)
    ),
)
_SPLITS = Kind(
    "an integer of 2 or more, a splitter or an iterable of (train, test) indices",
    lambda value: (
        value >= 2 if is_integer(value) else hasattr(value, "split") or isinstance(value, Iterable)
    ),
)
_CLASS_WEIGHTS = Kind(
    "a dict of non-negative numbers",
    lambda value: isinstance(value, Mapping) and all(map(NON_NEGATIVE.accepts, value.values())),
)


@takes_parameters
class ReadoutParameters:
    """Of every ELM and readout estimator.

    penalty : {"nuclear", "ridge", "rank"} or None, default="nuclear"
        What is added to the weighted sum of the losses: alpha times the sum of the readout's
        singular values, alpha times the sum of its squares, that with a limit on its rank, or
        nothing, which gives the pseudoinverse.
    alpha : float, list of float, "auto" or "lcurve", default="auto"
        The strength of the penalty. "auto" searches for the least held-out loss, with
        the targets at one variance and a direct link at a scale of its own. A list gives the
        candidates, and "lcurve" takes the corner of the L-curve.
    rank : int or "auto", default="auto"
        The largest rank, for penalty="rank".
    radius : float, default=None
        A limit on the nuclear norm of `coef_`, in place of alpha.
    cv : int, splitter or iterable of (train, test) indices, default=None
        How rows are held out, to choose alpha or the rank and to calibrate probabilities. None
        takes the cheapest sound way, and treats the rows as exchangeable.
    scoring : str or callable, default=None
        A scikit-learn scorer, which chooses alpha in place of the loss. It gets the
        held-out predictions as X, and a model that hands them back.
    half_life : float, default=None
        A row's weight halves with each so many rows that follow it, in `fit` and in `partial_fit`.
        The model then follows a stream that drifts.
    solver : {"auto", "newton", "admm", "cholesky", "svd"}, default="auto"
        "newton" and "admm" are for the nuclear norm, "cholesky" and "svd" for the rest.
    mu : float or "auto", default="auto"
        ADMM's step parameter. 1.0 is the published algorithm; "auto" adapts it, and converges.
    tol : float, default=1e-6
        The relative duality gap at which a solver stops. Under a loss other than the squared error
        it stops at the square root of this, which by default is 0.001.
    max_iter : int, default=200
        The most iterations of a solver.
    fit_intercept : bool, default=True
        Whether there is an intercept, which is never penalised.
    precision : {"auto", "float64", "float32", "int16", "int8"}, default="auto"
        The arithmetic of the features and their Gram matrix. "auto" is float64 unless the job is
        large. `fit` then starts at the fastest for this CPU, and steps up if rounding turns out to
        matter.
    n_jobs : int, default=None
        The number of threads. None means all cores, unless OMP_NUM_THREADS or threadpoolctl
        sets a limit.
    verbose : bool, default=False
        Whether to show progress bars.
    """

    penalty: str | None = parameter("ridge", "rank", None, default="nuclear")
    alpha: float | str | ArrayLike = parameter("lcurve", NON_NEGATIVE, _ALPHAS, default="auto")
    rank: int | str = parameter(COUNT, default="auto")
    radius: float | None = parameter(NON_NEGATIVE, default=None)
    cv: Any = parameter(_SPLITS, default=None)
    scoring: str | Callable[..., float] | None = field(default=None, kw_only=True)
    half_life: float | None = parameter(POSITIVE, default=None)
    solver: str = parameter("newton", "admm", "cholesky", "svd", default="auto")
    mu: float | str = parameter(POSITIVE, default="auto")
    tol: float = parameter(NON_NEGATIVE, default=1e-6)
    max_iter: int = parameter(COUNT, default=200)
    fit_intercept: bool = parameter(BOOLEAN, default=True)
    precision: str = parameter(*core.PRECISIONS, default="auto")
    n_jobs: int | None = parameter(JOBS, default=None)
    verbose: bool = parameter(VERBOSITY, default=False)


@takes_parameters
class ClassParameters:
    """Of the classifiers among them.

    loss : {"squared_error", "log_loss"}, default="squared_error"
        "log_loss" is logistic or softmax regression on the features. It is slower, and often more
        accurate with many classes. It has no `partial_fit`, `forget` or `merge`.
    class_weight : dict or "balanced", default=None
        A weight for each class, which multiplies the sample weights.
    probability : bool, default=True
        Whether to calibrate `predict_proba` on held-out scores. False saves that work.
    """

    loss: str = field(default=SQUARED_ERROR, kw_only=True)
    class_weight: dict[Any, float] | str | None = parameter(
        "balanced", _CLASS_WEIGHTS, default=None
    )
    probability: bool = parameter(BOOLEAN, default=True)


@takes_parameters
class ValueParameters:
    """Of the regressors among them.

    loss : str, default="squared_error"
        Or "huber" or "absolute_error" for targets with outliers, "quantile", "poisson" for counts
        and rates, or "gamma" for positive amounts. The last two predict the exponential of the
        readout. All five are slower, and have no `partial_fit`, `forget` or `merge`.
    quantile : float or list of float, default=None
        For loss="quantile": the share of the targets that are to lie below the prediction. None is
        the median. A list gives a column for each, and they do not cross.
    alpha_per_target : bool, default=False
        Whether each target gets its own alpha, as in RidgeCV. It needs penalty="ridge".
    """

    loss: str = field(default=SQUARED_ERROR, kw_only=True)
    quantile: float | ArrayLike | None = parameter(_SHARES, default=None)
    alpha_per_target: bool = parameter(BOOLEAN, default=False)


@takes_parameters
class Settings(ClassParameters, ValueParameters, ReadoutParameters):
    # Off in the studies, which go on to use an automatic alpha as a plain number.
    rescales: bool = True
    n_estimators: int = parameter(COUNT, default=1)  # only the ELM estimators have it

    @classmethod
    def of(cls, source: object, **changes: Any) -> "Settings":
        if isinstance(source, ClassParameters) != isinstance(source, ValueParameters):
            losses = OF_CLASSES if isinstance(source, ClassParameters) else OF_VALUES
            check_parameter("loss", vars(source).get("loss", SQUARED_ERROR), *losses)
        return cls(**{"probability": False, **parameters_of(source, cls), **changes})

    def __post_init__(self) -> None:
        check_parameters(self, ReadoutParameters, ClassParameters, ValueParameters, Settings)
        is_named = isinstance(self.scoring, str) and self.scoring in (UNSAVED, *get_scorer_names())
        if not (is_named or self.scoring is None or callable(self.scoring)):
            raise ValueError(
                "scoring must be None, a callable or one of sklearn.metrics.get_scorer_names(); "
                f"got {self.scoring!r}."
            )
        self.refuse_conflicts()
        # A stream solves later, when the user may have changed these in place.
        self.alpha, self.quantile = copy.copy(self.alpha), copy.copy(self.quantile)
        if isinstance(self.class_weight, dict):
            self.class_weight = self.class_weight.copy()

    @property
    def request(self) -> core.Request:
        return core.Request(self, THRESHOLDS)

    @property
    def needs_passes(self) -> bool:
        """Whether the loss is one that moments do not determine."""
        return self.loss != SQUARED_ERROR

    @property
    def needs_sample(self) -> bool:
        return self.needs_passes or self.request.validates

    @property
    def quantiles(self) -> FloatArray:
        return np.atleast_1d(np.asarray(0.5 if self.quantile is None else self.quantile, float))

    @property
    def lists_quantiles(self) -> bool:
        return self.quantile is not None and np.ndim(self.quantile) > 0

    @property
    def gap_tolerance(self) -> float:
        return float(math.sqrt(self.tol) if self.needs_passes else self.tol)

    def differences(self, other: "Settings") -> list[str]:
        """The parameters that would give another model."""
        return [
            name
            for name, value in parameters_of(self, Settings).items()
            if name not in ("n_jobs", "verbose") and not np.array_equal(value, getattr(other, name))
        ]

    def refuse_conflicts(self, *situations: str) -> None:
        """Among these settings, and between them and the situations."""
        refuse_conflicts(*self._conditions(), *situations)

    def _conditions(self) -> Iterator[str]:
        """Each setting as the table of conflicts names it."""
        for name in ("penalty", "solver", "precision", "alpha", "class_weight"):
            if isinstance(value := getattr(self, name), str):
                yield f"{name}='{value}'"
        is_given = not isinstance(self.alpha, str) or self.alpha != "auto"
        holds = {
            "penalty=None": self.penalty is None,
            "alpha": is_given,
            "alpha=0": not isinstance(self.alpha, str) and not np.all(self.alpha),
            NONZERO_ALPHA: is_given and not (is_number(self.alpha) and self.alpha == 0),
            OTHER_LOSS: self.needs_passes,
            NOT_QUANTILE: self.loss != "quantile",
            QUANTILES: self.lists_quantiles,
            DRAWS: self.n_estimators > 1,
            "quantile": self.quantile is not None,
            "alpha_per_target": self.alpha_per_target,
            SPLITTER: self.cv is not None and not is_integer(self.cv),
        }
        yield from compress(holds, holds.values())
        for name in ("mu", "rank", "radius", "scoring", "half_life"):
            if getattr(self, name) != getattr(ReadoutParameters, name):
                yield name
