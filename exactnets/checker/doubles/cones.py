"""The part of a net that some values read. Near the inputs of a convolutional net it is a small patch of each level."""

from typing import Any, NamedTuple

import numpy as np

from ..bounds import Map
from .convolution import Convolution
from .relaxation import Array

_MOST_GATHERED, _PRODUCTS_FOR_A_MOVE = 2**21, 40


class _Embedded(NamedTuple):
    """Some rows and columns of a convolution, transposed."""

    whole: Convolution
    rows: Array
    columns: Array

    def __matmul__(self, values: Array) -> Any:
        spread = np.zeros((self.whole.shape[0], values.shape[1]))
        spread[self.rows] = values
        return (self.whole.T @ spread)[self.columns]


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

    def transposed(self, k: int, i: int, rows: Array, columns: Array, gathers: bool) -> Any:
        """The weights of these units of level k on those of level i. Gathering a patch pays only for many bounds."""
        if not (kept := self._parts.get((k, i))) or not all(map(np.array_equal, kept, (rows, columns))):
            part = self._part(self.maps[k].blocks[i], rows, columns, gathers)
            kept = self._parts[k, i] = rows, columns, part
        return kept[2]

    def _part(self, weights: Any, rows: Array, columns: Array, gathers: bool) -> Any:
        if not isinstance(weights, Convolution):
            return weights[rows][:, columns].T
        moves = weights.size // weights.kernel.shape[1] + sum(weights.shape)
        most = min(weights.size + _PRODUCTS_FOR_A_MOVE * moves, _MOST_GATHERED)
        if not gathers or len(rows) * max(len(columns), weights.kernel.shape[2]) > most:
            return _Embedded(weights, rows, columns)
        # Padding, whose column is -1, and the columns that are left out go to a spare one.
        places = np.full(weights.shape[1] + 1, len(columns))
        places[columns] = np.arange(len(columns))
        patch, (read, values) = np.zeros((len(rows), len(columns) + 1)), weights.listed(rows)
        patch.ravel()[places[read] + np.arange(len(rows))[:, None] * patch.shape[1]] = values
        return patch[:, :-1].T


def _read(weights: Any, rows: Array) -> Array:
    """At least the columns in which these rows have a weight."""
    mask = np.full(weights.shape[1] + 1, isinstance(weights, np.ndarray))
    if isinstance(weights, Convolution):
        mask[weights.columns[np.unique(weights.places(rows))]] = True
    elif not isinstance(weights, np.ndarray):
        mask[weights[rows].tocsr().indices] = True
    return mask[:-1]
