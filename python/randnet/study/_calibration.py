"""The two-phase choice of width and alpha on validation rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone

from randnet._data.batch import Batch
from randnet._data.inputs import FloatArray, Table, check_inputs
from randnet._data.sample import Sample
from randnet._layers.random import RandomLayer
from randnet._runtime import core
from randnet._runtime.compatibility import GIVEN_LAYER, refuse_conflicts
from randnet._runtime.memory import require_memory
from randnet._runtime.parameters import COUNT, POSITIVE, Kind, RandomSource, check_parameter
from randnet._runtime.threads import computing
from randnet._training.settings import Settings
from randnet.study import _common as common
from randnet.study._common import HeldOut, Part


@dataclass(frozen=True, eq=False)
class Calibration:
    """The result of `calibrate`. All errors are on the validation rows.

    Attributes
    ----------
    widths : ndarray of shape (n_widths,)
        The widths that were tried, ascending.
    width_errors : ndarray of shape (n_draws, n_widths)
        The errors without a penalty.
    regularized_errors : ndarray of shape (n_draws, n_widths)
        The errors at the chosen alpha.
    alphas : ndarray of shape (n_alphas,)
        The alphas that were tried, ascending.
    alpha_errors : ndarray of shape (n_draws, n_alphas)
        The errors at the chosen width.
    n_hidden : int
        The width with the least mean of `width_errors`.
    alpha : float
        The alpha with the least mean of `alpha_errors`.
    metric : str
        "error rate" or "RMSE".
    """

    widths: NDArray[np.intp]
    width_errors: FloatArray
    regularized_errors: FloatArray
    alphas: FloatArray
    alpha_errors: FloatArray
    n_hidden: int
    alpha: float
    metric: str

    @property
    def regularized_n_hidden(self) -> int:
        """The width with the least mean of `regularized_errors`, and so the one to fit at `alpha`.

        It is often above `n_hidden`, because only a penalty lets a wide layer generalise.
        """
        return int(self.widths[self.regularized_errors.mean(axis=0).argmin()])

    def to_frame(self) -> Any:
        """A DataFrame with a row for each fit: its sweep, draw, n_hidden, alpha and error."""
        sweeps: list[tuple[str, ArrayLike, ArrayLike, FloatArray]] = [
            ("width", self.widths, 0.0, self.width_errors),
            ("alpha", self.n_hidden, self.alphas, self.alpha_errors),
            ("regularized", self.widths, self.alpha, self.regularized_errors),
        ]
        blocks = [
            np.broadcast_arrays(sweep, np.arange(len(errors))[:, None], widths, alphas, errors)
            for sweep, widths, alphas, errors in sweeps
        ]
        names = ("sweep", "draw", "n_hidden", "alpha", "error")
        columns = (np.concatenate(parts, axis=None) for parts in zip(*blocks, strict=True))
        return common.frame(dict(zip(names, columns, strict=True)))


def _grid(name: str, values: Any, kind: Kind) -> NDArray[Any]:
    if np.ndim(values) != 1 or len(values) == 0:
        raise ValueError(f"{name} must be a non-empty list; got {values!r}.")
    for value in values:
        check_parameter(f"Each of {name}", value, kind)
    return np.unique(values)


class _Draw:
    """One hidden layer at the greatest width, with the factor that serves all narrower ones."""

    def __init__(
        self,
        context: core.Context,
        layer: RandomLayer,
        batch: Batch,
        sample: Sample,
        settings: Settings,
    ) -> None:
        self.features = core.Features(layer._map_for(context, batch.summary, sample), "float64")
        self.direct_columns = self.features.width - layer.n_hidden_
        hidden = replace(batch, X=self.transform(context, batch.X))
        self.fits = core.study.NestedWidths(context, hidden.dataset(), settings.request)

    def transform(self, context: core.Context, X: Table) -> FloatArray:
        """A direct link goes first, since every width has it."""
        hidden = self.features.transform(context, core.Rows(X))
        return np.roll(hidden, self.direct_columns, axis=1) if self.direct_columns else hidden


def calibrate(
    estimator: Any,
    X: Table,
    y: Any,
    *,
    validation: HeldOut = 0.25,
    widths: ArrayLike | None = None,
    alphas: ArrayLike | None = None,
    n_draws: int = 10,
    random_state: RandomSource = None,
    verbose: bool = False,
) -> Calibration:
    """Choose the width without a penalty, then alpha at that width, and then the width again.

    Each choice has the least validation error, averaged over draws of the hidden layer; a tie goes
    to the narrower layer and the stronger penalty. The narrower layers of a draw are the first
    units of its widest, so one factorisation serves them all.

    Parameters
    ----------
    estimator : ELMClassifier or ELMRegressor
        Gives the kind of layer, and the penalty: `"ridge"` or `"nuclear"`. It is not changed, and
        its `alpha` and `random_state` are not used.
    X : array, DataFrame or sparse matrix of shape (n_samples, n_features)
        The inputs.
    y : array of shape (n_samples,) or (n_samples, n_outputs)
        The targets.
    validation : float or (X, y), default=0.25
        The share of the rows to validate on, or further rows.
    widths : list of int, default=None
        By default, up to 20 widths in geometric steps up to the estimator's `n_hidden`.
    alphas : list of float, default=None
        By default, two a decade over the ten decades below an alpha that flattens the fit.
    n_draws : int, default=10
        The number of hidden layers.
    random_state : int, RandomState or Generator, default=None
        Seeds the split and the draws.
    verbose : bool, default=False
        Show progress bars.

    Returns
    -------
    Calibration

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from randnet import ELMRegressor, study
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = ELMRegressor(penalty="ridge")
    >>> found = study.calibrate(model, X, y, widths=[5, 20, 300], n_draws=3, random_state=0)
    >>> found.width_errors.shape, found.n_hidden
    ((3, 3), 20)
    >>> model = model.set_params(n_hidden=found.regularized_n_hidden, alpha=found.alpha).fit(X, y)
    """
    common.require_elm(estimator, "calibrate")
    check_parameter("n_draws", n_draws, COUNT)
    model, settings = clone(estimator), Settings.of(estimator)
    random = common.generator(random_state)
    if model.layer is not None or not isinstance(model.weights, str) or np.ndim(model.bias):
        refuse_conflicts("study.calibrate", GIVEN_LAYER)
    alpha_grid = None if alphas is None else _grid("alphas", alphas, POSITIVE).astype(np.float64)
    train, held = common.hold_out(Part(X, y), "validation", validation, model, random)
    metric = common.metric_of(model)

    with computing(settings.n_jobs) as context:
        reader = model._reader(settings, model._new_layer(), allows_missing=False)
        batch = reader.read(model, *train, None)
        summary, targets = batch.summary, batch.summary.targets
        targets.require_contrast()
        sample = batch.sample(context)
        held_X = check_inputs(model, held.X, reset=False)
        if widths is None:
            widest = model._new_layer()._count_units(summary, sample)
            widths = np.geomspace(min(4, widest), widest, 20).round().astype(int)
        width_grid = _grid("widths", widths, COUNT).astype(np.intp)
        model.set_params(n_hidden=int(width_grid[-1]))
        size = model._new_layer()._width_for(summary, sample) + targets.outputs
        kept = n_draws * (size + batch.X.shape[1] + (summary.rows if summary.rows < size else 0))
        needed = 8.0 * size * (kept + 6 * size + 2 * summary.rows + 2 * held_X.shape[0])
        require_memory(needed, "Calibration", "Use fewer draws or narrower widths.")

        def errors(draw: _Draw, sweep: Any, *grid: Any) -> list[float]:
            scores = sweep(context, core.Rows(draw.transform(context, held_X)), *grid)
            parts = np.hsplit(scores, scores.shape[1] // targets.outputs)
            return [common.error_of(metric, held.y, common.decode(targets, part)) for part in parts]

        def by_width(draw: _Draw, alpha: float) -> list[float]:
            columns = width_grid + draw.direct_columns
            return errors(draw, draw.fits.by_width, columns.tolist(), alpha)

        draws, plain = [], []
        for _ in common.progress(range(n_draws), "widths", verbose):
            layer = model.set_params(random_state=common.new_seed(random))._new_layer()
            draws.append(_Draw(context, layer, batch, sample, settings))
            plain.append(by_width(draws[-1], 0.0))
        n_hidden = int(width_grid[np.mean(plain, axis=0).argmin()])

        width = n_hidden + draws[0].direct_columns
        if alpha_grid is None:
            top = np.ceil(np.log10(draws[0].fits.strong_alpha(context, width) or 1))
            alpha_grid = np.logspace(top - 10, top, 21)
        swept = [
            errors(draw, draw.fits.by_alpha, width, alpha_grid.tolist())
            for draw in common.progress(draws, "alphas", verbose)
        ]
        alpha = float(alpha_grid[::-1][np.mean(swept, axis=0)[::-1].argmin()])
        again = common.progress(draws, "widths again", verbose)
        penalised = [by_width(draw, alpha) for draw in again]
    return Calibration(
        widths=width_grid,
        width_errors=np.array(plain),
        regularized_errors=np.array(penalised),
        alphas=alpha_grid,
        alpha_errors=np.array(swept),
        n_hidden=n_hidden,
        alpha=alpha,
        metric=metric,
    )
