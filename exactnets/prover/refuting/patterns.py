"""Guessing how a point goes on as a size grows."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any

Pattern = Callable[[int], Any]
"""A value for each size."""

_LONGEST_PERIOD = 3


def continued(values: Sequence[Fraction], last: int) -> Pattern:
    """The rule behind the values at the sizes up to `last`. Without one, the last value stays.

    A rule is fitted to three values and must give a fourth: c + d r^n, a quadratic in n, or c + d / (n + e).
    """
    if len(values) < 4:
        return lambda size: values[-1]
    a, b, c, d = values[-4:]
    first, second, third = b - a, c - b, d - c
    if first - 2 * second + third == 0:
        return lambda size: d + (size - last) * (third + (size - last + 1) * (third - second) / 2)
    if first and second * second == first * third and second:
        ratio = third / second
        return lambda size: d + third * ratio * (ratio ** (size - last) - 1) / (ratio - 1)
    # Four equally spaced sizes have the cross-ratio 4/3, which a quotient of linear functions keeps.
    if first * second * third and 3 * (c - a) * (d - b) == 4 * second * (d - a):
        pole = 2 * second / (second - third)
        return lambda size: d + third * (pole - 1) * (size - last) / (size - last + pole)
    return lambda size: d


def pumps(items: Sequence[Any]) -> Iterator[Pattern]:
    """Ways to lengthen a sequence: repeat a stretch at its start, middle or end, or go on as its last items do."""

    def repeating(first: int, period: int) -> Pattern:
        head, stretch, tail = items[:first], items[first : first + period], items[first + period :]
        return lambda size: (
            *head,
            *(stretch[i % period] for i in range(size - len(head) - len(tail))),
            *tail,
        )

    for period in range(1, min(_LONGEST_PERIOD, len(items)) + 1):
        spare = len(items) - period
        yield from (repeating(first, period) for first in dict.fromkeys((0, spare // 2, spare)))
    if items and isinstance(items[0], Fraction):
        rule = continued(items, len(items))
        yield lambda size: (*items, *map(rule, range(len(items) + 1, size + 1)))[:size]
