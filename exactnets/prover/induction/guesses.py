"""Candidates for invariants, read off the samples."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from fractions import Fraction
from functools import partial
from itertools import combinations, product
from typing import Any, NamedTuple

from exactnets.core import graph
from exactnets.core.claims import Claim, Comparison, implies, parts
from exactnets.core.expr import Constant, Expr, NonPositiveDivisor, Output, Relu, as_expr
from exactnets.core.graph import Node
from exactnets.core.integers import Floor
from exactnets.core.recurrence import Fold
from exactnets.core.sequences import At, Length, at
from exactnets.core.tracing import Function
from exactnets.prover.induction import loops
from exactnets.prover.induction.relations import (
    Relation,
    Table,
    bounds,
    ends,
    equation,
    polynomial,
    relations,
)
from exactnets.prover.sampling import LARGE

_MOST_EQUALITIES, _MOST_PAIRS, _MOST_FEATURES, _ENOUGH_ROWS = 12, 12, 24, 25


class Terms(NamedTuple):
    parameters: list[Expr]
    """The variables, and the number of steps."""
    powers: list[Expr]
    states: list[Expr]

    @property
    def all(self) -> list[Expr]:
        return [*self.parameters, *self.powers, *self.states]

    def is_about_state(self, relation: Relation) -> bool:
        return any(index >= len(self.all) - len(self.states) for monomial in relation for index in monomial)


def equalities(table: Table, terms: Terms, degree: int = 3) -> list[Relation]:
    return sorted(
        filter(terms.is_about_state, relations(table, terms.all, degree)), key=lambda r: len(next(iter(r)))
    )


def essential(found: Sequence[Relation], terms: Terms) -> list[Relation]:
    """Without those that speak only of states which simpler ones already give. Linear ones stay first."""
    first, given, kept = len(terms.all) - len(terms.states), set[int](), []

    def degrees(relation: Relation) -> tuple[bool, int]:
        return len(next(iter(relation))) > 1, max(sum(i >= first for i in m) for m in relation)

    for relation in sorted(found, key=degrees):
        new = sorted({i for monomial in relation for i in monomial if i >= first} - given)
        kept += [relation] if new or not degrees(relation)[0] else []
        given.update([i for i in new if all(monomial.count(i) < 2 for monomial in relation)][-1:])
    return kept[:_MOST_EQUALITIES]


def ranges(table: Table, states: Sequence[Expr], early: Table) -> Iterator[Claim]:
    """A bound that longer runs push further than short ones do is no bound."""
    for state in states:
        if len(set(values := table.column(state))) > 1:
            first = ends(early.column(state) or values)
            # A floor jumps at the upper end, so there it matters that the end is left out.
            if _jumps(state) and first[1] is not None and max(values) < first[1]:
                yield state < first[1]
            for claim in bounds(state, values):
                numbers = [
                    side.value
                    for part in parts(claim)
                    for side in part.children
                    if isinstance(side, Constant)
                ]
                if all(abs(number) <= 1 or number in first for number in numbers):
                    yield claim


def _jumps(state: Expr) -> bool:
    fold = getattr(state, "call", None)
    return isinstance(fold, Fold) and any(isinstance(node, Floor) for node in fold.function.order)


def shrinking(table: Table, states: Sequence[Expr], powers: Sequence[Expr]) -> Iterator[Claim]:
    """Bounds on a state that dies away as a power does."""
    for state, power in product(states, powers):
        values, scales = table.column(state), table.column(power)
        if min(scales) < Fraction(1, LARGE**2):
            low, high = ends([value / scale for value, scale in zip(values, scales, strict=True)])
            if low is not None and high is not None and low < high:
                yield (state >= low * power) & (state <= high * power)


def orders(table: Table, terms: Terms) -> list[Claim]:
    """Bounds on the difference or the sum of a state and another term, which the samples attain after some steps."""
    found = []
    for other, state in combinations(terms.all, 2):
        if any(state is one for one in terms.states):
            a, b = table.column(state), table.column(other)
            for side, sign in product((1, -1), (-1, 1)):
                values = [side * (x + sign * y) for x, y in zip(a, b, strict=True)]
                most, apart = max(values), max(side * x for x in a) + max(side * sign * y for y in b)
                is_tight = values.count(most) > 1 and most.denominator <= 4 and abs(most) <= 2
                if (
                    (is_tight or (sign < 0 and most <= 0))
                    and min(values) < most
                    and apart > (most := most if is_tight else 0)
                ):
                    bound = side * most - sign * other
                    found.append((abs(most), state <= bound if side > 0 else state >= bound))
    return [claim for _, claim in sorted(found, key=lambda entry: entry[0])[:_MOST_PAIRS]]


def errors(table: Table, terms: Terms, found: Sequence[Relation]) -> Iterator[Claim]:
    """From an equality that gives a state as a polynomial plus what dies away, a bound on that rest."""
    first_power, first_state = len(terms.parameters), len(terms.parameters) + len(terms.powers)
    for relation in found:
        alone = [m for m in relation if sum(i >= first_state for i in m) == 1 and min(m) >= first_power]
        if len({i for monomial in relation for i in monomial if i >= first_state}) < 2 or not alone:
            continue
        *scale, _ = own = max(alone, key=lambda monomial: monomial[-1])
        limit = {
            tuple(i for i in m if i < first_power): weight / relation[own]
            for m, weight in relation.items()
            if [i for i in m if i >= first_power] == scale
        }
        error = terms.all[own[-1]] + polynomial(limit, terms.all)
        for power in sorted(terms.powers, key=lambda power: min(table.column(power))):
            table.include([error, power])
            low, high = ends([a / b for a, b in zip(table.column(error), table.column(power), strict=True)])
            if low is not None and high is not None:
                yield (error >= low * power) & (error <= high * power)
                break


def guarded(
    table: Table, terms: Terms, guards: Sequence[Claim], known: Sequence[Relation]
) -> Iterator[Claim]:
    """Equalities that hold on one side of a condition."""
    for guard in guards:
        if len((part := table.where(guard)).rows) >= _ENOUGH_ROWS:
            is_all = len(part.rows) == len(table.rows)
            for relation in essential(equalities(part, terms, 2), terms):
                if (is_all or not table.holds(equation(relation, terms.all))) and len(relation) <= 4:
                    yield implies(guard, equation(relation, terms.all))


def sides(claims: Sequence[Claim]) -> Iterator[Claim]:
    for claim in claims:
        if isinstance(claim, Comparison):
            left, right = map(as_expr, claim.children)
            yield from (left <= right, left >= right)


def telescopes(table: Table, terms: Terms, folds: Sequence[Fold], count: Expr) -> Iterator[Claim]:
    """A sum often equals a few of its own terms' ingredients, taken at the first and the last index."""
    features: list[Expr] = []
    for fold in filter(loops.reads_items, folds):
        run, start, captured = fold.parts(fold.children)
        for index in (as_expr(0), as_expr(-1), count, count - 1):
            try:
                results = loops.opened(
                    fold.function.apply([*start, at(run, [index]), *captured]), only_loops=False
                )
            except NonPositiveDivisor:
                continue
            inner = graph.walk(results, partial(_below, set(captured)))
            features += [node for node in inner if isinstance(node, Relu | At | Floor | Output)]
    table.include(features)
    distinct = list({tuple(table.column(feature)): feature for feature in features[::-1]}.values())[::-1]
    if 0 < len(distinct) <= _MOST_FEATURES:
        # Those of the last index go last, so that an equality prefers the simpler terms.
        wider = Terms([*terms.parameters, *terms.powers, *distinct], [], terms.states)
        for relation in equalities(table, wider, 2):
            used, first = [i for monomial in relation for i in monomial], len(wider.parameters)
            has_feature = any(first - len(distinct) <= i < first for i in used)
            if has_feature and sum(i >= first for i in used) <= len(terms.states):
                yield equation(relation, wider.all)


