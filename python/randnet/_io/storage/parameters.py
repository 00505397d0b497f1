"""Constructor parameters as JSON. What JSON lacks is an object with a "type".

A file chooses among the classes that are listed here, and can never name one to import.
"""

import datetime
import inspect
import math
from collections.abc import Container, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, NoReturn

import numpy as np
from sklearn import model_selection
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from randnet._layers import layer_kinds
from randnet._layers.given import unfrozen
from randnet._layers.layer import Layer
from randnet._runtime import warn
from randnet._state.kinds import estimator
from randnet._state.labels import read_labels, write_labels
from randnet._state.sections import Section, Writer, can_hold, write_number
from randnet._training.scoring import UNSAVED

_SPLITTERS: dict[str, type] = {
    name: getattr(model_selection, name)
    for name in (
        "GroupKFold",
        "GroupShuffleSplit",
        "KFold",
        "LeaveOneGroupOut",
        "LeaveOneOut",
        "LeavePGroupsOut",
        "LeavePOut",
        "PredefinedSplit",
        "RepeatedKFold",
        "RepeatedStratifiedKFold",
        "ShuffleSplit",
        "StratifiedGroupKFold",
        "StratifiedKFold",
        "StratifiedShuffleSplit",
        "TimeSeriesSplit",
    )
}
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
_MICROSECOND = datetime.timedelta(microseconds=1)
_DEEPEST = 8
_LAYER = estimator(Layer, may_be_unfitted=True)


@dataclass(frozen=True)
class UnsavedSplitter:
    """Stands for a `cv` that is code, so that a new fit cannot quietly split in another way."""

    name: str

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> NoReturn:
        raise ValueError(
            f"This model's cv was a {self.name}, which its file could not hold. Give it again "
            "with set_params(cv=...) before fitting."
        )

    get_n_splits = split


def write_parameters(out: Writer, parameters: dict[str, Any]) -> dict[str, Any]:
    return {name: _write_parameter(out / name, name, value) for name, value in parameters.items()}


def _write_parameter(out: Writer, name: str, value: Any) -> Any:
    if out.is_pickle:
        return {"type": "array", "value": out.object(value)}
    try:
        return _write_value(out, value)
    except TypeError as error:
        if name not in ("cv", "scoring"):
            raise TypeError(
                f"Cannot save the parameter {name}: {str(error).rstrip('.')}."
            ) from None
        warn(
            f"{name} is not saved: {error}. The loaded model will predict as this one does, but "
            f"will need set_params({name}=...) before it is fitted again."
        )
        return _write_value(out, UnsavedSplitter(type(value).__name__) if name == "cv" else UNSAVED)


def _write_value(out: Writer, value: Any) -> Any:
    """Raises a TypeError for a value that the format cannot hold."""
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, np.datetime64 | np.timedelta64):
        return {"type": "time", "value": write_labels(out, np.array([value]))}
    if isinstance(value, np.bool_):
        return bool(value)
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, float | np.floating):
        finite = math.isfinite(value)
        return float(value) if finite else {"type": "float", "value": write_number(float(value))}
    if isinstance(value, list | tuple | range):
        items = [_write_value(out / position, item) for position, item in enumerate(value)]
        return {"type": "tuple", "value": items} if isinstance(value, tuple) else items
    if isinstance(value, Mapping):
        return {"type": "dict", "value": _write_value(out, [list(pair) for pair in value.items()])}
    return _write_object(out, value)


