"""The manual reads the source. This shows it the docstrings and signatures that users see."""

import inspect
from typing import Any

import griffe

import randnet


class SharedDocs(griffe.Extension):
    def on_class_members(self, *, cls: griffe.Class, **_: Any) -> None:
        """A declared parameter belongs in the signature, not among the attributes."""
        for name, member in list(cls.members.items()):
            if member.is_attribute and str(member.value).startswith(("parameter(", "field(")):
                del cls.members[name]

    def on_package(self, *, pkg: griffe.Module, **_: Any) -> None:
        for name in randnet.__all__:
            exported = getattr(randnet, name)
            if not isinstance(exported, type):
                continue
            described = pkg[name].final_target
            described.docstring.value = inspect.getdoc(exported)
            parameters = (
                griffe.Parameter(
                    given.name,
                    kind=griffe.ParameterKind[given.kind.name.lower()],
                    default=repr(given.default),
                )
                for given in inspect.signature(exported).parameters.values()
            )
            signature = griffe.Parameters(griffe.Parameter("self"), *parameters)
            described.set_member("__init__", griffe.Function("__init__", parameters=signature))
