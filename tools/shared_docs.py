"""Lets the manual, which reads docstrings from the source, see their shared parts filled in."""

from typing import Any

import griffe

from randnet._docstrings import fill_in


class SharedDocs(griffe.Extension):
    def on_class_instance(self, *, cls: griffe.Class, **_: Any) -> None:
        if cls.docstring is not None:
            cls.docstring.value = fill_in(cls.docstring.value)
