"""A solved readout, and how it predicts."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from sklearn.utils import Bunch

from randnet._data.inputs import FloatArray, Table
from randnet._data.targets import Calibration, Targets, Values
from randnet._runtime import core
from randnet._runtime.threads import computing
from randnet._training.residual_scale import ResidualScale

NO_FACTOR = np.zeros((0, 0))


@dataclass(frozen=True, eq=False)
class Solution:
    features: core.Features
    targets: Targets
    intercept: FloatArray
    left: FloatArray  # the weights are left @ right, or else this alone if `right` is empty
    right: FloatArray
    singular_values: FloatArray
    calibration: Calibration | None
    alpha: float | FloatArray
    alpha_max: float
    duality_gap: float
    duality_gaps: FloatArray
    path: Bunch | None
    residual_scale: ResidualScale | None = None

    @property
    def weights(self) -> FloatArray:
        """m x outputs; for two classes one column, the second's less the first's."""
        return self.left @ self.right if self.right.size else self.left

    @cached_property
    def factors(self) -> tuple[FloatArray, FloatArray]:
        """Of the weights. The second has orthonormal rows, whose largest entries are positive."""
        left, right = self.left, self.right
        if not right.size:
            with computing(work=left.size * min(left.shape)) as context:
                left, right = core.factorize(context, left, len(self.singular_values))
        signs = np.sign(right[np.arange(len(right)), np.abs(right).argmax(axis=1)])
        left, right = np.asfortranarray(left * signs), signs[:, None] * right
        left.flags.writeable = right.flags.writeable = False
        return left, right

    def scores(self, X: Table, n_jobs: int | None) -> FloatArray:
        return self._product(X, n_jobs, self.left, self.intercept, self.right)

    @property
    def latent(self) -> "Solution":
        """The one whose outputs are the features times the first factor."""
        left = self.factors[0]
        zeros, targets = np.zeros(left.shape[1]), Values(np.arange(left.shape[1]))
        return replace(self, targets=targets, left=left, right=NO_FACTOR, intercept=zeros)

    def _product(
        self,
        X: Table,
        n_jobs: int | None,
        left: FloatArray,
        intercept: FloatArray,
        right: FloatArray = NO_FACTOR,
    ) -> FloatArray:
        work = X.shape[0] * (self.features.multiply_adds + left.size + right.size)
        with computing(n_jobs, work=work) as context:
            return core.predict(context, self.features, core.Rows(X), left, right, intercept)

    def required_residual_scale(self) -> ResidualScale:
        if self.residual_scale is None:
            raise ValueError(
                "Uncertainty comes from the rows that are held out to choose alpha, and this model "
                "held out none. Fit it with alpha='auto' or a list of alphas."
            )
        return self.residual_scale

    def error_units(self, X: Table, n_jobs: int | None) -> FloatArray:
        """In the shape of the predictions."""
        spread = self.required_residual_scale()
        logs = self._product(X, n_jobs, spread.weights[:, None], np.array([spread.intercept]))
        return self.targets.decode(spread.units(logs))
