"""One thread pool at a time: BLAS is held to one thread while the core's OpenMP threads work."""

import os
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache, partial
from typing import Any

from threadpoolctl import ThreadpoolController

from randnet._runtime import core
from randnet._runtime.progress import StageBars

# SciPy's OpenBLAS has work buffers for this many callers.
_MOST_THREADS = 64
# Multiply-adds below which neither BLAS nor OpenMP would start a thread.
_TINY_WORK = 250_000


@cache
def blas_libraries() -> list[Any]:
    """Finding the libraries takes milliseconds; the core has loaded the one that matters."""
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


class _BlasLimit:
    """The limit is process-wide, so the first caller in sets it and the last one out lifts it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders: set[object] = set()
        self._original: list[int] = []

    def _set(self, most: int | None) -> None:
        for library, original in zip(blas_libraries(), self._original, strict=True):
            library.set_num_threads(original if most is None else min(most, original))

    def hold(self, holder: object) -> bool:
        """Return whether BLAS really is on one thread."""
        with self._lock:
            if not self._holders:
                self._original = [library.num_threads or 1 for library in blas_libraries()]
            self._holders.add(holder)
            self._set(1)
            return all(library.num_threads == 1 for library in blas_libraries())

    def release(self, holder: object) -> None:
        with self._lock:
            if self._holders == {holder}:
                self._set(None)
            self._holders.discard(holder)

    def allow(self, threads: int, allowed: bool) -> None:
        with self._lock:
            self._set(threads if allowed and len(self._holders) == 1 else 1)

    def reset_after_fork(self) -> None:
        """The threads that held the limit do not exist in the child."""
        self._lock = threading.Lock()
        if self._holders:
            self._holders.clear()
            self._set(None)


_limit = _BlasLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_limit.reset_after_fork)


def resolve_threads(n_jobs: int | None) -> int:
    if n_jobs is None:
        return min(core.default_threads(), _MOST_THREADS)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cores = min(cores or 1, _MOST_THREADS)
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
            yield core.Context(threads, bars if verbose else None, partial(_limit.allow, threads))
    finally:
        _limit.release(holder)
