"""Pickles hold the fitted state as the description that `save` writes, with its format number.

So they name nothing private. Parameters, and whatever a user or a subclass has added, are pickled
as they are.
"""

import json
from typing import Any

from randnet._data.inputs import COLUMN_ATTRIBUTES
from randnet._io import released
from randnet._io.storage import container
from randnet._io.storage.estimators import own_fields, read_fitted, write_fitted
from randnet._runtime.estimator import Estimator
from randnet._state.kinds import DERIVED
from randnet._state.sections import Section, Writer, explained

_KEY = "_randnet"


def install(*public: Any) -> None:
    """Makes pickles name the `public` classes as `randnet.Name`, which never moves."""
    classes = {kind.__name__: kind for kind in public if isinstance(kind, type)}
    for kind in classes.values():
        kind.__module__ = "randnet"
    Estimator._pack, Estimator._unpack = _pack, _unpack
    released.install(classes)


def _pack(model: Estimator, state: dict[str, Any]) -> dict[str, Any]:
    stored: dict[str, Any] = {"format": str(container.FORMAT)}
    fields = own_fields(model)
    if any(name in state for name, field in fields.items() if field is not DERIVED):
        out, described = Writer(is_pickle=True), {*fields, *COLUMN_ATTRIBUTES}
        stored |= {"model": json.dumps(write_fitted(out, model)), "arrays": out.arrays}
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
