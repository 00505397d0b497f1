"""Made-up shops, whose sales follow the weekday and promotions."""

from functools import cache

import numpy as np
import pandas as pd

from randnet import Forecaster

HORIZON, NOISE = 7, 0.05


def shops(count=12, days=150, seed=0):
    rng = np.random.default_rng(seed)
    parts = []
    for k in range(count):
        times = pd.date_range(end="2024-06-30", periods=days - 3 * k)
        promo = rng.random(len(times)) < 0.2
        mean = 10 ** rng.uniform(0, 4) * (1 + 0.5 * (times.day_of_week > 4)) * (1 + promo)
        y = mean * (1 + NOISE * rng.normal(size=len(times)))
        columns = {"unique_id": f"shop {seed}{k:02}", "ds": times, "y": y, "promo": promo}
        parts.append(pd.DataFrame(columns | {"region": "NS"[k % 2]}))
    return pd.concat(parts, ignore_index=True)


def parted(table):
    is_past = table.ds <= table.ds.max() - pd.Timedelta(days=HORIZON)
    return table[is_past], table[~is_past].reset_index(drop=True)


def model(**parameters):
    return Forecaster(**{"horizon": HORIZON, "n_hidden": 32, "random_state": 0, **parameters})


@cache
def fitted():
    return model().fit(parted(shops())[0])


def error(found, truth):
    return np.mean(np.abs(np.asarray(found["y"]) / truth.y.to_numpy() - 1))
