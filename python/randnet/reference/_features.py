"""The hidden layer and the moments."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

Array = NDArray[np.float64]

_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "tanh": np.tanh,
    "sigmoid": lambda z: (1 + np.tanh(z / 2)) / 2,
    "relu": lambda z: np.maximum(z, 0),
    "sin": np.sin,
    "hardlim": lambda z: np.heaviside(z, 1),
    "radbas": lambda z: np.exp(-z * z),
    "tribas": lambda z: np.maximum(1 - np.abs(z), 0),
    "softplus": lambda z: np.logaddexp(z, 0),
    "gelu": lambda z: z * special.ndtr(z),
}


def hidden_layer(
    X: ArrayLike,
    weights: Array,
    bias: Array | float = 0.0,
    activation: str | Callable[[Array], Array] = "tanh",
    *,
    offset: Array | float = 0.0,
    scale: Array | float = 1.0,
    direct_link: bool = False,
) -> Array:
    """H = activation((X - offset) * scale @ weights + bias), then the scaled inputs if linked."""
    scaled = (np.asarray(X, dtype=np.float64) - offset) * scale
    function = _ACTIVATIONS[activation] if isinstance(activation, str) else activation
    H = function(scaled @ weights + bias)
    return np.hstack([H, scaled]) if direct_link else H


@dataclass(frozen=True, eq=False)
class Moments:
    """G = H'H, C = H'T and ||T||^2, weighted and taken about the two means."""

    gram: Array
    cross: Array
    energy: float
    feature_mean: Array
    target_mean: Array

    @property
    def alpha_max(self) -> float:
        """The least alpha at which the nuclear penalty gives W = 0."""
        return 2 * float(np.linalg.norm(self.cross, 2))

    def intercept(self, W: Array) -> Array:
        """The best intercept for the readout W."""
        return self.target_mean - self.feature_mean @ W


def moments(
    H: Array, T: Array, sample_weight: Array | None = None, *, fit_intercept: bool = True
) -> Moments:
    """The moments of features H (n x m) and targets T (n x q); uncentred without an intercept."""
    weights = np.ones(len(H)) if sample_weight is None else sample_weight
    feature_mean = np.average(H, axis=0, weights=weights) * fit_intercept
    target_mean = np.average(T, axis=0, weights=weights) * fit_intercept
    roots = np.sqrt(weights)[:, None]
    H, T = roots * (H - feature_mean), roots * (T - target_mean)
    return Moments(H.T @ H, H.T @ T, float(np.sum(T * T)), feature_mean, target_mean)
