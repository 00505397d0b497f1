"""A made-up table with every kind of column, whose target depends on some of them."""

from functools import cache

import numpy as np
import pandas as pd

from randnet import ELMClassifier, ELMRegressor

TOWN_EFFECTS = np.random.default_rng(1).normal(size=150)
NOISE = 0.3


def mixed(rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    towns, size = rng.integers(150, size=rows), rng.normal(size=rows)
    table = pd.DataFrame(
        {
            "colour": rng.choice(["red", "green", "blue", 'it\'s "é" */'], rows),
            "size": np.where(rng.random(rows) < 0.1, np.nan, size),
            "income": np.exp(4 * rng.normal(size=rows)),
            "town": [f"town {town}" for town in towns],
            "member": rng.random(rows) < 0.4,
            "when": np.datetime64("2024-01-01", "us")
            + rng.integers(10_000, size=rows).astype("m8[h]"),
            "visits": rng.poisson(3, rows),
            "constant": 7.0,
            "id": [f"{seed}/{row}" for row in range(rows)],
        }
    )
    y = (
        (table.colour == "red") * np.nan_to_num(table["size"])
        + 2 * table["size"].isna()
        + (table.income > 1)
        + TOWN_EFFECTS[towns] / 2
        + (table.when.dt.day_of_week >= 5)
        + NOISE * rng.normal(size=rows)
    )
    table["colour"] = table.colour.mask(rng.random(rows) < 0.02)
    return table, y.to_numpy()


def regressor(**parameters):
    return ELMRegressor(**{"n_hidden": 150, "layer": "table", "random_state": 0, **parameters})


def classifier(**parameters):
    return ELMClassifier(**{"n_hidden": 150, "layer": "table", "random_state": 0, **parameters})


@cache
def fitted(task="values"):
    table, y = mixed()
    if task == "values":
        return regressor().fit(table, y)
    return classifier().fit(table, np.array(["low", "middle", "high"])[np.digitize(y, [0.5, 1.5])])


def awkward_rows():
    """New rows, with new levels, gaps where there were none, and values far out of range."""
    table = mixed(200, seed=5)[0].astype({"visits": float})
    table.loc[:9, "town"] = "nowhere"
    table.loc[10:19, ["town", "income", "when", "visits"]] = None
    table.loc[20:23, "income"] = [np.inf, -np.inf, 1e30, -5]
    table.loc[24, "when"] = pd.Timestamp("1950-03-01")
    return table
