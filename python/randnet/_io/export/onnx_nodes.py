"""An ONNX graph while it is being built.

It has as much of the array API as the primitives use, so running one on it writes its nodes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partialmethod
from typing import Any

import numpy as np
import onnx
from onnx import helper

from randnet._graph.operations import Array, narrowed


@dataclass(frozen=True, eq=False)
class Value:
    """An input of the graph or the result of a node. Arithmetic on it adds nodes."""

    graph: "Graph"
    name: str
    __array_ufunc__ = None  # so that NumPy leaves `array + value` to this class

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.graph.dtype

    def _apply(self, operator: str, *others: "Operand") -> "Value":
        return self.graph.apply(operator, self, *others)

    def _apply_reflected(self, operator: str, other: "Operand") -> "Value":
        return self.graph.apply(operator, other, self)

    __add__ = __radd__ = partialmethod(_apply, "Add")
    __mul__ = __rmul__ = partialmethod(_apply, "Mul")
    __sub__, __rsub__ = partialmethod(_apply, "Sub"), partialmethod(_apply_reflected, "Sub")
    __truediv__ = partialmethod(_apply, "Div")
    __rtruediv__ = partialmethod(_apply_reflected, "Div")
    __neg__ = partialmethod(_apply, "Neg")
    __gt__ = partialmethod(_apply, "Greater")
    # Not MatMul, beside which onnxruntime folds a single factor into a float32 attribute. A bias
    # stays a node of its own: version 1.17 fuses a Gemm with the activation after it, and then
    # cannot run that in float64.
    __matmul__ = partialmethod(_apply, "Gemm")


Operand = Value | Array | float  # a Python number is a real of the graph's precision


def _function(operator: str, **fixed: Any) -> Callable[..., Value]:
    return lambda graph, *inputs, **attributes: graph.apply(operator, *inputs, **fixed | attributes)


class Graph:
    float64, int64 = np.float64, np.int64

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.dtype = dtype
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, Array] = {}
        self.inputs: list[onnx.ValueInfoProto] = []
        self.outputs: list[onnx.ValueInfoProto] = []

    def _name_of(self, given: Operand) -> str:
        if isinstance(given, Value):
            return given.name
        reals = np.asarray(given, float if isinstance(given, int) else None)
        return self.constant(narrowed(reals, self.dtype)).name

    def constant(self, array: Array) -> Value:
        name = f"constant_{len(self.constants)}"
        self.constants[name] = array
        return Value(self, name)

    def apply(self, operator: str, *inputs: Operand, **attributes: Any) -> Value:
        sources, name = [*map(self._name_of, inputs)], f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, sources, [name], name, **attributes))
        return Value(self, name)

    abs = _function("Abs")
    asarray = _function("Identity")
    equal = _function("Equal")
    exp = _function("Exp")
    floor = _function("Floor")
    isnan = _function("IsNaN")
    log = _function("Log")
    logical_and = _function("And")
    round = _function("Round")
    sin = _function("Sin")
    sqrt = _function("Sqrt")
    take = _function("Gather")
    tanh = _function("Tanh")
    where = _function("Where")
    argmax = _function("ArgMax", keepdims=0)

    def astype(self, values: Value, dtype: Any) -> Value:
        return self.apply("Cast", values, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def clip(self, values: Value, least: Operand, most: Operand | None) -> Value:
        return self.apply("Clip", values, least, *([] if most is None else [most]))

    def concat(self, parts: Sequence[Value], axis: int) -> Value:
        return self.apply("Concat", *parts, axis=axis)

    def matmul(self, left: Operand, right: Operand) -> Value:
        """A constant on the left gets the axis of the rows: onnxruntime 1.20 fails on none."""
        if not isinstance(left, Value):
            shape = self.apply("Shape", right, end=1), np.ones(2, np.int64)
            left = self.apply("Expand", left, self.apply("Concat", *shape, axis=0))
        return self.apply("MatMul", left, right)

    def max(self, values: Value, axis: int, keepdims: bool = False) -> Value:
        return self.apply("ReduceMax", values, axes=[axis], keepdims=int(keepdims))

    def mean(self, values: Value, axis: int, keepdims: bool = False) -> Value:
        return self.apply("ReduceMean", values, axes=[axis], keepdims=int(keepdims))

    def reshape(self, values: Value, shape: Sequence[int]) -> Value:
        return self.apply("Reshape", values, np.array(shape, np.int64))

    def sum(self, values: Value, axis: int, keepdims: bool = False) -> Value:
        return self.apply("ReduceSum", values, np.array([axis], np.int64), keepdims=int(keepdims))

    def squeeze(self, values: Value, axis: int) -> Value:
        return self.apply("Squeeze", values, np.array([axis], np.int64))

    def input(self, name: str, *columns: int | str, dtype: Any = None) -> Value:
        self.inputs.append(_rows_of(name, self.dtype if dtype is None else dtype, *columns))
        return Value(self, name)

    def output(self, name: str, value: Value, *columns: int, dtype: Any = None) -> None:
        self.nodes.append(helper.make_node("Identity", [value.name], [name], name))
        self.outputs.append(_rows_of(name, self.dtype if dtype is None else dtype, *columns))


def _rows_of(name: str, dtype: Any, *columns: int | str) -> onnx.ValueInfoProto:
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, element, ["rows", *columns])
