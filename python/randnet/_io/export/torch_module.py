"""A network as a PyTorch module."""

from typing import Any

import numpy as np
import torch
from array_api_compat import torch as xp

from randnet._data.devices import without_autocast
from randnet._graph.interpreter import Program


class Head(torch.nn.Module):
    """Each method takes rows, with any leading axes, on the module's device."""

    def __init__(self, program: Program, inputs: int) -> None:
        super().__init__()
        for key, array in program.arrays.items():
            self.register_buffer(key, torch.from_numpy(np.array(array, order="C")))
        program.arrays = {}  # the buffers take their place
        self._program, self._inputs = program, inputs

    def forward(self, X: torch.Tensor) -> torch.Tensor:
        """A classifier's `decision_function`, a regressor's `predict` or a layer's `transform`."""
        methods = ("decision_function", "predict", "transform")
        return self._output(next(method for method in methods if method in self._program), X)

    def predict_proba(self, X: torch.Tensor) -> torch.Tensor:
        if "predict_proba" not in self._program:
            raise AttributeError("predict_proba needs a classifier with probability=True.")
        return self._output("predict_proba", X)

    def predict(self, X: torch.Tensor) -> torch.Tensor:
        """Values, 0/1 labels, or positions in `classes_`."""
        if "predict" not in self._program:
            raise AttributeError("A layer has no predict. Call the module itself.")
        return self._output("predict", X)

    def _output(self, method: str, X: torch.Tensor) -> torch.Tensor:
        if X.shape[-1] != self._inputs:
            raise ValueError(f"X has {X.shape[-1]} features, but the model takes {self._inputs}.")
        arrays = {key: getattr(self, key) for key in self._buffers}
        dtype = next(array.dtype for array in arrays.values() if array.is_floating_point())
        rows = X.reshape(-1, self._inputs).to(dtype)
        with without_autocast(X.device):
            found = self._program.function(method, arrays, xp, dtype)(rows)
        if found.is_floating_point() and X.is_floating_point():
            found = found.to(torch.promote_types(X.dtype, torch.float32))
        return found.reshape((*X.shape[:-1], *found.shape[1:]))  # type: ignore[no-any-return, unused-ignore]

    def _apply(self, fn: Any, recurse: bool = True) -> Any:
        """Apple's GPUs have no float64, and refuse it with a TypeError."""

        def narrowing(buffer: torch.Tensor) -> Any:
            try:
                return fn(buffer)
            except TypeError:
                if buffer.dtype != torch.float64:
                    raise
                return fn(buffer.float())

        return super()._apply(narrowing, recurse)  # type: ignore[no-untyped-call, unused-ignore]

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *rest: Any) -> None:  # type: ignore[override, unused-ignore]
        """Version 0.3 stored no curvature, and stored slopes and shifts that were never used."""
        for key in {"slopes", "shifts"} - self._buffers.keys():
            state.pop(prefix + key, None)
        if "curvature" in self._buffers:
            state.setdefault(prefix + "curvature", self.curvature)
        super()._load_from_state_dict(state, prefix, *rest)  # type: ignore[no-untyped-call, unused-ignore]
