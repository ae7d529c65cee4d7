"""Ball arithmetic: values are Fractions where they are known to be rational, and Arb balls otherwise."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

import flint

from exactnets.core import graph
from exactnets.core.algebraic import ball_ends, to_fmpq
from exactnets.core.claims import Claim, Comparison, Connective, walk_logic
from exactnets.core.expr import ONE, ZERO, Expr, Output, Product, Reciprocal, Relu, Sum, Variable, as_expr
from exactnets.core.precision import working_precision
from exactnets.core.reals import PRECISIONS, Ends, Real, Tie
from exactnets.core.smooth import Smooth, needs_positive
from exactnets.core.steps import Step

MAX_BINARY_EXPONENT = 10_000_000
_MAX_EXACT_POWER, _MAX_REAL_BITS = 1_000, 20_000
# The only rational points where these functions are rational, by Lindemann's theorem.
_RATIONAL_AT = {"cos": (ZERO, ONE), "exp": (ZERO, ONE), "log": (ONE, ZERO)}


def ball(value: Any) -> Any:
    """A rational as a ball, at the working precision."""
    return value if isinstance(value, flint.arb) else flint.arb(to_fmpq(value))


def hull(low: Any, high: Any) -> Any:
    return ball(low).union(ball(high))


def rational_root(z: Fraction, degree: int) -> Fraction | None:
    root = Fraction(*(int(flint.fmpz(part).root(degree)) for part in z.as_integer_ratio()))
    return root if root**degree == z else None


def smooth_value(name: str, exponent: Fraction | None, z: Any) -> Any:
    """name(z) at the working precision. The ball is not finite if z is too rough to tell."""
    require_defined(name, exponent, z)
    if isinstance(z, Fraction):
        if exponent is None:
            point, value = _RATIONAL_AT.get(name, (ZERO, ZERO))
            if z == point:
                return value
        elif (power := _rational_power(z, exponent)) is not None:
            return power
    return getattr(ball(z), name)() if exponent is None else ball(z) ** ball(exponent)


def real_value(name: str, exponent: Fraction | None, z: Any) -> Real | Fraction:
    """name(z), for any kind of number in the function's domain."""
    if isinstance(z, Fraction | int):
        with working_precision(2):
            if isinstance(value := smooth_value(name, exponent, Fraction(z)), Fraction):
                return value
    is_partial = name in ("log", "pow")
    argument = Real.of(z).off_zero() if is_partial else Real.of(z)

    def ends(bits: int) -> Ends:
        low, high = argument.ends(bits)
        with working_precision(bits + 16 + min(int(abs(high)).bit_length(), _MAX_REAL_BITS)):
            # A ball around a tiny range may hold 0. These two are monotone, so their ends will do.
            parts = [ball(low), ball(high)] if is_partial else [hull(low, high)]
            values = [smooth_value(name, exponent, part) for part in parts]
            value, tiny = hull(values[0], values[-1]), Fraction(1, 2**_MAX_REAL_BITS)
            if not abs(value) < ball(1 / tiny):
                raise Tie(f"a value of {name} is past the limit of 2^{_MAX_REAL_BITS:,}")
            return (-tiny, tiny) if abs(value) < ball(tiny) else ball_ends(value)

    return Real(ends).simplified()


def require_defined(name: str, exponent: Fraction | None, z: Any) -> None:
    """Raise if z is certainly outside the function's domain."""
    if needs_positive(name, exponent):
        if z <= 0:
            subject = "log" if exponent is None else f"the power {exponent}"
            raise ValueError(f"{subject} needs a positive argument, but got {z!s:.30}; narrow the domain")
    elif exponent is not None and z < 0:
        raise ValueError(
            f"the power {exponent} needs a non-negative argument, but got {z!s:.30}; narrow the domain"
        )


def enclose(expr: Expr, point: Mapping[Variable, Fraction]) -> Any:
    """The value of an expression: a Fraction, or a ball that contains it."""
    values: dict[Any, Any] = dict(point)
    for node in graph.walk_inlined([expr]):
        operands = [values[child] for child in node.inlined()]
        if isinstance(node, graph.Symbol):
            if node not in values:
                raise ValueError(f"no value was given for {node.name}")
        elif isinstance(node, Output):
            values[node] = operands[0]
        elif isinstance(node, Smooth):
            values[node] = smooth_value(node.name, node.exponent, operands[0])
        elif all(isinstance(operand, Fraction) for operand in operands):
            values[node] = node.compute(operands)
        else:
            values[node] = _on_balls(node, [ball(operand) for operand in operands])
    return values[expr]


def truth_values(claims: Sequence[Claim], point: Mapping[Variable, Fraction]) -> list[bool | None]:
    """Whether each claim holds, or None if balls do not tell."""
    found: dict[Any, bool | None] = {}
    for node in walk_logic(claims):
        found[node] = None
        if isinstance(node, Connective):
            values = [found[child] for child in node.children]
            # Either of these is an "or" whose first part is negated.
            if node.word in ("not", "implies"):
                values[0] = None if values[0] is None else not values[0]
            decisive = node.word != "and"
            found[node] = decisive if decisive in values else None if None in values else not decisive
        elif isinstance(node, Comparison):
            with working_precision(PRECISIONS[1]), suppress(ValueError):
                gap = enclose(as_expr(node.children[0]) - as_expr(node.children[1]), point)
                if gap < 0 or gap > 0 or gap == 0:
                    found[node] = node.compute([gap, 0])
    return [found[claim] for claim in claims]


def midpoint(value: Any) -> Fraction:
    """The centre of a finite ball, or a Fraction as it is."""
    if isinstance(value, Fraction):
        return value
    mantissa, exponent = map(int, value.mid().man_exp())
    if abs(exponent) > MAX_BINARY_EXPONENT:
        raise ValueError(f"the binary exponent of a value is past the limit of {MAX_BINARY_EXPONENT:,}")
    return Fraction(mantissa << max(exponent, 0), 1 << max(-exponent, 0))


def _on_balls(node: Expr, balls: Sequence[Any]) -> Any:
    if isinstance(node, Sum):
        return sum((ball(w) * term for w, term in zip(node.weights, balls, strict=True)), ball(node.offset))
    if isinstance(node, Product):
        return balls[0] * balls[1]
    z = balls[-1]
    if isinstance(node, Step):
        return ONE if z >= 0 else ZERO if z < 0 else hull(ZERO, ONE)
    if isinstance(node, Relu):
        return ZERO if z <= 0 else z if z >= 0 or not z.is_finite() else z.union(flint.arb(0))
    assert isinstance(node, Reciprocal)
    # `compute` raises for a divisor that is not certainly positive, which a rough one may yet be.
    return node.compute([z]) if z <= 0 else 1 / z


def _rational_power(z: Fraction, exponent: Fraction) -> Fraction | None:
    if z in (ZERO, ONE):
        return z if exponent else ONE
    if max(abs(exponent.numerator), exponent.denominator) > _MAX_EXACT_POWER:
        return None
    root = rational_root(z, exponent.denominator)
    return None if root is None else root**exponent.numerator
