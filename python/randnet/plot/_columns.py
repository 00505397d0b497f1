"""Pictures of what each column of X does."""

import datetime
import math
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, is_classifier

from randnet._data.columns import Column, Kinds, Time, read_table
from randnet._data.inputs import FloatArray, check_inputs
from randnet._data.targets import Classes
from randnet._estimators.elm import ELM
from randnet._runtime import core
from randnet._runtime.parameters import COUNT, check_parameter
from randnet.plot._axes import axes, require

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def importances(model: BaseEstimator, *, top: int = 20, ax: "Axes | None" = None) -> "Axes":
    """Plot `feature_importances_` as bars, with the largest first.

    Parameters
    ----------
    model : fitted ELM estimator
    top : int, default=20
        The most columns to show. The share of the others is given below the axis.
    ax : matplotlib Axes, default=None
        Where to draw.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_iris
    >>> from randnet import ELMClassifier, plot
    >>> model = ELMClassifier(layer="table", random_state=0).fit(*load_iris(return_X_y=True))
    >>> len(plot.importances(model, top=3, ax=Figure().subplots()).patches)
    3
    """
    require(model, ELM, "importances needs an ELM estimator")
    check_parameter("top", top, COUNT)
    shares = model.feature_importances_
    names = _names(model)
    shown, rest = np.split(np.argsort(-shares, kind="stable"), [top])
    ax = axes(ax)
    ax.barh(range(len(shown)), shares[shown], color="C0")
    _label_rows(ax, [names[k] for k in shown])
    others = f" ({len(rest):,} more columns: {shares[rest].sum():.2f})" if len(rest) else ""
    ax.set_xlabel(f"share of importance{others}")
    return ax


def waterfall(
    model: BaseEstimator, row: Any, *, output: Any = None, top: int = 12, ax: "Axes | None" = None
) -> "Axes":
    """Plot how one row's `contributions` lead from the base value to its prediction.

    Parameters
    ----------
    model : fitted ELM estimator
    row : table of one row, or a dict
    output : class or int, default=None
        Of several, the class or the position of the target to show. None is the row's own class,
        or the first target.
    top : int, default=12
        The most columns to show. The others share one bar.
    ax : matplotlib Axes, default=None
        Where to draw.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_iris
    >>> from randnet import ELMClassifier, plot
    >>> X, y = load_iris(return_X_y=True)
    >>> model = ELMClassifier(layer="table", random_state=0).fit(X, y)
    >>> plot.waterfall(model, X[:1], ax=Figure().subplots()).get_xlabel()
    'decision function of class 0'
    """
    require(model, ELM, "waterfall needs an ELM estimator")
    check_parameter("top", top, COUNT)
    if (rows := model._new_rows(row).shape[0]) != 1:
        raise ValueError(f"waterfall shows one row, but got {rows:,}. Pass one, as X[:1].")
    values, title = _of_one_output(model, row, output)
    *own, base = values[0]
    shares, names = np.array(own), _names(model)
    shown, rest = np.split(np.argsort(-np.abs(shares), kind="stable"), [top])
    cells = read_table(row.toarray() if sparse.issparse(row) else row, names).columns
    labels = [f"{names[k]} = {_spelled(cells[k])}" for k in shown]
    labels += [f"{len(rest):,} more columns"] * (len(rest) > 0)
    steps = np.append(shares[shown], shares[rest].sum())[: len(labels)]
    ends = base + steps[::-1].cumsum()[::-1]

    ax = axes(ax)
    colours = np.where(steps > 0, "C3", "C0")
    bars = ax.barh(range(len(steps)), steps, left=ends - steps, color=colours)
    ax.bar_label(bars, [f"{step:+.3g}" for step in steps], padding=2, fontsize="small")
    ax.axvline(base, color="0.5", linestyle=":", label=f"base value {base:.4g}")
    ax.axvline(ends[0], color="0.2", linestyle="--", label=f"this row {ends[0]:.4g}")
    ax.use_sticky_edges = False
    ax.margins(x=0.22)
    _label_rows(ax, labels)
    ax.set_xlabel(title, parse_math=False)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return ax


