"""A network as one C99 header."""

import re
import string
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from randnet._data.targets import Classes, Labels
from randnet._graph.operations import Array, largest_log_odds, narrowed
from randnet._io.export import c_templates as templates
from randnet._io.export.c_head import CHead
from randnet._io.export.c_layer import CLayer
from randnet._io.export.network import Network, class_texts
from randnet._runtime import core
from randnet._runtime.config import __version__

# Without the quote and the backslash; "?", which starts trigraphs; and "*", for comment scanners.
_PLAIN_BYTES = frozenset(
    (string.ascii_letters + string.digits + " !#%&'()+,-./:;<=>[]^_|").encode()
)
_A_LINE = 4


def string_literal(text: str) -> str:
    """An octal escape ends after three digits, so unlike a hex one it cannot swallow the next."""
    if "\0" in text:
        raise ValueError(f"{text!r} has a NUL character, at which a C string would end.")
    escaped = (chr(byte) if byte in _PLAIN_BYTES else f"\\{byte:03o}" for byte in text.encode())
    return f'"{"".join(escaped)}"'


def _lines(items: Sequence[str], each: int = _A_LINE) -> str:
    rows = (", ".join(items[first : first + each]) for first in range(0, len(items), each))
    return ",\n".join(f"    {row}" for row in rows)


class _Header:
    def __init__(self, network: Network, name: str) -> None:
        self._network, self._name = network, name
        self._is_single = network.dtype == np.float32
        self._suffix = "f" if self._is_single else ""

    def parts(self) -> Iterator[str]:
        network = self._network
        yield self._fill(
            templates.OPENING,
            estimator=re.sub(r"[^A-Za-z0-9_]", "_", network.estimator),
            version=__version__,
            failures=templates.OF_CELLS if network.text else templates.OF_NUMBERS,
            real="float" if self._is_single else "double",
            digits="FLT_MANT_DIG < 24" if self._is_single else "DBL_MANT_DIG < 53",
        )
        if network.is_of_series:
            length = network.case_shape[-1]
            limits = {"shortest": core.SHORTEST_SERIES, "longest": core.LONGEST_SERIES}
            yield self._fill(
                templates.SERIES, length=length, channels=network.inputs // length, **limits
            )
        else:
            yield self._define("N_INPUTS", network.inputs)
        if network.feature_names is not None and not network.is_of_series:
            yield self._names("feature", "N_INPUTS", network.feature_names)
        if (text := network.text) and text.columns:
            yield self._fill(
                templates.TEXT_CODE,
                columns=", ".join(map(str, text.columns)),
                count=len(text.texts),
                texts=_lines([string_literal(level) for level in text.texts], 1),
            )
        layer = CLayer(network.features, self._fill, self._array)
        yield from layer.definitions()
        features = {"preparation": layer.preparation(), "feature": layer.feature()}
        yield self._define("N_OUTPUTS", network.values.width)
        if network.targets is None:
            yield self._fill(templates.TRANSFORM, **features)
        else:
            yield from self._head(features)
        yield self._fill(templates.CLOSING)

    def _fill(self, template: str, **values: Any) -> str:
        common = {"name": self._name, "NAME": self._name.upper(), "f": self._suffix}
        common |= {
            "bound": str(largest_log_odds(not self._is_single)),
            "rate": str(core.CURVE_RATE),
        }
        return string.Template(template).substitute(common, **values)

    def _define(self, macro: str, value: int) -> str:
        return f"#define {self._name.upper()}_{macro} {value}\n"

    def _names(self, what: str, count: str, texts: list[str]) -> str:
        literals = _lines([string_literal(text) for text in texts], 1)
        macro = f"{self._name.upper()}_{count}"
        return self._fill(templates.TEXT, what=what, count=macro, texts=literals)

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
        return f"static const {kind} {self._name}_{key}_{shape} = {{\n{body}\n}};\n"

    def _head(self, features: dict[str, str]) -> Iterator[str]:
        network, functions = self._network, templates.METHODS
        if isinstance(network.targets, Classes):
            yield from self._classes(network.targets.names)
            functions = functions | {"predict": templates.PREDICT_CLASS}
        elif isinstance(network.targets, Labels):
            functions = functions | {"predict": templates.PREDICT_LABELS}
        head = CHead([*network.outputs.values()], network.features, self._fill, self._array)
        yield from head.definitions(features)
        for method, step in network.outputs.items():
            yield self._fill(functions[method], number=head.numbers[step])

    def _classes(self, classes: NDArray[Any]) -> Iterator[str]:
        yield self._define("N_CLASSES", len(classes))
        yield self._names("class", "N_CLASSES", class_texts(classes))
        if classes.dtype.kind in "biuf":
            values = [int(value) for value in classes]  # a float class is a whole number
            if all(abs(value) < 2**63 for value in values):
                literals = _lines([f"{value}LL" for value in values])
                yield self._fill(templates.CLASS_VALUE, values=literals)


def build(network: Network, name: str) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise ValueError(f"name must be a C identifier that starts with a letter; got {name!r}.")
    if network.case_shape and not network.is_of_series:
        raise ValueError("to_c does not take an image layer. Use to_onnx.")
    return "\n".join(_Header(network, name).parts())
