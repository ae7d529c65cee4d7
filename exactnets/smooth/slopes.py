"""Slope arithmetic with a Hölder exponent, on SymPy formulas in y >= 0.

On a cell, a formula f gets two balls. One holds its values. The other holds every quotient
(f(y) - f(y')) / (y - y')^v with y > y'. A ball that is not finite says nothing.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import sympy
from flint import arb

from exactnets.core.algebraic import to_fraction
from exactnets.core.balls import ball, hull

Y = sympy.Symbol("y", positive=True)
Rule = Callable[[Fraction, Fraction, Fraction], tuple[Any, Any]]
"""From the ends of a cell and v to the two balls."""

NOTHING = arb("nan")


def _jump(left: int, right: int) -> Callable[[Any], Any]:
    return lambda u: arb(right) if u > 0 else arb(left) if u < 0 else NOTHING


_FLAT = _jump(0, 0)
# Each function with its derivative, as the mean value theorem needs it.
_FUNCTIONS: dict[Any, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    sympy.exp: (arb.exp, arb.exp),
    sympy.log: (arb.log, lambda u: 1 / u),
    sympy.sin: (arb.sin, arb.cos),
    sympy.cos: (arb.cos, lambda u: -u.sin()),
    sympy.tan: (arb.tan, lambda u: 1 + u.tan() * u.tan()),
    sympy.sinh: (arb.sinh, arb.cosh),
    sympy.cosh: (arb.cosh, arb.sinh),
    sympy.tanh: (arb.tanh, lambda u: 1 - u.tanh() * u.tanh()),
    sympy.asin: (arb.asin, lambda u: (1 - u * u).rsqrt()),
    sympy.acos: (arb.acos, lambda u: -(1 - u * u).rsqrt()),
    sympy.atan: (arb.atan, lambda u: 1 / (1 + u * u)),
    sympy.erf: (arb.erf, lambda u: 2 * (-u * u).exp() / arb.pi().sqrt()),
    sympy.Abs: (abs, lambda u: arb(1) if u > 0 else arb(-1) if u < 0 else arb(0, 1)),
    sympy.sign: (_jump(-1, 1), _FLAT),
    sympy.Heaviside: (_jump(0, 1), _FLAT),
    sympy.DiracDelta: (_FLAT, _FLAT),
}


def constant(number: Any) -> Any:
    return compiled(number)(Fraction(0), Fraction(0), Fraction(1))[0]


def compiled(f: Any) -> Rule:
    """The rule of a formula. Its constants are balls at the working precision of this call."""
    if f == Y:
        return _variable
    if f.is_Rational or f in (sympy.pi, sympy.E):
        value = ball(to_fraction(f)) if f.is_Rational else arb.pi() if f == sympy.pi else arb(1).exp()
        pair = value, arb(0)
        return lambda low, high, v: pair
    if f.is_Add or f.is_Mul:
        return (_sum if f.is_Add else _product)([compiled(part) for part in f.args])
    if f.is_Pow and f.exp.is_Integer:
        k = int(f.exp)
        return _composed(compiled(f.base), lambda u: _whole_power(u, k), lambda u: k * _whole_power(u, k - 1))
    if f.is_Pow and f.exp.is_Rational:
        return _root(compiled(f.base), to_fraction(f.exp), is_nonnegative=bool(f.base.is_nonnegative))
    if f.is_Pow:
        return _composed(_product([compiled(f.exp), compiled(sympy.log(f.base))]), arb.exp, arb.exp)
    if f.func in _FUNCTIONS:
        return _composed(compiled(f.args[0]), *_FUNCTIONS[f.func])
    if f.is_Atom and f.is_number and not f.is_real:
        raise ValueError("g is not a finite real number on all of [0, 1]; correct it")
    known = ", ".join(function.__name__ for function in _FUNCTIONS if function is not sympy.DiracDelta)
    raise ValueError(
        f"the smoothness constant of g cannot be bounded, as it holds {f.func.__name__}; write it with "
        f"powers, {known}, Max, Min, and Piecewise with linear or quadratic conditions"
    )


def _variable(low: Fraction, high: Fraction, v: Fraction) -> tuple[Any, Any]:
    if v == 1:
        return hull(low, high), arb(1)
    return hull(low, high), (ball(high - low) ** ball(1 - v)).union(arb(0))


def _sum(rules: list[Rule]) -> Rule:
    def rule(low: Fraction, high: Fraction, v: Fraction) -> tuple[Any, Any]:
        values, slopes = zip(*[part(low, high, v) for part in rules], strict=True)
        return sum(values), sum(slopes)

    return rule


def _product(rules: list[Rule]) -> Rule:
    def rule(low: Fraction, high: Fraction, v: Fraction) -> tuple[Any, Any]:
        value, slope = rules[0](low, high, v)
        for part in rules[1:]:
            factor, its_slope = part(low, high, v)
            value, slope = value * factor, value * its_slope + slope * factor
        return value, slope

    return rule


def _composed(inner: Rule, function: Callable[[Any], Any], derivative: Callable[[Any], Any]) -> Rule:
    def rule(low: Fraction, high: Fraction, v: Fraction) -> tuple[Any, Any]:
        u, slope = inner(low, high, v)
        value = function(u) if u.is_finite() else NOTHING
        return value, derivative(u) * slope if value.is_finite() else NOTHING

    return rule


def _whole_power(u: Any, k: int) -> Any:
    """From the ends, between which it is monotone but for a turn or a pole at 0."""
    if k == 0:
        return arb(1)
    value = (u.lower() ** k).union(u.upper() ** k)
    return value if u > 0 or u < 0 else value.union(arb(0)) if k > 0 else NOTHING


def _root(base: Rule, p: Fraction, *, is_nonnegative: bool) -> Rule:
    exponent = ball(p)

    def rule(low: Fraction, high: Fraction, v: Fraction) -> tuple[Any, Any]:
        u, slope = base(low, high, v)
        if not u.is_finite() or not (u > 0 or (is_nonnegative and p > 0)):
            return NOTHING, NOTHING

        def power(q: Any) -> Any:
            return (u.lower() ** q if u > 0 else arb(0)).union(u.upper() ** q)

        slopes = [exponent * power(exponent - 1) * slope] if u > 0 or p > 1 else []
        if v <= p < 1:  # |a^p - b^p| <= |a - b|^p
            slopes.append(arb(0, (base(low, high, v / p)[1].abs_upper() ** exponent).abs_upper()))
        return power(exponent), min(filter(arb.is_finite, slopes), key=arb.abs_upper, default=NOTHING)

    return rule
