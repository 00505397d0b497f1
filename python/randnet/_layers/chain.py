"""Layers in turn, each on the features of the one before."""

from contextlib import suppress
from dataclasses import replace
from functools import reduce

import numpy as np

from randnet._data.inputs import NUMBERS
from randnet._data.sample import Sample
from randnet._data.source import Summary
from randnet._graph.operations import Operation
from randnet._layers.callables import features_of
from randnet._layers.composite import Composite
from randnet._runtime import core, warn
from randnet._runtime.memory import require_memory


class LayerChain(Composite):
    """Layers in turn: the first reads X, and each later one the features of the one before.

    A model makes one from a Pipeline of randnet's layers. A block of rows goes through all of them
    in the core, so no layer's features are ever held whole. The later layers must take numbers,
    as a RandomLayer does, and are scaled to a sample of up to 8,192 rows.

    {Composite}

    Examples
    --------
    >>> from randnet import LayerChain, RandomLayer
    >>> deep = LayerChain([RandomLayer(5), RandomLayer(3, direct_link=True)], random_state=0)
    >>> deep.fit_transform([[0, 1], [2, 3], [4, 4]]).shape
    (3, 8)
    """

    _joined, _reading = core.Chain, slice(1)

    def _check_forms(self) -> None:
        for layer in self.layers_[1:]:
            if layer._form is not NUMBERS:
                raise ValueError(
                    f"A {type(layer).__name__} can only be the first of a chain of layers, since "
                    "it reads X as it is given."
                )

    def _needs_sample(self, summary: Summary) -> bool:
        return True

    def _planned_width(self, summary: Summary, sample: Sample | None) -> int:
        width = self.layers_[0]._width_for(summary, sample)
        for layer in self.layers_[1:]:
            with suppress(ValueError):  # the width before it is a guess, so the draw decides
                width = layer._width_for(_of_features(summary, width), sample)
        return int(width)

    def _draw(
        self, context: core.Context, summary: Summary, sample: Sample | None
    ) -> core.FeatureMap:
        assert sample is not None
        maps = [self.layers_[0]._map_for(context, summary, sample)]
        sample = replace(sample.thinned(), source=None, turn=sample.turn)
        seen = None  # the honest hold-out goes by the hash of X, which later layers never get
        if any(layer._will_see_targets for layer in self.layers_[1:]):
            seen = np.array(core.rows_for_pairs(sample.dataset(), sample.turn), np.intp)
        for layer in self.layers_[1:]:
            size = 8 * sample.X.shape[0] * maps[-1].width
            require_memory(size, "Drawing a chain of layers", "Use fewer hidden units (n_hidden).")
            sample = replace(sample, X=features_of(context, maps[-1], sample.X))
            statistics = core.checked_statistics(context, sample.dataset())
            own = replace(_of_features(summary, maps[-1].width), statistics=statistics)
            pool = sample.among(seen) if seen is not None and layer._will_see_targets else sample
            if layer._uses_targets and layer.__sklearn_is_fitted__():
                warn(
                    "A later layer of this chain was fitted on targets. If they were of these "
                    "rows, the model will be too confident. Pass it unfitted, or fit a LayerChain."
                )
            maps.append(layer._map_for(context, own, pool))
        return core.Chain(maps)

    def _operations(self, inputs: Operation) -> Operation:
        return reduce(lambda rows, layer: layer._operations(rows), self.layers_, inputs)


def _of_features(summary: Summary, width: int) -> Summary:
    return replace(summary, columns={"n_features_in_": width, NUMBERS.attribute: []})
