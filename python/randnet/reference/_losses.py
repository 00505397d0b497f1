"""The losses that need passes over the rows, their certificate, and the discriminant map.

`Z` has the scores and `T` the targets, with a column for each score. `shape` has each column's
quantile or Huber threshold.
"""

import numpy as np
from scipy.special import entr, expit, logsumexp, softmax

from randnet.reference._features import Array


def values(loss: str, Z: Array, T: Array, shape: Array | float = 0.5) -> Array:
    """Of each row: half of what it adds to the objective."""
    E = Z - T
    if loss == "softmax":
        return np.asarray(logsumexp(Z, axis=1) - np.sum(Z * T, axis=1))
    cells = {
        "logistic": lambda: np.logaddexp(0, Z) - Z * T,
        "poisson": lambda: np.exp(Z) - T * Z - T - entr(T),
        "gamma": lambda: T * np.exp(-Z) + Z - np.log(T) - 1,
        "huber": lambda: np.where(abs(E) < shape, E**2 / 2, shape * (abs(E) - shape / 2)),
        "quantile": lambda: np.maximum(E, 0) - shape * E,
    }
    return np.asarray(cells[loss]().sum(axis=1))


def derivatives(loss: str, Z: Array, T: Array, shape: Array | float = 0.5) -> Array:
    """By the scores. The quantile loss has none at its kink."""
    cells = {
        "softmax": lambda: softmax(Z, axis=1) - T,
        "logistic": lambda: expit(Z) - T,
        "poisson": lambda: np.exp(Z) - T,
        "gamma": lambda: 1 - T * np.exp(-Z),
        "huber": lambda: np.clip(Z - T, -shape, shape),
        "quantile": lambda: (Z > T) - shape,
    }
    return np.asarray(cells[loss]())


def conjugates(loss: str, U: Array, T: Array) -> Array:
    """Of each row, at derivatives that have at most been shrunk."""
    cells = {
        "softmax": lambda: -entr(T + U),
        "logistic": lambda: -entr(T + U) - entr(1 - T - U),
        "poisson": lambda: entr(T) - entr(T + U) - U,
        "gamma": lambda: U * (1 + np.log(T)) - entr(1 - U),
        "huber": lambda: U * (T + U / 2),
        "quantile": lambda: U * T,
    }
    return np.asarray(cells[loss]().sum(axis=1))


def objective(
    loss: str,
    H: Array,
    T: Array,
    W: Array,
    b: Array,
    penalty: str,
    alpha: float,
    shape: Array | float = 0.5,
) -> float:
    """What a fit minimises."""
    size = np.linalg.norm(W, "nuc") if penalty == "nuclear" else np.sum(W**2)
    return float(2 * values(loss, H @ W + b, T, shape).sum() + alpha * size)


def balanced(loss: str, U: Array, T: Array) -> Array:
    """The derivatives, shrunk so that each column adds up to zero."""
    if loss == "softmax":
        shares = np.abs(np.linalg.svd(T.T @ U)[0][:, -1])
        return np.asarray(U * (T @ shares / shares.max())[:, None])
    above, below = U.clip(0), U.clip(None, 0)
    lesser = np.minimum(above.sum(axis=0), -below.sum(axis=0))
    return np.asarray(lesser * (above / above.sum(axis=0) - below / below.sum(axis=0)))


def lower_bound(loss: str, H: Array, T: Array, U: Array, penalty: str, alpha: float) -> float:
    """On the objective of any W and intercept, from any derivatives."""
    U = balanced(loss, U, T)
    if penalty == "nuclear":
        U = U * min(1, alpha / 2 / np.linalg.norm(H.T @ U, 2))
        return float(-2 * conjugates(loss, U, T).sum())
    return float(-2 * conjugates(loss, U, T).sum() - np.sum((H.T @ U) ** 2) / alpha)


def discriminants(H: Array, T: Array, alpha: float, new: Array) -> Array:
    """The log posteriors of new rows by discriminant analysis with a ridge, less a constant."""
    means = T.T @ H / T.sum(axis=0)[:, None]
    within = H - T @ means
    covariance = (within.T @ within + alpha * np.eye(H.shape[1])) / len(H)
    axes = np.linalg.solve(covariance, means.T)
    return np.asarray(new @ axes - np.sum(means.T * axes, axis=0) / 2 + np.log(T.mean(axis=0)))
