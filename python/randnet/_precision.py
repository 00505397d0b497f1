"""Where precision="auto" is resolved."""

import numpy as np

from randnet._backend import core, cpu_level, isa
from randnet._batch import Batch
from randnet._settings import Settings

# Operations below which float64 takes well under a second.
_LARGE_JOB = 8e9
# Below this width, rounding and packing cost more than the integer kernel saves.
_NARROWEST_INTEGER = 384


def check_weights_suit(settings: Settings, batch: Batch) -> None:
    if settings.precision == "int16" and not batch.has_equal_weights:
        raise ValueError(
            "precision='int16' needs equal weights, but sample_weight or class_weight varies. "
            "Use precision='float32' or 'auto'."
        )


def resolve_precision(settings: Settings, layer: core.Layer | None, batch: Batch, rows: int) -> str:
    """A rule, not a timing, so that the same fit always gives the same result.

    `batch` has all the `rows` of the job, or stands for them.
    """
    if settings.precision != "auto":
        return settings.precision
    inputs = batch.X.shape[1]
    width = inputs if layer is None else layer.width
    work = float(rows) * width * (width + (0 if layer is None else 2 * inputs))
    unregularised = settings.uses_svd or settings.candidates == [0]
    if work < _LARGE_JOB or rows < width or unregularised or not _fits_a_float(layer, batch):
        return "float64"
    # With AVX-512, BLAS has twice the register width of the integer kernel.
    fastest = isa == "v3" and cpu_level == 3 and width >= _NARROWEST_INTEGER
    # Only bounded features round the same way every time, which subtracting rows relies on.
    bounded = layer is not None and layer.activation != "relu" and not layer.direct_link
    return "int16" if fastest and bounded and batch.has_equal_weights else "float32"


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
