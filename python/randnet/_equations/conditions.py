"""A user's condition as a function of the unknown's derivatives, and its linearisation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_array

from randnet._data.inputs import FloatArray
from randnet._layers.layer import Axes
from randnet._runtime import core
from randnet._runtime.parameters import is_integer

# Differences of a linear residual are exact over any step, and a long one drowns its constant.
_LINEAR_STEP, _RELATIVE_STEP = 2.0**100, 1e-6


@dataclass(frozen=True, eq=False)
class Condition:
    """Its `values` are those of the derivatives, as points x terms x outputs."""

    number: int
    points: FloatArray
    residual: Callable[..., Any]
    outputs: int
    terms: list[Axes]
    # Its points in a random order. The user's function gets all, since it may hold data for each.
    order: Any = None
    slopes: FloatArray | None = None  # if it is linear

    @classmethod
    def read(cls, number: int, given: Any, outputs: int, rng: np.random.Generator) -> "Condition":
        if not (isinstance(given, tuple | list) and len(given) == 2 and callable(given[1])):
            raise ValueError(
                f"Condition {number} must be a pair of points and a function of (x, u)."
            )
        name = f"the points of condition {number}"
        points = check_array(
            np.atleast_1d(given[0]), dtype=np.float64, ensure_2d=False, copy=True, input_name=name
        )
        points = np.ascontiguousarray(points.reshape(len(points), -1))
        points.flags.writeable = False
        terms, ones = set[Axes](), np.ones((len(points), outputs))

        def record(axes: Axes) -> FloatArray:
            terms.add(axes)
            return ones

        found = cls(number, points, given[1], outputs, [], rng.permutation(len(points)))
        found._call(record)
        if not terms:
            raise ValueError(f"Condition {number} never calls u.")
        found = replace(found, terms=sorted(terms, key=lambda axes: (len(axes), axes)))
        return replace(found, slopes=found._slopes_if_linear(rng))

    def _call(self, derivative: Callable[[Axes], FloatArray]) -> FloatArray:
        """Equations x points."""
        count, inputs = self.points.shape

        def u(*axes: int) -> FloatArray:
            if len(axes) > core.equations.HIGHEST_ORDER or not all(
                is_integer(axis) and 0 <= axis < inputs for axis in axes
            ):
                raise ValueError(
                    f"In condition {self.number}, u takes up to four inputs to differentiate "
                    f"along, each from 0 to {inputs - 1}. For its values, write u()."
                )
            values = derivative(tuple(sorted(map(int, axes))))
            return (values[:, 0] if self.outputs == 1 else values).copy()

        with np.errstate(all="ignore"):  # a trial may leave the function's domain
            result = self.residual(self.points, u)
        parts = [
            np.asarray(part) for part in (result if isinstance(result, list | tuple) else [result])
        ]
        for part in parts:
            if (
                part.dtype.kind not in "fiu"
                or part.shape[:1] != (count,)
                or part.size > count * self.outputs * inputs * 2
            ):
                raise ValueError(
                    f"Condition {self.number} gave {part.dtype} of the shape {part.shape}, but "
                    f"must give a real number for each of its {count:,} points, or a list of such "
                    "arrays. x has a column for each input, so write x[:, 0] for the first."
                )
        return np.vstack([part.reshape(count, -1).T for part in parts], dtype=np.float64)

    def residuals(self, values: FloatArray) -> FloatArray:
        return self._call(lambda axes: values[:, self.terms.index(axes)])

    def constant(self, level: float) -> FloatArray:
        values = np.zeros((len(self.points), len(self.terms), self.outputs))
        values[:, 0] = 0 if self.terms[0] else level
        return values

    def _differences(self, values: FloatArray, steps: FloatArray) -> FloatArray:
        """Equations x points x terms x outputs."""
        slopes = []
        for term, output in np.ndindex(values.shape[1:]):
            change = np.zeros_like(values)
            step = change[:, term, output] = steps[:, term, output]
            above, below = self.residuals(values + change), self.residuals(values - change)
            with np.errstate(all="ignore"):
                slopes.append((above - below) / (2 * step))
        return np.stack(slopes, axis=2).reshape(-1, *values.shape)

    def _slopes_if_linear(self, rng: np.random.Generator) -> FloatArray | None:
        zero = self.constant(0)
        slopes, constants = self._differences(zero, zero + _LINEAR_STEP), self.residuals(zero)
        for size in (1e-6, 1, 1e6):
            values = size * rng.normal(size=zero.shape)
            with np.errstate(all="ignore"):
                parts = slopes * values
                miss = np.abs(self.residuals(values) - constants - parts.sum(axis=(2, 3)))
                if not np.all(miss <= 1e-12 * (np.abs(constants) + np.abs(parts).sum(axis=(2, 3)))):
                    return None
        return slopes

    def linearised(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The slopes and the right sides of the equations for the next values."""
        if self.slopes is not None:
            return self.slopes, -self.residuals(self.constant(0))
        typical = np.abs(values).mean(axis=0)
        steps = _RELATIVE_STEP * (np.abs(values) + 1e-2 * np.where(typical > 0, typical, 1))
        slopes = self._differences(values, steps)
        with np.errstate(all="ignore"):
            return slopes, (slopes * values).sum(axis=(2, 3)) - self.residuals(values)

    def equations(
        self, slopes: FloatArray, sides: FloatArray, rows: Any
    ) -> Iterator[core.equations.LinearEquation]:
        for own, side in zip(slopes[:, rows], sides[:, rows], strict=True):
            yield core.equations.LinearEquation(
                self.points[rows], self.terms, own.reshape(len(own), -1), side
            )
