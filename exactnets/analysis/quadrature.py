"""Rigorous enclosures of an integral, by halving the patch with the largest error."""

import heapq
import math
from collections.abc import Callable
from fractions import Fraction
from itertools import count
from typing import Any

from flint import arb, fmpq

from exactnets.analysis.answers import Enclosure
from exactnets.analysis.patches import Patches, halves, patches_of, precision_for
from exactnets.analysis.polytopes import integrals
from exactnets.analysis.problem import Cell, Inexact, Problem
from exactnets.analysis.taylor import Unresolved
from exactnets.checker.cells import Cone
from exactnets.checker.integrals import has_interior, is_bounded
from exactnets.core.algebraic import ball_ends


def enclose_integral(problem: Problem, scale: Fraction, is_narrow: Callable[[Enclosure], bool]) -> Enclosure:
    """`scale` is about the width wanted. Raises `Inexact` if a cell is unbounded."""
    order = count()
    heap: list[tuple[Any, int, int, Patches, Cell, Cone, Fraction, Fraction]] = []
    low = high = Fraction(0)

    def visit(patches: Patches, cell: Cell, cone: Cone, depth: int) -> None:
        nonlocal low, high
        try:
            a, b = _bounds(patches, cell, cone)
            error: Any = b - a
        except Unresolved:
            a, b, error = Fraction(0), Fraction(0), math.inf
        low, high = low + a, high + b
        heapq.heappush(heap, (-error, -next(order), depth, patches, cell, cone, a, b))

    with precision_for(scale):
        for patches in patches_of(problem, cut_kinks=True):
            for cell in patches.cells(disjoint=True):
                if has_interior(cell.cone) and all(word != "==" for word, _ in cell.curves):
                    if patches.vanishes(cell):
                        continue
                    if not is_bounded(cell.cone):
                        raise Inexact
                    visit(patches, cell, cell.cone, 0)
        while heap and (heap[0][0] == -math.inf or not is_narrow(Enclosure(low, high))):
            priority, _, depth, patches, cell, cone, a, b = heapq.heappop(heap)
            low, high = low - a, high - b
            for half in halves(problem, cone, depth, priority > -math.inf):
                visit(patches, cell, half, depth + 1)
    return Enclosure(low, high)


def _bounds(patches: Patches, cell: Cell, cone: Cone) -> tuple[Fraction, Fraction]:
    low = high = fmpq(0)
    for part in patches.parts(cell, cone):
        if has_interior(part.cone):
            model, patch = part.model, part.patch
            back = [gen - c for gen, c in zip(patch.ring.gens(), patch.centre, strict=False)]
            polys = [
                patch.ring.constant(1),
                *([model.poly.compose(*back) if back else model.poly] if part.is_inside else []),
            ]
            volume, *main = integrals(polys, part.cone, patches.problem.budget.tick)
            if main:
                low += max(main[0] - model.error * volume, model.low * volume)
                high += min(main[0] + model.error * volume, model.high * volume)
            else:
                low, high = low + min(model.low, 0) * volume, high + max(model.high, 0) * volume
    # Rounding outward keeps the running totals short.
    return ball_ends(arb(low))[0], ball_ends(arb(high))[1]
