"""Test packages that have no wheel for some Pythons. There, a test that calls one is skipped."""

from importlib import import_module
from importlib.util import find_spec

import pytest


class _Missing:
    def __init__(self, package):
        self._package = package

    def __getattr__(self, name):
        if name.startswith("_") or name == "pytestmark":  # pytest looks at a module's objects
            raise AttributeError(name)
        return lambda *_, **__: pytest.skip(f"{self._package} is not installed")


def optional(package):
    return import_module(package) if find_spec(package) else _Missing(package)
