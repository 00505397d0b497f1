"""A fitted plain layer, readout or both, computed on a device."""

from collections.abc import Mapping
from typing import Any

from randnet._data.device_batch import require_device_path
from randnet._data.device_math import PlainMap
from randnet._data.devices import Device, to_host
from randnet._data.inputs import check_inputs, form_of
from randnet._data.targets import LARGEST_FLOAT32_LOG_ODDS, LARGEST_LOG_ODDS, Classes, Values
from randnet._training.solution import Solution


class DeviceModel(PlainMap):
    """Each step is that of `Targets`, which works on NumPy's arrays."""

    def __init__(self, solution: Solution) -> None:
        super().__init__(solution.features.map)
        self.targets = solution.targets
        slopes, offsets, _ = self.targets.line(solution.calibration)
        self.arrays |= {"intercept": solution.intercept, "slopes": slopes, "shifts": offsets}
        self.arrays["left"] = solution.left
        if solution.right.size:
            self.arrays["right"] = solution.right
        self.has_one_winner = isinstance(self.targets, Classes) and not self.targets.is_binary

    def decisions(self, xp: Any, arrays: Mapping[str, Any], rows: Any) -> Any:
        scores = self.features(xp, arrays, rows, arrays["left"].dtype) @ arrays["left"]
        scores = (scores @ arrays["right"] if "right" in arrays else scores) + arrays["intercept"]
        if not (self.has_one_winner or isinstance(self.targets, Values)):
            scores = scores * arrays["slopes"] + arrays["shifts"]
        return scores[:, 0] if self.targets.is_flat or self.targets.is_binary else scores

    def probabilities(self, xp: Any, arrays: Mapping[str, Any], decisions: Any) -> Any:
        bound = LARGEST_LOG_ODDS if decisions.dtype == xp.float64 else LARGEST_FLOAT32_LOG_ODDS
        if self.has_one_winner:
            behind = decisions - xp.max(decisions, axis=1, keepdims=True)
            odds = xp.exp(xp.clip(arrays["slopes"] * behind, min=-bound))
            return odds / xp.sum(odds, axis=1, keepdims=True)
        if self.targets.is_binary:
            decisions = xp.stack([-decisions, decisions], axis=1)
        return 1 / (1 + xp.exp(-xp.clip(decisions, -bound, bound)))

    def choices(self, xp: Any, decisions: Any) -> Any:
        """Values, 0/1 labels or the positions of classes."""
        if isinstance(self.targets, Values):
            return decisions
        return (
            xp.argmax(decisions, axis=1)
            if self.has_one_winner
            else xp.astype(decisions > 0, xp.int64)
        )


def predict_on(device: Device, owner: Any, solution: Solution, X: Any, method: str) -> Any:
    """Classes that are not numbers come back in a NumPy array."""
    require_device_path(device, form_of(owner))
    check_inputs(owner, device.stand_in(X), reset=False)
    xp, model, given = device.xp, DeviceModel(solution), device.floats_for(X)
    dtype = device.widest if solution.features.precision == "float64" else xp.float32
    with device.memory():
        arrays, parts = model.put(device, given, dtype), []
        for part, block in device.blocks(X, solution.features.width):
            device.require_finite(block, range(part.start, part.stop))
            parts.append(model.decisions(xp, arrays, block))
        found = xp.concat(parts)
        if not xp.all(xp.isfinite(found)):
            raise ValueError("X is too large for this precision: the scores overflowed.")
        if method == "predict_proba":
            found = model.probabilities(xp, arrays, found)
        if method != "predict" or isinstance(model.targets, Values):
            return xp.astype(found, given, copy=False)
        found, names = model.choices(xp, found), model.targets.names
        if not isinstance(model.targets, Classes):
            return found
        if names.dtype.name not in device.dtypes:
            return names[to_host(found)]
        return xp.take(device.put(names), found)
