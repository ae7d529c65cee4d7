"""Lemmas about a sum from what holds of each term: most vanish or telescope, they share a factor, or have one sign.

The induction is done once, for the sum of any function. What is left for the sum at hand is a claim about one term.
"""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from exactnets.core import graph
from exactnets.core.claims import Claim, all_of, implies
from exactnets.core.expr import Constant, Expr, NonPositiveDivisor, Output, Product, Sum, as_expr, variable
from exactnets.core.integers import Floor
from exactnets.core.quantifiers import every
from exactnets.core.recurrence import Fold, total
from exactnets.core.sequences import at, split, upto, value_of
from exactnets.core.unknowns import any_function, integer, size
from exactnets.prover.induction import loops
from exactnets.prover.induction.families import power_facts, sampled
from exactnets.prover.induction.pieces import Pieces, Summand
from exactnets.prover.induction.proving import THOROUGH, lemma_for, new_size, unused_name
from exactnets.prover.induction.relations import Table
from exactnets.prover.lemmas import Lemma
from exactnets.prover.sampling import Point
from exactnets.runtime.budget import Budget

_POINTS, _LARGEST, _MOST_ROWS, _MOST_SUMS = 36, 8, 150, 4
_N, _B = size("n"), integer("b")
_TERM, _LEFT, _RIGHT = map(any_function, ("term", "left", "right"))
_SUM = total(upto(_N), _TERM)

Rule = tuple[list[Callable[[Any], Claim]], Claim]
"""What must hold at each index, and what then holds of the sum."""


class _Unproved(Exception):
    pass


def _in_pieces(width: int) -> Rule:
    def before(i: Any) -> Claim:
        return implies(i < _B, _TERM(i) == _LEFT(i + 1) - _LEFT(i))

    def after(i: Any) -> Claim:
        return implies(i >= _B + width, _TERM(i) == _RIGHT(i + 1) - _RIGHT(i))

    cases, so_far = [implies(_N < _B, _LEFT(_N) - _LEFT(0) == _SUM)], _LEFT(_B) - _LEFT(0)
    for offset in range(width):
        cases.append(implies(_B + offset == _N, so_far == _SUM))
        so_far += _TERM(_B + offset)
    cases.append(implies(_B + width <= _N, so_far + _RIGHT(_N) - _RIGHT(_B + width) == _SUM))
    return [before, after], implies(_B >= 0, all_of(cases))


def _of_one_sign(sign: int) -> Rule:
    whole, first = sign * _SUM, sign * total(upto(_B), _TERM)
    cases = [implies(_B < _N, whole >= sign * _TERM(_B)), implies(_B <= _N, (whole >= first) & (first >= 0))]
    return [lambda i: sign * _TERM(i) >= 0], (whole >= 0) & implies(_B >= 0, all_of(cases))


def sums_in(roots: Sequence[Any]) -> list[Output]:
    """Those of unknown length that stand in no other loop."""
    found = {n.call: n for n in graph.walk(roots) if isinstance(n, Output) and _is_sum(n.call)}
    return list(found.values())[:_MOST_SUMS]


def _is_sum(fold: Any) -> bool:
    if not isinstance(fold, Fold) or len(fold.state) > 1 or not loops.reads_items(fold):
        return False
    (run, start, *_), (result,), own = fold.children, fold.function.results, fold.function.inputs[0]
    if (
        not isinstance(result, Sum)
        or not isinstance(start, Constant)
        or start.value
        or split(run)[0] is not run
    ):
        return False
    return (
        result.children[0] is own
        and result.weights[0] == 1
        and own not in set(graph.walk(result.children[1:]))
    )


class Scope(NamedTuple):
    conditions: Sequence[Claim]
    symbols: Sequence[Any]
    points: Table

    def inside(self, count: Expr) -> tuple[Expr, Scope]:
        """An index below the count, and the scope of the terms."""
        index, subject = new_size("k", self.symbols)
        points = Table(_some(self.points.rows, _POINTS), self.points.tick)
        counts = points.column(count)
        rows = [
            row | {subject: (0,) * i}
            for row, n in zip(points.rows, counts, strict=True)
            for i in range(min(int(n), _MOST_ROWS))
        ]
        table = Table(_some(rows, _MOST_ROWS), points.tick)
        return index, Scope([*self.conditions, index < count], [*self.symbols, subject], table)


def _some(rows: list[Point], most: int) -> list[Point]:
    return rows if len(rows) <= most else random.Random(0).sample(rows, most)


