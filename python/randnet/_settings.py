"""The readout's parameters, checked, as they stood when rows were last given."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from randnet._backend import core
from randnet._parameters import (
    BOOLEAN,
    COUNT,
    JOBS,
    NON_NEGATIVE,
    POSITIVE,
    VERBOSITY,
    Kind,
    check_parameter,
    is_integer,
    is_number,
)

INTEGER_PRECISIONS = ("int16", "int8")
PRECISIONS = ("float64", "float32", *INTEGER_PRECISIONS)  # finest first

_ALPHAS = Kind(
    "a list of non-negative numbers",
    lambda value: (
        isinstance(value, list | tuple | range | np.ndarray)
        and np.ndim(value) == 1
        and len(value) > 0
        and all(map(NON_NEGATIVE.accepts, value))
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


@dataclass(frozen=True, eq=False)
class Settings:
    penalty: str | None
    alpha: Any
    rank: int | str
    radius: float | None
    cv: Any
    solver: str
    mu: float | str
    tol: float
    max_iter: int
    fit_intercept: bool
    precision: str
    n_jobs: int | None
    verbose: bool | int
    class_weight: Any = None
    probability: bool = False

    @classmethod
    def of(cls, estimator: object) -> "Settings":
        names = [field.name for field in fields(cls) if hasattr(estimator, field.name)]
        return cls(**{name: getattr(estimator, name) for name in names})

    def __post_init__(self) -> None:
        check_parameter("penalty", self.penalty, "nuclear", "ridge", "rank", None)
        check_parameter("alpha", self.alpha, "auto", "lcurve", NON_NEGATIVE, _ALPHAS)
        check_parameter("rank", self.rank, "auto", COUNT)
        check_parameter("radius", self.radius, None, NON_NEGATIVE)
        check_parameter("cv", self.cv, None, _SPLITS)
        check_parameter("solver", self.solver, "auto", "newton", "admm", "cholesky", "svd")
        check_parameter("mu", self.mu, "auto", POSITIVE)
        check_parameter("tol", self.tol, NON_NEGATIVE)
        check_parameter("max_iter", self.max_iter, COUNT)
        check_parameter("fit_intercept", self.fit_intercept, BOOLEAN)
        check_parameter("precision", self.precision, "auto", *PRECISIONS)
        check_parameter("n_jobs", self.n_jobs, None, JOBS)
        check_parameter("verbose", self.verbose, VERBOSITY)
        check_parameter("class_weight", self.class_weight, None, "balanced", _CLASS_WEIGHTS)
        check_parameter("probability", self.probability, BOOLEAN)
        self._refuse_contradictions()

    def _refuse_contradictions(self) -> None:
        nuclear = self.penalty == "nuclear"
        if self.solver not in ("auto", *(("newton", "admm") if nuclear else ("cholesky", "svd"))):
            raise ValueError(
                f"solver={self.solver!r} cannot solve penalty={self.penalty!r}: 'newton' and "
                "'admm' are for 'nuclear', and 'cholesky' and 'svd' for the others."
            )
        if self.mu != "auto" and self.solver != "admm":
            raise ValueError(f"mu={self.mu!r} needs solver='admm'.")
        if self.rank != "auto" and self.penalty != "rank":
            raise ValueError(f"rank={self.rank!r} needs penalty='rank', not {self.penalty!r}.")
        alpha_is_default = isinstance(self.alpha, str) and self.alpha == "auto"
        if self.radius is not None and not alpha_is_default:
            raise ValueError("radius takes the place of alpha; give only one of them.")
        if self.radius is not None and (not nuclear or self.solver == "admm"):
            raise ValueError("radius needs penalty='nuclear' and the Newton solver.")
        alpha_is_zero = is_number(self.alpha) and self.alpha == 0
        if self.penalty is None and not (alpha_is_default or alpha_is_zero):
            raise ValueError(f"alpha={self.alpha!r} needs a penalty, but penalty is None.")

    def refuse_for_stream(self, action: str) -> None:
        if self.cv is not None and not is_integer(self.cv):
            raise ValueError(
                f"{action} cannot use a splitter, which needs all rows at once. Set cv to None or "
                "an integer."
            )
        if self.class_weight == "balanced":
            raise ValueError(
                f"{action} cannot use class_weight='balanced', which needs all rows at once. Pass "
                "a dict, such as one from sklearn.utils.class_weight.compute_class_weight."
            )

    @property
    def rule(self) -> str:
        if self.radius is not None:
            return "radius"
        if self.penalty is None or not isinstance(self.alpha, str):
            return "candidates"
        return "search" if self.alpha == "auto" else "lcurve"

    @property
    def candidates(self) -> list[float]:
        if self.penalty is None:
            return [0.0]
        return [] if isinstance(self.alpha, str) else np.unique(self.alpha).astype(float).tolist()

    @property
    def chooses(self) -> bool:
        """Whether alpha or the rank may be chosen by held-out error."""
        by_rank = self.penalty == "rank" and self.rank == "auto"
        return self.rule in ("search", "lcurve") or len(self.candidates) > 1 or by_rank

    @property
    def validates(self) -> bool:
        return self.chooses or self.probability

    @property
    def uses_svd(self) -> bool:
        return self.solver == "svd" or (self.penalty is None and self.solver == "auto")

    def solver_options(self) -> core.SolverOptions:
        return core.SolverOptions(
            self.penalty or "none",
            self.solver,
            bool(self.fit_intercept),
            float(self.mu) if is_number(self.mu) else None,
            float(self.tol),
            int(self.max_iter),
        )
