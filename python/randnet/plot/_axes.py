"""What every picture begins with."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def axes(ax: "Axes | None") -> "Axes":
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("randnet.plot needs Matplotlib: pip install 'randnet[plot]'.") from error
    return pyplot.figure(layout="constrained").add_subplot()


def require(given: Any, kind: type, need: str) -> None:
    if not isinstance(given, kind):
        raise TypeError(f"{need}, but got a {type(given).__name__}.")