def lemmas_of_sums(
    claims: Sequence[Claim], conditions: Sequence[Claim], known: Sequence[Lemma], budget: Budget
) -> list[Lemma]:
    """They speak of the very symbols of the claims."""
    if not sums_in(claims):
        return []
    symbols = graph.symbols([*claims, *conditions])
    scope = Scope(conditions, symbols, sampled(symbols, conditions, _POINTS, budget, _LARGEST))
    simpler, lemmas = _Sums(known, budget).simplified(claims, scope, is_inner=False)
    old = set(graph.walk(claims))
    floors = [node for node in graph.walk(simpler) if isinstance(node, Floor) and node not in old]
    if floors and not loops.has_loops(simpler):
        lemmas += _in_a_cell(all_of(simpler), floors, scope, budget)
    return lemmas


def _in_a_cell(claim: Claim, floors: Sequence[Floor], scope: Scope, budget: Budget) -> Iterator[Lemma]:
    """The claim, with the whole and the fractional part of each n * x as coordinates. That lowers its degree."""
    conditions, symbols, cells = list(scope.conditions), list(scope.symbols), {}
    binding: dict[Any, Any] = {}
    for node in floors:
        place = as_expr(node.children[0])
        for x in place.variables[:1]:
            start, slope = place.subs({x: 0}), place.subs({x: 1}) - place.subs({x: 0})
            if scope.points.holds((slope > 0) & (place == start + slope * x)):
                cell, part = integer(unused_name("b", symbols)), variable(unused_name("u", symbols))
                conditions += [part >= 0, part < 1, x == (cell + part - start) / slope]
                symbols += graph.symbols([cell, part])
                cells[node] = cell
                binding |= graph.bindings({cell: node, part: place - node})
    lemma = cells and lemma_for(graph.substitute([claim], cells)[0], conditions, None, [], budget, THOROUGH)
    yield from [replace(lemma, binding=binding)] if isinstance(lemma, Lemma) else []


