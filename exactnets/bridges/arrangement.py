"""The faces into which hyperplanes cut R^n, each with an exact point inside it."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

MAX_BORDERS = 50_000

Vector = tuple[Fraction, ...]
"""Homogeneous: a point ends in 1, a direction in 0, and a plane in its constant term."""


class Border(NamedTuple):
    """A face, given by a point and its directions, in the boundary of a face one dimension higher."""

    point: Vector
    directions: tuple[Vector, ...]
    plane: Vector
    below: Vector
    above: Vector
    """Points of the higher faces on the plane's negative and positive side."""


class Arrangement:
    """`cells` has a point of each open cell, and `borders` every face of lower dimension."""

    def __init__(self, planes: Sequence[Vector], dimension: int) -> None:
        self.planes = planes
        self.borders: list[Border] = []
        self._flats: dict[tuple[bool, ...], list[Vector]] = {}
        *axes, origin = (tuple(Fraction(i == j) for j in range(dimension + 1)) for i in range(dimension + 1))
        self.cells = self._cells(origin, tuple(axes))

    def signs(self, point: Vector) -> tuple[int, ...]:
        return _signs([dot(plane, point) for plane in self.planes])

    def _cells(self, origin: Vector, directions: tuple[Vector, ...]) -> list[Vector]:
        """The open cells within a flat. Each has a facet, so a short step off every facet finds them all."""
        crossings = [next((way for way in directions if dot(plane, way)), None) for plane in self.planes]
        flat = tuple(
            way is None and not dot(plane, origin) for plane, way in zip(self.planes, crossings, strict=True)
        )
        if flat in self._flats:
            return self._flats[flat]
        cells: dict[tuple[int, ...], Vector] = {}
        for plane, way in zip(self.planes, crossings, strict=True):
            if way is None:
                continue
            speed, speeds = dot(plane, way), [dot(other, way) for other in self.planes]
            start, *within = (
                moved(vector, way, -dot(plane, vector) / speed)
                for vector in (origin, *(other for other in directions if other is not way))
            )
            for point in self._cells(start, tuple(within)):
                motion = [(dot(other, point), rate) for other, rate in zip(self.planes, speeds, strict=True)]
                step = min([abs(at / rate) / 2 for at, rate in motion if at and rate], default=Fraction(1))
                below, above = (
                    cells.setdefault(_signs([at + by * rate for at, rate in motion]), moved(point, way, by))
                    for by in ((-step, step) if speed > 0 else (step, -step))
                )
                self.borders.append(Border(point, tuple(within), plane, below, above))
                if len(self.borders) * max(len(self.planes), 10) > 10 * MAX_BORDERS:
                    raise ValueError("the conditions cut space into too many parts; use Max, Min and Abs")
        return self._flats.setdefault(flat, list(cells.values()) or [origin])


def dot(plane: Vector, vector: Vector) -> Fraction:
    return sum((a * b for a, b in zip(plane, vector, strict=True) if a and b), Fraction(0))


def moved(vector: Vector, direction: Vector, by: Fraction) -> Vector:
    return tuple(a + by * b for a, b in zip(vector, direction, strict=True))


def _signs(values: Sequence[Fraction]) -> tuple[int, ...]:
    return tuple((value.numerator > 0) - (value.numerator < 0) for value in values)
