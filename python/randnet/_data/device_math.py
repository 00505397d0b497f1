"""The core's row keys and plain layer, in the terms of the array API."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from randnet._data.devices import Device
from randnet._data.inputs import FloatArray
from randnet._runtime import core

# Of cpp/data/dataset.cpp, as signed integers, whose products wrap around in the same way.
GOLDEN_GAMMA, _FIRST_FACTOR, _SECOND_FACTOR = (
    value - 2**64 for value in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
)
INPUT_SEED, TARGET_SEED = 1, 2**48


def _mix(bits: Any) -> Any:
    def folded(bits: Any, shift: int) -> Any:
        return bits ^ ((bits >> shift) & (2 ** (64 - shift) - 1))

    return folded(folded(folded(bits, 30) * _FIRST_FACTOR, 27) * _SECOND_FACTOR, 31)


def row_hashes(device: Device, rows: Any, seed: int) -> Any:
    """Each value's bits as a float64 are found by arithmetic: the API has no view of them."""
    xp = device.xp
    exponents = np.arange(-149, 128) if rows.dtype == xp.float32 else np.arange(-1022, 1024)
    powers, sizes = device.put(2.0**exponents, rows.dtype), xp.reshape(xp.abs(rows), (-1,))
    places = xp.astype(xp.searchsorted(powers[1:], sizes, side="right"), xp.int64, copy=False)
    digits = xp.astype(sizes / xp.take(powers, places) * 2.0**52, xp.int64)
    bits = xp.reshape(((places + int(exponents[0] + 1022)) << 52) + digits, rows.shape)
    bits = bits | (xp.astype(rows < 0, xp.int64) << 63)
    salts = device.put((seed + np.arange(rows.shape[1])) * GOLDEN_GAMMA)
    return xp.sum(_mix(_mix(bits) + salts) * xp.astype(rows != 0, xp.int64), axis=1)


class PlainMap:
    """`arrays` are to be put on a device, and passed back to `features`."""

    def __init__(self, feature_map: core.FeatureMap) -> None:
        parts = feature_map.parts
        self.activation: str | None = parts.get("activation")
        self.has_link: bool = parts.get("direct_link", False)
        self.arrays: dict[str, FloatArray] = {}
        if not feature_map.is_identity:
            weights = parts.get("weights")
            if weights is None:
                weights = core.hadamard_weights(
                    parts["signs"], feature_map.inputs, len(parts["bias"])
                )
            # In two parts, so that float32 keeps the digits of a column far from zero.
            coarse = parts["offset"].clip(-1e38, 1e38).astype(np.float32).astype(np.float64)
            self.arrays = {"offset": coarse, "rest": parts["offset"] - coarse, "weights": weights}
            self.arrays |= {name: parts[name] for name in ("scale", "bias")}

    def put(self, device: Device, given: Any, dtype: Any) -> dict[str, Any]:
        """For rows of the type `given`, which are scaled before they are narrowed to `dtype`."""
        wider = device.xp.result_type(given, dtype)
        return {
            name: device.put(array, wider if name in ("offset", "rest", "scale") else dtype)
            for name, array in self.arrays.items()
        }

    def features(self, xp: Any, arrays: Mapping[str, Any], rows: Any, dtype: Any) -> Any:
        if self.activation is None:
            return xp.astype(rows, dtype, copy=False)
        scaled = (rows - arrays["offset"] - arrays["rest"]) * arrays["scale"]
        scaled = xp.astype(scaled, dtype, copy=False)
        sums = xp.astype(scaled @ arrays["weights"], dtype, copy=False) + arrays["bias"]
        if self.activation == "relu":
            units = xp.clip(sums, min=0)
        elif self.activation == "sigmoid":
            units = (1 + xp.tanh(sums / 2)) / 2
        else:
            units = getattr(xp, self.activation)(sums)
        return xp.concat([units, scaled], axis=1) if self.has_link else units
