"""Dependencies point one way, along the pipeline, as docs/architecture.md says."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGE = [
    "_core",
    "_runtime",
    "_state",
    "_graph",
    "_data",
    "_layers",
    "_training",
    "_estimators",
    "_equations",
    "_io",
]
ON_TOP = ["dask", "study", "plot"]
CORE = ["kernels", "support", "data", "features", "moments", "system", "solver", "readout"]
CORE += ["losses", "splits", "validation", "search", "calibration", "fit"]
BESIDE = ["forecast", "equations", "rivals", "study", "bindings"]


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, path
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def assert_points_back(folder, used, order):
    assert used, f"found nothing that {folder} uses"
    assert used <= set(order[: order.index(folder) + 1])


@pytest.mark.parametrize("name", [*PACKAGE[1:], *ON_TOP])
def test_python_imports_only_earlier_stages(name):
    place = ROOT / "python/randnet" / name
    files = place.rglob("*.py") if place.is_dir() else [place.with_suffix(".py")]
    modules = [module.split(".") for path in files for module in imported_by(path)]
    used = {parts[1] for parts in modules if parts[0] == "randnet"}
    assert_points_back(name, used, PACKAGE + ON_TOP)


@pytest.mark.parametrize("name", CORE + BESIDE)
def test_cpp_includes_only_earlier_stages(name):
    text = "".join(path.read_text("utf-8") for path in (ROOT / "cpp" / name).rglob("*.?pp"))
    assert_points_back(name, set(re.findall(r'#include "(\w+)/', text)), CORE + BESIDE)
    assert ("pybind11" in text) == (name == "bindings")


def test_every_folder_has_its_place():
    modules = {path.stem for path in (ROOT / "python/randnet").iterdir()}
    modules = {name for name in modules if not name.startswith(("__", "_core.", "py"))}
    assert modules == {*PACKAGE, *ON_TOP, "reference"}
    assert {path.name for path in (ROOT / "cpp").iterdir()} == {*CORE, *BESIDE}
