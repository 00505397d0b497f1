"""A fitted layer of any kind, as a section of a file: the parts of its map, and attributes."""

from typing import Any

import numpy as np

from randnet._io.storage.sections import Section, Writer
from randnet._layers.layer import Layer
from randnet._runtime import core
from randnet._runtime.parameters import check_parameter


def write_layer(out: Writer, layer: Layer, resumable: bool | None) -> dict[str, Any]:
    attributes = {name.strip("_"): getattr(layer, name) for name, *_ in layer._stored_attributes}
    units = {
        name: (out / "units" / name).array(part) if isinstance(part, np.ndarray) else part
        for name, part in (layer._map.parts | attributes).items()
    }
    return {"units": {"map": layer._map.kind, **units}}


def read_layer(section: Section, layer: Layer) -> None:
    units = section.section("units")
    # Formats 1 and 2 had only these two maps, and did not name them.
    units.fields.setdefault("map", "hadamard" if "signs" in units else "dense")
    kind = units.choice("map", *layer._maps)
    parts = {
        name: units.arrays.get(value, value) if isinstance(value, str) else value
        for name, value in units.fields.items()
    }
    try:
        for name, *allowed in layer._stored_attributes:
            value = parts.get(name.strip("_"))
            check_parameter(name.strip("_"), value, *allowed)
            setattr(layer, name, value)
        layer._map = core.FeatureMap(kind, parts)
    except (ValueError, OverflowError) as error:
        section.refuse("units", f"are not valid ({str(error).rstrip('.'):.300})")
    section.require(layer._map.inputs == layer.n_features_in_, "units", "take other columns")
