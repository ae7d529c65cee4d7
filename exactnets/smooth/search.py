"""The largest distance from g to a blend of polynomials, by branch and bound in ball arithmetic."""

import heapq
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import count
from typing import Any

from flint import arb, arb_poly

from exactnets.core.balls import ball
from exactnets.core.precision import give_way
from exactnets.runtime.budget import Budget
from exactnets.smooth.profile import Profile
from exactnets.smooth.rounding import above

GAP = Fraction(1, 128)


@dataclass(frozen=True)
class Cell:
    """On [low, high] the blend is base(t) + the sum of p(t) weight(t) over the terms, + something in `rest`."""

    low: Fraction
    high: Fraction
    base: Any
    terms: Sequence[tuple[Any, Callable[[Any], Any]]] = ()
    """Each weight is monotone, so its values at the ends enclose it."""
    rest: Any = 0


def largest_distance(
    profile: Profile, cells: Sequence[Cell], floor: Fraction, budget: Budget
) -> tuple[Fraction, Fraction]:
    """An upper bound, and a t where the distance is within about `GAP` of it, or within `floor`."""
    reached, peak, order = arb(0), cells[0].low, count()
    factor, least = ball(1 + GAP), ball(floor)
    heap: list[tuple[Any, int, Cell]] = []

    def probe(cell: Cell, t: Fraction, g: Any) -> None:
        nonlocal reached, peak
        x = ball(t)
        value = cell.base(x) - g + cell.rest + sum(p(x) * weight(x) for p, weight in cell.terms)
        if value.abs_upper() > reached:
            reached, peak = value.abs_upper(), t

    def visit(cell: Cell) -> None:
        budget.tick()
        give_way()
        middle, low, high = (cell.low + cell.high) / 2, ball(cell.low), ball(cell.high)
        taylor, shift = arb_poly(profile.coefficients(middle)), arb_poly([ball(middle), 1])
        offsets = arb(0, ball(cell.high - middle))
        value = (cell.base(shift) - taylor)(offsets) + profile.remainder(cell.low, cell.high)
        # Terms that hardly vary here are not looked at again in the cell's parts.
        rest, live, still = cell.rest, [], (reached * (factor - 1) + least) / (4 * len(cells))
        for p, weight in cell.terms:
            term = p(shift)(offsets) * weight(low).union(weight(high))
            if term.rad() <= still:
                rest += term
            else:
                value += term
                live.append((p, weight))
        cell = replace(cell, terms=live, rest=rest)
        probe(cell, middle, taylor[0])
        heapq.heappush(heap, (-above(value + rest), next(order), cell))

    for cell in cells:
        budget.tick()
        t = (3 * cell.low + cell.high) / 4
        probe(cell, t, profile.coefficients(t)[0])
    for cell in cells:
        visit(cell)
    while ball(-heap[0][0]) > reached * factor + least:
        cell = heapq.heappop(heap)[2]
        middle = (cell.low + cell.high) / 2
        visit(replace(cell, high=middle))
        visit(replace(cell, low=middle))
    return -heap[0][0], peak
