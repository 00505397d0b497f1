from collections.abc import Sequence

from randnet._core import Context, Dataset, Features, Request, Rows, _Floats

def leave_each_out(
    context: Context, features: Features, data: Dataset, request: Request, alpha: float, /
) -> tuple[_Floats, _Floats]: ...

class NestedWidths:
    def __init__(self, context: Context, data: Dataset, request: Request, /) -> None: ...
    def by_width(
        self, context: Context, features: Rows, widths: Sequence[int], alpha: float, /
    ) -> _Floats: ...
    def by_alpha(
        self, context: Context, features: Rows, width: int, alphas: Sequence[float], /
    ) -> _Floats: ...
    def strong_alpha(self, context: Context, width: int, /) -> float: ...