class _Sums:
    def __init__(self, known: Sequence[Lemma], budget: Budget) -> None:
        self.known, self.budget = known, budget
        self._general: dict[str, Lemma] = {}

    def simplified(
        self, roots: Sequence[Any], scope: Scope, *, is_inner: bool
    ) -> tuple[list[Any], list[Lemma]]:
        """The roots with simpler expressions for their sums, where there are any, and what is proved of those."""
        values, lemmas = {}, []
        for node in sums_in(roots):
            with suppress(_Unproved, NonPositiveDivisor):
                values[node], own = self._value(node, scope, is_inner)
                lemmas += own
        return graph.substitute(roots, {n: v for n, v in values.items() if v is not n}), lemmas

    def _value(self, node: Any, scope: Scope, is_inner: bool) -> tuple[Expr, list[Lemma]]:
        (run, start, *captured), (conditions, symbols, points) = node.call.children, scope
        index, inside = scope.inside(count := run.length)
        step = node.call.function.apply([start, at(run, [index]), *captured])
        (written,) = loops.opened(step, only_loops=False)
        (term,), inner = self.simplified([written], inside, is_inner=True)
        factor, rest = _factored(term, index)
        if term is not written or rest is not term:
            plain, whole = (total(upto(n), lambda i: _at(rest, index, i)) for n in (index, count))
            (value,), more = self.simplified([whole], scope, is_inner=is_inner or bool(inner))
            if not (is_inner or inner or more):
                raise _Unproved
            so_far = node.call.rebuild([run.part(0, index), start, *captured]).state[0]
            each = [self._proved(written == factor * rest, inside.conditions, inner)] if inner else []
            moved = self._by_induction(so_far == factor * plain, index, count, conditions, each)
            return factor * value, [self._proved(node == factor * whole, conditions, [moved]), *more]

        if not (values := inside.points.column(term)):
            raise _Unproved
        summand = Summand(term, index, inside.points)
        wholes = [value_of(s) for s in symbols if s.sort in ("size", "integer")]
        wholes = [w for w in wholes if len(set(room := points.column(count - w))) > 1 and min(room) >= 0]
        if pieces := summand.pieces(wholes) or (is_inner and summand.in_one_piece()):
            inner += self._orders(term, inside.points, conditions)
            lemmas = self._applied(_in_pieces(pieces.width), node, summand, [pieces], conditions, inner)
            closed, seen = summand.total(pieces, count), set(points.column(node))
            if is_inner and len(seen) == 1 and not sums_in([closed]):
                closed = as_expr(max(seen))
            (value,), more = self.simplified([closed], scope, is_inner=True)
            # A window may reach past the last term.
            if points.holds(node == closed):
                with suppress(_Unproved):
                    return value, [self._proved(node == closed, conditions, lemmas), *more]
            return node, lemmas + more
        if wholes and (min(values) >= 0 or max(values) <= 0):
            places = [Pieces(whole, 0, index, index) for whole in wholes]
            rule = _of_one_sign(1 if min(values) >= 0 else -1)
            return node, self._applied(rule, node, summand, places, conditions, inner)
        raise _Unproved

    def _applied(
        self,
        rule: Rule,
        node: Any,
        summand: Summand,
        places: Sequence[Pieces],
        conditions: Sequence[Claim],
        known: Sequence[Lemma],
    ) -> list[Lemma]:
        """The rule's conclusion at each place. Its premises are the same at all of them."""
        (premises, conclusion), index, count = rule, summand.index, node.call.children[0].length
        bindings = [_binding(summand, place, count) for place in places]
        each = graph.substitute([premise(index) for premise in premises], _but_size(bindings[0]))
        given = self._for_each(each, index, count, conditions, known)
        if (name := repr(conclusion)) not in self._general:
            hypotheses = [every(upto(_N), premise) for premise in premises]
            self._general[name] = self._proved(conclusion, hypotheses, [], _N.children[0])
        general, found = self._general[name], []
        for binding in bindings:
            (claim,) = graph.substitute([conclusion], binding | {_SUM: node})
            found.append(self._proved(claim, conditions, [*given, replace(general, binding=binding)]))
        return found

    def _for_each(
        self,
        claims: list[Claim],
        index: Expr,
        count: Expr,
        conditions: Sequence[Claim],
        known: Sequence[Lemma],
    ) -> list[Lemma]:
        """That the claims hold at every index. A lemma about this very index is of use only in an induction on it."""

        def until(end: Expr, claim: Claim) -> Claim:
            return every(upto(end), lambda i: _at(claim, index, i))

        known = [*self.known, *power_facts(loops.bases(claims), self.budget), *known]
        if all(lemma.binding is None for lemma in known):
            return [self._proved(until(count, claim), conditions, known) for claim in claims]
        terms = [self._proved(claim, [*conditions, index < count], known) for claim in claims]
        return [self._by_induction(all_of(until(index, c) for c in claims), index, count, conditions, terms)]

    def _orders(self, term: Expr, table: Table, conditions: Sequence[Claim]) -> Iterator[Lemma]:
        """A sequence that is sorted from each item to the next is so throughout."""
        symbols = graph.symbols([term, *conditions])
        later, subject = new_size("m", symbols)
        earlier = integer(unused_name("a", symbols))
        for items in (symbol for symbol in graph.symbols([term]) if symbol.sort == "sequence"):
            for sign in (1, -1):
                if all(list(row[items][::sign]) == sorted(row[items]) for row in table.rows):
                    ends = [items[earlier], items[later]]
                    within = [*conditions, earlier >= 0, earlier <= later, later < items.length]
                    claim = sign * ends[0] <= sign * ends[1]
                    lemma = lemma_for(claim, within, subject, [], self.budget, THOROUGH)
                    yield from [replace(lemma, triggers=ends)] if isinstance(lemma, Lemma) else []

    def _by_induction(
        self, claim: Claim, index: Expr, count: Expr, conditions: Sequence[Claim], known: Sequence[Lemma]
    ) -> Lemma:
        """A claim about the first terms, at the count of all."""
        subject = index.children[0]
        lemma = self._proved(claim, [*conditions, index <= count], known, subject)
        return replace(lemma, binding={subject: upto(count)})

    def _proved(
        self, claim: Claim, conditions: Sequence[Claim], known: Sequence[Lemma], subject: Any = None
    ) -> Lemma:
        lemma = lemma_for(claim, conditions, subject, known, self.budget, THOROUGH)
        if not isinstance(lemma, Lemma):
            raise _Unproved
        return replace(lemma, binding={})


def _at(node: Any, index: Expr, other: Any) -> Any:
    return graph.substitute([node], {index: as_expr(other)})[0]


def _but_size(binding: dict[Any, Any]) -> dict[Any, Any]:
    return {symbol: value for symbol, value in binding.items() if symbol.sort != "size"}


def _binding(summand: Summand, place: Pieces, count: Expr) -> dict[Any, Any]:
    parts = {_TERM: summand.term, _LEFT: place.left, _RIGHT: place.right}
    functions = {f: lambda i, part=part: summand.at(part, i) for f, part in parts.items()}
    return graph.bindings({**functions, _B: place.first}) | {_N.children[0]: upto(count)}


def _factored(term: Expr, index: Expr) -> tuple[Expr, Expr]:
    """The factor that all terms share, and the rest."""
    if isinstance(term, Product):
        for factor, rest in (term.children, term.children[::-1]):
            if index.children[0] not in set(graph.symbols([factor])):
                return as_expr(factor), as_expr(rest)
    return as_expr(1), term
