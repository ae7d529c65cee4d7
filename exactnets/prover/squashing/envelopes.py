"""Rational bounds on exp and tanh: at a number, and by a broken line that can be drawn closer where it matters."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import Any

from exactnets.core.balls import ball, midpoint
from exactnets.core.claims import implies
from exactnets.core.expr import ONE, ZERO, Expr, affine, rectify, variable
from exactnets.core.precision import working_precision
from exactnets.core.smooth import exp, tanh
from exactnets.prover.squashing.hints import Fact, Hint, Law, Taylor, chord, tangent

FURTHEST = 3_000
"""The checker's numbers would not hold exp of much more, or of much less than minus this."""
_GUARD_BITS = 48
_EXP_STEPS = tuple(Fraction(quarters, 4) for quarters in (0, 2, 4, 7, 11, 16, 24, 36, 52))
_TANH_KNOTS = tuple(Fraction(quarters, 4) for quarters in (1, 2, 3, 4, 5, 6, 8, 12, 20))
_u = variable("u")


def length(value: Fraction) -> int:
    return value.numerator.bit_length() + value.denominator.bit_length()


def beyond(function: Callable[[Any], Any], x: Fraction, side: int, bits: int) -> Fraction:
    """A multiple of 2^-bits that is above function(x) for the side 1 and below it for -1, by half a step or more."""
    with working_precision(bits + 2 * length(x) + _GUARD_BITS):
        return Fraction(round(midpoint(function(ball(x))) * 2**bits) + side, 2**bits)


def exp_bound(x: Fraction, side: int, bits: int) -> tuple[Fraction, Taylor]:
    """To this many significant bits, with the step that shows it."""
    scale = math.floor(x / Fraction(math.log(2)))
    value = beyond(lambda z: z.exp() / ball(2) ** scale, x, side, bits) * Fraction(2) ** scale if x else ONE
    return value, Taylor("exp", [x, 0], 0, (x, x), bits + max(-scale, 0) + _GUARD_BITS)


