"""A fitted model's outputs, computed on a device."""

from typing import Any

from randnet._data.device_math import compiled_for, evaluate_on, require_device_rows
from randnet._data.devices import Device, to_host
from randnet._data.targets import Classes, Values
from randnet._graph.operations import Operation
from randnet._layers.layer import Layer
from randnet._training.solution import Solution


def predict_on(
    device: Device, owner: Any, layer: Layer, solution: Solution, X: Any, method: str
) -> Any:
    """Classes that are not numbers come back in a NumPy array."""
    require_device_rows(device, owner, X)
    xp, targets = device.xp, solution.targets
    dtype = device.floats_of(solution.features.precision)
    features = layer._operations(Operation(X.shape[1]))
    with device.memory():
        scores = evaluate_on(device, solution.scores_of(features), X, dtype)
        if not xp.all(xp.isfinite(scores)):
            raise ValueError("X is too large for this precision: the scores overflowed.")
        found = compiled_for(device, solution.head.outputs[method], dtype, dtype)(scores)
        if method != "predict" or isinstance(targets, Values):
            return xp.astype(found, device.floats_for(X), copy=False)
        if not isinstance(targets, Classes):
            return found
        if targets.names.dtype.name not in device.dtypes:
            return targets.decode(to_host(found))
        return xp.take(device.put(targets.names), found)
