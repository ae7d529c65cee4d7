"""Lemmas about a block by itself: its error and its range on a box, and how errors in its arguments pass through it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

from exactnets.core import graph
from exactnets.core.claims import Claim, Comparison, all_of
from exactnets.core.expr import ONE, ZERO, Expr, Product, Variable, as_expr, variable, variables
from exactnets.core.recurrence import power
from exactnets.core.sequences import value_of
from exactnets.core.smooth import is_smooth
from exactnets.prover.errors import limits
from exactnets.prover.errors.calls import is_core
from exactnets.prover.errors.intervals import Box, Interval, enclosure, hull, inside, quotients, weighted_sum
from exactnets.prover.induction import loops
from exactnets.prover.induction.proving import QUICK, THOROUGH, lemma_for, unused_name
from exactnets.prover.induction.relations import Relation, Table, polynomial
from exactnets.prover.lemmas import Lemma
from exactnets.prover.sampling import Sampler
from exactnets.runtime.budget import Budget

Scale = tuple[Fraction, Any]
"""A base and a size, which stand for a power; or 1 and None."""

_Proving = Callable[[list[Claim]], Lemma | None]

_FAR, _NEAR, _SAMPLES, _GROWTH = 30, 3, 120, 2**8
FACTORS = variables("a A b B")
_CONVERGED, _ROUGH = Fraction(1, 2**16), Fraction(1, 12)


def power_of(scale: Scale) -> Expr:
    return as_expr(1 if scale[1] is None else power(scale[0], value_of(scale[1])))


def at(lemma: Lemma, variables: Sequence[Variable], values: Sequence[Expr]) -> Lemma:
    return replace(lemma, binding=dict(zip(variables, values, strict=True)))


def named(names: Iterable[str], beside: Sequence[Any]) -> list[Variable]:
    return [variable(unused_name(name, beside)) for name in names]


@dataclass
class Block:
    """An expression in its inputs and some sizes. On the box it is its limit plus `error` times a power."""

    value: Expr
    inputs: list[Variable]
    box: Box
    cuts: list[Claim]
    """Further conditions on the inputs."""
    budget: Budget
    limit: Relation
    scale: Scale
    error: Interval
    range: Interval
    lemmas: list[Lemma]

    def __post_init__(self) -> None:
        self._passing: dict[tuple[Box, Box], tuple[Lemma, list[Fraction]] | None] = {}
        self._ranges: dict[Box, tuple[Lemma, Interval] | None] = {}

    @cached_property
    def others(self) -> tuple[list[Variable], list[Variable]]:
        """A target and an error for each input."""
        taken, count = graph.symbols([self.value]), len(self.inputs)
        return named("ABCD"[:count], taken), named([f"e_{name}" for name in "abcd"[:count]], taken)

    def limit_range(self, box: Box) -> tuple[Lemma, Interval] | None:
        """Bounds on the limit where the targets are in a box."""
        if box not in self._ranges:
            value, conditions = polynomial(self.limit, self.others[0]), inside(self.others[0], box)
            values = _table(self.others[0], conditions, _SAMPLES // 2, 0, self.budget).column(value)
            tries = (
                (lemma_for(inside([value], [ends]), conditions, None, [], self.budget), ends)
                for ends in dict.fromkeys([*limits.enclosing(values), enclosure(self.limit, box)])
            )
            self._ranges[box] = next(((lemma, ends) for lemma, ends in tries if lemma), None)
        return self._ranges[box]

    def passing(self, given_box: Box, box: Box) -> tuple[Lemma, list[Fraction]] | None:
        """Inputs within e_i of their targets, each in its box, give a value within the error and the sum of L_i e_i
        of the targets' limit. That lemma, and the L_i."""
        if (given_box, box) not in self._passing:
            (targets, errors), factors = self.others, quotients(self.limit, len(self.inputs))
            slopes = [max(map(abs, enclosure(factor, given_box + box))) for factor in factors]
            conditions = [*inside(self.inputs, given_box), *self.cuts, *inside(targets, box)]
            known, product = [at(self.lemmas[0], [], [])], product_lemma(self.budget)
            for given, target, error, factor, slope in zip(
                self.inputs, targets, errors, factors, slopes, strict=True
            ):
                conditions += [given - target >= -error, given - target <= error]
                values = polynomial(factor, [*self.inputs, *targets]), as_expr(slope), given - target, error
                known += [at(product, FACTORS, values)] if product else []
            gap, unit = self.value - polynomial(self.limit, targets), power_of(self.scale)
            shift = sum(slope * error for slope, error in zip(slopes, errors, strict=True))
            claims = [gap >= self.error[0] * unit - shift, gap <= self.error[1] * unit + shift]
            lemma = lemma_for(claims, conditions, None, known, self.budget, THOROUGH)
            self._passing[given_box, box] = (lemma, slopes) if lemma else None
        return self._passing[given_box, box]


def product_lemma(budget: Budget) -> Lemma | None:
    a, most_a, b, most_b = FACTORS
    claims = [a * b >= -most_a * most_b, a * b <= most_a * most_b]
    return lemma_for(
        claims, [a >= -most_a, a <= most_a, b >= -most_b, b <= most_b], None, [], budget, THOROUGH
    )


