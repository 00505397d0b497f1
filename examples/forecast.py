"""Forecasts the Pacific's surface temperature a year ahead, and writes forecast.png.

The data are NOAA's monthly means for the Niño 1+2 region, 1950 to 2010, as statsmodels ships them.
"""

import matplotlib.pyplot as plt
import pandas as pd
from statsmodels.datasets import elnino

from randnet import Forecaster, plot

degrees = elnino.load().data.drop(columns="YEAR").to_numpy().ravel()
sea = pd.DataFrame({"ds": pd.date_range("1950", periods=len(degrees), freq="MS"), "y": degrees})
model = Forecaster(horizon=12, random_state=0)

tested = model.backtest(sea, n_windows=16)
print(f"Mean error over the last 16 years: {(tested.forecast - tested.y).abs().mean():.2f} °C")
print(f"Repeating the last twelve months: {sea.y.diff(12)[-len(tested) :].abs().mean():.2f} °C")
print(f"Inside the 90% intervals: {tested.y.between(tested.low, tested.high).mean():.0%}")

past, last_year = sea[:-12], sea[-12:]
print(model.fit(past).predict_interval(past).round({"y": 1, "low": 1, "high": 1}))
ax = plot.forecast(model, past, ax=plt.subplots(figsize=(7, 3), layout="tight")[1])
ax.plot(last_year.ds, last_year.y, ".", color="C1", label="2010")
ax.set(xlabel="", ylabel="°C")
ax.legend(loc="upper left", ncols=4, fontsize=8)
plt.savefig("forecast.png", dpi=90)
