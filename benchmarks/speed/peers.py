"""Ridge ELMs without randnet. Each gets the same layer, with the scaling already folded into it."""

from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from io import StringIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from sklearn.linear_model import Ridge

from randnet import RandomLayer

Array = NDArray[Any]
Predictor = Callable[[Array], Array]

_BLOCK = 4096


@dataclass(frozen=True)
class Network:
    weights: Array
    bias: Array
    ridge: float
    is_relu: bool

    @classmethod
    def like(cls, layer: RandomLayer, ridge: float) -> "Network":
        weights = layer.input_scale_[:, None] * layer.weights_
        bias = layer.bias_ - layer.input_offset_ @ weights
        return cls(weights, bias, ridge, layer.activation == "relu")

    def astype(self, dtype: type) -> "Network":
        return replace(self, weights=self.weights.astype(dtype), bias=self.bias.astype(dtype))

    def activate(self, H: Array) -> Array:
        return np.maximum(H, 0, out=H) if self.is_relu else np.tanh(H, out=H)

    def features(self, X: Array) -> Array:
        H = X.astype(self.weights.dtype, copy=False) @ self.weights
        H += self.bias
        return self.activate(H)

    def predictor(self, W: Array, intercept: Array | float = 0) -> Predictor:
        return lambda X: np.vstack(
            [self.features(X[k : k + _BLOCK]) @ W + intercept for k in range(0, len(X), _BLOCK)]
        )


def by_numpy(network: Network, X: Array, T: Array, dtype: type) -> Predictor:
    """Blocked syrk and Cholesky, all on SciPy's BLAS so that no two thread pools compete."""
    network = network.astype(dtype)
    gemm, syrk = linalg.get_blas_funcs(("gemm", "syrk"), (network.weights,))
    width = len(network.bias)
    G = np.zeros((width, width), dtype, order="F")
    C = np.zeros((width, T.shape[1]), dtype, order="F")
    for k in range(0, len(X), _BLOCK):
        Ht = gemm(1, network.weights.T, X[k : k + _BLOCK].astype(dtype, copy=False).T)
        Ht += network.bias[:, None]
        network.activate(Ht)
        syrk(1, Ht, 1, G, lower=True, overwrite_c=True)
        gemm(1, Ht, T[k : k + _BLOCK].astype(dtype), 1, C, overwrite_c=True)
    return network.predictor(_solve(G, C, network.ridge))


def ridge_by_numpy(H: Array, T: Array, ridge: float) -> Array:
    """The same on given features."""
    gemm, syrk = linalg.get_blas_funcs(("gemm", "syrk"), (H,))
    return _solve(syrk(1, H.T, lower=True), gemm(1, H.T, T.T, trans_b=True), ridge)


def _solve(G: Array, C: Array, ridge: float) -> Any:
    G[np.diag_indices(len(G))] += ridge
    factor = linalg.cho_factor(G, lower=True, overwrite_a=True, check_finite=False)
    return linalg.cho_solve(factor, C, check_finite=False)


def by_scikit_learn(network: Network, X: Array, T: Array) -> Predictor:
    network = network.astype(np.float32)
    ridge = Ridge(network.ridge, solver="cholesky", copy_X=False)
    ridge.fit(network.features(X), T.astype(np.float32))
    return network.predictor(ridge.coef_.reshape(T.shape[1], -1).T, ridge.intercept_)


def by_hpelm(network: Network, X: Array, T: Array) -> Predictor:
    import hpelm

    network = network.astype(np.float32)
    with redirect_stdout(StringIO()):
        model = hpelm.ELM(
            X.shape[1], T.shape[1], batch=_BLOCK, precision="single", norm=network.ridge
        )
        model.add_neurons(len(network.bias), "tanh", network.weights, network.bias)
        model.train(X, T.astype(np.float32))
    return model.predict
