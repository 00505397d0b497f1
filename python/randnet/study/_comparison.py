"""Test errors over repeated draws, and Student's t-test between models."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import stdtr
from sklearn.base import clone, is_classifier, is_regressor

from randnet._data.inputs import FloatArray, Table
from randnet._runtime.parameters import COUNT, Kind, RandomSource, check_parameter, is_integer
from randnet.study import _common as common
from randnet.study._common import HeldOut, Part

_SEVERAL = Kind("an integer of 2 or more", lambda value: is_integer(value) and value >= 2)


@dataclass(frozen=True, eq=False)
class Comparison:
    """The result of `compare`.

    Attributes
    ----------
    errors : dict of str to ndarray of shape (n_splits * n_draws,)
        Each model's test error in each draw, split by split.
    metric : str
        "error rate" or "RMSE".
    n_splits : int
        The number of splits.
    holds_for : str
        What the t-test says something about: "this split only" or "new rows".
    """

    errors: dict[str, FloatArray]
    metric: str
    n_splits: int = 1
    _test_to_train: float = field(default=0.0, repr=False)  # the ratio of their rows
    holds_for: str = field(default="this split only", init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "holds_for", "new rows" if self.n_splits > 1 else self.holds_for)

    @property
    def means(self) -> dict[str, float]:
        """Each model's mean error."""
        return {name: float(np.mean(errors)) for name, errors in self.errors.items()}

    @property
    def deviations(self) -> dict[str, float]:
        """The sample standard deviation of each model's errors."""
        # Measured from the first error, so that equal errors give exactly 0.
        return {name: float(np.std(e - e[0], ddof=1)) for name, e in self.errors.items()}

    def t_test(self, first: str, second: str) -> tuple[float, float]:
        """t, negative if `first` errs less, and its two-sided p-value.

        On one split it is Student's two-sample test over the draws. On several it is the paired
        test over the splits, with the correction of Nadeau and Bengio (2003).
        """
        for name in (first, second):
            if name not in self.errors:
                raise ValueError(f"There is no model {name!r}; the models are {list(self.errors)}.")
        a, b = self.errors[first], self.errors[second]
        if self.n_splits > 1:
            differences = (a - b).reshape(self.n_splits, -1).mean(axis=1)
            # Splits share most of their rows, which Nadeau and Bengio's second term allows for.
            split_variance = np.var(differences - differences[0], ddof=1)
            variance = split_variance * (1 / self.n_splits + self._test_to_train)
            freedom = self.n_splits - 1
        else:
            deviations, freedom = self.deviations, len(a) + len(b) - 2
            squares = (len(a) - 1) * deviations[first] ** 2 + (len(b) - 1) * deviations[second] ** 2
            variance = squares / freedom * (1 / len(a) + 1 / len(b))
        difference = float(a[0] - b[0] + np.mean(a - a[0]) - np.mean(b - b[0]))  # 0 if all equal
        if variance == 0:  # neither model is random
            return (0.0, 1.0) if difference == 0 else (math.copysign(math.inf, difference), 0.0)
        t = difference / math.sqrt(variance)
        return t, float(2 * stdtr(freedom, -abs(t)))

    def to_frame(self) -> Any:
        """A DataFrame with each model's mean, deviation and p-value against every model."""
        names = list(self.errors)
        columns = {
            "model": names,
            "mean": list(self.means.values()),
            "deviation": list(self.deviations.values()),
        }
        tests = {f"p_{b}": [self.t_test(a, b)[1] for a in names] for b in names}
        return common.frame(columns | tests | {"holds_for": self.holds_for}).set_index("model")


def _reseeded(estimator: Any, random: np.random.Generator) -> Any:
    model = clone(estimator)
    names = [name for name in model.get_params() if name.split("__")[-1] == "random_state"]
    return model.set_params(**{name: common.new_seed(random) for name in names})


def compare(
    estimators: Mapping[str, Any],
    X: Table,
    y: Any,
    *,
    test: HeldOut = 0.25,
    n_draws: int = 30,
    n_splits: int = 1,
    random_state: RandomSource = None,
    verbose: bool = False,
) -> Comparison:
    """Fit each model many times with new seeds, and measure its test error each time.

    By default all fits share one split. The t-test then says whether models differ on these rows by
    more than their draws do, and another split may reverse it. For new rows, set `n_splits`.

    Parameters
    ----------
    estimators : dict of str to estimator
        Any scikit-learn classifiers, or any regressors. They are cloned, and every `random_state`
        in them, in pipelines too, gets an independent seed for each fit.
    X : array, DataFrame or sparse matrix of shape (n_samples, n_features)
        The inputs.
    y : array of shape (n_samples,) or (n_samples, n_outputs)
        The targets.
    test : float or (X, y), default=0.25
        The share of the rows to test on, or further rows.
    n_draws : int, default=30
        The number of fits of each model on each split.
    n_splits : int, default=1
        The number of random splits.
    random_state : int, RandomState or Generator, default=None
        Seeds the split and the draws.
    verbose : bool, default=False
        Show progress bars.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from randnet import ELMClassifier, study
    >>> models = {"narrow": ELMClassifier(2), "wide": ELMClassifier(50)}
    >>> result = study.compare(models, *load_wine(return_X_y=True), n_draws=5, random_state=0)
    >>> t, p = result.t_test("wide", "narrow")
    >>> t < 0, p < 0.05
    (True, True)
    """
    if not isinstance(estimators, Mapping) or not estimators:
        raise ValueError("estimators must be a non-empty dict from names to estimators.")
    models = [clone(estimator) for estimator in estimators.values()]
    if not (all(map(is_classifier, models)) or all(map(is_regressor, models))):
        raise ValueError("estimators must be all classifiers or all regressors.")
    check_parameter("n_draws", n_draws, _SEVERAL)
    random, metric = common.generator(random_state), common.metric_of(models[0])
    check_parameter("n_splits", n_splits, COUNT)
    if n_splits > 1 and isinstance(test, tuple):
        raise ValueError("n_splits above 1 needs test to be a share, not given rows.")
    errors: dict[str, list[float]] = {name: [] for name in estimators}
    for _ in range(n_splits):
        train, held = common.hold_out(Part(X, y), "test", test, models[0], random)
        for name, model in zip(estimators, models, strict=True):
            for _ in common.progress(range(n_draws), str(name), verbose):
                predictions = _reseeded(model, random).fit(*train).predict(held.X)
                errors[name].append(common.error_of(metric, held.y, predictions))
    ratio = np.shape(held.y)[0] / np.shape(train.y)[0]
    return Comparison({name: np.array(e) for name, e in errors.items()}, metric, n_splits, ratio)
