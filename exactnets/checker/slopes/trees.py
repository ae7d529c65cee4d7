"""A tree of splits whose leaves cover the box. Each leaf is bounded from its own cuts, so they can go in any order."""

from collections.abc import Iterator, Sequence
from math import inf, isfinite
from typing import Any

from ..bounds import Layout
from ..data import pick, require

Cuts = dict[int, tuple[float, float]]
"""The ranges of those values that were split."""
_MOST_CUTS = 2**22


def halves(low: Sequence[float], high: Sequence[float], cuts: Cuts, value: int) -> tuple[Cuts, Cuts]:
    """An input is split in the middle of its range, and any other value at 0. Any point would be sound."""
    is_input = value < len(low)
    a, b = cuts.get(value, (low[value], high[value]) if is_input else (-inf, inf))
    point = (a + b) / 2 if is_input else 0.0
    require(isfinite(point), "an input without both ends cannot be halved")
    return cuts | {value: (a, min(b, point))}, cuts | {value: (max(a, point), b)}


def rounds(tree: list[Any], layout: Layout) -> Iterator[list[tuple[Cuts, list[Any]]]]:
    """The leaves of a depth-first list in which a split is the number of a value, and a leaf is a list.

    A tree of n nodes can have n^2 cuts in all, so only some are held at a time. They cover the box once all have come.
    """
    found: list[tuple[Cuts, list[Any]]] = []
    held = 0
    ranges: dict[int, list[tuple[float, float]]] = {}  # Those that a value has had on the way here.
    path: list[int] = []
    stack: list[tuple[int, Cuts]] = [(0, {})]
    for node in tree:
        layout.tick()
        require(stack, "the nodes do not form one tree")
        depth, half = stack.pop()
        while len(path) > depth:
            ranges[j := path.pop()].pop()
            if not ranges[j]:
                del ranges[j]
        for j, ends in half.items():
            path.append(j)
            ranges.setdefault(j, []).append(ends)
        if not isinstance(node, list):
            j = pick(range(layout.starts[-1]), node)
            lower, upper = halves(layout.low, layout.high, {j: ranges[j][-1]} if j in ranges else {}, j)
            stack += [(len(path), upper), (len(path), lower)]
            continue
        if held > _MOST_CUTS:
            yield found
            found, held = [], 0
        found.append(({j: own[-1] for j, own in ranges.items()}, node))
        held += len(ranges)
    require(not stack, "a split lacks a half")
    yield found
