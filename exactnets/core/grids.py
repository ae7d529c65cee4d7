"""Multi-indices of unknown length. The points of a grid are counted by one number, and read from its digits."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from exactnets.core.expr import Constant, Expr, Sum, Value, Variable, as_expr, keeping, output
from exactnets.core.integers import as_count, floor, is_whole
from exactnets.core.named import FunctionCall
from exactnets.core.numbers import whole
from exactnets.core.recurrence import recurrence
from exactnets.core.sequences import Run, ranged, upto
from exactnets.core.tracing import Function, Index


def shifted(number: Expr, places: Expr, base: Expr) -> Any:
    """The number without its last digits."""
    return recurrence(number, lambda q, _: floor(q / base)).over(upto(places))


_INPUTS = Variable("j"), Index("place", is_natural=False), Variable("base")
_DIGIT = Function(_INPUTS, (shifted(*_INPUTS) % _INPUTS[2],), "digit", ("j", "place", "base"))


class Digit(FunctionCall):
    """The children are a whole number, a place counted from its last digit, and a base that is known to be positive."""

    __slots__ = ()

    def __init__(self, *children: Any) -> None:
        super().__init__(_DIGIT, *children)
        self.is_partial = any(child.is_partial for child in children)

    def rebuild(self, children: Sequence[Any]) -> Digit:
        return Digit(*children)

    def gives_whole(self, natural: bool) -> bool:
        return True

    def conditions(self) -> list[Any]:
        return []


def digit(number: Value, place: Value, base: Value) -> Expr:
    return output(Digit(*map(as_expr, (number, place, base))), 0)


def digits(number: Value, base: Value, length: Value) -> Run:
    """The last digits of a number, the leading one first.

    As the number runs over `upto(base**length)`, they run over all multi-indices with entries below the base.

    >>> [int(k) for k in digits(11, 3, 4)]
    [0, 1, 0, 2]
    """
    j, size, count = (
        as_count(number, "the number"),
        as_count(base, "the base"),
        as_count(length, "the length"),
    )
    if isinstance(size, Constant):
        whole(size.value, "the base", least=1)
    is_positive = isinstance(size, Sum) and size.offset > 0 and is_whole(size, natural=True)
    divisors = [] if is_positive else [1 / size]
    return ranged(count, lambda k: keeping(digit(j, count - 1 - k, size), divisors))
