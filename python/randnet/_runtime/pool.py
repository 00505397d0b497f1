"""How many threads the core may use: OpenMP's limits or, in a build without it, the pool's."""

import os
import threading

import threadpoolctl

from randnet._runtime import GRANTED_CORES, core

HAS_OPENMP = core.openmp_limits() is not None
# As OpenMP's, a limit holds for the thread that set it.
_limits = threading.local()


def available_cores() -> int:
    return openmp.cores if (openmp := core.openmp_limits()) else GRANTED_CORES


def default_threads() -> int:
    # joblib and Dask set this in their workers. OpenMP reads it as a list, one for each nesting.
    text = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    wanted = int(text) if text.isdecimal() else 0
    if openmp := core.openmp_limits():
        # Left alone, OpenMP counts the machine's cores, whatever share a container has of them.
        is_unset = not wanted and openmp.threads == openmp.cores
        return min(openmp.threads, GRANTED_CORES) if is_unset else openmp.threads
    return int(getattr(_limits, "threads", 0)) or wanted or GRANTED_CORES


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
