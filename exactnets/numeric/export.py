"""A net as NumPy or SciPy matrices, handed over only after they pass the accuracy trial."""

import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from exactnets.nets.arrays import ExactArray
from exactnets.nets.net import Net
from exactnets.numeric.floats import Array
from exactnets.numeric.tolerances import InaccurateExport, cures, float_type
from exactnets.numeric.trial import Trial, try_export

BYTES_PER_UNIT = 400
ASSUMED_MEMORY = 2**34


class RoundedWeights(UserWarning):
    """The exported weights are not the exact ones."""


@dataclass(frozen=True)
class Export:
    layers: list[tuple[Any, Array]]
    rounded: bool
    """Whether any weight or bias differs from the exact one."""
    trial: Trial


@dataclass
class Rounding:
    """Rounds the arrays of one export, and notes whether that `changed` any."""

    dtype: str
    changed: bool = False

    def __call__(self, array: ExactArray, owner: str = "the net") -> Array:
        """The floats for its `values`."""
        with np.errstate(over="ignore"):
            values = array.floats.astype(self.dtype)
        if not np.isfinite(values).all():
            raise InaccurateExport(f"{owner} has a weight too large for {self.dtype}. {cures(self.dtype)}")
        self.changed = self.changed or not array.is_floats or bool((values != array.values).any())
        return values

    def spread(self, array: ExactArray) -> Array:
        return array.spread(self(array))


def to_numpy(
    net: Net, *, dtype: Any = "float64", sparse: bool = False, on: Any = None
) -> list[tuple[Any, Array]]:
    """[(W, b), ...], each W of shape (out, in), with a ReLU after all but the last. Warns if it rounded."""
    result = export(net, dtype=dtype, sparse=sparse, on=on)
    if result.rounded:
        warn_of_rounding(float_type(dtype), stacklevel=4)
    return result.layers


def warn_of_rounding(dtype: str, *, stacklevel: int = 5) -> None:
    """By default the warning points at the line that called `Net.save`."""
    notice = f"some weights were rounded to {dtype}; a certificate covers the exact .json alone"
    warnings.warn(notice, RoundedWeights, stacklevel=stacklevel)


def export(
    net: Net, *, dtype: Any = "float64", sparse: bool = False, on: Any = None, data: Any = None
) -> Export:
    """`to_numpy` without the warning, and with what its trial saw."""
    name = float_type(dtype)
    # A block that stands for many units is refused before they are written out.
    expansion = BYTES_PER_UNIT * sum(block.n_units for block in net.blocks)
    _require_memory(expansion, "an", "save it as .json, which keeps its blocks as they are")
    exact = net.rounded().layers
    if not sparse:
        entries = sum(layer.weights.size for layer in exact)
        _require_memory(expansion + np.dtype(name).itemsize * entries, "a dense", "use sparse=True")
    layers: list[tuple[Any, Array]] = []
    tried, rounding = [], Rounding(name, changed=not net.is_rational)
    for number, layer in enumerate(exact, 1):
        matrix, offsets = arrays = layer.weights, layer.offsets
        weights, bias = (rounding(array, f"layer {number}") for array in arrays)
        if sparse:
            layers.append((matrix.compressed(weights).copy(), offsets.spread(bias)))
            layers[-1][0].eliminate_zeros()
        else:
            layers.append((matrix.spread(weights), offsets.spread(bias)))
        # The zeros of a nearly empty dense matrix add no error, only time.
        is_empty = not sparse and 64 * matrix.n_nonzero < matrix.size
        tried.append((matrix.compressed(weights), layers[-1][1]) if is_empty else layers[-1])
    return Export(
        layers,
        rounding.changed,
        try_export(net, lambda X: run_layers(tried, X), dtype=name, on=on, data=data),
    )


def run_layers(layers: list[tuple[Any, Array]], X: Array) -> Array:
    """The plain forward pass of exported layers, (n, d) -> (n, k)."""
    values = np.ascontiguousarray(X.T)
    for index, (weights, bias) in enumerate(layers):
        if index:
            np.maximum(values, 0, out=values)
        values = weights @ values
        values += bias[:, None]
    return values.T


def _require_memory(needed: int, kind: str, cure: str) -> None:
    if needed > (available := _memory()):
        raise ValueError(
            f"{kind} export of this net needs {needed / 1e9:,.1f} GB, "
            f"but there are {available / 1e9:,.1f} GB of memory; {cure}"
        )


def _memory() -> int:
    """The machine's memory in bytes, or the container's limit if that is less."""
    total = (
        os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else ASSUMED_MEMORY
    )
    try:
        return min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    except (OSError, ValueError):
        return total
