"""A net as NumPy or SciPy matrices, handed over only after they pass the accuracy trial."""

import os
import warnings
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from exactnets.nets.net import Net
from exactnets.numeric.floats import Array
from exactnets.numeric.matrix import Matrix
from exactnets.numeric.tolerances import InaccurateExport, cures, float_type
from exactnets.numeric.trial import Trial, try_export

BYTES_PER_EXACT_UNIT = 400
ASSUMED_MEMORY = 2**34


class RoundedWeights(UserWarning):
    """The exported weights are not the exact ones."""


class FloatBumps:
    """Bumps as an export computes them, with each centre the sum of a float and a small remainder."""

    def __init__(self, centres: Array, remainders: Array, tau: Array, heights: Array) -> None:
        from scipy.spatial import KDTree

        self._centres, self._remainders = centres, np.broadcast_to(remainders, centres.shape)
        self._tau, self._heights, self._tree = tau, heights, KDTree(centres)

    def sums(self, X: Array) -> Array:
        if not self._tau:
            return np.full((len(X), self._heights.shape[1]), np.nan, X.dtype)
        # A remainder is at most half the way to the next float, so beyond this reach a bump is 0 in floats too.
        near = self._tree.query_ball_point(X, 4 * float(self._tau), p=np.inf)
        sums = np.zeros((len(X), self._heights.shape[1]), X.dtype)
        for row, bumps in enumerate(near):
            if bumps:
                offsets = X[row] - self._centres[bumps] - self._remainders[bumps]
                excess = np.maximum(np.abs(offsets) - self._tau, 0).sum(axis=1)
                sums[row] = np.maximum(1 - 2 * excess / self._tau, 0) @ self._heights[bumps]
        return sums


@dataclass(frozen=True)
class Export:
    layers: list[tuple[Any, Array]]
    rounded: bool
    """Whether any weight or bias differs from the exact one."""
    trial: Trial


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
    from scipy.sparse import csr_array

    name = float_type(dtype)
    _require_memory(net, name, sparse)
    layers: list[tuple[Any, Array]] = []
    tried, changed = [], False
    for matrix in map(Matrix, net.layers):
        with np.errstate(over="ignore"):
            weights, bias = matrix.weights.astype(name), matrix.bias.astype(name)
        if not (np.isfinite(weights).all() and np.isfinite(bias).all()):
            raise InaccurateExport(
                f"layer {len(layers) + 1} has a weight too large for {name}. {cures(name)}"
            )
        changed = changed or any(
            exact.as_integer_ratio() != value.as_integer_ratio()
            for exact, value in zip(
                chain(matrix.exact_weights(), matrix.exact.bias),
                weights.tolist() + bias.tolist(),
                strict=True,
            )
        )
        compressed = None
        if sparse or 64 * len(weights) < matrix.shape[0] * matrix.shape[1]:
            compressed = csr_array(
                (weights, matrix.columns, np.r_[0, np.cumsum(matrix.counts)]), matrix.shape
            )
        layers.append((compressed if sparse else matrix.dense(weights), bias))
        # The zeros of a nearly empty dense matrix add no error, only time.
        tried.append(layers[-1] if compressed is None else (compressed, bias))
    return Export(
        layers, changed, try_export(net, lambda X: run_layers(tried, X), dtype=name, on=on, data=data)
    )


def run_layers(layers: list[tuple[Any, Array]], X: Array, *, bumps: FloatBumps | None = None) -> Array:
    """The plain forward pass of exported layers, (n, d) -> (n, k)."""
    values = np.ascontiguousarray(X.T)
    for index, (weights, bias) in enumerate(layers):
        if index:
            np.maximum(values, 0, out=values)
        if bumps and index == 2:
            values = np.concatenate([values, bumps.sums(X).T])
        values = weights @ values
        values += bias[:, None]
    return values.T


def _require_memory(net: Net, dtype: str, sparse: bool) -> None:
    """Refuse from the sizes alone, before anything is expanded."""
    sizes = [net.n_inputs, *net.widths, net.n_outputs]
    expansion = BYTES_PER_EXACT_UNIT * sum(net.widths) if net.bumps else 0
    needed = expansion + (0 if sparse else np.dtype(dtype).itemsize * sum(a * b for a, b in pairwise(sizes)))
    available = _memory()
    if needed > available:
        cure = (
            "use sparse=True" if expansion < available else "save it as .json, which keeps bumps as centres"
        )
        raise ValueError(
            f"a {'sparse' if sparse else 'dense'} export of this net needs {needed / 1e9:,.1f} GB, "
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
