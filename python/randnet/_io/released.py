"""Opens the pickles of 0.1 and 0.2, which had no version and named private classes.

Those names lead to plain records here, from which `migrate` makes today's state.
"""

import sys
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from randnet._data.sample import Sample, restored_index
from randnet._data.targets import Calibration, Classes, Labels, Targets, Values
from randnet._io.storage.parameters import UnsavedSplitter
from randnet._layers.layer import identity_map
from randnet._runtime import core
from randnet._training.learned import Learned
from randnet._training.settings import Settings
from randnet._training.solution import Solution
from randnet._training.training import Training


class _Record:
    pass


class _Holder(NamedTuple):
    settings: Any
    learned: Any
    solution: Any
    previous: Any


def _core_object(kind: str, *arguments: Any) -> Any:
    if kind == "Moments":
        return core.Moments(*arguments)
    if kind == "Features":
        source, precision = arguments
        return core.Features(identity_map(source) if isinstance(source, int) else source, precision)
    names = ("offset", "scale", "weights", "signs", "bias", "activation", "direct_link")
    parts = {name: part for name, part in zip(names, arguments, strict=True) if np.size(part)}
    return core.FeatureMap("hadamard" if "signs" in parts else "dense", parts)


_PUBLIC_MODULES = "_elm", "_layer", "_readout_estimators", "_sparse_elm", "_src"
_PRIVATE_MODULES: dict[str, dict[str, Any]] = {
    "_backend": {"_restore": _core_object},
    "_learned": {"Learned": _Record},
    "_sample": {"Sample": _Record},
    "_settings": {"Settings": _Record},
    "_solution": {"Solution": _Record, "SolutionHolder": _Holder},
    "_storage": {},
    "_storage.parameters": {"UnsavedSplitter": UnsavedSplitter},
    "_strata": {"Limits": _Record},
    "_targets": {"Coding": _Record},
}


def install(public_classes: dict[str, type]) -> None:
    modules = dict.fromkeys(_PUBLIC_MODULES, public_classes) | _PRIVATE_MODULES
    for name, contents in modules.items():
        module = sys.modules[f"randnet.{name}"] = ModuleType(f"randnet.{name}")
        vars(module).update(contents)
    # It can be a parameter, so new pickles name it too. They use the old name, which must stay.
    UnsavedSplitter.__module__ = "randnet._storage.parameters"


def migrate(model: Any) -> None:
    state = vars(model)
    if "_core" in state:
        state["_map"] = state.pop("_core")
        del state["n_hidden_"]
    if holder := state.pop("_holder", None):
        settings = Settings.of(holder.settings)
        learned = holder.learned and _learned(holder.learned)
        solution = holder.solution and _solution(holder.solution)
        model._training = Training(settings, learned, solution)
        model._training.is_stream = holder.solution is None
        if holder.previous is not None:
            earlier = Training(settings, None, _solution(holder.previous))
            model._training = earlier.succeeded_by(settings, learned)


def _targets(coding: Any) -> Targets:
    if coding.kind == "classes":
        return Classes(coding.names)
    if coding.kind == "labels":
        return Labels(coding.names, coding.dtype)
    return Values(coding.names, is_flat=coding.kind == "value")


def _solution(old: Any) -> Solution:
    parts = dict(vars(old))
    slopes, offsets, weights = parts.pop("slopes"), parts.pop("offsets"), parts.pop("weights")
    parts["targets"] = _targets(parts.pop("coding"))
    parts["duality_gap"], parts["duality_gaps"] = parts.pop("gap"), parts.pop("gaps")
    parts["left"] = parts["left"] if parts["right"].size else weights
    return Solution(**parts, calibration=Calibration(slopes, offsets) if slopes.size else None)


def _sample(old: Any, targets: Targets) -> Sample:
    limit, own = (
        (old.limits.common, old.limits.own) if hasattr(old, "limits") else (old.limit, None)
    )
    index = restored_index(targets, old.y, old.keys, old.weights, limit, own)
    return Sample(index, targets, old.X, old.y)


def _learned(old: Any) -> Learned:
    targets = _targets(old.coding)
    sample = old.sample and _sample(old.sample, targets)
    declared = old.declared and _targets(old.declared)
    return Learned(old.features, targets, old.moments, old.rows, old.totals, sample, declared)