def study(
    value: Expr,
    inputs: list[Variable],
    box: Box,
    cuts: list[Claim],
    known: Callable[[], list[list[Lemma]]],
    budget: Budget,
) -> Block | None:
    """The block, if it is proved to be near a polynomial. `known` gives ever longer lists of lemmas that may help."""
    conditions, symbols = [*inside(inputs, box), *cuts], graph.symbols([*inputs, value])
    sizes = symbols[len(inputs) :]
    far = _table(symbols, conditions, 3 * len(limits.monomials(len(inputs))), _FAR, budget)
    limit = limits.limit(far, value, inputs, _CONVERGED if sizes else _ROUGH)
    if limit is None:
        return None
    near = _table(symbols, conditions, _SAMPLES, _NEAR, budget, least=0)
    gap = value - polynomial(limit, inputs)
    for scale in [
        *((base, size) for base in loops.bases([value]) if base < 1 for size in sizes),
        (ONE, None),
    ]:
        early, late = (table.column(gap / power_of(scale)) for table in (near, far))
        if max(map(abs, late)) <= _GROWTH * max(map(abs, early)):
            break
    is_single = sum(map(is_core, graph.walk([value]))) == 1

    def proved(lemmas: list[Lemma], most: float, claims: list[Claim]) -> Lemma | None:
        holds = near.holds(all_of(claims)) and far.holds(all_of(claims))
        return (holds and lemma_for(claims, conditions, None, lemmas, budget, most)) or None

    for lemmas, most in zip(known() if any(early) else [[]], (QUICK, THOROUGH), strict=False):
        for own, error in _errors(scale, early + late, is_single, lemmas, sizes):
            if lemma := proved(
                lemmas, most, [gap >= error[0] * power_of(own), gap <= error[1] * power_of(own)]
            ):
                sure = weighted_sum([(ONE, enclosure(limit, box)), (ONE, hull([*error, ZERO]))])
                # What is tighter than that comes from clipping, or from the ranges of the cores.
                values = near.column(value) + far.column(value)
                linear = [one for one in lemmas if not (one.is_found and _is_curved(one))]
                sides, ends = _range(
                    value, values, sure, *(partial(proved, some, QUICK) for some in (lemmas, linear))
                )
                return Block(value, inputs, box, cuts, budget, limit, own, error, ends, [lemma, *sides])
    return None


def _is_curved(lemma: Lemma) -> bool:
    return any(isinstance(node, Product) for node in graph.walk([lemma.statement.claim]))


def _range(
    value: Expr, values: list[Fraction], sure: Interval, in_full: _Proving, proved: _Proving
) -> tuple[list[Lemma], Interval]:
    """A block often keeps within tighter bounds than its limit and its error make sure of."""
    guesses = [
        *limits.enclosing(values),
        (Fraction(math.floor(min(values))), Fraction(math.ceil(max(values)))),
    ]
    if lemma := (in_full if guesses[0] == guesses[-1] else proved)(inside([value], guesses[:1])):
        return [lemma], guesses[0]
    lemmas, ends = list[Lemma](), list(sure)
    for side, sign in enumerate((-1, 1)):
        for end in dict.fromkeys(guess[side] for guess in guesses if sign * guess[side] < sign * sure[side]):
            if lemma := proved(inside([value], [(end, end)])[side : side + 1]):
                lemmas, ends[side] = [*lemmas, lemma], end
                break
    return lemmas, hull(ends)


def _errors(
    scale: Scale, ratios: list[Fraction], is_single: bool, known: Sequence[Lemma], sizes: Sequence[Any]
) -> Iterator[tuple[Scale, Interval]]:
    """What the samples suggest, then the bounds that the user's lemmas name, then looser ones."""
    guesses = list(limits.enclosing(ratios))
    radii = [max(map(abs, ends)) for ends in guesses]
    # The errors of several cores may always cancel on one side, but their own lemmas do not show it.
    yield from ((scale, ends) for ends in dict.fromkeys([*guesses * is_single, *((-r, r) for r in radii)]))
    claims = graph.walk(lemma.statement.claim for lemma in known if not lemma.is_found)
    for side in (side for claim in claims if isinstance(claim, Comparison) for side in claim.children):
        own = graph.symbols([side])
        if (
            len(own) == len(sizes[:1])
            and all(symbol.sort == "size" for symbol in own)
            and not is_smooth([side])
        ):
            first, second = (graph.evaluate([side], dict.fromkeys(own, (ZERO,) * k))[0] for k in (0, 1))
            if 0 < second <= first and (second < first or not own):
                yield (second / first, sizes[0] if own else None), (-first, first)
    yield from ((scale, (-factor * radii[-1], factor * radii[-1])) for factor in (2, 8))


def _table(
    symbols: Sequence[Any],
    conditions: Sequence[Claim],
    count: int,
    size: int,
    budget: Budget,
    least: int | None = None,
) -> Table:
    sampler = Sampler(symbols, all_of(conditions), budget.tick)
    return Table(list(sampler.points(count, size, size if least is None else least)), budget.tick)
