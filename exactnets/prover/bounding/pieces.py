"""The linear pieces of a net in exact numbers, restricted to the few directions that a vertex leaves free."""

from collections.abc import Callable, Sequence
from functools import cached_property
from math import lcm
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat, fmpz_mat

from exactnets.checker import Rejected
from exactnets.checker.bounds import Held, Layout
from exactnets.checker.tensors import Affine, Array, Relu
from exactnets.prover.bounding.relaxation import Vertex

_MOST_ENTRIES, _MOST_FREE = 2**23, 400
"""Nothing interrupts FLINT, and past these one product or solution takes it seconds."""
_SPARSE_SHARE = 16


class Pieces:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._matrices: dict[Any, tuple[Any, int]] = {}

    @cached_property
    def box(self) -> list[tuple[Any, Any]]:
        """The exact ends of each input."""
        ends: dict[tuple[int, bool], list[Any]] = {}
        for poly in self.layout.ends:
            (atom,) = monomial = max(poly)
            ends.setdefault((atom, poly[monomial] > 0), []).append(-poly.get((), 0) / poly[monomial])
        return [(max(ends[atom, True]), min(ends[atom, False])) for atom in self.layout.inputs]

    def forms(
        self, vertex: Vertex, box: Sequence[Sequence[Any]], direction: Sequence[int] | None = None
    ) -> tuple[list[Any], list[list[Any]]]:
        """A corner of the box, and the kinks' arguments and the tight rows on the vertex's piece.

        Each is listed as its value at the corner, then its slope in each free input, then that in the `direction`.
        """
        if len(vertex.free) > _MOST_FREE:
            raise Rejected("the vertex has too many free inputs")
        layout = self.layout
        corner = [ends[is_high] for ends, is_high in zip(box, vertex.is_high.tolist(), strict=True)]
        # The corner's numbers may be long, so it is kept apart from the slopes.
        slopes = fmpq_mat(len(corner), len(vertex.free) + (direction is not None))
        for column, index in enumerate(vertex.free):
            slopes[index, column] = 1
        for index, step in enumerate(direction or ()):
            slopes[index, len(vertex.free)] = step
        values, first = [(fmpq_mat(len(corner), 1, corner), slopes)], len(corner)
        found: dict[int, list[Any]] = {}
        for block, size in zip(layout.blocks, layout.sizes[1:], strict=True):
            layout.tick()
            if isinstance(block, Affine):
                at, along = fmpq_mat(size, 1, block.bias.entries(fmpq)), fmpq_mat(size, slopes.ncols())
                for source, weights in block.terms:
                    at += self._times(weights, values[source][0])
                    along += self._times(weights, values[source][1])
            elif isinstance(block, Relu | Held):
                at, along = map(fmpq_mat, values[block.source])
                found |= {j: _form(at, along, j - first) for j in vertex.kinks if 0 <= j - first < size}
                for unit in np.flatnonzero(~vertex.on[first : first + size]).tolist():
                    at[unit, 0] = 0
                    for column in range(along.ncols()):
                        along[unit, column] = 0
                first += size
            else:
                raise Rejected("a net with roots has no exact pieces")
            values.append((at, along))
        return corner, [
            *map(found.__getitem__, vertex.kinks),
            *(_form(at, along, row) for row in vertex.rows),
        ]

    def solved(
        self, vertex: Vertex, box: Sequence[Sequence[Any]], direction: Sequence[int] | None = None
    ) -> list[Any]:
        """The point at which all of `forms` are 0."""
        point, forms = self.forms(vertex, box, direction)
        if forms:
            slopes, heights = fmpq_mat([form[1:] for form in forms]), fmpq_mat([[-form[0]] for form in forms])
            moves = slopes.solve(heights).entries()
            point = (
                [x + step * moves[-1] for x, step in zip(point, direction, strict=True)]
                if direction
                else point
            )
            for index, move in zip(vertex.free, moves, strict=False):
                point[index] += move
        return point

    def _times(self, weights: Any, values: Any) -> Any:
        if weights not in self._matrices:
            self._matrices[weights] = _in_integers(weights)
        (times, scale), (numerators, below) = self._matrices[weights], values.numer_denom()
        return fmpq_mat(times(numerators)) / (scale * below)


def _form(at: Any, along: Any, row: int) -> list[Any]:
    return [at[row, 0], *(along[row, column] for column in range(along.ncols()))]


def _in_integers(weights: Any) -> tuple[Callable[[Any], Any], int]:
    """The product with a matrix of whole numbers, and what to divide that by."""
    height, width = weights.shape
    if isinstance(weights, Array) and height * width <= _MOST_ENTRIES:
        values, positions = weights.in_numpy()
        if values.dtype != object and _SPARSE_SHARE * len(values) >= height * width:
            exponents = np.frexp(values[values != 0].astype(float))[1]
            shift = np.finfo(values.dtype).nmant + 1 - int(exponents.min(initial=0))
            if shift + exponents.max(initial=0) < 1000:
                whole = np.zeros(height * width)
                whole[slice(None) if positions is None else positions] = np.ldexp(values.astype(float), shift)
                matrix = fmpz_mat(height, width, list(map(int, whole.tolist())))
                return matrix.__mul__, weights.denominator << shift
    rows = weights.rows(fmpq)
    scale = lcm(*{int(weight.q) for row in rows for _, weight in row})
    units = np.repeat(np.arange(height), list(map(len, rows)))
    columns = np.array([column for row in rows for column, _ in row], int)
    entries = np.array([int((weight * scale).p) for row in rows for _, weight in row], object)

    def times(values: Any) -> Any:
        read = np.array(list(map(int, values.entries())), object).reshape(width, values.ncols())
        total = np.zeros((height, values.ncols()), object)
        # Most slopes are 0 in the early layers, and most units are off in the later ones.
        used, axes = (read != 0)[columns].nonzero()
        np.add.at(total, (units[used], axes), entries[used] * read[columns[used], axes])
        return fmpz_mat(height, values.ncols(), total.ravel().tolist())

    return times, scale
