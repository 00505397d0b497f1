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
    "solvers": [
        f"cpp/{folder}"
        for folder in (
            "system",
            "solver",
            "losses",
            "splits",
            "validation",
            "search",
            "calibration",
            "fit",
            "rivals",
            "study",
        )
    ],
    "row_stages": ["cpp/support", "cpp/data", "cpp/features", "cpp/moments", "cpp/readout"],
    "forecasts_and_equations": ["cpp/forecast", "cpp/equations"],
}
# These are read one by one, each with the instructions that any of its kind may use.
KERNELS = [*sorted((ROOT / "cpp/kernels").glob("*.cpp")), *sorted((ROOT / "tests").rglob("*.cpp"))]
IS_X86 = os.uname().machine == "x86_64"
KERNEL_FLAGS = ["-march=sapphirerapids"] if IS_X86 else ["-march=armv8.2-a+dotprod+i8mm"]


def flags() -> list[str]:
    compiler = [os.environ.get("CXX", "g++"), "-print-file-name=include"]
    openmp = subprocess.run(compiler, capture_output=True, text=True, check=True).stdout.strip()
    eigen = distribution("eigency").locate_file("eigency/eigen")
    libraries = [eigen, pybind11.get_include(), sysconfig.get_path("include")]
    return [
        "-std=c++20",
        "-fopenmp",
        f"-I{ROOT / 'cpp'}",
        *(f"-isystem{folder}" for folder in libraries),
        f"-idirafter{openmp}",
        "-D__malloc__(...)=__malloc__",  # GCC's omp.h gives it arguments that Clang refuses
        "-DEIGEN_DONT_PARALLELIZE",
        '-DRANDNET_OPENBLAS=""',
        '-DRANDNET_COMPILER=""',
    ]


def unit_of(name: str) -> Path:
    unit = ROOT / "build" / "tidy" / f"{name}.cpp"
    unit.parent.mkdir(parents=True, exist_ok=True)
    sources = [path for folder in UNITS[name] for path in sorted((ROOT / folder).rglob("*.cpp"))]
    unit.write_text("".join(f'#include "{path}"  // NOLINT\n' for path in sources))
    return unit


def tidy(source: Path) -> int:
    command: list[str | Path] = [Path(sys.executable).with_name("clang-tidy"), "--quiet", source]
    extra = KERNEL_FLAGS if source in KERNELS else []
    if source.stem in ("neon", "i8mm") and IS_X86:
        extra = ["--target=aarch64-linux-gnu", "-march=armv8.2-a+dotprod+i8mm"]
    elif source.stem.startswith(("avx", "amx")) and not IS_X86:
        return 0
    return subprocess.run([*command, "--", *flags(), *extra], check=False).returncode


if __name__ == "__main__":
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        sys.exit(any(list(pool.map(tidy, [*map(unit_of, UNITS), *KERNELS]))))
