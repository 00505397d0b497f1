"""Differential equations with known solutions, and one against finite elements."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.report import print_table
from benchmarks.speed.measure import interleave
from randnet import solve_equations

HOLE = 0.3  # its radius, in the unit disc


def laplacian(x: Any, u: Any) -> Any:
    return sum(u(k, k) for k in range(x.shape[1]))


def waves(x: Any, count: int) -> Any:
    return np.sin(count * np.pi * x).prod(axis=1)


def ramp(x: Any) -> Any:
    return np.sin(np.pi / 2 * x).sum(axis=1)


def lump(x: Any) -> Any:
    return np.exp(x[:, 0]) * np.sin(3 * x[:, 1])


# The inputs, the exact solution and the equation, on the unit cube.
PROBLEMS: dict[str, tuple[int, Callable[..., Any], Callable[..., Any]]] = {
    "Poisson": (
        2,
        partial(waves, count=2),
        lambda x, u: laplacian(x, u) + 8 * np.pi**2 * waves(x, 2),
    ),
    "heat": (
        2,
        lambda x: np.exp(-(np.pi**2) / 4 * x[:, 1]) * np.sin(np.pi * x[:, 0]),
        lambda x, u: u(1) - u(0, 0) / 4,
    ),
    "cubic": (
        2,
        partial(waves, count=1),
        lambda x, u: laplacian(x, u) - u() ** 3 + (2 * np.pi**2 + waves(x, 1) ** 2) * waves(x, 1),
    ),
    "Helmholtz, 8 half waves": (
        2,
        partial(waves, count=8),
        lambda x, u: laplacian(x, u) + 400 * u() - (400 - 128 * np.pi**2) * waves(x, 8),
    ),
    "Poisson in 5-d": (5, ramp, lambda x, u: laplacian(x, u) + np.pi**2 / 4 * ramp(x)),
    "values alone": (2, lump, lambda x, u: u() - lump(x)),
}


def _row(name: str, found: Any, exact: Any, seconds: float, model: Any = None) -> list[str]:
    error = np.linalg.norm(found - exact) / np.linalg.norm(exact)
    own = [f"{model.residual_:.0e}", f"{model.n_hidden_:,}"] if model else ["", ""]
    return [name, f"{error:.0e}", *own, f"{seconds:.2f}"]


def _on_cube(name: str) -> list[str]:
    (inputs, exact, equation), rng = PROBLEMS[name], np.random.default_rng(0)
    inside, edge, test = (rng.random((count, inputs)) for count in (2600, 1200, 5000))
    faces = rng.integers(2 * inputs - (name == "heat"), size=len(edge))  # but for its last time
    edge[np.arange(len(edge)), faces // 2] = faces % 2
    start = time.perf_counter()
    model = solve_equations(
        [(inside, equation), (edge, lambda x, u: u() - exact(x))], random_state=0
    )
    seconds = time.perf_counter() - start
    return _row(name, model.predict(test), exact(test), seconds, model)


def _polar(radii: Any, turns: Any) -> Any:
    return (radii * np.array([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)])).T


def _by_elements(rings: int) -> tuple[Any, Any]:
    """Quadratic elements on a polar mesh, and the values at their nodes."""
    import skfem
    from skfem.models.poisson import laplace

    spokes = 5 * rings
    radii, turns = np.meshgrid(np.linspace(HOLE, 1, rings + 1), np.arange(spokes) / spokes)
    corner = np.arange(radii.size).reshape(radii.shape)
    a, b, c, d = (
        part[:, k : k + rings].ravel() for part in (corner, np.roll(corner, 1, 0)) for k in (0, 1)
    )
    mesh = skfem.MeshTri(
        _polar(radii.ravel(), turns.ravel()).T.copy(), np.hstack([[a, b, c], [b, d, c]])
    )
    basis = skfem.Basis(mesh, skfem.ElementTriP2())
    load = skfem.LinearForm(lambda v, w: 8 * np.exp(w.x[0]) * np.sin(3 * w.x[1]) * v)
    nodes, system = basis.doflocs.T, (laplace.assemble(basis), load.assemble(basis))
    return basis, skfem.solve(*skfem.condense(*system, x=lump(nodes), D=basis.get_dofs()))


def _on_ring() -> list[list[str]]:
    rng = np.random.default_rng(0)
    inside = _polar(np.sqrt(rng.uniform(HOLE**2, 1, 2000)), rng.random(2000))
    edge = _polar(rng.choice([HOLE, 1, 1], 600), rng.random(600))
    conditions = [
        (inside, lambda x, u: laplacian(x, u) + 8 * lump(x)),
        (edge, lambda x, u: u() - lump(x)),
    ]
    for rings in range(8, 400, 8):  # the coarsest mesh that reaches 1e-6
        basis, at_nodes = _by_elements(rings)
        points = np.asarray(basis.global_coordinates()).reshape(2, -1).T
        values = np.asarray(basis.interpolate(at_nodes)).ravel()
        if np.linalg.norm(values - lump(points)) < 1e-6 * np.linalg.norm(values):
            break
    runs = {
        "ours": partial(solve_equations, conditions, random_state=0),
        "theirs": partial(_by_elements, rings),
    }
    ours, theirs = interleave(runs, rounds=5).values()
    return [
        _row(
            "Poisson on a disc with a hole",
            ours.result.predict(points),
            lump(points),
            ours.median,
            ours.result,
        ),
        _row("the same by scikit-fem", values, lump(points), theirs.median),
    ]


def run() -> None:
    print_table(
        ["", "Relative error", "`residual_`", "Units", "Seconds"],
        [*map(_on_cube, PROBLEMS), *_on_ring()],
    )
