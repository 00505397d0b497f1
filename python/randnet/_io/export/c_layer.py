"""A layer's operations as C functions, each of which gives one entry of its result.

Only a row that each entry reads much of is kept in memory, so the features themselves take no RAM.
"""

from collections.abc import Callable, Iterator

from randnet._graph.operations import LARGEST_KEY, Array, Operation, steps_to
from randnet._runtime import core

_READ_WHOLE_ROWS = ("project", "kernel", "rules")


class CLayer:
    """`fill` completes a template, and `array` defines a constant array."""

    def __init__(
        self, result: Operation, fill: Callable[..., str], array: Callable[[str, Array], str]
    ) -> None:
        self._fill, self._array = fill, array
        self._steps = steps_to(result)
        self._numbers = {step: number for number, step in enumerate(self._steps)}
        reread = {step.sources[0] for step in self._steps if step.name in _READ_WHOLE_ROWS}
        self._places: dict[Operation, int] = {}
        self._held = 0
        for step in self._steps:
            if step in reread and step.sources:
                self._places[step] = self._held
                self._held += step.width
        self._has_series = any(step.name == "runs" for step in self._steps)

    def definitions(self) -> Iterator[str]:
        for number, step in enumerate(self._steps):
            if step.sources:
                for key, values in step.arrays.items():
                    yield self._array(f"{key}{number}", values.T)
                yield self._fill("step", number=number, body=self._body(number, step))

    def preparation(self) -> str:
        """The statements that must come before any use of `feature`."""
        loops = (
            self._fill("hold", place=place, width=step.width, value=self._call(step, "j"))
            for step, place in self._places.items()
        )
        if len(self._steps) == 1:
            return ""
        size = self._fill("series_work") if self._has_series else 1
        return "\n".join([self._fill("held", size=f"{self._held} + {size}"), *loops])

    def feature(self) -> str:
        """The expression for feature j."""
        return self._entry(self._steps[-1], "j")

    def _body(self, number: int, step: Operation) -> str:
        if step.name == "join":
            return self._joined(step.sources)
        source = step.sources[0]
        return self._fill(
            step.name,
            number=number,
            width=source.width,
            length=step.length,
            largest_key=LARGEST_KEY,
            largest_level=core.LARGEST_LEVEL,
            free=self._held,
            entry_0=self._entry(source, "0"),
            entry_1=self._entry(source, "1"),
            entry_i=self._entry(source, "i"),
            entry=self._entry(source, "j"),
        )

    def _joined(self, sources: tuple[Operation, ...]) -> str:
        lines, first = [], 0
        for number, source in enumerate(sources, start=1):
            test = f"if (j < {first + source.width}) " if number < len(sources) else ""
            lines.append(f"  {test}return {self._entry(source, f'j - {first}')};")
            first += source.width
        return "\n".join(lines)

    def _call(self, step: Operation, index: str) -> str:
        return self._fill("call", number=self._numbers[step], index=index)

    def _entry(self, step: Operation, index: str) -> str:
        if step in self._places:
            return f"held[{self._places[step]} + {index}]"
        return self._call(step, index) if step.sources else f"x[{index}]"
