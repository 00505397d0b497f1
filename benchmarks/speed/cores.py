"""A model of a fit's time on more cores than this machine has. It leaves out memory's limits."""

import heapq
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

from randnet._runtime import core, threads


@dataclass(frozen=True)
class Scaling:
    serial_share: float  # of the time on one core, which is outside all parallel loops
    speedup: float
    speedup_of_loops: float  # which their longest tasks limit


def _finish(tasks: list[float], cores: int) -> float:
    """When a loop ends, if each free core takes the next task."""
    ends = [0.0] * cores
    for seconds in tasks:
        heapq.heapreplace(ends, ends[0] + seconds)
    return max(ends)


def model_cores(run: Callable[[], Any], cores: int) -> Scaling:
    """Runs on one thread the tasks that `cores` would share. A LAPACK call counts as serial."""
    loops: list[list[float]] = []
    make = core.Context
    with (
        patch.object(threads, "resolve_threads", lambda _: cores),
        patch.object(core, "Context", lambda count, *_: make(count, account=loops.append)),
    ):
        start = time.perf_counter()
        run()
        whole = time.perf_counter() - start
    work, shared = sum(map(sum, loops)), sum(_finish(tasks, cores) for tasks in loops)
    return Scaling(1 - work / whole, whole / (whole - work + shared), work / shared)
