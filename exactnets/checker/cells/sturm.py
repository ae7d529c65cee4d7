"""Whether sign conditions on polynomials in one variable can hold together on [0, 1], by Sturm's theorem."""

from collections.abc import Callable
from fractions import Fraction
from itertools import pairwise

from ..logic import has_sign

Dense = list[Fraction]
"""Coefficients from the highest power down, the first not zero."""


def can_hold(conditions: list[tuple[str, Dense]], tick: Callable[[], None]) -> bool:
    """Bisect until an interval has no root, or one root and none at its ends; signs change only at roots."""
    chains = [_chain(poly, tick) for _, poly in conditions]
    product = [Fraction(1)]
    for chain in chains:
        product = _times(product, chain[0])
    everything = _chain(product, tick)

    def holds_at(x: Fraction) -> bool:
        return all(has_sign(word, _at(poly, x)) for word, poly in conditions)

    intervals = [(Fraction(0), Fraction(1))]
    if any(map(holds_at, intervals[0])):
        return True
    while intervals:
        tick()
        low, high = intervals.pop()
        middle = (low + high) / 2
        if holds_at(middle):
            return True
        roots = _roots_between(everything, low, high)
        if roots == 1 and _at(product, low) and _at(product, high):
            # Beside the root the signs are those at the ends, which were tried.
            if all(
                has_sign(word, 0 if _roots_between(chain, low, high) else _at(poly, low))
                for (word, poly), chain in zip(conditions, chains, strict=True)
            ):
                return True
        elif roots:
            intervals += [(low, middle), (middle, high)]
    return False


def _chain(poly: Dense, tick: Callable[[], None]) -> list[Dense]:
    """The Sturm chain of the square-free part. The zero polynomial never changes sign, so it counts as 1."""
    if len(poly) < 2:
        return [[Fraction(1)]]
    chain = [poly, [c * (len(poly) - 1 - index) for index, c in enumerate(poly[:-1])]]
    while remainder := _divide(chain[-2], chain[-1])[1]:
        tick()
        chain.append([-c / abs(remainder[0]) for c in remainder])
    return [_divide(member, chain[-1])[0] for member in chain]


def _roots_between(chain: list[Dense], low: Fraction, high: Fraction) -> int:
    """The number of distinct roots in the open interval."""

    def changes(x: Fraction) -> int:
        signs = [value > 0 for member in chain if (value := _at(member, x))]
        return sum(a != b for a, b in pairwise(signs))

    return changes(low) - changes(high) - (_at(chain[0], high) == 0)


def _at(poly: Dense, x: Fraction) -> Fraction:
    value = Fraction(0)
    for coefficient in poly:
        value = value * x + coefficient
    return value


def _times(a: Dense, b: Dense) -> Dense:
    product = [Fraction(0)] * (len(a) + len(b) - 1)
    for i, x in enumerate(a):
        for j, y in enumerate(b):
            product[i + j] += x * y
    return product


def _divide(dividend: Dense, divisor: Dense) -> tuple[Dense, Dense]:
    quotient, rest = [], list(dividend)
    while len(rest) >= len(divisor):
        quotient.append(rest[0] / divisor[0])
        for index, coefficient in enumerate(divisor):
            rest[index] -= quotient[-1] * coefficient
        del rest[0]
    while rest and not rest[0]:
        del rest[0]
    return quotient, rest