@dataclass(frozen=True)
class Envelope:
    """A broken line above exp or tanh for the side 1, and below it for -1.

    One above exp holds up to its last knot. Past that it is above its value there, which is `top`.
    """

    name: str
    side: int
    knots: tuple[Fraction, ...]
    bits: int

    @classmethod
    def of_exp(cls, side: int, level: Fraction, count: int, bits: int) -> Envelope:
        """For one of `count` terms whose sum is compared with the level. Small terms need few knots."""
        top = beyond(lambda z: z.log(), level, 1, 7)
        steps = [step for step in _EXP_STEPS if step < math.log(count) + 8]
        # With a knot at 0 it is exact where two logits are equal.
        knots = {top - step for step in steps if not step or abs(top - step) > Fraction(1, 8)}
        return cls("exp", side, tuple(sorted(knots | ({ZERO} if min(knots) < 0 < top else set()))), bits)

    @classmethod
    def of_tanh(cls, side: int, bits: int) -> Envelope:
        return cls("tanh", side, (*(-x for x in _TANH_KNOTS[::-1]), ZERO, *_TANH_KNOTS), bits)

    def halved(self) -> Envelope:
        return self._with((a + b) / 2 for a, b in pairwise(self.knots))

    def closer(self, x: Fraction) -> Envelope:
        """With knots at x and around it."""
        knots, x = self.knots, self._within_reach(x)
        place = bisect_left(knots, x)
        near = list(knots[max(place - 1, 0) : place + 1 + (x in knots)])
        near += [x - 1] if x <= knots[0] else [x + 1] if x >= knots[-1] and self.name == "tanh" else []
        # Halving keeps a search from creeping along a long piece. For tanh, the piece before sets the first corner.
        halved = pairwise(knots[max(place - 1 - (self.name == "tanh"), 0) : place + 1])
        wanted = [*(x + (knot - x) / 4 for knot in (x, *near)), *((a + b) / 2 for a, b in halved)]
        return self._with([*wanted, *near])

    def _with(self, knots: Iterable[Fraction]) -> Envelope:
        """Knots are short beside the values, so that rounding those keeps the corners in order."""
        grid = 2 ** (self.bits // 3)
        return replace(
            self, knots=tuple(sorted({*self.knots, *(Fraction(round(x * grid), grid) for x in knots)}))
        )

    def __call__(self, u: Expr) -> Expr:
        corners, last_slope, _ = self._drawn
        slopes = [ZERO, *((d - b) / (c - a) for (a, b), (c, d) in pairwise(corners)), last_slope]
        bends = zip(corners, pairwise(slopes), strict=True)
        return affine(((after - before, rectify(u - x)) for (x, _), (before, after) in bends), corners[0][1])

    def error(self, x: Fraction) -> Fraction:
        """About how far it is from the function at x."""
        x = self._within_reach(x)
        with working_precision(2 * self.bits):
            return abs(midpoint(getattr(ball(x), self.name)()) - Fraction(self._line.at({_u: x})))

    def _within_reach(self, x: Fraction) -> Fraction:
        """Further out, the function is level to the working precision, or too large to matter."""
        if self.name == "tanh":
            return max(min(x, Fraction(self.bits)), Fraction(-self.bits))
        return max(min(x, self.knots[-1]), self.knots[-1] - self.bits)

    @cached_property
    def fact(self) -> Fact:
        line, value = self._line, exp(_u) if self.name == "exp" else tanh(_u)
        claim = line >= value if self.side > 0 else line <= value
        if (self.name, self.side) == ("exp", 1):
            last, top = self._drawn[0][-1]
            claim = implies(_u <= last, claim) & ((_u <= last) | (line > top)) & (line >= 0)
        return Fact([_u], claim, self._drawn[2])

    @cached_property
    def _line(self) -> Expr:
        return self(_u)

    @cached_property
    def _drawn(self) -> tuple[Sequence[tuple[Fraction, Fraction]], Fraction, list[Hint]]:
        """Its corners, its slope after the last, and why it holds. Before the first it is level."""
        if self.name == "tanh":
            return self._slopes_of_tanh()
        bounds = [exp_bound(x, self.side, self.bits) for x in self.knots]
        points = [(x, value) for x, (value, _) in zip(self.knots, bounds, strict=True)]
        hints: list[Hint] = [Law("exp sign", [_u]), *(hint for _, hint in bounds)]
        if self.side > 0:
            hints += [chord(_u, a, b, A, B) for (a, A), (b, B) in pairwise(points)]
            return points, points[-1][1], [*hints, Taylor("exp", [_u, points[0][0]], 1)]
        # The tangent at (a, A) is A (1 + u - a), and the first one meets the axis.
        meetings = [
            ((A * (1 - a) - B * (1 - b)) / (B - A), b, B)
            for (a, A), (b, B) in pairwise([(ZERO, ZERO), *points])
        ]
        corners = [(x, B * (1 + x - b)) for x, b, B in meetings]
        return corners, points[-1][1], hints + [tangent(_u, a, A) for a, A in points]

    def _slopes_of_tanh(self) -> tuple[Sequence[tuple[Fraction, Fraction]], Fraction, list[Hint]]:
        """From each knot the steepest or the flattest slope of its piece reaches the next. The ends are level."""
        side, bits, fine, knots = self.side, self.bits, self.bits + _GUARD_BITS, self.knots
        values = [beyond(lambda z: z.tanh(), x, side, bits) for x in knots]
        hints: list[Hint] = [
            Law("tanh range", [_u]),
            *(Taylor("tanh", [x, 0], 0, (x, x), fine) for x in knots),
        ]
        heights = [values[0] if side > 0 else -ONE]
        for (a, b), value in zip(pairwise(knots), values, strict=False):
            where = (min if side > 0 else max)(a, b, key=abs)
            heights.append(value + (b - a) * beyond(lambda z: 1 - z.tanh() ** 2, where, side, bits))
            hints.append(Taylor("tanh", [_u, a], 1, (a, b), fine))
        heights = [max(h, v) if side > 0 else min(h, v) for h, v in zip(heights, values, strict=True)]
        heights[-1] = max(heights[-1], ONE) if side > 0 else heights[-1]
        hints += [Taylor("tanh", [_u, end], 1) for end in (knots[0], knots[-1])]
        return list(zip(knots, heights, strict=True)), ZERO, hints
