"""Arrays of other libraries, such as PyTorch's, which may lie on another device than NumPy's."""

import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config

MOST_BLOCK_ROWS = 16_384  # float32 still sums this many rows accurately


def _is_tensor(array: Any) -> bool:
    return isinstance(array, getattr(sys.modules.get("torch"), "Tensor", ()))


def is_foreign(array: Any) -> bool:
    is_ours = isinstance(array, (np.ndarray, np.generic))  # a union is slow to make
    return not is_ours and (hasattr(array, "__array_namespace__") or _is_tensor(array))


def _numpy_reads(array: Any) -> bool:
    if _is_tensor(array):
        return bool(array.is_cpu)
    try:
        np.asarray(array[(slice(0),) * array.ndim])
    except (RuntimeError, TypeError):
        return False
    return True


def to_host(array: Any) -> Any:
    """A NumPy array for another library's, and anything else as it is."""
    if not is_foreign(array):
        return array
    if _is_tensor(array):
        is_bfloat = array.dtype == sys.modules["torch"].bfloat16  # which NumPy lacks
        return (array.float() if is_bfloat else array).numpy(force=True)
    return np.asarray(array) if _numpy_reads(array) else np.from_dlpack(array, device="cpu")


def on_host(array: Any, name: str, remedy: str = "Move it to the CPU.") -> Any:
    """As `to_host`, but never a copy from another device."""
    if is_foreign(array) and not _numpy_reads(array):
        raise ValueError(f"{name} is on the device {array.device}. {remedy}")
    return to_host(array)


def without_autocast(place: Any) -> AbstractContextManager[Any]:
    """PyTorch's autocast would multiply in 16 bits, which a readout's weights do not bear."""
    torch: Any = sys.modules.get("torch")
    kind = place.type if torch and isinstance(place, torch.device) else "meta"
    return nullcontext() if kind == "meta" else torch.autocast(kind, enabled=False)


@dataclass(frozen=True)
class Device:
    xp: Any  # the library, in the terms of the array API
    place: Any

    @classmethod
    def of(cls, X: Any) -> "Device | None":
        """Where to compute on X, or None for the core. CPU arrays need scikit-learn's switch."""
        if not is_foreign(X) or (_numpy_reads(X) and not get_config()["array_api_dispatch"]):
            return None
        if find_spec("array_api_compat") is None or np.lib.NumpyVersion(np.__version__) < "2.1.0":
            raise ImportError(
                "Arrays on a device need array-api-compat, and NumPy 2.1 or later: "
                "pip install 'randnet[device]'."
            )
        import array_api_compat

        return cls(array_api_compat.array_namespace(X), array_api_compat.device(X))

    @cached_property
    def dtypes(self) -> dict[str, Any]:
        return dict(self.xp.__array_namespace_info__().dtypes(device=self.place))

    @property
    def widest(self) -> Any:
        return self.dtypes.get("float64", self.xp.float32)

    def floats_for(self, X: Any) -> Any:
        """The type that holds the values of X."""
        is_narrow = self.xp.isdtype(X.dtype, "real floating") and X.dtype != self.xp.float64
        return self.xp.float32 if is_narrow else self.widest

    def floats_of(self, precision: str) -> Any:
        """The type in which a model of this precision computes."""
        return self.widest if precision == "float64" else self.xp.float32

    def put(self, values: NDArray[Any], dtype: Any = None) -> Any:
        # A copy, since the core's arrays are read-only.
        return self.xp.asarray(np.array(values), dtype=dtype, device=self.place)

    def beside(self, array: Any, name: str) -> Any:
        """An argument that goes with X, moved to the host. It must not be on another device."""
        if is_foreign(array) and str(array.device) != str(self.place):
            raise ValueError(f"X is on the device {self.place}, but {name} on {array.device}.")
        return to_host(array)

    def blocks(self, X: Any, width: int, rows: Any = None) -> Iterator[tuple[slice, Any]]:
        """Blocks of X, or of its `rows`, as floats. At `width` columns a block has up to 256 MB."""
        X, count = X.detach() if _is_tensor(X) else X, len(rows) if rows is not None else X.shape[0]
        step = min(max(2**25 // max(width, X.shape[1]), 1), MOST_BLOCK_ROWS)
        for first in range(0, count, step):
            part = slice(first, min(first + step, count))
            block = X[part, :] if rows is None else self.xp.take(X, self.put(rows[part]), axis=0)
            yield part, self.xp.astype(block, self.floats_for(X), copy=False)

    def require_finite(self, block: Any, rows: Any) -> None:
        if not self.xp.all(self.xp.isfinite(block)):
            values = to_host(block)
            row, column = np.argwhere(~np.isfinite(values))[0]
            fault = "NaN" if np.isnan(values[row, column]) else "infinity"
            raise ValueError(f"X contains {fault} at row {rows[row]}, column {column}.")

    def stand_in(self, X: Any) -> NDArray[Any]:
        """Zeros that take no memory, for the checks of a shape."""
        if self.xp.isdtype(X.dtype, "complex floating"):
            raise ValueError("Complex data not supported.")
        return np.broadcast_to(0.0, X.shape)

    @contextmanager
    def computing(self) -> Iterator[None]:
        """In the types that were asked for, and with a clear error if memory runs out."""
        try:
            with without_autocast(self.place):
                yield
        except RuntimeError as error:  # which is what PyTorch and JAX raise
            if not re.search("out of memory|allocate memory", str(error), re.IGNORECASE):
                raise
            raise MemoryError(
                f"The device {self.place} ran out of memory. Use fewer hidden units (n_hidden), "
                "pass fewer rows at once, or free other arrays."
            ) from error
