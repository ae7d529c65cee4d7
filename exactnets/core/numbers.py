"""Exact numbers, and the rules for what a user's number means."""

import math
import numbers
import re
from decimal import MAX_EMAX, MIN_EMIN, ROUND_HALF_EVEN, Context, Decimal
from fractions import Fraction
from typing import Any

MAX_EXPONENT = 10_000
MAX_DIGITS = 4_000

Rational = int | Fraction
Point = tuple[Fraction, ...]
_EXPONENT = re.compile(r"[eE]([-+]?\d[\d_]*)\s*$")


def Q(numerator: Any, denominator: Any = 1) -> Fraction:
    """An exact rational. Text is read as written; a float is refused, since it is already rounded.

    >>> Q(1, 3), Q("0.1"), Q("1e-3"), Q("2/7")
    (Fraction(1, 3), Fraction(1, 10), Fraction(1, 1000), Fraction(2, 7))
    """
    top = _parse(numerator) if isinstance(numerator, str) else rational(numerator)
    if type(denominator) is int and denominator == 1:
        return top
    bottom = _parse(denominator) if isinstance(denominator, str) else rational(denominator)
    if not bottom:
        raise ZeroDivisionError("the denominator of Q is zero")
    return top / bottom


def rational(value: Any) -> Fraction:
    """A number in a formula, where floats are not allowed."""
    if type(value) is Fraction:
        return value
    if isinstance(value, bool):
        raise TypeError(
            f"got the bool {value} where a number belongs; "
            "& and | bind tighter than comparisons, so write (a <= b) & (b <= c)"
        )
    if isinstance(value, numbers.Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    if isinstance(value, Decimal):
        return _parse(str(value))
    if isinstance(value, numbers.Real):
        if value != value or abs(value) == float("inf"):
            raise TypeError(f"{value} is not a finite number, so it cannot stand in a formula")
        if (near := float(value)) == value and Decimal(repr(near)) == Decimal(near):
            whole_number = f"{int(near)} or " if near.is_integer() else ""
            raise TypeError(
                f"the float {value} may be exact, but a formula takes no floats, since most are rounded; "
                f'write it exactly, as {whole_number}en.Q("{value}")'
            )
        meant = _constant_near(near) or f'en.Q("{value}") or en.Q(numerator, denominator)'
        raise TypeError(
            f"the float {value} was rounded before exactnets saw it; write it exactly, as {meant}"
        )
    if type(value).__module__.startswith("sympy."):
        raise TypeError(f"{value!r:.60} is SymPy's; make it an expression with en.from_sympy")
    if hasattr(type(value), "refusal"):
        raise TypeError(value.refusal)
    raise TypeError(f"expected an exact number or an expression, got {type(value).__name__} {value!r:.60}")


def _constant_near(value: float) -> str | None:
    """How to write the simple multiple of pi, e or a square root that a float was most likely rounded from."""
    roots = {f"en.sqrt({n})": math.sqrt(n) for n in (2, 3, 5)}
    for name, constant in {"en.pi": math.pi, "en.exp(1)": math.e, **roots}.items():
        top, bottom = Fraction(value / constant).limit_denominator(12).as_integer_ratio()
        if 0 < abs(top) <= 100 and math.isclose(top * constant / bottom, value, rel_tol=1e-15):
            return {1: "", -1: "-"}.get(top, f"{top} * ") + name + f" / {bottom}" * (bottom > 1)
    return None


def datum(value: Any) -> Fraction:
    """An entry of a weight or data array: a float is its exact binary value, text its decimal one."""
    if isinstance(value, str):
        return _parse(value)
    if isinstance(value, bool):
        return Fraction(value)
    if isinstance(value, numbers.Rational | Decimal) or not hasattr(value, "as_integer_ratio"):
        return rational(value)
    try:
        return Fraction(*value.as_integer_ratio())
    except (ValueError, OverflowError):
        raise ValueError(f"{value} is not a finite number; remove or replace it") from None


def vector(values: Any, name: str) -> tuple[Fraction, ...]:
    """The exact entries of a one-dimensional array."""
    entries = _entries(values, name, "a one-dimensional array")
    exact = []
    for position, entry in enumerate(entries):
        if isinstance(entry, list | tuple) or getattr(entry, "ndim", 0) > 0:
            raise ValueError(f"{name} must be a one-dimensional array, but {name}[{position}] is an array")
        try:
            exact.append(datum(entry))
        except (TypeError, ValueError) as error:
            raise type(error)(f"{name}[{position}]: {error}") from None
    return tuple(exact)


def matrix(values: Any, name: str) -> tuple[tuple[Fraction, ...], ...]:
    """The exact entries of a two-dimensional array."""
    entries = _entries(values, name, "a two-dimensional array")
    if any(isinstance(row, numbers.Number | str) for row in entries):
        raise ValueError(f"{name} must be a two-dimensional array, a list of rows; reshape it")
    rows = tuple(vector(row, f"{name}[{position}]") for position, row in enumerate(entries))
    for position, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise ValueError(f"{name}[{position}] has {len(row)} entries, but {name}[0] has {len(rows[0])}")
    return rows


def whole(value: Any, name: str, least: int | None = 0) -> int:
    """A count given by a user."""
    if isinstance(value, bool) or not isinstance(value, numbers.Rational) or value.denominator != 1:
        raise TypeError(f"{name} must be a whole number, got {value!r:.60}")
    if least is not None and int(value.numerator) < least:
        raise ValueError(f"{name} must be at least {least}, got {value}")
    return int(value.numerator)


def to_decimal(value: Fraction, digits: int, rounding: str = ROUND_HALF_EVEN) -> Decimal:
    """To so many significant digits, at any size."""
    context = Context(prec=digits, rounding=rounding, Emax=MAX_EMAX, Emin=MIN_EMIN)
    return context.divide(value.numerator, value.denominator)


def _entries(values: Any, name: str, shape: str) -> list[Any]:
    if hasattr(values, "to_numpy"):
        values = values.to_numpy()  # Iterating a data frame would yield its column names.
    if hasattr(values, "tolist"):
        values = values.tolist()
    if isinstance(values, str | bytes | dict | set) or not hasattr(values, "__iter__"):
        raise ValueError(f"{name} must be {shape}, got {values!r:.60}")
    return list(values)


def _parse(text: str) -> Fraction:
    if len(text) > MAX_DIGITS:
        raise ValueError(f"a number of {len(text):,} characters is past the limit of {MAX_DIGITS:,}")
    exponent = _EXPONENT.search(text)
    if exponent and abs(int(exponent[1].replace("_", ""))) > MAX_EXPONENT:
        raise ValueError(f"the exponent of {text!r:.40} is past the limit of {MAX_EXPONENT:,}")
    try:
        return Fraction(text)
    except (ValueError, ZeroDivisionError):
        raise ValueError(f'{text!r:.40} is not a finite number such as "0.1", "1e-3" or "2/7"') from None
