"""What held-out rows settled, kept so that a later solve need not hold out any."""

import math
from dataclasses import dataclass, replace

from sklearn.utils import Bunch

from randnet._data.inputs import FloatArray
from randnet._data.targets import Calibration
from randnet._training.residual_scale import ResidualScale


@dataclass(frozen=True, eq=False)
class Choice:
    penalty: str | None
    alpha: float | FloatArray
    rank: int
    link_scale: float
    calibration: Calibration | None
    residual_scale: ResidualScale | None = None
    path: Bunch | None = None
    lasts: float = math.inf  # for this much more weight

    def after(self, weight: float, fading: float | None) -> "Choice | None":
        lasts = self.lasts * (fading or 1) - weight
        return replace(self, lasts=lasts) if lasts > 0 else None
