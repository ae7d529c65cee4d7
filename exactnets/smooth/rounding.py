"""Short rationals from balls, and the cap on precision."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any

from flint import arb, arb_poly

from exactnets.core.balls import ball, midpoint
from exactnets.core.powers_of_two import power_of_two_below, rough_log2

MAX_BITS = 32_768
WORKING_BITS = 320
"""For bounds, in which nothing of the size of a weight cancels."""


def polynomial(coefficients: Iterable[Fraction]) -> Any:
    return arb_poly([ball(value) for value in coefficients])


def above(value: Any) -> Fraction:
    """A short rational that is at least |value|."""
    size = value.abs_upper()
    if size.is_zero():
        return Fraction(0)
    # A Gompertz tail has an exponent that no Fraction could hold.
    return midpoint(arb(0, size.max(arb((1, -2 * MAX_BITS)))).rad())


def below(value: Any) -> Fraction:
    """A rational from 0 to |value|."""
    size = value.abs_lower()
    return midpoint(size) if size > arb((1, -2 * MAX_BITS)) else Fraction(0)


def rounded(value: Any, places: int) -> Fraction:
    """The multiple of 2^-places nearest to the centre of a ball."""
    if value.abs_upper() < arb((1, -places - 1)):
        return Fraction(0)
    unit = Fraction(2) ** -places
    return round(midpoint(value) / unit) * unit


def magnitude(value: Fraction) -> int:
    """log2 |value| rounded down, or 0. Saved nets are rebuilt with it, so last bits must not sway it."""
    return rough_log2(power_of_two_below(abs(value) or Fraction(1)))


def precision(bits: int) -> int:
    """At least `bits` and some guard bits, in steps, so that what is cached for one precision is reused."""
    stepped = (max(bits, 0) + 191) // 128 * 128
    if stepped > MAX_BITS:
        raise ValueError(
            f"this needs {stepped:,} bits of precision, past the cap of {MAX_BITS:,}; "
            'ask for less accuracy or a lower degree, or build with variant="stencil" for smaller weights'
        )
    return stepped
