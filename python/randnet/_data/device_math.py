"""What is computed on a device: the core's row keys, and graphs of operations."""

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from randnet._data.devices import Device
from randnet._data.inputs import NUMBERS, Form, check_inputs, form_of
from randnet._graph.interpreter import Program, with_wide_inputs
from randnet._graph.operations import Operation, steps_to

# Of cpp/data/dataset.cpp, as signed integers, whose products wrap around in the same way.
_GOLDEN_GAMMA, _FIRST_FACTOR, _SECOND_FACTOR = (
    value - 2**64 for value in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
)
_INPUT_SEED = 1


def _mix(bits: Any) -> Any:
    def folded(bits: Any, shift: int) -> Any:
        return bits ^ ((bits >> shift) & (2 ** (64 - shift) - 1))

    return folded(folded(folded(bits, 30) * _FIRST_FACTOR, 27) * _SECOND_FACTOR, 31)


def row_hashes(device: Device, rows: Any) -> Any:
    """Each value's bits as a float64 are found by arithmetic: the API has no view of them."""
    xp = device.xp
    exponents = np.arange(-149, 128) if rows.dtype == xp.float32 else np.arange(-1022, 1024)
    powers, sizes = device.put(2.0**exponents, rows.dtype), xp.reshape(xp.abs(rows), (-1,))
    places = xp.astype(xp.searchsorted(powers[1:], sizes, side="right"), xp.int64, copy=False)
    digits = xp.astype(sizes / xp.take(powers, places) * 2.0**52, xp.int64)
    bits = xp.reshape(((places + int(exponents[0] + 1022)) << 52) + digits, rows.shape)
    bits = bits | (xp.astype(rows < 0, xp.int64) << 63)
    salts = device.put((_INPUT_SEED + np.arange(rows.shape[1])) * _GOLDEN_GAMMA)
    return xp.sum(_mix(_mix(bits) + salts) * xp.astype(rows != 0, xp.int64), axis=1)


def require_device_path(device: Device, form: Form) -> None:
    if form is not NUMBERS:
        raise ValueError(
            f"X is on the device {device.place}, where only the plain layer and the readouts run. "
            "Pass this layer a NumPy array."
        )


def require_device_rows(device: Device, owner: Any, X: Any) -> None:
    """Refuse rows that the fitted estimator cannot take there."""
    require_device_path(device, form_of(owner))
    check_inputs(owner, device.stand_in(X), reset=False)


def compiled_for(device: Device, result: Operation, given: Any, dtype: Any) -> Callable[[Any], Any]:
    """A function of rows of the type `given`, which are scaled and then narrowed to `dtype`."""
    program = Program({"result": with_wide_inputs(result)})
    wider, arrays = device.xp.result_type(given, dtype), {}
    for key, array in program.arrays.items():
        floats = wider if key in program.wide_keys else dtype
        arrays[key] = device.put(array, floats if array.dtype.kind == "f" else None)
    return program.function("result", arrays, device.xp, dtype)


# For each layer's map and each solution, its functions. Their weights are on the devices.
_UPLOADED: WeakKeyDictionary[Any, dict[Any, Any]] = WeakKeyDictionary()


def once_for(owner: Any, device: Device, key: Any, make: Callable[[], Any]) -> Any:
    """What `make` puts on the device, kept for as long as the owner lives."""
    kept, key = _UPLOADED.setdefault(owner, {}), (device.xp.__name__, str(device.place), key)
    if key not in kept:
        kept[key] = make()
    return kept[key]


def evaluate_on(
    device: Device, owner: Any, describe: Callable[[], Operation], X: Any, dtype: Any
) -> Any:
    """The owner's operations, a block of rows at a time. It refuses NaN and infinity in X."""
    given = device.floats_for(X)

    def upload() -> tuple[Callable[[Any], Any], int]:
        result = describe()
        widest = max(step.width for step in steps_to(result))
        return compiled_for(device, result, given, dtype), widest

    (function, width), parts = once_for(owner, device, (str(given), str(dtype)), upload), []
    for part, block in device.blocks(X, width):
        device.require_finite(block, range(part.start, part.stop))
        parts.append(function(block))
    return device.xp.concat(parts)
