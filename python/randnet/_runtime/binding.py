"""Under OMP_PROC_BIND, the first OpenMP library to load binds the main thread to one core.

That is scikit-learn's own copy, and the core's threads would then take that core for the machine.
"""

import ctypes
import os

import sklearn  # noqa: F401 - now, since its OpenMP would bind the thread again later
from threadpoolctl import ThreadpoolController


def release_main_thread() -> None:
    """To the cores that the loaded libraries found. The next to load binds it again."""
    cores: set[int] = set()
    for library in ThreadpoolController().select(user_api="openmp").lib_controllers:
        openmp = library.dynlib
        for place in range(openmp.omp_get_num_places()):
            numbers = (ctypes.c_int * openmp.omp_get_place_num_procs(place))()
            openmp.omp_get_place_proc_ids(place, numbers)
            cores.update(numbers)
    if cores:
        os.sched_setaffinity(0, cores)
