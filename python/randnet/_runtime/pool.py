"""How many threads the core may use: OpenMP's limits or, in a build without it, the pool's."""

import os
import threading
from functools import cache

import joblib
import threadpoolctl

from randnet._runtime import core

HAS_OPENMP = core.openmp_limits() is not None
# As OpenMP's, a limit holds for the thread that set it.
_limits = threading.local()


def available_cores() -> int:
    return openmp.cores if (openmp := core.openmp_limits()) else _pool_cores()


def default_threads() -> int:
    if openmp := core.openmp_limits():
        return openmp.threads
    if limit := getattr(_limits, "threads", None):
        return int(limit)
    # joblib and Dask set this in their workers. OpenMP reads it as a list, one for each nesting.
    wanted = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(wanted) if wanted.isdecimal() and int(wanted) > 0 else _pool_cores()


@cache
def _pool_cores() -> int:
    return int(joblib.cpu_count())


class _PoolController(threadpoolctl.LibController):
    user_api = internal_api = "randnet"
    filename_prefixes = ("_core.",)
    check_symbols = ("randnet_thread_pool",)

    def get_num_threads(self) -> int:
        return default_threads()

    def set_num_threads(self, num_threads: int) -> None:
        _limits.threads = max(num_threads, 1)

    def get_version(self) -> None:
        return None


if not HAS_OPENMP:
    threadpoolctl.register(_PoolController)
