"""A layer's arithmetic as a few operations on a row, which the exporters write out."""

from dataclasses import dataclass, field

from randnet._data.inputs import FloatArray


@dataclass(frozen=True, eq=False)
class Operation:
    """`Operation(width)` is the inputs, and each method gives an operation on its result."""

    width: int
    name: str = "inputs"
    sources: tuple["Operation", ...] = ()
    arrays: dict[str, FloatArray] = field(default_factory=dict)

    def rescaled(self, offset: FloatArray, scale: FloatArray) -> "Operation":
        """(row - offset) * scale."""
        return Operation(self.width, "rescale", (self,), {"offset": offset, "scale": scale})

    def projected(self, weights: FloatArray, bias: FloatArray) -> "Operation":
        """row @ weights + bias."""
        return Operation(len(bias), "project", (self,), {"weights": weights, "bias": bias})

    def activated(self, activation: str) -> "Operation":
        return Operation(self.width, activation, (self,))

    def joined(self, other: "Operation") -> "Operation":
        """This row, and then the other."""
        return Operation(self.width + other.width, "join", (self, other))

    def steps(self) -> list["Operation"]:
        """All that lead to this one, each once and after its sources."""
        earlier = [step for source in self.sources for step in source.steps()]
        return [*dict.fromkeys(earlier), self]
