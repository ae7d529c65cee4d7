"""max(z, 0), entry by entry."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from exactnets.core.expr import Expr, rectify
from exactnets.nets.blocks.block import Block, Exact


@dataclass(frozen=True)
class Relu(Block):
    source: int

    name, depth = "relu", 1

    @property
    def sources(self) -> tuple[int, ...]:
        return (self.source,)

    def size(self, sizes: Sequence[int]) -> int:
        return sizes[self.source]

    def moved(self, place: Callable[[int], int]) -> Relu:
        return Relu(place(self.source))

    def exact(self, values: Sequence[Exact], bits: int) -> Exact:
        numerators, denominator, radii = values[self.source]
        if radii is None:
            return Exact(np.maximum(numerators, 0), denominator)
        low, high = np.maximum(numerators - radii, 0), np.maximum(numerators + radii, 0)
        return Exact(low + high, 2 * denominator, high - low)

    def express(self, values: Sequence[Sequence[Expr]]) -> list[Expr]:
        return [rectify(z) for z in values[self.source]]

    def fields(self, store: dict[str, bytes]) -> list[Any]:
        return [self.source]

    @classmethod
    def decoded(cls, block: Any, size: int) -> Relu:
        return cls(block.source)
