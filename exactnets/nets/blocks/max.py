"""The largest entry in each window of each channel."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from exactnets.checker import tensors
from exactnets.nets.arrays import Array
from exactnets.nets.blocks.affine import Affine
from exactnets.nets.blocks.block import Block, Exact
from exactnets.nets.blocks.relu import Relu
from exactnets.nets.blocks.windowed import Windowed


@dataclass(frozen=True)
class Max(Windowed):
    name = "max"

    @cached_property
    def _counts(self) -> Array:
        """The number of entries in each window."""
        return np.asarray(self.windows.gather(np.ones((self.windows.area, 1), bool)).sum(axis=(0, 1)))

    @property
    def depth(self) -> int:
        return (int(self._counts.max()) - 1).bit_length()

    def size(self, sizes: Sequence[int]) -> int:
        self.require_fit(sizes)
        if not self._counts.all():
            raise ValueError("a window of a maximum holds no entry, only padding")
        return self.channels * self.windows.count

    @property
    def n_stored(self) -> int:
        return self.channels * int(self._counts.sum())

    def largest(self, values: Array) -> Array:
        """Of (size, n), in any kind of number."""
        return np.asarray(self.windows.gather(values, -np.inf).max(axis=1)).reshape(-1, values.shape[1])

    def exact(self, values: Sequence[Exact], bits: int) -> Exact:
        numerators, denominator, radii = values[self.source]
        if radii is None:
            return Exact(self.largest(numerators), denominator)
        low, high = self.largest(numerators - radii), self.largest(numerators + radii)
        return Exact(low + high, 2 * denominator, high - low)

    def written_out(self, first: int) -> Sequence[Block]:
        """The checker's own knockout, so that both speak of the same units."""
        alone = [self.name, *replace(self, source=0).fields({})]
        net = tensors.Net({"inputs": self.channels * self.windows.area, "blocks": [alone]}, {}).opened
        return [
            (Relu if isinstance(block, tensors.Relu) else Affine)
            .decoded(block, size)
            .moved(lambda value: first + value - 1 if value else self.source)
            for block, size in zip(net.blocks, net.sizes[1:], strict=True)
        ]

    def fields(self, store: dict[str, bytes]) -> list[Any]:
        return [self.source, self.listed_axes]

    @classmethod
    def decoded(cls, block: Any, size: int) -> Max:
        return cls(block.source, size // block.windows.count, tuple(block.windows.axes))
