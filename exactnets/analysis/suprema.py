"""Exact suprema of piecewise polynomials: quadratics in several variables, any degree in one."""

import math
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any, NamedTuple

from exactnets.analysis.polytopes import pointed, vertex
from exactnets.analysis.problem import Inexact, Problem
from exactnets.analysis.segments import Segment
from exactnets.checker.cells import Cone, as_matrix, dot, stationary_points, stays_above
from exactnets.checker.integrals import is_bounded
from exactnets.checker.logic import Poly, combine, degree, negative
from exactnets.checker.writing import reach
from exactnets.core import graph
from exactnets.core.algebraic import Algebraic, poly_at
from exactnets.core.claims import Claim, Comparison
from exactnets.core.expr import NonPositiveDivisor
from exactnets.core.reals import Tie
from exactnets.prover.algebra import polys_of, value_at
from exactnets.prover.statement import Point


class Peak(NamedTuple):
    value: Any
    coordinates: Any
    """A point of the domain's closure, or None if the value is infinite."""
    case: Any = None
    """The problem without steps whose output has that value there."""
    inward: Any = None
    """A point of that case, and all between the two lies in it too."""


UNBOUNDED = Peak(math.inf, None)


def exact_supremum(problem: Problem) -> Peak | None:
    """None if the domain is empty. Raises `Inexact` at a cell that is beyond exact methods."""
    best: Peak | None = None
    for case, (poly,) in [(case, case.polys()) for case in problem.cases]:
        best = _highest(case, poly, best)
        if best is UNBOUNDED:
            if case.smooth_conditions:
                inner = Problem(case.outputs, case.domain.with_rational_ends()[1], case.budget)
                if exact_supremum(inner) is not UNBOUNDED:
                    raise Inexact
            return best
    if best and not all(
        _holds_around(claim, problem.point(best.coordinates)) for claim in best.case.smooth_conditions
    ):
        raise Inexact
    return best


def _holds_around(claim: Claim, point: Point) -> bool:
    """If so, it makes no difference near the point that the cells leave the claim out."""
    with suppress(Tie, NonPositiveDivisor):
        gaps = [c.gap() for c in graph.walk([claim]) if isinstance(c, Comparison)]
        holds, *values = graph.evaluate([claim, *gaps], point)
        return bool(holds) and not any(value == 0 for value in values)
    return False


def _highest(problem: Problem, poly: Poly, best: Peak | None) -> Peak | None:
    tick, ignore_curves = problem.budget.tick, _is_maximum_of_branches(problem, poly)
    for cell in problem.cells([poly]):
        ((piece, scale),) = cell.values
        for cone in pointed(cell.cone, tick):
            if best and _is_at_most(cone, piece, scale, best.value, tick):
                continue
            if degree(piece) <= 2 and (ignore_curves or not cell.curves):
                peaks = [_quadratic_peak(cone, piece, scale, tick)]
            elif len(cone.rays) <= 2:
                segment = Segment(cone, cell.curves)
                along = segment.restrict(piece) / scale
                peaks = [Peak(poly_at(along, s), segment.coordinates(s)) for s in segment.candidates(along)]
                peaks = [UNBOUNDED] if segment.rises_forever(along) else peaks
            else:
                raise Inexact
            for peak in peaks:
                if peak is UNBOUNDED:
                    return peak
                best = peak._replace(case=problem) if best is None or peak.value > best.value else best
    return best


def _is_at_most(cone: Cone, piece: Poly, scale: int, value: Any, tick: Any) -> bool:
    floor = value.interval()[0] if isinstance(value, Algebraic) else value
    return stays_above(
        cone, combine([(floor.numerator * scale, {(): 1}), (-floor.denominator, piece)]), False, tick
    )


def _quadratic_peak(cone: Cone, piece: Poly, scale: int, tick: Any) -> Peak:
    """A quadratic that is bounded above on a polyhedron attains its supremum (Frank and Wolfe, 1956),
    and so does at a vertex or at the stationary point of a face on which it is strictly concave."""

    def candidates() -> Iterator[Any]:
        yield from corners
        if degree(piece) == 2:
            ordered = cone._replace(rays=[cone.rays[i] for i in order], tight=[cone.tight[i] for i in order])
            form, seeds = as_matrix(negative(piece), len(corners[0])), set(ordered.tight[: len(corners)])
            points = stationary_points(ordered, form, [1], seeds, tick)
            yield from (point for point in points if all(dot(normal, point) >= 0 for normal in cone.normals))

    # Vertices go first, so that each face is measured from one.
    order = sorted(range(len(cone.rays)), key=lambda index: not cone.rays[index][0])
    corners = [ray for ray in cone.rays if ray[0]]
    points = [vertex(ray) for ray in candidates()]
    peak = max(
        (Peak(Fraction(value_at(piece, (1, *point))) / scale, point) for point in points),
        key=lambda p: p.value,
    )
    return peak if is_bounded(cone) or _is_at_most(cone, piece, scale, peak.value, tick) else UNBOUNDED


def _is_maximum_of_branches(problem: Problem, poly: Poly) -> bool:
    """Whether each ReLU of a curved argument only ever adds, as in an absolute value.

    The function is then the largest of its branches, so each may be maximised without regard to its curve.
    """
    atoms, conditions = problem.atoms, polys_of([problem.condition])
    curved: set[int] = set()
    for atom in sorted(reach(atoms, [poly, *conditions])):
        z = atoms.arguments[atom]
        if degree(z) > 1 or any(curved.intersection(monomial) for monomial in z):
            curved.add(atom)
    if any(degree(condition) > 1 for condition in conditions) or curved & reach(atoms, conditions):
        return False
    return all(
        len(monomial) == 1 and coefficient > 0
        for reader in [poly, *(atoms.arguments[atom] for atom in curved)]
        for monomial, coefficient in reader.items()
        if curved.intersection(monomial)
    )