def _below(stops: Collection[Node], node: Node) -> Sequence[Node]:
    return () if node in stops else node.children


def stretches(table: Table, terms: Terms, folds: Sequence[Fold]) -> Iterator[Claim]:
    """How far apart one recurrence takes two arguments."""
    for first, second in combinations(folds, 2):
        pairs = {
            (a, b): None
            for a, b in zip(first.children[1:], second.children[1:], strict=False)
            if not _alike(a, b)
        }
        if (
            len(pairs) != 1
            or first.function.results is second.function.results
            or not is_same_step(first, second)
        ):
            continue
        ((a, b),) = pairs
        if not isinstance(a, Expr) or not isinstance(b, Expr):
            continue
        given = abs(a - b)
        for x, y in zip(first.state, second.state, strict=True):
            scales = [as_expr(1), *terms.powers]
            table.include([apart := abs(x - y), given, *scales])
            fits = []
            for left, right in product(scales, repeat=2):
                columns = zip(*map(table.column, (left, apart, right, given)), strict=True)
                ratios = [p * d / (q * e) for p, d, q, e in columns if e]
                if (left is not right or left is scales[0]) and 0 < max(ratios, default=0) <= 1:
                    fits.append((sum(map(math.sqrt, ratios)), left * apart <= right * given))
            yield from [max(fits, key=lambda fit: fit[0])[1]] if fits else []


