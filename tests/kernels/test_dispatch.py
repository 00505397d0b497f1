"""Every system must find the kernels that its CPU runs. NumPy's own detection is the witness."""

import platform
import sys
from importlib import import_module

import numpy as np

from randnet._runtime import usable_isas

NEEDS = {
    "v3": "AVX2 FMA3",
    "v4": "AVX2 FMA3 AVX512F AVX512BW AVX512DQ AVX512VL",
    "v4-vnni": "AVX2 FMA3 AVX512F AVX512BW AVX512DQ AVX512VL AVX512VNNI",
    "neon": "ASIMDDP",
}
# NumPy does not know these, but Linux does.
LINUX_NEEDS = {"v3-vnni": {"avx_vnni"}, "v4-amx": {"amx_tile", "amx_int8"}}


def test_the_cpus_best_kernels_are_found():
    core = "_core" if np.lib.NumpyVersion(np.__version__) >= "2.0.0" else "core"
    has = import_module(f"numpy.{core}._multiarray_umath").__cpu_features__
    expected = {name for name, needs in NEEDS.items() if all(map(has.get, needs.split()))}
    assert set(usable_isas()) & NEEDS.keys() == expected
    if sys.platform == "linux" and platform.machine() == "x86_64":
        with open("/proc/cpuinfo", encoding="ascii") as lines:
            flags = set(next(line for line in lines if line.startswith("flags")).split())
        expected = {name for name, needs in LINUX_NEEDS.items() if needs <= flags}
        assert set(usable_isas()) & LINUX_NEEDS.keys() == expected
