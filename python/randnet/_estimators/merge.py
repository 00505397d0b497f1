"""Combines models that were trained apart."""

import copy
from collections.abc import Iterable
from pickle import PicklingError
from typing import Any, TypeVar, cast

import joblib
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from randnet._estimators.forecasting.forecaster import Forecaster
from randnet._estimators.model import Model
from randnet._runtime import core
from randnet._runtime.estimator import Estimator
from randnet._runtime.threads import computing
from randnet._training.settings import Settings
from randnet._training.train import require_room_to_add
from randnet._training.training import Training

_Model = TypeVar("_Model", bound=Estimator)

_PART_NAMES = {
    "offset": "input scaling (offsets)",
    "scale": "input scaling (scales)",
    "weights": "weights",
    "signs": "weights",
    "bias": "bias",
}


def _are_equal(a: Any, b: Any) -> bool:
    """Code is compared by its pickle, if it has one, since another process makes other objects."""
    if not (callable(a) or isinstance(a, BaseEstimator)):
        return np.array_equal(a, b)
    try:
        return bool(a == b or joblib.hash(a) == joblib.hash(b))
    except PicklingError:
        return False


def _layer_differences(a: core.FeatureMap, b: core.FeatureMap) -> list[str]:
    if isinstance(a, core.Composite) and isinstance(b, core.Composite) and a.kind == b.kind:
        if len(a.members) != len(b.members):
            return ["number"]
        return [name for names in map(_layer_differences, a.members, b.members) for name in names]
    ours, theirs = a.parts | {"kind": a.kind}, b.parts | {"kind": b.kind}
    differing = [
        name
        for name in _PART_NAMES | ours
        if not _are_equal(ours.get(name, ()), theirs.get(name, ()))
    ]
    if a.width != b.width and "direct_link" not in differing:
        return [f"n_hidden ({a.width} against {b.width})"]
    return list(dict.fromkeys(_PART_NAMES.get(name, name) for name in differing))


def _check_alike(first: Any, other: Any, position: int) -> None:
    def refuse(difference: str, remedy: str = "") -> None:
        raise ValueError(f"Models 0 and {position} differ in {difference}.{remedy}")

    if type(other) is not type(first):
        refuse(f"type: {type(first).__name__} and {type(other).__name__}")
    check_is_fitted(other)
    if first.n_features_in_ != other.n_features_in_:
        refuse(f"their number of features: {first.n_features_in_} and {other.n_features_in_}")
    for name in Settings.of(first).differences(Settings.of(other)):
        refuse(f"{name}: {getattr(first, name)!r} and {getattr(other, name)!r}")
    parts = _layer_differences(*(m._training.latest.features.map for m in (first, other)))
    if not _are_equal(*(getattr(m._own_layer, "transformer_", None) for m in (first, other))):
        parts = ["transformer"]
    if parts:
        remedy = " Fit one layer, such as a RandomLayer, and give it to every model as layer=."
        refuse(f"their hidden layers' {', '.join(parts)}", remedy)


def _sum_of(ours: Training, theirs: Training) -> Training:
    settings = ours.settings
    learned, more = (one.resumed(settings, "merge") for one in (ours, theirs))
    require_room_to_add(settings, learned, more.rows, more.incomplete_rows)
    with computing(settings.n_jobs) as context:
        return ours.succeeded_by(settings, learned.add(context, more))


def _merge_forecasters(models: list[Any]) -> Any:
    """All but the model is taken from the first."""
    merged = copy.copy(models[0])
    for position, other in enumerate(models):
        if not isinstance(other, Forecaster):
            kinds = f"{type(merged).__name__} and {type(other).__name__}"
            raise ValueError(f"Models 0 and {position} differ in type: {kinds}.")
        check_is_fitted(other)
        if other.model_ is None:
            raise ValueError(f"Model {position} has too few windows to merge. Use partial_fit.")
        if other._layout and other._layout.covariates:
            raise ValueError(
                f"Model {position} has covariates, which each model scales in its own way. Use "
                "partial_fit, which also takes new series."
            )
    merged.model_ = merge(model.model_ for model in models)
    merged._fitted_steps = 0  # fitting anew would forget the others' windows
    return merged


def merge(models: Iterable[_Model]) -> _Model:
    """Combine models that learned different rows into the model of all their rows.

    Parameters
    ----------
    models : iterable of fitted ELM or readout estimators, or Forecasters
        Of one type, with the same readout parameters and hidden layer (see `layer=`). Their
        classes may differ. They are left unchanged. Merged Forecasters have learned the windows
        of all their series, and go on with the intervals and the series of the first.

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
    if isinstance(models, Estimator):
        raise ValueError("merge takes a list of models, as in merge([a, b]).")
    remaining = iter(models)
    first = next(remaining, None)
    if isinstance(first, Forecaster):
        return cast(_Model, _merge_forecasters([first, *remaining]))
    if not isinstance(first, Model):
        raise ValueError(f"merge needs one or more ELM or readout estimators; got {first!r}.")
    check_is_fitted(first)
    settings = Settings.of(first)
    training = first._training.each(lambda one: one.restarted(settings, "merge"))
    merged = copy.copy(first)
    named = 0  # the first model that has feature names
    for position, other in enumerate(remaining, start=1):
        _check_alike(first, other, position)
        more = other._training.members[0].resumed(settings, "merge")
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
            training.latest.targets.union(more.targets)
        except ValueError as error:
            raise ValueError(f"Models 0 and {position} differ in their targets: {error}") from None
        training = training.each(_sum_of, other._training)
    merged._keep(training)
    return merged
