"""A user's own code in a layer, which the core calls on blocks of rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from randnet._data.inputs import FloatArray
from randnet._runtime import core, warn


def name_of(function: Any) -> str:
    return str(getattr(function, "__name__", type(function).__name__))


def features_of(context: core.Context, feature_map: core.FeatureMap, rows: Any) -> FloatArray:
    """As a model learns from them."""
    return core.Features(feature_map, "float64").for_moments().transform(context, core.Rows(rows))


def check_row_by_row(name: str, features: Callable[[Any], FloatArray], rows: Any) -> None:
    """The core chooses the blocks, so a row's features must not depend on the rows beside it."""
    together = features(rows.copy())
    if np.abs(features(rows[:1].copy()) - together[:1]).max() > 1e-3 * np.abs(together).max():
        warn(
            f"{name} gives a row other values alone than among other rows, or is random. It is "
            "applied to a block of rows at a time, so the model's results will be unreliable."
        )
