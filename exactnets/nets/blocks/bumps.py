"""Weighted sums of shifted bumps, held as their centres rather than as layers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from exactnets.checker import write_ratio
from exactnets.nets.arrays import Array, ExactArray, nearest_float
from exactnets.nets.blocks.affine import Affine
from exactnets.nets.blocks.block import Block, Exact, FloatMap, Plateaus
from exactnets.nets.blocks.relu import Relu
from exactnets.runtime.registry import provider


@dataclass(frozen=True)
class Bumps(Block):
    """The sums over i of heights[i][k] * N_tau(x - centres[i]), one for each k, where x is the net's input.

    N_tau is Lin, Wang and Zhou's (26): 1 within tau of the centre in the sup norm, 0 beyond 3 tau / 2.
    Bumps may overlap. `compact` says which two layers stand for a bump; the function is the same.
    """

    centres: ExactArray
    heights: ExactArray
    tau: Fraction
    compact: bool = True

    name, depth = "bumps", 2

    def __post_init__(self) -> None:
        if self.tau <= 0:
            raise ValueError(f"tau must be positive, got {self.tau}")
        if not self.centres.size or not self.heights.size or len(self.centres) != len(self.heights):
            raise ValueError(
                f"{len(self.centres)} centres and {len(self.heights)} heights: need as many, and some"
            )

    @property
    def sources(self) -> tuple[int, ...]:
        return (0,)

    def size(self, sizes: Sequence[int]) -> int:
        if self.centres.shape[1] != sizes[0]:
            raise ValueError(f"the bumps' centres have {self.centres.shape[1]} entries for {sizes[0]} inputs")
        return self.heights.shape[1]

    @property
    def n_stored(self) -> int:
        return self.centres.n_nonzero + self.heights.n_nonzero

    @property
    def n_units(self) -> int:
        return (2 if self.compact else 4) * self.centres.size + len(self.centres)

    def moved(self, place: Callable[[int], int]) -> Bumps:
        assert not place(0), "bumps read the net's input; write them out first"
        return self

    def exact(self, values: Sequence[Exact], bits: int) -> Exact:
        numerators, denominator, radii = values[0]
        assert radii is None, "bumps are written out for inputs that are not exact"
        return Exact.of([self._sums(point, denominator) for point in numerators.T])

    def _sums(self, point: Array, denominator: int) -> list[Fraction]:
        totals = [Fraction(0)] * self.heights.shape[1]
        for index in self._near(point, denominator).tolist():
            row = self.centres.take(index * len(point) + np.arange(len(point)))
            centre = np.zeros(len(point), object)
            centre[row.places], scale = row.integers
            # In units of 1 / (denominator * scale * tau's denominator).
            plateau = self.tau.numerator * denominator * scale
            distances = abs(point * scale - centre * denominator) * self.tau.denominator
            level = max(1 - Fraction(2 * np.maximum(distances - plateau, 0).sum(), plateau), Fraction(0))
            totals = [
                total + level * height for total, height in zip(totals, self.heights[index], strict=True)
            ]
        return totals

    def _near(self, point: Array, denominator: int) -> Array:
        """Among others, the bumps that reach the point: rounding to floats keeps the order of numbers."""
        top, bottom = (3 * self.tau / 2).as_integer_ratio()
        low, high = (
            np.array(
                [nearest_float(x * bottom + side * top * denominator, bottom * denominator) for x in point]
            )
            for side in (-1, 1)
        )
        centres, axis, order, keys = self._index
        found = order[np.searchsorted(keys, low[axis]) : np.searchsorted(keys, high[axis], "right")]
        return found[((low <= centres[found]) & (centres[found] <= high)).all(1)]

    @cached_property
    def _index(self) -> tuple[Array, int, Array, Array]:
        """The centres as floats, sorted along the axis on which a sample has the most distinct values."""
        centres = self.centres.spread(self.centres.floats)
        sample = np.sort(centres[:: len(centres) // 256 + 1], 0)
        axis = int((sample[1:] != sample[:-1]).sum(0).argmax())
        order = np.argsort(centres[:, axis])
        return centres, axis, order, centres[order, axis]

    def in_floats(self) -> FloatMap:
        return provider("BumpLookup")(self)

    def plateaus(self) -> list[Plateaus]:
        owners, axes = np.divmod(np.arange(self.centres.size), self.centres.shape[1])
        halves = np.full(len(axes), nearest_float(*self.tau.as_integer_ratio()))
        return [Plateaus(owners, axes, self._index[0].ravel(), halves, halves / 2)]

    def written_out(self, first: int) -> Sequence[Block]:
        (count, inputs), tau, steep = self.centres.shape, self.tau, 2 / self.tau
        # Each coordinate has the units weight * relu(slope * (x - centre) + shift).
        if self.compact:
            slopes, shifts, weights = [1, -1], [-tau, -tau], [-steep, -steep]
        else:
            slopes, shifts, weights = (
                [1] * 4,
                [3 * tau / 2, tau, -tau, -3 * tau / 2],
                [steep, -steep, -steep, steep],
            )
        units = np.arange(count * inputs * len(slopes))
        entry, kink = np.divmod(units, len(slopes))

        def repeated(shape: Sequence[int], pattern: Sequence[Any], positions: Array | None) -> ExactArray:
            listed = ExactArray([len(pattern)], pattern).take(kink)
            return ExactArray(shape, listed.values, positions, listed.denominator)

        centres = self.centres.take(entry)
        signs = np.array(slopes, np.int8)[kink[centres.places]]
        offsets = ExactArray(centres.shape, -centres.values * signs, centres.positions, centres.denominator)
        spread = repeated((len(units), inputs), slopes, units * inputs + entry % inputs)
        gather = repeated((count, len(units)), weights, entry // inputs * len(units) + units)
        tops = ExactArray([count], np.full(count, 1.0 if self.compact else 1.0 - inputs))
        return [
            Affine(((0, spread),), offsets + repeated(centres.shape, shifts, None)),
            Relu(first),
            Affine(((first + 1, gather),), tops),
            Relu(first + 2),
            Affine(((first + 3, self.heights.transposed()),), ExactArray.zeros(self.heights.shape[1])),
        ]

    def outline(self, first: int, enough: int) -> Sequence[Block]:
        (count, inputs), zeros = self.centres.shape, ExactArray.zeros
        kinks, heights = count * inputs * (2 if self.compact else 4), self.heights
        varying = [axis for axis in heights.axes if len(axis.values) > 1] or heights.axes[:1]
        if len(varying) == 1 and count > 2 * enough:
            # A mixture of the sums is monotone in the height that varies, so the extreme heights speak for all.
            order = np.argsort(varying[0].ranks)
            rows = np.sort(np.r_[order[:enough], order[-enough:]])
            kept, width = heights.take_rows(rows), heights.shape[1]
            row, column = kept.coordinates
            heights = ExactArray(heights.shape, kept.values, rows[row] * width + column, kept.denominator)
        return [
            Affine((), zeros(kinks)),
            Relu(first),
            Affine(((first + 1, zeros(count, kinks)),), zeros(count)),
            Relu(first + 2),
            Affine(((first + 3, heights.transposed()),), zeros(heights.shape[1])),
        ]

    def fields(self, store: dict[str, bytes]) -> list[Any]:
        return [self.centres.encoded(store), self.heights.encoded(store), write_ratio(self.tau), self.compact]

    @classmethod
    def decoded(cls, block: Any, size: int) -> Bumps:
        return cls(
            ExactArray.decoded(block.centres), ExactArray.decoded(block.heights), block.tau, block.compact
        )
