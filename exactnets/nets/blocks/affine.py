"""A dense or sparse layer, a sum of values, or a choice of their entries."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from exactnets.core.expr import Expr, affine
from exactnets.nets.arrays import ExactArray
from exactnets.nets.blocks.block import Block, Exact


@dataclass(frozen=True)
class Affine(Block):
    """The bias plus W @ value for each (source, W) of `terms`. So a skip is one more term."""

    terms: tuple[tuple[int, ExactArray], ...]
    bias: ExactArray

    name = "affine"

    @classmethod
    def copy_of(cls, source: int, size: int) -> Affine:
        return cls(((source, ExactArray.identity(size)),), ExactArray.zeros(size))

    @property
    def sources(self) -> tuple[int, ...]:
        return tuple(source for source, _ in self.terms)

    @property
    def shifted(self) -> int | None:
        """The value to which it only adds its bias, if that is all it does."""
        return self.terms[0][0] if len(self.terms) == 1 and self.terms[0][1].is_identity else None

    def size(self, sizes: Sequence[int]) -> int:
        for source, weights in self.terms:
            if weights.shape != (len(self.bias), sizes[source]):
                raise ValueError(f"a matrix is {weights.shape}, but must be {len(self.bias), sizes[source]}")
        return len(self.bias)

    @property
    def n_stored(self) -> int:
        return self.bias.n_nonzero + sum(weights.n_nonzero for _, weights in self.terms)

    def moved(self, place: Callable[[int], int]) -> Affine:
        return Affine(tuple((place(source), weights) for source, weights in self.terms), self.bias)

    def exact(self, values: Sequence[Exact], bits: int) -> Exact:
        offsets, below = self._offsets
        terms = [Exact(offsets.repeat(values[0].numerators.shape[1], 1), below)]
        for source, weights in self.terms:
            numerators, denominator, radii = values[source]
            image, scale = weights.times(numerators)
            terms.append(
                Exact(image, scale * denominator, None if radii is None else abs(weights).times(radii)[0])
            )
        return Exact.total(terms)

    @cached_property
    def _offsets(self) -> tuple[Any, int]:
        offsets = np.zeros((len(self.bias), 1), object)
        offsets[self.bias.places, 0], below = self.bias.integers
        return offsets, below

    def express(self, values: Sequence[Sequence[Expr]]) -> list[Expr]:
        rows: list[list[tuple[Fraction, Expr]]] = [[] for _ in range(len(self.bias))]
        for source, matrix in self.terms:
            for row, (columns, weights) in zip(rows, matrix.rows, strict=True):
                row += zip(weights, [values[source][column] for column in columns], strict=True)
        return [affine(row, offset) for row, offset in zip(rows, self.bias, strict=True)]

    def fields(self, store: dict[str, bytes]) -> list[Any]:
        return [
            [[source, weights.encoded(store)] for source, weights in self.terms],
            self.bias.encoded(store),
        ]

    @classmethod
    def decoded(cls, block: Any, size: int) -> Affine:
        terms = tuple((source, ExactArray.decoded(weights)) for source, weights in block.terms)
        return cls(terms, ExactArray.decoded(block.bias))
