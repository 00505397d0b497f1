"""Several layers side by side, on the same X."""

from collections.abc import Sequence

import numpy as np

from randnet._data.inputs import NUMBERS, SERIES, FloatArray, Table
from randnet._data.sample import Sample
from randnet._data.source import Summary
from randnet._graph.operations import Operation
from randnet._layers.composite import Composite
from randnet._layers.layer import Axes
from randnet._runtime import core


class LayerUnion(Composite):
    """Layers side by side: each reads all of X, and their features follow each other.

    A model makes one from `layer=[a, b]`, and an automatic alpha then gives each layer a penalty of
    its own. Layers of one kind go together, and a RandomLayer also goes beside an ImageLayer, or
    beside a TableLayer on a table of numbers without missing cells.

    {Composite}

    Examples
    --------
    >>> from randnet import LayerUnion, RandomLayer
    >>> both = LayerUnion([RandomLayer(5), RandomLayer(3, activation="sin")], random_state=0)
    >>> both.fit_transform([[0, 1], [2, 3], [4, 4]]).shape
    (3, 8)
    """

    _joined, _reading = core.SideBySide, slice(None)

    def _check_forms(self) -> None:
        allowed = {self._form} if self._form is SERIES else {self._form, NUMBERS}
        if any(layer._form not in allowed for layer in self.layers_):
            names = " and ".join(dict.fromkeys(type(layer).__name__ for layer in self.layers_))
            raise ValueError(
                f"{names} cannot stand side by side, since they take different kinds of X. Fit "
                "them apart, and give their joined features to a readout estimator."
            )

    def _needs_sample(self, summary: Summary) -> bool:
        unfitted = (layer for layer in self.layers_ if not layer.__sklearn_is_fitted__())
        return any(layer._needs_sample(summary) for layer in unfitted)

    def _planned_width(self, summary: Summary, sample: Sample | None) -> int:
        return sum(layer._width_for(seen, sample) for layer, seen in self._summaries(summary))

    def _draw(
        self, context: core.Context, summary: Summary, sample: Sample | None
    ) -> core.FeatureMap:
        pairs = self._summaries(summary)
        return core.SideBySide([layer._map_for(context, seen, sample) for layer, seen in pairs])

    def _operations(self, inputs: Operation) -> Operation:
        first, *others = (layer._operations(inputs) for layer in self.layers_)
        return first.joined(*others)

    def _derivatives(
        self, context: core.Context, X: Table, wanted: Sequence[Axes], readout: FloatArray
    ) -> FloatArray:
        ends = np.cumsum([layer._map.width for layer in self.layers_])
        pairs = zip(self.layers_, np.split(readout, ends[:-1]), strict=True)
        return np.asarray(sum(layer._derivatives(context, X, wanted, own) for layer, own in pairs))
