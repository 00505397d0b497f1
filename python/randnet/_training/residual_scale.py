"""How far a regression misses new rows; see cpp/selection/spread.hpp."""

import math
from dataclasses import dataclass

import numpy as np

from randnet._data.inputs import FloatArray
from randnet._runtime.parameters import Kind, check_parameter, is_number

_SHARE = Kind("a number between 0 and 1", lambda value: is_number(value) and 0 < value < 1)


@dataclass(frozen=True, eq=False)
class ResidualScale:
    scales: FloatArray
    weights: FloatArray
    quantiles: FloatArray
    intercept: float
    least: float
    most: float
    deviation: float
    rows: float

    def units(self, scores: FloatArray) -> FloatArray:
        """For each row and output, from the column of scores that `weights` give."""
        return np.asarray(np.exp(scores.clip(self.least, self.most)) * self.scales)

    def conformal_quantile(self, coverage: float) -> float:
        """The conformal quantile, in those units. The new row counts as one more."""
        check_parameter("coverage", coverage, _SHARE)
        share = coverage * (self.rows + 1) / self.rows
        if share > 1 + 1e-9:
            raise ValueError(
                f"A coverage of {coverage:g} needs {math.ceil(coverage / (1 - coverage) - 1e-9):,} "
                f"held-out rows, but the model had {self.rows:,.0f}. Ask for less."
            )
        return float(self.quantiles[math.ceil(min(share, 1) * (len(self.quantiles) - 1) - 1e-9)])
