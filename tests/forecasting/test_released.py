"""The model in format4/ is of release 0.4, and the table ends with its forecasts. Never write them
again: every release must give those.
"""

import pickle
from pathlib import Path

import pandas as pd
import pytest

import randnet

FOLDER = Path(__file__).with_name("format4")


@pytest.mark.parametrize("name", ["sales.randnet", "sales.pickle"])
def test_a_forecaster_of_a_long_table(name):
    path = FOLDER / name
    model = pickle.loads(path.read_bytes()) if "pickle" in name else randnet.load(path)
    table = pd.read_csv(FOLDER / "sales.csv", parse_dates=["ds"])
    past, future = table[table.low.isna()].drop(columns=["low", "high"]), table.dropna(subset="low")
    found = model.predict_interval(past, future=future.drop(columns=["y", "low", "high"]))
    pd.testing.assert_frame_equal(found, future[list(found)].reset_index(drop=True), rtol=1e-5)
    rows = model.model_._training.learned.rows
    model.partial_fit(future.drop(columns=["low", "high"]))
    assert model.model_._training.learned.rows == rows + len(future)