def _alike(a: Any, b: Any) -> bool:
    return a is b or (isinstance(a, Constant) and isinstance(b, Constant) and a.value == b.value)


def is_same_step(first: Fold, second: Fold) -> bool:
    return loops.shape(first.function) == loops.shape(second.function)


def evenly(claim: Claim, count: Expr, table: Table, *, is_tree: bool) -> Iterator[Claim]:
    """From a bound that is a curve in the count: a line below it, as when each step adds the same error."""
    if not isinstance(claim, Comparison) or claim.relation == "==":
        return
    value, bound = map(as_expr, claim.children)
    lengths = [n for n in graph.walk([bound]) if isinstance(n, Length) and n.children[0] is count.children[0]]
    for size in (1, 2) if lengths and not loops.reads_state(bound) else ():
        (each,) = graph.substitute([bound], dict.fromkeys(lengths, Constant(Fraction(size))))
        line = each * (count - int(is_tree))
        if table.holds((value <= line) & (line <= bound)) and not table.holds(line == bound):
            yield value <= line
            return


def weights_of(fold: Fold) -> list[Fold]:
    """For a sum of products, the sum of the factor that holds no value of a sequence or a function."""
    factors = loops.weighted_terms(fold) or ()
    plain = [f for f in factors if not any(isinstance(node, At) for node in graph.walk([f]))]
    own = fold.function.inputs
    return [
        Fold(Function(own, (own[0] + f,), "", fold.function.parameters), *fold.children) for f in plain[-1:]
    ]


def as_weighted_mean(claim: Claim, total: Expr, weight: Expr, table: Table) -> Iterator[Claim]:
    """From a claim that a sum is near a target: that the sum so far is near the target times the weight so far."""
    if isinstance(claim, Comparison):
        left, right = map(as_expr, claim.children)
        gaps = [node.children[0] for node in graph.walk([left]) if isinstance(node, Relu)][-1:] or [
            left - right
        ]
        for gap in map(as_expr, gaps):
            target = as_expr(graph.substitute([gap], {total: Constant(Fraction(0))})[0])
            if total in set(graph.walk([gap])) and total not in set(graph.walk([right])):
                scaled = gap - target + target * weight
                guess = (
                    abs(scaled) <= right * weight
                    if gap is not gaps[0] or claim.relation != "=="
                    else scaled == 0
                )
                yield from [guess] if table.holds(guess) else []
