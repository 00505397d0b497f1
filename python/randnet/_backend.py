"""Loads the C++ core, and makes its classes picklable."""

import copyreg
import os
from typing import Any

from randnet import _core as core


def usable_isas() -> list[str]:
    """The instruction sets whose kernels this CPU runs, slowest first."""
    return [usable.name for usable in core.usable_instruction_sets()]


if (_asked := os.environ.get("RANDNET_ISA")) and not core.use_instruction_set(_asked):
    raise ImportError(
        f"randnet has no kernels {_asked!r} that this CPU runs; RANDNET_ISA may be one of "
        f"{usable_isas()}."
    )

LAYER_PARTS = ("offset", "scale", "weights", "signs", "bias", "activation", "direct_link")


def layer_parts(layer: core.Layer) -> dict[str, Any]:
    return {name: getattr(layer, name) for name in LAYER_PARTS}


def _restore(kind: str, *arguments: Any) -> Any:
    return getattr(core, kind)(*arguments)


# Released pickles name this function, so it must stay where it is.
copyreg.pickle(core.Layer, lambda layer: (_restore, ("Layer", *layer_parts(layer).values())))
copyreg.pickle(core.Moments, lambda moments: (_restore, ("Moments", moments.to_arrays())))
copyreg.pickle(
    core.Features,
    lambda features: (
        _restore,
        ("Features", features.layer or features.width, features.precision),
    ),
)

__all__ = ["core", "layer_parts", "usable_isas"]
