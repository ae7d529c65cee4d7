"""ReLU and its relatives. Given plain numbers they return a Fraction, otherwise an expression."""

from collections.abc import Iterable
from typing import Any

from exactnets.core.expr import ZERO, Expr, Value, rectify
from exactnets.core.numbers import rational
from exactnets.core.sequences import Run, split


def exact(value: Any) -> Any:
    """An expression as it is, a number as a Fraction."""
    return value if isinstance(value, Expr) else rational(value)


def relu(z: Value) -> Any:
    """max(z, 0)."""
    return rectify(z) if isinstance(z, Expr) else max(rational(z), ZERO)


def maximum(*values: Any) -> Any:
    """The largest of the arguments, or of one list or sequence, as a balanced tree of a + relu(b - a).

    >>> maximum(1, 5, 3)
    Fraction(5, 1)
    """
    return _tournament(values, 1)


def minimum(*values: Any) -> Any:
    """The least of the arguments, or of one list or sequence, as a balanced tree of a - relu(a - b)."""
    return _tournament(values, -1)


def clamp(z: Value, low: Value, high: Value) -> Any:
    """z limited to [low, high]."""
    z, low, high = exact(z), exact(low), exact(high)
    if isinstance(low, Expr) or isinstance(high, Expr):
        return minimum(maximum(z, low), high)
    if low > high:
        raise ValueError(f"clamp needs low <= high, got low = {low} and high = {high}")
    return low + relu(z - low) - relu(z - high)


def _tournament(values: tuple[Any, ...], sign: int) -> Any:
    listed = values[0] if len(values) == 1 and isinstance(values[0], Iterable) else values
    if isinstance(listed, Run) and split(listed)[0] is not None:
        from exactnets.core.recurrence import tree  # It imports this module.

        return tree(maximum if sign > 0 else minimum, listed)
    level = [exact(value) for value in listed]
    if not level:
        raise ValueError("a maximum or minimum needs at least one value")
    while len(level) > 1:
        pairs = zip(level[::2], level[1::2], strict=False)
        winners = [a + relu(b - a) if sign > 0 else a - relu(a - b) for a, b in pairs]
        level = winners + level[2 * len(winners) :]
    return level[0]
