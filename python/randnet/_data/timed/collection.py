"""Series of any lengths, end to end, with a place for every step."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from randnet._data.inputs import FloatArray
from randnet._data.timed.clock import Integers
from randnet._runtime import core
from randnet._runtime.memory import require_memory
from randnet._state.fields import fitted_state, stored
from randnet._state.kinds import TEXTS, array
from randnet._state.sections import Section

Singles = NDArray[np.float32]


def ranges(firsts: Integers, lengths: Integers) -> Integers:
    """The numbers of all these ranges, one after the other."""
    found = np.arange(lengths.sum())
    found += np.repeat(firsts - (np.cumsum(lengths) - lengths), lengths)
    return found


@fitted_state
class Collection:
    """NaN is missing. `starts` has the place of each series' first step, and then the end."""

    names: list[str] = stored(TEXTS)
    firsts: Integers = stored(array("series", dtype=np.int64))  # on the clock
    starts: Integers = stored(array(None, dtype=np.int64))
    values: FloatArray = stored(array("steps", finite=False))
    covariates: Singles = stored(array("steps", None, dtype=np.float32, finite=False))
    constants: Singles = stored(array("series", None, dtype=np.float32))
    # From UTC in hours, in one column if the times had a zone.
    offsets: Singles = stored(array("steps", None, dtype=np.float32, finite=False))

    def _restored(self, section: Section) -> None:
        fits = len(self.names) == len(self.firsts) == len(self.starts) - 1 > 0
        section.require(fits and not np.isinf(self.values).any(), "starts", "do not fit the series")
        with section.checking("starts"):
            self.view()

    @classmethod
    def empty(
        cls, names: Sequence[Any], firsts: Integers, lengths: Integers, *widths: int
    ) -> "Collection":
        """`widths` are those of the covariates, the constants and the offsets."""
        steps = float(lengths.sum(dtype=float))
        require_memory(
            steps * (8 + 4 * (widths[0] + widths[2])),
            f"A grid of {steps:,.0f} steps for these series",
            "Check the times for a stray one, or set step=.",
        )
        starts = np.append(0, np.cumsum(lengths))
        covariates, offsets = (np.full((starts[-1], w), np.nan, np.float32) for w in widths[::2])
        constants = np.zeros((len(names), widths[1]), np.float32)
        values = np.full(starts[-1], np.nan)
        return cls(list(map(str, names)), firsts, starts, values, covariates, constants, offsets)

    @classmethod
    def of_arrays(cls, values: FloatArray, lengths: Any) -> "Collection":
        """Of series that lie end to end, and begin at the time 0."""
        count, nothing = len(lengths), np.zeros((len(values), 0), np.float32)
        starts, firsts = np.append(0, np.cumsum(lengths)), np.zeros(count, np.int64)
        constants = np.zeros((count, 0), np.float32)
        return cls(
            list(map(str, range(count))), firsts, starts, values, nothing, constants, nothing
        )

    def __len__(self) -> int:
        return len(self.firsts)

    @property
    def lengths(self) -> Integers:
        return np.diff(self.starts)

    def view(self, are_signed: Any = False) -> core.forecast.Collection:
        flags = np.broadcast_to(are_signed, len(self))
        return core.forecast.Collection(self.values, self.starts, self.covariates, flags)

    def negative_shares(self, series: Any, steps: Integers) -> FloatArray:
        """Of the first `steps` of these series."""
        places, starts = np.flatnonzero(self.values < 0), self.starts[:-1][series]
        return np.asarray(
            (places.searchsorted(starts + steps) - places.searchsorted(starts)) / steps
        )

    def deviations(self, channels: int) -> FloatArray:
        """Of each of so many equal parts of the values, or 1 for one that is constant."""
        parts = self.values.reshape(channels, -1)
        parts = parts[:, :: parts.shape[1] // 2**20 + 1]
        if np.isnan(self.values).all():
            raise ValueError("X has only missing values.")
        found = np.ma.masked_invalid(parts).std(axis=1).filled(0)
        return np.where(found > 1e-12 * np.fmax.reduce(np.abs(parts), axis=1), found, 1)

    def series_at(self, places: Integers) -> Integers:
        return np.searchsorted(self.starts, places, "right") - 1

    def _like(self, names: Sequence[str], firsts: Integers, lengths: Integers) -> "Collection":
        parts = self.covariates, self.constants, self.offsets
        return Collection.empty(names, firsts, lengths, *(part.shape[1] for part in parts))

    def _copy(self, places: Integers, source: "Collection", taken: Any) -> None:
        self.values[places] = source.values[taken]
        self.covariates[places] = source.covariates[taken]
        if self.offsets.shape[1] == source.offsets.shape[1]:
            self.offsets[places] = source.offsets[taken]

    def cut(
        self, series: Integers, ends: Integers, steps: int, size: int, room: int = 0
    ) -> "Collection":
        """Of these series, up to `steps` before their `ends`, and then `room` missing ones.

        `size` is that of a step on the clock.
        """
        names, kept = [self.names[k] for k in series.tolist()], np.minimum(ends, steps)
        skipped = ends - kept
        found = self._like(names, self.firsts[series] + size * skipped, kept + room)
        taken = ranges(self.starts[series] + skipped, kept)
        found._copy(ranges(found.starts[:-1], kept), self, taken)
        return replace(found, constants=self.constants[series])

    def latest(self, steps: int, size: int) -> "Collection":
        if self.lengths.max() <= steps:
            return self
        return self.cut(np.arange(len(self)), self.lengths, steps, size)

    def ends(self, size: int) -> Integers:
        """The time after each series' last step."""
        return self.firsts + size * self.lengths

    def followed_by(self, later: "Collection", size: int) -> tuple["Collection", Integers]:
        """All series of both, and how many steps of each came before those of `later`."""
        numbers = {name: k for k, name in enumerate(dict.fromkeys(self.names + later.names))}
        theirs = np.array([numbers[name] for name in later.names])
        firsts, before = np.zeros((2, len(numbers)), np.int64)
        firsts[theirs] = later.firsts
        firsts[: len(self)], before[: len(self)] = self.firsts, self.lengths
        places, rests = np.divmod(later.firsts - firsts[theirs], size)
        if (is_wrong := (places < before[theirs]) | (rests != 0)).any():
            raise ValueError(
                f"The rows of series {later.names[is_wrong.argmax()]!r} do not follow those that "
                "were learned, in the same steps. Pass only later rows, or call fit."
            )
        lengths = before.copy()
        lengths[theirs] = places + later.lengths
        both = self._like(list(numbers), firsts, lengths)
        both._copy(ranges(both.starts[: len(self)], self.lengths), self, slice(None))
        both._copy(ranges(both.starts[theirs] + places, later.lengths), later, slice(None))
        both.constants[: len(self)], both.constants[theirs] = self.constants, later.constants
        return both, before
