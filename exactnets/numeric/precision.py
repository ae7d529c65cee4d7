"""Values to any number of digits: computed exactly or in balls, then rounded once."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any

import mpmath
from mpmath import libmp

from exactnets.core.balls import MAX_BINARY_EXPONENT, enclose, midpoint
from exactnets.core.expr import Expr, Variable, as_expr
from exactnets.core.numbers import datum, whole
from exactnets.core.precision import working_precision
from exactnets.core.reals import Real
from exactnets.core.smooth import is_smooth
from exactnets.nets.names import point_in_order_of
from exactnets.nets.net import Net
from exactnets.nets.squashed import Squashed

MAX_DIGITS = 1_000_000
MAX_CANCELLED_BITS = 2**16


def evaluate_mp(f: Net | Squashed | Expr, point: Any, *, digits: int = 50) -> Any:
    """A net at a list of numbers, or an expression at a dict, as an mpf; a tuple for several outputs.

    An mpf or a float stands for its exact binary value. The result has `digits` correct significant digits
    whatever `mpmath.mp.dps` is, but mpmath prints it and computes with it at that precision. An irrational
    output of a model that is below 1e-600 in size, as where a head saturates, may have fewer, or come out as 0.

    >>> from exactnets import variable
    >>> x = variable("x")
    >>> mpmath.nstr(evaluate_mp(abs(x) / 3, {x: mpmath.mpf(-2)}, digits=30), 30)
    '0.666666666666666666666666666667'
    """
    if whole(digits, "digits", least=1) > MAX_DIGITS:
        raise ValueError(f"digits is past the limit of {MAX_DIGITS:,}")
    if isinstance(f, Net | Squashed):
        if isinstance(point, Mapping) and f.input_names is None:
            raise TypeError("a net takes its inputs in order; give a list, not a dict")
        point = point_in_order_of(f.input_names, point)
        listed = point if isinstance(point, Iterable) and not isinstance(point, str) else [point]
        value = f([_exact(entry) for entry in listed])
    else:
        expr = as_expr(f)
        if not isinstance(point, Mapping) or not all(isinstance(name, Variable) for name in point):
            raise TypeError("an expression takes a dict from variables to numbers, such as {x: 1}")
        values = {name: _exact(entry) for name, entry in point.items()}
        value = _close_value(expr, values, digits) if is_smooth([expr]) else expr.at(values)
    return (
        tuple(_rounded(part, digits) for part in value)
        if isinstance(value, tuple)
        else _rounded(value, digits)
    )


def _close_value(expr: Expr, point: Mapping[Variable, Fraction], digits: int) -> Fraction:
    """Raise the precision until the ball is narrow beside its centre."""
    wanted, guard = libmp.dps_to_prec(int(digits)) + 16, 64
    while guard <= MAX_CANCELLED_BITS:
        with working_precision(wanted + guard):
            value = enclose(expr, point)
            if isinstance(value, Fraction) or (value.is_finite() and value.rel_accuracy_bits() >= wanted):
                return midpoint(value)
        guard *= 4
    raise ValueError(
        f"no significant digit of {expr!r:.60} was found with {MAX_CANCELLED_BITS:,} extra bits: it or an "
        "argument in it may be exactly 0, as sin(pi) is; simplify it, or evaluate it plus 1"
    )


def _exact(value: Any) -> Fraction:
    if isinstance(value, mpmath.mp.constant):
        raise TypeError(
            f"the constant {value.name} has no precision of its own; "
            "fix one by calling it, as in mpmath.pi(dps=60)"
        )
    if not hasattr(value, "_mpf_"):
        return datum(value)
    _, mantissa, exponent, _ = value._mpf_
    if not mantissa and exponent:
        raise ValueError(f"{value} is not a finite number; remove or replace it")
    if abs(exponent) > MAX_BINARY_EXPONENT:
        raise ValueError(f"the binary exponent of an input is past the limit of {MAX_BINARY_EXPONENT:,}")
    return Fraction(*map(int, libmp.to_rational(value._mpf_)))


def _rounded(value: Fraction | Real, digits: int) -> Any:
    bits = libmp.dps_to_prec(int(digits))
    value = value.near(bits + 16) if isinstance(value, Real) else value
    return mpmath.mp.make_mpf(
        libmp.from_rational(value.numerator, value.denominator, bits, libmp.round_nearest)
    )
