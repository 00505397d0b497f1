"""Solves the conditions on given units, by damped Gauss-Newton steps."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from randnet._data.inputs import FloatArray
from randnet._equations.conditions import Condition
from randnet._runtime import core

FEWEST_TO_HOLD_OUT = 12
_MOST_HELD_OUT = 500
Values = list[FloatArray]  # of each condition


class Trial(NamedTuple):
    residual: float  # at the held-out points, in the units of u
    readout: FloatArray
    values: Values


def _rms(values: FloatArray) -> Any:
    return np.sqrt(np.mean(np.square(values), axis=1))


@dataclass(frozen=True, eq=False)
class Problem:
    context: core.Context
    conditions: list[Condition]
    rates: FloatArray  # of the slowest wave that each input's range holds

    @property
    def is_linear(self) -> bool:
        return all(one.slopes is not None for one in self.conditions)

    @staticmethod
    def held_out(condition: Condition) -> int:
        count = len(condition.points)
        return min(count // 6, _MOST_HELD_OUT) if count >= FEWEST_TO_HOLD_OUT else 0

    def rows(self, wanted: int | None) -> list[Any]:
        """About so many of the points to fit, or with None all, also those that are held out."""
        if wanted is None:
            return [one.order for one in self.conditions]
        share = wanted / sum(len(one.points) for one in self.conditions)
        least = wanted // (4 * len(self.conditions))
        return [
            one.order[self.held_out(one) :][: max(int(share * len(one.points)), least, 1)]
            for one in self.conditions
        ]

    def values(self, units: core.equations.SmoothUnits, readout: FloatArray) -> Values:
        found = []
        for one in self.conditions:
            values = core.equations.derivatives(
                self.context, units, core.Rows(one.points), one.terms, readout[:-1]
            )
            found.append(values.reshape(len(values), len(one.terms), -1))
            found[-1][:, 0] += 0 if one.terms[0] else readout[-1]
        return found

    def _sizes(self, slopes: list[FloatArray]) -> list[FloatArray]:
        """For each equation, the residual that a smooth error of 1 would leave."""
        sizes = []
        for one, own in zip(self.conditions, slopes, strict=True):
            factors = [np.prod(self.rates[list(axes)]) for axes in one.terms]
            size = _rms(own).sum(axis=2) @ factors
            sizes.append(np.where(size > 0, size, 1))
        return sizes

    def _residual(self, values: Values, sizes: list[FloatArray], rows: list[Any]) -> float:
        parts = zip(self.conditions, values, sizes, rows, strict=True)
        with np.errstate(all="ignore"):
            total = sum(
                np.sum(_rms(one.residuals(own)[:, some]) / size) for one, own, size, some in parts
            )
        return float(total) if np.isfinite(total) else np.inf

    def start(self, units: core.equations.SmoothUnits) -> Values:
        """A smooth function that meets the linear conditions, or else a constant."""
        starts = [[one.constant(level) for one in self.conditions] for level in (0, 1, -1)]
        linear = [one for one in self.conditions if one.slopes is not None]
        if linear and not self.is_linear:
            guide = Problem(self.context, linear, self.rates)
            first = guide.solved(units, [one.constant(0) for one in linear], 1000, 1)
            starts[:0] = [self.values(units, first.readout)] if first else []
        for values in starts:
            faulty = [
                one.number
                for one, own in zip(self.conditions, values, strict=True)
                if not all(np.isfinite(part).all() for part in one.linearised(own))
            ]
            if not faulty:
                return values
        raise ValueError(f"Condition {faulty[0]} gives NaN or infinity at some of its points.")

    def solved(
        self, units: core.equations.SmoothUnits, values: Values, points: int | None, steps: int
    ) -> Trial | None:
        """The first step, from `values` on any units, is taken whole. None if it is not finite."""
        rows, best = self.rows(points), None
        held = [one.order[: self.held_out(one) or None] for one in self.conditions]
        for _ in range(1 if self.is_linear else steps):
            parts = [one.linearised(own) for one, own in zip(self.conditions, values, strict=True)]
            if not all(np.abs(part).max() < core.LARGEST_VALUE for pair in parts for part in pair):
                break
            equations = [
                equation
                for one, part, some in zip(self.conditions, parts, rows, strict=True)
                for equation in one.equations(*part, some)
            ]
            readout = core.equations.solve_collocation(
                self.context, units, equations, self.conditions[0].outputs
            )
            sizes, reached = (
                self._sizes([slopes for slopes, _ in parts]),
                self.values(units, readout),
            )
            length, before = 1.0, np.inf if best is None else self._residual(values, sizes, rows)
            while best and not self._residual(reached, sizes, rows) < before:
                if (length := length / 2) < 1e-3:
                    return best
                readout = (readout + best.readout) / 2
                reached = [(a + b) / 2 for a, b in zip(reached, values, strict=True)]
            best, values = Trial(self._residual(reached, sizes, held), readout, reached), reached
            if length == 1 and self._residual(values, sizes, rows) > 0.7 * before:
                break
        return best
