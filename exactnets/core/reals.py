"""Real numbers that are known by enclosures of any precision, such as the outputs of a net with a square root."""

from __future__ import annotations

import operator
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from typing import Any

from exactnets.core.numbers import to_decimal

Ends = tuple[Fraction, Fraction]
PRECISIONS = (64, 256, 2048)


class Tie(ArithmeticError):
    """Two numbers agree to the working precision, so which is larger is not known."""


class Real:
    """`ends(bits)` holds the number, ever more tightly. A comparison is certain, or raises `Tie`.

    >>> from math import isqrt
    >>> root = Real(lambda bits: (Fraction(n := isqrt(2 * 4**bits), 2**bits), Fraction(n + 1, 2**bits)))
    >>> float(root), root * root < Fraction(2**100 + 1, 2**99)
    (1.4142135623730951, True)
    """

    def __init__(self, ends: Callable[[int], Ends]) -> None:
        self.ends = cache(ends)

    @staticmethod
    def of(value: Any) -> Real:
        """From a Real, a rational or an algebraic number."""
        if isinstance(value, Real):
            return value
        if hasattr(value, "enclose"):
            return Real(lambda bits: value.enclose(Fraction(1, 2**bits)))
        return Real(lambda bits: (Fraction(value), Fraction(value)))

    def simplified(self) -> Real | Fraction:
        """A Fraction, if the number is seen to be one."""
        low, high = self.ends(PRECISIONS[0])
        return low if low == high else self

    def _joined(self, other: Any, operation: Callable[[Any, Any], Any]) -> Any:
        second = Real.of(other)

        def ends(bits: int) -> Ends:
            corners = [operation(a, b) for a in self.ends(bits) for b in second.ends(bits)]
            return min(corners), max(corners)

        return Real(ends).simplified()

    def __add__(self, other: Any) -> Any:
        return self._joined(other, operator.add)

    def __mul__(self, other: Any) -> Any:
        return self._joined(other, operator.mul)

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: Any) -> Any:
        return self._joined(other, operator.sub)

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __neg__(self) -> Any:
        return self * -1

    def __abs__(self) -> Real:
        return Real(lambda bits: (max((e := self.ends(bits))[0], -e[1], Fraction(0)), max(-e[0], e[1])))

    def __rtruediv__(self, other: Any) -> Any:
        divisor = self.off_zero()
        return Real(lambda bits: (1 / (e := divisor.ends(bits))[1], 1 / e[0])) * other

    def __truediv__(self, other: Any) -> Any:
        return self * (Fraction(1) / other)

    def off_zero(self) -> Real:
        """The same number, with no enclosure that holds 0. A later one need not lie within an earlier one."""
        least = self.clear_of(0)[0]
        low, high = self.ends(least)
        return Real(lambda bits: (max((e := self.ends(max(bits, least)))[0], low), min(e[1], high)))

    def clear_of(self, other: Any) -> tuple[int, int]:
        """The first precision that tells it from the other, and the sign of their difference."""
        second = Real.of(other)
        for bits in PRECISIONS:
            (a, b), (c, d) = self.ends(bits), second.ends(bits)
            if a > d or b < c or other is self:
                return bits, (a > d) - (b < c)
        raise Tie(f"two numbers near {self!r} agree to about {PRECISIONS[-1]} bits, and may be equal")

    def __eq__(self, other: object) -> bool:
        return self.clear_of(other)[1] == 0

    def __lt__(self, other: Any) -> bool:
        return self.clear_of(other)[1] < 0

    def __le__(self, other: Any) -> bool:
        return self.clear_of(other)[1] <= 0

    def __gt__(self, other: Any) -> bool:
        return self.clear_of(other)[1] > 0

    def __ge__(self, other: Any) -> bool:
        return self.clear_of(other)[1] >= 0

    def near(self, bits: int) -> Fraction:
        """A rational within a relative 2^-bits, or, if the number cannot be told from 0, within its enclosure."""
        for extra in PRECISIONS:
            low, high = self.ends(extra if bits + 8 <= PRECISIONS[0] else bits + extra)
            if (high - low) * 2**bits <= min(abs(low), abs(high)):
                break
        return Fraction(0) if low <= 0 <= high else (low + high) / 2

    def __floor__(self) -> int:
        for bits in PRECISIONS:
            low, high = self.ends(bits)
            if low // 1 == high // 1:
                return low // 1
        raise Tie(f"a number near {self!r} may be whole, so its floor is not known")

    def __float__(self) -> float:
        return float(self.near(56))

    def __repr__(self) -> str:
        near = self.near(56)
        return (
            f"{float(near)!r}..."
            if not near or 1e-300 < abs(near) < 1e300
            else f"about {to_decimal(near, 7):g}"
        )
