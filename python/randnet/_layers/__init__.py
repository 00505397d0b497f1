"""The table of the kinds of layer: the package exports these, and files may name them."""

from randnet._layers.image import ImageLayer
from randnet._layers.layer import Layer
from randnet._layers.random import RandomLayer
from randnet._layers.series import SeriesLayer
from randnet._layers.table import TableLayer

__all__ = ["ImageLayer", "RandomLayer", "SeriesLayer", "TableLayer"]

# What `layer=` takes in place of an unfitted layer.
LAYER_WORDS: dict[str, type[Layer]] = {
    "table": TableLayer,
    "series": SeriesLayer,
    "image": ImageLayer,
}


def layer_kinds() -> dict[str, type]:
    return {name: globals()[name] for name in __all__}
