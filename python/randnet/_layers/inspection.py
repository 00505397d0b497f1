"""What can be told of a user's scikit-learn transformer without running it."""

from typing import Any

from sklearn.base import BaseEstimator, clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted


def is_fitted(estimator: Any) -> bool:
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return True


def steps_of(estimator: Any) -> list[Any]:
    """Those of a Pipeline, at any depth, or else the estimator itself."""
    if not isinstance(estimator, Pipeline):
        return [] if estimator in (None, "passthrough") else [estimator]
    return [inner for _, step in estimator.steps for inner in steps_of(step)]


def has_been_fitted(transformer: Any) -> bool:
    """A stateless step always passes for fitted, and so does a Pipeline that ends with one."""
    steps = steps_of(transformer)
    stateful = [s for s in steps if isinstance(s, FrozenEstimator) or not is_fitted(clone(s))]
    return bool(stateful) and all(map(is_fitted, stateful))


def _estimators_in(transformer: Any) -> list[Any]:
    every = (transformer, *transformer.get_params().values())
    return [one for one in every if isinstance(one, BaseEstimator)]


def ignores_names(transformer: Any) -> bool:
    """Whether an array will do for a frame of numbers. Of other code, that cannot be known."""
    return all(
        type(one).__module__.partition(".")[0] in ("sklearn", "randnet")
        and not isinstance(one, ColumnTransformer | FunctionTransformer)
        and not hasattr(one, "feature_names_in_")
        for one in _estimators_in(transformer)
    )


def is_supervised(transformer: Any) -> bool:
    inner = _estimators_in(transformer)
    frozen = {id(one.estimator) for one in inner if isinstance(one, FrozenEstimator)}
    return any(
        get_tags(one).target_tags.required or hasattr(one, "score_func")  # as SelectKBest has
        for one in inner
        if not (isinstance(one, FrozenEstimator) or id(one) in frozen)
    )


def parameters_named(transformer: Any, name: str) -> dict[str, Any]:
    """Its own, and those of the estimators in it."""
    every = transformer.get_params().items()
    return {key: value for key, value in every if key.rpartition("__")[2] == name}
