"""A head's operations as C functions, each of which writes its whole row."""

from collections.abc import Callable, Iterator

from randnet._data.inputs import FloatArray
from randnet._graph.operations import Operation, steps_to
from randnet._io.export import c_templates as templates

# These overwrite the row of their source, which saves stack.
_IN_PLACE = ("affine", "share", "curve", "softmax", "logistic", "flatten", "positive")


class CHead:
    """`fill` completes a template, and `array` defines a constant array."""

    def __init__(
        self,
        outputs: list[Operation],
        features: Operation,
        fill: Callable[..., str],
        array: Callable[[str, FloatArray], str],
    ) -> None:
        self._fill, self._array = fill, array
        steps = (step for step in steps_to(*outputs, start=features) if step is not features)
        self.numbers = {step: number for number, step in enumerate(steps)}

    def definitions(self, features: dict[str, str]) -> Iterator[str]:
        """`features` has the layer's statements and expression, for the readout."""
        for step, number in self.numbers.items():
            for key, values in step.arrays.items():
                yield self._array(f"{key}{number}", values)
            body = self._readout(step, features) if step.name == "readout" else self._body(step)
            yield self._fill(templates.ROW, number=number, body=body)

    def _readout(self, step: Operation, features: dict[str, str]) -> str:
        length, rank = step.arrays["left"].shape
        sizes = {"number": self.numbers[step], "length": length, "rank": rank, "width": step.width}
        score = templates.FACTORED_SCORE if "right" in step.arrays else templates.WHOLE_SCORE
        return self._fill(templates.READOUT, score=self._fill(score, **sizes), **sizes, **features)

    def _body(self, step: Operation) -> str:
        (source,) = step.sources
        row = templates.SAME_ROW if step.name in _IN_PLACE else templates.NEW_ROW
        return self._fill(
            row + templates.READ_SOURCE + templates.HEAD_OPERATIONS[step.name],
            number=self.numbers[step],
            source=self.numbers[source],
            width=source.width,
            length=len(next(iter(step.arrays.values()), ())),
        )
