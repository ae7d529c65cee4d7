"""The numbers of answers and of matrices, in LaTeX's math mode."""

from decimal import MAX_EMAX, MIN_EMIN, ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction
from numbers import Rational
from typing import Any

from exactnets.checker.logic import LATEX
from exactnets.core.algebraic import approximate
from exactnets.core.numbers import rational, to_decimal
from exactnets.prover.statement import SHOWN_DIGITS, is_long


def number(value: Any) -> str:
    """A rational, an infinity, a SymPy algebraic number, or a list of them, exactly."""
    if isinstance(value, list | tuple):
        return f"\\left({', '.join(map(number, value))}\\right)"
    if isinstance(value, Rational):
        return LATEX.number(rational(value))
    import sympy

    return str(sympy.latex(sympy.sympify(value, strict=True)))


def answer(value: Any, equals: str = "= ") -> str:
    """An exact number, with its decimal value first if it is hard to read."""
    exact = number(value)
    if isinstance(value, list | tuple) or not is_long(value):
        return equals + exact
    return f"\\approx {decimal(approximate(value), SHOWN_DIGITS)} \\text{{ (exactly }} {exact} \\text{{)}}"


def decimal(value: Fraction, digits: int, *, rounding: str = "ROUND_HALF_EVEN") -> str:
    """A rational to so many significant digits."""
    rounded = to_decimal(value, digits, rounding).normalize(Context(digits, Emax=MAX_EMAX, Emin=MIN_EMIN))
    if -4 <= rounded.adjusted() < max(digits, 6):
        return f"{rounded:f}"
    mantissa, _, exponent = f"{rounded:e}".partition("e")
    return f"{mantissa} \\cdot 10^{{{int(exponent)}}}"


def outward(low: Fraction, high: Fraction, digits: int) -> tuple[str, str]:
    """Decimals that enclose an interval."""
    return decimal(low, digits, rounding=ROUND_FLOOR), decimal(high, digits, rounding=ROUND_CEILING)


def is_short(value: Fraction) -> bool:
    """Whether the exact form is easier to read than a decimal."""
    return all(len(LATEX.integer(part)) <= 9 for part in abs(value).as_integer_ratio())
