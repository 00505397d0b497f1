from typing import Any

from randnet._core import Context, Dataset, Features, Rows, _Floats, _Indices

class HingeFit:
    dual: _Floats
    primal: _Floats
    gamma: float
    violation: float
    rounding: float
    rounds: int

def fit_hinge(
    context: Context,
    features: Features,
    data: Dataset,
    cost: float,
    linear: bool,
    gamma: float | None,
    tolerance: float,
    max_rounds: int,
    cache_bytes: float,
) -> HingeFit: ...
def hinge_bytes(
    context: Context, rows: int, width: int, classes: int, item: int, cache_bytes: float, /
) -> float: ...
def rbf_bytes(context: Context, rows: int, width: int, support: int, item: int, /) -> float: ...
def rbf_scores(
    context: Context, features: Features, support: Rows, dual: _Floats, gamma: float, x: Rows, /
) -> _Floats: ...
def coding_bytes(
    context: Context, atoms: int, columns: int, rows: int, max_steps: int, /
) -> float: ...
def unit_rows(x: Rows, /) -> _Floats: ...
def class_residuals(
    context: Context,
    atoms: Any,  # an array or a CSR matrix
    labels: _Indices,
    classes: int,
    x: Rows,
    alpha: float,
    max_steps: int,
    /,
) -> tuple[_Floats, _Floats]: ...
