"""A wheel for each target, from the source archive alone."""

import os
import re
import shutil
import sys
import tarfile
from pathlib import Path

from tools.platforms.targets import LINUX, LINUX_ARM, WINDOWS, Target
from tools.platforms.workshop import PROJECT, ROOT, UV, Workshop, oldest

_ZIG_TARGETS = {
    "win-64": "x86_64-windows-gnu",
    "osx-arm64": "aarch64-macos.13.0",
    "osx-64": "x86_64-macos.13.0",
}


def build_sdist(shop: Workshop) -> Path:
    shop.run(*UV, "build", "--sdist", "--clear", "--out-dir", shop.own, ROOT)
    return next(shop.own.glob("*.tar.gz"))


def unpack(shop: Workshop, sdist: Path) -> None:
    shutil.rmtree(shop.own / "source", ignore_errors=True)
    with tarfile.open(sdist) as archive:
        archive.extractall(shop.own, filter="data")
    (shop.own / sdist.name.removesuffix(".tar.gz")).rename(shop.own / "source")


def build_wheel(shop: Workshop, target: Target, optimised: bool = True) -> Path:
    for stale in ("cmake", "plain", "wheel"):
        shutil.rmtree(shop.own / stale, ignore_errors=True)
    defines = {"RANDNET_WERROR": "ON"} | _compiler(shop, target)
    settings: dict[str, str | Path] = {"build-dir": shop.own / "cmake"}
    if not optimised:
        settings["cmake.build-type"], defines["CMAKE_CXX_FLAGS_QUICK"] = "Quick", "-O0"
    if target.system is not LINUX:
        defines |= _foreign_python(shop, target)
        settings["wheel.tags"] = f"cp{target.abi}-cp{target.abi}-{target.system.wheel}"
    settings |= {f"cmake.define.{name}": value for name, value in defines.items()}
    is_repaired = target.compiler == "gcc"
    shop.run(
        *UV, "build", "--wheel", "--no-build-isolation", "--python", _builder(shop, target),
        *(f"-C{name}={value}" for name, value in settings.items()),
        "--out-dir", shop.own / ("plain" if is_repaired else "wheel"), shop.own / "source",
    )  # fmt: skip
    if is_repaired:
        _repair(shop, Path(defines["CMAKE_CXX_COMPILER"]))
    if target.system.cmake == "Darwin":
        _require_linked(shop)
    return next((shop.own / "wheel").glob("*.whl"))


def _require_linked(shop: Workshop) -> None:
    """A Mac module leaves any unknown symbol to its import, but only Python's will be there."""
    symbols = shop.run("llvm-nm-19", "-m", "-u", *shop.own.glob("cmake/_core*.so"))
    deferred = re.findall(r"(?m)external (\S+)(?: \(dynamically looked up\))?$", symbols)
    if not deferred or any(not re.match("__?Py", name) for name in deferred):
        raise RuntimeError("The module needs symbols that neither macOS nor Python has.")


def _repair(shop: Workshop, compiler: Path) -> None:
    """Bundles libgomp, and tags the wheel with the oldest glibc that has all its symbols."""
    libgomp = Path(shop.run(compiler, "-print-file-name=libgomp.so").strip()).resolve()
    repair = (sys.executable, "-m", "auditwheel", "repair", "--ldpaths", libgomp.parent)
    shop.run(*repair, "--wheel-dir", shop.own / "wheel", *shop.own.glob("plain/*.whl"))
    name = next(shop.own.glob("wheel/*.whl")).name
    if min(map(int, re.findall(r"manylinux_2_(\d+)", name))) > 28:
        raise RuntimeError(f"{name} needs a newer glibc than 2.28.")


def _builder(shop: Workshop, target: Target) -> Path:
    """An environment with the build requirements alone. Its place is fixed, for ccache's sake."""
    builder = shop.folder / "builders" / f"{target.python}-{target.dependencies}"
    requirements = PROJECT["build-system"]["requires"]
    if target.dependencies == "oldest":
        requirements = oldest(requirements)
    shop.run(
        *UV, "venv", "--allow-existing", "--python", shop.python(target) / "bin/python", builder
    )
    shop.run(*UV, "pip", "install", "--upgrade", "--python", builder, *requirements)
    return builder


def _compiler(shop: Workshop, target: Target) -> dict[str, str | Path]:
    if target.compiler == "clang":
        return {
            "CMAKE_CXX_COMPILER": "clang++-19",
            "CMAKE_CXX_FLAGS": "-stdlib=libc++",
            "RANDNET_OPENMP": "OFF",
        }
    if target.compiler == "clang-cl":
        sysroot = os.environ["WINSYSROOT"]
        return {
            "CMAKE_CXX_COMPILER": "clang-cl-19",
            "CMAKE_CXX_FLAGS_INIT": f"/winsysroot{sysroot}",
            "CMAKE_EXE_LINKER_FLAGS_INIT": f"/winsysroot:{sysroot} /manifest:no",
            "CMAKE_MODULE_LINKER_FLAGS_INIT": f"/winsysroot:{sysroot} /manifest:no",
        }
    if target.compiler == "zig":
        zig = (sys.executable, "-m", "ziglang")
        flags = (f"--target={_ZIG_TARGETS[target.system.conda]}", "-g0", "-fno-sanitize=undefined")
        return {
            # zig compiles libc++ anew, for minutes, for each level at which something is linked.
            "CMAKE_CXX_COMPILER": shop.script("c++", *zig, "c++", "-O2", *flags),
            "CMAKE_MODULE_LINKER_FLAGS": "-O2",
            "CMAKE_TRY_COMPILE_TARGET_TYPE": "STATIC_LIBRARY",
            "CMAKE_AR": shop.script("ar", *zig, "ar"),
            "CMAKE_RANLIB": shop.script("ranlib", *zig, "ranlib"),
            "CMAKE_STRIP": "",
            "CMAKE_PROJECT_INCLUDE": Path(__file__).with_name("zig.cmake"),
        }
    platform = target.system.conda
    prefix = shop.folder / "compilers" / f"gcc-{target.gcc}-{platform}"
    shop.conda(prefix, LINUX, f"gxx_impl_{platform}={target.gcc}", f"sysroot_{platform}=2.28")
    return {
        "CMAKE_CXX_COMPILER": next(prefix.glob("bin/*-conda-linux-gnu-g++")),
        # The C++ library of a system with glibc 2.28 is older than this compiler's.
        "CMAKE_MODULE_LINKER_FLAGS": "-static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL",
        "RANDNET_OPENMP": "ON",
    }


def _foreign_python(shop: Workshop, target: Target) -> dict[str, str | Path]:
    prefix = shop.python(target, target.system)
    defines: dict[str, str | Path] = {
        "CMAKE_SYSTEM_NAME": target.system.cmake,
        "Python_INCLUDE_DIR": next(prefix.glob("include/**/Python.h")).parent,
        "PYTHON_MODULE_EXTENSION": target.system.suffix.format(target.abi),
    }
    if target.system is WINDOWS:
        defines["Python_LIBRARY"] = prefix / "libs" / f"python{target.abi}.lib"
    if target.system is LINUX_ARM:
        defines["CMAKE_SYSTEM_PROCESSOR"] = "aarch64"
    return defines
