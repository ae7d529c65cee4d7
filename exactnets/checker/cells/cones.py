"""Convex polyhedra with exact generators, by the double description method (Motzkin et al., 1953).

A point x is the ray through (1, x), so all coordinates are integers, and a ray (0, r) is a direction in
which the polyhedron is unbounded. A cone is {lines + non-negative sums of rays}, and equally
{y : normal . y >= 0 for each normal}. Its cell is the part where the strict normals, the first
coordinate among them, are positive.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import gcd
from operator import mul
from typing import NamedTuple

from ..data import require

Vector = Sequence[int]
MAX_RAYS = 20_000
MAX_DIMENSION = 5_000


def dot(a: Vector, b: Vector) -> int:
    return sum(map(mul, a, b))


def blend(s: int, a: Vector, t: int, b: Vector) -> Vector:
    """s a + t b, divided by the positive gcd of its entries."""
    vector = [s * x + t * y for x, y in zip(a, b)]  # noqa: B905 (the keyword slows the hottest loop)
    common = gcd(*vector)
    return [entry // common for entry in vector] if common > 1 else vector


class Cone(NamedTuple):
    lines: list[Vector]
    rays: list[Vector]
    """One for each extreme ray, modulo the lines."""
    tight: list[int]
    """For each ray, the set of normals that vanish on it, as bits."""
    normals: list[Vector]
    strict: int

    @staticmethod
    def space(dimension: int) -> Cone:
        require(dimension <= MAX_DIMENSION, f"a cell has over {MAX_DIMENSION:,} coordinates")
        units: list[Vector] = [[int(i == j) for j in range(dimension + 1)] for i in range(dimension + 1)]
        return Cone(units[1:], units[:1], [0], units[:1], 1)

    def is_empty(self) -> bool:
        """The sum of the rays lies in the cell, unless some strict normal vanishes on all of them."""
        common = self.strict
        for mask in self.tight:
            common &= mask
        return common != 0

    def side(self, normal: Vector) -> int:
        """1 if normal . y >= 0 on the whole cone, else -1 if it is <= 0, else 0."""
        if self.lines and any(dot(normal, line) for line in self.lines):
            return 0
        values = [sum(map(mul, normal, ray)) for ray in self.rays]
        return 1 if min(values) >= 0 else -1 if max(values) <= 0 else 0

    def halves(self, normal: Vector, tick: Callable[[], None]) -> tuple[Cone, Cone]:
        """The parts where normal . y >= 0 and where it is <= 0."""
        bit = 1 << len(self.normals)
        above: list[tuple[Vector, int, int]]
        below: list[tuple[Vector, int, int]]
        for position, line in enumerate(self.lines):
            if slope := dot(normal, line):
                # Slide the other generators along this line into the plane; half of the line is left.
                up = line if slope > 0 else [-entry for entry in line]
                others = self.lines[:position] + self.lines[position + 1 :]
                lines = [blend(abs(slope), other, -dot(normal, other), up) for other in others]
                rays = [blend(abs(slope), ray, -dot(normal, ray), up) for ray in self.rays]
                tight = [mask | bit for mask in self.tight]
                above, below = [(up, bit - 1, 1)], [([-entry for entry in up], bit - 1, -1)]
                break
        else:
            lines, rays, tight, above, below = self.lines, [], [], [], []
            for ray, mask in zip(self.rays, self.tight, strict=True):
                if value := sum(map(mul, normal, ray)):
                    (above if value > 0 else below).append((ray, mask, value))
                else:
                    rays.append(ray)
                    tight.append(mask | bit)
            # The plane meets each edge from above to below in a new ray. Two rays span an edge when no
            # third lies in the least face that holds both; that needs `rank` normals tight on both.
            rank = len(normal) - len(lines) - 2
            for high, high_mask, height in above:
                tick()
                for low, low_mask, depth in below:
                    shared = high_mask & low_mask
                    if (
                        shared.bit_count() >= rank
                        and [mask & shared for mask in self.tight].count(shared) == 2
                    ):
                        rays.append(blend(height, low, -depth, high))
                        tight.append(shared | bit)
        require(len(rays) + len(above) + len(below) <= MAX_RAYS, f"a cell has over {MAX_RAYS:,} vertices")

        def half(kept: list[tuple[Vector, int, int]], inward: Vector) -> Cone:
            generators, masks = rays + [entry[0] for entry in kept], tight + [entry[1] for entry in kept]
            return Cone(lines, generators, masks, [*self.normals, inward], self.strict)

        return half(above, normal), half(below, [-entry for entry in normal])

    def where(self, normal: Vector, word: str, tick: Callable[[], None]) -> Cone | None:
        """The part of the cell where `normal . y word 0`, for >=, > or ==; None if there is none."""
        if word == ">" and (not any(normal) or self.side(normal) < 0):
            return None
        part = self.halves(normal, tick)[0]
        if word == "==":
            part = part.halves(normal, tick)[1]
        elif word == ">":
            part = part._replace(strict=part.strict | 1 << len(self.normals))
        return None if part.is_empty() else part
