"""Pictures of how a model was fitted."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Bunch

from randnet._data.inputs import FloatArray
from randnet._estimators.model import Model
from randnet._estimators.tasks import Regressor
from randnet.plot._axes import axes, require
from randnet.study import Calibration

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A logarithmic axis has no place for a duality gap of zero, and rounding hides any below this.
_LEAST_DUALITY_GAP = 1e-16
# Values that span more than this factor get a logarithmic axis.
_WIDE_SPAN = 10
# A norm below this share of the path's largest is a rounded zero, and would stretch its axis.
_ROUNDED_ZERO = 1e-13


def alpha_path(model: BaseEstimator, *, ax: "Axes | None" = None) -> "Axes":
    """Plot the readout's singular values and the held-out error against alpha.

    Parameters
    ----------
    model : fitted ELM or readout estimator
        One that chose its alpha. With `alpha="lcurve"` there is no held-out error to show.
    ax : matplotlib Axes, default=None
        Where to draw.

    Returns
    -------
    matplotlib Axes
        Those of the singular values. The error has twin axes, on the right.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_iris
    >>> from randnet import ELMClassifier, plot
    >>> model = ELMClassifier(random_state=0).fit(*load_iris(return_X_y=True))
    >>> plot.alpha_path(model, ax=Figure().subplots()).get_xlabel()
    'alpha'
    """
    path, ax = _path_of(model, "alpha_path"), axes(ax)
    values = path.singular_values[:, : max(path.ranks.max(), 1)]
    marker = "." if len(path.alphas) < 10 else None
    if np.any(values > 0):
        ax.set_yscale("log")
        values = np.where(values > _ROUNDED_ZERO * values.max(), values, np.nan)
    lines = ax.plot(path.alphas, values, color="C0", linewidth=1, marker=marker)
    lines[0].set_label("singular values")
    ax.set_ylabel("singular value", color="C0")
    _scale_alphas(ax, path.alphas)
    ax.set_xlabel("alpha")
    shown = [lines[0], _mark(ax, model.alpha_, f"alpha = {model.alpha_:.3g}, rank {model.rank_}")]
    errors, top = -path.scores, ax
    if np.isfinite(errors).any():
        top = ax.twinx()
        shown += top.plot(path.alphas, errors, color="C1", linewidth=2, marker=marker)
        shown[-1].set_label(f"error ({path.method})")
        is_squared = model.loss == "squared_error"
        top.set_ylabel("held-out mean " + ("squared error" if is_squared else "loss"), color="C1")
        _scale_errors(top, errors)
    # Above the frame, since Matplotlib cannot steer a legend round the lines of both twins.
    top.legend(
        handles=shown,
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=3,
        frameon=False,
        fontsize="small",
        columnspacing=1,
    )
    return ax


def intervals(
    model: Regressor, X: Any, y: Any, *, coverage: float = 0.9, ax: "Axes | None" = None
) -> "Axes":
    """Plot a regressor's intervals and the true targets against its predictions.

    Of several outputs it shows the first. X and y should be rows that the model has not learned.
    """
    require(model, Regressor, "intervals takes a regressor")
    found = *model.predict_interval(X, coverage), model.predict(X), y
    low, high, values, truth = (np.reshape(np.asarray(v), (len(found[0]), -1))[:, 0] for v in found)
    ax = axes(ax)
    ax.vlines(values, low, high, alpha=0.3, label=f"{coverage:.0%} intervals")
    inside = np.mean((low <= truth) & (truth <= high))
    ax.plot(values, truth, ".", color="C1", markersize=3, label=f"targets, {inside:.0%} inside")
    ax.set(xlabel="prediction", ylabel="target")
    ax.legend()
    return ax


def lcurve(model: BaseEstimator, *, ax: "Axes | None" = None) -> "Axes":
    """Plot the readout's nuclear norm against the residual norm, and mark the chosen alpha.

    Parameters
    ----------
    model : fitted ELM or readout estimator
        One that chose its alpha. With `alpha="lcurve"` the whole curve is known, and the mark is
        its corner.
    ax : matplotlib Axes, default=None
        Where to draw.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_diabetes
    >>> from randnet import ELMRegressor, plot
    >>> model = ELMRegressor(50, alpha="lcurve", random_state=0)
    >>> model = model.fit(*load_diabetes(return_X_y=True))
    >>> plot.lcurve(model, ax=Figure().subplots()).get_xlabel()
    'residual norm'
    """
    path = _path_of(model, "lcurve")
    residuals, norms = path.residual_norms, path.nuclear_norms
    shown = (residuals > 0) & (norms > _ROUNDED_ZERO * norms.max())
    if not shown.any():
        raise ValueError("There is no L-curve: the readout or the residual is zero at every alpha.")
    ax = axes(ax)
    ax.loglog(residuals[shown], norms[shown], marker=".", color="C0")
    chosen = shown & (path.alphas == model.alpha_)
    name = "corner" if path.method == "lcurve" else "least held-out error"
    label = f"{name}: alpha = {model.alpha_:.3g}"
    ax.plot(residuals[chosen], norms[chosen], "o", color="C1", label=label)
    ax.set(xlabel="residual norm", ylabel="nuclear norm of the readout")
    _plain_ticks_if_narrow(ax, residuals[shown])
    ax.legend()
    return ax


def convergence(
    model: BaseEstimator, *, ax: "Axes | None" = None, label: str | None = None
) -> "Axes":
    """Plot the relative duality gap after each iteration of the final solve.

    Parameters
    ----------
    model : fitted ELM or readout estimator
        Give it a fixed alpha to see a whole solve: after a search, the solver starts near the end.
    ax : matplotlib Axes, default=None
        Where to draw. Draw several models on the same axes to compare their solvers.
    label : str, default=None
        The line's name in a legend.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_iris
    >>> from randnet import ELMClassifier, plot
    >>> model = ELMClassifier(alpha=1.0, random_state=0).fit(*load_iris(return_X_y=True))
    >>> plot.convergence(model, ax=Figure().subplots(), label="Newton").get_yscale()
    'log'
    """
    require(model, Model, "convergence takes an ELM or readout estimator")
    duality_gaps = np.maximum(np.abs(model._solution.duality_gaps), _LEAST_DUALITY_GAP)
    ax = axes(ax)
    steps, marker = np.arange(1, len(duality_gaps) + 1), "." if len(duality_gaps) <= 50 else None
    ax.semilogy(steps, duality_gaps, marker=marker, label=label)
    ax.set(xlabel="iteration", ylabel="relative duality gap")
    if ax.get_xscale() == "linear":
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    if label is not None:
        ax.legend()
    return ax


def width_calibration(calibration: Calibration, *, ax: "Axes | None" = None) -> "Axes":
    """Plot the validation error against the width, without a penalty and at the chosen alpha.

    A line is the mean over the draws of the layer, and its band spans their quartiles.

    Parameters
    ----------
    calibration : Calibration
        From `randnet.study.calibrate`.
    ax : matplotlib Axes, default=None
        Where to draw.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_diabetes
    >>> from randnet import ELMRegressor, plot, study
    >>> X, y = load_diabetes(return_X_y=True)
    >>> found = study.calibrate(ELMRegressor(50), X, y, n_draws=3, random_state=0)
    >>> plot.width_calibration(found, ax=Figure().subplots()).get_ylabel()
    'validation RMSE'
    """
    ax = _calibration_axes(calibration, "width_calibration", ax)
    widths, penalised = calibration.widths, calibration.regularized_errors
    _band(ax, widths, calibration.width_errors, "no penalty")
    _band(ax, widths, penalised, f"alpha = {calibration.alpha:.3g}")
    _mark(ax, calibration.n_hidden, f"n_hidden = {calibration.n_hidden}")
    ax.set(xscale="log", xlabel="hidden units")
    _plain_ticks_if_narrow(ax, widths)
    _scale_errors(ax, np.append(calibration.width_errors, penalised))
    ax.legend()
    return ax


def alpha_calibration(calibration: Calibration, *, ax: "Axes | None" = None) -> "Axes":
    """Plot the validation error against alpha, at the chosen width.

    The line is the mean over the draws of the layer, and its band spans their quartiles.

    Parameters
    ----------
    calibration : Calibration
        From `randnet.study.calibrate`.
    ax : matplotlib Axes, default=None
        Where to draw.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_diabetes
    >>> from randnet import ELMRegressor, plot, study
    >>> X, y = load_diabetes(return_X_y=True)
    >>> found = study.calibrate(ELMRegressor(50), X, y, n_draws=3, random_state=0)
    >>> plot.alpha_calibration(found, ax=Figure().subplots()).get_xlabel()
    'alpha'
    """
    ax = _calibration_axes(calibration, "alpha_calibration", ax)
    _band(ax, calibration.alphas, calibration.alpha_errors, f"n_hidden = {calibration.n_hidden}")
    _mark(ax, calibration.alpha, f"alpha = {calibration.alpha:.3g}")
    ax.set(xscale="log", xlabel="alpha")
    _scale_errors(ax, calibration.alpha_errors)
    ax.legend()
    return ax


def _path_of(model: Any, action: str) -> Bunch:
    require(model, Model, f"{action} takes an ELM or readout estimator")
    if (path := model.path_) is None:
        raise ValueError(
            f"{action} needs a model that chose its alpha: fit with alpha='auto', 'lcurve' or a "
            "list, a penalty, and neither radius nor alpha_per_target."
        )
    return path


def _calibration_axes(calibration: Any, action: str, ax: "Axes | None") -> "Axes":
    require(calibration, Calibration, f"{action} takes the result of randnet.study.calibrate")
    ax = axes(ax)
    ax.set_ylabel(f"validation {calibration.metric}")
    return ax


def _band(ax: "Axes", x: NDArray[Any], errors: FloatArray, label: str) -> None:
    (line,) = ax.plot(x, errors.mean(axis=0), marker=".", label=label)
    low, high = np.quantile(errors, [0.25, 0.75], axis=0)
    ax.fill_between(x, low, high, color=line.get_color(), alpha=0.2, linewidth=0)


def _mark(ax: "Axes", x: float, label: str) -> Any:
    return ax.axvline(x, color="0.4", linestyle="--", linewidth=1, label=label)


def _scale_alphas(ax: "Axes", alphas: FloatArray) -> None:
    positive = alphas[alphas > 0]
    if len(positive) == len(alphas):
        ax.set_xscale("log")
    elif len(positive) > 0:  # zero is a candidate
        ax.set_xscale("symlog", linthresh=positive.min())


def _scale_errors(ax: "Axes", errors: FloatArray) -> None:
    finite = errors[np.isfinite(errors)]
    if finite.size and finite.max() > _WIDE_SPAN * finite.min() > 0:
        ax.set_yscale("log")


def _plain_ticks_if_narrow(ax: "Axes", x: NDArray[Any]) -> None:
    """Within a decade or so, a logarithmic axis writes long labels that run into each other."""
    from matplotlib import ticker

    if x.max() < 10 * x.min():
        ax.xaxis.set_major_locator(ticker.MaxNLocator(5))
        ax.xaxis.set_major_formatter(ticker.ScalarFormatter())
        ax.xaxis.set_minor_locator(ticker.NullLocator())
