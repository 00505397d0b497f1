"""Pictures of models and their predictions. They need the `plot` extra.

Each function draws on `ax`, or on a new figure, and returns the axes.
"""

from randnet.plot._columns import contributions, importances, waterfall
from randnet.plot._fits import (
    alpha_calibration,
    alpha_path,
    convergence,
    intervals,
    lcurve,
    width_calibration,
)
from randnet.plot._forecasts import forecast

__all__ = [
    "alpha_calibration",
    "alpha_path",
    "contributions",
    "convergence",
    "forecast",
    "importances",
    "intervals",
    "lcurve",
    "waterfall",
    "width_calibration",
]
