"""Randomized neural networks: a random hidden layer, and a readout that is solved for."""

from randnet._config import __version__, show_config
from randnet._elm import ELMClassifier, ELMRegressor
from randnet._layer import RandomLayer
from randnet._merge import merge
from randnet._readout_estimators import ReadoutClassifier, ReadoutRegressor

__all__ = [
    "ELMClassifier",
    "ELMRegressor",
    "RandomLayer",
    "ReadoutClassifier",
    "ReadoutRegressor",
    "__version__",
    "merge",
    "show_config",
]
