"""The wheels, and what each must show."""

import sys
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class System:
    conda: str  # conda-forge's name for it
    triple: str  # uv's
    cmake: str
    wheel: str  # the tag, before auditwheel
    suffix: str  # of an extension module; {} is the Python version without its dot


LINUX = System(
    "linux-64",
    "x86_64-manylinux_2_28",
    "Linux",
    "linux_x86_64",
    ".cpython-{}-x86_64-linux-gnu.so",
)
LINUX_ARM = System(
    "linux-aarch64",
    "aarch64-manylinux_2_28",
    "Linux",
    "linux_aarch64",
    ".cpython-{}-aarch64-linux-gnu.so",
)
WINDOWS = System("win-64", "x86_64-pc-windows-msvc", "Windows", "win_amd64", ".cp{}-win_amd64.pyd")
MACOS_ARM = System(
    "osx-arm64", "aarch64-apple-darwin", "Darwin", "macosx_13_0_arm64", ".cpython-{}-darwin.so"
)
MACOS_INTEL = System(
    "osx-64", "x86_64-apple-darwin", "Darwin", "macosx_13_0_x86_64", ".cpython-{}-darwin.so"
)

# Emulated floating point is over 100 times as slow. So qemu runs the core's tests and the stored
# models, less the largest solves. The NEON set holds the portable vector kernels too.
EMULATED_TESTS = (
    "tests/kernels/test_dispatch.py",
    "tests/kernels/test_integer_product.py",
    "tests/storage/test_old_files.py",
    "tests/storage/test_other_systems.py",
    "tests/table_layer/test_cells.py",
    "tests/table_layer/test_decimals.py",
    "tests/convolutions/test_twins.py",
    "tests/layer/test_features.py",
    "tests/moments",
    "tests/solver",
    "--deselect=tests/solver/test_dual.py",
    "-k",
    "not (baseline or subspace or digits or cvxpy or float_factor or 777)",
)
EMULATED_EXAMPLES = ("mixed_table", "forecast", "class_incremental", "series", "many_outputs")


@dataclass(frozen=True)
class Target:
    system: System
    python: str  # as in "3.14", or "3.14t" for the free-threaded build
    compiler: Literal["gcc", "clang", "clang-cl", "zig"]
    gcc: int = 14  # as in the manylinux_2_28 images
    dependencies: Literal["newest", "oldest"] = "newest"
    shows: tuple[str, ...] = ()  # patterns that show_config must print
    tests: tuple[str, ...] = ("tests",)
    examples: tuple[str, ...] = ()

    @property
    def version(self) -> str:
        return self.python.removesuffix("t")

    @property
    def abi(self) -> str:
        return self.python.replace(".", "")

    @property
    def can_run(self) -> bool:
        return self.system.cmake != "Darwin"


OPENMP, POOL = r"threads: \d+ \(OpenMP\)", r"threads: \d+ \(randnet's own pool\)"
# The slowest tests come first, so that the cores finish together.
TARGETS = {
    "linux-arm": Target(
        LINUX_ARM,
        "3.12",
        "gcc",
        shows=(OPENMP, "instruction set: neon"),
        tests=EMULATED_TESTS,
        examples=EMULATED_EXAMPLES,
    ),
    "windows": Target(WINDOWS, "3.13", "zig", shows=(POOL, "on Windows")),
    "linux-oldest": Target(LINUX, "3.11", "gcc", gcc=11, dependencies="oldest", shows=(OPENMP,)),
    "linux-newest": Target(LINUX, "3.14", "gcc", shows=(OPENMP,)),
    "linux-free-threaded": Target(LINUX, "3.14t", "gcc", shows=(OPENMP, "free-threaded")),
    "linux-clang": Target(LINUX, "3.12", "clang", shows=(POOL, "compiler: Clang")),
    "macos-arm": Target(MACOS_ARM, "3.13", "zig"),
    "macos-intel": Target(MACOS_INTEL, "3.13", "zig"),
}
# Built only when named. The first needs Microsoft's headers and libraries, in WINSYSROOT.
ON_REQUEST = {
    "windows-clang-cl": Target(WINDOWS, "3.13", "clang-cl", shows=(POOL, "on Windows")),
    "linux": Target(LINUX, "{}.{}{}".format(*sys.version_info[:2], sys.abiflags), "gcc"),
}
