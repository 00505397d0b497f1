"""Runs clang-tidy on the C++ in a few large units, which parses Eigen once for each."""

import os
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import distribution
from pathlib import Path

import pybind11

ROOT = Path(__file__).resolve().parents[1]
UNITS = {
    "bindings": ["cpp/bindings", "benchmarks/micro"],
    "solvers": ["cpp/solver", "cpp/selection", "cpp/rivals", "cpp/study"],
    "kernels": [
        "cpp/support",
        "cpp/data",
        "cpp/kernels",
        "cpp/layer",
        "cpp/moments",
        "cpp/readout",
    ],
}


def flags() -> list[str]:
    compiler = [os.environ.get("CXX", "g++"), "-print-file-name=include"]
    openmp = subprocess.run(compiler, capture_output=True, text=True, check=True).stdout.strip()
    eigen = distribution("eigency").locate_file("eigency/eigen")
    libraries = [eigen, pybind11.get_include(), sysconfig.get_path("include")]
    return [
        "-std=c++20",
        f"-I{ROOT / 'cpp'}",
        *(f"-isystem{folder}" for folder in libraries),
        f"-idirafter{openmp}",
        "-D__malloc__(...)=__malloc__",  # GCC's omp.h gives it arguments that Clang refuses
        "-DEIGEN_DONT_PARALLELIZE",
        "-DRANDNET_MODULE=_core",
        '-DRANDNET_OPENBLAS=""',
        *(["-march=x86-64-v3"] if os.uname().machine == "x86_64" else []),
    ]


def tidy(name: str) -> int:
    unit = ROOT / "build" / "tidy" / f"{name}.cpp"
    unit.parent.mkdir(parents=True, exist_ok=True)
    sources = [path for folder in UNITS[name] for path in sorted((ROOT / folder).glob("*.cpp"))]
    unit.write_text("".join(f'#include "{path}"  // NOLINT\n' for path in sources))
    program = Path(sys.executable).with_name("clang-tidy")
    return subprocess.run([program, "--quiet", unit, "--", *flags()], check=False).returncode


if __name__ == "__main__":
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        sys.exit(any(list(pool.map(tidy, UNITS))))
