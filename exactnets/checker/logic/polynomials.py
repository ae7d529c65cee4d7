"""Polynomials with rational coefficients: {monomial: coefficient}, with no zero coefficient.

A monomial is a sorted tuple of atom numbers. A polynomial is never changed once built.
"""

from collections.abc import Iterable
from typing import Any

from ..data import require

Monomial = tuple[int, ...]
Poly = dict[Monomial, Any]

MAX_DEGREE = 2_000
MAX_PRODUCT_TERMS = 4_000_000
MAX_BITS = 4_000_000
MAX_PRODUCT_WORDS = 200_000_000
_TOO_LARGE = (
    f"a product is past the limits of {MAX_PRODUCT_TERMS:,} terms, degree {MAX_DEGREE:,}, "
    f"{MAX_BITS:,} bits for a number or {MAX_PRODUCT_WORDS:,} words in all"
)


def combine(terms: Iterable[tuple[Any, Poly]]) -> Poly:
    """The sum of weight * polynomial."""
    total: Poly = {}
    for weight, poly in terms:
        if not total and weight == 1:
            total = dict(poly)
        elif weight:
            for monomial, coefficient in poly.items():
                value = total[monomial] + weight * coefficient if monomial in total else weight * coefficient
                if value:
                    total[monomial] = value
                else:
                    del total[monomial]
    return total


def negative(poly: Poly) -> Poly:
    return {monomial: -coefficient for monomial, coefficient in poly.items()}


def subtract(left: Poly, right: Poly) -> Poly:
    total = dict(left)
    for monomial, coefficient in right.items():
        if monomial not in total:
            total[monomial] = -coefficient
        elif value := total[monomial] - coefficient:
            total[monomial] = value
        else:
            del total[monomial]
    return total


def multiply(left: Poly, right: Poly) -> Poly:
    # Repeated squaring would otherwise exhaust memory within a few dozen nodes.
    terms, order = len(left) * len(right), degree(left) + degree(right)
    longest = max(map(bits, (*left.values(), *right.values())), default=0)
    require(
        terms <= MAX_PRODUCT_TERMS
        and order <= MAX_DEGREE
        and longest <= MAX_BITS
        and terms * (order + longest // 32) <= MAX_PRODUCT_WORDS,
        _TOO_LARGE,
    )
    return combine(
        (weight, {tuple(sorted(first + second)): coefficient for second, coefficient in right.items()})
        for first, weight in left.items()
    )


def bits(value: Any) -> int:
    return int(value.numerator.bit_length() + value.denominator.bit_length())


def is_short(value: Any, power: int = 1) -> bool:
    return bits(value) * power <= MAX_BITS


def degree(poly: Poly) -> int:
    return max(map(len, poly), default=0)


def is_constant(poly: Poly) -> bool:
    return not poly or (len(poly) == 1 and () in poly)


def key(poly: Poly, scale: Any = None) -> frozenset[tuple[Monomial, int, int]]:
    """A hashable value, equal exactly for equal polynomials, after scaling if a scale is given."""
    scaled = (
        poly.items() if scale is None else [(monomial, scale * value) for monomial, value in poly.items()]
    )
    return frozenset([(monomial, int(value.numerator), int(value.denominator)) for monomial, value in scaled])
