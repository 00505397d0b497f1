from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from randnet._core import Context, _Floats

class Collection:
    def __init__(
        self,
        values: _Floats,
        starts: NDArray[Any],
        covariates: NDArray[Any],
        are_signed: NDArray[np.bool_],
        /,
    ) -> None: ...

class WindowPlan:
    def __init__(
        self, window: int, horizon: int, seasons: Sequence[int], pooled: _Floats, /
    ) -> None: ...
    inputs: int

class Windows:
    inputs: NDArray[np.float32]
    targets: _Floats
    scales: _Floats
    had_outliers: NDArray[np.bool_]
    def forecasts(self, outputs: _Floats, /) -> _Floats: ...

def make_windows(
    context: Context,
    plan: WindowPlan,
    collection: Collection,
    origins: Sequence[int],
    known: NDArray[np.bool_],
    /,
) -> Windows: ...
def pooled_changes(
    context: Context, plan: WindowPlan, collection: Collection, origins: Sequence[int], /
) -> _Floats: ...
def find_seasons(context: Context, collection: Collection, longest: int, /) -> list[int]: ...
def working_targets(targets: _Floats, predictions: _Floats, /) -> tuple[_Floats, _Floats]: ...
def best_share(targets: _Floats, predictions: _Floats, /) -> float: ...
def width_table(residuals: _Floats, independent: float, /) -> _Floats: ...
def widths_at(table: _Floats, coverage: float, /) -> _Floats: ...
