"""The image layer: whitened random patches as filters, rectified and pooled."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from randnet._data.cases import with_channels
from randnet._data.inputs import IMAGES, FloatArray, Table
from randnet._data.sample import Sample
from randnet._data.source import Summary
from randnet._graph.operations import Operation
from randnet._layers.convolution import ConvolutionLayer
from randnet._runtime import core, warn
from randnet._runtime.memory import require_memory
from randnet._runtime.parameters import seed_from, takes_parameters

# Limits in deviations of the training pixels, which catch a mix-up of 0..255 with 0..1.
_NARROWEST, _WIDEST = 0.05, 200
_IMAGES_CHECKED = 256


@takes_parameters
class ImageLayer(ConvolutionLayer):
    """A hidden layer for pictures: whitened random patches as filters, rectified and pooled.

    X has the shape (cases, height, width) or (cases, height, width, channels), in bytes or floats.
    It needs no preparation. Give it to a model as `layer="image"`, or use it as a transformer.

    Parameters
    ----------
    n_hidden : int or "auto", default="auto"
        The number of features. "auto" is 6,144, which come from 96 filters.
    random_state : int, RandomState or Generator, default=None
        Seeds the layer. None takes fresh entropy, and leaves NumPy's global state alone.

    Attributes
    ----------
    n_hidden_ : int
        The number of features.
    filters_ : ndarray of shape (n_filters, side, side, channels)
        The filters. The first takes a patch's mean.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from randnet import ImageLayer
    >>> ImageLayer(512, random_state=0).fit_transform(load_digits().images).shape
    (1797, 512)
    """

    _maps = ("image",)
    _form = IMAGES
    _needs_each_column = False
    _rows_exported_at_once = 16

    @property
    def filters_(self) -> FloatArray:
        parts = self._fitted_map.parts
        return np.reshape(parts["filters"].T, (-1, parts["side"], parts["side"], parts["channels"]))

    def _automatic_width(self, summary: Summary) -> int:
        return core.IMAGE_UNITS

    def _draw(
        self, context: core.Context, summary: Summary, sample: Sample | None
    ) -> core.FeatureMap:
        assert sample is not None
        units = self._planned_width(summary, sample)
        height, width, channels = with_channels(summary.columns["_image_shape"])
        require_memory(
            units * (300 + 100 * channels), f"An image layer of {units:,} units", "Lower n_hidden."
        )
        seed, rows = seed_from(self.random_state), core.Rows(sample.X)
        return core.draw_image_layer(context, seed, units, height, width, channels, rows)

    def _check_columns(self, summary: Summary) -> None:
        given, own = map(with_channels, (summary.columns["_image_shape"], self._image_shape))
        if given != own:
            raise ValueError(f"Case 0 of X has the shape {given}, but layer was fitted on {own}.")

    def _check_rows(self, summary: Summary, earlier_rows: int = 0) -> None:
        self._check_range(summary.statistics.minimum.min(), summary.statistics.maximum.max())

    def _check_new_rows(self, X: Table) -> None:
        some = X[:: len(X) // _IMAGES_CHECKED + 1]
        self._check_range(float(some.min()), float(some.max()))

    def _check_range(self, low: float, high: float) -> None:
        offset, scale = (self._map.parts[name] for name in ("offset", "scale"))
        if low == high or not scale.any():
            return
        deviation = 1 / scale[scale > 0].min()
        if not _NARROWEST * deviation < high - low < _WIDEST * deviation + np.ptp(offset):
            warn(
                f"The pixels of X go from {low:.3g} to {high:.3g}, but in fit they had a mean of "
                f"{offset.mean():.3g} and a deviation of {deviation:.3g}. Is one in bytes, and the "
                "other divided by 255?"
            )

    def _pooled(self, inputs: Operation) -> Operation:
        parts = self._map.parts
        channels, shrink, side = parts["channels"], parts["shrink"], parts["side"]
        pixels = np.arange(inputs.width).reshape(parts["height"], parts["width"], channels)
        groups = sliding_window_view(pixels, (shrink, shrink, 1))[::shrink, ::shrink]
        if shrink > 1:
            inputs = inputs.mixed(groups.reshape(-1, shrink**2), np.full(shrink**2, shrink**-2))
        count = inputs.width // channels
        scaled = inputs.rescaled(*(np.tile(parts[name], count) for name in ("offset", "scale")))
        entries = np.arange(inputs.width).reshape(groups.shape[:3])
        patches = sliding_window_view(entries, (side, side, channels))
        cells = np.kron(*map(_cells_along, (parts["tops"], parts["lefts"]), patches.shape))
        pooled = scaled.convolved_in_patches(patches.reshape(cells.shape[1], -1), cells, parts)
        return pooled.mixed(parts["sources"].astype(np.intp), parts["signs"])


def _cells_along(edges: FloatArray, places: int) -> Any:
    """Each row averages the places in two neighbouring tiles."""
    firsts, ends = edges[:-2, None], edges[2:, None]
    return ((firsts <= np.arange(places)) & (np.arange(places) < ends)) / (ends - firsts)
