"""Local search on the hidden weights, where a move swaps two of their rows."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from randnet._data.inputs import FloatArray, Table
from randnet._layers.random import RandomLayer
from randnet._runtime import core
from randnet._runtime.parameters import COUNT, RandomSource, check_parameter
from randnet._training.settings import Settings
from randnet.study import _common as common
from randnet.study._common import HeldOut, Part


@dataclass(frozen=True, eq=False)
class LocalSearch:
    """The result of `local_search`.

    Attributes
    ----------
    estimator : estimator
        The model with the best layer, fitted on the training rows.
    swaps : ndarray of shape (n_moves, 2)
        The rows of the weights that each move tried to swap.
    validation_errors : ndarray of shape (n_moves,)
        The validation error with each swap.
    accepted : ndarray of shape (n_moves,)
        Whether the swap was kept.
    validation_error_before, validation_error_after : float
        The search minimises this error, so its fall overstates the gain.
    test_error_before, test_error_after : float
        On rows that the search never saw.
    metric : str
        "error rate" or "RMSE".
    """

    estimator: Any
    swaps: NDArray[np.intp]
    validation_errors: FloatArray
    accepted: NDArray[np.bool_]
    validation_error_before: float
    validation_error_after: float
    test_error_before: float
    test_error_after: float
    metric: str

    @property
    def gain(self) -> float:
        """The fall in test error. It is often nil or negative."""
        return self.test_error_before - self.test_error_after

    def to_frame(self) -> Any:
        """A DataFrame with a row for each move."""
        return common.frame(
            {
                "first": self.swaps[:, 0],
                "second": self.swaps[:, 1],
                "validation_error": self.validation_errors,
                "accepted": self.accepted,
            }
        )


def _with_rows_swapped(layer: RandomLayer, first: int, second: int) -> RandomLayer:
    weights = np.array(layer.weights_)
    weights[[first, second]] = weights[[second, first]]
    # The weights also become a parameter, so that a clone of the layer has the same ones.
    swapped: RandomLayer = copy.copy(layer).set_params(
        weights=weights, weight_scale="auto", n_hidden=layer.n_hidden_, image_shape=None
    )
    parts = layer._map.parts | {"weights": weights}
    parts.pop("signs", None)
    swapped._map = core.FeatureMap("dense", parts)
    return swapped


def _new_pair(
    inputs: int, tried: set[tuple[int, int]], random: np.random.Generator
) -> tuple[int, int]:
    while True:
        first, second = sorted(random.choice(inputs, 2, replace=False).tolist())
        if (first, second) not in tried:
            return first, second


def local_search(
    estimator: Any,
    X: Table,
    y: Any,
    *,
    validation: HeldOut = 0.25,
    test: HeldOut = 0.25,
    max_moves: int = 100,
    random_state: RandomSource = None,
    verbose: bool = False,
) -> LocalSearch:
    """Try to improve a hidden layer by swapping rows of its weights.

    A move swaps the weights of two inputs, refits the readout at the first fit's alpha, and is kept
    if the validation error falls. The search ends early when no swap helps.

    Parameters
    ----------
    estimator : ELMClassifier or ELMRegressor
        Gives the first layer. It is cloned, not changed.
    X : array, DataFrame or sparse matrix of shape (n_samples, n_features)
        The inputs, with at least two columns.
    y : array of shape (n_samples,) or (n_samples, n_outputs)
        The targets.
    validation : float or (X, y), default=0.25
        The share of the rows outside the test set that scores the moves, or further rows.
    test : float or (X, y), default=0.25
        The share of the rows on which the gain is measured, or further rows.
    max_moves : int, default=100
        The most swaps to try.
    random_state : int, RandomState or Generator, default=None
        Seeds the splits, the moves, and the layer if the estimator has no seed.
    verbose : bool, default=False
        Show a progress bar.

    Returns
    -------
    LocalSearch

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from randnet import ELMRegressor, study
    >>> X, y = load_diabetes(return_X_y=True)
    >>> result = study.local_search(ELMRegressor(5), X, y, max_moves=20, random_state=0)
    >>> result.validation_error_after < result.validation_error_before
    True
    """
    common.require_elm(estimator, "local_search")
    check_parameter("max_moves", max_moves, COUNT)
    random, metric = common.generator(random_state), common.metric_of(estimator)
    rest, untouched = common.hold_out(Part(X, y), "test", test, estimator, random)
    train, held = common.hold_out(rest, "validation", validation, estimator, random)

    def error(model: Any, rows: Part) -> float:
        return common.error_of(metric, rows.y, model.predict(rows.X))

    best = clone(estimator)
    if best.random_state is None:
        best.set_params(random_state=common.new_seed(random))
    settings = Settings.of(best, rescales=False)
    layer = best._new_layer()
    batch = best._reader(settings, layer, allows_missing=False).read(best, *train, None)
    best._train(batch, layer, settings)
    inputs = best.n_features_in_
    if not isinstance(best.layer_, RandomLayer):
        raise ValueError(f"local_search needs a RandomLayer, not a {type(best.layer_).__name__}.")
    if inputs < 2:
        raise ValueError("local_search swaps the weights of two inputs, but X has one feature.")
    template = clone(best)
    if template.radius is None:
        template.set_params(alpha=best.alpha_)
    validation_before, test_before = error(best, held), error(best, untouched)

    least, swaps, errors, accepted = validation_before, [], [], []
    tried: set[tuple[int, int]] = set()
    for _ in common.progress(range(max_moves), "moves", verbose):
        if len(tried) == inputs * (inputs - 1) // 2:
            break
        swaps.append(_new_pair(inputs, tried, random))
        layer = FrozenEstimator(_with_rows_swapped(best.layer_, *swaps[-1]))
        trial = clone(template).set_params(layer=layer).fit(*train)
        errors.append(error(trial, held))
        accepted.append(errors[-1] < least)
        if accepted[-1]:
            best, least, tried = trial, errors[-1], set()
        tried.add(swaps[-1])
    return LocalSearch(
        estimator=best,
        swaps=np.array(swaps, dtype=np.intp),
        validation_errors=np.array(errors),
        accepted=np.array(accepted),
        validation_error_before=validation_before,
        validation_error_after=least,
        test_error_before=test_before,
        test_error_after=error(best, untouched),
        metric=metric,
    )
