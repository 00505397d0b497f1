"""Interleaved timing, and peak memory."""

import ctypes
import gc
import re
import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Timing:
    seconds: list[float] = field(default_factory=list)
    megabytes: float = 0  # the peak, above what the process held before
    result: Any = None

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    def speedup_over(self, other: "Timing") -> float:
        """The median of the ratios within each round."""
        return statistics.median(b / a for a, b in zip(self.seconds, other.seconds, strict=True))


def _peak_megabytes(*, reset: bool) -> float:
    """Linux only; elsewhere NaN."""
    with suppress(OSError, AttributeError):
        if reset:
            ctypes.CDLL(None).malloc_trim(0)
            Path("/proc/self/clear_refs").write_text("5")
        return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 976.6
    return float("nan")


def interleave(runs: dict[str, Callable[[], Any]], rounds: int) -> dict[str, Timing]:
    """Run each once a round, so that a noisy machine slows them all alike."""
    timings = {name: Timing() for name in runs}
    for _ in range(rounds):
        for name, run in runs.items():
            timing = timings[name]
            timing.result = None
            gc.collect()
            time.sleep(0.15)  # lets the last run's threads stop spinning
            before, start = _peak_megabytes(reset=True), time.perf_counter()
            timing.result = run()
            timing.seconds.append(time.perf_counter() - start)
            timing.megabytes = max(_peak_megabytes(reset=False) - before, timing.megabytes)
    return timings
