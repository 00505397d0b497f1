"""Experiments on a model: leave-one-out, calibration, repeated draws and local search."""

from randnet.study._calibration import Calibration, calibrate
from randnet.study._comparison import Comparison, compare
from randnet.study._leave_one_out import LeaveOneOut, leave_one_out
from randnet.study._local_search import LocalSearch, local_search

__all__ = [
    "Calibration",
    "Comparison",
    "LeaveOneOut",
    "LocalSearch",
    "calibrate",
    "compare",
    "leave_one_out",
    "local_search",
]
