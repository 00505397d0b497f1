"""Forecasts for one series or a whole collection, from long tables and from arrays."""

import copy
from collections.abc import Sequence
from dataclasses import field, replace
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from randnet._data.inputs import Table, set_columns
from randnet._data.timed.arrays import LIST, Arrays, read_arrays
from randnet._data.timed.clock import STEP, Clock
from randnet._data.timed.collection import Collection
from randnet._data.timed.long_table import Keys, Layout, LongTable, frame_of
from randnet._estimators.elm import ELMRegressor
from randnet._estimators.forecasting.backtest import beside_truth
from randnet._estimators.forecasting.network import Engine, Forecasts, are_signed
from randnet._estimators.forecasting.state import FittedForecaster
from randnet._estimators.forecasting.windows import LONGEST_HORIZON, LONGEST_WINDOW, Windowing
from randnet._runtime.estimator import unchanged_on_failure
from randnet._runtime.parameters import (
    COUNT,
    JOBS,
    SEED,
    SHARE,
    RandomSource,
    check_parameter,
    check_parameters,
    parameter,
    seed_from,
    takes_parameters,
)
from randnet._runtime.threads import computing

# A stream of up to so many steps is kept whole, and is fitted anew whenever it has doubled.
_MOST_KEPT_STEPS = 100_000
_WINDOW_OF_0_3 = 96
_RESULTS = ["cutoff", "forecast", "low", "high"]


