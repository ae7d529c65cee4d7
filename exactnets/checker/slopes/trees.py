"""A tree of splits whose leaves cover the box. Each leaf is bounded from its own cuts, so they can go in any order."""

from collections.abc import Sequence
from math import inf, isfinite
from typing import Any

from ..bounds import Layout
from ..data import pick, require

Cuts = dict[int, tuple[float, float]]
"""The ranges of those values that were split."""


def halves(low: Sequence[float], high: Sequence[float], cuts: Cuts, value: int) -> tuple[Cuts, Cuts]:
    """An input is split in the middle of its range, and any other value at 0. Any point would be sound."""
    is_input = value < len(low)
    a, b = cuts.get(value, (low[value], high[value]) if is_input else (-inf, inf))
    point = (a + b) / 2 if is_input else 0.0
    require(isfinite(point), "an input without both ends cannot be halved")
    return cuts | {value: (a, min(b, point))}, cuts | {value: (max(a, point), b)}


def leaves(tree: list[Any], layout: Layout) -> list[tuple[Cuts, list[Any]]]:
    """From a depth-first list in which a split is the number of a value, and a leaf is a list."""
    found = []
    stack: list[Cuts] = [{}]
    for node in tree:
        layout.tick()
        require(stack, "the nodes do not form one tree")
        cuts = stack.pop()
        if isinstance(node, list):
            found.append((cuts, node))
        else:
            stack += halves(layout.low, layout.high, cuts, pick(range(layout.starts[-1]), node))[::-1]
    require(not stack, "a split lacks a half")
    return found
