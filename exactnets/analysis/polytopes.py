"""Exact geometry of cells: vertices, facets, triangulations, and integrals of polynomials."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import cache
from math import factorial, prod
from typing import Any

from flint import fmpq, fmpq_mpoly_ctx, fmpz_mat

from exactnets.checker.cells import Cone, Vector
from exactnets.checker.logic import Poly


def pointed(cone: Cone, tick: Callable[[], None]) -> Iterator[Cone]:
    """Parts without lines that cover the cell."""
    stack = [cone]
    while stack:
        part = stack.pop()
        if part.lines:
            stack += part.halves(part.lines[0], tick)
        else:
            yield part


def is_bounded(cone: Cone) -> bool:
    return not cone.lines and all(ray[0] for ray in cone.rays)


def has_interior(cone: Cone) -> bool:
    """A cell is flat exactly when a normal other than zero vanishes on all of it."""
    common = -1
    for mask in cone.tight:
        common &= mask
    return not common or not any(any(normal) for bit, normal in enumerate(cone.normals) if common >> bit & 1)


def vertex(ray: Vector) -> tuple[Fraction, ...]:
    return tuple(Fraction(entry, ray[0]) for entry in ray[1:])


def facets(cone: Cone, face: frozenset[int]) -> list[frozenset[int]]:
    """The largest proper faces of a face, each given by the positions of its rays."""
    touched = 0
    for index in face:
        touched |= cone.tight[index]
    bits = [bit for bit in range(touched.bit_length()) if touched >> bit & 1]
    proper = {frozenset(index for index in face if cone.tight[index] >> bit & 1) for bit in bits} - {face}
    return sorted((part for part in proper if not any(part < other for other in proper)), key=sorted)


def simplices(cone: Cone, tick: Callable[[], None]) -> Iterator[list[Vector]]:
    """Triangulate a polytope with interior: join a vertex of each face to the facets that miss it."""
    size = len(cone.rays[0])
    stack: list[tuple[list[int], frozenset[int]]] = [([], frozenset(range(len(cone.rays))))]
    while stack:
        tick()
        apexes, face = stack.pop()
        if len(apexes) + len(face) == size:
            yield [cone.rays[index] for index in (*apexes, *face)]
        else:
            apex = min(face)
            stack += [([*apexes, apex], facet) for facet in facets(cone, face) if apex not in facet]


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
        jacobian = fmpq(abs(fmpz_mat([list(ray) for ray in rays]).det()), prod(ray[0] for ray in rays))
        base, *others = ([fmpq(entry, ray[0]) for entry in ray[1:]] for ray in rays)
        chart = [
            sum((gen * (other[axis] - start) for gen, other in zip(gens, others, strict=True)), start)
            for axis, start in enumerate(base)
        ]
        for index, poly in enumerate(polys):
            terms = (poly.compose(*chart) if chart else poly).terms()
            totals[index] += jacobian * sum(c * _moment(powers, dimension) for powers, c in terms)
    return totals


@cache
def _moment(powers: tuple[int, ...], dimension: int) -> Any:
    """Dirichlet's integral of a monomial over the standard simplex."""
    return fmpq(prod(map(factorial, powers)), factorial(sum(powers) + dimension))
