"""From a regressor's scores to its predictions, under a loss for which they differ."""

import numpy as np

from randnet._data.inputs import FloatArray
from randnet._data.targets import Values
from randnet._graph.operations import Operation
from randnet._state.fields import fitted_state, stored
from randnet._state.kinds import FLAG, array
from randnet._state.sections import Section


@fitted_state
class Response:
    has_log_link: bool = stored(FLAG.at("log_link"), default=False)
    offsets: FloatArray | None = stored(array("outputs"), default=None)  # that calibrate quantiles
    quantiles: FloatArray | None = stored(array("outputs"), default=None)  # if they are a list
    thresholds: FloatArray | None = stored(
        array("outputs"), default=None
    )  # Huber's, for the record

    def _restored(self, section: Section) -> None:
        section.require(isinstance(section.scope["targets"], Values), "", "needs a regressor")

    def of(self, scores: Operation) -> Operation:
        if self.offsets is not None:
            scores = scores.affine(np.ones(len(self.offsets)), self.offsets)
        if self.quantiles is not None:  # sorting crossed quantiles never raises their summed loss
            scores = scores.sorted_as(self.quantiles.argsort().argsort())
        return scores.exponentiated() if self.has_log_link else scores
