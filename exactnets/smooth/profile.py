"""The function g on [0, 1], with its smoothness established: Chui, Lin and Zhou, Definition 2 and Lemma 1."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any

import sympy
from flint import arb

from exactnets.core.balls import ball
from exactnets.core.expr import ONE, ZERO
from exactnets.core.numbers import rational
from exactnets.core.precision import give_way, working_precision
from exactnets.runtime.budget import DEFAULT_TIMEOUT, Budget
from exactnets.smooth.design import MAX_DEGREE, Polynomial, positive
from exactnets.smooth.pieces import Piece, T, ends, in_t, pieces
from exactnets.smooth.rounding import WORKING_BITS, above, rounded
from exactnets.smooth.slopes import Rule, Y, compiled

_FIRST_CELLS = 16
_NARROWEST = Fraction(1, 2**48)


@dataclass(frozen=True)
class Taylor:
    """The coefficients are those of the powers of t - at. Within `radius` of it, g is within `bound`."""

    coefficients: Polynomial
    at: Fraction
    radius: Fraction
    bound: Fraction


class Profile:
    """g with r = s + v, 0 < v <= 1. Raises unless g^(s) is shown to exist and to be Hölder of exponent v.

    g may hold rational powers, exp, log, sin, cos, tan, sinh, cosh, tanh, asin, acos, atan, erf, Abs, sign,
    Heaviside, Max, Min and Piecewise. It is cut at its kinks, where the derivatives are matched exactly, so jumps,
    cases and r > 1 need kinks at zeros of linear or quadratic factors. A singularity that only cancels, as in sin(t)
    / t, is refused.

    >>> t = sympy.Symbol("t")
    >>> profile = Profile(t**3, 3)
    >>> profile.s, profile.v, round(profile.holder_constant), round(profile.remainder_constant)
    (2, Fraction(1, 1), 6, 1)
    """

    def __init__(self, g: Any, r: Any, *, timeout: float = DEFAULT_TIMEOUT) -> None:
        self.g, self.r = in_t(g), positive(r, "r")
        self.s = degree(self.r)
        self.v = self.r - self.s
        with Budget(timeout) as budget, working_precision(WORKING_BITS):
            budget.activity = "bounding the smoothness constant of g"
            self._pieces = pieces(self.g, budget)
            self._anchors = [ends(piece.anchor) for piece in self._pieces]
            formulas = [_derivatives(piece, self.s, budget) for piece in self._pieces]
            self._rules = [[compiled(formula) for formula in row] for row in formulas]
            # The lower derivatives are bounded too, which shows that they are continuous.
            for order in range(self.s + 1):
                total = self._joined(list(self._cell_constants(order, budget)))
                self._require_continuous(order, [row[order].subs(Y, 0) for row in formulas])
            self._gammas = ball(self.v + 1).gamma() / ball(self.r + 1).gamma()
            self.holder_constant = above(total)
            """c with |g^(s)(t) - g^(s)(t')| <= c |t - t'|^v on [0, 1]."""
            self.remainder_constant = above(total * self._gammas)
            """K with g within K |t - a|^r of its Taylor polynomial of degree s at a."""

    def taylor(self, at: Any, radius: Any = 1) -> Taylor:
        """Lemma 1: the Taylor polynomial of degree s, in rationals, and its error near `at` in [0, 1]."""
        at, radius = rational(at), min(positive(radius, "radius"), ONE)
        if not 0 <= at <= 1:
            raise ValueError(f"g is known on [0, 1] only, but at = {at}")
        with working_precision(WORKING_BITS):
            exact = self.coefficients(at)
            near = tuple(rounded(value, WORKING_BITS // 2) for value in exact)
            rounding = sum(abs(value - ball(u)) for value, u in zip(exact, near, strict=True))
            remainder = ball(self.remainder_constant) * ball(radius) ** ball(self.r)
            return Taylor(near, at, radius, above(remainder + rounding))

    def coefficients(self, t: Fraction) -> list[Any]:
        """Balls that hold g^(k)(t) / k! for k = 0..s."""
        rows = [[rule(low, high, ONE)[0] for rule in rules] for rules, low, high in self._cells(t, t)]
        balls = [reduce(arb.union, row) / math.factorial(k) for k, row in enumerate(zip(*rows, strict=True))]
        if not all(value.is_finite() for value in balls):
            raise ValueError(f"g cannot be evaluated at t = {t}; simplify it")
        return balls

    def remainder(self, low: Fraction, high: Fraction) -> Any:
        """A ball around 0 that holds g less its Taylor polynomial at the middle, on this cell."""
        local = self._joined([rules[-1](a, b, self.v)[1] for rules, a, b in self._cells(low, high)])
        constant = ball(self.remainder_constant)
        if local.is_finite():
            constant = constant.min(local * self._gammas)
        return arb(0, (constant * ball((high - low) / 2) ** ball(self.r)).abs_upper())

    def _cells(self, low: Fraction, high: Fraction) -> Iterator[tuple[list[Rule], Fraction, Fraction]]:
        """The pieces that may meet [low, high], each with a range of its y that covers the part."""
        for piece, (left, right), rules in zip(self._pieces, self._anchors, self._rules, strict=True):
            if piece.direction > 0 and high >= left and low <= piece.end:
                yield rules, max(low - right, ZERO), min(high, piece.end) - left
            elif piece.direction < 0 and low <= right and high >= piece.end:
                yield rules, max(left - high, ZERO), right - max(low, piece.end)

    def _cell_constants(self, order: int, budget: Budget) -> Iterator[Any]:
        for piece, anchor, rules in zip(self._pieces, self._anchors, self._rules, strict=True):
            width = max(abs(piece.end - end) for end in anchor) / _FIRST_CELLS
            cells = [(k * width, (k + 1) * width) for k in reversed(range(_FIRST_CELLS))]
            while cells:
                budget.tick()
                give_way()
                low, high = cells.pop()
                value, slope = rules[order](low, high, self.v)
                if value.is_finite() and slope.is_finite():
                    yield slope
                elif high - low > _NARROWEST:
                    cells += [((low + high) / 2, high), (low, (low + high) / 2)]
                else:
                    raise ValueError(
                        f"for r = {self.r}, the Hölder constant of {_name(order)} cannot be bounded near "
                        f"t = {float(anchor[0] + piece.direction * low):.6g}: g is undefined or less smooth "
                        "there, or its terms cancel; lower r, or simplify g"
                    )

    def _joined(self, slopes: list[Any]) -> Any:
        """The constant of a continuous function from those of its cells, by Hölder's inequality."""
        if not all(slope.is_finite() for slope in slopes):
            return arb("nan")
        sizes = [slope.abs_upper() for slope in slopes]
        if self.v == 1 or len(sizes) == 1:
            return max(sizes)
        power = ball(1 / (1 - self.v))
        return sum((size**power for size in sizes), arb(0)).abs_upper() ** ball(1 - self.v)

    def _require_continuous(self, order: int, limits: list[Any]) -> None:
        """Pieces that meet at an anchor must agree there, and with the value of g itself."""
        seen: dict[Any, Any] = {}
        for piece, limit in zip(self._pieces, limits, strict=True):
            other = seen.setdefault(piece.anchor, limit if order else self.g.subs(T, piece.anchor))
            if limit != other and sympy.simplify(limit - other) != 0:
                raise ValueError(
                    f"g lacks the smoothness r = {self.r}: {_name(order)} is not continuous at "
                    f"t = {piece.anchor}; " + (f"take r <= {order}" if order else "make it so")
                )


def degree(r: Fraction) -> int:
    """The s of r = s + v."""
    if r > MAX_DEGREE + 1:
        raise ValueError(f"r = {r} is past the limit of {MAX_DEGREE + 1}; lower it")
    return math.ceil(r) - 1


def _name(order: int) -> str:
    return f"derivative {order} of g" if order else "g"


def _derivatives(piece: Piece, s: int, budget: Budget) -> list[Any]:
    """By t, as formulas in y. Expanding lets singular powers of y cancel."""
    is_singular = any(p.base == Y and not p.exp.is_Integer for p in piece.formula.atoms(sympy.Pow))
    formulas = [piece.formula]
    for _ in range(s):
        budget.tick()
        formulas.append(piece.direction * formulas[-1].diff(Y))
    return [sympy.expand(formula) for formula in formulas] if is_singular else formulas
