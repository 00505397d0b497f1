"""Which sections each estimator has, and how it is put together from them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Number
from typing import Any

import numpy as np
from sklearn.base import TransformerMixin, is_classifier
from sklearn.frozen import FrozenEstimator

from randnet._data.cells import Kinds
from randnet._data.inputs import COLUMN_ATTRIBUTES, FORMS, IMAGES, NUMBERS, SERIES, form_of
from randnet._estimators.elm import ELMClassifier, ELMRegressor
from randnet._estimators.forecaster import Forecaster
from randnet._estimators.layered import Layered
from randnet._estimators.model import Model
from randnet._estimators.readout import ReadoutClassifier, ReadoutRegressor
from randnet._estimators.sparse_elm import SparseELMClassifier
from randnet._estimators.src import SRCClassifier
from randnet._io.storage import layers, rivals, stages
from randnet._io.storage.parameters import UnsavedSplitter, read_value, write_value
from randnet._io.storage.sections import Section, Writer
from randnet._io.storage.tables import read_strings
from randnet._layers import layer_kinds
from randnet._layers.layer import Layer, identity_map
from randnet._runtime import core, warn
from randnet._runtime.parameters import parameters_of
from randnet._training.scoring import UNSAVED
from randnet._training.settings import Settings
from randnet._training.training import Training

_ESTIMATORS = (
    ELMClassifier,
    ELMRegressor,
    Forecaster,
    ReadoutClassifier,
    ReadoutRegressor,
    SparseELMClassifier,
    SRCClassifier,
)


@dataclass(frozen=True)
class _Schema:
    write: Callable[[Writer, Any, bool | None], dict[str, Any]]
    read: Callable[[Section, Any], None]
    attributes: tuple[str, ...]  # that it stands for; a fitted estimator always has the first


def _kinds() -> dict[str, type]:
    return layer_kinds() | {kind.__name__: kind for kind in _ESTIMATORS}


def check_type(model: Any) -> None:
    # Not a subclass either: it would come back without its own behaviour.
    if type(model) not in _kinds().values():
        raise TypeError(
            f"save takes one of {', '.join(_kinds())}, but got a {type(model).__name__}. For a "
            "Pipeline, a search or a subclass, use joblib.dump."
        )


def _schema_of(model: Any) -> _Schema:
    return next(_SCHEMAS[base] for base in type(model).__mro__ if base in _SCHEMAS)


def fitted_attributes(model: Any) -> tuple[str, ...]:
    """Those that `write_fitted` describes."""
    own = (name for name, *_ in getattr(model, "_stored_attributes", ()))
    return (*_schema_of(model).attributes, *own, *COLUMN_ATTRIBUTES)


def write_fitted(out: Writer, model: Any, resumable: bool | None) -> dict[str, Any]:
    """All but the parameters and `layer_`. With `resumable=None`, as much as the model has."""
    inputs: dict[str, Any] = {"count": int(model.n_features_in_)}
    if hasattr(model, "feature_names_in_"):
        inputs["names"] = list(model.feature_names_in_)
    inputs |= {f.field: getattr(model, f.attribute) for f in FORMS if hasattr(model, f.attribute)}
    return {"inputs": inputs} | _schema_of(model).write(out, model, resumable)


def read_fitted(section: Section, model: Any) -> None:
    """Into a model that has its parameters and its `layer_`."""
    inputs = section.section("inputs")
    model.n_features_in_ = inputs.integer("count", 1, 2**31 - 1)
    if "names" in inputs:
        model.feature_names_in_ = read_strings(inputs, "names")
        is_complete = len(model.feature_names_in_) == model.n_features_in_
        inputs.require(is_complete, "names", "do not match the number of columns")
    for form in FORMS:
        if form.field in inputs:
            setattr(model, form.attribute, inputs.get(form.field, list))
    form = form_of(model)
    if form in (SERIES, IMAGES):
        shape = getattr(model, form.attribute)
        is_shape = len(shape) + 1 in form.dimensions and all(
            type(n) is int and n > 0 for n in shape
        )
        inputs.require(
            is_shape and math.prod(shape) == model.n_features_in_, form.field, "is wrong"
        )
    if "kinds" in inputs:
        kinds = model._column_kinds
        are_sets = all(type(kind) is int and 0 <= kind < 2 * max(Kinds) for kind in kinds)
        inputs.require(are_sets and len(kinds) == model.n_features_in_, "kinds", "are not valid")
    if hasattr(model, "layer_"):
        fits = model.layer_.n_features_in_ == model.n_features_in_
        section.require(fits, "layer", "takes another number of columns")
    layer = model if isinstance(model, Layer) else getattr(model, "layer_", None)
    section.require(
        form is getattr(layer, "_form", NUMBERS), "inputs", "do not suit the kind of layer"
    )
    _schema_of(model).read(section, model)


def write_estimator(out: Writer, model: Any, resumable: bool = False) -> dict[str, Any]:
    check_type(model)
    stored: dict[str, Any] = {"estimator": type(model).__name__}
    if hasattr(model, "n_features_in_"):  # only a layer given as a parameter may be unfitted
        if hasattr(model, "layer_"):
            stored["layer"] = write_estimator(out / "layer", model.layer_)
        if isinstance(model, Forecaster):
            stored["model"] = write_estimator(out / "model", model.model_, resumable)
        stored |= write_fitted(out, model, resumable)
    if output := getattr(model, "_sklearn_output_config", {}).get("transform"):
        stored["transform_output"] = output
    stored["parameters"] = _write_parameters(out / "parameters", model.get_params(deep=False))
    return stored


def read_estimator(section: Section, is_layer: bool = False, may_be_unfitted: bool = False) -> Any:
    kinds = layer_kinds() if is_layer else _kinds()
    kind = kinds[section.choice("estimator", *kinds)]
    known = kind().get_params(deep=False)
    model = kind(**_read_parameters(section.section("parameters"), known))
    if "transform_output" in section and isinstance(model, TransformerMixin):
        model.set_output(transform=section.get("transform_output", str))
    if may_be_unfitted and "inputs" not in section:
        return model
    if isinstance(model, Layered):
        vars(model)["layer_"] = read_estimator(section.section("layer"), is_layer=True)
    if isinstance(model, Forecaster):
        section.section("model").choice("estimator", "ELMRegressor")
        model.model_ = read_estimator(section.section("model"))
    read_fitted(section, model)
    return model


def _write_parameters(out: Writer, parameters: dict[str, Any]) -> dict[str, Any]:
    return {name: _write_parameter(out / name, name, value) for name, value in parameters.items()}


def _write_parameter(out: Writer, name: str, value: Any) -> Any:
    if out.holds_objects:
        return {"type": "array", "value": out.object(value)}
    is_frozen = isinstance(value, FrozenEstimator)
    layer = value.estimator if is_frozen else value
    if name == "layer" and type(layer) in layer_kinds().values():
        return {"type": "layer", "frozen": is_frozen, "value": write_estimator(out, layer)}
    try:
        return write_value(out, value)
    except TypeError as error:
        if name not in ("cv", "scoring"):
            raise TypeError(f"Cannot save the parameter {name}: {error}.") from None
        warn(
            f"{name} is not saved: {error}. The loaded model will predict as this one does, but "
            f"will need set_params({name}=...) before it is fitted again."
        )
        return write_value(out, UnsavedSplitter(type(value).__name__) if name == "cv" else UNSAVED)


def _read_parameters(section: Section, known: dict[str, Any]) -> dict[str, Any]:
    parameters = {}
    for name, stored in section.fields.items():
        section.require(name in known, name, "is not a parameter in this release of randnet")
        if name == "layer" and isinstance(stored, dict) and stored.get("type") == "layer":
            given = section.section(name)
            layer = read_estimator(given.section("value"), is_layer=True, may_be_unfitted=True)
            parameters[name] = FrozenEstimator(layer) if given.get("frozen", bool) else layer
        else:
            parameters[name] = read_value(section, name)
    return parameters


def _write_model(out: Writer, model: Model, resumable: bool | None) -> dict[str, Any]:
    training = model._training
    if resumable and training.learned is None:
        raise ValueError(
            "resumable=True needs the model's moments, which it lacks: it was loaded from a file "
            "without them, or is the readout_ of another model."
        )
    # A checkpoint does not pay for a solve, and may have too few classes for one.
    learned = None if resumable is False else training.learned
    solution = training.solution if learned else training.solved()
    stored: dict[str, Any] = {
        "precision": training.latest.features.precision,
        "targets": stages.write_targets(out / "targets", training.latest.targets),
    }
    if solution is not None:
        stored["readout"] = stages.write_readout(out / "readout", solution)
    if learned is not None:
        stored["training"] = stages.write_training(out / "training", learned)
        stored["is_stream"] = training.is_stream
        if training.recent is not None:
            stored["recent"] = stages.write_choice(out / "recent", training.recent)
    # A copy in memory must solve as its original will. A file should keep no forgotten row's trace.
    if out.holds_objects and (start := training.first_weights()) is not None:
        stored |= out.named(start=start)
    changed = {
        name: then
        for name, then in parameters_of(training.settings, Settings).items()
        if hasattr(model, name) and not _is_same(then, getattr(model, name))
    }
    if changed:
        stored["fitted_with"] = _write_parameters(out / "fitted_with", changed)
    return stored


def _is_same(a: Any, b: Any) -> bool:
    """Settings hold copies of flat lists, arrays and dicts. A list in `cv` is not copied."""
    if a is b or type(a) is not type(b):
        return a is b
    if isinstance(a, list | np.ndarray):
        return len(a) == len(b) and all(map(_is_same, a, b))
    return isinstance(a, Number | str | dict) and bool(a == b)


def _read_model(section: Section, model: Model) -> None:
    changed = {}
    if "fitted_with" in section:
        changed = _read_parameters(section.section("fitted_with"), parameters_of(model, Settings))
    try:
        settings = Settings.of(model, **changed)
    except (TypeError, ValueError, OverflowError) as error:
        section.refuse("parameters", f"are not valid ({str(error).rstrip('.'):.300})")
    inputs = model.n_features_in_
    features = core.Features(
        model.layer_._map if isinstance(model, Layered) else identity_map(inputs),
        section.choice("precision", *core.PRECISIONS),
    )
    kinds = ("classes", "labels") if is_classifier(model) else ("value", "values")
    targets = stages.read_targets(section.section("targets"), *kinds)
    learned = solution = start = recent = None
    if "training" in section:
        learned = stages.read_training(section.section("training"), features, targets)
    if "readout" in section or learned is None:
        solution = stages.read_readout(section.section("readout"), features, targets)
    if "start" in section:
        start = targets, section.floats("start", features.width, targets.outputs)
    if "recent" in section:
        recent = stages.read_choice(section.section("recent"), features, targets)
    is_stream = section.get("is_stream", bool) if "is_stream" in section else solution is None
    model._keep(Training(settings, learned, solution, start, is_stream, recent))


def _write_forecaster(out: Writer, model: Forecaster, resumable: bool | None) -> dict[str, Any]:
    """The last steps are training rows, and only `partial_fit` needs them."""
    tail = np.zeros_like(model._tail) if resumable is False else model._tail
    return out.named(scale=model.scale_, tail=tail)


def _read_forecaster(section: Section, model: Forecaster) -> None:
    span = model.model_.n_features_in_ + model.model_._training.latest.targets.outputs
    model.scale_ = section.floats("scale", model.n_features_in_)
    section.require(np.all(model.scale_ > 0), "scale", "should be positive")
    model._tail, model._time_columns = section.floats("tail", span - 1, model.n_features_in_), []


_SCHEMAS: dict[type, _Schema] = {
    Layer: _Schema(layers.write_layer, layers.read_layer, ("_map",)),
    Model: _Schema(_write_model, _read_model, ("_training", "classes_")),
    Forecaster: _Schema(_write_forecaster, _read_forecaster, ("scale_", "_tail")),
    SparseELMClassifier: _Schema(
        rivals.write_sparse_elm, rivals.read_sparse_elm, rivals.OF_SPARSE_ELM
    ),
    SRCClassifier: _Schema(rivals.write_src, rivals.read_src, rivals.OF_SRC),
}
