"""Where the terms of a sum change their form, and what they add up to on either side, read off the samples."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

from exactnets.core import graph
from exactnets.core.expr import Expr, Output, Reciprocal, Relu, Variable, as_expr
from exactnets.core.integers import Floor, floor
from exactnets.core.sequences import At, value_of
from exactnets.prover.induction.relations import Relation, Table, polynomial, relations

_WIDEST, _ENOUGH_ROWS, _MOST_KINKS, _MOST_FEATURES = 3, 6, 4, 8


class Pieces(NamedTuple):
    """The terms before `first` are the differences of `left`, and those from `first + width` on of `right`."""

    first: Expr
    width: int
    left: Expr
    right: Expr


class Summand:
    """The term of a sum at an index that is a size. The table has a row for each term of each sampled sum."""

    def __init__(self, term: Expr, index: Expr, table: Table) -> None:
        self.term, self.index, self.table = term, index, table
        own = index.children[0]
        self.moving: list[Any] = [node for node in graph.walk([term]) if own in set(graph.symbols([node]))]
        symbols = [s for s in graph.symbols([term]) if s is not own]
        self.wholes = [value_of(s) for s in symbols if s.sort in ("size", "integer")]
        self.parameters: list[Expr] = [*self.wholes, *(s for s in symbols if isinstance(s, Variable))]
        moving = set(self.moving)
        self.parameters += [n for n in graph.walk([term]) if isinstance(n, Reciprocal) and n not in moving]

    def at(self, expr: Any, index: Any) -> Any:
        """An expression or a claim, at another index."""
        return graph.substitute([expr], {self.index: as_expr(index)})[0]

    def pieces(self, wholes: Sequence[Expr]) -> Pieces | None:
        """The narrowest, at one of these numbers or at a kink. The terms must be constant on at least one side."""
        if (whole := self._constant(self.table)) is not None:
            return Pieces(as_expr(0), 0, whole, whole)
        if not any(isinstance(node, Relu | Floor) for node in self.moving):
            return None
        cuts = [cut for point in (*wholes, *self._kinks()) for cut in self._cuts(point)]
        for closed in (self._constant, self._telescoped):
            for first, width in sorted(cuts, key=lambda cut: cut[1]):
                sides = self.table.where(self.index < first), self.table.where(self.index >= first + width)
                if (left := closed(sides[0])) is not None and (right := closed(sides[1])) is not None:
                    return Pieces(first, width, left, right)
        return None

    def in_one_piece(self) -> Pieces | None:
        whole = self._telescoped(self.table)
        return None if whole is None else Pieces(as_expr(0), 0, whole, whole)

    def total(self, pieces: Pieces, count: Expr) -> Any:
        """The sum of so many terms, if the window is among them."""
        first, width, left, right = pieces
        window = sum(self.at(self.term, first + offset) for offset in range(width))
        before = self.at(left, first) - self.at(left, 0)
        return before + window + self.at(right, count) - self.at(right, first + width)

    def _kinks(self) -> Iterator[Expr]:
        """The indices at which ReLUs bend, where those are polynomials in the parameters."""
        seen = set()
        for node in [node for node in self.moving if isinstance(node, Relu)][:_MOST_KINKS]:
            start, slope = self.at(node.children[0], 0), self._change(node.children[0])
            table = Table(self.table.rows, self.table.tick)
            signs = {(x > 0) - (x < 0) for x in table.column(slope)}
            if signs in ({1}, {-1}):
                root = -max(signs) * start / (max(signs) * slope)
                fit = {m: w for m, w in (_fit(table, root, self.parameters, 2) or {}).items() if m}
                if fit and (name := frozenset(fit.items())) not in seen:
                    seen.add(name)
                    yield floor(polynomial(fit, self.parameters))

    def _cuts(self, point: Expr) -> Iterator[tuple[Expr, int]]:
        """Windows near the point, beside which the terms are constant."""
        self.table.include([point, self.term])
        rows = self.table.rows
        for side in (1, -1):
            listed = sorted((side * (row[self.index] - row[point]), row[self.term]) for row in rows)
            edge = next((offset for offset, value in listed if value != listed[0][1]), _WIDEST + 1)
            if abs(edge) <= _WIDEST and sum(offset < edge for offset, _ in listed) >= _ENOUGH_ROWS:
                for width in range(_WIDEST + 1):
                    shift = edge if side > 0 else 1 - edge - width
                    if all(row[point] + shift >= 0 for row in rows):
                        yield point + shift, width

    def _constant(self, side: Table) -> Expr | None:
        values = set(side.column(self.term))
        return None if len(values) > 1 else self.index * max(values, default=0)

    def _telescoped(self, side: Table) -> Expr | None:
        if (found := self._constant(side)) is not None:
            return found
        for monomials, changes in self._differences:
            if fit := _fit(side, self.term, changes, 1):
                return polynomial(fit, monomials) + (self.index - 1) * fit.get((), 0)
        return None

    @cached_property
    def _differences(self) -> list[tuple[list[Expr], list[Expr]]]:
        """Of the term's ingredients, and then of their products too: each with its change from an index to the next."""
        found = [node for node in self.moving if isinstance(node, At | Output | Floor)]
        single = [self.index, *found][:_MOST_FEATURES]
        single.append(self.index * self.index)
        pairs = [a * b for a, b in product(single, [*self.parameters[:_MOST_FEATURES], self.index])]
        return [(listed, list(map(self._change, listed))) for listed in (single, [*single, *pairs])]

    def _change(self, expr: Any) -> Any:
        return self.at(expr, self.index + 1) - expr


def _fit(table: Table, target: Expr, terms: Sequence[Expr], degree: int) -> Relation | None:
    """The target as a polynomial in the terms."""
    own = (len(terms),)
    for relation in relations(table, [*terms, target], degree):
        if [monomial for monomial in relation if own[0] in monomial] == [own]:
            return {m: -weight / relation[own] for m, weight in relation.items() if m != own}
    return None
