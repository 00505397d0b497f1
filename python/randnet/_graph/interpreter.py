"""The interpreter of operations, for NumPy, PyTorch and any other library of the array API."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from randnet._graph.operations import Array, Operation, narrowed, steps_to
from randnet._graph.primitives import PRIMITIVES

# NumPy 1 lacks two functions of the array API. The others are replaced by methods, which spare a
# one-row prediction some microseconds.
_NUMPY = SimpleNamespace(**vars(np))
_NUMPY.concat, _NUMPY.astype = np.concatenate, np.ndarray.astype
_NUMPY.argmax, _NUMPY.clip = np.ndarray.argmax, np.ndarray.clip
_NUMPY.max, _NUMPY.sum, _NUMPY.squeeze = np.ndarray.max, np.ndarray.sum, np.ndarray.squeeze


class _Instruction(NamedTuple):
    name: str
    result: int  # results are numbered, and the rows that are given are 0
    sources: list[int]
    keys: dict[str, str]  # for each array of the operation, its key in `Program.arrays`


class Program:
    """The steps to some named outputs, from the inputs or from the result of `start`.

    The arrays are kept apart from the steps, so that a caller can run it with copies on a device.
    """

    def __init__(self, outputs: Mapping[str, Operation], start: Operation | None = None) -> None:
        self.arrays: dict[str, Array] = {}
        self.wide_keys: set[str] = set()  # of the arrays that apply before the rows are narrowed
        instructions: dict[Operation, _Instruction] = {}
        for step in steps_to(*outputs.values(), start=start):
            if step.sources and step is not start:
                sources = [instructions[s].result if s in instructions else 0 for s in step.sources]
                number = len(instructions) + 1
                instructions[step] = _Instruction(step.name, number, sources, self._keep(step))
        self._instructions = {
            name: [instructions[s] for s in steps_to(output, start=start) if s in instructions]
            for name, output in outputs.items()
        }

    def _keep(self, step: Operation) -> dict[str, str]:
        keys = {}
        for name, array in step.arrays.items():
            keys[name] = f"{name}{len(self.arrays)}" if name in self.arrays else name
            self.arrays[keys[name]] = array
        if "rest" in keys:
            self.wide_keys.update(keys.values())
        return keys

    def __contains__(self, output: str) -> bool:
        return output in self._instructions

    def function(
        self,
        output: str,
        arrays: Mapping[str, Any] | None = None,
        xp: Any = _NUMPY,
        dtype: Any = None,
    ) -> Callable[[Any], Any]:
        """From rows to the output. `dtype` is what a graph from `with_wide_inputs` narrows to."""
        arrays = self.arrays if arrays is None else arrays
        primitives = PRIMITIVES | {"narrow": lambda xp, rows: xp.astype(rows, dtype, copy=False)}
        calls = []
        for name, number, sources, keys in self._instructions[output]:
            constants = {argument: arrays[key] for argument, key in keys.items()}
            calls.append((number, partial(primitives[name], xp, **constants), sources))

        def run(rows: Any) -> Any:
            results = {0: rows}
            for number, call, sources in calls:
                rows = results[number] = call(*map(results.get, sources))
            return rows

        def run_chain(rows: Any) -> Any:
            """A head never branches, and this spares a one-row prediction the table of results."""
            for _, call, _ in calls:
                rows = call(rows)
            return rows

        return run_chain if all(len(sources) == 1 for *_, sources in calls) else run


def evaluate(result: Operation, rows: Array, start: Operation | None = None) -> Array:
    """With NumPy, in the precision of the rows, which is how the exported code computes."""
    program = Program({"result": result}, start)
    arrays = {key: narrowed(array, rows.dtype) for key, array in program.arrays.items()}
    return np.asarray(program.function("result", arrays)(rows))


def with_wide_inputs(result: Operation) -> Operation:
    """The same graph, for inputs that are scaled in their own precision and only then narrowed.

    Each offset is subtracted in two parts, so that float32 keeps the digits of a column that is
    far from zero.
    """

    def narrow(step: Operation) -> Operation:
        return Operation(step.width, "narrow", (step,))

    @cache
    def rewritten(step: Operation) -> Operation:
        if not step.sources:
            return narrow(step)
        if step.name != "rescale" or step.sources[0].sources:
            return replace(step, sources=tuple(map(rewritten, step.sources)))
        offset = step.arrays["offset"]
        coarse = offset.clip(-1e38, 1e38).astype(np.float32).astype(np.float64)
        parts = {"offset": coarse, "rest": offset - coarse}
        return narrow(replace(step, arrays=step.arrays | parts))

    return rewritten(result)
