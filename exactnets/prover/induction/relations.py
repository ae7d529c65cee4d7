"""Equalities and bounds that hold on a table of exact samples."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations_with_replacement
from typing import Any

from flint import nmod_mat

from exactnets.core import graph
from exactnets.core.claims import Claim
from exactnets.core.expr import Expr, NonPositiveDivisor, as_expr
from exactnets.core.graph import Node
from exactnets.prover.sampling import LARGE, Point, values_at
from exactnets.runtime.budget import Tick

Monomial = tuple[int, ...]
Relation = dict[Monomial, Fraction]
"""A polynomial in the terms that is 0. Its first monomial is the largest."""

_PRIME, _SIMPLE, _SPARE_ROWS, MOST_MONOMIALS = 2**61 - 1, 2000, 12, 230


class Table:
    """The values of expressions at points. A point where one is undefined, or too long, is left out."""

    def __init__(self, points: Sequence[Point], tick: Tick) -> None:
        self.rows, self.tick = list(points), tick

    def include(self, nodes: Sequence[Node]) -> None:
        if not self.rows or not (
            order := graph.walk(nodes, lambda node: () if node in self.rows[0] else node.children)
        ):
            return
        rows, self.rows = self.rows, []
        for row in rows:
            try:
                self.rows.append(values_at(order, row, self.tick))
            except (NonPositiveDivisor, ArithmeticError):
                continue

    def column(self, node: Node) -> list[Any]:
        if self.rows and node not in self.rows[0]:
            self.include([node])
        return [row[node] for row in self.rows]

    def holds(self, claim: Claim) -> bool:
        """Whether a claim is true at every point. It adds no column."""
        order = graph.walk([claim], lambda node: () if self.rows and node in self.rows[0] else node.children)
        try:
            return all(values_at(order, row, self.tick)[claim] for row in self.rows)
        except (NonPositiveDivisor, ArithmeticError):
            return False

    def where(self, claim: Claim) -> Table:
        column = self.column(claim)
        return Table([row for row, holds in zip(self.rows, column, strict=True) if holds], self.tick)


def relations(table: Table, terms: Sequence[Expr], degree: int) -> list[Relation]:
    """A basis of the polynomial equalities of low degree, by Buchberger and Möller's method, modulo a prime.

    Later terms count as larger, so an equality is solved for the last term that it can be.
    """
    table.include(terms)
    columns = [
        [x.numerator * pow(x.denominator, -1, _PRIME) % _PRIME for x in table.column(term)] for term in terms
    ]
    standard: dict[Monomial, list[int]] = {(): [1] * len(table.rows)}
    found = []
    for order in range(1, degree + 1):
        new = [
            monomial
            for monomial in sorted(
                combinations_with_replacement(range(len(terms)), order), key=lambda m: m[::-1]
            )
            if all(monomial[:i] + monomial[i + 1 :] in standard for i in range(order))
        ]
        if not new or len(standard) + len(new) > min(MOST_MONOMIALS, len(table.rows) - _SPARE_ROWS):
            break
        values = standard | {
            m: [a * b % _PRIME for a, b in zip(standard[m[1:]], columns[m[0]], strict=True)] for m in new
        }
        table.tick(len(values) * len(table.rows))
        monomials = list(values)
        reduced, rank = nmod_mat(list(values.values()), _PRIME).transpose().rref()
        rows = [list(map(int, row)) for row in reduced.tolist()[:rank]]
        pivots = [next(column for column, entry in enumerate(row) if entry) for row in rows]
        standard = {monomials[pivot]: values[monomials[pivot]] for pivot in pivots}
        for column, monomial in enumerate(monomials):
            if monomial not in standard:
                weights = {
                    monomials[p]: _simple(-row[column])
                    for p, row in zip(pivots, rows, strict=True)
                    if row[column]
                }
                # Samples of few sizes also satisfy accidental equalities, but not with small coefficients.
                if None not in weights.values():
                    found.append({monomial: Fraction(1), **weights})
    return found  # type: ignore[return-value]


def _simple(residue: int) -> Fraction | None:
    """The fraction of small numbers with this residue, by the extended Euclidean algorithm."""
    a, b, s, t = _PRIME, residue % _PRIME, 0, 1
    while b > _SIMPLE:
        a, b, s, t = b, a % b, t, s - a // b * t
    return Fraction(b, t) if abs(t) <= _SIMPLE else None


def polynomial(relation: Relation, terms: Sequence[Expr]) -> Expr:
    return as_expr(
        sum(math.prod((terms[i] for i in monomial), start=weight) for monomial, weight in relation.items())
    )


def equation(relation: Relation, terms: Sequence[Expr]) -> Claim:
    """With the last term on the left, as far as that can be done."""
    last = max((monomial for monomial in relation), key=lambda m: (m[::-1][:1], -len(m)))
    rest = {monomial: -weight / relation[last] for monomial, weight in relation.items() if monomial != last}
    return polynomial({last: Fraction(1)}, terms) == polynomial(rest, terms)


def top(values: Sequence[Fraction]) -> Fraction | None:
    """A simple number that is at least the values, and close to the largest. None if they seem to have no bound."""
    largest = max(values)
    spread = min(largest - min(values), 2 * max(abs(largest), Fraction(1)))
    if largest > LARGE:
        return None
    for denominator in (1, 2, 4, 3, 6, 8, 5, 12, 16):
        if (bound := Fraction(math.ceil(largest * denominator), denominator)) - largest <= spread / (
            4 * denominator
        ):
            return bound
    return None


def ends(values: Sequence[Fraction]) -> tuple[Fraction | None, Fraction | None]:
    low = top([-value for value in values])
    return None if low is None else -low, top(values)


def outer_ends(values: Sequence[Fraction]) -> tuple[Fraction, Fraction]:
    """`ends` for values of any magnitude that are known to have a bound."""
    largest = max(map(abs, values))
    unit = Fraction(2) ** (largest.numerator.bit_length() - largest.denominator.bit_length())
    low, high = ends([value / unit for value in values])
    return min(values) if low is None else low * unit, max(values) if high is None else high * unit


def bounds(term: Expr, values: Sequence[Fraction]) -> Iterator[Claim]:
    """What the samples suggest, strongest first: both ends together, each alone, and a sign."""
    low, high = ends(values)
    sides = [*([] if low is None else [term >= low]), *([] if high is None else [term <= high])]
    if len(sides) == 2:
        yield sides[0] & sides[1]
    if min(values) > 0 and (low is None or low <= 0):
        yield term > 0
    if max(values) < 0 and (high is None or high >= 0):
        yield term < 0
    yield from sides
    if min(values) >= 0 and low != 0:
        yield term >= 0
