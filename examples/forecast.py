"""Forecasts the Pacific's surface temperature a year ahead, and writes forecast.png.

The data are NOAA's monthly means for the Niño 1+2 region, 1950 to 2010, as statsmodels ships them.
"""

import matplotlib.pyplot as plt
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from statsmodels.datasets import elnino

from randnet import Forecaster, plot

months = elnino.load().data.drop(columns="YEAR").to_numpy().ravel()
window, horizon, training = 36, 12, 45 * 12
model = Forecaster(window, horizon, random_state=0).fit(months[:training])

cases = sliding_window_view(months[training - window :], window + horizon)[:, :, None]
past, future = cases[:, :window], cases[:, window:]
low, high = model.predict_interval(past)
print(f"Mean error over 16 later years: {np.abs(model.predict(past) - future).mean():.2f} °C")
print(f"Repeating the last twelve months: {np.abs(past[:, -12:] - future).mean():.2f} °C")
print(f"Inside the 90% intervals: {np.mean((low <= future) & (future <= high)):.0%}")

ax = plot.forecast(model, months[:-horizon], ax=plt.subplots(figsize=(7, 3), layout="tight")[1])
ax.plot(np.arange(1, horizon + 1), months[-horizon:], ".", color="C1", label="2010")
ax.set_ylabel("°C")
ax.legend(loc="upper left", ncols=4, fontsize=8)
plt.savefig("forecast.png", dpi=90)
