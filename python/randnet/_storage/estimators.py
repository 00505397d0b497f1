"""Which sections each estimator has, and how it is put together from them."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator

from randnet._backend import core
from randnet._elm import ELMClassifier, ELMRegressor
from randnet._layer import RandomLayer
from randnet._layered import Layered
from randnet._model import Model
from randnet._readout_estimators import ReadoutClassifier, ReadoutRegressor
from randnet._settings import PRECISIONS, Settings
from randnet._solution import SolutionHolder
from randnet._sparse_elm import SparseELMClassifier
from randnet._src import SRCClassifier
from randnet._storage import rivals, stages
from randnet._storage.parameters import UnsavedSplitter, read_value, write_value
from randnet._storage.sections import Section, Writer
from randnet._storage.tables import read_strings


@dataclass(frozen=True)
class _Schema:
    estimator: type
    write: Callable[[Writer, Any, bool], dict[str, Any]]
    read: Callable[[Section, Any], None]


def check_type(model: Any) -> None:
    name = type(model).__name__
    # Not a subclass either: it would come back without its own behaviour.
    if name not in _SCHEMAS or type(model) is not _SCHEMAS[name].estimator:
        raise TypeError(
            f"save takes one of {', '.join(_SCHEMAS)}, but got a {name}. For a Pipeline, a search "
            "or a subclass, use joblib.dump."
        )


def write_estimator(out: Writer, model: Any, resumable: bool = False) -> dict[str, Any]:
    name = type(model).__name__
    stored: dict[str, Any] = {"estimator": name}
    if hasattr(model, "n_features_in_"):  # only a layer given as a parameter may be unfitted
        stored["inputs"] = {"count": int(model.n_features_in_)}
        if hasattr(model, "feature_names_in_"):
            stored["inputs"]["names"] = model.feature_names_in_.tolist()
        if isinstance(model, Layered):
            stored["layer"] = write_estimator(out / "layer", model.layer_)
        stored |= _SCHEMAS[name].write(out, model, resumable)
    if output := getattr(model, "_sklearn_output_config", {}).get("transform"):
        stored["transform_output"] = output
    stored["parameters"] = _write_parameters(out / "parameters", model.get_params(deep=False))
    return stored


def read_estimator(section: Section, *names: str, may_be_unfitted: bool = False) -> Any:
    schema = _SCHEMAS[section.choice("estimator", *(names or _SCHEMAS))]
    known = schema.estimator().get_params(deep=False)
    model = schema.estimator(**_read_parameters(section.section("parameters"), known))
    if "transform_output" in section and isinstance(model, RandomLayer):
        model.set_output(transform=section.get("transform_output", str))
    if may_be_unfitted and "inputs" not in section:
        return model
    inputs = section.section("inputs")
    model.n_features_in_ = inputs.integer("count", 1, 2**31 - 1)
    if "names" in inputs:
        model.feature_names_in_ = read_strings(inputs, "names")
        is_complete = len(model.feature_names_in_) == model.n_features_in_
        inputs.require(is_complete, "names", "do not match the number of columns")
    if isinstance(model, Layered):
        model.layer_ = read_estimator(section.section("layer"), "RandomLayer")
        fits = model.layer_.n_features_in_ == model.n_features_in_
        section.require(fits, "layer", "takes another number of columns")
    schema.read(section, model)
    return model


def _write_parameters(out: Writer, parameters: dict[str, Any]) -> dict[str, Any]:
    return {name: _write_parameter(out / name, name, value) for name, value in parameters.items()}


def _write_parameter(out: Writer, name: str, value: Any) -> Any:
    is_frozen = isinstance(value, FrozenEstimator)
    layer = value.estimator if is_frozen else value
    if name == "layer" and type(layer) is RandomLayer:
        return {"type": "layer", "frozen": is_frozen, "value": write_estimator(out, layer)}
    try:
        return write_value(out, value)
    except TypeError as error:
        if name != "cv":
            raise TypeError(f"Cannot save the parameter {name}: {error}.") from None
        warnings.warn(
            f"cv is not saved: {error}. The loaded model will predict as this one does, but will "
            "need set_params(cv=...) before it is fitted again.",
            stacklevel=6,
        )
        return write_value(out, UnsavedSplitter(type(value).__name__))


def _read_parameters(section: Section, known: dict[str, Any]) -> dict[str, Any]:
    parameters = {}
    for name, stored in section.fields.items():
        section.require(name in known, name, "is not a parameter in this release of randnet")
        if name == "layer" and isinstance(stored, dict) and stored.get("type") == "layer":
            given = section.section(name)
            layer = read_estimator(given.section("value"), "RandomLayer", may_be_unfitted=True)
            parameters[name] = FrozenEstimator(layer) if given.get("frozen", bool) else layer
        else:
            parameters[name] = read_value(section, name)
    return parameters


def _write_layer(out: Writer, layer: RandomLayer, resumable: bool) -> dict[str, Any]:
    return {"units": stages.write_units(out / "units", layer)}


def _read_layer(section: Section, layer: RandomLayer) -> None:
    stages.read_units(section.section("units"), layer)


def _write_model(out: Writer, model: Model, resumable: bool) -> dict[str, Any]:
    holder = model._holder
    if resumable and holder.learned is None:
        raise ValueError(
            "resumable=True needs the model's moments, which it lacks: it was loaded from a file "
            "without them, or is the readout_ of another model."
        )
    # A checkpoint does not pay for a solve, and may have too few classes for one.
    solution = holder._solution if resumable else holder.get()
    state = holder.learned or holder.get()
    stored: dict[str, Any] = {
        "precision": state.features.precision,
        "targets": stages.write_targets(out / "targets", state.coding),
    }
    if solution is not None:
        stored["readout"] = stages.write_readout(out / "readout", solution)
    if resumable and holder.learned is not None:
        stored["training"] = stages.write_training(out / "training", holder.learned)
    changed = {
        name: then
        for name, then in _settings_of(holder.settings).items()
        if hasattr(model, name) and not _is_same(then, getattr(model, name))
    }
    if changed:
        stored["fitted_with"] = _write_parameters(out / "fitted_with", changed)
    return stored


def _settings_of(source: Any) -> dict[str, Any]:
    names = (field.name for field in fields(Settings))
    return {name: getattr(source, name) for name in names if hasattr(source, name)}


def _is_same(a: Any, b: Any) -> bool:
    return a is b or (type(a) is type(b) and isinstance(a, int | float | str) and a == b)


def _read_model(section: Section, model: Model) -> None:
    settings = _settings_of(model)
    if "fitted_with" in section:
        settings |= _read_parameters(section.section("fitted_with"), settings)
    try:
        checked = Settings(**settings)
    except (TypeError, ValueError, OverflowError) as error:
        section.refuse("parameters", f"are not valid ({str(error).rstrip('.'):.300})")
    inputs = model.n_features_in_
    features = core.Features(
        model.layer_._core if isinstance(model, Layered) else inputs,
        section.choice("precision", *PRECISIONS),
    )
    kinds = ("classes", "labels") if is_classifier(model) else ("value", "values")
    coding = stages.read_targets(section.section("targets"), *kinds)
    learned = solution = None
    if "training" in section:
        learned = stages.read_training(section.section("training"), features, coding, inputs)
    if "readout" in section or learned is None:
        solution = stages.read_readout(section.section("readout"), features, coding)
    model._keep(SolutionHolder(checked, learned, solution), coding)


_SCHEMAS = {
    "RandomLayer": _Schema(RandomLayer, _write_layer, _read_layer),
    "ELMClassifier": _Schema(ELMClassifier, _write_model, _read_model),
    "ELMRegressor": _Schema(ELMRegressor, _write_model, _read_model),
    "ReadoutClassifier": _Schema(ReadoutClassifier, _write_model, _read_model),
    "ReadoutRegressor": _Schema(ReadoutRegressor, _write_model, _read_model),
    "SparseELMClassifier": _Schema(
        SparseELMClassifier, rivals.write_sparse_elm, rivals.read_sparse_elm
    ),
    "SRCClassifier": _Schema(SRCClassifier, rivals.write_src, rivals.read_src),
}
