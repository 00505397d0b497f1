"""Randomized neural networks: a random hidden layer, and a readout that is solved for."""

from importlib import import_module as _import_module

from randnet._config import __version__, show_config
from randnet._elm import ELMClassifier, ELMRegressor
from randnet._export import to_c, to_onnx
from randnet._layer import RandomLayer
from randnet._merge import merge
from randnet._readout_estimators import ReadoutClassifier, ReadoutRegressor
from randnet._sparse_elm import SparseELMClassifier
from randnet._src import SRCClassifier
from randnet._storage import load, save

__all__ = [
    "ELMClassifier",
    "ELMRegressor",
    "RandomLayer",
    "ReadoutClassifier",
    "ReadoutRegressor",
    "SRCClassifier",
    "SparseELMClassifier",
    "__version__",
    "load",
    "merge",
    "save",
    "show_config",
    "to_c",
    "to_onnx",
]


def __getattr__(name: str) -> object:
    """Submodules load on first use, since some need optional packages."""
    if name in ("dask", "plot", "reference", "study"):
        return _import_module(f"randnet.{name}")
    raise AttributeError(f"module 'randnet' has no attribute {name!r}")
