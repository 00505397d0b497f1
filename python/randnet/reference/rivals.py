"""Sparse ELM and sparse-representation classification in plain NumPy."""

import numpy as np
from numpy.typing import NDArray

__all__ = ["hinge_dual", "kernel_matrix", "lasso_code", "src_residuals"]

_Floats = NDArray[np.float64]


def kernel_matrix(A: _Floats, B: _Floats, gamma: float | None = None) -> _Floats:
    """The RBF kernel between the rows of A and of B, or without `gamma` the linear one.

    Examples
    --------
    >>> kernel_matrix(np.eye(2), np.zeros((1, 2)), gamma=np.log(2))
    array([[0.5],
           [0.5]])
    """
    if gamma is None:
        return A @ B.T
    return np.array([np.exp(-gamma * ((B - row) ** 2).sum(axis=1)) for row in A])


def hinge_dual(
    K: _Floats, y: _Floats, C: float | _Floats = 1.0, tol: float = 1e-9, max_iter: int = 1_000_000
) -> _Floats:
    """Sparse ELM's multipliers times their labels, by moving the worst multiplier at each step.

    Parameters
    ----------
    K : ndarray of shape (n, n)
        The kernel matrix.
    y : ndarray of shape (n,)
        Labels, +1 or -1.
    C : float or ndarray of shape (n,)
        The bound on the multipliers.
    tol, max_iter
        The largest error in a margin, and the most steps.

    Returns
    -------
    ndarray of shape (n,)
        The x that minimises `x @ K @ x / 2 - y @ x` over `0 <= y * x <= C`.

    Examples
    --------
    >>> hinge_dual(2 * np.eye(2), np.array([1.0, -1.0]))
    array([ 0.5, -0.5])
    """
    lower, upper = np.minimum(C * y, 0), np.maximum(C * y, 0)
    x = np.zeros(len(y))
    for _ in range(max_iter):
        gradient = K @ x - y
        violations = np.abs(gradient) * np.where(gradient < 0, x < upper, x > lower)
        i = violations.argmax()
        if violations[i] <= tol:
            return x
        x[i] = np.clip(x[i] - gradient[i] / max(K[i, i], 1e-300), lower[i], upper[i])
    raise RuntimeError(f"No convergence in {max_iter} steps; raise max_iter or tol.")


def lasso_code(D: _Floats, x: _Floats, alpha: float) -> _Floats:
    """The c that minimises `|x - c @ D|^2 / 2 + alpha |c|_1`, by homotopy, for rows without ties.

    Examples
    --------
    >>> lasso_code(np.eye(2), np.array([1.0, 0.125]), alpha=0.25)
    array([0.75, 0.  ])
    """
    code, signs = np.zeros(len(D)), np.zeros(len(D))
    level = np.abs(D @ x).max()
    while level > alpha:
        active = signs != 0
        direction = np.zeros(len(D))
        direction[active] = np.linalg.solve(D[active] @ D[active].T, signs[active])
        correlations, rates = D @ (x - code @ D), D @ (direction @ D)
        # How far the level falls before each row's sign becomes -1, 0 or +1.
        gaps = np.array([level + correlations, signs * code, level - correlations])
        speeds = np.array([(1 + rates) * ~active, -signs * direction, (1 - rates) * ~active])
        falls = np.divide(gaps, speeds, out=np.full(gaps.shape, np.inf), where=speeds > 1e-10)
        if falls.min() >= level - alpha:
            code += (level - alpha) * direction
            break
        code += falls.min() * direction
        level -= falls.min()
        event, row = np.unravel_index(falls.argmin(), falls.shape)
        signs[row], code[row] = event - 1, 0
    return code


def src_residuals(train: _Floats, y: NDArray[np.generic], X: _Floats, alpha: float) -> _Floats:
    """For each row of X and each class, in sorted order, the residual that the class's code leaves.

    Examples
    --------
    >>> src_residuals(np.eye(2), np.array([0, 1]), np.array([[3.0, 0.0]]), alpha=0.25)
    array([[0.25, 1.  ]])
    """

    def unit(rows: _Floats) -> _Floats:
        lengths = np.linalg.norm(rows, axis=1, keepdims=True)
        return np.asarray(rows / np.where(lengths > 0, lengths, 1))

    D, X = unit(train), unit(X)
    codes = np.array([lasso_code(D, x, alpha) for x in X])
    parts = [codes[:, y == label] @ D[y == label] for label in np.unique(y)]
    return np.column_stack([np.linalg.norm(X - part, axis=1) for part in parts])
