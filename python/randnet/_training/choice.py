"""What held-out rows settled, kept so that a later solve need not hold out any."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from randnet._data.inputs import FloatArray
from randnet._data.stored import CALIBRATION
from randnet._data.targets import Calibration
from randnet._state.fields import INLINE, Field, fitted_state, stored
from randnet._state.kinds import NUMBER, SIZE, TEXT, array, choice, integer, nested, record
from randnet._state.sections import Section, Writer
from randnet._training.residual_scale import ResidualScale


def _read_alpha(section: Section, key: str) -> float | FloatArray:
    return section.array("alphas", "outputs") if "alphas" in section else section.number("alpha")


def _write_alpha(out: Writer, alpha: float | FloatArray) -> dict[str, Any]:
    if isinstance(alpha, np.ndarray):
        return out.named(alphas=alpha)
    return {"alpha": NUMBER.write(out, alpha)}


ALPHA = Field(_read_alpha, _write_alpha, INLINE)
_CURVE = array("steps", finite=False)
PATH = record(
    Bunch,
    alphas=_CURVE,
    scores=_CURVE,
    residual_norms=_CURVE,
    nuclear_norms=_CURVE,
    ranks=array("steps", dtype=np.int64),
    singular_values=array("steps", None, finite=False),
    method=TEXT,
)


@fitted_state
class Choice:
    penalty: str | None = stored(choice("nuclear", "ridge", "rank", None))
    alpha: float | FloatArray = stored(ALPHA)
    rank: int = stored(integer())
    last_block_scale: float = stored(SIZE.at("link_scale"))
    calibration: Calibration | None = stored(CALIBRATION.optional())
    residual_scale: ResidualScale | None = stored(nested(ResidualScale).at("spread"), default=None)
    path: Bunch | None = stored(PATH, default=None)
    # The penalty scales of all blocks, unless each but the last is 1.
    block_scales: FloatArray | None = stored(array(None), default=None)
    # The weight of rows that may still be added before a new choice is made.
    lasts: float = stored(SIZE.optional(math.inf), default=math.inf)

    def _restored(self, section: Section) -> None:
        is_in_range = np.all(np.isfinite(self.alpha) & (self.alpha >= 0))
        section.require(is_in_range, "alpha", "is out of range")
        section.require(np.all(self.scales > 0), "link_scale", "should be positive")

    @property
    def scales(self) -> FloatArray:
        """Of the last blocks."""
        return np.array([self.last_block_scale]) if self.block_scales is None else self.block_scales

    def after(self, weight: float, fading: float | None) -> "Choice | None":
        lasts = self.lasts * (fading or 1) - weight
        return replace(self, lasts=lasts) if lasts > 0 else None
