"""A model's fitted state as a stored field."""

from typing import Any

from sklearn.base import is_classifier

from randnet._data.stored import read_targets, write_targets
from randnet._layers.layer import identity_map
from randnet._layers.union import LayerUnion
from randnet._runtime import core
from randnet._state.fields import INLINE, Field, read_state, write_fields
from randnet._state.sections import Section, Writer
from randnet._training.ensemble import Ensemble
from randnet._training.settings import Settings
from randnet._training.training import Training


def _write_training(out: Writer, training: Training | Ensemble) -> dict[str, Any]:
    if not out.resumable:  # a checkpoint does not pay for a solve, and may lack the classes for one
        training = Training(training.settings, None, training.solved())
    if isinstance(training, Ensemble):
        draws = enumerate(training.members)
        return {"draws": [_write_training(out / "draws" / k, draw) for k, draw in draws]}
    if out.resumable and training.learned is None and not out.is_pickle:
        if training.settings.needs_passes:
            raise ValueError(
                f"A model with loss={training.settings.loss!r} cannot take more rows, so it has "
                "nothing to resume. Leave resumable as False."
            )
        raise ValueError(
            "resumable=True needs the model's moments, which it lacks: it was loaded from a file "
            "without them, or is the readout_ of another model."
        )
    features = training.latest.features
    return {
        "precision": features.precision,
        "steps": features.steps,
        "targets": write_targets(out / "targets", training.latest.targets),
        **write_fields(out, training),
    }


def _read_one(section: Section, settings: Settings, feature_map: core.FeatureMap) -> Any:
    steps = section.choice("steps", None, *core.STEPS) or core.STEPS[0]
    features = core.Features(feature_map, section.choice("precision", *core.PRECISIONS), steps)
    section = section.with_scope(settings=settings, features=features, width=features.width)
    kinds = ("classes", "labels") if is_classifier(section.scope["model"]) else ("value", "values")
    read_targets(section.section("targets"), *kinds)
    return read_state(section, Training)


def _read_training(section: Section, key: str) -> Training | Ensemble:
    model = section.scope["model"]
    with section.checking("parameters"):
        settings = Settings.of(model, **section.scope["fitted_with"])
    layer: Any = getattr(model, "layer_", None)
    layers = layer.layers_ if isinstance(layer, LayerUnion) else ()
    section.require(settings.n_estimators in (1, len(layers)), "layer", "has other draws")
    feature_map = layer._map if layer else identity_map(model.n_features_in_)
    if "draws" not in section:
        training: Training = _read_one(section, settings, feature_map)
        section.require(settings.n_estimators == 1 or not training.learned, "draws", "are missing")
        return training
    draws = section.items("draws")
    section.require(1 < len(draws.fields) == settings.n_estimators, "draws", "are too few or many")
    members = [_read_one(draws.section(str(k)), settings, one._map) for k, one in enumerate(layers)]
    names = {tuple(member.latest.targets.names.tolist()) for member in members}
    are_alike = len(names) == 1 and len({member.solution is None for member in members}) == 1
    section.require(are_alike and all(one.learned for one in members), "draws", "differ")
    return Ensemble(members, feature_map)


# The features and the targets are stored once, for all the parts that share them.
TRAINING = Field(_read_training, _write_training, INLINE)
