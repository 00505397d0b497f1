"""The table of the kinds of layer: the package exports these, and files may name them."""

from randnet._layers.chain import LayerChain
from randnet._layers.image import ImageLayer
from randnet._layers.random import RandomLayer
from randnet._layers.series import SeriesLayer
from randnet._layers.table import TableLayer
from randnet._layers.transformer import TransformerLayer
from randnet._layers.union import LayerUnion

__all__ = [
    "ImageLayer",
    "LayerChain",
    "LayerUnion",
    "RandomLayer",
    "SeriesLayer",
    "TableLayer",
    "TransformerLayer",
]


def layer_kinds() -> dict[str, type]:
    return {name: globals()[name] for name in __all__}
