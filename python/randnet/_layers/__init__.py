"""The table of the kinds of layer: the package exports these, and files may name them."""

from randnet._layers.random import RandomLayer

__all__ = ["RandomLayer"]


def layer_kinds() -> dict[str, type]:
    return {name: globals()[name] for name in __all__}
