"""A model's arithmetic as operations on a row, which are interpreted or exported."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from randnet._runtime import core

Array = NDArray[Any]

# A lookup takes anything beyond this for infinity, which constant arrays cannot hold.
LARGEST_KEY = 2.0**127


@dataclass(frozen=True, eq=False)
class Operation:
    """`Operation(width)` is the inputs, and each method gives an operation on its result."""

    width: int
    name: str = "inputs"
    sources: tuple["Operation", ...] = ()
    arrays: dict[str, Array] = field(default_factory=dict)
    is_flat: bool = False  # whether its one entry comes without an axis: a vector for many rows

    @property
    def length(self) -> int:
        """That of its first array, or 0."""
        return len(next(iter(self.arrays.values()), ()))

    def rescaled(self, offset: Array, scale: Array) -> "Operation":
        """(row - offset) * scale."""
        return Operation(self.width, "rescale", (self,), {"offset": offset, "scale": scale})

    def projected(self, weights: Array, bias: Array) -> "Operation":
        """row @ weights + bias."""
        return Operation(len(bias), "project", (self,), {"weights": weights, "bias": bias})

    def activated(self, activation: str) -> "Operation":
        return Operation(self.width, activation, (self,))

    def joined(self, *others: "Operation") -> "Operation":
        """This row, and then the others."""
        return Operation(sum(row.width for row in (self, *others)), "join", (self, *others))

    def selected(self, entries: Sequence[int]) -> "Operation":
        return Operation(len(entries), "select", (self,), {"entries": np.array(entries, np.intp)})

    def contrasted(self) -> "Operation":
        """Of two entries: (a - b) / (|a| + |b|), or 0 if both are. Huge ones give NaN."""
        return Operation(1, "contrast", (self,))

    def wrapped(self, period: float) -> "Operation":
        """The remainders, from 0 up to the period."""
        return Operation(self.width, "wrap", (self,), {"period": np.array([period])})

    def interpolated(self, knots: Array, values: Array, missing: Array) -> "Operation":
        """Of one entry: straight between the knots' rows of values, level beyond, or missing."""
        # As a sum of ramps. The last is flat, so that even one knot has one.
        arrays = {
            "knots": knots,
            "spacings": np.append(np.diff(knots), 1),
            "rises": np.diff(values, axis=0, append=values[-1:]),
            "start": values[0],
            "missing": missing,
        }
        return Operation(len(missing), "interpolate", (self,), arrays)

    def looked_up(self, keys: Array, values: Array) -> "Operation":
        """Of one entry: its key's row. The last two rows are for any other number, and for NaN."""
        arrays = {"keys": keys.clip(-LARGEST_KEY, LARGEST_KEY), "values": values}
        return Operation(values.shape[1], "lookup", (self,), arrays)

    def near(self, centres: Array) -> "Operation":
        """2 exp(-sqrt(|row - centre|^2 + cusp)) - 1 for each row of `centres`."""
        arrays = {"centres": centres.T, "cusp": np.array([core.CUSP_WIDTH])}
        return Operation(len(centres), "kernel", (self,), arrays)

    def tested(self, entries: Array, thresholds: Array, sides: Array) -> "Operation":
        """1 for each column in which (row[entries] > thresholds) == sides throughout, or else 0."""
        arrays = {"entries": entries, "thresholds": thresholds, "sides": sides}
        return Operation(entries.shape[1], "rules", (self,), arrays)

    def mixed(self, groups: Array, weights: Array) -> "Operation":
        """The weighted sum of the entries in each row of `groups`."""
        return Operation(len(groups), "mix", (self,), {"groups": groups, "weights": weights})

    def convolved_in_time(self, parts: dict[str, Any]) -> "Operation":
        """Of series of any length: the pooled values of cpp/features/maps/series.cpp."""
        arrays = {name: parts[name].T for name in ("offset", "scale", "mixes")}
        arrays |= {
            name: parts[name].astype(np.intp) for name in ("spans", "dilations", "overhangs")
        }
        arrays |= {name: parts[name].T for name in ("weights", "thresholds")}
        return Operation(4 * parts["thresholds"].size, "runs", (self,), arrays)

    def convolved_in_patches(self, taps: Array, cells: Array, parts: dict[str, Any]) -> "Operation":
        """Those of image.cpp. A row of `taps` is a patch, and one of `cells` averages patches."""
        arrays = {name: parts[name] for name in ("filters", "least_variance", "threshold")}
        width = 2 * len(cells) * parts["filters"].shape[1]
        return Operation(width, "patches", (self,), {"taps": taps, "cells": cells} | arrays)

    def read_out(self, left: Array, right: Array, intercept: Array) -> "Operation":
        """row @ left @ right + intercept, without `right` if that is empty. A head begins here."""
        arrays = {"left": left, "intercept": intercept} | ({"right": right} if right.size else {})
        return Operation(len(intercept), "readout", (self,), arrays)

    def affine(self, slopes: Array, shifts: Array) -> "Operation":
        """row * slopes + shifts. Both have an entry for each of the row's, or one for all."""
        return Operation(self.width, "affine", (self,), {"slopes": slopes, "shifts": shifts})

    def mapped(self, weights: Array, shifts: Array) -> "Operation":
        """row @ weights + shifts, in a head."""
        return Operation(len(shifts), "map", (self,), {"weights": weights, "shifts": shifts})

    def exponentiated(self) -> "Operation":
        """Of the entries, clipped above to where a float holds the result."""
        most = np.array([core.LARGEST_LOG_MEAN])
        return Operation(self.width, "exp", (self,), {"most": most})

    def sorted_as(self, ranks: Array) -> "Operation":
        """Entry k becomes the entry at position ranks[k] of the sorted row."""
        return Operation(self.width, "sort", (self,), {"ranks": ranks.astype(np.intp)})

    def opposed(self) -> "Operation":
        """Of one entry s: the pair (-s, s)."""
        return Operation(2, "oppose", (self,))

    def as_shares(self) -> "Operation":
        """(1 + row) / 2."""
        return Operation(self.width, "share", (self,))

    def difference(self) -> "Operation":
        """Of two entries: the second less the first."""
        return Operation(1, "difference", (self,))

    def curved(self, curvature: float) -> "Operation":
        """The nonlinear calibration s + curvature * s / (1 + rate |s|), at the core's rate."""
        return Operation(self.width, "curve", (self,), {"curvature": np.array([float(curvature)])})

    def softmax(self, slopes: Array) -> "Operation":
        """Of the row times one slope. No entry trails by more than `largest_log_odds`."""
        return Operation(self.width, "softmax", (self,), {"slopes": slopes})

    def logistic(self) -> "Operation":
        """Of the entries, clipped to `largest_log_odds`."""
        return Operation(self.width, "logistic", (self,))

    def positive(self) -> "Operation":
        """The integer 1 for each positive entry, and 0 for any other."""
        return Operation(self.width, "positive", (self,), is_flat=self.is_flat)

    def argmax(self) -> "Operation":
        return Operation(1, "argmax", (self,), is_flat=True)

    def flattened(self) -> "Operation":
        return Operation(1, "flatten", (self,), is_flat=True)


def steps_to(*results: Operation, start: Operation | None = None) -> list[Operation]:
    """All that lead to the results, each once and after its sources, back as far as `start`."""
    steps: dict[Operation, None] = {}
    for result in results:
        sources = () if result is start else result.sources
        steps |= dict.fromkeys([*steps_to(*sources, start=start), result])
    return list(steps)


def largest_log_odds(is_float64: bool) -> float:
    """Log-odds within this leave a probability strictly between 0 and 1."""
    return 34.0 if is_float64 else 15.0


def narrowed(array: Array, dtype: np.dtype[Any]) -> Array:
    """Indices stay as they are."""
    return array.astype(dtype, copy=False) if array.dtype.kind == "f" else array
