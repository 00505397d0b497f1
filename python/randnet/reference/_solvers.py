"""Readouts W (m x q) for the loss ||T - H W||^2."""

from collections.abc import Iterator

import numpy as np

from randnet.reference._features import Array, Moments


def pseudoinverse(H: Array, T: Array) -> Array:
    """The least-squares W of least norm."""
    return np.asarray(np.linalg.lstsq(H, T, rcond=None)[0], dtype=np.float64)


def tikhonov(H: Array, T: Array, alpha: float) -> Array:
    """The minimiser of the loss plus alpha ||W||_F^2, through the SVD of H."""
    U, s, Vt = np.linalg.svd(H, full_matrices=False)
    return np.asarray(Vt.T * (s / (s**2 + alpha)) @ (U.T @ T))


def reduced_rank(H: Array, T: Array, alpha: float, rank: int) -> Array:
    """The same among matrices of at most this rank."""
    W = tikhonov(H, T, alpha)
    V = np.linalg.eigh(T.T @ H @ W)[1][:, -rank:]
    return np.asarray(W @ V @ V.T)


def conjugate_gradient(
    G: Array, B: Array, *, shift: float = 0.0, start: Array | None = None, tol: float = 1e-13
) -> Array:
    """Solve (G + shift I) X = B, each column to a residual of `tol` times its own length."""
    X = np.zeros_like(B) if start is None else start.copy()
    residual = B - G @ X - shift * X
    direction = residual.copy()
    size = np.sum(residual**2, axis=0)
    for _ in range(100 * len(G)):
        going = size > tol**2 * np.sum(B**2, axis=0)
        if not going.any():
            break
        image = G @ direction + shift * direction
        step = going * size / np.where(going, np.sum(direction * image, axis=0), 1)
        X += step * direction
        residual -= step * image
        size, previous = np.sum(residual**2, axis=0), size
        direction = residual + going * size / np.where(going, previous, 1) * direction
    return X


def shrink(W: Array, threshold: float) -> Array:
    """Lower every singular value by `threshold`, but not below zero."""
    U, s, Vt = np.linalg.svd(W, full_matrices=False)
    return np.asarray(U * np.maximum(s - threshold, 0) @ Vt)


def admm(
    moments: Moments, alpha: float, *, mu: float = 1.0, max_iter: int = 200, cg_tol: float = 1e-13
) -> Iterator[Array]:
    """Yield each low-rank iterate of Gogna and Majumdar's Split Bregman method."""
    W = Y = B = np.zeros_like(moments.cross)
    for _ in range(max_iter):
        right_side = moments.cross + mu * (Y - B)
        W = conjugate_gradient(moments.gram, right_side, shift=mu, start=W, tol=cg_tol)
        Y = shrink(W + B, alpha / (2 * mu))
        B = B + W - Y
        yield Y


def _loss(moments: Moments, W: Array) -> float:
    return float(moments.energy + np.sum(W * (moments.gram @ W - 2 * moments.cross)))


def objective(moments: Moments, W: Array, alpha: float) -> float:
    """The loss plus alpha ||W||_*."""
    return _loss(moments, W) + alpha * float(np.linalg.norm(W, "nuc"))


def duality_gap(moments: Moments, W: Array, alpha: float) -> float:
    """A bound on how far `objective` is above its minimum, as a share of the objective."""
    pull = float(np.linalg.norm(moments.cross - moments.gram @ W, 2))
    s = 1.0 if pull <= alpha / 2 else alpha / 2 / pull
    dual = 2 * s * (moments.energy - float(np.sum(moments.cross * W))) - s**2 * _loss(moments, W)
    primal = objective(moments, W, alpha)
    return (primal - dual) / primal
