"""The Forecaster on whole collections of series, given only the horizon."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import gmean

from benchmarks.report import print_table
from benchmarks.speed.measure import interleave
from randnet import Forecaster

KEYS = ["unique_id", "ds"]
_FREQUENCIES = {"hourly": "h", "monthly": "MS"}


def periods(table: pd.DataFrame, facts: Any) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    """The history and the future of each test window."""
    left = table.groupby("unique_id", observed=True).cumcount(ascending=False) // facts.horizon
    return [(table[left > k], table[left == k]) for k in reversed(range(facts.windows))]


def ours(facts: Any, tests: list[Any]) -> list[pd.DataFrame]:
    model = Forecaster(horizon=facts.horizon, random_state=0).fit(tests[0][0])
    return [model.predict_interval(past, future=plans.drop(columns="y")) for past, plans in tests]


def mlforecast(facts: Any, tests: list[Any]) -> list[pd.DataFrame]:
    """As in its README, with lags that suit the season. It needs gaps to be filled."""
    from lightgbm import LGBMRegressor
    from mlforecast import MLForecast
    from mlforecast.lag_transforms import ExpandingMean, RollingMean
    from mlforecast.target_transforms import Differences

    def filled(table: pd.DataFrame) -> pd.DataFrame:
        has_gaps = table.isna().any(axis=None)
        groups = table.groupby("unique_id", observed=True)
        return table.fillna(groups.ffill()).fillna(groups.bfill()) if has_gaps else table

    first, season = tests[0][0], facts.season_length
    is_dated, lag = first.ds.dtype.kind == "M", facts.mase_season
    static = [name for name in ("store", "brand") if name in first]
    model = MLForecast(
        LGBMRegressor(verbosity=-1, n_jobs=-1),
        freq=_FREQUENCIES[facts.frequency] if is_dated else 1,
        lags=sorted({1, 2, 3, min(season, 24)} | ({48, 168} if season == 24 else set())),
        lag_transforms={1: [ExpandingMean()], lag: [RollingMean(max(lag, 4), min_samples=1)]},
        date_features=["hour", "dayofweek", "month"] if is_dated else [],
        target_transforms=[Differences([lag])],
        num_threads=2,
    ).fit(filled(first), static_features=static)
    found = []
    for past, future in tests:
        plans = filled(future.drop(columns=["y", *static]))
        more = {"X_df": plans.fillna(0)} if plans.shape[1] > len(KEYS) else {}
        more |= {} if past is first else {"new_df": filled(past)}
        found.append(model.predict(facts.horizon, **more).rename(columns={"LGBMRegressor": "y"}))
    return found


def score(facts: Any, tests: list[Any], forecasts: list[pd.DataFrame]) -> tuple[float, float]:
    """The MASE, and the share of the steps inside any intervals."""
    errors, inside = [], []
    for (past, future), found in zip(tests, forecasts, strict=True):
        both = future.merge(found, on=KEYS, suffixes=("", "_found"), validate="1:1").dropna(
            subset="y"
        )
        changes = past.groupby("unique_id", observed=True).y.diff(facts.mase_season).abs()
        scales = changes.groupby(past.unique_id, observed=True).mean()
        misses = (both.y - both.y_found).abs().groupby(both.unique_id, observed=True).mean()
        errors.append(misses / scales[scales > 0])
        inside.append(both.y.between(both.get("low", np.nan), both.get("high", np.nan)))
    return pd.concat(errors).mean(), pd.concat(inside).mean()


def run(folder: Path) -> None:
    index, rows = pd.read_csv(folder / "forecast" / "index.csv"), []
    for facts in index.itertuples():
        tests = periods(pd.read_parquet(folder / "forecast" / f"{facts.name}.parquet"), facts)
        runs: dict[str, Callable[[], Any]] = {
            one.__name__: partial(one, facts, tests) for one in (ours, mlforecast)
        }
        own, rival = interleave(runs, rounds=2).values()
        error, covered = score(facts, tests, own.result)
        errors = (
            error,
            facts.seasonal_naive,
            facts.ets_or_theta,
            score(facts, tests, rival.result)[0],
        )
        rows.append([*errors, facts.chronos2, 100 * covered, own.median, rival.median])
    found = np.array(rows)
    ratios = gmean(found[:, :5] / found[:, [1]])
    rows.append([*ratios, found[:, 5].mean(), *found[:, 6:].sum(axis=0)])
    header = ["MASE", "Forecaster", "Seasonal naive", "ETS or Theta", "mlforecast", "Chronos-2"]
    print_table(
        [*header, "Covered, %", "Seconds", "mlforecast's"],
        [
            [
                name,
                *(
                    "" if np.isnan(x) else f"{x:.{n}f}"
                    for x, n in zip(row, "33333122", strict=True)
                ),
            ]
            for name, row in zip([*index.name, "**all**"], rows, strict=True)
        ],
    )


def run_many() -> None:
    rng, rows = np.random.default_rng(0), []
    for count in (10_000, 100_000):
        days = pd.date_range("2024", periods=200)
        means = rng.lognormal(1, 1, (count, 1)) * (1 + 0.5 * (days.day_of_week > 4))
        table = pd.DataFrame(
            {
                "unique_id": np.array([f"item {k}" for k in range(count)], object).repeat(200),
                "ds": np.tile(days, count),
                "y": rng.poisson(means).ravel().astype(float),
            }
        )
        model = Forecaster(horizon=14, random_state=0)
        (timing,) = interleave(
            {"": lambda m=model, t=table: m.fit(t).predict(t)}, rounds=2
        ).values()
        rows.append([f"{count:,}", f"{timing.median:.1f}", f"{timing.megabytes:.0f}"])
    print_table(["Series of 200 days", "Seconds to fit and forecast", "Memory, MB"], rows)
