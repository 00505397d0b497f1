"""Parameter descriptions that several estimators share."""

from textwrap import indent
from typing import TypeVar

_Class = TypeVar("_Class", bound=type)

_PARTS = {
    "layer_parameters": """\
n_hidden : int or "auto", default="auto"
    The number of hidden units. "auto" is from 512 to 4,096, by the total sample weight and the
    number of inputs.
activation : {"tanh", "sigmoid", "relu", "sin"}, default="tanh"
    The hidden units' function.
weights : str or array of shape (n_features, n_hidden), default="gaussian"
    How the hidden weights are drawn: "gaussian", "uniform", "sparse" (ternary), "orthogonal",
    "hadamard" (orthogonal, and much faster with many inputs) or "pairs" (from the differences
    of training rows with different targets). An array is used as it is.
weight_scale : float or "auto", default="auto"
    Multiplies the weights. "auto" is about 1 / sqrt(n_features); larger values fit finer
    detail. For "pairs" it is a unit's input at either row of its pair.
bias : bool, default=True
    Whether the units have biases. Without them, tanh can fit only odd functions.
input_scaling : {"auto", "standard", "global", "mixed", "minmax"} or None, default="auto"
    "standard" standardises each column. "global" centres the columns and gives them one scale,
    which suits pixels. "mixed" does that for the columns that share a range, if most do, and
    standardises the rest. "minmax" maps each column to -1..1. "auto" is "mixed", reported under
    the simpler name where it comes to the same.
direct_link : bool, default=False
    Whether the scaled inputs are appended to the hidden units.
image_shape : (int, int), default=None
    The height and width of the images in X's rows. Confines each unit to a random patch.
random_state : int, RandomState or Generator, default=None
    Seeds the layer. None takes fresh entropy, and leaves NumPy's global state alone.""",
    "readout_parameters": """\
penalty : {"nuclear", "ridge", "rank"} or None, default="nuclear"
    What is added to the weighted sum of squared errors: alpha times the sum of the readout's
    singular values, alpha times the sum of its squares, that with a limit on its rank, or
    nothing, which gives the pseudoinverse.
alpha : float, list of float, "auto" or "lcurve", default="auto"
    The strength of the penalty. "auto" searches for the least held-out squared error, a list
    gives the candidates, and "lcurve" takes the corner of the L-curve.
rank : int or "auto", default="auto"
    The largest rank, for penalty="rank".
radius : float, default=None
    A limit on the nuclear norm, in place of alpha.
cv : int, splitter or iterable of (train, test) indices, default=None
    How rows are held out, to choose alpha or the rank and to calibrate probabilities. None takes
    the cheapest sound way, and treats the rows as exchangeable.
solver : {"auto", "newton", "admm", "cholesky", "svd"}, default="auto"
    "newton" and "admm" are for the nuclear norm, "cholesky" and "svd" for the rest.
mu : float or "auto", default="auto"
    ADMM's step parameter. 1.0 is the published algorithm; "auto" adapts it, and converges.
tol : float, default=1e-6
    The relative duality gap at which a solver stops.
max_iter : int, default=200
    The most iterations of a solver.
fit_intercept : bool, default=True
    Whether there is an intercept, which is never penalised.
precision : {"auto", "float64", "float32", "int16", "int8"}, default="auto"
    The arithmetic of the features and their Gram matrix. "auto" is float64 unless the job is
    large. `fit` then starts at the fastest for this CPU, and steps up if rounding turns out to
    matter.
n_jobs : int, default=None
    The number of threads. None obeys OpenMP's limit, which is normally all cores.
verbose : bool, default=False
    Whether to show progress bars.""",
    "class_parameters": """\
class_weight : dict or "balanced", default=None
    A weight for each class, which multiplies the sample weights.
probability : bool, default=True
    Whether to calibrate `predict_proba` on held-out scores. False saves that work.""",
    "given_layer": """\
layer : RandomLayer, default=None
    A fitted layer to use as it is, in place of the layer's parameters. Wrap it in
    `sklearn.frozen.FrozenEstimator` if the model will be cloned.""",
    "solution_attributes": """\
alpha_ : float
    The alpha of the solution.
rank_ : int
    The rank of the readout's `coef_`.
dual_gap_ : float
    A bound on how far the objective is above its minimum, as a share of the objective.
n_iter_ : int
    The solver's iterations; 1 for a direct solve.
path_ : Bunch or None
    The search for alpha, if there was one: `alphas`, `scores` (minus the held-out mean squared
    error), `ranks`, `residual_norms`, `nuclear_norms`, `singular_values` (a row for each alpha),
    and the `method` of validation.
precision_ : str
    The arithmetic that was used.
n_features_in_ : int
    The number of columns of X.
feature_names_in_ : ndarray of str
    Their names, if X had any.""",
    "elm_attributes": """\
layer_ : RandomLayer
    The hidden layer.
readout_ : ReadoutClassifier or ReadoutRegressor
    The readout, as an estimator on `layer_.transform(X)`.
n_hidden_, weight_scale_, input_scaling_
    The layer's settings, with "auto" resolved.""",
    "readout_attributes": """\
coef_ : ndarray of shape (n_outputs, n_features)
    The weights. It has one row for two classes, the second's less the first's, and is 1-D for
    a 1-D regression target.
intercept_ : ndarray of shape (n_outputs,) or float
    The intercept.
singular_values_ : ndarray of shape (rank_,)
    The nonzero singular values of `coef_`.
alpha_max_ : float
    The least alpha at which the nuclear penalty makes `coef_` zero.
dual_gaps_ : ndarray of shape (n_iter_,)
    The relative duality gap after each iteration.""",
}


def fill_in(docstring: str) -> str:
    """Replace each line `{name}` by the shared part of that name."""
    lines = docstring.splitlines()
    for number, line in enumerate(lines):
        name = line.strip()
        if name.startswith("{") and name[1:-1] in _PARTS:
            lines[number] = indent(_PARTS[name[1:-1]], line[: line.index("{")])
    return "\n".join(lines)


def with_shared_docs(cls: _Class) -> _Class:
    cls.__doc__ = fill_in(cls.__doc__ or "")
    return cls
