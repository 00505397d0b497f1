"""Rows for the network from a collection's windows; see cpp/forecast/windows.hpp."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from randnet._data.inputs import FloatArray
from randnet._data.timed.clock import Clock, Integers
from randnet._data.timed.collection import Collection
from randnet._runtime import core
from randnet._state.fields import fitted_state, stored
from randnet._state.kinds import array, integer, list_of, nested

LONGEST_WINDOW, LONGEST_HORIZON = 25_000, 5000
_LONGEST_FOUND_SEASON, _LONGEST_AUTOMATIC_WINDOW = 400, 4096
_POOLED_WINDOWS = 500


class Rows(NamedTuple):
    inputs: NDArray[Any]
    windows: Any  # with the members of core.forecast.Windows


class _CentredWindows:
    """Those of release 0.3: the raw steps less their mean, over a fixed scale for each channel."""

    def __init__(self, steps: FloatArray, window: int, scales: FloatArray) -> None:
        self._means, self.scales = steps[:, :window].mean(axis=1, keepdims=True), scales
        self.inputs, self.targets = np.split(
            (steps - self._means) / scales[:, None], [window], axis=1
        )
        self.had_outliers = np.zeros(len(steps), bool)

    def forecasts(self, outputs: FloatArray) -> FloatArray:
        return np.asarray(self._means + self.scales[:, None] * outputs)


@fitted_state
class Windowing:
    window: int = stored(integer(1, LONGEST_WINDOW * 10))
    horizon: int = stored(integer(1, LONGEST_HORIZON * 10))
    seasons: list[int] = stored(list_of(integer(2, LONGEST_WINDOW)))
    pooled: FloatArray = stored(array("pooled", "pooled"))
    calendar: Clock | None = stored(nested(Clock), default=None)
    channel_scales: FloatArray | None = stored(array("inputs"), default=None)  # if centred

    @classmethod
    def found(
        cls,
        context: core.Context,
        collection: Collection,
        clock: Clock | None,
        window: Any,
        horizon: int,
        season: Any,
    ) -> "Windowing":
        most = _LONGEST_AUTOMATIC_WINDOW if window == "auto" else int(window)
        if season != "auto":
            seasons = [int(season)] if season > 1 else []
            most = min(max(most, 3 * season), LONGEST_WINDOW) if window == "auto" else most
        elif not (seasons := clock.seasons() if clock else []):
            longest = min(_LONGEST_FOUND_SEASON, most // 2, int(collection.lengths.max()) // 2)
            seasons = core.forecast.find_seasons(context, collection.view(), longest)
        seasons = [one for one in seasons if one + 2 <= most]
        if window == "auto":
            window = min(max(8 * max(seasons, default=1), 4 * horizon, 96), most)
        return cls(int(window), horizon, seasons, np.zeros((0, 0)))

    @classmethod
    def centred(cls, window: int, horizon: int, scales: FloatArray) -> "Windowing":
        return cls(window, horizon, [], np.zeros((0, 0)), None, scales)

    @property
    def plan(self) -> core.forecast.WindowPlan:
        return core.forecast.WindowPlan(self.window, self.horizon, self.seasons, self.pooled)

    @property
    def fewest_steps(self) -> int:
        """Before an origin, in training."""
        return 1 if self.channel_scales is None else self.window

    def pooling(
        self, context: core.Context, view: core.forecast.Collection, origins: Integers
    ) -> "Windowing":
        some = origins[:: len(origins) // _POOLED_WINDOWS + 1].tolist()
        return replace(self, pooled=core.forecast.pooled_changes(context, self.plan, view, some))

    def rows(
        self,
        context: core.Context,
        collection: Collection,
        are_signed: Any,
        origins: Integers,
        known: Any,
    ) -> Rows:
        """`known` says which covariates are known ahead, for all windows or for each."""
        series = collection.series_at(origins)
        steps = origins - collection.starts[series]
        if self.channel_scales is not None:
            return self._centred(collection, origins, steps, self.channel_scales)
        known = np.broadcast_to(known, (len(origins), collection.covariates.shape[1]))
        view = collection.view(are_signed)
        windows = core.forecast.make_windows(context, self.plan, view, origins.tolist(), known)
        parts: list[Any] = [windows.inputs, collection.constants[series] / 2]
        if self.calendar is not None:
            hours = np.nansum(collection.offsets[origins - 1], axis=1, dtype=float)
            counts = collection.firsts[series] + self.calendar.size * steps
            parts.append(self.calendar.calendar(counts, 3.6e9 * hours))
        return Rows(np.hstack(parts, dtype=np.float32), windows)

    def _centred(
        self, collection: Collection, origins: Integers, steps: Integers, scales: FloatArray
    ) -> Rows:
        places = origins[:, None] + np.arange(-self.window, self.horizon)
        values = collection.values[places.clip(0)]
        if (steps < self.window).any() or np.isnan(values[:, : self.window]).any():
            raise ValueError(
                f"This model, or its layer, is for raw windows as in release 0.3, so it needs at "
                f"least {self.window:,} steps without NaN. A new Forecaster takes any history."
            )
        channels = np.array(collection.names, int)[collection.series_at(origins)] % len(scales)
        windows = _CentredWindows(values, self.window, scales[channels])
        return Rows(windows.inputs, windows)
