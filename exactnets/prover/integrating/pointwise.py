"""A comparison of integrals over one region, from the same comparison of their integrands."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from exactnets.checker.logic import Poly, combine, multiply, subtract
from exactnets.core import graph
from exactnets.core.claims import Claim, Comparison, parts
from exactnets.core.expr import ONE, Expr, Value, Variable, as_expr
from exactnets.core.integrals import Integral, integral_of
from exactnets.prover.algebra import polys_of, quotient
from exactnets.prover.integrating import fixed
from exactnets.prover.integrating.arguments import Argument, Measured, over_interval, searched, shown, signed
from exactnets.prover.integrating.forms import Forms, Integrand, Unsuited, composed
from exactnets.prover.lemmas import Lemma
from exactnets.runtime.budget import Budget

_WORDS, _MOST_RELUS = {"<=": ">=", "<": ">", "==": "=="}, 3


def lemmas_for(
    claim: Claim,
    nodes: Sequence[Integral],
    conditions: Sequence[Claim],
    known: Sequence[Lemma],
    budget: Budget,
) -> Iterator[Lemma]:
    """Lemmas that imply a claim about these integrals: one for each way in which the ReLUs around them may fall."""
    if not isinstance(claim, Comparison):
        raise Unsuited("only a comparison can be proved point by point")
    unknowns = [Variable("") for _ in nodes]
    left, right = graph.substitute(claim.children, dict(zip(nodes, unknowns, strict=True)))
    forms = Forms([left, right], unknowns, budget)
    (gap,) = forms.of([right - left])
    relus = [atom for atom in forms.varying([gap]) if atom not in forms.axes]
    for choice in product((1, 0), repeat=min(len(relus), _MOST_RELUS)):
        images: dict[int, Poly] = {}

        def image(atom: int, images: dict[int, Poly] = images) -> Poly:
            return images.get(atom, forms.atoms.poly(atom))

        for atom, is_on in zip(relus, choice, strict=False):
            if forms.atoms.kinds[atom] == "relu":
                images[atom] = combine([(is_on, composed(forms.atoms.arguments[atom], image))])
        rest, weights = composed(gap, image), []
        for axis in forms.axes:
            weights.append(weight := quotient(rest, (axis,)))
            rest = subtract(rest, multiply(weight, forms.atoms.poly(axis)))
        if forms.varying([*weights, rest]):
            raise Unsuited("only a weighted sum of integrals can be bounded point by point")
        terms = list(zip(map(forms.expr, weights), nodes, strict=True))
        yield _compared(_WORDS[claim.relation], terms, forms.expr(rest), conditions, known, budget)


def ends_of(integrand: Integrand) -> tuple[Expr, Expr]:
    """Of a region that is written as an interval."""
    found: dict[bool, Expr] = {}
    for fact in integrand.region.conjuncts() if len(integrand.axes) == 1 else ():
        rest = dict(fact.poly)
        slope = rest.pop((integrand.axes[0],), 0)
        if fact.word in (">=", ">") and slope and not integrand.varying([rest]):
            found[slope > 0] = integrand.expr(combine([(-1 / slope, rest)]))
    if len(found) < 2:
        raise Unsuited("a region with free symbols must be an interval with both ends")
    return found[True], found[False]


def _compared(
    word: str,
    terms: Sequence[tuple[Expr, Integral]],
    rest: Expr,
    conditions: Sequence[Claim],
    known: Sequence[Lemma],
    budget: Budget,
) -> Lemma:
    claim = signed(word, sum(weight * node for weight, node in terms) + rest)
    argument = Argument(claim, conditions, budget)
    first = Integrand(terms[0][1], budget, argument.statement.symbols)

    def search(claim: Claim, region: Sequence[Claim]) -> Lemma:
        return searched(claim, [*conditions, *region], known, budget, math.inf)

    if first.is_fixed(polys_of([first.region])):
        volume, one = fixed.measure(first, first.atoms.one), integral_of(1, first.bound, first.condition)
        if not 0 < volume.low == volume.high:
            raise Unsuited("a bound point by point needs a region with a rational volume")
        argument.integrate(one, volume)
        argument.compare(word, [*terms, (rest / volume.low, one)], search)
        return argument.lemma()
    (low, high), (x,) = ends_of(first), first.bound
    total: Any = sum(weight * node.of([x])[1] for weight, node in terms)
    there = search(signed(word, (high - low) * total + rest), parts(first.condition))
    moved = replace(there, binding={x: as_expr(low + (high - low) * x)})
    units: list[tuple[Value, Integral]] = [
        (weight, argument.pieces(node, [low, high], [False], search)[0]) for weight, node in terms
    ]
    rising = search(low <= high, [])
    argument.integrate(one := over_interval(1, x), Measured(ONE, ONE))
    argument.compare(
        word,
        [*units, (rest, one)],
        lambda claim, unit: shown(claim, [*conditions, *unit], [moved, rising], budget),
    )
    return argument.lemma()
