"""A fitted model as a PyTorch module."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from array_api_compat import torch as xp

from randnet._data.device_math import PlainMap
from randnet._training.device_model import DeviceModel


class Head(torch.nn.Module):
    """Each method takes rows, with any leading axes, on the module's device."""

    def __init__(self, model: PlainMap, inputs: int, has_probabilities: bool) -> None:
        super().__init__()
        for name, array in model.arrays.items():
            self.register_buffer(name, torch.from_numpy(np.array(array, np.float64, order="C")))
        self._names, self._inputs = list(model.arrays), inputs
        self._model, self._has_probabilities = model, has_probabilities
        model.arrays = {}

    def forward(self, X: torch.Tensor) -> torch.Tensor:
        """A classifier's `decision_function`, a regressor's `predict` or a layer's `transform`."""
        return self._applied(X, lambda arrays, outputs: outputs)

    def predict_proba(self, X: torch.Tensor) -> torch.Tensor:
        if not (self._has_probabilities and isinstance(model := self._model, DeviceModel)):
            raise AttributeError("predict_proba needs a classifier with probability=True.")
        return self._applied(X, lambda arrays, outputs: model.probabilities(xp, arrays, outputs))

    def predict(self, X: torch.Tensor) -> torch.Tensor:
        """Values, 0/1 labels, or positions in `classes_`."""
        if not isinstance(model := self._model, DeviceModel):
            raise AttributeError("A layer has no predict. Call the module itself.")
        return self._applied(X, lambda arrays, outputs: model.choices(xp, outputs))

    def _applied(self, X: torch.Tensor, finish: Callable[[Any, Any], Any]) -> torch.Tensor:
        if X.shape[-1] != self._inputs:
            raise ValueError(f"X has {X.shape[-1]} features, but the model takes {self._inputs}.")
        arrays = {name: getattr(self, name) for name in self._names}
        rows = X.reshape(-1, self._inputs).to(dtype := arrays[self._names[0]].dtype)
        if isinstance(self._model, DeviceModel):
            found = finish(arrays, self._model.decisions(xp, arrays, rows))
        else:
            found = self._model.features(xp, arrays, rows, dtype)
        if found.is_floating_point() and X.is_floating_point():
            found = found.to(torch.promote_types(X.dtype, torch.float32))
        return found.reshape((*X.shape[:-1], *found.shape[1:]))  # type: ignore[no-any-return, unused-ignore]
