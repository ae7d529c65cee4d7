"""Rigorous enclosures of a supremum on a bounded domain, by branch and bound."""

import heapq
import math
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cache
from itertools import count, product
from typing import Any

from exactnets.analysis.patches import Patches, Singular, halves, precision_for
from exactnets.analysis.poles import is_defined
from exactnets.analysis.polytopes import vertex
from exactnets.analysis.problem import Cell, Inexact, Problem
from exactnets.analysis.suprema import Peak
from exactnets.analysis.taylor import Unresolved
from exactnets.checker.cells import Cone
from exactnets.checker.integrals import is_bounded
from exactnets.core.algebraic import Algebraic, to_fmpq, to_fraction
from exactnets.prover.cell_search import points_meeting
from exactnets.runtime.budget import Undecided


def lower_end(problem: Problem, width: Fraction) -> Peak:
    """A value that the function reaches, with the supremum at most `width` above it.

    Raises `Inexact` if a cell is unbounded.
    """
    patches = Patches(problem, cut_kinks=False)
    best, order = Peak(-math.inf, None), count()
    heap: list[tuple[Any, int, int, Cell, Cone]] = []
    is_total = cache(lambda: is_defined(problem))

    def visit(cell: Cell, cone: Cone, depth: int) -> None:
        nonlocal best
        highs: list[Any] = []
        try:
            for part in patches.parts(cell, cone):
                highs.append(to_fraction(part.model.high))
                if highs[-1] > best.value:
                    for peak in _peaks(patches, cell, part, width):
                        best = peak if peak.value > best.value else best
        except Unresolved:
            highs.append(patches.high_beside_pole(cell, cone) if is_total() else math.inf)
        if highs and max(highs) > best.value + width:
            # Among patches with no bound yet the deepest goes first, which soon reaches a true singularity.
            heapq.heappush(heap, (-max(highs), -next(order), depth, cell, cone))

    with precision_for(width):
        for cell in patches.cells():
            if not is_bounded(cell.cone):
                raise Inexact
            visit(cell, cell.cone, 0)
        while heap and -heap[0][0] > best.value + width:
            priority, _, depth, cell, cone = heapq.heappop(heap)
            try:
                parts = halves(problem, cone, depth, priority > -math.inf)
            except Singular as singular:
                if not is_total():
                    raise
                raise Undecided(f"no bound was found near {singular.near}, where there may be none") from None
            for half in parts:
                visit(cell, half, depth + 1)
    return best


def _peaks(patches: Patches, cell: Cell, part: Any, width: Fraction) -> Iterator[Peak]:
    """Lower bounds at promising points of the part, or of its closure, where the function is continuous."""
    points: list[Any] = []
    if part.is_inside:
        corners = [vertex(ray) for ray in part.cone.rays]
        heights = part.patch.heights(part.patch.split(part.model.poly)[0])
        points = [
            corners[heights.index(max(heights))],
            [sum(xs) / len(xs) for xs in zip(*corners, strict=True)],
        ]
    elif len(part.cone.rays) <= 2 or any(word == "==" for word, _ in cell.curves):
        points = [
            point
            for point, _ in zip(
                points_meeting(part.cone, cell.curves, lambda work=0: None), range(1), strict=False
            )
        ]
    for point in points:
        ranges = [x.enclose(width / 2**30) if isinstance(x, Algebraic) else (x,) for x in point]
        with suppress(Unresolved):
            hull = [[to_fmpq(x) for x in corner] for corner in product(*ranges)]
            yield Peak(to_fraction(patches.on_hull(cell, hull).low), point)
