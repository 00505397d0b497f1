from collections.abc import Sequence

from randnet._core import Context, Rows, _Floats

HIGHEST_ORDER: int

class SmoothUnits:
    def __init__(
        self, offset: _Floats, scale: _Floats, weights: _Floats, bias: _Floats, activation: str, /
    ) -> None: ...

class LinearEquation:
    def __init__(
        self,
        points: _Floats,
        terms: Sequence[Sequence[int]],
        coefficients: _Floats,
        right_sides: _Floats,
        /,
    ) -> None: ...

def is_smooth(activation: str, /) -> bool: ...
def derivatives(
    context: Context,
    units: SmoothUnits,
    x: Rows,
    wanted: Sequence[Sequence[int]],
    readout: _Floats,
    /,
) -> _Floats: ...
def solve_collocation(
    context: Context, units: SmoothUnits, equations: Sequence[LinearEquation], outputs: int, /
) -> _Floats: ...
