"""The functions that end a classifier, as expressions, and their values where they saturate or tie."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple

from exactnets.core.claims import Claim
from exactnets.core.expr import ONE, ZERO, Expr, Variable, affine, as_expr, output
from exactnets.core.graph import Node
from exactnets.core.named import FunctionCall
from exactnets.core.reals import PRECISIONS, Ends, Real, Tie
from exactnets.core.smooth import Smooth, exp, log
from exactnets.core.tracing import Function, trace

FUNCTIONS = ("softmax", "log_softmax", "sigmoid", "tanh")
JOINT = FUNCTIONS[:2]
"""Those that take all their logits together. The others take each alone."""


def squash(function: str, logits: Sequence[Any]) -> list[Any]:
    """One of `FUNCTIONS` at expressions, or exactly at numbers."""
    if function not in JOINT and len(logits) > 1:
        return [value for z in logits for value in squash(function, [z])]
    if not any(isinstance(z, Expr) for z in logits):
        return _values(function, logits)
    if function == "tanh":
        return [SquashTanh("tanh", logits[0])]
    call = SquashCall(_definition(function, len(logits)), *map(as_expr, logits))
    return [output(call, index) for index in range(len(logits))]


class SquashCall(FunctionCall):
    """It is defined everywhere, since a sum of exponentials is positive."""

    __slots__ = ()

    def __init__(self, function: Function, *children: Node) -> None:
        super().__init__(function, *children)
        self.is_partial = any(child.is_partial for child in children)

    def rebuild(self, children: Sequence[Any]) -> SquashCall:
        return SquashCall(self.function, *children)

    def compute(self, values: Sequence[Any]) -> Sequence[Any]:
        return _values(self.function.name, values)

    def conditions(self) -> list[Claim]:
        return []


class SquashTanh(Smooth):
    __slots__ = ()

    def rebuild(self, children: Sequence[Any]) -> Expr:
        return SquashTanh("tanh", children[0])

    def compute(self, values: Sequence[Any]) -> Any:
        return _values("tanh", values)[0]


@cache
def _definition(name: str, count: int) -> Function:
    """What a certificate says that the function is. A change here makes saved ones fail to match their queries."""

    def body(*logits: Expr) -> list[Expr]:
        if name == "sigmoid":
            return [(1 + Smooth("tanh", logits[0] / 2)) / 2]
        powers = list(map(exp, logits))
        total = affine((ONE, power) for power in powers)
        shared = 1 / total if name == "softmax" else log(total)
        return [power * shared for power in powers] if name == "softmax" else [z - shared for z in logits]

    names = tuple(f"z{index}" for index in range(count)) if name in JOINT else ("z",)
    traced, _ = trace(body, list(map(Variable, names)))
    return Function(traced.inputs, traced.results, name, names)


class _Base(NamedTuple):
    """A number strictly between two limits. Of two in one family, that of the higher rank is the larger."""

    ends: Callable[[int], Ends]
    limits: tuple[Any, Any]
    family: Hashable
    rank: Any = ZERO


class _Ranked(Real):
    """offset + factor * base. It is compared by ranks and limits where enclosures would tie."""

    def __init__(self, base: _Base, factor: Fraction = ONE, offset: Fraction = ZERO) -> None:
        def ends(bits: int) -> Ends:
            low, high = sorted(offset + factor * end for end in base.ends(bits))
            return low, high

        super().__init__(ends)
        self.base, self.factor, self.offset = base, factor, offset

    def _with(self, factor: Any, offset: Any) -> Any:
        return _Ranked(self.base, factor, offset) if factor else Fraction(offset)

    def __add__(self, other: Any) -> Any:
        if isinstance(other, int | Fraction):
            return self._with(self.factor, self.offset + other)
        if isinstance(other, _Ranked) and other.base.family == self.base.family:
            if other.base.rank == self.base.rank:
                return self._with(self.factor + other.factor, self.offset + other.offset)
            if other.factor == -self.factor:
                low, high = sorted([self, other], key=lambda value: value.base.rank)
                gap = Real(high.base.ends) - Real(low.base.ends)
                base = _Base(Real.of(gap).ends, (ZERO, math.inf), object())
                return _Ranked(base, high.factor, self.offset + other.offset)
        return super().__add__(other)

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, int | Fraction):
            return self._with(self.factor * other, self.offset * other)
        return super().__mul__(other)

    def __sub__(self, other: Any) -> Any:
        return self + -other

    __radd__, __rmul__ = __add__, __mul__

    def clear_of(self, other: Any) -> tuple[int, int]:
        gap = self - other if isinstance(other, int | Fraction | _Ranked) else None
        if isinstance(gap, Fraction):
            return PRECISIONS[0], (gap > 0) - (gap < 0)
        if isinstance(gap, _Ranked):
            (low, high), level = gap.base.limits, -gap.offset / gap.factor
            if not low < level < high:
                return PRECISIONS[0], 1 if (level <= low) == (gap.factor > 0) else -1
        return super().clear_of(other)

    def off_zero(self) -> Real:
        # This needs an enclosure without 0, and not just the sign.
        return Real(self.ends).off_zero()


def _values(function: str, logits: Sequence[Any]) -> list[Any]:
    if function == "sigmoid":
        return _softmax([logits[0], ZERO])[:1]
    if function == "tanh":
        return [2 * _softmax([2 * logits[0], ZERO])[0] - 1]
    return _softmax(logits, is_log=function == "log_softmax")


def _softmax(logits: Sequence[Any], *, is_log: bool = False) -> list[Any]:
    """The ends are worked out in fractions, so a probability of 1 - exp(-1000) is told from 1 at once."""
    # FLINT would double the time that importing takes.
    from exactnets.core.algebraic import ball_ends
    from exactnets.core.balls import ball, real_value
    from exactnets.core.precision import working_precision

    is_rational = all(isinstance(z, int | Fraction) for z in logits)
    if len(logits) == 1 or (is_rational and not is_log and len(set(logits)) == 1):
        return [ZERO if is_log else Fraction(1, len(logits))] * len(logits)
    top = max(logits) if is_rational else max(Real.of(z).ends(64)[1] for z in logits)
    gaps = [z - top for z in logits]

    @cache
    def powers(bits: int) -> tuple[list[Ends], Ends]:
        both = [Real.of(real_value("exp", None, gap)).ends(bits) for gap in gaps]
        both = [(max(low, ZERO), high) for low, high in both]
        return both, (sum((low for low, _ in both), ZERO), sum((high for _, high in both), ZERO))

    def entry(index: int) -> _Ranked:
        @cache
        def ends(bits: int) -> Ends:
            each, (least, most) = powers(bits)
            low, high = each[index]
            if not is_log:
                return low and low / (low + most - high), high / (high + least - low)
            if not least:
                raise Tie("the logits are not known closely enough to take their log-softmax")
            start, end = Real.of(gaps[index]).ends(bits)
            with working_precision(bits + 16):
                below, above = (ball_ends(ball(total - 1).log1p()) for total in (least, most))
            return start - above[1], end - below[0]

        limits = (-math.inf, ZERO) if is_log else (ZERO, ONE)
        if not is_rational:
            return _Ranked(_Base(ends, limits, object()))
        # Of two logits only the difference counts, so all sigmoids are of one family.
        rank = gaps[index] - gaps[1 - index] if len(gaps) == 2 else gaps[index]
        return _Ranked(_Base(ends, limits, family, rank))

    family = is_log, tuple(sorted(gaps)) if is_rational and len(gaps) > 2 else ()
    return list(map(entry, range(len(logits))))
