"""A SymPy function on [0, 1], cut at its kinks, so that each piece can be singular only at one end."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Any

import sympy

from exactnets.core.algebraic import ball_ends, to_fraction
from exactnets.core.expr import Expr
from exactnets.runtime.budget import Budget
from exactnets.smooth.slopes import Y, constant

T = sympy.Symbol("t", real=True)
_KINKS = (sympy.Abs, sympy.sign, sympy.Heaviside)


@dataclass(frozen=True)
class Piece:
    """g(anchor + direction y) = formula(y) for y > 0, as far as t = end."""

    anchor: Any
    direction: int
    end: Fraction
    formula: Any


def in_t(g: Any) -> Any:
    """The user's formula in a real variable: their assumptions on it may not hold on all of [0, 1]."""
    if isinstance(g, Expr):
        g = g.to_sympy()
    if isinstance(g, int | Fraction):
        g = sympy.Rational(g.numerator, g.denominator)
    if not isinstance(g, sympy.Expr):
        raise TypeError(f"g must be a SymPy expression in one symbol, got {type(g).__name__}")
    if floats := g.atoms(sympy.Float):
        raise TypeError(f"g holds the float {float(min(floats))}; write it exactly, with sympy.Rational")
    if len(g.free_symbols) > 1:
        names = ", ".join(sorted(map(str, g.free_symbols)))
        raise ValueError(f"g must depend on one symbol, which stands for |x|^2; it has {names}")
    return g.xreplace(dict.fromkeys(g.free_symbols, T))


def ends(number: Any) -> tuple[Fraction, Fraction]:
    """Rationals on either side of a SymPy number."""
    return (to_fraction(number),) * 2 if number.is_Rational else ball_ends(constant(number))


def pieces(g: Any, budget: Budget) -> list[Piece]:
    """From left to right, two for each stretch between kinks."""
    plain = g.replace(lambda part: isinstance(part, sympy.Max | sympy.Min), lambda p: p.rewrite(sympy.Abs))
    found = []
    for formula, low, high in _stretches(plain, sympy.S.Zero, sympy.S.One, budget):
        middle = _between(low, high)
        for anchor, direction in ((low, 1), (high, -1)):
            local = formula.xreplace({T: anchor + direction * Y}).replace(_is_root, _y_taken_out)
            found.append(Piece(anchor, direction, middle, local))
    return found


def _between(low: Any, high: Any) -> Fraction:
    left, right = ends(low)[1], ends(high)[0]
    if left >= right:
        raise ValueError(f"the kinks of g at {low} and {high} cannot be told apart; simplify g")
    return (left + right) / 2


def _stretches(formula: Any, low: Any, high: Any, budget: Budget) -> Iterator[tuple[Any, Any, Any]]:
    budget.tick()
    for part in sympy.postorder_traversal(formula):
        switch = _switch(part)
        roots = None if switch is None else _roots(switch)
        if roots is None:
            continue
        if inner := [root for root in roots if low < root < high]:
            for left, right in pairwise([low, *inner, high]):
                yield from _stretches(formula, left, right, budget)
            return
        if not _is_root(part):
            sign = sympy.sign(switch.subs(T, sympy.Rational(_between(low, high))))
            if isinstance(part, sympy.Abs):
                settled = sign * switch
            else:
                settled = part.func(sign, 0) if part.is_Relational else part.func(sign, *part.args[1:])
            yield from _stretches(formula.xreplace({part: settled}), low, high, budget)
            return
    yield formula, low, high


def _switch(part: Any) -> Any:
    """What changes its sign where this part of a formula has a kink."""
    if isinstance(part, _KINKS) or _is_root(part):
        return part.args[0]
    return part.lhs - part.rhs if getattr(part, "is_Relational", False) else None


def _is_root(part: Any) -> bool:
    return isinstance(part, sympy.Pow) and bool(part.exp.is_number) and not part.exp.is_Integer


def _roots(switch: Any) -> list[Any] | None:
    """All real zeros in order, if they have closed forms. Other kinks are left to the ball arithmetic."""
    poly = switch.as_poly(T) if switch.has(T) else None
    if poly is None or not all(c.is_number and c.is_real for c in poly.coeffs()):
        return None
    if poly.degree() == 1:
        return [-poly.nth(0) / poly.nth(1)]
    if not (poly.domain.is_ZZ or poly.domain.is_QQ):
        return None
    roots = [root for root in dict.fromkeys(poly.real_roots()) if 0 <= root <= 1]
    return None if any(root.has(sympy.CRootOf) for root in roots) else roots


def _y_taken_out(power: Any) -> Any:
    """(y^k u)^p as y^(k p) u^p, whose singularity is plain to see."""
    poly = power.base.as_poly(Y)
    if poly is None or poly.is_zero:
        return power
    (order,), rest = poly.terms_gcd()
    return Y ** (order * power.exp) * rest.as_expr() ** power.exp if order else power
