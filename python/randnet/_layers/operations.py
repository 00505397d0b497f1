"""A layer's arithmetic as a few operations on a row, which the exporters write out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from randnet._data.cells import Cells, cells_of_texts
from randnet._data.inputs import FloatArray, IndexArray
from randnet._runtime import core

# A lookup takes anything beyond this for infinity, which constant arrays cannot hold.
LARGEST_KEY = 2.0**127


@dataclass(frozen=True, eq=False)
class Operation:
    """`Operation(width)` is the inputs, and each method gives an operation on its result."""

    width: int
    name: str = "inputs"
    sources: tuple["Operation", ...] = ()
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)

    def rescaled(self, offset: FloatArray, scale: FloatArray) -> "Operation":
        """(row - offset) * scale."""
        return Operation(self.width, "rescale", (self,), {"offset": offset, "scale": scale})

    def projected(self, weights: FloatArray, bias: FloatArray) -> "Operation":
        """row @ weights + bias."""
        return Operation(len(bias), "project", (self,), {"weights": weights, "bias": bias})

    def activated(self, activation: str) -> "Operation":
        return Operation(self.width, activation, (self,))

    def joined(self, *others: "Operation") -> "Operation":
        """This row, and then the others."""
        return Operation(sum(row.width for row in (self, *others)), "join", (self, *others))

    def selected(self, entries: Sequence[int]) -> "Operation":
        return Operation(len(entries), "select", (self,), {"entries": np.array(entries, np.intp)})

    def wrapped(self, period: float) -> "Operation":
        """The remainders, from 0 up to the period."""
        return Operation(self.width, "wrap", (self,), {"period": np.array([period])})

    def interpolated(
        self, knots: FloatArray, values: FloatArray, missing: FloatArray
    ) -> "Operation":
        """Of one entry: straight between the knots' rows of values, level beyond, or missing."""
        # As a sum of ramps. The last is flat, so that even one knot has one.
        arrays = {
            "knots": knots,
            "gaps": np.append(np.diff(knots), 1),
            "rises": np.diff(values, axis=0, append=values[-1:]),
            "start": values[0],
            "missing": missing,
        }
        return Operation(len(missing), "interpolate", (self,), arrays)

    def looked_up(self, keys: FloatArray, values: FloatArray) -> "Operation":
        """Of one entry: its key's row. The last two rows are for any other number, and for NaN."""
        arrays = {"keys": keys.clip(-LARGEST_KEY, LARGEST_KEY), "values": values}
        return Operation(values.shape[1], "lookup", (self,), arrays)

    def near(self, centres: FloatArray) -> "Operation":
        """2 exp(-sqrt(|row - centre|^2 + cusp)) - 1 for each row of `centres`."""
        arrays = {"centres": centres.T, "cusp": np.array([core.CUSP_WIDTH])}
        return Operation(len(centres), "kernel", (self,), arrays)

    def tested(self, entries: IndexArray, thresholds: FloatArray, sides: IndexArray) -> "Operation":
        """1 for each column in which (row[entries] > thresholds) == sides throughout, or else 0."""
        arrays = {"entries": entries, "thresholds": thresholds, "sides": sides}
        return Operation(entries.shape[1], "rules", (self,), arrays)

    def mixed(self, groups: IndexArray, weights: FloatArray) -> "Operation":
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

    def convolved_in_patches(
        self, taps: IndexArray, cells: FloatArray, parts: dict[str, Any]
    ) -> "Operation":
        """Those of image.cpp. A row of `taps` is a patch, and one of `cells` averages patches."""
        arrays = {name: parts[name] for name in ("filters", "least_variance", "threshold")}
        width = 2 * len(cells) * parts["filters"].shape[1]
        return Operation(width, "patches", (self,), {"taps": taps, "cells": cells} | arrays)

    def steps(self) -> list["Operation"]:
        """All that lead to this one, each once and after its sources."""
        earlier = [step for source in self.sources for step in source.steps()]
        return [*dict.fromkeys(earlier), self]


@dataclass(frozen=True, eq=False)
class TextInputs:
    """In `columns`, an input is the position of a text among `texts`, or -1. NaN is missing."""

    columns: list[int]
    texts: list[str]  # sorted

    def coded(self, table: Cells, rows: slice) -> FloatArray:
        X = np.column_stack([column[rows] for column in table.cell_columns]).astype(np.float64)
        codes = {cell: code for code, cell in enumerate(cells_of_texts(self.texts).tolist())}
        for k in self.columns:
            X[:, k] = [cell if np.isnan(cell) else codes.get(cell, -1) for cell in X[:, k].tolist()]
        return np.where(np.isfinite(X) & (X >= core.FIRST_TEXT_CELL), np.nan, X)
