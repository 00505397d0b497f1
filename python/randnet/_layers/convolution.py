"""What the series layer and the image layer share."""

import numpy as np

from randnet._data.sample import Sample
from randnet._data.source import Summary
from randnet._graph.operations import Operation
from randnet._layers.layer import Layer
from randnet._runtime.parameters import COUNT, SEED, RandomSource, parameter, takes_parameters


@takes_parameters
class ConvolutionLayer(Layer):
    """Pooled convolutions, which are drawn from a sample of the cases and never see targets."""

    n_hidden: int | str = parameter(COUNT, default="auto", kw_only=False)
    random_state: RandomSource = parameter(SEED, default=None)

    def _automatic_width(self, summary: Summary) -> int:
        raise NotImplementedError

    def _pooled(self, inputs: Operation) -> Operation:
        """With the last kernels whole, so it may be wider than the layer."""
        raise NotImplementedError

    def _needs_sample(self, summary: Summary) -> bool:
        return True

    def _planned_width(self, summary: Summary, sample: Sample | None) -> int:
        return self._automatic_width(summary) if self.n_hidden == "auto" else int(self.n_hidden)

    def _operations(self, inputs: Operation) -> Operation:
        pooled, parts = self._pooled(inputs), self._map.parts
        if pooled.width > self._map.width:
            pooled = pooled.selected(range(self._map.width))
        return pooled.rescaled(parts["centre"], parts["gain"]).activated("tanh")

    @property
    def _n_weights(self) -> float:
        return float(sum(map(np.size, self._map.parts.values())))
