"""Linear algebra on polynomials."""

from collections.abc import Iterable, Sequence
from typing import Any

from flint import fmpq

from exactnets.checker.logic import Monomial, Poly, combine

ONE: Poly = {(): fmpq(1)}


def column(index: int) -> Poly:
    return {(index,): fmpq(1)}


def scaled(factor: Any, poly: Poly) -> Poly:
    return combine([(factor, poly)])


def substituted(row: Poly, values: Sequence[Poly]) -> Poly:
    """An affine form with these in place of its columns."""
    return combine((weight, values[monomial[0]] if monomial else ONE) for monomial, weight in row.items())


class Span:
    """The affine combinations of some polynomials, which are numbered as they are added."""

    def __init__(self, polys: Iterable[Poly] = ()) -> None:
        self._rows: list[tuple[Monomial, Poly, Poly]] = []
        self._count = 0
        for poly in polys:
            self.add(poly)

    def add(self, poly: Poly) -> None:
        rest, row = self.reduce(poly)
        if rest:
            self._rows.append((max(rest), rest, combine([(1, column(self._count)), (-1, row)])))
        self._count += 1

    def reduce(self, poly: Poly) -> tuple[Poly, Poly]:
        """What is left over, without a constant, and the affine form that gives the rest of it."""
        row: Poly = {}
        for pivot, own, form in self._rows:
            if pivot in poly:
                weight = poly[pivot] / own[pivot]
                poly, row = combine([(1, poly), (-weight, own)]), combine([(1, row), (weight, form)])
        return {m: c for m, c in poly.items() if m}, combine([(1, row), (poly.get((), 0), ONE)])
