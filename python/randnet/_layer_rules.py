"""Where the layer's "auto" settings are resolved: by rules on input statistics, not a search."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from randnet._backend import core
from randnet._inputs import FloatArray

# sigmoid(2 z) is tanh(z), shifted and scaled.
_STRETCH = {"tanh": 1.0, "sigmoid": 2.0, "relu": 1.0, "sin": 1.0}


@dataclass(frozen=True, eq=False)
class Scaling:
    name: str | None
    offset: FloatArray
    scale: FloatArray


def scaled_length(
    statistics: core.ColumnStatistics, offset: FloatArray, scale: FloatArray
) -> float:
    """The root mean square length of a scaled row."""
    deviations = np.sqrt(statistics.squares / statistics.weight)
    return math.hypot(*(np.hypot(deviations, statistics.mean - offset) * scale))


def _columns_in_one_unit(ranges: FloatArray, deviations: FloatArray) -> NDArray[np.bool_] | None:
    """The columns that look like pixels or indicators, if most do: they span one common range."""
    varying = deviations > 0
    if varying.sum() < 8:
        return None
    common = np.quantile(ranges[varying], 0.5, method="higher")
    matching = np.abs(ranges - common) <= 0.05 * common
    if 2 * matching.sum() <= varying.sum():
        return None
    # A short range with a still smaller deviation is a pixel that is seldom lit, not another unit.
    seldom = deviations <= 0.1 * ranges
    plausible = (ranges >= common / 2) | (seldom & (ranges >= common / 1000))
    shared: NDArray[np.bool_] = (ranges <= 1.5 * common) & (plausible | ~varying)
    return shared


def resolve_scaling(choice: str | None, statistics: core.ColumnStatistics) -> Scaling:
    """Standardising blows up rare pixels, and one global scale loses columns in small units.

    So "auto" scales the columns that share a unit together, and standardises any others.
    """
    mean, low = np.array(statistics.mean), statistics.minimum
    if choice is None:
        return Scaling(None, np.zeros_like(mean), np.ones_like(mean))
    ranges = statistics.maximum - low
    deviations = np.sqrt(statistics.squares / statistics.weight)
    # Variation in the last bits of a value is rounding.
    constant = deviations <= np.maximum(4 * np.finfo(float).eps * np.abs(mean), 1e-150)
    deviations[constant] = 0
    # If a constant column changes later, a change of its own size counts as one deviation.
    fallback = np.maximum(np.abs(mean), 1)
    if choice == "minmax":
        return Scaling(choice, low + ranges / 2, 1 / np.where(constant, fallback, ranges / 2))

    shared = None if choice == "standard" else np.ones_like(constant)
    if choice in ("auto", "mixed"):
        shared = _columns_in_one_unit(ranges, deviations)
    divisors = np.where(constant, fallback, deviations)
    if shared is None or constant.all():
        return Scaling("standard" if choice == "auto" else choice, mean, 1 / divisors)
    divisors[shared] = np.sqrt(np.mean(deviations[shared] ** 2))
    if choice == "auto":
        choice = "global" if shared.all() else "mixed"
    return Scaling(choice, mean, 1 / divisors)


def auto_width(total_weight: float, inputs: int) -> int:
    """More rows and more inputs support more units; the limits keep the cost in proportion."""
    wanted = max(11 * math.sqrt(total_weight), 8 * inputs)
    return 64 * round(min(max(wanted, 512), 4096) / 64)


def _gain(activation: str, statistics: core.ColumnStatistics) -> float:
    """The spread of a unit's input. Gentle units generalise best, and the readout can still bend
    them; but with one or two inputs the rows are dense enough to show fine detail."""
    inputs = max(int(np.sum(statistics.maximum > statistics.minimum)), 1)
    return _STRETCH[activation] * (0.7 + 2 / inputs**2)


def auto_weight_scale(
    draw: str, activation: str, statistics: core.ColumnStatistics, length: float
) -> float:
    """`length` is that of a scaled row, about the square root of the number of inputs."""
    if draw == "given":
        return 1.0
    if draw == "pairs":
        return _STRETCH[activation]
    return _gain(activation, statistics) * (math.sqrt(3) if draw == "uniform" else 1) / length


def bias_spread(
    activation: str, statistics: core.ColumnStatistics, given_weight_scale: float | None
) -> float:
    """Steeper units need larger biases, or they would all bend at the centre of the data."""
    return 0.9 * max(_STRETCH[activation], given_weight_scale or _gain(activation, statistics))
