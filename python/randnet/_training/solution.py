"""A solved readout, and how it predicts."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from randnet._data.inputs import FloatArray, Table
from randnet._data.stored import CALIBRATION
from randnet._data.targets import Calibration, Targets, Values
from randnet._graph.operations import Operation
from randnet._runtime import core
from randnet._runtime.threads import computing
from randnet._state.fields import INLINE, Field, fitted_state, stored
from randnet._state.kinds import NUMBER, SIZE, array, nested
from randnet._state.sections import Section, Writer
from randnet._training.choice import ALPHA, PATH
from randnet._training.head import Head
from randnet._training.residual_scale import ResidualScale
from randnet._training.response import Response

NO_FACTOR = np.zeros((0, 0))


def _write_weights(out: Writer, left: FloatArray) -> dict[str, Any]:
    if (right := out.owner.right).size:
        return {"factors": (out / "factors").named(left=left, right=right)}
    return out.named(weights=left)


def _read_weights(section: Section, key: str) -> FloatArray:
    """Returns `left`, and leaves `right` in the scope."""
    if "weights" in section or "factors" not in section:  # formats 1 and 2 have both
        left, right = section.array("weights", "width", "scores"), NO_FACTOR
    if "factors" in section:
        factors = section.section("factors")
        left = factors.array("left", "width", "rank")
        right = factors.array("right", "rank", "scores")
        section.require(len(right) > 0, "factors", "are empty")
    # In the core's order, or every prediction would copy them.
    section.scope["right"] = np.asfortranarray(right)
    return np.asfortranarray(left)


@fitted_state
class Solution:
    features: core.Features
    targets: Targets
    intercept: FloatArray = stored(array("scores"))
    # The weights are left @ right, or `left` alone if `right` is empty.
    left: FloatArray = stored(Field(_read_weights, _write_weights, INLINE))
    right: FloatArray
    singular_values: FloatArray = stored(array("rank"))
    calibration: Calibration | None = stored(CALIBRATION.optional())
    alpha: float | FloatArray = stored(ALPHA)
    alpha_max: float = stored(NUMBER)
    duality_gap: float = stored(NUMBER.at("dual_gap"))
    duality_gaps: FloatArray = stored(array(None, finite=False).at("dual_gaps"))
    path: Bunch | None = stored(PATH.optional())
    residual_scale: ResidualScale | None = stored(nested(ResidualScale).at("spread"), default=None)
    response: Response | None = stored(nested(Response), default=None)
    residual: float | None = stored(SIZE, default=None)  # of the equations that it solves

    def _restored(self, section: Section) -> None:
        section.require(section.length("classes") != 1, "weights", "need two classes")
        most = min(self.features.width, len(self.intercept))
        section.require(len(self.singular_values) <= most, "singular_values", "are too many")

    @property
    def weights(self) -> FloatArray:
        """m x outputs. Two classes have one column: the second's weights less the first's."""
        return self.left @ self.right if self.right.size else self.left

    @cached_property
    def factors(self) -> tuple[FloatArray, FloatArray]:
        """Two matrices whose product is the weights.

        The second has orthonormal rows, whose largest entries are positive.
        """
        left, right = self.left, self.right
        if not right.size:
            with computing(work=left.size * min(left.shape)) as context:
                left, right = core.factorize(context, left, len(self.singular_values))
        signs = np.sign(right[np.arange(len(right)), np.abs(right).argmax(axis=1)])
        left, right = np.asfortranarray(left * signs), signs[:, None] * right
        left.flags.writeable = right.flags.writeable = False
        return left, right

    @cached_property
    def head(self) -> Head:
        """Made once, since making it takes longer than predicting a row."""
        return Head(self.targets, self.calibration, self.response)

    def scores_of(self, features: Operation) -> Operation:
        return features.read_out(self.left, self.right, self.intercept)

    def scores(self, X: Table, n_jobs: int | None) -> FloatArray:
        left, right = self.left, self.right
        work = X.shape[0] * (self.features.multiply_adds + left.size + right.size)
        with computing(n_jobs, work=work) as context:
            return core.predict(context, self.features, core.Rows(X), left, right, self.intercept)

    @cached_property
    def latent(self) -> "Solution":
        """The solution whose outputs are the features times the first factor."""
        left = self.factors[0]
        zeros, targets = np.zeros(left.shape[1]), Values(np.arange(left.shape[1]))
        parts: dict[str, Any] = {"left": left, "right": NO_FACTOR, "response": None}
        return replace(self, targets=targets, intercept=zeros, **parts)

    def required_residual_scale(self) -> ResidualScale:
        if self.residual_scale is None:
            raise ValueError(
                "Uncertainty comes from the rows that are held out to choose alpha, and this model "
                "held out none. Fit it with alpha='auto' or a list of alphas."
            )
        return self.residual_scale

    @cached_property
    def log_scale(self) -> "Solution":
        """The solution whose one output is the logarithm of a row's residual scale."""
        model = self.required_residual_scale()
        parts: dict[str, Any] = {"left": model.weights[:, None], "right": NO_FACTOR}
        return replace(self, intercept=np.array([model.intercept]), **parts)

    def error_units(self, X: Table, n_jobs: int | None) -> FloatArray:
        """The typical size of each residual, in the shape of the predictions."""
        logs = self.log_scale.scores(X, n_jobs)
        return self.targets.decode(self.required_residual_scale().units(logs))
