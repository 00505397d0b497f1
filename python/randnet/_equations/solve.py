"""Chooses the width and the weight scales by the held-out residual, and makes the model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.frozen import FrozenEstimator

from randnet._data.inputs import FloatArray
from randnet._equations.conditions import Condition
from randnet._equations.newton import FEWEST_TO_HOLD_OUT, Problem, Trial
from randnet._estimators.elm import ELMRegressor
from randnet._layers.random import RandomLayer
from randnet._runtime import core, warn
from randnet._runtime.parameters import COUNT, JOBS, SEED, RandomSource, check_parameter, seed_from
from randnet._runtime.threads import computing
from randnet._training.solution import NO_FACTOR
from randnet._training.training import Training

_FEWEST_UNITS, _MOST_UNKNOWNS, _MOST_OUTPUTS = 12, 1600, 32
_POINTS_FOR_UNIT = 3
# Wider trials cost too much to repeat: up to the first, each input's scale is searched by itself.
_WIDEST_APART, _WIDEST_SEARCH = 200, 400
_SCALES = 2.0 ** np.arange(-2, 7)
_ROUNDING, _LARGE = 2e-13, 1e-3  # of the relative residual
_MOST_STEPS = 30


class _Search:
    def __init__(self, problem: Problem, layer: RandomLayer) -> None:
        self.problem, self.layer = problem, layer
        self.scales, self.width = np.ones(len(problem.rates)), _FEWEST_UNITS
        first = problem.start(self.units(self.scales / 2, len(self.scales) + 1))
        self.best = Trial(np.inf, np.zeros(0), first)

    def weights(self, scales: FloatArray, width: int) -> FloatArray:
        return np.asarray(scales[:, None] * self.layer.weights_[:, :width])

    def units(self, scales: FloatArray, width: int) -> core.equations.SmoothUnits:
        layer = self.layer
        parts = self.weights(scales, width), layer.bias_[:width]
        return core.equations.SmoothUnits(layer.input_offset_, layer.input_scale_, *parts, "sin")

    @property
    def relative_residual(self) -> float:
        units = self.units(self.scales, self.width)
        points = core.Rows(
            np.vstack([one.points[one.order[:500]] for one in self.problem.conditions])
        )
        found = core.equations.derivatives(
            self.problem.context, units, points, [()], self.best.readout[:-1]
        )
        size = float(np.sqrt(np.mean((found + self.best.readout[-1]) ** 2)))
        return self.best.residual and min(self.best.residual / max(size, 1e-300), 1e100)

    def widen(self, width: int, is_lost: bool) -> None:
        """Tries this width. Unless lost, it keeps near the best."""
        unknowns = width * self.problem.conditions[0].outputs
        tried = dict[tuple[float, ...], float]()

        def residual(scales: FloatArray) -> float:
            if (key := tuple(scales.round(9))) not in tried:
                steps = (
                    _MOST_STEPS if is_lost and unknowns <= _WIDEST_APART else 4 if is_lost else 2
                )
                units, points = self.units(scales, width), _POINTS_FOR_UNIT * width + 100
                trial = self.problem.solved(units, self.best.values, points, steps)
                tried[key] = trial.residual if trial else np.inf
                if trial and trial.residual < 0.9 * self.best.residual:
                    self.best, self.scales, self.width = trial, scales, width
            return tried[key]

        scales, inputs = self.scales, len(self.scales)
        if is_lost and unknowns <= _WIDEST_SEARCH:
            scales = min((np.full(inputs, scale) for scale in _SCALES), key=residual)
        directions = [np.ones(inputs)] * (unknowns <= _WIDEST_SEARCH or is_lost)
        directions += list(np.eye(inputs)) * (1 < inputs <= 8 and unknowns <= _WIDEST_APART)
        for direction in directions:
            for factor in (1.5**direction, 1.5**-direction):
                while (
                    _SCALES[0] / 8 < (moved := scales * factor).min()
                    and moved.max() < 8 * _SCALES[-1]
                    and residual(moved) < 0.9 * residual(scales)
                ):
                    scales = moved
        # More units resolve more waves.
        residual(scales if directions else scales * 1.1)

    def run(self, widths: Sequence[int]) -> None:
        idle, is_lost = 0, True
        for width in widths:
            before = self.best.residual
            self.widen(width, is_lost)
            if self.best.residual == np.inf:
                continue
            relative = self.relative_residual
            is_lost, idle = relative > 0.03, idle + 1 if self.best.residual > before / 2 else 0
            if relative < _ROUNDING or (
                idle >= (1 if relative < 1e-10 else 2) and relative < _LARGE
            ):
                break
        if self.best.residual == np.inf:
            raise ValueError("The conditions gave NaN or infinity for every trial solution.")


def solve_equations(
    conditions: Sequence[tuple[Any, Callable[..., Any]]],
    n_outputs: int = 1,
    *,
    n_jobs: int | None = None,
    random_state: RandomSource = None,
) -> ELMRegressor:
    """Find the function whose residuals are least at the given points.

    Parameters
    ----------
    conditions : list of (points, residual)
        Equations, boundary or initial values, and measurements. The points have the shape (n,
        n_inputs), or (n,) for one input. `residual(x, u)` gets them with a column for each input,
        and gives a number for each, or a list of such arrays for several equations. In it, `u()`
        is the function at x, and `u(0, 1)` its derivative along inputs 0 and 1, up to the fourth
        order. Each point's residual must depend on u at that point alone.
    n_outputs : int, default=1
        The number of unknown functions. With several, `u()` has a column for each.
    n_jobs : int, default=None
        The number of threads, as in ELMRegressor.
    random_state : int, RandomState or Generator, default=None
        Seeds the units, and the choice of the points that are held out.

    Returns
    -------
    ELMRegressor
        On sine units. Its `residual_` estimates the relative error, and above 0.001 a
        ConvergenceWarning says so.

    Examples
    --------
    >>> import numpy as np
    >>> from randnet import solve_equations
    >>> times = np.linspace(0, 5, 300)
    >>> decay = (times, lambda t, u: u(0) + u() ** 2)
    >>> model = solve_equations([decay, ([0], lambda t, u: u() - 1)], random_state=0)
    >>> model.predict([[3]]).round(8)
    array([0.25])
    """
    check_parameter("n_outputs", n_outputs, COUNT)
    check_parameter("n_jobs", n_jobs, None, JOBS)
    check_parameter("random_state", random_state, None, SEED)
    if n_outputs > _MOST_OUTPUTS:
        raise ValueError(f"n_outputs is {n_outputs:,}, but may be {_MOST_OUTPUTS} at most.")
    rng = np.random.default_rng(seed := seed_from(random_state))
    read = [Condition.read(k, one, n_outputs, rng) for k, one in enumerate(conditions)]
    if max((len(one.points) for one in read), default=0) < FEWEST_TO_HOLD_OUT:
        raise ValueError(
            f"Some condition must have {FEWEST_TO_HOLD_OUT} points, and better a few thousand."
        )
    if len(inputs := {one.points.shape[1] for one in read}) > 1:
        raise ValueError(
            f"The conditions' points have {sorted(inputs)} columns. One point is [[x, y]]."
        )
    points = np.vstack([one.points for one in read])
    settings: dict[str, Any] = {
        "activation": "sin",
        "input_scaling": "minmax",
        "random_state": seed,
    }
    most = max(min(_MOST_UNKNOWNS // n_outputs, 2 * len(points) // 3), _FEWEST_UNITS)
    widths = [width for k in range(8, -1, -1) if (width := most >> k) >= _FEWEST_UNITS]
    widest = RandomLayer(max(most, points.shape[1] + 1), weight_scale=1, **settings).fit(points)
    with computing(n_jobs) as context:
        problem = Problem(context, read, np.pi / 2 * widest.input_scale_)
        search = _Search(problem, widest)
        search.run(widths)
        residual, units = search.relative_residual, search.units(search.scales, search.width)
        final = problem.solved(units, search.best.values, None, 3) or search.best
    if residual > _LARGE:
        warn(
            f"The residual at held-out points stays at {residual:.1g} of the solution's size. "
            "Smooth units cannot follow a shock, a corner or noise, and conditions may contradict "
            "each other. Otherwise give more points, or a smaller domain.",
            ConvergenceWarning,
        )
    layer = RandomLayer(weights=search.weights(search.scales, search.width), **settings).fit(points)
    return _model_of(layer, points, final.readout, residual).set_params(n_jobs=n_jobs)


def _model_of(
    layer: RandomLayer, points: FloatArray, readout: FloatArray, residual: float
) -> ELMRegressor:
    """A fit to two points gives it all but its weights. Without moments, it cannot resume."""
    outputs, some = readout.shape[1], points[:2]
    targets = np.eye(2, outputs)[:, 0 if outputs == 1 else slice(None)]
    model = ELMRegressor(layer=FrozenEstimator(layer), penalty=None).fit(some, targets)
    weights = np.asfortranarray(readout[:-1])
    values: Any = np.linalg.svd(weights, compute_uv=False)
    solution = replace(
        model._solution,
        left=weights,
        right=NO_FACTOR,
        intercept=readout[-1].copy(),
        singular_values=values,
        residual=residual,
    )
    model._keep(Training(model._training.settings, None, solution))
    return model
