"""A convolution: the same filters at every place of an image."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from exactnets.checker.doubles import Convolution
from exactnets.nets.arrays import Array, ExactArray
from exactnets.nets.blocks.affine import Affine
from exactnets.nets.blocks.block import Block, Exact
from exactnets.nets.blocks.windowed import Windowed

MAX_WRITTEN = 20_000_000


@dataclass(frozen=True)
class Conv(Windowed):
    """`kernel` has a row for each output channel: its group's channels by taps. `bias` has an entry for each."""

    kernel: ExactArray
    bias: ExactArray
    groups: int

    name = "conv"

    def size(self, sizes: Sequence[int]) -> int:
        self.require_fit(sizes)
        (outputs, reads), windows = self.kernel.shape, self.windows
        fits = 0 < self.groups <= outputs == len(self.bias) and not (
            outputs % self.groups or reads % windows.taps
        )
        if not fits or self.channels * windows.taps != reads * self.groups:
            raise ValueError("a convolution's kernel does not fit its source, its bias and its groups")
        return outputs * windows.count

    @property
    def n_stored(self) -> int:
        return (self.kernel.n_nonzero + self.bias.n_nonzero) * self.windows.count

    def filters(self, values: Array) -> Convolution:
        """With these in the places of the kernel's `values`."""
        return Convolution(
            self.kernel.spread(values).reshape(self.groups, -1, self.kernel.shape[1]), self.windows
        )

    @cached_property
    def offsets(self) -> ExactArray:
        """The bias of each unit."""
        return self.bias.take(np.arange(len(self.bias)).repeat(self.windows.count))

    def exact(self, values: Sequence[Exact], bits: int) -> Exact:
        numerators, denominator, radii = values[self.source]
        image, scale = self.kernel.times(numerators, self.filters)
        spreads = None if radii is None else abs(self.kernel).times(radii, self.filters)[0]
        each, below, _ = Affine((), self.bias).exact(values, bits)
        return Exact.total(
            [Exact(image, scale * denominator, spreads), Exact(each.repeat(self.windows.count, 0), below)]
        )

    def written_out(self, first: int) -> Sequence[Block]:
        windows, (outputs, reads) = self.windows, self.kernel.shape
        if (products := len(self.kernel.values) * windows.count) > MAX_WRITTEN:
            raise ValueError(
                f"this needs a convolution written out as a matrix, and its {products:,} weights are past the "
                f"limit of {MAX_WRITTEN:,}"
            )
        width, (output, column) = self.channels * windows.area, self.kernel.coordinates
        read = windows.gather(np.arange(width)[:, None], -1).reshape(self.groups, reads, -1)
        columns = read[output // (outputs // self.groups), column]
        weight, window = np.nonzero(columns >= 0)
        positions = (output[weight] * windows.count + window) * width + columns[weight, window]
        order = np.argsort(positions)
        shape = outputs * windows.count, width
        matrix = ExactArray(
            shape, self.kernel.values[weight[order]], positions[order], self.kernel.denominator
        )
        return [Affine(((self.source, matrix),), self.offsets)]

    def fields(self, store: dict[str, bytes]) -> list[Any]:
        arrays = self.kernel.encoded(store), self.bias.encoded(store)
        return [self.source, *arrays, self.groups, self.listed_axes]

    @classmethod
    def decoded(cls, block: Any, size: int) -> Conv:
        ((source, filters),) = block.terms
        kernel, bias = ExactArray.decoded(filters.kernel), ExactArray.decoded(block.bias.each)
        return cls(
            source,
            filters.shape[1] // filters.windows.area,
            tuple(filters.windows.axes),
            kernel,
            bias,
            filters.groups,
        )
