"""Numbers, names and prose in LaTeX's math mode. What a user wrote never becomes a command."""

import re
from collections import Counter
from collections.abc import Iterable
from decimal import MAX_EMAX, MIN_EMIN, ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from itertools import groupby
from numbers import Rational
from typing import Any

from exactnets.core.algebraic import approximate
from exactnets.core.numbers import rational, to_decimal
from exactnets.prover.statement import SHOWN_DIGITS, is_long

_GREEK_WORDS = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi rho sigma tau upsilon "
    "phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
_GREEK = dict(zip("αβγδεζηθικλμνξρστυφχψωΓΔΘΛΞΠΣΦΨΩ", _GREEK_WORDS.split(), strict=True))
# MathJax reads no commands inside \text, so these are set in math mode, where all renderers agree.
_SPECIAL = (
    {character: f"\\{character}" for character in "{}$&#%_"}
    | {"\\": r"{\backslash}", "^": r"{\wedge}", "~": r"{\sim}", "<": "{<}", ">": "{>}", "|": "{|}"}
    | {letter: f"{{\\{word}}}" for letter, word in (_GREEK | {"π": "pi"}).items()}
)
_INDEXED = re.compile(r"([^\W\d_]+)_?([0-9]*)")
_WRITTEN_OUT = 10**7


def text(words: str, *, font: str = "text") -> str:
    """Any string, as text."""
    shown = "".join(c if c.isprintable() else f"[U+{ord(c):04X}]" for c in words)
    runs = groupby(shown, _SPECIAL.__contains__)
    return "".join(
        "".join(map(_SPECIAL.__getitem__, run)) if special else f"\\{font}{{{''.join(run)}}}"
        for special, run in runs
    )


def names(written: Iterable[str]) -> dict[str, str]:
    """x1 as x with a subscript, tau as the Greek letter. Names that would look alike stay as typed."""
    pretty = {name: _pretty(name) for name in written}
    count = Counter(pretty.values())
    return {name: shown if shown and count[shown] == 1 else _typed(name) for name, shown in pretty.items()}


def _typed(name: str) -> str:
    return f"{{{text(name, font='texttt')}}}"


def _pretty(name: str) -> str | None:
    match = _INDEXED.fullmatch(name)
    if not match or name.endswith("_"):
        return None
    stem = _GREEK.get(match[1], match[1])
    if stem in _GREEK.values():
        stem = f"\\{stem}"
    elif not stem.isascii():
        return None
    elif len(stem) > 1:
        stem = f"\\mathit{{{stem}}}"
    return f"{stem}_{{{match[2]}}}" if match[2] else stem


def integer(value: int) -> str:
    """A whole number that is not negative; a long power of 2 or 10 as that power."""
    if value >= _WRITTEN_OUT and value.bit_count() == 1:
        return f"2^{{{value.bit_length() - 1}}}"
    digits = f"{Decimal(value):f}"  # str() refuses integers of over 4,300 digits.
    return f"10^{{{len(digits) - 1}}}" if value >= _WRITTEN_OUT and digits.rstrip("0") == "1" else digits


def number(value: Any) -> str:
    """A rational, an infinity, a SymPy algebraic number, or a list of them, exactly."""
    if isinstance(value, list | tuple):
        return f"\\left({', '.join(map(number, value))}\\right)"
    if isinstance(value, Rational):
        exact = rational(value)
        top, bottom = map(integer, abs(exact).as_integer_ratio())
        return ("-" if exact < 0 else "") + (top if bottom == "1" else f"\\frac{{{top}}}{{{bottom}}}")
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
    return all(len(integer(part)) <= 9 for part in abs(value).as_integer_ratio())
