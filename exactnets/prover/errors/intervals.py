"""Intervals of fractions, and those of a polynomial and its slopes on a box."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import product

from exactnets.core.claims import Claim
from exactnets.core.expr import ONE, ZERO, Expr
from exactnets.prover.induction.relations import Relation

Interval = tuple[Fraction, Fraction]
Box = tuple[Interval, ...]


def inside(terms: Sequence[Expr], box: Sequence[Interval]) -> list[Claim]:
    return [side for t, (low, high) in zip(terms, box, strict=True) for side in (t >= low, t <= high)]


def contains(outer: Interval, inner: Interval) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def hull(values: Iterable[Fraction]) -> Interval:
    listed = list(values)
    return min(listed), max(listed)


def weighted_sum(terms: Iterable[tuple[Fraction, Interval]]) -> Interval:
    ends = [sorted((weight * low, weight * high)) for weight, (low, high) in terms]
    return sum((low for low, _ in ends), ZERO), sum((high for _, high in ends), ZERO)


def enclosure(polynomial: Relation, box: Box) -> Interval:
    terms = []
    for monomial, weight in polynomial.items():
        own = ONE, ONE
        for index, power in Counter(monomial).items():
            low, high = box[index]
            own = hull(a * b**power for a, b in product(own, (low, high, min(max(ZERO, low), high))))
        terms.append((weight, own))
    return weighted_sum(terms)


def quotients(polynomial: Relation, count: int) -> list[Relation]:
    """The Q_i with P(a) - P(A) = the sum of (a_i - A_i) Q_i. Their terms are the `count` a, and then the A."""
    found: list[Relation] = [defaultdict(Fraction) for _ in range(count)]
    for monomial, weight in polynomial.items():
        for position, index in enumerate(monomial):
            found[index][(*monomial[position + 1 :], *(count + i for i in monomial[:position]))] += weight
    return found
