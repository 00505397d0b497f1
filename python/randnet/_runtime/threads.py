"""One thread pool at a time: BLAS is held to one thread while the core's threads work."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from threadpoolctl import OpenBLASController

from randnet._runtime import after_fork, core
from randnet._runtime.blas import blas_libraries
from randnet._runtime.pool import available_cores, default_threads
from randnet._runtime.progress import StageBars

# SciPy's OpenBLAS has work buffers for this many callers.
_MOST_THREADS = 64
# Multiply-adds below which neither BLAS nor the core would start a thread.
_TINY_WORK = 250_000


def _is_per_thread(library: Any) -> bool:
    return library.internal_api == "mkl" or getattr(library, "threading_layer", "") == "openmp"


def _set_threads(limits: dict[Any, int], most: int | None) -> None:
    for library, original in limits.items():
        library.set_num_threads(original if most is None else min(most, original))
    # Until it is told this, threadpoolctl ignores every other thread that sets OpenBLAS's limit.
    OpenBLASController.clear_controlling_thread()


class _BlasLimit:
    """The first caller in sets a limit that is process-wide, and the last one out lifts it.

    Each caller sets and lifts its own for a library that has one for each thread.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._shared: dict[Any, int] = {}  # the original limits
        self._holders: dict[object, dict[Any, int]] = {}

    def hold(self, holder: object) -> bool:
        """Return whether BLAS really is on one thread."""
        with self._lock:
            now = {library: library.num_threads or 1 for library in blas_libraries()}
            own = {library: now.pop(library) for library in filter(_is_per_thread, list(now))}
            if not self._holders:
                self._shared = now
            self._holders[holder] = own
            _set_threads(self._shared | own, 1)
            return all(library.num_threads == 1 for library in blas_libraries())

    def release(self, holder: object) -> None:
        with self._lock:
            if (own := self._holders.pop(holder, None)) is not None:
                _set_threads(own if self._holders else self._shared | own, None)

    def allow(self, holder: object, threads: int, allowed: bool) -> None:
        with self._lock:
            most = threads if allowed and len(self._holders) == 1 else 1
            _set_threads(self._shared | self._holders[holder], most)

    def reset_after_fork(self) -> None:
        """The threads that held the limit do not exist in the child."""
        self._lock = threading.Lock()
        if self._holders:
            self._holders.clear()
            _set_threads(self._shared, None)


_limit = _BlasLimit()
after_fork(_limit.reset_after_fork)


def resolve_threads(n_jobs: int | None) -> int:
    if n_jobs is None:
        return min(default_threads(), _MOST_THREADS)
    cores = min(available_cores(), _MOST_THREADS)
    return max(cores + 1 + n_jobs, 1) if n_jobs < 0 else min(n_jobs, cores)


@contextmanager
def computing(
    n_jobs: int | None = None, verbose: bool | int = False, work: float = float("inf")
) -> Iterator[core.Context]:
    """The context for calls into the core. `work` is in multiply-adds, where it may be tiny."""
    if work < _TINY_WORK:
        yield core.Context(1)
        return
    threads = resolve_threads(n_jobs)
    holder = object()
    try:
        if not _limit.hold(holder):
            threads = 1  # BLAS keeps its threads, so it gets the cores to itself
        with closing(StageBars()) as bars:
            yield core.Context(
                threads, bars if verbose else None, partial(_limit.allow, holder, threads)
            )
    finally:
        _limit.release(holder)