@takes_parameters
class Forecaster(FittedForecaster):
    """Forecasts the next steps of one series, or of many, with one network for all.

    X is a long table with a row for each series and time, whose other columns are covariates. It
    may also be an array of the shape (time, channels) or (time,), or a list of series of unequal
    lengths. NaN and absent times are missing steps. The forecasts are medians.

    Parameters
    ----------
    window : int or "auto", default="auto"
        How many past steps a forecast reads, up to 25,000. "auto" is eight seasons, four horizons
        or 96 steps, whichever is longest, up to 4,096. A history may be shorter.
    horizon : int, default=1
        How many steps it gives, up to 5,000.
    season : int or "auto", default="auto"
        The steps in a cycle, or 1 for none. "auto" finds up to two, from the dates or the values.
    step : int, timedelta or str, default="auto"
        From one time to the next, as in 5, "15min", "D", "B", "W", "M", "Q" or "Y".
    id_col, time_col, target_col : str, default="unique_id", "ds" and "y"
        A table that has the last two is a long table. Without the first, it is one series.
    n_hidden : int, default=256
        The number of random units, beside which the model is linear in its inputs.
    layer : RandomLayer, default=None
        In place of those units. To `merge` forecasters, give them all the `model_.layer_` of the
        first.
    penalty : {"ridge", "nuclear", "rank"}, default="ridge"
        As in ELMRegressor.
    n_jobs : int, default=None
        The number of threads. None means all cores, unless OMP_NUM_THREADS or threadpoolctl
        sets a limit.
    random_state : int, RandomState or Generator, default=None
        Seeds the random units, and the sample of windows.

    Attributes
    ----------
    window_ : int
        The window, with "auto" resolved.
    seasons_ : list of int
        The lengths of the cycles.
    model_ : ELMRegressor or None
        Corrects each window's forecast by smoothing. None if under 12 windows could be learned.
    scale_ : ndarray of shape (n_channels,)
        The standard deviation of each channel. A long table has one.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from randnet import Forecaster
    >>> days = pd.date_range("2024-01-01", "2024-06-30")
    >>> cups = np.where(days.day_of_week == 0, 9, 5)
    >>> sales = pd.DataFrame({"unique_id": "tea", "ds": days, "y": cups})
    >>> Forecaster(horizon=2).fit(sales).predict(sales).round({"y": 1})
      unique_id         ds    y
    0       tea 2024-07-01  9.0
    1       tea 2024-07-02  5.0
    """

    window: int | str = parameter(COUNT, default="auto", kw_only=False)
    horizon: int = parameter(COUNT, default=1, kw_only=False)
    season: int | str = parameter(COUNT, default="auto")
    step: Any = field(default="auto", kw_only=True)
    id_col: str = field(default="unique_id", kw_only=True)
    time_col: str = field(default="ds", kw_only=True)
    target_col: str = field(default="y", kw_only=True)
    n_hidden: int = parameter(COUNT, default=256)
    layer: Any = field(default=None, kw_only=True)
    penalty: str = parameter("nuclear", "rank", default="ridge")
    n_jobs: int | None = parameter(JOBS, default=None)
    random_state: RandomSource = parameter(SEED, default=None)

    def fit(self, X: Table, y: None = None) -> Self:
        """Learn a long table, an array or a list of series."""
        self._check(y)
        with unchanged_on_failure(self):
            table = self._long_table(X)
            if table is not None:
                return self._fit_table(table, table.clock(self.step))
            clock = None if self.step == "auto" else Clock.given(self.step)
            arrays = read_arrays(self, X, clock, reset=True, is_list=False)
            self._layout, self._clock = None, arrays.clock
            self._is_list = arrays.dimensions == LIST
            return self._fit_anew(arrays.collection)

    def partial_fit(self, X: Table, y: None = None) -> Self:
        """Learn later steps of the same series, or new series. The first call is `fit`.

        An array's steps directly follow the last ones. A short stream is fitted anew whenever it
        has doubled. Otherwise, alpha and the intervals' widths stay as they are.
        """
        if y is not None or not self.__sklearn_is_fitted__():
            return self.fit(X, y)
        with unchanged_on_failure(self):
            if self._history is None:
                raise ValueError(
                    "partial_fit needs the last steps, which were saved without resumable=True."
                )
            size, later = self._step_size, self._later(X, self._history)
            both, before = self._history.followed_by(later, size)
            if self.model_ is None or 0 < 2 * self._fitted_steps <= len(both.values):
                self._fit_collection(
                    both, self.window_, self._engine.windowing.horizon, self.model_
                )
            else:
                self.model_ = self._engine.grown(
                    self.model_, both, before, seed_from(self.random_state)
                )
                self._keep(both)
        return self

    def predict(self, X: Table, future: Table | None = None) -> Any:
        """The `horizon` steps after each series of X, which need not have been in training.

        Parameters
        ----------
        X : long table, array or list of series
        future : long table, default=None
            The covariates that are known ahead, for each of those steps. Any other covariate is
            known only for the past.

        Returns
        -------
        table or ndarray
            For a long table, one of IDs, times and forecasts, in the same library. X of the shape
            (time, channels) gives (horizon, channels), (time,) gives (horizon,), (cases, time,
            channels) gives (cases, horizon, channels), and a list gives (series, horizon).
        """
        return self._predict(X, future, None)

    def predict_interval(self, X: Table, coverage: float = 0.9, future: Table | None = None) -> Any:
        """As `predict`, with the columns `low` and `high`. An array gives the pair of those alone.

        They hold the share `coverage` of the steps on average, for as long as the series behave
        as where they were held out.
        """
        check_parameter("coverage", coverage, SHARE)
        return self._predict(X, future, coverage)

    def backtest(
        self, X: Table, n_windows: int = 5, *, known: Sequence[str] = (), coverage: float = 0.9
    ) -> Table:
        """Forecast the last `n_windows` horizons of a long table, each from earlier rows alone.

        A copy of the model is fitted once, on the rows before the first of them. Dated series
        share their cutoffs. With integer times, each series is cut from its own end.

        Parameters
        ----------
        X : long table
        n_windows : int, default=5
        known : list of str, default=()
            The covariates that would be known ahead.
        coverage : float, default=0.9

        Returns
        -------
        table
            Of IDs, times, `cutoff` (the last time read), the truth, `forecast`, `low` and `high`.
        """
        self._check(None)
        check_parameter("n_windows", n_windows, COUNT)
        check_parameter("coverage", coverage, SHARE)
        table = self._long_table(X)
        if table is None:
            raise ValueError(
                f"backtest needs a long table, with the columns {self.time_col!r} and "
                f"{self.target_col!r}."
            )
        clock, horizon = table.clock(self.step), self.horizon
        cutoffs = table.cutoffs(clock, n_windows, horizon)
        model = copy.copy(self)._fit_table(table.before(clock, cutoffs), clock)
        names = [known] if isinstance(known, str) else known
        return beside_truth(model, table, cutoffs, n_windows, names, coverage, self.n_jobs)

    def _check(self, y: Any) -> None:
        check_parameters(self, Forecaster)
        if not isinstance(self.step, str):
            check_parameter("step", self.step, "auto", STEP)
        if len({self.id_col, self.time_col, self.target_col} - {*_RESULTS}) < 3:
            raise ValueError(
                f"id_col, time_col and target_col must differ from each other and from {_RESULTS}, "
                "which the results use. Rename the column."
            )
        if y is not None:
            raise ValueError(
                "A Forecaster takes no y: it forecasts every column of an array, or a long "
                "table's target_col."
            )
        for name, most in (
            ("window", LONGEST_WINDOW),
            ("season", LONGEST_WINDOW // 3),
            ("horizon", LONGEST_HORIZON),
        ):
            if (value := getattr(self, name)) != "auto" and value > most:
                raise ValueError(
                    f"{name} is {value:,}, but may be {most:,} at most. Resample the series "
                    "to longer steps."
                )
        if "auto" not in (self.window, self.season) and 1 < int(self.season) > int(self.window) - 2:
            raise ValueError(
                f"A window of {self.window} steps is too short for season={self.season}."
            )

    @property
    def _step_size(self) -> int:
        return self._clock.size if self._clock else 1

    def _long_table(self, X: Table) -> LongTable | None:
        keys = Keys(self.id_col, self.time_col, self.target_col)
        frame = frame_of(X, keys)
        if frame is None or not (keys.id_col in frame.columns or {*keys[1:]} <= {*frame.columns}):
            return None
        return LongTable(frame, keys)

    def _fit_table(self, table: LongTable, clock: Clock) -> Self:
        self._layout, self._clock, self._is_list = table.layout(clock), clock, False
        set_columns(self, {"n_features_in_": 1})
        return self._fit_anew(table.collection(self._layout))

    def _fit_anew(self, collection: Collection) -> Self:
        self.scale_ = collection.deviations(self.n_features_in_)
        return self._fit_collection(collection, self.window, self.horizon, None)

    def _fit_collection(
        self, collection: Collection, window: Any, horizon: int, earlier: ELMRegressor | None
    ) -> Self:
        """It keeps the layer of an `earlier` regressor, which other models may share."""
        layer, seed = (
            self.layer if earlier is None else earlier.layer_,
            seed_from(self.random_state),
        )
        own = {
            "n_hidden": self.n_hidden,
            "activation": "relu",
            "direct_link": True,
            "input_scaling": "global",
        }
        hidden: dict[str, Any] = own if layer is None else {"layer": layer}
        template = ELMRegressor(
            **hidden, penalty=self.penalty, n_jobs=self.n_jobs, random_state=seed
        )
        raw = _WINDOW_OF_0_3 if window == "auto" else int(window)
        with computing(self.n_jobs) as context:
            windowing = Windowing.found(
                context, collection, self._clock, window, horizon, self.season
            )
        if self._layout is not None:
            windowing = replace(windowing, calendar=self._clock)
        elif getattr(layer, "n_features_in_", None) == raw != windowing.plan.inputs:
            windowing = Windowing.centred(raw, horizon, self.scale_)
        self._engine, self.model_ = Engine.fitted(windowing, collection, template, seed)
        self._signed = None if self._layout or self._is_list else are_signed(collection)
        self._fitted_steps = len(collection.values)
        self._keep(collection)
        return self

    def _keep(self, collection: Collection) -> None:
        if not self._fitted_steps or len(collection.values) > _MOST_KEPT_STEPS:
            span = self.window_ + self._engine.windowing.horizon
            collection = collection.latest(span - 1, self._step_size)
            self._fitted_steps = 0
        self._history = collection

    def _table(self, X: Table, layout: Layout) -> LongTable:
        if (frame := frame_of(X, layout.keys)) is None:
            raise ValueError("The model was fitted on a long table, so X must be one too.")
        return LongTable(frame, layout.keys)

    def _arrays(self, X: Table) -> Arrays:
        if not hasattr(self, "feature_names_in_") and self._long_table(X):
            raise ValueError("X is a long table, but the model was fitted on arrays. Fit it on X.")
        return read_arrays(self, X, self._clock, reset=False, is_list=self._is_list)

    def _later(self, X: Table, history: Collection) -> Collection:
        if self._layout is not None:
            return self._table(X, self._layout).collection(self._layout)
        arrays = self._arrays(X)
        if arrays.dimensions == 3 or len(arrays.collection) != len(history):
            raise ValueError(
                f"partial_fit takes the next steps of the same {len(history):,} series, in the "
                "form of fit."
            )
        if self._clock and arrays.clock:
            return arrays.collection
        return replace(arrays.collection, firsts=history.ends(self._step_size))

    def _forecasts(
        self, X: Table, future: Table | None, coverage: float | None
    ) -> tuple[Collection, Forecasts, LongTable | Arrays]:
        """With the series of X, and X as it was read."""
        check_is_fitted(self)
        read: LongTable | Arrays
        plans, signed = None, np.zeros(1, bool)
        if (layout := self._layout) is not None:
            read = self._table(X, layout)
            collection, horizon = read.collection(layout), self._engine.windowing.horizon
            if future is not None:
                plans = read.plans(future, layout, collection.ends(layout.clock.size), horizon)
        elif future is not None:
            raise ValueError("future is for a long table, but the model was fitted on arrays.")
        else:
            collection = (read := self._arrays(X)).collection
            if self._signed is not None and read.dimensions != LIST:
                signed = np.resize(self._signed, len(collection))
        found = self._engine.forecasts(
            self.model_, collection, coverage, self.n_jobs, None, plans, signed
        )
        return collection, found, read

    def _predict(self, X: Table, future: Table | None, coverage: float | None) -> Any:
        collection, found, read = self._forecasts(X, future, coverage)
        if isinstance(read, Arrays):
            return (
                read.shaped(found.values)
                if coverage is None
                else tuple(map(read.shaped, found[1:]))
            )
        assert self._clock is not None
        size, (series, steps) = self._clock.size, np.indices(found.values.shape).reshape(2, -1)
        times = {read.keys.time_col: collection.ends(size)[series] + size * steps}
        values = {read.keys.target_col: found.values}
        values |= {} if coverage is None else {"low": found.low, "high": found.high}
        return read.table(self._clock, series, times, values)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = False, True
        return tags
