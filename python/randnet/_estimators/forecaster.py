"""Forecasts from a series' own past: the windowing, centring and validation around a regressor."""

import copy
from dataclasses import field
from typing import Any, ClassVar, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted

from randnet._data import frames
from randnet._data.inputs import FloatArray, Table, check_inputs
from randnet._data.splits import splits_in_order
from randnet._estimators.elm import ELMRegressor
from randnet._runtime import core
from randnet._runtime.estimator import Estimator, unchanged_on_failure
from randnet._runtime.parameters import (
    COUNT,
    JOBS,
    SEED,
    RandomSource,
    check_parameters,
    parameter,
    takes_parameters,
)
from randnet._state.fields import Field
from randnet._state.kinds import array, estimator
from randnet._state.sections import Section

_FEWEST_WINDOWS = 10
_ENOUGH_SEPARATE_WINDOWS = 20  # with so many in the last fifth, only it is held out
# The most values in the windows that are held at once. Alpha is chosen on the latest such batch.
_MOST_CELLS = 2**25
# The last steps are training rows, and only `partial_fit` needs them.
_TAIL = Field(
    array(None, "inputs").read,
    lambda out, tail: out.array(tail if out.resumable else np.zeros_like(tail)),
)


@takes_parameters
class Forecaster(Estimator):
    """Forecasts the next steps of a series from its last ones.

    Each channel is forecast from its own past, by one model that all channels share. A window's
    mean is taken off its past and its future, so the forecasts follow a level that drifts. Alpha
    and the intervals come from holding out the last fifth of the series, or each of a short one's.

    Parameters
    ----------
    window : int, default=96
        How many past steps a forecast reads.
    horizon : int, default=1
        How many steps it gives.
    n_hidden : int, default=128
        The number of random units, beside which the model is linear in the window.
    layer : RandomLayer, default=None
        In place of those units. To `merge` forecasters, give them all the `model_.layer_` of the
        first.
    penalty : {"ridge", "nuclear", "rank"}, default="ridge"
        As in ELMRegressor.
    n_jobs : int, default=None
        The number of threads. None means all cores, unless OMP_NUM_THREADS or threadpoolctl
        sets a limit.
    random_state : int, RandomState or Generator, default=None
        Seeds the random units.

    Attributes
    ----------
    model_ : ELMRegressor
        From a channel's centred window to its future, both divided by `scale_`.
    scale_ : ndarray of shape (n_channels,)
        The standard deviation of each channel.

    Examples
    --------
    >>> import numpy as np
    >>> from randnet import Forecaster
    >>> hours = np.arange(500)[:, None]
    >>> series = hours / 100 + np.sin(hours * np.pi / 12)
    >>> Forecaster(window=48, horizon=24, random_state=0).fit(series).predict(series).shape
    (24, 1)
    """

    window: int = parameter(COUNT, default=96, kw_only=False)
    horizon: int = parameter(COUNT, default=1, kw_only=False)
    n_hidden: int = parameter(COUNT, default=128)
    layer: Any = field(default=None, kw_only=True)
    penalty: str = parameter("nuclear", "rank", default="ridge")
    n_jobs: int | None = parameter(JOBS, default=None)
    random_state: RandomSource = parameter(SEED, default=None)

    _stored: ClassVar = {
        "model_": estimator(ELMRegressor),
        "scale_": array("inputs"),
        "_tail": _TAIL,
    }

    def fit(self, X: Table, y: None = None) -> Self:
        """Learn a series of the shape (time, channels) or (time,), in evenly spaced steps."""
        check_parameters(self, Forecaster)
        if y is not None:
            raise ValueError("A Forecaster takes no y: it forecasts every column of X.")
        with unchanged_on_failure(self):
            series, span = self._read(X, reset=True), self.window + self.horizon
            if len(series) < span + _FEWEST_WINDOWS - 1:
                raise ValueError(
                    f"X has {len(series):,} steps, but this window and horizon need at least "
                    f"{span + _FEWEST_WINDOWS - 1:,}."
                )
            deviations = series.std(axis=0)
            self.scale_ = np.where(deviations > 1e-12 * np.abs(series[0]), deviations, 1)
            first = max(len(series) - span + 1 - self._windows_at_once(span), 0)
            past, future = self._rows(series[first:], self.window, span)
            count = len(past) // self.n_features_in_
            splits = splits_in_order(count, min(span, count // 5))
            is_long = len(past) // (5 * span) >= _ENOUGH_SEPARATE_WINDOWS
            rows = np.arange(len(past)).reshape(count, -1)
            own = {"n_hidden": self.n_hidden, "direct_link": True, "input_scaling": "global"}
            hidden: dict[str, Any] = own if self.layer is None else {"layer": self.layer}
            model = ELMRegressor(
                **hidden,
                penalty=self.penalty,
                cv=[(rows[a].ravel(), rows[b].ravel()) for a, b in splits[-1 if is_long else 0 :]],
                n_jobs=self.n_jobs,
                random_state=self.random_state,
            )
            # With groups, later batches keep the alpha that this chooses.
            self.model_ = model.fit(past, future, groups=rows.ravel()).set_params(cv=None)
            self._learn(series[: first + span - 1])
            self._tail = series[1 - span :].copy()
        return self

    def partial_fit(self, X: Table, y: None = None) -> Self:
        """Learn the steps that directly follow those learned so far. The first call is `fit`.

        Later calls may have any length. They keep the scales, alpha and the intervals' widths.
        """
        if y is not None or not hasattr(self, "model_"):
            return self.fit(X, y)
        with unchanged_on_failure(self):
            series = np.vstack([self._tail, self._read(X, reset=False)])
            self.model_ = copy.copy(self.model_)
            self._learn(series)
            self._tail = series[-len(self._tail) :].copy()
        return self

    def predict(self, X: Table) -> FloatArray:
        """The `horizon` steps after a history of at least `window` steps.

        X of the shape (time, channels) gives (horizon, channels), (time,) gives (horizon,), and
        (cases, time, channels) gives (cases, horizon, channels).
        """
        past, levels = self._histories(X)
        return self._unscaled(self.model_.predict(past), levels, np.ndim(X))

    def predict_interval(self, X: Table, coverage: float = 0.9) -> tuple[FloatArray, FloatArray]:
        """The lower and the upper ends of intervals, each in the shape of `predict`.

        They hold the share `coverage` of the steps on average, for as long as the series behaves
        as where it was held out.
        """
        past, levels = self._histories(X)
        low, high = self.model_.predict_interval(past, coverage)
        return self._unscaled(low, levels, np.ndim(X)), self._unscaled(high, levels, np.ndim(X))

    def _restored(self, section: Section) -> None:
        section.require(np.all(self.scale_ > 0), "scale", "should be positive")
        section.require(len(self._tail) == self._span - 1, "tail", "has the wrong number of steps")
        self._time_columns: list[int] = []

    @property
    def _span(self) -> int:
        """The window and the horizon together, as they were in the fit."""
        return int(self.model_.n_features_in_ + self.model_._training.latest.targets.outputs)

    def _read(self, X: Table, reset: bool) -> FloatArray:
        if np.ndim(X) == 1:
            X = np.asanyarray(frames.read_targets(X)[0])[:, None]
        series = core.Rows(check_inputs(self, X, reset=reset)).read()
        if self._time_columns:
            raise ValueError(
                f"X has dates or durations in the columns at {self._time_columns}. Pass only the "
                "values, in evenly spaced steps."
            )
        return series

    def _windows_at_once(self, span: int) -> int:
        return int(max(_MOST_CELLS // (span * self.n_features_in_), 10 * span))

    def _rows(self, series: FloatArray, window: int, span: int) -> tuple[FloatArray, FloatArray]:
        """Pasts and futures, with a row for each channel of each window, window by window."""
        windows = sliding_window_view((series - series[0]) / self.scale_, span, axis=0)
        centred = np.subtract(windows, windows[..., :window].mean(axis=2, keepdims=True), order="C")
        rows = centred.reshape(-1, span)
        return rows[:, :window], rows[:, window:]

    def _learn(self, series: FloatArray) -> None:
        window, span = self.model_.n_features_in_, self._span
        step = self._windows_at_once(span)
        for first in range(0, len(series) - span + 1, step):
            self.model_.partial_fit(
                *self._rows(series[first : first + step + span - 1], window, span)
            )

    def _histories(self, X: Table) -> tuple[FloatArray, FloatArray]:
        """The rows for the model, and the means of the windows."""
        check_is_fitted(self)
        window = self.model_.n_features_in_
        if np.ndim(X) == 3:
            X = np.ma.filled(X.astype(float), np.nan) if np.ma.isMaskedArray(X) else X
            cases = check_array(X, allow_nd=True, dtype=np.float64, input_name="X")
        else:
            cases = self._read(X, reset=False)[None]
        if cases.shape[1] < window or cases.shape[2] != self.n_features_in_:
            raise ValueError(
                f"A history has {cases.shape[1]:,} steps of {cases.shape[2]:,} channels, but needs "
                f"at least {window:,} steps of {self.n_features_in_:,}."
            )
        levels = cases[:, -window:].mean(axis=1, keepdims=True)
        centred = (cases[:, -window:] - levels) / self.scale_
        return centred.transpose(0, 2, 1).reshape(-1, window), levels

    def _unscaled(self, futures: FloatArray, levels: FloatArray, dimensions: int) -> FloatArray:
        cases = futures.reshape(len(levels), self.n_features_in_, -1).transpose(0, 2, 1)
        cases = cases * self.scale_ + levels
        return np.asarray(
            cases if dimensions == 3 else cases[0] if dimensions == 2 else cases[0, :, 0]
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        return tags
