"""The part of a net that some values read. Near the inputs of a convolutional net it is a small patch of each level."""

from math import prod
from typing import Any

import numpy as np

from ..bounds import Map
from ..tensors import Windows
from .convolution import Convolution
from .relaxation import Array


class _Cropped:
    """Some rows and columns of a convolution, transposed. It runs on the least box of the image that holds them."""

    def __init__(self, whole: Convolution, rows: Array, columns: Array) -> None:
        (self.rows, firsts, counts), (self.columns, starts, sides) = (
            _boxed(rows, whole.windows.counts),
            _boxed(columns, whole.windows.sides),
        )
        axes = [
            axis._replace(
                side=side, windows=count, before=axis.before + start * axis.spacing - first * axis.stride
            )
            for axis, first, count, start, side in zip(
                whole.windows.axes, firsts, counts, starts, sides, strict=True
            )
        ]
        self.part = Convolution(whole.kernel, Windows(list(map(list, axes))), is_transposed=True)

    def __matmul__(self, values: Array) -> Any:
        spread = np.zeros((self.part.shape[1], values.shape[1]))
        spread[self.rows] = values
        return (self.part @ spread)[self.columns]


def _boxed(units: Array, sides: tuple[int, ...]) -> tuple[Array, list[int], list[int]]:
    """The numbers of the units within the least box around them, with all channels; its corner; and its sides."""
    channels, places = np.divmod(units, prod(sides))
    coordinates = np.array(np.unravel_index(places, sides))
    corner = coordinates.min(1)
    lengths = (coordinates.max(1) + 1 - corner).tolist()
    inner = np.ravel_multi_index(tuple(coordinates - corner[:, None]), lengths)
    return channels * prod(lengths) + inner, corner.tolist(), lengths


class Cones:
    def __init__(self, maps: list[Map], is_live: list[Array]) -> None:
        """`is_live` says, for each level, which outputs may be other than 0."""
        self.maps, self.is_live = maps, is_live
        # An executor's threads share these, so an entry is read once: another thread may replace it at any time.
        self._read: dict[tuple[int, int], tuple[Array, Array]] = {}
        self._parts: dict[tuple[int, int], tuple[Array, Array, Any]] = {}

    def units(self, named: list[Array]) -> list[Array]:
        """For each level, the units that are named, and the live ones that those of later levels read."""
        masks = [np.zeros(len(live), bool) for live in self.is_live]
        units = list(named)
        for k in reversed(range(len(masks))):
            masks[k][named[k]] = True
            units[k] = rows = np.flatnonzero(masks[k])
            for i, weights in self.maps[k].blocks.items() if len(rows) else ():
                # Neighbouring groups of bounds often have the same cone, so the last answer is kept.
                if not (kept := self._read.get((k, i))) or not np.array_equal(kept[0], rows):
                    kept = self._read[k, i] = rows, _read(weights, rows) & self.is_live[i]
                masks[i] |= kept[1]
        return units

    def transposed(self, k: int, i: int, rows: Array, columns: Array) -> Any:
        """The weights of these units of level k on those of level i."""
        if not (kept := self._parts.get((k, i))) or not all(map(np.array_equal, kept, (rows, columns))):
            whole = self.maps[k].blocks[i]
            part = (
                _Cropped(whole, rows, columns)
                if isinstance(whole, Convolution)
                else whole[rows][:, columns].T
            )
            kept = self._parts[k, i] = rows, columns, part
        return kept[2]


def _read(weights: Any, rows: Array) -> Array:
    """At least the columns in which these rows have a weight."""
    mask = np.full(weights.shape[1] + 1, isinstance(weights, np.ndarray))
    if isinstance(weights, Convolution):
        mask[weights.columns[np.unique(weights.places(rows))]] = True
    elif not isinstance(weights, np.ndarray):
        mask[weights[rows].tocsr().indices] = True
    return mask[:-1]
