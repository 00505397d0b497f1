"""Randomized neural networks: a random hidden layer, and a readout that is solved for."""

from importlib import import_module as _import_module

from randnet import _layers
from randnet._equations.solve import solve_equations
from randnet._estimators.elm import ELMClassifier, ELMRegressor
from randnet._estimators.forecasting.forecaster import Forecaster
from randnet._estimators.merge import merge
from randnet._estimators.readout import ReadoutClassifier, ReadoutRegressor
from randnet._estimators.sparse_elm import SparseELMClassifier
from randnet._estimators.src import SRCClassifier
from randnet._io import pickles as _pickles
from randnet._io.export import to_c, to_onnx, to_torch
from randnet._io.storage import load, save
from randnet._layers import *  # noqa: F403
from randnet._runtime.config import __version__, show_config

__all__ = [
    "ELMClassifier",
    "ELMRegressor",
    "Forecaster",
    "ReadoutClassifier",
    "ReadoutRegressor",
    "SRCClassifier",
    "SparseELMClassifier",
    "__version__",
    "load",
    "merge",
    "save",
    "show_config",
    "solve_equations",
    "to_c",
    "to_onnx",
    "to_torch",
]
__all__ += _layers.__all__

_pickles.install(*map(globals().get, __all__))


def __getattr__(name: str) -> object:
    """Submodules load on first use, since some need optional packages."""
    if name in ("dask", "plot", "reference", "study"):
        return _import_module(f"randnet.{name}")
    raise AttributeError(f"module 'randnet' has no attribute {name!r}")
