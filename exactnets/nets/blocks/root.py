"""A scale by irrational square roots, as in batch normalization."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from exactnets.checker.tensors import root_ends
from exactnets.core.expr import Expr, as_expr
from exactnets.core.smooth import sqrt
from exactnets.nets.arrays import Array, ExactArray
from exactnets.nets.blocks.affine import Affine
from exactnets.nets.blocks.block import Block, Exact


@dataclass(frozen=True)
class Root(Block):
    """sign(q) sqrt(|q|) x + b, entry by entry, for q in `squares` and b in `bias`."""

    source: int
    squares: ExactArray
    bias: ExactArray

    name, is_rational = "root", False

    def simplified(self) -> Block:
        """An affine block, if every root is rational."""
        return self.rounded(1) if all(low == high for low, high in self._ends(1)[0]) else self

    def _ends(self, bits: int) -> tuple[list[tuple[Fraction, Fraction]], Array]:
        """The ends of each distinct root, as a channel's units share one, and which of them each unit has."""
        squares, where = self.squares.distinct
        return [root_ends(square, bits) for square in squares], self.squares.spread(where)

    @property
    def sources(self) -> tuple[int, ...]:
        return (self.source,)

    def size(self, sizes: Sequence[int]) -> int:
        if not self.squares.shape == self.bias.shape == (sizes[self.source],):
            raise ValueError(f"a root block on {sizes[self.source]} entries needs as many squares and biases")
        return sizes[self.source]

    @property
    def n_stored(self) -> int:
        return self.squares.n_nonzero + self.bias.n_nonzero

    def moved(self, place: Callable[[int], int]) -> Root:
        return Root(place(self.source), self.squares, self.bias)

    def exact(self, values: Sequence[Exact], bits: int) -> Exact:
        pairs, where = self._ends(bits)
        lows, highs = ([pair[side] for pair in pairs] for side in (0, 1))
        (ends, scale, _), (x, denominator, radii) = Exact.of([lows, highs]), values[self.source]
        factor, doubt = ends[where, :1], (ends[:, 1:] - ends[:, :1])[where]
        radii = doubt * abs(x) + (0 if radii is None else (abs(factor) + doubt) * radii)
        offsets = Affine((), self.bias).exact(values, bits)
        return Exact.total([Exact(factor * x, scale * denominator, radii), offsets])

    def express(self, values: Sequence[Sequence[Expr]]) -> list[Expr]:
        def factor(square: Fraction) -> Expr:
            low, high = root_ends(square, 1)
            return as_expr(low) if low == high else sqrt(square) if square > 0 else -sqrt(-square)

        return [
            factor(q) * x + b for q, x, b in zip(self.squares, values[self.source], self.bias, strict=True)
        ]

    def rounded(self, bits: int) -> Affine:
        pairs, where = self._ends(bits)
        factors = ExactArray([len(pairs)], [low for low, _ in pairs]).take(where)
        return Affine(((self.source, factors.diagonal()),), self.bias)

    def fields(self, store: dict[str, bytes]) -> list[Any]:
        return [self.source, self.squares.encoded(store), self.bias.encoded(store)]

    @classmethod
    def decoded(cls, block: Any, size: int) -> Root:
        return cls(block.source, ExactArray.decoded(block.squares), ExactArray.decoded(block.bias))
