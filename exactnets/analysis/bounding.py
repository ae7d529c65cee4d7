"""Rigorous enclosures of a supremum on a bounded domain, by branch and bound."""

import heapq
import math
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cache
from itertools import count, product
from typing import Any

from exactnets.analysis.extents import is_soon_proved
from exactnets.analysis.patches import Patches, Singular, halves, patches_of, place_of, precision_for
from exactnets.analysis.poles import is_defined
from exactnets.analysis.polytopes import vertex
from exactnets.analysis.problem import Cell, Inexact, Problem
from exactnets.analysis.suprema import Peak
from exactnets.analysis.taylor import Unresolved
from exactnets.checker.cells import Cone, closes
from exactnets.checker.integrals import is_bounded
from exactnets.core import graph
from exactnets.core.algebraic import Algebraic, to_fmpq, to_fraction
from exactnets.core.claims import all_of, any_of
from exactnets.core.expr import NonPositiveDivisor
from exactnets.core.reals import Tie
from exactnets.prover.cell_search import points_meeting
from exactnets.runtime.budget import Undecided

_DOUBTFUL_HALVINGS, _MOST_SLIVERS = 30, 8


class OnTheEdge(Undecided):
    """The function is higher on a sliver than anywhere else, and the sliver may hold no point of its case."""

    def __init__(self, peak: Peak, high: Fraction, near: str) -> None:
        super().__init__(f"enclosures cannot tell which side of a jump or an end counts near {near}")
        self.peak, self.high = peak, high


def lower_end(problem: Problem, width: Fraction) -> Peak:
    """A value that the function reaches, with the supremum at most `width` above it.

    Raises `Inexact` if a cell is unbounded.
    """
    best, order = Peak(-math.inf, None), count()
    heap: list[tuple[Any, int, int, Patches, Cell, Cone, Any]] = []
    tiny = _DOUBTFUL_HALVINGS * len(problem.variables)
    is_total, aside, slivers = cache(is_defined), list[tuple[Fraction, str]](), 0

    def visit(patches: Patches, cell: Cell, cone: Cone, depth: int) -> None:
        nonlocal best
        highs: list[Any] = []
        doubtful: Any = -math.inf
        try:
            for part in patches.parts(cell, cone):
                highs.append(to_fraction(part.model.high))
                doubtful = doubtful if part.is_clear else max(doubtful, to_fraction(part.model.low))
                if highs[-1] > best.value:
                    for peak in _peaks(patches, cell, part, width):
                        best = peak if peak.value > best.value else best
        except Unresolved:
            highs.append(patches.high_beside_pole(cell, cone) if is_total(patches.problem) else math.inf)
        if highs and max(highs) > best.value + width:
            # Among patches with no bound yet the deepest goes first, which soon reaches a true singularity.
            # A tiny one with a bound goes last among its equals, since it may only touch its case.
            is_late = problem.has_steps and depth > tiny and max(highs) < math.inf
            turn = next(order) if is_late else -next(order)
            heapq.heappush(heap, (-max(highs), turn, depth, patches, cell, cone, doubtful))

    with precision_for(width):
        for patches in patches_of(problem, cut_kinks=False):
            for cell in patches.cells():
                if problem.has_steps and cell.curves and closes(cell.cone, cell.curves, problem.budget.tick):
                    continue
                if not is_bounded(cell.cone):
                    raise Inexact
                if problem.has_steps:
                    best = max([best, *_at_vertices(patches, cell)], key=lambda peak: peak.value)
                visit(patches, cell, cell.cone, 0)
        while heap and -heap[0][0] > best.value + width:
            priority, _, depth, patches, cell, cone, doubtful = heapq.heappop(heap)
            is_small = depth > tiny or len(cone.rays) < 2
            if is_small and doubtful > best.value + width and priority > -math.inf:
                if not _misses(patches.problem, cone):
                    aside.append((-priority, place_of(problem, cone)))
                if (slivers := slivers + 1) < _MOST_SLIVERS:
                    continue
                aside.append((-priority, place_of(problem, cone)))
                break
            try:
                parts = halves(problem, cone, depth, priority > -math.inf)
            except Singular as singular:
                if not is_total(patches.problem):
                    raise
                raise Undecided(f"no bound was found near {singular.near}, where there may be none") from None
            for half in parts:
                visit(patches, cell, half, depth + 1)
    if aside and max(aside)[0] > best.value + width:
        raise OnTheEdge(best, *max(aside))
    return best


def _at_vertices(patches: Patches, cell: Cell) -> Iterator[Peak]:
    """A case may hold a vertex and nothing near it, as where a disc just reaches the corner of a box."""
    case = patches.problem
    for point in map(vertex, cell.cone.rays) if cell.curves or case.smooth_conditions else ():
        with suppress(Unresolved, Tie, NonPositiveDivisor):
            if graph.evaluate([case.domain.condition], case.point(point))[0]:
                yield Peak(to_fraction(patches.on_hull(cell, [list(map(to_fmpq, point))]).low), point, case)


def _misses(case: Problem, cone: Cone) -> bool:
    """Whether the prover finds no point of the case in the patch. Its laws know that sin x <= 0 just below 2 pi."""
    sides = zip(case.variables, zip(*map(vertex, cone.rays), strict=True), strict=True)
    walls = all_of([(name >= min(ends)) & (name <= max(ends)) for name, ends in sides])
    return is_soon_proved(any_of([]), case.domain.where(walls), case.budget)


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
    elif part.is_clear and (len(part.cone.rays) <= 2 or any(word == "==" for word, _ in cell.curves)):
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
            yield Peak(to_fraction(patches.on_hull(cell, hull).low), point, patches.problem, points[-1])
