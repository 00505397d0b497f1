"""The readout alone, on features of the user's own."""

from typing import Any

from numpy.typing import ArrayLike

from randnet._docstrings import with_shared_docs
from randnet._inputs import FloatArray
from randnet._model import Model
from randnet._tasks import Classifier, Regressor


class Readout(Model):
    @property
    def coef_(self) -> FloatArray:
        solution = self._solution
        coef = solution.weights[:, 0] if solution.coding.kind == "value" else solution.weights.T
        coef.flags.writeable = False  # prediction may use its factors, and would miss a change
        return coef

    @property
    def intercept_(self) -> FloatArray | float:
        solution = self._solution
        return (
            float(solution.intercept[0]) if solution.coding.kind == "value" else solution.intercept
        )

    @property
    def singular_values_(self) -> FloatArray:
        return self._solution.singular_values

    @property
    def alpha_max_(self) -> float:
        return self._solution.alpha_max

    @property
    def dual_gaps_(self) -> FloatArray:
        return self._solution.gaps


@with_shared_docs
class ReadoutClassifier(Classifier, Readout):
    """A linear classifier fitted by penalised least squares to 0/1 targets.

    It suits features that are already rich, such as embeddings, ROCKET features or reservoir
    states. It does not scale them.

    Parameters
    ----------
    {readout_parameters}
    {class_parameters}

    Attributes
    ----------
    classes_ : ndarray
        The classes, or the label numbers.
    {readout_attributes}
    {solution_attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from randnet import ReadoutClassifier
    >>> ReadoutClassifier(penalty="rank", rank=4).fit(*load_digits(return_X_y=True)).rank_
    4
    """

    def __init__(
        self,
        *,
        penalty: str | None = "nuclear",
        alpha: float | str | ArrayLike = "auto",
        rank: int | str = "auto",
        radius: float | None = None,
        cv: Any = None,
        solver: str = "auto",
        mu: float | str = "auto",
        tol: float = 1e-6,
        max_iter: int = 200,
        fit_intercept: bool = True,
        precision: str = "auto",
        n_jobs: int | None = None,
        verbose: bool = False,
        class_weight: dict[Any, float] | str | None = None,
        probability: bool = True,
    ) -> None:
        self.penalty = penalty
        self.alpha = alpha
        self.rank = rank
        self.radius = radius
        self.cv = cv
        self.solver = solver
        self.mu = mu
        self.tol = tol
        self.max_iter = max_iter
        self.fit_intercept = fit_intercept
        self.precision = precision
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.class_weight = class_weight
        self.probability = probability


@with_shared_docs
class ReadoutRegressor(Regressor, Readout):
    """A linear model with any number of outputs, fitted by penalised least squares.

    It does not scale the features.

    Parameters
    ----------
    {readout_parameters}

    Attributes
    ----------
    {readout_attributes}
    {solution_attributes}

    Examples
    --------
    >>> from randnet import ReadoutRegressor
    >>> ReadoutRegressor(penalty=None).fit([[0], [1], [2], [3]], [1, 3, 5, 7]).coef_.round(6)
    array([2.])
    """

    def __init__(
        self,
        *,
        penalty: str | None = "nuclear",
        alpha: float | str | ArrayLike = "auto",
        rank: int | str = "auto",
        radius: float | None = None,
        cv: Any = None,
        solver: str = "auto",
        mu: float | str = "auto",
        tol: float = 1e-6,
        max_iter: int = 200,
        fit_intercept: bool = True,
        precision: str = "auto",
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.penalty = penalty
        self.alpha = alpha
        self.rank = rank
        self.radius = radius
        self.cv = cv
        self.solver = solver
        self.mu = mu
        self.tol = tol
        self.max_iter = max_iter
        self.fit_intercept = fit_intercept
        self.precision = precision
        self.n_jobs = n_jobs
        self.verbose = verbose
