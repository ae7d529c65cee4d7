"""The polynomial that a block is near, and how near, read off samples."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations_with_replacement

from flint import fmpq_mat

from exactnets.core.algebraic import to_fmpq, to_fraction
from exactnets.core.expr import Expr
from exactnets.prover.errors.intervals import Interval, hull
from exactnets.prover.induction.relations import Relation, Table, outer_ends

_DEGREES = {1: 5, 2: 3}
_SLACK, _SHORT = 4, 10_000


def monomials(inputs: int, degree: int | None = None) -> list[tuple[int, ...]]:
    most = _DEGREES.get(inputs, 2) if degree is None else degree
    return [m for order in range(most + 1) for m in combinations_with_replacement(range(inputs), order)]


def limit(table: Table, value: Expr, inputs: Sequence[Expr], closeness: Fraction) -> Relation | None:
    """A simple polynomial of least degree that misses the values by at most this share of their spread."""
    table.include([value])
    values, points = table.column(value), list(zip(*map(table.column, inputs), strict=True))
    if len(values) < 2 * len(monomials(len(inputs))):
        return None
    spread, wanted = max(values) - min(values), fmpq_mat([[to_fmpq(y)] for y in values])
    for degree in range(len(monomials(len(inputs))[-1]) + 1):
        terms = monomials(len(inputs), degree)
        table.tick(len(terms) ** 2 * len(points))
        rows = fmpq_mat([[to_fmpq(math.prod(point[i] for i in m)) for m in terms] for point in points])
        try:
            best = (rows.transpose() * rows).solve(rows.transpose() * wanted)
        except ZeroDivisionError:
            return None
        if (miss := _largest(rows * best - wanted)) <= closeness * spread:
            simple = [_simplest(to_fraction(weight), miss * spread) for weight in best.entries()]
            if _largest(rows * fmpq_mat([[to_fmpq(weight)] for weight in simple]) - wanted) <= _SLACK * miss:
                return {m: weight for m, weight in zip(terms, simple, strict=True) if weight}
    return None


def _largest(column: fmpq_mat) -> Fraction:
    return to_fraction(max(map(abs, column.entries())))


def _simplest(number: Fraction, squared_tolerance: Fraction) -> Fraction:
    options = (number.limit_denominator(2**bits) for bits in range(64))
    return next((one for one in options if (one - number) ** 2 <= squared_tolerance), number)


def enclosing(values: Sequence[Fraction]) -> Iterator[Interval]:
    """Guesses at an interval that holds the quantity of which these are samples, from the boldest on."""
    rounded = outer_ends(values)
    attained = [
        seen if values.count(seen) > 1 and seen.denominator < _SHORT else end
        for seen, end in zip(hull(values), rounded, strict=True)
    ]
    yield from dict.fromkeys([hull(attained), rounded])
