"""Runs check_kernels.cpp on every instruction set, whatever this machine has.

Debian has the tools as g++-aarch64-linux-gnu, qemu-user and libsimde-dev. Without one its tests are
skipped, except under CI.
"""

import os
import platform
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from randnet._runtime import usable_isas

ROOT = Path(__file__).parents[2]
KERNELS = ROOT / "cpp" / "kernels"
COMPILER = os.environ.get("CXX", "c++")
X86 = ("avx2", "avx_vnni", "avx512", "avx512_vnni", "amx")
ARM = ("neon", "i8mm")

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX compiler")
on_x86 = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="needs Linux's x86-64 tools"
)


def need(tool):
    if not (shutil.which(tool) or Path(tool).exists()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{tool} is not installed")


def flags_of(name):
    """Those that CMakeLists.txt gives a kernel file, so that the two cannot drift apart."""
    text = (ROOT / "CMakeLists.txt").read_text()
    flags = re.search(rf"add_kernels\({name} (.*)\)", text)[1]
    while "$" in flags:
        flags = re.sub(r"\$\{(\w+)\}", lambda m: re.search(rf"set\({m[1]} (.*)\)", text)[1], flags)
    return flags.split()


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def build(folder, compiler, kernels, *common):
    """`kernels` gives the flags of each file in cpp/kernels."""
    sources = {KERNELS / f"{name}.cpp": flags for name, flags in kernels.items()}
    sources[Path(__file__).with_name("check_kernels.cpp")] = ["-O1"]

    def compile_one(source):
        target = folder / f"{source.stem}.o"
        settings = ["-std=c++20", "-O2", "-ffp-contract=fast", f"-I{ROOT / 'cpp'}", *common]
        output_of(compiler, *settings, *sources[source], "-c", source, "-o", target)
        return target

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        output_of(compiler, *common, *pool.map(compile_one, sources), "-o", folder / "check")
    return folder / "check"


def with_dispatch(*names):
    return {"cpu": [], "dispatch": [], "portable": [], **{name: flags_of(name) for name in names}}


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    names = {"x86_64": X86, "aarch64": ARM, "arm64": ["neon"]}.get(platform.machine(), [])
    return build(tmp_path_factory.mktemp("native"), COMPILER, with_dispatch(*names))


def test_the_kernels_of_this_cpu(native):
    assert output_of(native).split() == usable_isas()


def test_every_x86_kernel_through_simde(tmp_path):
    need("/usr/include/simde")
    need("g++")  # Debian 12's SIMDe clashes with the headers of a recent Clang
    program = build(tmp_path, "g++", dict.fromkeys(X86, ("-O1",)), "-DRANDNET_SIMDE", "-Wno-psabi")
    assert output_of(program).split() == ["v3", "v4", "v3-vnni", "v4-vnni", "v4-amx"]


@on_x86
def test_neon_under_qemu(tmp_path):
    need("aarch64-linux-gnu-g++")
    need("qemu-aarch64")
    program = build(tmp_path, "aarch64-linux-gnu-g++", with_dispatch(*ARM), "-static")
    newest = output_of("qemu-aarch64", "-cpu", "max", program)
    assert newest.split() == ["baseline", "neon", "neon-i8mm"]
    assert output_of("qemu-aarch64", "-cpu", "neoverse-n1", program).split() == ["baseline", "neon"]
    assert output_of("qemu-aarch64", "-cpu", "cortex-a72", program).split() == ["baseline"]


@on_x86
@pytest.mark.parametrize(
    ("cpu", "sets"),
    [
        ("Haswell", ["baseline", "v3"]),
        ("Haswell,-fma", ["baseline"]),
        ("Haswell,-xsave", ["baseline"]),
    ],
)
def test_an_older_cpu_gets_only_the_kernels_that_it_runs(native, cpu, sets):
    need("qemu-x86_64")
    assert output_of("qemu-x86_64", "-cpu", cpu, native).split() == sets


@on_x86
def test_no_kernel_file_shares_code_with_the_linker(native):
    for name in X86:
        symbols = output_of(
            "nm", "-C", "--defined-only", "--extern-only", native.with_name(f"{name}.o")
        )
        assert re.fullmatch(r"(\w+ [DR] randnet::k\w+\n)+", symbols)
        assert "GLOBAL__sub_I" not in output_of("nm", native.with_name(f"{name}.o"))


AS_NEHALEM = """
import sys
class WithoutPyarrow:  # which scikit-learn imports, and some of whose wheels need a newer CPU
    def find_spec(name, *_):
        if name == "pyarrow":
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, WithoutPyarrow)
import numpy as np, randnet
randnet.show_config()
X = np.random.default_rng(0).normal(size=(200, 50)) * (np.arange(200)[:, None] % 7 > 0)
y = X[:, 0] > 0
for precision in "float64", "float32", "int16", "int8":
    for rows, weights in (200, "gaussian"), (60, "hadamard"):
        model = randnet.ELMClassifier(70, weights=weights, alpha=1, random_state=0)
        model.set_params(precision=precision)
        assert model.fit(X[:rows], y[:rows]).score(X[:rows], y[:rows]) > 0.9
"""


@on_x86
def test_the_installed_package_runs_as_nehalem(monkeypatch):
    need("qemu-x86_64")
    for name in ("RANDNET_ISA", "OPENBLAS_CORETYPE"):
        monkeypatch.delenv(name, raising=False)
    printed = output_of("qemu-x86_64", "-cpu", "Nehalem", sys.executable, "-c", AS_NEHALEM)
    assert "instruction set: baseline (usable here: baseline)" in printed
