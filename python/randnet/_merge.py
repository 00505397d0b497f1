"""Combines models that were trained apart."""

import copy
from collections.abc import Iterable
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from randnet._backend import core, layer_parts
from randnet._limits import check_fit_size
from randnet._model import Model
from randnet._settings import Settings
from randnet._threads import computing

_Model = TypeVar("_Model", bound=Model)

_PART_NAMES = {
    "offset": "input scaling (offsets)",
    "scale": "input scaling (scales)",
    "signs": "weights",
}


def _layer_differences(a: core.Layer, b: core.Layer) -> list[str]:
    if len(a.bias) != len(b.bias):
        return [f"n_hidden ({len(a.bias)} against {len(b.bias)})"]
    theirs = layer_parts(b)
    differing = [
        name for name, part in layer_parts(a).items() if not np.array_equal(part, theirs[name])
    ]
    return list(dict.fromkeys(_PART_NAMES.get(name, name) for name in differing))


def _check_alike(first: Any, other: Any, position: int) -> None:
    def refuse(difference: str, remedy: str = "") -> None:
        raise ValueError(f"Models 0 and {position} differ in {difference}.{remedy}")

    if type(other) is not type(first):
        refuse(f"type: {type(first).__name__} and {type(other).__name__}")
    check_is_fitted(other)
    if first.n_features_in_ != other.n_features_in_:
        refuse(f"their number of features: {first.n_features_in_} and {other.n_features_in_}")
    for name in (
        field.name for field in fields(Settings) if field.name not in ("n_jobs", "verbose")
    ):
        values: list[Any] = [getattr(model, name, None) for model in (first, other)]
        if not np.array_equal(*values):
            refuse(f"{name}: {values[0]!r} and {values[1]!r}")
    if hasattr(first, "layer_") and (
        parts := _layer_differences(first.layer_._core, other.layer_._core)
    ):
        remedy = " Fit one RandomLayer, and give it to every model as layer=."
        refuse(f"their hidden layers' {', '.join(parts)}", remedy)


def merge(models: Iterable[_Model]) -> _Model:
    """Combine models that learned different rows into the model of all their rows.

    Parameters
    ----------
    models : iterable of fitted ELM or readout estimators
        Of one type, with the same readout parameters and hidden layer (see `layer=`). Their
        classes may differ. They are left unchanged.

    Returns
    -------
    estimator
        A new model, whose readout is solved when a result is first asked for.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from randnet import ELMClassifier, RandomLayer, merge
    >>> X, y = load_iris(return_X_y=True)
    >>> layer = RandomLayer(random_state=0).fit(X)
    >>> parts = [ELMClassifier(layer=layer).partial_fit(X[y == k], y[y == k]) for k in range(3)]
    >>> merge(parts).classes_
    array([0, 1, 2])
    """
    if isinstance(models, Model):
        raise ValueError("merge takes a list of models, as in merge([a, b]).")
    remaining = iter(models)
    first = next(remaining, None)
    if not isinstance(first, Model):
        raise ValueError(f"merge needs one or more ELM or readout estimators; got {first!r}.")
    check_is_fitted(first)
    settings = Settings.of(first)
    learned = first._resume(settings, "merge")
    merged = copy.copy(first)
    named = 0  # the first model that has feature names
    for position, other in enumerate(remaining, start=1):
        _check_alike(first, other, position)
        more = other._resume(settings, "merge")
        if hasattr(other, "feature_names_in_"):
            if not hasattr(merged, "feature_names_in_"):
                merged.feature_names_in_, named = other.feature_names_in_, position
            names = list(merged.feature_names_in_), list(other.feature_names_in_)
            if names[0] != names[1]:
                raise ValueError(
                    f"Models {named} and {position} differ in their feature names: {names[0]} and "
                    f"{names[1]}."
                )
        try:
            learned.coding.union(more.coding)
        except ValueError as error:
            raise ValueError(f"Models 0 and {position} differ in their targets: {error}") from None
        rows = learned.rows + more.rows
        check_fit_size(rows, learned.features.width, 1, decomposition=None, copies=2)
        with computing(settings.n_jobs) as context:
            learned = learned.add(context, more)
    merged._defer(settings, learned)
    return merged
