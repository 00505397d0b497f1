"""The plot of a forecast."""

from typing import TYPE_CHECKING, Any

import numpy as np

from randnet._data.timed.long_table import LongTable
from randnet._estimators.forecasting.forecaster import Forecaster
from randnet.plot._axes import axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STEPS_SHOWN = 96


def forecast(
    model: Forecaster,
    history: Any,
    *,
    channel: int = 0,
    series: Any = None,
    future: Any = None,
    coverage: float = 0.9,
    ax: "Axes | None" = None,
) -> "Axes":
    """Plot the last steps of one series, and its forecast with an interval.

    Of a long table, it shows the one whose ID is `series`, or else the first, against its times.
    `future` is as in `predict`. Of an array or a list, it shows `channel`, and the first step of
    the forecast is at 1.
    """
    if not isinstance(model, Forecaster) or len(getattr(history, "shape", ())) > 2:
        raise TypeError("forecast takes a Forecaster and one history.")
    collection, found, table = model._forecasts(history, future, coverage)
    if series is not None and str(series) not in collection.names:
        raise ValueError(f"history has no series {series!r}; it has {collection.names[:10]}.")
    k = range(len(collection))[channel] if series is None else collection.names.index(str(series))
    middle, low, high = (part[k] for part in found)
    shown = min(model.window_, max(_STEPS_SHOWN, 4 * len(middle)))
    past = collection.values[collection.starts[k] : collection.starts[k + 1]][-shown:]
    times, label = np.arange(1 - len(past), 1 + len(middle)), "steps ahead"
    if isinstance(table, LongTable) and (clock := model._clock):
        counts, label = (
            collection.ends(clock.size)[k] + clock.size * (times - 1),
            table.keys.time_col,
        )
        times = np.array(table.times(clock, counts, np.full(len(counts), k)).to_list())
    ax, ahead = axes(ax), times[len(past) :]
    ax.plot(times[: len(past)], past, color="0.3", label="history")
    ax.plot(ahead, middle, color="C0", label="forecast")
    ax.fill_between(ahead, low, high, color="C0", alpha=0.2, label=f"{coverage:.0%} interval")
    ax.set_xlabel(label, parse_math=False)
    ax.legend()
    return ax
