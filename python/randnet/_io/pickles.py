"""Pickles hold the fitted state as the description that `save` writes, with its format number.

So they name nothing private. Parameters, and whatever a user or a subclass has added, are pickled
as they are.
"""

import json
from typing import Any

from randnet._io import released
from randnet._io.storage import container
from randnet._io.storage.estimators import fitted_attributes, read_fitted, write_fitted
from randnet._io.storage.sections import Section, Writer, explained
from randnet._runtime.estimator import Estimator

_KEY = "_randnet"


def install(*public: Any) -> None:
    """`public` is what the package exports, and pickles must find it there."""
    for exported in public:
        if isinstance(exported, type):
            exported.__module__ = "randnet"
    Estimator._pack, Estimator._unpack = _pack, _unpack
    released.install()


def _pack(model: Estimator, state: dict[str, Any]) -> dict[str, Any]:
    stored: dict[str, Any] = {"format": str(container.FORMAT)}
    described = fitted_attributes(model)
    if described[0] in state:
        out = Writer(holds_objects=True)
        stored |= {"model": json.dumps(write_fitted(out, model, None)), "arrays": out.arrays}
        state = {name: value for name, value in state.items() if name not in described}
    return state | {_KEY: stored}


def _unpack(model: Estimator, state: dict[str, Any]) -> None:
    stored = state.pop(_KEY, None)
    model.__dict__.update(state)
    if stored is None:
        return released.migrate(model)
    with explained(f"Cannot unpickle this {type(model).__name__}"):
        container.check_format(stored["format"])
        if "model" in stored:
            read_fitted(Section(json.loads(stored["model"]), stored["arrays"]), model)
