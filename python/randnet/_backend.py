"""Loads the build of the C++ core that suits this CPU."""

import copyreg
import os
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING, Any

_LEVELS = {"baseline": 1, "v3": 3, "v4": 4}

cpu_level: int = import_module("randnet._cpu").level


def usable_isas() -> list[str]:
    """The builds that are installed and that this CPU runs, slowest first."""
    return [
        name
        for name, level in _LEVELS.items()
        if level <= cpu_level and find_spec(f"randnet._core_{name}") is not None
    ]


def load_core(name: str) -> ModuleType:
    if name not in usable_isas():
        raise ImportError(
            f"randnet has no build {name!r} that this CPU runs; RANDNET_ISA may be one of "
            f"{usable_isas()}."
        )
    return import_module(f"randnet._core_{name}")


# The AVX-512 build has never been tested, so it runs only on request.
isa = os.environ.get("RANDNET_ISA") or ("v3" if "v3" in usable_isas() else "baseline")

if TYPE_CHECKING:
    from randnet import _core as core
else:
    core = load_core(isa)

LAYER_PARTS = ("offset", "scale", "weights", "signs", "bias", "activation", "direct_link")


def layer_parts(layer: "core.Layer") -> dict[str, Any]:
    return {name: getattr(layer, name) for name in LAYER_PARTS}


def _restore(kind: str, *arguments: Any) -> Any:
    return getattr(core, kind)(*arguments)


# A pickle names this function, not a build of the core, so it opens on any CPU.
copyreg.pickle(core.Layer, lambda layer: (_restore, ("Layer", *layer_parts(layer).values())))
copyreg.pickle(core.Moments, lambda moments: (_restore, ("Moments", moments.to_arrays())))
copyreg.pickle(
    core.Features,
    lambda features: (
        _restore,
        ("Features", features.layer or features.width, features.precision),
    ),
)

__all__ = ["core", "cpu_level", "isa", "layer_parts", "load_core", "usable_isas"]
