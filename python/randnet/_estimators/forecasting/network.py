"""Fits the network to a sample of a collection's windows, and forecasts a block at a time."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import gen_batches

from randnet._data.inputs import FloatArray, IndexArray
from randnet._data.timed.clock import Integers
from randnet._data.timed.collection import Collection, ranges
from randnet._estimators.elm import ELMRegressor
from randnet._estimators.forecasting.windows import Rows, Windowing
from randnet._runtime import core, warn
from randnet._runtime.threads import computing
from randnet._state.fields import fitted_state, stored
from randnet._state.kinds import SIZE, array, nested

_FEWEST_WINDOWS, _USUAL_WINDOWS, _MOST_WINDOWS = 12, 15_000, 100_000
_CELLS_AT_ONCE = 2**23
_FOLDS = 5
_ENOUGH_SEPARATE_WINDOWS = 60  # with so many in the last fifth, only it is held out
_SIGNED_SHARE = 0.02  # of negative values, beyond which a series is never taken in logarithms
_UNKNOWN_SHARE = 0.2  # of the windows, which are learned without their covariates' future


class Sample(NamedTuple):
    inputs: NDArray[Any]
    targets: FloatArray
    origins: Integers


class Forecasts(NamedTuple):
    """With a row for each series."""

    values: FloatArray
    low: FloatArray
    high: FloatArray


def _origins(
    collection: Collection,
    firsts: Any,
    horizon: int,
    wanted: Callable[[int], float],
    rng: np.random.Generator,
) -> tuple[Integers, float]:
    """A sample of those from step `firsts` of each series on, and its share of them all."""
    counts = np.maximum(collection.lengths - horizon + 1 - firsts, 0)
    ends = np.cumsum(counts)
    total = int(ends[-1])
    chosen = np.sort(
        rng.choice(total, min(total, int(wanted(total) + rng.random())), replace=False)
    )
    series = np.searchsorted(ends, chosen, "right")
    origins = collection.starts[series + 1] - horizon - (ends[series] - 1 - chosen)
    return origins, len(chosen) / total if total else 1.0


def _splits(
    places: FloatArray, gaps: FloatArray, folds: Any
) -> Iterator[tuple[IndexArray, IndexArray]]:
    """`places` run from 0 to 1 along each series. Training keeps `gaps` away from a test fold."""
    for fold in folds:
        low, high = fold / _FOLDS, (fold + 1) / _FOLDS
        train = np.flatnonzero((places < low - gaps) | (places >= high + gaps))
        test = np.flatnonzero((low <= places) & (places < high))
        if len(train) >= _FEWEST_WINDOWS // 3 and len(test):
            yield train, test


def are_signed(collection: Collection) -> NDArray[np.bool_]:
    return collection.negative_shares(slice(None), collection.lengths) > _SIGNED_SHARE


def _warn_of(are_affected: Any, collection: Collection, series: Integers, message: str) -> None:
    if names := [collection.names[k] for k in np.unique(series[are_affected])]:
        warn(message.format(f"The series {names[:5]}{' and others' * (len(names) > 5)}"))


_OUTLIERS = "{} have values far beyond all others, which count as missing. Set those to NaN."


@fitted_state
class Engine:
    """All that a Forecaster has learned, but for its regressor."""

    windowing: Windowing = stored(nested(Windowing))
    rate: float = stored(SIZE, default=1.0)  # the share of the windows that is learned
    share: float = stored(SIZE, default=1.0)  # of the regressor's outputs that is trusted
    # See cpp/forecast/residuals.hpp. A model of release 0.3 has its regressor's intervals instead.
    widths: FloatArray | None = stored(array(None, None), default=None)

    @classmethod
    def fitted(
        cls, windowing: Windowing, collection: Collection, template: ELMRegressor, seed: int
    ) -> tuple["Engine", ELMRegressor | None]:
        """With too few windows there is no regressor, and forecasts are their bases."""
        horizon, rng = windowing.horizon, np.random.default_rng(seed)
        most = _CELLS_AT_ONCE * 2 // (windowing.plan.inputs + 4 * horizon)

        def wanted(total: int) -> float:
            return min(max(total // 50, _USUAL_WINDOWS), _MOST_WINDOWS, most)

        origins, rate = _origins(collection, windowing.fewest_steps, horizon, wanted, rng)
        if collection.covariates.shape[1]:
            with computing(template.n_jobs) as context:
                windowing = windowing.pooling(
                    context, collection.view(are_signed(collection)), origins
                )
        engine = cls(windowing, rate, 1.0, core.forecast.width_table(np.zeros((0, horizon)), 0))
        sample = engine._sample(collection, origins, rng, template.n_jobs)
        if len(sample.origins) < _FEWEST_WINDOWS:
            return replace(engine, rate=1.0), None
        return engine._trained(collection, sample, template)

    def _sample(
        self,
        collection: Collection,
        origins: Integers,
        rng: np.random.Generator,
        n_jobs: int | None,
    ) -> Sample:
        """Without the windows that are flat, or that lack most of their future."""
        known = rng.random((len(origins), 1)) >= _UNKNOWN_SHARE
        with computing(n_jobs) as context:
            inputs, windows = self.windowing.rows(
                context, collection, are_signed(collection), origins, known
            )
        _warn_of(windows.had_outliers, collection, collection.series_at(origins), _OUTLIERS)
        is_used = np.isnan(windows.targets).mean(axis=1) < 0.5
        return Sample(inputs[is_used], windows.targets[is_used], origins[is_used])

    def _trained(
        self, collection: Collection, sample: Sample, template: ELMRegressor
    ) -> tuple["Engine", ELMRegressor | None]:
        """Pilots predict the held-out windows. From there, one step leads towards the medians."""
        (X, targets, origins), horizon = sample, self.windowing.horizon
        series = collection.series_at(origins)
        firsts = origins[np.searchsorted(series, series)]
        spans = origins[np.searchsorted(series, series, "right") - 1] + 1 - firsts
        # A series with few windows would else never be in the last fold.
        places = (origins - firsts + (0.618034 * series + 0.5) % 1) / spans
        gaps = np.minimum(horizon / 2 / spans, 0.5 / _FOLDS)

        def separate(rows: Any) -> int:
            """About how many of these windows have futures that do not overlap."""
            return len(np.unique(origins[rows] // horizon))

        is_long = separate(places >= 1 - 1 / _FOLDS) >= _ENOUGH_SEPARATE_WINDOWS
        splits = list(_splits(places, gaps, range(_FOLDS)[-1 if is_long else 0 :]))
        limit = 15 * np.median(np.nanmean(np.abs(targets), axis=1))
        clipped, predictions = np.nan_to_num(targets).clip(-limit, limit), np.zeros_like(targets)
        for train, test in splits:
            ranks = places[train].argsort(kind="stable").argsort() / len(train)
            inner = list(_splits(ranks, gaps[train], [_FOLDS - 1])) or 2
            pilot = copy.copy(template).set_params(cv=inner).fit(X[train], clipped[train])
            rows = slice(None) if is_long else test
            predictions[rows] = pilot.predict(X[rows])
        if not splits:
            return self, None
        held = np.concatenate([test for _, test in splits])
        # The first windows of a series are too short to be like those that will be forecast.
        held = held[is_late] if (is_late := places[held] >= 1 / _FOLDS).any() else held
        share = core.forecast.best_share(targets[held], predictions[held])
        widths = core.forecast.width_table(
            targets[held] - share * predictions[held], separate(held)
        )
        working, weights = core.forecast.working_targets(targets, predictions)
        # With groups, later batches keep the alpha that this chooses.
        model = (
            copy.copy(template).set_params(cv=splits).fit(X, working, weights, np.arange(len(X)))
        )
        return replace(self, share=share, widths=widths), model.set_params(cv=None)

    def grown(
        self, model: ELMRegressor, collection: Collection, before: Integers, seed: int
    ) -> ELMRegressor:
        """Learns the windows that end after the first `before` steps of each series."""
        windowing, model = self.windowing, copy.copy(model)
        rng = np.random.default_rng(
            [seed, int(collection.firsts[0]) % 2**63, len(collection.values)]
        )
        firsts = np.maximum(before - windowing.horizon + 1, windowing.fewest_steps)
        origins, _ = _origins(
            collection, firsts, windowing.horizon, lambda total: self.rate * total, rng
        )
        for part in self._blocks(len(origins)):
            X, targets, _ = self._sample(collection, origins[part], rng, model.n_jobs)
            if len(X) and self.widths is None:
                model.partial_fit(X, targets)
            elif len(X):
                model.partial_fit(X, *core.forecast.working_targets(targets, model.predict(X)))
        return model

    def _blocks(self, count: int) -> Iterator[slice]:
        size = max(_CELLS_AT_ONCE // 4 // (self.windowing.window + 4 * self.windowing.horizon), 1)
        yield from gen_batches(count, size) if count else ()

    def forecasts(
        self,
        model: ELMRegressor | None,
        collection: Collection,
        coverage: float | None,
        n_jobs: int | None,
        origins: tuple[Integers, Integers] | None = None,
        plans: tuple[NDArray[np.bool_], NDArray[Any]] | None = None,
        were_signed: Any = False,
    ) -> Forecasts:
        """From the end of each series, or else from `origins`: some series, and a step of each.

        `plans` say which covariates are known ahead, and give all for each origin and step.
        """
        windowing, horizon = self.windowing, self.windowing.horizon
        series, ends = origins or (np.arange(len(collection)), collection.lengths)
        negatives = collection.negative_shares(series, ends)
        is_signed = (negatives > _SIGNED_SHARE) | were_signed
        is_floored = (negatives == 0) & ~is_signed
        found = np.empty((1 if coverage is None else 3, len(series), horizon))
        had_outliers, size = (
            np.zeros(len(series), bool),
            windowing.calendar.size if windowing.calendar else 1,
        )
        for part in self._blocks(len(series)):
            block = collection.cut(series[part], ends[part], windowing.window, size, room=horizon)
            places = block.starts[1:] - horizon
            if plans is not None:
                steps = ranges(places, np.full(len(places), horizon))
                block.covariates[steps] = plans[1][part].reshape(len(steps), -1)
            with computing(n_jobs) as context:
                rows = windowing.rows(
                    context, block, is_signed[part], places, plans[0] if plans else False
                )
            found[:, part] = list(map(rows.windows.forecasts, self._outputs(model, rows, coverage)))
            had_outliers[part] = rows.windows.had_outliers
        if self.widths is not None:
            np.maximum(found, 0, out=found, where=is_floored[:, None])
        _warn_of(had_outliers, collection, series, _OUTLIERS)
        empty = f"{{}} have no value in their last {windowing.window:,} steps, so they get NaN."
        _warn_of(np.isnan(found[0, :, 0]), collection, series, empty)
        return Forecasts(found[0], found[len(found) // 2], found[-1])

    def _outputs(
        self, model: ELMRegressor | None, rows: Rows, coverage: float | None
    ) -> list[FloatArray]:
        shape = len(rows.inputs), self.windowing.horizon
        outputs = np.zeros(shape) if model is None else self.share * model.predict(rows.inputs)
        if coverage is None:
            return [outputs]
        if self.widths is None and model is not None:
            return [outputs, *model.predict_interval(rows.inputs, coverage)]
        widths = core.forecast.widths_at(np.asarray(self.widths), coverage)
        return [outputs, outputs - widths, outputs + widths]
