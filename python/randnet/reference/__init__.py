"""Pure-NumPy twins of the C++ core: short, slow and plainly right.

The tests hold the core to these. The estimators never import them.
"""

from randnet.reference._features import Moments, hidden_layer, moments
from randnet.reference._solvers import (
    admm,
    conjugate_gradient,
    duality_gap,
    objective,
    pseudoinverse,
    reduced_rank,
    shrink,
    tikhonov,
)
from randnet.reference.rivals import hinge_dual, kernel_matrix, lasso_code, src_residuals

__all__ = [
    "Moments",
    "admm",
    "conjugate_gradient",
    "duality_gap",
    "hidden_layer",
    "hinge_dual",
    "kernel_matrix",
    "lasso_code",
    "moments",
    "objective",
    "pseudoinverse",
    "reduced_rank",
    "shrink",
    "src_residuals",
    "tikhonov",
]
