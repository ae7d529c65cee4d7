"""A model together with the tensors that its file takes and gives."""

import math
from dataclasses import dataclass

from exactnets.nets.net import Net
from exactnets.nets.squashed import Squashed


@dataclass(frozen=True)
class Port:
    """An input or output of a graph. Its entries, in row-major order, follow those of the ports before it."""

    name: str
    shape: tuple[int, ...]
    """With 1 for a symbolic batch size."""
    dtype: str
    """The element type as NumPy names it, such as "float32"."""
    batch_axis: int | None = None
    """The axis whose size the file leaves open."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True)
class Model:
    """Only an ONNX file has ports."""

    net: Net | Squashed
    inputs: tuple[Port, ...] = ()
    outputs: tuple[Port, ...] = ()

    @property
    def dtype(self) -> str:
        """The floats that it is meant to run in."""
        return "float64" if self.inputs and self.inputs[0].dtype == "float64" else "float32"