def _write_object(out: Writer, value: Any) -> dict[str, Any]:
    name, is_frozen = type(value).__name__, isinstance(value, FrozenEstimator)
    if type(layer := unfrozen(value)) in layer_kinds().values():
        return {"type": "layer", "frozen": is_frozen, "value": _LAYER.write(out, layer)}
    if type(layer) is Pipeline:
        return {
            "type": "pipeline",
            "frozen": is_frozen,
            "value": _write_value(out, list(layer.steps)),
        }
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        if can_hold(array.dtype) and array.ndim <= 2:
            return {"type": "array", "value": out.array(array)}
    elif isinstance(value, datetime.date):
        kind = "datetime" if isinstance(value, datetime.datetime) else "date"
        if getattr(datetime, kind).fromisoformat(value.isoformat()) == value:
            return {"type": kind, "value": value.isoformat()}
    elif isinstance(value, datetime.timedelta) and not value % _MICROSECOND:
        return {"type": "timedelta", "value": value // _MICROSECOND}
    elif type(value) in (np.random.RandomState, np.random.Generator):
        state = value.bit_generator.state if name == "Generator" else value.get_state(legacy=False)
        if state["bit_generator"] in _BIT_GENERATORS:
            return {"type": name, "value": _write_value(out, state)}
    elif type(value) is _SPLITTERS.get(name):
        held = {**vars(value), **getattr(value, "cvargs", {})}  # where the Repeated ones keep some
        arguments = {key: held[key] for key in inspect.signature(type(value)).parameters}
        return {"type": "splitter", "name": name, "value": _write_value(out, arguments)}
    elif isinstance(value, UnsavedSplitter):
        return {"type": "unsaved", "value": value.name}
    raise TypeError(f"a file cannot hold this {name}")


def read_parameters(section: Section, known: Container[str]) -> dict[str, Any]:
    parameters = {}
    for name, stored in section.fields.items():
        section.require(name in known, name, "is not a parameter in this release of randnet")
        with section.checking(name):  # NumPy and scikit-learn check their own arguments
            parameters[name] = _read(stored, section, 0)
    return parameters


def _read(stored: Any, parent: Section, depth: int) -> Any:
    if depth > _DEEPEST:
        raise ValueError("it is nested too deeply")
    if isinstance(stored, list):
        return [_read(item, parent, depth + 1) for item in stored]
    if not isinstance(stored, dict):
        return stored
    section = replace(parent, fields=stored, place="")
    match section.get("type", str):
        case "float":
            return section.number("value")
        case "tuple":
            return tuple(_read(section.get("value", list), parent, depth))
        case "dict":
            return dict(_read(section.get("value", list), parent, depth))
        case "array":
            return section.any_array("value")
        case "time":
            return read_labels(section.section("value"))[0]
        case "date" | "datetime" as kind:
            return getattr(datetime, kind).fromisoformat(section.get("value", str))
        case "timedelta":
            return section.get("value", int) * _MICROSECOND
        case "RandomState" | "Generator" as kind:
            return _random_source(kind, _read(section.get("value", dict), parent, depth + 1))
        case "splitter":
            splitter = _SPLITTERS[section.choice("name", *_SPLITTERS)]
            return splitter(**_read(section.get("value", dict), parent, depth + 1))
        case "layer":
            layer = _LAYER.read(section, "value")
            return FrozenEstimator(layer) if section.get("frozen", bool) else layer
        case "pipeline":
            steps = Pipeline([*dict(_read(section.get("value", list), parent, depth)).items()])
            return FrozenEstimator(steps) if section.get("frozen", bool) else steps
        case "unsaved":
            return UnsavedSplitter(section.get("value", str))
        case unknown:
            raise ValueError(f"there is no type {unknown!r}")


def _random_source(kind: str, state: Any) -> np.random.RandomState | np.random.Generator:
    if not isinstance(state, dict) or state["bit_generator"] not in _BIT_GENERATORS:
        raise ValueError("the bit generator is unknown")
    name = state["bit_generator"]
    # NumPy takes these positions in its buffers on trust.
    if (name == "MT19937" and state["state"]["pos"] not in range(625)) or (
        name == "Philox" and state["buffer_pos"] not in range(5)
    ):
        raise ValueError("the generator's position is outside its state")
    if any(isinstance(word, int) and word < 0 for word in dict(state["state"]).values()):
        raise ValueError("the generator's state is negative")  # NumPy 1 would wrap it around
    bits = getattr(np.random, name)(0)
    if kind == "Generator":
        bits.state = state
        return np.random.Generator(bits)
    source = np.random.RandomState(bits)
    source.set_state(state)
    return source
