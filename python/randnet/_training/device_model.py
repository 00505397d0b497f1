"""A fitted model's outputs, computed on a device."""

from functools import partial
from typing import Any

from randnet._data.device_math import compiled_for, evaluate_on, once_for, require_device_rows
from randnet._data.devices import Device, to_host
from randnet._data.targets import Classes, Values
from randnet._graph.operations import Operation
from randnet._layers.layer import Layer
from randnet._training.solution import Solution


def _scores_on(device: Device, layer: Layer, solution: Solution, X: Any) -> Any:
    def describe() -> Operation:
        return solution.scores_of(layer._operations(Operation(X.shape[1])))

    scores = evaluate_on(
        device, solution, describe, X, device.floats_of(solution.features.precision)
    )
    if not device.xp.all(device.xp.isfinite(scores)):
        raise ValueError("X is too large for this precision: the scores overflowed.")
    return scores


def predict_on(
    device: Device, owner: Any, layer: Layer, solution: Solution, X: Any, method: str
) -> Any:
    """Classes that are not numbers come back in a NumPy array."""
    require_device_rows(device, owner, X)
    xp, targets = device.xp, solution.targets
    with device.computing():
        scores = _scores_on(device, layer, solution, X)
        head = partial(compiled_for, device, solution.head.outputs[method], *[scores.dtype] * 2)
        found = once_for(solution, device, method, head)(scores)
        if method != "predict" or isinstance(targets, Values):
            return xp.astype(found, device.floats_for(X), copy=False)
        if not isinstance(targets, Classes):
            return found
        if targets.names.dtype.name not in device.dtypes:
            return targets.decode(to_host(found))
        names = once_for(solution, device, "classes", lambda: device.put(targets.names))
        return xp.take(names, found)


def error_units_on(device: Device, layer: Layer, solution: Solution, X: Any) -> Any:
    """As `Solution.error_units`, for rows that were checked."""
    xp, model = device.xp, solution.required_residual_scale()
    with device.computing():
        logs = _scores_on(device, layer, solution.log_scale, X)
        scales = once_for(solution, device, "scales", partial(device.put, model.scales, logs.dtype))
        units = xp.exp(xp.clip(logs, model.least, model.most)) * scales
        return xp.astype(units[:, 0] if solution.targets.is_flat else units, device.floats_for(X))
