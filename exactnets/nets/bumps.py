"""Weighted sums of shifted bumps, held as their centres rather than as layers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from exactnets.nets.layer import Layer

Point = tuple[Fraction, ...]
INDEXED_AXES = 4


@dataclass(frozen=True)
class Bumps:
    """The sums over i of heights[i][k] * N_tau(x - centres[i]), one for each k.

    N_tau is Lin, Wang and Zhou's (26): 1 within tau of the centre in the sup norm, 0 beyond 3 tau / 2.
    Bumps may overlap. `compact` says which two layers stand for a bump; the function is the same.
    """

    centres: tuple[Point, ...]
    heights: tuple[Point, ...]
    tau: Fraction
    compact: bool = True

    def __post_init__(self) -> None:
        if self.tau <= 0:
            raise ValueError(f"tau must be positive, got {self.tau}")
        if not self.centres or len(self.centres) != len(self.heights):
            raise ValueError(
                f"{len(self.centres)} centres and {len(self.heights)} heights: need as many, and some"
            )
        for name, rows in (("centres", self.centres), ("heights", self.heights)):
            if not rows[0] or any(len(row) != len(rows[0]) for row in rows):
                raise ValueError(f"the rows of the bumps' {name} must have one length, at least 1")

    @property
    def n_inputs(self) -> int:
        return len(self.centres[0])

    @property
    def n_sums(self) -> int:
        return len(self.heights[0])

    @property
    def widths(self) -> tuple[int, int]:
        return len(self.kinks) * self.n_inputs * len(self.centres), len(self.centres)

    @cached_property
    def kinks(self) -> tuple[tuple[Fraction, Fraction, Fraction], ...]:
        """(slope, shift, weight) of each unit relu(slope * (x - centre) + shift) of one coordinate."""
        tau, one, steep = self.tau, Fraction(1), 2 / self.tau
        if self.compact:
            return (one, -tau, -steep), (-one, -tau, -steep)
        return (one, 3 * tau / 2, steep), (one, tau, -steep), (one, -tau, -steep), (one, -3 * tau / 2, steep)

    @property
    def top_bias(self) -> Fraction:
        return Fraction(1 if self.compact else 1 - self.n_inputs)

    @property
    def n_nonzero(self) -> int:
        """The number of non-zero weights and biases in `layers()`, without building them."""
        roots = [(shift / slope).as_integer_ratio() for slope, shift, _ in self.kinks]
        unbiased = sum(self._coordinates[root] for root in roots)
        return 3 * self.widths[0] - unbiased + len(self.centres) * bool(self.top_bias)

    @property
    def max_weight(self) -> Fraction:
        """The largest absolute weight or bias in `layers()`, without building them."""
        values = [Fraction(*ratio) for ratio in self._coordinates]
        ends = min(values), max(values)
        entries = [self.top_bias]
        for slope, shift, weight in self.kinks:
            entries += [slope, weight, *(shift - slope * end for end in ends)]
        return max(map(abs, entries))

    @cached_property
    def _coordinates(self) -> Counter[tuple[int, int]]:
        # Pairs of integers hash far faster than Fractions.
        return Counter(value.as_integer_ratio() for centre in self.centres for value in centre)

    def first_biases(self) -> list[Fraction]:
        return [
            shift - slope * c for centre in self.centres for c in centre for slope, shift, _ in self.kinks
        ]

    def layers(self) -> tuple[Layer, Layer]:
        """The two hidden layers, whose outputs are the bumps."""
        one_bump = [((axis,), (slope,)) for axis in range(self.n_inputs) for slope, _, _ in self.kinks]
        weights = tuple(weight for _, _, weight in self.kinks) * self.n_inputs
        count, units = len(self.centres), len(one_bump)
        tops = tuple((tuple(range(index * units, (index + 1) * units)), weights) for index in range(count))
        return (
            Layer(self.n_inputs, tuple(one_bump) * count, tuple(self.first_biases())),
            Layer(count * units, tops, (self.top_bias,) * count),
        )

    def sums(self, point: Sequence[Fraction]) -> list[Fraction]:
        """The exact sums at a point, from the bumps that reach it."""
        tau, reach = self.tau, 3 * self.tau / 2
        totals = [Fraction(0)] * self.n_sums
        for index in self._candidates(point):
            centre, excess = self.centres[index], Fraction(0)
            for axis in self._telling_axes:
                if point[axis] != centre[axis] and (distance := abs(point[axis] - centre[axis])) > tau:
                    excess += distance - tau
                    if excess + tau >= reach:
                        break
            else:
                level = 1 - 2 * excess / tau
                totals = [
                    total + level * height for total, height in zip(totals, self.heights[index], strict=True)
                ]
        return totals

    def _candidates(self, point: Sequence[Fraction]) -> set[int]:
        """The bumps whose cells are next to the point's on every indexed axis."""
        found: set[int] = set()
        for rank, (axis, cells) in enumerate(self._grid.items()):
            cell = self._cell(point[axis])
            near = [cells[key] for key in (cell - 1, cell, cell + 1) if key in cells]
            found = set().union(*(found & members if rank else members for members in near))
            if len(found) <= 1:
                break
        return found

    def _cell(self, value: Fraction) -> int:
        """The floor of value / (3 tau / 2), so that a bump reaches only the cells next to its centre's."""
        return 2 * value.numerator * self.tau.denominator // (3 * value.denominator * self.tau.numerator)

    @cached_property
    def _telling_axes(self) -> list[int]:
        """The axes, beginning with those on which the fewest pairs of a sample share a cell."""
        sample = self.centres[:: len(self.centres) // 256 + 1]

        def collisions(axis: int) -> int:
            return sum(count**2 for count in Counter(self._cell(centre[axis]) for centre in sample).values())

        return sorted(range(self.n_inputs), key=collisions)

    @cached_property
    def _grid(self) -> dict[int, dict[int, set[int]]]:
        """For a few axes, the bumps in each cell."""
        grid: dict[int, dict[int, set[int]]] = {axis: {} for axis in self._telling_axes[:INDEXED_AXES]}
        for axis, cells in grid.items():
            for index, centre in enumerate(self.centres):
                cells.setdefault(self._cell(centre[axis]), set()).add(index)
        return grid
