"""Exact numbers as text."""

import math
from decimal import Decimal
from fractions import Fraction


def repeating_part(value: Fraction) -> int:
    """The part of its denominator that no power of ten clears."""
    return value.denominator // math.gcd(value.denominator, 10 ** value.denominator.bit_length())


def literal(value: Fraction) -> str:
    """All the digits of its decimal form, or a quotient in SMT-LIB's notation if they never end.

    >>> [literal(Fraction(*pair)) for pair in [(-3, 40), (20, 1), (1, 3)]]
    ['-0.075', '20.0', '(/ 1.0 3.0)']
    """
    # Through Decimal, since str() refuses integers of over 4,300 digits.
    if repeating_part(value) > 1:
        return f"(/ {Decimal(value.numerator):f}.0 {Decimal(value.denominator):f}.0)"
    places = value.denominator.bit_length()
    digits = f"{Decimal(abs(value.numerator) * 10**places // value.denominator):f}".zfill(places + 1)
    return f"{'-' * (value < 0)}{digits[:-places]}.{digits[-places:].rstrip('0') or '0'}"
