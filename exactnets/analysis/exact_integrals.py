"""Exact integrals of piecewise polynomials: in one variable, or where the curved edges are really planes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from fractions import Fraction
from math import comb
from typing import Any

from flint import fmpq

from exactnets.analysis.polytopes import integrals, lift, pointed
from exactnets.analysis.problem import Cell, Inexact, Problem
from exactnets.analysis.segments import Segment
from exactnets.checker import Rejected
from exactnets.checker.cells import Cone, Curve, stays_above
from exactnets.checker.integrals import has_interior, is_bounded
from exactnets.checker.logic import Poly, degree, negative
from exactnets.core.algebraic import Algebraic, common_field, poly_at, public, to_fraction
from exactnets.core.domain import Domain
from exactnets.core.quantifiers import as_node
from exactnets.core.reals import Tie
from exactnets.core.tracing import Function, reals
from exactnets.prover.algebra import factors, value_at
from exactnets.prover.cell_search import centre, integral
from exactnets.runtime.budget import DEFAULT_TIMEOUT, Budget, running
from exactnets.runtime.tasks import stoppable

_MANY_TERMS = 2000


class Divergent(ValueError):
    def __init__(self) -> None:
        super().__init__(
            "the integral diverges: the integrand is a non-zero polynomial on an unbounded part of the domain; "
            "bound each variable with on=, or name those to integrate with over="
        )


def exact_integral(problem: Problem, power: int = 1) -> Any:
    """The integral of the output to a power: a Fraction or a SymPy number. Raises `Inexact`.

    The power is taken on each cell, where the polynomial is short.
    """
    tick, dimension = problem.budget.tick, len(problem.variables)
    total = fmpq(0)
    terms: dict[Any, Any] = {}
    if any(case.smooth_conditions for case in problem.cases):
        raise Inexact
    pieces = [(case, case.polys()) for case in problem.cases]
    for cell in (cell for case, polys in pieces for cell in case.cells(polys, disjoint=True)):
        ((piece, scale),) = cell.values
        if not piece or not has_interior(cell.cone):
            continue
        if dimension == 1 and cell.curves:
            for term in _along(cell, power, tick):
                # Numbers of one field add up exactly, and often to a rational.
                field = term.root if isinstance(term, Algebraic) else None
                name = field and (str(field.poly), field.index)
                first = terms.get(name, 0)
                terms[name] = first + (
                    Algebraic(first.root, term.poly) if isinstance(first, Algebraic) else term
                )
            continue
        for cone in _straightened(cell.cone, cell.curves, tick):
            if not is_bounded(cone):
                raise Divergent
            is_long = comb(degree(piece) * power + dimension, dimension) > _MANY_TERMS
            total += stoppable(_of_power, piece, scale, power, cone, is_long=is_long)
    return sum(map(public, terms.values()), to_fraction(total))


def integral_at(integrand: Function, captured: Sequence[Any]) -> Any:
    """The value of an integral as a term, given those of what it captured."""
    point = reals(len(integrand.inputs) - len(captured))
    region, f = integrand.apply([*point, *map(as_node, integrand.inputs[len(point) :], captured)])
    domain = Domain(region, dict.fromkeys(point, (None, None)), False)
    with nullcontext(outer) if (outer := running.get()) else Budget(DEFAULT_TIMEOUT) as budget:
        try:
            value = exact_integral(Problem([f], domain, budget))
        except (Inexact, Rejected):
            raise Tie("no exact value of this integral is within reach; try en.integrate") from None
        return common_field([value])(value)


def _of_power(piece: Poly, scale: int, power: int, cone: Cone) -> Any:
    return integrals([lift(piece, len(cone.rays[0]) - 1, scale) ** power], cone, lambda: None)[0]


def _along(cell: Cell, power: int, tick: Callable[[], None]) -> Iterator[Any]:
    ((piece, scale),) = cell.values
    for cone in pointed(cell.cone, tick):
        segment = Segment(cone, cell.curves)
        primitive = ((segment.restrict(piece) / scale) ** power).integral() * abs(segment.path[1][1])
        for a, b in segment.gaps:
            if b is None:
                raise Divergent
            yield from (poly_at(primitive, b), -poly_at(primitive, a))


def _straightened(cone: Cone, curves: Sequence[Curve], tick: Callable[[], None]) -> list[Cone]:
    """Polyhedra that make up the part of the cell where the curves hold, up to a set of measure zero."""
    parts, size = [cone], len(cone.rays[0])
    for word, poly in curves:
        if word == "==":
            return []
        parts = [half for part in parts for half in pointed(part, tick)]
        for factor, multiplicity in factors(poly):
            if multiplicity % 2 == 0:
                continue
            whole: Poly = dict(zip(factor, integral(list(factor.values())), strict=True))
            if degree(whole) == 1:
                normal = [whole.get((axis,) if axis else (), 0) for axis in range(size)]
                parts = [
                    half
                    for part in parts
                    for half in ([part] if part.side(normal) else part.halves(normal, tick))
                ]
            elif not all(
                any(stays_above(part, side, False, tick) for side in (whole, negative(whole)))
                for part in parts
            ):
                raise Inexact
        parts = [part for part in parts if _is_positive(part, poly)]
    return parts


def _is_positive(cone: Cone, poly: Poly) -> bool:
    """The sign of a polynomial that does not change sign on the cell, read at an inner point off its zeros."""
    point, base = centre(cone), 2
    while not (value := value_at(poly, [Fraction(entry, point[0]) for entry in point])):
        # Weights that grow this fast leave the zeros of any polynomial.
        weights = [base ** (degree(poly) + 1) ** index for index in range(len(cone.rays))]
        point = [
            sum(w * entry for w, entry in zip(weights, column, strict=True))
            for column in zip(*cone.rays, strict=True)
        ]
        base += 1
    return bool(value > 0)
