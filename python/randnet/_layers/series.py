"""The series layer: dilated random convolutions, pooled over time."""

from collections.abc import Iterator
from typing import ClassVar

from randnet._data import cases
from randnet._data.inputs import SERIES, FloatArray, Table
from randnet._data.sample import Sample
from randnet._data.source import Summary
from randnet._graph.operations import Operation
from randnet._layers.convolution import ConvolutionLayer
from randnet._layers.layer import UNITS
from randnet._runtime import core, warn
from randnet._runtime.memory import require_memory
from randnet._runtime.parameters import seed_from, takes_parameters
from randnet._state.kinds import integer


@takes_parameters
class SeriesLayer(ConvolutionLayer):
    """A hidden layer for time series: random dilated convolutions, pooled over time.

    X has the shape (cases, length) or (cases, channels, length), or is a list of series that may
    differ in length. Each channel is scaled, but not each case, so a series' level counts too.
    Give it to a model as `layer="series"`, or use it as a transformer.

    Parameters
    ----------
    n_hidden : int or "auto", default="auto"
        The number of features, of which each kernel gives eight. "auto" is 10,240, or 6,144 for
        more than 8,192 cases.
    random_state : int, RandomState or Generator, default=None
        Seeds the layer. None takes fresh entropy, and leaves NumPy's global state alone.

    Attributes
    ----------
    n_hidden_ : int
        The number of features.

    Examples
    --------
    >>> import numpy as np
    >>> from randnet import SeriesLayer
    >>> waves = [np.sin(np.arange(length) / 3) for length in (40, 50, 60)]
    >>> SeriesLayer(256, random_state=0).fit_transform(waves).shape
    (3, 256)
    """

    _maps = ("series",)
    _form = SERIES
    _stored: ClassVar = {"_shortest": integer(1, 2**31 - 1).at(UNITS)}

    def _automatic_width(self, summary: Summary) -> int:
        return core.series_units(summary.rows)

    def _draw(
        self, context: core.Context, summary: Summary, sample: Sample | None
    ) -> core.FeatureMap:
        assert sample is not None
        units, shape = self._planned_width(summary, sample), summary.columns["_series_shape"]
        channels = cases.channels_of(shape)
        require_memory(
            units * (300 + channels // 2), f"A series layer of {units:,} units", "Lower n_hidden."
        )
        self._shortest = int(summary.statistics.minimum[0])
        seed, rows = seed_from(self.random_state), core.Rows(sample.X)
        return core.draw_series_layer(context, seed, units, channels, shape[-1], rows)

    def _check_columns(self, summary: Summary) -> None:
        given, own = map(cases.channels_of, (summary.columns["_series_shape"], self._series_shape))
        if given != own:
            raise ValueError(f"Case 0 of X has {given} channels, but layer was fitted on {own}.")

    def _check_rows(self, summary: Summary, earlier_rows: int = 0) -> None:
        self._check_lengths(summary.statistics.minimum[0], summary.statistics.maximum[0])

    def _check_new_rows(self, X: Table) -> None:
        lengths = cases.lengths_of(X)
        self._check_lengths(lengths.min(), lengths.max())

    def _check_lengths(self, shortest: float, longest: float) -> None:
        least, most = self._shortest, self._series_shape[-1]
        if (is_short := 2 * shortest < least) or longest > 2 * most:
            warn(
                f"X has a series of length {shortest if is_short else longest:,.0f}, but the "
                f"layer was fitted on lengths from {least:,} to {most:,}. Its features may not "
                "mean what they did in training."
            )

    def _exported_rows(self, X: Table) -> Iterator[FloatArray]:
        return cases.each_series(X, cases.channels_of(self._series_shape))

    def _pooled(self, inputs: Operation) -> Operation:
        return inputs.convolved_in_time(self._map.parts)
