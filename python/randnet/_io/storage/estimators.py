"""An estimator as a section of a file: its class, parameters, inputs and declared attributes."""

import math
from dataclasses import replace
from numbers import Number
from typing import Any

import numpy as np
from sklearn.base import TransformerMixin

from randnet._data.columns import Kinds
from randnet._data.inputs import FORMS, IMAGES, NUMBERS, SERIES, form_of
from randnet._data.readings import AS_WRITTEN, Reading
from randnet._estimators.elm import ELMClassifier, ELMRegressor
from randnet._estimators.forecasting.forecaster import Forecaster
from randnet._estimators.readout import ReadoutClassifier, ReadoutRegressor
from randnet._estimators.sparse_elm import SparseELMClassifier
from randnet._estimators.src import SRCClassifier
from randnet._io.storage.parameters import read_parameters, write_parameters
from randnet._layers import layer_kinds
from randnet._layers.layer import Layer
from randnet._runtime.parameters import COUNT
from randnet._state.fields import OMITTED, Fields, declared, read_fields, write_fields
from randnet._state.kinds import TEXTS, Estimators, list_of, nested
from randnet._state.labels import read_strings
from randnet._state.sections import Section, Writer

_DEEPEST = 8  # estimators inside each other
_ESTIMATORS = (
    ELMClassifier,
    ELMRegressor,
    Forecaster,
    ReadoutClassifier,
    ReadoutRegressor,
    SparseELMClassifier,
    SRCClassifier,
)


# What format 4 added to the inputs. An attribute that is absent stays so.
_DETAILS = {
    name: field.optional(OMITTED).at(key)
    for name, key, field in (
        ("_column_labels", "labels", TEXTS),
        ("_time_zones", "zones", TEXTS),
        ("_column_readings", "readings", list_of(nested(Reading))),
    )
}


def _kinds() -> dict[str, type]:
    return layer_kinds() | {kind.__name__: kind for kind in _ESTIMATORS}


def check_type(model: Any) -> None:
    # Not a subclass either: it would come back without its own behaviour.
    if type(model) not in _kinds().values():
        raise TypeError(
            f"save takes one of {', '.join(_kinds())}, but got a {type(model).__name__}. For a "
            "Pipeline, a search or a subclass, use joblib.dump."
        )


def own_fields(model: Any) -> Fields:
    """The fields that hold no estimators. A pickle leaves the others to pickle themselves."""
    return {name: field for name, field in declared(type(model)).items() if not field.holds}


def _inner_fields(model: Any) -> Fields:
    return {name: field for name, field in declared(type(model)).items() if field.holds}


def write_estimator(out: Writer, model: Any) -> dict[str, Any]:
    check_type(model)
    stored: dict[str, Any] = {"estimator": type(model).__name__}
    if hasattr(model, "n_features_in_"):  # only a layer given as a parameter may be unfitted
        stored |= write_fields(out, model, _inner_fields(model)) | write_fitted(out, model)
    if output := getattr(model, "_sklearn_output_config", {}).get("transform"):
        stored["transform_output"] = output
    stored["parameters"] = write_parameters(out / "parameters", model.get_params(deep=False))
    return stored


def read_estimator(section: Section, base: type = object, may_be_unfitted: bool = False) -> Any:
    depth = section.scope.get("depth", 0) + 1
    section.require(depth <= _DEEPEST, "estimator", "is nested too deeply")
    section = replace(section, scope={"depth": depth})
    kinds: dict[str, Any] = {
        name: kind for name, kind in _kinds().items() if issubclass(kind, base)
    }
    kind = kinds[section.choice("estimator", *kinds)]
    model = kind(**read_parameters(section.section("parameters"), kind().get_params(deep=False)))
    if "transform_output" in section and isinstance(model, TransformerMixin):
        model.set_output(transform=section.get("transform_output", str))
    if "inputs" in section or not may_be_unfitted:
        vars(model).update(read_fields(section, _inner_fields(model)))
        read_fitted(section, model)
    return model


Estimators.write, Estimators.read = write_estimator, read_estimator


def write_fitted(out: Writer, model: Any) -> dict[str, Any]:
    """All but the parameters and the inner estimators."""
    stored = {"inputs": _write_inputs(out / "inputs", model)}
    stored |= write_fields(out, model, own_fields(model))
    changed = {
        name: then
        for name, then in model._fitted_with().items()
        if hasattr(model, name) and not _is_same(then, getattr(model, name))
    }
    if changed:
        stored["fitted_with"] = write_parameters(out / "fitted_with", changed)
    return stored


def read_fitted(section: Section, model: Any) -> None:
    """Into a model that has its parameters and its inner estimators."""
    _read_inputs(section, model)
    changed = {}
    if "fitted_with" in section:
        changed = read_parameters(section.section("fitted_with"), [*object.__dir__(model)])
    section = section.with_scope(model=model, fitted_with=changed, inputs=model.n_features_in_)
    vars(model).update(read_fields(section, own_fields(model)))
    model._restored(section)


def _write_inputs(out: Writer, model: Any) -> dict[str, Any]:
    inputs: dict[str, Any] = {"count": int(model.n_features_in_)}
    if hasattr(model, "feature_names_in_"):
        inputs["names"] = list(model.feature_names_in_)
    inputs |= {f.field: getattr(model, f.attribute) for f in FORMS if hasattr(model, f.attribute)}
    return inputs | write_fields(out, model, _DETAILS)


def _read_inputs(section: Section, model: Any) -> None:
    inputs = section.section("inputs")
    model.n_features_in_ = inputs.integer("count", 1, 2**31 - 1)
    if "names" in inputs:
        model.feature_names_in_ = read_strings(inputs, "names")
        is_complete = len(model.feature_names_in_) == model.n_features_in_
        inputs.require(is_complete, "names", "do not match the number of columns")
    for form in FORMS:
        if form.field in inputs:
            setattr(model, form.attribute, inputs.get(form.field, list))
    vars(model).update(read_fields(inputs, _DETAILS))
    form = form_of(model)
    if form in (SERIES, IMAGES):
        shape = getattr(model, form.attribute)
        are_sides = len(shape) + 1 in form.dimensions and all(map(COUNT.accepts, shape))
        fits = are_sides and math.prod(shape) == model.n_features_in_
        inputs.require(fits, form.field, "is wrong")
    if "kinds" in inputs:
        kinds = model._column_kinds
        are_sets = all(type(kind) is int and 0 <= kind < 2 * max(Kinds) for kind in kinds)
        inputs.require(are_sets and len(kinds) == model.n_features_in_, "kinds", "are not valid")
        readings = vars(model).setdefault("_column_readings", [Reading(AS_WRITTEN)] * len(kinds))
        inputs.require(len(readings) == len(kinds), "readings", "do not match the columns")
    if hasattr(model, "layer_"):
        fits = model.layer_.n_features_in_ == model.n_features_in_
        section.require(fits, "layer", "takes another number of columns")
    layer = model if isinstance(model, Layer) else getattr(model, "layer_", None)
    section.require(
        form is getattr(layer, "_form", NUMBERS), "inputs", "do not suit the kind of layer"
    )


def _is_same(a: Any, b: Any) -> bool:
    """Compares by value, because Settings hold copies of flat lists, arrays and dicts."""
    if a is b or type(a) is not type(b):
        return a is b
    if isinstance(a, list | np.ndarray):
        return len(a) == len(b) and all(map(_is_same, a, b))
    return isinstance(a, Number | str | dict) and bool(a == b)
