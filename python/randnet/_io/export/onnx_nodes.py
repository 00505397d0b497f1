"""An ONNX graph while it is being built."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper

from randnet._graph.operations import Array, narrowed


class Graph:
    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.dtype = dtype
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, NDArray[Any]] = {}
        self.inputs: list[onnx.ValueInfoProto] = []
        self.outputs: list[onnx.ValueInfoProto] = []

    def constant(self, value: Array) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants[name] = value
        return name

    def apply(self, operator: str, *inputs: str | Array | float, **attributes: Any) -> str:
        """To results, which are named, and to constants."""
        sources = [
            given
            if isinstance(given, str)
            else self.constant(narrowed(np.asarray(given), self.dtype))
            for given in inputs
        ]
        name = f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, sources, [name], name, **attributes))
        return name

    def as_reals(self, values: str) -> str:
        return self.apply("Cast", values, to=helper.np_dtype_to_tensor_dtype(self.dtype))

    def flatten(self, column: str) -> str:
        return self.apply("Squeeze", column, np.ones(1, np.int64))

    def input(self, name: str, *columns: int | str, dtype: Any = None) -> str:
        self.inputs.append(_rows_of(name, self.dtype if dtype is None else dtype, *columns))
        return name

    def output(self, name: str, value: str, *columns: int, dtype: Any = None) -> None:
        self.nodes.append(helper.make_node("Identity", [value], [name], name))
        self.outputs.append(_rows_of(name, self.dtype if dtype is None else dtype, *columns))


def _rows_of(name: str, dtype: Any, *columns: int | str) -> onnx.ValueInfoProto:
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, element, ["rows", *columns])
