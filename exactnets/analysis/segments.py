"""Cells of one dimension, where polynomials of any degree are handled exactly through their real roots."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any

from flint import fmpq, fmpq_poly

from exactnets.checker.cells import Cone, Curve
from exactnets.checker.logic import Poly, has_sign
from exactnets.core.algebraic import between, poly_at, real_roots
from exactnets.prover.algebra import value_at


class Segment:
    """The points start + s direction that meet the curves, for s from 0 to 1, or to infinity on a half-line."""

    def __init__(self, cone: Cone, curves: Sequence[Curve]) -> None:
        first, last = max(cone.rays, key=lambda ray: ray[0] > 0), cone.rays[-1]
        last = cone.rays[0] if last is first else last
        start = [fmpq(entry, first[0]) for entry in first]
        ends = [
            fmpq(entry, last[0]) - a if last[0] else fmpq(entry) for a, entry in zip(start, last, strict=True)
        ]
        self.path = [fmpq_poly([a, step]) for a, step in zip(start, ends, strict=True)]
        strict = [normal for bit, normal in enumerate(cone.normals) if cone.strict >> bit & 1]
        conditions = [(word, self.restrict(poly)) for word, poly in curves]
        conditions += [
            (">", self.restrict({(axis,): c for axis, c in enumerate(normal)})) for normal in strict
        ]

        product = fmpq_poly([1])
        for _, poly in conditions:
            product *= 1 if poly.is_zero() else poly
        marks = [
            Fraction(0),
            *(root for root in real_roots(product) if root > 0 and (not last[0] or root < 1)),
        ]
        marks.append(Fraction(1) if last[0] else None)

        def holds(s: Any) -> bool:
            return all(has_sign(word, poly_at(poly, s)) for word, poly in conditions)

        self.points = [mark for mark in marks if mark is not None and holds(mark)]
        self.gaps = [(a, b) for a, b in pairwise(marks) if holds(inner(a, b))]
        """Open intervals of s, with None for infinity."""

    def restrict(self, poly: Poly) -> fmpq_poly:
        return fmpq_poly([0]) + value_at(poly, self.path)  # type: ignore[no-any-return]

    def coordinates(self, s: Any) -> list[Any]:
        return [poly_at(coordinate, s) for coordinate in self.path[1:]]

    def candidates(self, poly: fmpq_poly) -> Iterator[Any]:
        """The values of s at which the supremum may be attained or approached."""
        yield from self.points
        turns = real_roots(poly.derivative())
        for a, b in self.gaps:
            yield from (turn for turn in [inner(a, b), *turns] if a < turn and (b is None or turn < b))
            yield from [a] if b is None else [a, b]

    def rises_forever(self, poly: fmpq_poly) -> bool:
        return any(b is None for _, b in self.gaps) and poly.degree() > 0 and poly[poly.degree()] > 0


def inner(a: Any, b: Any) -> Fraction:
    return between(a, a + 2 if b is None else b)
