"""The vertices of cells, and the checker's integrals over them with FLINT's faster polynomials."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import cache
from typing import Any

from flint import fmpq, fmpq_mpoly_ctx

from exactnets.checker.cells import Cone, Vector
from exactnets.checker.integrals import jacobian, moment, simplices
from exactnets.checker.logic import Poly
from exactnets.core.algebraic import to_fmpq


def pointed(cone: Cone, tick: Callable[[], None]) -> Iterator[Cone]:
    """Parts without lines that cover the cell."""
    stack = [cone]
    while stack:
        part = stack.pop()
        if part.lines:
            stack += part.halves(part.lines[0], tick)
        else:
            yield part


def vertex(ray: Vector) -> tuple[Fraction, ...]:
    return tuple(Fraction(entry, ray[0]) for entry in ray[1:])


@cache
def ring(dimension: int) -> Any:
    return fmpq_mpoly_ctx.get(("y", max(dimension, 1)), "lex")


def lift(poly: Poly, dimension: int, scale: int = 1) -> Any:
    """A polynomial in the coordinates, divided by `scale`, in flint's form."""
    axes = range(1, max(dimension, 1) + 1)
    return ring(dimension).from_dict({tuple(map(m.count, axes)): fmpq(c, scale) for m, c in poly.items()})


def integrals(polys: Sequence[Any], cone: Cone, tick: Callable[[], None]) -> list[Any]:
    """The integral of each flint polynomial over a polytope with interior."""
    dimension = len(cone.rays[0]) - 1
    totals = [fmpq(0)] * len(polys)
    gens = ring(dimension).gens()
    for rays in simplices(cone, tick):
        volume = to_fmpq(jacobian(rays, tick))
        base, *others = ([fmpq(entry, ray[0]) for entry in ray[1:]] for ray in rays)
        chart = [
            sum((gen * (other[axis] - start) for gen, other in zip(gens, others, strict=True)), start)
            for axis, start in enumerate(base)
        ]
        for index, poly in enumerate(polys):
            terms = (poly.compose(*chart) if chart else poly).terms()
            totals[index] += volume * sum(c * _moment(powers, dimension) for powers, c in terms)
    return totals


@cache
def _moment(powers: tuple[int, ...], dimension: int) -> Any:
    return to_fmpq(moment(map(int, powers), dimension))
