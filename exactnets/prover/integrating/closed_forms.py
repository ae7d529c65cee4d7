"""The value of a self-similar integral I(n) for all n.

I(n + 1), I(n + 2), ... are integrals at n of other integrands. Once one of those is a combination of the ones before,
I has a linear recurrence. Its solution is proved by induction, for all these integrals together.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction

from flint import fmpq_mat, fmpq_poly

from exactnets.core import graph
from exactnets.core.algebraic import to_fmpq, to_fraction
from exactnets.core.claims import Claim
from exactnets.core.expr import Expr, Value, as_expr
from exactnets.core.functions import relu
from exactnets.core.integrals import Integral
from exactnets.core.recurrence import power
from exactnets.core.sequences import as_steps
from exactnets.core.unknowns import Unknown
from exactnets.prover.integrating.arguments import Argument, Known, over_interval, shown
from exactnets.prover.integrating.forms import Integrand, Unsuited
from exactnets.prover.integrating.similarity import NOT_SIMILAR, Interval, Similarity, Spread, combination
from exactnets.prover.lemmas import Lemma

_LONGEST = 16
Terms = dict[Interval, Integral]
Evaluate = Callable[[Integral, Sequence[Claim]], Known]


def by_similarity(
    integrand: Integrand, subject: Unknown, conditions: Sequence[Claim], evaluate: Evaluate
) -> Known:
    """`evaluate` gives the integrals at n = 0."""
    conditions = [claim for claim in conditions if subject not in set(graph.symbols([claim]))]
    similarity, n = Similarity(integrand, subject, conditions), subject.length
    spreads, weights = _recurrence(similarity, {similarity.whole: integrand.poly})
    solutions = _solutions(weights)
    terms: list[Terms] = [{similarity.whole: integrand.node}] + [
        {ends: over_interval(integrand.expr(poly), similarity.x, *ends) for ends, poly in spread.items()}
        for spread in spreads[1:]
    ]
    lemmas, starts = _steps(similarity, terms, weights), []
    for own in terms:
        nodes = graph.substitute(list(own.values()), {subject: as_steps(0)})
        found = [evaluate(node, conditions) for node in nodes]
        if any(known.value is None for known in found):
            raise Unsuited(f"at {subject.name} = 0 it has no rational formula")
        lemmas += [lemma for known in found for lemma in known.lemmas]
        starts.append(sum(known.value for known in found if known.value is not None))
    inverse = fmpq_mat([[to_fmpq(solution(k)) for solution in solutions] for k in range(len(terms))]).inv()
    factors = [
        sum(to_fraction(w) * start for w, start in zip(row, starts, strict=True)) for row in inverse.tolist()
    ]

    def value(size: Expr) -> Expr:
        return as_expr(
            sum(factor * solution(size) for factor, solution in zip(factors, solutions, strict=True))
        )

    claims = [sum(own.values()) == value(n + k) for k, own in enumerate(terms)]
    return Known([shown(claims, conditions, lemmas, integrand.budget, subject)], value(n))


def _recurrence(similarity: Similarity, first: Spread) -> tuple[list[Spread], list[Fraction]]:
    """The integrands of I(n), ..., I(n + r - 1), and the weights at which they add up to that of I(n + r)."""
    spreads = [first]
    while len(spreads) <= _LONGEST:
        listed = [*spreads, similarity.earlier(spreads[-1])]
        places = {(ends, monomial) for spread in listed for ends, poly in spread.items() for monomial in poly}
        *columns, last = ([spread.get(ends, {}).get(m, 0) for ends, m in places] for spread in listed)
        if (weights := combination(columns, last)) is not None:
            return spreads, list(map(to_fraction, weights))
        spreads = listed
    raise Unsuited(NOT_SIMILAR)


def _solutions(weights: Sequence[Fraction]) -> list[Callable[[Value], Value]]:
    """A basis of those of the recurrence: n^j r^n for a root r, and for the root 0 what vanishes from some n on."""

    def solution(root: Fraction, j: int) -> Callable[[Value], Value]:
        if not root:
            return lambda n: relu(j + 1 - n)
        return lambda n: (n**j if j else 1) * (1 if root == 1 else power(root, n))

    found = []
    for factor, multiplicity in fmpq_poly([*(-to_fmpq(w) for w in weights), 1]).factor()[1]:
        if factor.degree() > 1:
            raise Unsuited("it is a sum of powers of irrational numbers")
        found += [solution(to_fraction(-factor[0] / factor[1]), j) for j in range(multiplicity)]
    return found


def _steps(similarity: Similarity, terms: Sequence[Terms], weights: Sequence[Fraction]) -> list[Lemma]:
    """For each sum of integrals, what it is one size later."""
    conditions, budget, found = similarity.conditions, similarity.budget, []
    intervals = dict.fromkeys(ends for own in terms for ends in own)
    images = {
        ends: [one for b in similarity.branches(ends) for one in similarity.lemmas(b)] for ends in intervals
    }
    for k, own in enumerate(terms):
        pairs = zip(weights, terms, strict=True) if k + 1 == len(terms) else [(Fraction(1), terms[k + 1])]
        right = [(weight, ends, node) for weight, other in pairs if weight for ends, node in other.items()]
        left = {ends: similarity.later(node) for ends, node in own.items()}
        claim = sum(left.values()) == sum(weight * node for weight, _, node in right)
        argument, units = Argument(claim, conditions, budget), list[tuple[Value, Integral]]()
        for ends, node in left.items():
            sources = [branch.source for branch in similarity.branches(ends)]
            points, flips = [ends[0], *map(max, sources)], [a > b for a, b in sources]
            units += [(1, unit) for unit in argument.pieces(node, points, flips)]
        units += [(-weight, argument.pieces(node, ends, [False])[0]) for weight, ends, node in right]

        def show(claim: Claim, region: Sequence[Claim], own: Terms = own) -> Lemma:
            return shown(claim, [*conditions, *region], [one for ends in own for one in images[ends]], budget)

        argument.compare("==", units, show)
        found.append(argument.lemma())
    return found
