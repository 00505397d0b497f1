"""The bytes of a model file: the safetensors layout, ending in a checksum of all that precedes it.

    8 bytes: the length of the header | the header, in JSON | the arrays | 32 bytes: SHA-256

Nothing is compressed, so no array can claim more memory than the file is long.
"""

import hashlib
import json
import math
import os
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from randnet._runtime.memory import require_memory
from randnet._state.sections import Arrays

FORMAT = 4

_DTYPES = {
    "BOOL": np.dtype("?"),
    **{f"I{8 * size}": np.dtype(f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"U{8 * size}": np.dtype(f"<u{size}") for size in (1, 2, 4, 8)},
    **{f"F{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
}
_DTYPE_NAMES = {dtype: name for name, dtype in _DTYPES.items()}
_CHECKSUM = "sha256"
_CHECKSUM_BYTES = 32
_LONGEST_HEADER = 100_000_000  # as in safetensors
_LONGEST_AXIS = 2**31  # the length of the file does not bound the shape of an empty array


def _bytes_of(array: NDArray[Any]) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


def write(file: BinaryIO, description: dict[str, Any], arrays: Arrays) -> None:
    model = json.dumps(description, allow_nan=False, separators=(",", ":"))
    header: dict[str, Any] = {"__metadata__": {"randnet_format": str(FORMAT), "model": model}}
    # Wide types first, so that every array is aligned for readers that map the file.
    arrays = dict(sorted(arrays.items(), key=lambda item: -item[1].itemsize))
    end = 0
    for name, array in {**arrays, _CHECKSUM: np.zeros(_CHECKSUM_BYTES, np.uint8)}.items():
        header[name] = {
            "dtype": _DTYPE_NAMES[array.dtype.newbyteorder("<")],
            "shape": array.shape,
            "data_offsets": [end, end + array.nbytes],
        }
        end += array.nbytes
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    if len(text) > _LONGEST_HEADER:
        raise ValueError(
            f"The labels, names and parameters take {len(text) / 1e6:.0f} MB, but a file has room "
            "for 100 MB. Pass long lists of numbers as NumPy arrays."
        )
    start = len(text).to_bytes(8, "little") + text
    file.write(start)
    checksum = hashlib.sha256(start)
    for array in arrays.values():
        data = _bytes_of(np.ascontiguousarray(array, array.dtype.newbyteorder("<")))
        file.write(data)
        checksum.update(data)
    file.write(checksum.digest())


def read(file: BinaryIO) -> tuple[Any, Arrays]:
    """The description and the arrays. A ValueError completes the words "Cannot load the file:"."""
    size = file.seek(0, os.SEEK_END)
    start = _read_start(file, size)
    header = _parse(start[8:])
    metadata = header.pop("__metadata__", None)
    if not isinstance(metadata, dict) or "randnet_format" not in metadata:
        raise ValueError("it was not written by randnet.save, or its header is damaged.")
    check_format(metadata["randnet_format"])
    layout = _layout(header, size - len(start))
    require_memory(3.0 * size, "Loading this model", "Free some memory first.")

    checksum = hashlib.sha256(start)
    arrays = {}
    for name, dtype, shape in layout:
        array = np.empty(shape, dtype)
        file.readinto(_bytes_of(array))  # type: ignore[attr-defined]
        checksum.update(_bytes_of(array))
        arrays[name] = array.astype(dtype.newbyteorder("="), copy=False)
    if file.read(_CHECKSUM_BYTES) != checksum.digest():
        raise ValueError("its checksum is wrong, so it was damaged or altered after it was saved.")
    return _parse(metadata.get("model")), arrays


def _read_start(file: BinaryIO, size: int) -> bytes:
    file.seek(0)
    start = file.read(9)
    if len(start) < 9:
        raise ValueError(f"it is empty or truncated, with only {size} bytes.")
    length = int.from_bytes(start[:8], "little")
    if start[8:] != b"{" or not 2 <= length <= _LONGEST_HEADER:
        hint = " It may be a pickle, which load never opens." if start[0] == 0x80 else ""
        raise ValueError(f"it was not written by randnet.save, or its header is damaged.{hint}")
    if 8 + length > size:
        raise ValueError(f"it is truncated: its header needs {8 + length:,} bytes, of {size:,}.")
    return start + file.read(length - 1)


def _parse(text: Any) -> dict[str, Any]:
    try:
        parsed = json.loads(text)
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"its header is damaged ({error}).") from None
    if not isinstance(parsed, dict):
        raise ValueError("its header is damaged (expected a JSON object).")
    return parsed


def check_format(version: Any) -> None:
    if version in [str(number) for number in range(1, FORMAT + 1)]:
        return
    if isinstance(version, str) and version.isdecimal() and int(version[:9]) > FORMAT:
        raise ValueError(
            f"it is in format {version[:9]}, and this release reads up to format {FORMAT}. "
            "Upgrade randnet."
        )
    raise ValueError(f"its format number is damaged: {version!r:.40}.")


def _are_sizes(values: Any) -> bool:
    return isinstance(values, list) and all(type(size) is int and size >= 0 for size in values)


def _layout(header: dict[str, Any], room: int) -> list[tuple[str, np.dtype[Any], list[int]]]:
    """The arrays in order, without the checksum, if they fill the `room` that the file has."""
    layout, end = [], 0
    for name, entry in header.items():
        fields = entry if isinstance(entry, dict) else {}
        dtype, shape = _DTYPES.get(str(fields.get("dtype"))), fields.get("shape", "")
        if dtype is None or not _are_sizes(shape) or len(shape) > 2:
            raise ValueError(f"the type or shape of the array {name!r:.80} is damaged.")
        length = math.prod(shape) * dtype.itemsize
        is_absurd = length == 0 and max(shape) > _LONGEST_AXIS
        if is_absurd or fields.get("data_offsets") != [end, end + length]:
            raise ValueError(f"the shape of the array {name!r:.80} does not match its place.")
        layout.append((name, dtype, shape))
        end += length
    if end > room:
        raise ValueError(f"it is truncated: its arrays need {end:,} bytes, but it has {room:,}.")
    if end < room:
        raise ValueError(f"it has {room - end:,} bytes too many, so it was altered.")
    if layout[-1:] != [(_CHECKSUM, _DTYPES["U8"], [_CHECKSUM_BYTES])]:
        raise ValueError("it does not end in a checksum.")
    return layout[:-1]
