"""A network as one C99 header."""

import re
import string
from collections.abc import Iterator, Sequence
from functools import cache
from importlib import resources
from typing import Any

import numpy as np

from randnet._data.targets import Classes, Labels
from randnet._graph.operations import Array, Operation, largest_log_odds, narrowed, steps_to
from randnet._io.export.c_layer import CLayer
from randnet._io.export.network import Network, class_texts
from randnet._runtime import core
from randnet._runtime.config import __version__

# Without the quote and the backslash; "?", which starts trigraphs; and "*", for comment scanners.
_PLAIN_BYTES = frozenset(
    (string.ascii_letters + string.digits + " !#%&'()+,-./:;<=>[]^_|").encode()
)


@cache
def _templates() -> dict[str, str]:
    """The file's opening comment explains its marks."""
    text = (resources.files("randnet._io.export") / "c_parts.h.in").read_text("ascii")
    templates: dict[str, str] = {}
    for part in text.split("\n//@ ")[1:]:
        key, *lines = part.splitlines()
        lines = [templates[line[4:]] if line.startswith("//+ ") else line for line in lines]
        templates[key] = "\n".join(line for line in lines if line and not line.startswith("//"))
    return templates


def string_literal(text: str) -> str:
    """An octal escape ends after three digits, so unlike a hex one it cannot swallow the next."""
    if "\0" in text:
        raise ValueError(f"{text!r} has a NUL character, at which a C string would end.")
    escaped = (chr(byte) if byte in _PLAIN_BYTES else f"\\{byte:03o}" for byte in text.encode())
    return f'"{"".join(escaped)}"'


def _lines(items: Sequence[str], each: int = 4) -> str:
    rows = (", ".join(items[first : first + each]) for first in range(0, len(items), each))
    return ",\n".join(f"    {row}" for row in rows)


class _Header:
    def __init__(self, network: Network, name: str) -> None:
        self._network, self._name = network, name
        self._is_single = network.dtype == np.float32
        self._common = {
            "name": name,
            "NAME": name.upper(),
            "f": "f" if self._is_single else "",
            "bound": largest_log_odds(not self._is_single),
            "rate": core.CURVE_RATE,
        }

    def parts(self) -> Iterator[str]:
        network = self._network
        yield self._fill(
            "opening",
            estimator=re.sub(r"[^A-Za-z0-9_]", "_", network.estimator),
            version=__version__,
            failures=self._fill("of_cells" if network.text else "of_numbers"),
            real="float" if self._is_single else "double",
            digits="FLT_MANT_DIG < 24" if self._is_single else "DBL_MANT_DIG < 53",
        )
        if network.is_of_series:
            length = network.case_shape[-1]
            limits = {"shortest": core.SHORTEST_SERIES, "longest": core.LONGEST_SERIES}
            yield self._fill("series", length=length, channels=network.inputs // length, **limits)
        else:
            yield self._define("N_INPUTS", network.inputs)
        if network.feature_names and not network.is_of_series:
            yield self._names("feature", "N_INPUTS", network.feature_names)
        if (text := network.text) and text.columns:
            yield self._fill(
                "text_code",
                columns=", ".join(map(str, text.columns)),
                count=len(text.texts),
                texts=_lines([string_literal(level) for level in text.texts], 1),
            )
        layer = CLayer(network.features, self._fill, self._array)
        yield from layer.definitions()
        features = {"preparation": layer.preparation(), "feature": layer.feature()}
        yield self._define("N_OUTPUTS", network.values.width)
        if network.targets is None:
            yield self._fill("transform", **features)
        else:
            yield from self._head(features)
        yield self._fill("closing")

    def _fill(self, key: str, **values: Any) -> str:
        return string.Template(_templates()[key]).substitute(self._common, **values)

    def _define(self, macro: str, value: int) -> str:
        return f"#define {self._name.upper()}_{macro} {value}"

    def _names(self, what: str, count: str, texts: list[str]) -> str:
        literals = _lines([string_literal(text) for text in texts], 1)
        macro = f"{self._name.upper()}_{count}"
        return self._fill("text", what=what, count=macro, texts=literals)

    def _numbers(self, values: Array) -> str:
        if values.dtype.kind != "f":
            return _lines([str(value) for value in values.tolist()], 16)
        # As many digits as bring back the same bits.
        if self._is_single:
            return _lines([f"{value:.8e}f" for value in values.tolist()])
        return _lines([repr(value) for value in values.tolist()])

    def _array(self, key: str, array: Array) -> str:
        with np.errstate(over="ignore"):
            array = narrowed(array, self._network.dtype)
        if not np.isfinite(array).all():
            raise ValueError(f"The model's {key} would overflow float32. Use precision='float64'.")
        if array.ndim == 1:
            body = self._numbers(array)
        else:
            body = ",\n".join(f"   {{{self._numbers(row).lstrip()}}}" for row in array)
        shape = "".join(f"[{size}]" for size in array.shape)
        kind = f"{self._name}_real" if array.dtype.kind == "f" else "long"
        return f"static const {kind} {self._name}_{key}_{shape} = {{\n{body}\n}};"

    def _head(self, features: dict[str, str]) -> Iterator[str]:
        network, variants = self._network, {}
        if isinstance(network.targets, Classes):
            yield from self._classes(network.targets.names)
            variants = {"predict": "predict_class"}
        elif isinstance(network.targets, Labels):
            variants = {"predict": "predict_labels"}
        _, *steps = steps_to(*network.outputs.values(), start=network.features)
        for number, step in enumerate(steps):
            for key, values in step.arrays.items():
                yield self._array(f"{key}{number}", values)
            if step.name == "readout":
                body = self._readout(number, step, features)
            else:
                (source,) = step.sources
                sizes = {"width": source.width, "length": step.length}
                body = self._fill(step.name, number=number, source=steps.index(source), **sizes)
            yield self._fill("row", number=number, body=body)
        for method, step in network.outputs.items():
            yield self._fill(variants.get(method, method), number=steps.index(step))

    def _readout(self, number: int, step: Operation, features: dict[str, str]) -> str:
        length, rank = step.arrays["left"].shape
        sizes = {"number": number, "length": length, "rank": rank, "width": step.width}
        score = self._fill("factored_score" if "right" in step.arrays else "whole_score", **sizes)
        return self._fill("readout", score=score, **sizes, **features)

    def _classes(self, classes: Array) -> Iterator[str]:
        yield self._define("N_CLASSES", len(classes))
        yield self._names("class", "N_CLASSES", class_texts(classes))
        if classes.dtype.kind in "biuf":
            values = [int(value) for value in classes]  # a float class is a whole number
            if all(abs(value) < 2**63 for value in values):
                literals = _lines([f"{value}LL" for value in values])
                yield self._fill("class_value", values=literals)


def build(network: Network, name: str) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise ValueError(f"name must be a C identifier that starts with a letter; got {name!r}.")
    if network.case_shape and not network.is_of_series:
        raise ValueError("to_c does not take an image layer. Use to_onnx.")
    return "\n\n".join(_Header(network, name).parts()) + "\n"
