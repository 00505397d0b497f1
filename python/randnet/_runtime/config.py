"""What this installation runs on."""

import platform
import sysconfig
from importlib.metadata import version

from randnet._runtime import core, usable_isas
from randnet._runtime.blas import blas_libraries, is_accelerate
from randnet._runtime.pool import HAS_OPENMP
from randnet._runtime.threads import resolve_threads

__version__ = "0.4.0"


def show_config() -> None:
    """Print the kernels in use, the BLAS libraries and the number of threads."""
    blas = [
        f"{library.internal_api} {library.version} ({library.num_threads} threads)"
        for library in blas_libraries()
    ]
    if is_accelerate():
        blas.insert(0, "Accelerate (its own threads)")
    kernels = core.instruction_set()
    pool = "OpenMP" if HAS_OPENMP else "randnet's own pool"
    python = platform.python_version()
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        python += " (free-threaded)"
    fast = {"int8": core.has_fast_int8(), "int16": core.has_fast_int16()}
    integers = " and ".join(name for name, is_fast in fast.items() if is_fast) or "no integers"
    lines = {
        "randnet": __version__,
        "instruction set": f"{kernels.name} (usable here: {', '.join(usable_isas())})",
        "kernels": f"{kernels.title}; precision='auto' may use {integers}",
        "compiler": core.compiler,
        "Eigen": core.eigen_version,
        "BLAS": "SciPy's; loaded: " + ("; ".join(blas) or "none that threadpoolctl knows"),
        "threads": f"{resolve_threads(None)} ({pool})",
        "Python": f"{python} on {platform.system()} {platform.machine()}",
        **{name: version(name) for name in ("numpy", "scipy", "scikit-learn")},
    }
    for name, value in lines.items():
        print(f"{name:>15}: {value}")
