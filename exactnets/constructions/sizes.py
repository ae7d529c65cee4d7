"""Quick upper bounds on the size of a smooth expression over a box: rigorous, but not sharp."""

import heapq
import math
from collections.abc import Mapping
from fractions import Fraction
from itertools import count
from typing import Any

import flint

from exactnets.analysis.bounding import lower_end
from exactnets.analysis.problem import Problem, undecided_past_limits
from exactnets.core.balls import enclose, midpoint
from exactnets.core.domain import box
from exactnets.core.expr import Expr, Variable
from exactnets.core.precision import working_precision
from exactnets.core.smooth import Smooth
from exactnets.core.tracing import walk_deep
from exactnets.runtime.budget import Budget

SPLITS = 400


@undecided_past_limits()
def size_bound(
    f: Expr, sides: Mapping[Variable, tuple[int, int]], budget: Budget, *, tight: bool = True
) -> Fraction:
    """A bound on |f|. Raises if f is undefined or unbounded somewhere on the box.

    Balls are evaluated on ever smaller boxes, until the bound is within a sixteenth of a value or the
    splits run out. In three variables that is far quicker than the Taylor models of `en.maximize`.
    """
    names, order, reached = f.variables, count(), Fraction(0)
    heap: list[tuple[Any, int, list[Any]]] = []

    @working_precision(53)
    def visit(balls: list[tuple[Fraction, Fraction]]) -> None:
        nonlocal reached
        budget.tick()
        centre = enclose(f, {name: mid for name, (mid, _) in zip(names, balls, strict=True)})
        if _above(centre) < math.inf:
            reached = max(reached, abs(midpoint(centre)))
        # The ends are short dyadic numbers, so floats hold them exactly.
        spread: dict[Variable, Any] = {
            name: flint.arb(float(mid), float(rad)) for name, (mid, rad) in zip(names, balls, strict=True)
        }
        # Among boxes with no bound yet the newest goes first, which soon reaches a singularity.
        heapq.heappush(heap, (-_above(enclose(f, spread)), -next(order), balls))

    visit([(Fraction(sum(sides[name]), 2), Fraction(sides[name][1] - sides[name][0], 2)) for name in names])
    for _ in range(SPLITS):
        high, balls = -heap[0][0], heap[0][2]
        if 16 * high <= 17 * reached or (high < math.inf and not tight) or not balls:
            break
        axis = max(range(len(balls)), key=lambda k: balls[k][1])
        mid, radius = balls[axis]
        if radius < Fraction(1, 2**40):
            if high == math.inf and not _has_roots(f):
                near = ", ".join(
                    f"{name} = {float(at):.6g}" for name, (at, _) in zip(names, balls, strict=True)
                )
                raise ValueError(f"it is undefined or has no bound near {near}")
            break
        heapq.heappop(heap)
        for side in (-1, 1):
            visit([*balls[:axis], (mid + side * radius / 2, radius / 2), *balls[axis + 1 :]])
    if -heap[0][0] < math.inf:
        return Fraction(-heap[0][0])
    # A ball round 0 has no root, even where the argument is never negative. Taylor models cope with that.
    width = reached / 16 or Fraction(1)
    return Fraction(lower_end(Problem([abs(f)], box(dict(sides)), budget), width).value) + width


def _has_roots(f: Expr) -> bool:
    return any(isinstance(node, Smooth) and (node.exponent or 0) > 0 for node in walk_deep([f]))


def _above(value: Any) -> Any:
    if isinstance(value, Fraction):
        return abs(value)
    return midpoint(value.abs_upper()) if value.is_finite() else math.inf
