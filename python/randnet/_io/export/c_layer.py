"""A layer's operations as C functions, each of which gives one entry of its result.

Only what a projection reads is kept in memory, so the features themselves take no RAM.
"""

from collections.abc import Callable, Iterator

from randnet._data.inputs import FloatArray
from randnet._io.export import c_templates as templates
from randnet._layers.operations import Operation


class CLayer:
    """`fill` completes a template, and `array` defines a constant array."""

    def __init__(
        self, result: Operation, fill: Callable[..., str], array: Callable[[str, FloatArray], str]
    ) -> None:
        self._fill, self._array = fill, array
        self._steps = result.steps()
        projected = {step.sources[0] for step in self._steps if step.name == "project"}
        self._places: dict[Operation, int] = {}
        self._held = 0
        for step in self._steps:
            if step in projected and step.sources:
                self._places[step] = self._held
                self._held += step.width

    def definitions(self) -> Iterator[str]:
        for number, step in enumerate(self._steps):
            if step.sources:
                for key, values in step.arrays.items():
                    yield self._array(f"{key}{number}", values.T)
                yield self._fill(templates.STEP, number=number, body=self._body(number, step))

    def preparation(self) -> str:
        """The statements that must come before any use of `feature`."""
        loops = (
            self._fill(templates.HOLD, place=place, width=step.width, value=self._call(step, "j"))
            for step, place in self._places.items()
        )
        if len(self._steps) == 1:
            return ""
        return self._fill(templates.HELD, size=max(self._held, 1)) + "".join(loops)

    def feature(self) -> str:
        """The expression for feature j."""
        return self._entry(self._steps[-1], "j")

    def _body(self, number: int, step: Operation) -> str:
        first, last = step.sources[0], step.sources[-1]
        return self._fill(
            templates.OPERATIONS[step.name],
            number=number,
            width=first.width,
            entry_i=self._entry(first, "i"),
            entry=self._entry(first, "j"),
            later_entry=self._entry(last, f"j - {first.width}"),
        )

    def _call(self, step: Operation, index: str) -> str:
        return self._fill(templates.CALL, number=self._steps.index(step), index=index)

    def _entry(self, step: Operation, index: str) -> str:
        if step in self._places:
            return f"held[{self._places[step]} + {index}]"
        return self._call(step, index) if step.sources else f"x[{index}]"
