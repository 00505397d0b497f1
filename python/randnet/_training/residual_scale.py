"""How large a regression's residuals are on new rows; see cpp/calibration/residual_scale.hpp."""

import math

import numpy as np

from randnet._data.inputs import FloatArray
from randnet._data.targets import Values
from randnet._runtime import core
from randnet._runtime.parameters import SHARE, check_parameter
from randnet._state.fields import fitted_state, stored
from randnet._state.kinds import NUMBER, SIZE, array
from randnet._state.sections import Section


@fitted_state
class ResidualScale:
    scales: FloatArray = stored(array("outputs"))
    weights: FloatArray = stored(array("width"))
    quantiles: FloatArray = stored(array(None))
    intercept: float = stored(NUMBER)
    least: float = stored(NUMBER)
    most: float = stored(NUMBER)
    deviation: float = stored(SIZE)
    rows: float = stored(SIZE)  # the effective number of held-out rows

    def _restored(self, section: Section) -> None:
        is_sound = (
            -700 < self.least <= self.most < 700
            and np.isfinite(self.intercept)
            and self.rows >= 0.99
            and len(self.quantiles) > 0
            and np.all(np.hstack([self.scales, self.quantiles]) >= 0)
        )
        section.require(
            is_sound and isinstance(section.scope["targets"], Values), "", "is out of range"
        )

    def units(self, scores: FloatArray) -> FloatArray:
        """The scale of each row's and output's residual. `scores` are the rows' log scales."""
        return np.asarray(np.exp(scores.clip(self.least, self.most)) * self.scales)

    def conformal_quantile(self, coverage: float) -> float:
        """As a multiple of `units`. The new row counts as one more held-out row."""
        check_parameter("coverage", coverage, SHARE)
        if (found := core.conformal_quantile(self.quantiles, self.rows, coverage)) is None:
            raise ValueError(
                f"A coverage of {coverage:g} needs {math.ceil(coverage / (1 - coverage) - 1e-9):,} "
                f"held-out rows, but the model had {self.rows:,.0f}. Ask for less."
            )
        return found
