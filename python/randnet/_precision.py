"""Where precision="auto" is resolved."""

import math

import numpy as np

from randnet._backend import core
from randnet._batch import Batch
from randnet._settings import INTEGER_PRECISIONS, Settings

# Operations below which float64 takes well under a second.
_LARGE_JOB = 8e9


def check_weights_suit(settings: Settings, batch: Batch) -> None:
    if settings.precision in INTEGER_PRECISIONS and not batch.has_equal_weights:
        raise ValueError(
            f"precision={settings.precision!r} needs equal weights, but sample_weight or "
            "class_weight varies. Use precision='float32' or 'auto'."
        )


def precisions_to_try(settings: Settings, layer: core.Layer | None, batch: Batch) -> list[str]:
    """Fastest first. A fit moves to the next if rounding may have cost it accuracy.

    A rule, not a timing, so that the same fit always gives the same result. `batch` has all the
    rows of the job, or stands for them.
    """
    if settings.precision != "auto":
        return [settings.precision]
    inputs = batch.X.shape[1]
    width = inputs if layer is None else layer.width
    is_dual = batch.rows < width
    products = min(batch.rows, width) + (0 if layer is None else 2 * inputs)
    is_large = float(batch.rows) * width * products >= _LARGE_JOB
    unregularised = settings.uses_svd or settings.candidates == [0]
    is_diverse = layer is None or _has_diverse_units(batch, min(batch.rows, width))
    if not is_large or unregularised or not _fits_a_float(layer, batch):
        return ["float64"]
    if is_dual and not is_diverse:
        return ["float64"]

    # Only bounded features round the same way every time, which subtracting sums relies on. The
    # dual holds its rows instead.
    bounded = layer is not None and layer.activation != "relu" and not layer.direct_link
    can_round = (bounded or layer is None) if is_dual else (bounded and batch.has_equal_weights)
    kernels = core.instruction_set()
    suits_bytes = is_diverse and not _is_barely_regularised(settings, batch, width)
    first = ["int8"] if can_round and kernels.has_fast_int8 and suits_bytes else []
    return [*first, "int16" if can_round and kernels.has_fast_int16 else "float32", "float64"]


def stream_precision(settings: Settings, layer: core.Layer | None, batch: Batch) -> str:
    """From its first batch. A stream cannot go back over its rows, so it never starts at 8 bits."""
    if settings.precision != "auto":
        return settings.precision
    if batch.rows < (batch.X.shape[1] if layer is None else layer.width):
        return "float64"
    return next(name for name in precisions_to_try(settings, layer, batch) if name != "int8")


def _has_diverse_units(batch: Batch, dimension: int) -> bool:
    """Whether the units are likely to differ by more than 8 bits resolve, in every direction.

    Gentle units are nearly cubics in the inputs, so few inputs span only so many directions.
    """
    varying = int(np.sum(batch.statistics.maximum > batch.statistics.minimum))
    return math.comb(varying + 3, 3) >= dimension


def _is_barely_regularised(settings: Settings, batch: Batch, width: int) -> bool:
    """Whether a given ridge is within 20 times the rounding of 8 bits, on rows so few that the
    weights will be large. A fit at 8 bits would then only be thrown away."""
    is_ridge = settings.penalty != "nuclear" and settings.rule == "candidates"
    is_weak = is_ridge and max(settings.candidates) < 5e-4 * batch.statistics.weight
    return is_weak and width <= batch.rows < 2 * width


def _fits_a_float(layer: core.Layer | None, batch: Batch) -> bool:
    statistics = batch.statistics
    spans = (statistics.maximum - statistics.minimum) * (1 if layer is None else layer.scale)
    centres = 0 if layer is None else np.abs(statistics.mean - layer.offset) * layer.scale
    mean_weight = statistics.weight / batch.rows
    return bool(
        1e-9 < spans.max() < 1e9
        and np.max(centres) < 100 * spans.max()
        and 1e-12 < mean_weight < 1e12
    )
