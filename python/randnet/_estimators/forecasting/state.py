"""What a fitted Forecaster holds, and how files and pickles restore it."""

from typing import ClassVar

import numpy as np

from randnet._data.timed.clock import Clock
from randnet._data.timed.collection import Collection
from randnet._data.timed.long_table import Layout
from randnet._estimators.elm import ELMRegressor
from randnet._estimators.forecasting.network import Engine
from randnet._estimators.forecasting.windows import Windowing
from randnet._runtime.estimator import Estimator
from randnet._state.fields import OMITTED, Field, write_fields
from randnet._state.kinds import FLAG, array, estimator, integer, nested
from randnet._state.sections import Section

# The last steps are training rows, and only `partial_fit` needs them.
_HISTORY = Field(
    nested(Collection).read, lambda out, kept: write_fields(out, kept) if out.resumable else OMITTED
).optional()
_TAIL_OF_0_3 = Field(array(None, "inputs").optional(OMITTED).read, lambda out, tail: OMITTED)


class FittedForecaster(Estimator):
    _stored: ClassVar = {
        "model_": estimator(ELMRegressor).optional(),
        "scale_": array("inputs"),
        "_tail": _TAIL_OF_0_3,
        "_engine": nested(Engine).or_else(OMITTED),
        "_layout": nested(Layout).optional(),  # of a long table
        "_clock": nested(Clock).optional(),  # of that, or of an index of dates
        "_is_list": FLAG.optional(False),
        "_signed": array("inputs", dtype=np.bool_).optional(),  # which channels often were negative
        "_history": _HISTORY,
        "_fitted_steps": integer().or_else(0),  # in the last fit, or 0 unless the history is whole
    }
    model_: ELMRegressor | None
    _engine: Engine
    _layout: Layout | None
    _clock: Clock | None
    _history: Collection | None
    window_ = property(lambda model: model._engine.windowing.window)
    seasons_ = property(lambda model: list(model._engine.windowing.seasons))

    def _restored(self, section: Section) -> None:
        section.require(np.all(self.scale_ > 0), "scale", "should be positive")
        self._time_columns: list[int] = []
        model, tail = self.model_, self.__dict__.pop("_tail", None)
        outputs = 0 if model is None else model._training.latest.targets.outputs
        if "_engine" not in vars(self):  # of release 0.3
            if model is None or tail is None:
                section.refuse("engine", "is missing")
            window, channels = model.n_features_in_, len(self.scale_)
            section.require(len(tail) == window + outputs - 1, "tail", "has too few or many steps")
            self._engine = Engine(Windowing.centred(window, outputs, self.scale_))
            self._history = Collection.of_arrays(tail.T.flatten(), [len(tail)] * channels)
        widths = self._engine.widths
        steps = outputs if widths is None else widths.shape[1]
        fits = steps == self._engine.windowing.horizon and outputs in (0, steps)
        section.require(fits, "engine", "does not match the model")

    def __sklearn_is_fitted__(self) -> bool:
        return "_engine" in vars(self)
