"""Forecasts from earlier points of a long table, beside what then happened."""

from collections.abc import Sequence

import numpy as np

from randnet._data.inputs import Table
from randnet._data.timed.clock import Integers
from randnet._data.timed.long_table import LongTable
from randnet._estimators.forecasting.state import FittedForecaster


def beside_truth(
    model: FittedForecaster,
    table: LongTable,
    cutoffs: Integers,
    windows: int,
    known: Sequence[str],
    coverage: float,
    n_jobs: int | None,
) -> Table:
    """For so many horizons from each series' cutoff on, as far as it has rows on both sides."""
    layout, horizon = model._layout, model._engine.windowing.horizon
    assert layout is not None
    collection, size = table.collection(layout), layout.clock.size
    ends = -((collection.firsts - cutoffs) // size)[:, None] + horizon * np.arange(windows)
    series, turns = np.nonzero((ends > 0) & (ends < collection.lengths[:, None]))
    origins = series, ends[series, turns]
    steps = origins[1][:, None] + np.arange(horizon)
    places = collection.starts[series, None] + np.minimum(
        steps, collection.lengths[series, None] - 1
    )
    plans = layout.known(known), collection.covariates[places]
    found = model._engine.forecasts(model.model_, collection, coverage, n_jobs, origins, plans)

    rows, ahead = kept = np.nonzero(steps < collection.lengths[series, None])
    counts = collection.firsts[series[rows]] + size * steps[kept]
    times = {layout.time_col: counts, "cutoff": counts - size * (ahead + 1)}
    values = {layout.target_col: collection.values[places[kept]], "forecast": found.values[kept]}
    values |= {"low": found.low[kept], "high": found.high[kept]}
    return table.table(layout.clock, series[rows], times, values)
