"""What the studies share: held-out rows, the error measure, seeds and progress bars."""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.model_selection import train_test_split
from sklearn.utils.validation import check_consistent_length

from randnet._data.inputs import FloatArray, Table, dense
from randnet._data.targets import Targets
from randnet._estimators.elm import ELM
from randnet._runtime.parameters import (
    SEED,
    Kind,
    RandomSource,
    check_parameter,
    is_number,
    seed_from,
)
from randnet._training.head import Head
from randnet._training.settings import Settings

Item = TypeVar("Item")
HeldOut: TypeAlias = float | tuple[Table, Any]

_SHARE = Kind("a share between 0 and 1", lambda value: is_number(value) and 0 < value < 1)
_PAIR = Kind("an (X, y) tuple", lambda value: isinstance(value, tuple) and len(value) == 2)


class Part(NamedTuple):
    X: Table
    y: Any


def generator(random_state: RandomSource) -> np.random.Generator:
    check_parameter("random_state", random_state, None, SEED)
    return np.random.default_rng(seed_from(random_state))


def new_seed(random: np.random.Generator) -> int:
    """Small enough for any scikit-learn estimator."""
    return int(random.integers(2**32))


def hold_out(
    rows: Part, name: str, held: HeldOut, estimator: Any, random: np.random.Generator
) -> tuple[Part, Part]:
    """The rows to keep and those held out, stratified where every class is large enough."""
    check_parameter(name, held, _SHARE, _PAIR)
    if rows.y is None:
        raise ValueError("A study needs targets, but y is None.")
    check_consistent_length(*rows)
    if isinstance(held, tuple):
        check_consistent_length(*held)
        return rows, Part(*held)
    strata = None
    if is_classifier(estimator) and np.ndim(rows.y) == 1:
        counts = np.unique(rows.y, return_counts=True)[1]
        if counts.min() >= 2 and min(held, 1 - held) * counts.sum() >= len(counts):
            strata = rows.y
    X, held_X, y, held_y = train_test_split(
        *rows, test_size=float(held), stratify=strata, random_state=new_seed(random)
    )
    return Part(X, y), Part(held_X, held_y)


def metric_of(estimator: Any) -> str:
    return "error rate" if is_classifier(estimator) else "RMSE"


def error_of(metric: str, y: Any, predictions: Any) -> float:
    """Over all rows and outputs."""
    truth, found = (values.reshape(len(values), -1) for values in (dense(y), dense(predictions)))
    if truth.shape != found.shape:
        raise ValueError(f"The held-out y has shape {truth.shape}; expected {found.shape}.")
    if truth.dtype.kind == "f" and not np.isfinite(truth).all():
        raise ValueError("The held-out y contains NaN or infinity.")
    if metric == "RMSE":
        return float(np.sqrt(np.mean((truth.astype(np.float64) - found) ** 2)))
    if isinstance(truth[0, 0], str) != isinstance(found[0, 0], str):
        raise ValueError("The training and held-out labels mix strings and numbers.")
    return float(np.mean(truth != found))


def decode(targets: Targets, scores: FloatArray) -> NDArray[Any]:
    """What a model with `probability=False` predicts from these scores."""
    return np.asarray(Head(targets).apply("predict", scores))


def require_elm(estimator: Any, study: str) -> None:
    if not isinstance(estimator, ELM):
        raise TypeError(
            f"{study} needs an ELMClassifier or an ELMRegressor; got {type(estimator).__name__}."
        )
    Settings.of(estimator).refuse_conflicts(f"study.{study}")


def progress(items: Iterable[Item], stage: str, verbose: bool) -> Iterable[Item]:
    if not verbose:
        return items
    from tqdm.auto import tqdm

    bar: Iterable[Item] = tqdm(items, desc=stage)
    return bar


def frame(columns: dict[str, Any]) -> Any:
    try:
        import pandas as pd
    except ImportError as error:
        raise ImportError("to_frame needs pandas: pip install pandas.") from error
    return pd.DataFrame(columns)
