"""The readout alone, on features of the user's own."""

from randnet._data.inputs import FloatArray
from randnet._estimators.model import Model, solved
from randnet._estimators.tasks import Classifier, Regressor
from randnet._runtime.parameters import takes_parameters


class Readout(Model):
    """A model without a layer, with these further attributes.

    coef_ : ndarray of shape (n_outputs, n_features)
        The weights. It has one row for two classes, the second's less the first's, and is 1-D for
        a 1-D regression target. A low-rank readout is held as `factors_`, and this is then
        computed each time that it is read.
    intercept_ : ndarray of shape (n_outputs,) or float
        The intercept.
    singular_values_ : ndarray of shape (rank_,)
        The nonzero singular values of `coef_`.
    alpha_max_ : float
        The least alpha at which the nuclear penalty makes `coef_` zero.
    dual_gaps_ : ndarray of shape (n_iter_,)
        The relative duality gap after each iteration.
    """

    singular_values_: FloatArray = solved(lambda solution: solution.singular_values)
    alpha_max_: float = solved(lambda solution: solution.alpha_max)
    dual_gaps_: FloatArray = solved(lambda solution: solution.duality_gaps)

    @property
    def coef_(self) -> FloatArray:
        solution = self._solution
        coef = solution.weights.T[0 if solution.targets.is_flat else slice(None)]
        coef.flags.writeable = False  # prediction may use its factors, and would miss a change
        return coef

    @property
    def intercept_(self) -> FloatArray | float:
        solution = self._solution
        return float(solution.intercept[0]) if solution.targets.is_flat else solution.intercept


@takes_parameters
class ReadoutClassifier(Classifier, Readout):
    """A penalised linear classifier, fitted by least squares to 0/1 targets or by the log loss.

    It suits features that are already rich, such as embeddings, ROCKET features or reservoir
    states. It does not scale them.

    Parameters
    ----------
    {ReadoutParameters}
    {ClassParameters}

    Attributes
    ----------
    classes_ : ndarray
        The classes, or the label numbers.
    {Readout}
    {Model}

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from randnet import ReadoutClassifier
    >>> ReadoutClassifier(penalty="rank", rank=4).fit(*load_digits(return_X_y=True)).rank_
    4
    """


@takes_parameters
class ReadoutRegressor(Regressor, Readout):
    """A penalised linear model with any number of outputs, by default fitted by least squares.

    It does not scale the features.

    Parameters
    ----------
    {ReadoutParameters}
    {ValueParameters}

    Attributes
    ----------
    {Readout}
    {Model}

    Examples
    --------
    >>> from randnet import ReadoutRegressor
    >>> ReadoutRegressor(penalty=None).fit([[0], [1], [2], [3]], [1, 3, 5, 7]).coef_.round(6)
    array([2.])
    """
