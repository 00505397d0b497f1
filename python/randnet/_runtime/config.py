"""What this installation runs on."""

import platform
from importlib.metadata import version

from randnet._runtime import core, usable_isas
from randnet._runtime.threads import blas_libraries, resolve_threads

__version__ = "0.3.0"


def show_config() -> None:
    """Print the kernels in use, the BLAS libraries and the number of threads."""
    blas = [
        f"{library.internal_api} {library.version} ({library.num_threads} threads)"
        for library in blas_libraries()
    ]
    kernels = core.instruction_set()
    fast = {"int8": kernels.has_fast_int8, "int16": kernels.has_fast_int16}
    integers = " and ".join(name for name, is_fast in fast.items() if is_fast) or "no integers"
    lines = {
        "randnet": __version__,
        "instruction set": f"{kernels.name} (usable here: {', '.join(usable_isas())})",
        "kernels": f"{kernels.title}; precision='auto' may use {integers}",
        "Eigen": core.eigen_version,
        "BLAS": "SciPy's; loaded: " + ("; ".join(blas) or "none that threadpoolctl knows"),
        "threads": f"{resolve_threads(None)} (OpenMP)",
        "Python": f"{platform.python_version()} on {platform.system()} {platform.machine()}",
        **{name: version(name) for name in ("numpy", "scipy", "scikit-learn")},
    }
    for name, value in lines.items():
        print(f"{name:>15}: {value}")
