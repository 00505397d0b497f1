"""Installs a wheel as a user would, and tests it natively, under qemu or under Wine."""

import re
import shutil
from pathlib import Path

from tools.platforms.targets import LINUX, WINDOWS, Target
from tools.platforms.workshop import PROJECT, UV, Workshop, oldest

# Wine 8's own C runtime lacks functions that NumPy calls, so conda-forge's takes its place.
_WINE = {"WINEDEBUG": "-all", "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml="}
# Python's platform module cannot use its WMI, and does without if this import fails.
_WITHOUT_WMI = "import sys; sys.modules['_wmi'] = None\n"
# polars and CVXPY's solver Clarabel need bcryptprimitives.dll, which Wine 8 lacks.
_NOT_UNDER_WINE = "polars\ncvxpy"
# Packages that we set no bound on, from the time of our oldest scikit-learn and Dask.
_CONTEMPORARIES = [
    "pandas<2.3",
    "python-dateutil<3",
    "pyarrow<20",
    "polars<1.33",
    "onnxruntime<1.21",
    "pyparsing<3.3",
    "pytest<9",
]


class Installation:
    def __init__(self, shop: Workshop, target: Target) -> None:
        self._shop, self._target = shop, target
        self._source, self._prefix = shop.own / "source", shop.own / "environment"
        self._variables = {"MPLBACKEND": "Agg", "OMP_WAIT_POLICY": "passive"}
        self._variables["PYTHONDONTWRITEBYTECODE"] = ""  # uv compiles none, and tests start often
        self._variables["RANDNET_EXCHANGE"] = str(shop.folder / "exchange")
        self._python = self._prefix / "bin/python"
        self._site = self._prefix / f"lib/python{target.python}/site-packages"
        if target.compiler == "clang":  # for the tests that compile kernels and exported C
            self._variables |= {"CC": "clang-19", "CXX": "clang++-19"}
        if target.system is WINDOWS:
            self._variables |= _WINE | {"WINEPREFIX": str(shop.folder / "wine")}
            self._python = shop.script("python", "wine", self._prefix / "python.exe")
            self._site = self._prefix / "Lib/site-packages"
        elif target.system is not LINUX:
            # With -0, Python takes this script for itself, and so can start other Pythons.
            emulator = ("qemu-aarch64", "-cpu", "neoverse-n1", "-L", "/usr/aarch64-linux-gnu")
            self._python = self._prefix / "bin/emulated"
            self._emulator = (*emulator, "-0", self._python, self._prefix / "bin/python")

    def install(self, wheel: Path) -> None:
        """With no optional package. It then fits digits, and saves models for the other systems."""
        self._create()
        self._add(wheel)
        printed = self._run(self._source / "examples/digits.py")
        for pattern in (*self._target.shows, r"Test accuracy: 9[89]\.\d%"):
            if not re.search(pattern, printed):
                raise RuntimeError(f"The demo did not print {pattern!r}.")
        group = "test-free-threaded" if self._target.python.endswith("t") else "test"
        self._add(wheel, "--group", f"{self._source / 'pyproject.toml'}:{group}")
        self._run("-m", "storage.exchange", self._shop.name, cwd=self._source / "tests")

    def test(self) -> str:
        """Returns pytest's last line."""
        printed = self._run("-m", "pytest", "-q", "-rsfE", *self._target.tests, cwd=self._source)
        for example in self._target.examples:
            self._run(self._source / "examples" / f"{example}.py")
        return printed.strip().splitlines()[-1]

    def _create(self) -> None:
        shop, system = self._shop, self._target.system
        python = shop.python(self._target, system)
        shutil.rmtree(self._prefix, ignore_errors=True)
        shutil.copytree(python, self._prefix, symlinks=True)
        if system is WINDOWS:
            shop.run("winecfg", "-v", "win10", **self._variables)
            self._site.mkdir(exist_ok=True)
            (self._site / "without_wmi.pth").write_text(_WITHOUT_WMI)
        elif system is not LINUX:
            shop.script(str(self._python), *self._emulator)

    def _add(self, *requirements: str | Path) -> None:
        target, pins = self._target, []
        if target.dependencies == "oldest":
            project = PROJECT["project"]
            extras = [item for extra in project["optional-dependencies"].values() for item in extra]
            pins = oldest(project["dependencies"] + extras) + _CONTEMPORARIES
        (constraints := self._shop.own / "constraints.txt").write_text("\n".join(pins))
        (excluded := self._shop.own / "excluded.txt").write_text(
            _NOT_UNDER_WINE if target.system is WINDOWS else ""
        )
        platform = () if target.system is LINUX else ("--python-platform", target.system.triple)
        self._shop.run(
            *UV, "pip", "install", "--python", self._shop.python(target) / "bin/python", *platform,
            "--only-binary=:all:", "--constraints", constraints, "--excludes", excluded,
            "--target", self._site, *requirements,
        )  # fmt: skip

    def _run(self, *arguments: str | Path, cwd: Path | None = None) -> str:
        return self._shop.run(
            self._python, *arguments, cwd=cwd or self._shop.own, **self._variables
        )