def contributions(
    model: BaseEstimator, X: Any, *, output: Any = None, top: int = 12, ax: "Axes | None" = None
) -> "Axes":
    """Plot the `contributions` of many rows, with the column of the largest first.

    A point's colour is the rank of its number or date in X. Levels and missing cells are grey. A
    few hundred rows are enough. The other parameters are those of `waterfall`, and None is the
    class that is predicted most often.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_iris
    >>> from randnet import ELMClassifier, plot
    >>> X, y = load_iris(return_X_y=True)
    >>> model = ELMClassifier(layer="table", random_state=0).fit(X, y)
    >>> len(plot.contributions(model, X[::5], output=2, ax=Figure().subplots()).collections)
    4
    """
    require(model, ELM, "contributions needs an ELM estimator")
    check_parameter("top", top, COUNT)
    values, title = _of_one_output(model, X, output)
    shown = np.argsort(-np.abs(values[:, :-1]).mean(axis=0), kind="stable")[:top]
    cells, names = core.Rows(check_inputs(model, X, reset=False)).read(), _names(model)
    ax, rng = axes(ax), np.random.default_rng(0)
    for place, k in enumerate(shown):
        is_number = np.abs(cells[:, k]) < core.FIRST_TEXT_CELL
        ranks = np.full(len(cells), np.nan)
        ranks[is_number] = (rankdata(cells[is_number, k]) - 0.5) / max(is_number.sum(), 1)
        heights = place + rng.uniform(-0.28, 0.28, len(cells))
        style: dict[str, Any] = {
            "s": 9,
            "linewidths": 0,
            "vmin": 0,
            "vmax": 1,
            "plotnonfinite": True,
        }
        points = ax.scatter(values[:, k], heights, c=ranks, cmap="coolwarm", **style)
        points.set_cmap(points.get_cmap().with_extremes(bad="0.4"))
    bar = ax.figure.colorbar(points, ax=ax, aspect=40, label="the column's value")
    bar.set_ticks([0, 1], labels=["low", "high"])
    ax.axvline(0, color="0.5", linewidth=1)
    _label_rows(ax, [names[k] for k in shown])
    ax.set_xlabel(f"contribution to the {title}", parse_math=False)
    return ax


def _of_one_output(model: ELM, X: Any, output: Any) -> tuple[FloatArray, str]:
    """The contributions to it, and its name."""
    targets = model._solution.targets
    names, is_of_classes = targets.names.tolist(), isinstance(targets, Classes)
    if output is not None and output not in names:
        raise ValueError(f"output must be None or one of {names[:10]}; got {output!r}.")
    values = model.contributions(X)
    if targets.is_binary:
        is_first = output is not None and output == names[0]
        return values * (-1 if is_first else 1), f"decision function of class {names[not is_first]}"
    if values.ndim == 2:
        return values, "prediction"
    usual = np.bincount(values.sum(axis=1).argmax(axis=1)).argmax() if is_of_classes else 0
    k = usual if output is None else names.index(output)
    kind = "decision function of class" if is_classifier(model) else "prediction of target"
    return values[:, :, k], f"{kind} {names[k]}"


def _names(model: ELM) -> list[str]:
    unnamed = getattr(model, "_column_labels", [f"x{k}" for k in range(model.n_features_in_)])
    return list(getattr(model, "feature_names_in_", unnamed))


def _spelled(column: Column) -> str:
    value = column.values[0] if column.distinct is None else column.distinct[column.values[0]]
    kind = value.kind if isinstance(value, Time) else column.kind
    value = value.seconds if isinstance(value, Time) else value
    if isinstance(value, str):
        return repr(value if len(value) <= 28 else value[:27] + "…")
    if value is None or math.isnan(value):
        return "missing"
    if kind == Kinds.DATES:
        return str(np.datetime64(round(value), "s")).removesuffix("T00:00:00")
    return (
        str(datetime.timedelta(seconds=float(value))) if kind == Kinds.DURATIONS else f"{value:.6g}"
    )


def _label_rows(ax: "Axes", labels: list[str]) -> None:
    ax.set_yticks(range(len(labels)), labels, parse_math=False)
    ax.set_ylim(len(labels) - 0.4, -0.6)
