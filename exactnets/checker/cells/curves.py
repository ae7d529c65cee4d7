"""Tests that polynomial sign conditions cannot all hold on a cell. None of them ever errs towards "empty"."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import chain
from math import comb

from ..logic import Poly, combine, degree, multiply, negative
from . import sturm
from .cones import Cone, Vector, blend
from .quadratics import Matrix, low_point

Curve = tuple[str, Poly]
"""`poly word 0`, for >=, > or ==. The coefficients are integers, and the atoms are coordinates from 1 up."""

MAX_BERNSTEIN_TERMS = 50_000
_TERMS_PER_TICK = 12


def closes(
    cone: Cone, curves: Sequence[Curve], tick: Callable[[], None], tree: Sequence[Vector | None] = ()
) -> bool:
    """True only if no point of the cell meets the curves.

    The tree lists, depth first, a plane to halve each part by, or None to leave it. The side below a plane goes first.
    """
    parts, cuts = [(cone, True)], iter(tree)
    while parts:
        tick()
        part, is_listed = parts.pop()
        if is_listed and (normal := next(cuts, None)):
            parts += [(half, True) for half in part.halves(normal, tick)]
        elif curves and part.lines:
            parts += [(half, False) for half in part.halves(across_lines(part), tick)]
        elif not (part.is_empty() or (curves and is_void(part, curves, tick))):
            return False
    return True


def flattened(
    cell: Cone, curves: Sequence[Curve], tick: Callable[[], None]
) -> tuple[Cone, list[Curve]] | None:
    """The same points, by curves of the least degree that the cell's equations allow. None if there are none.

    Where a ReLU's argument is 0 on a whole cell, the order of the walk decides which polynomial stands for it.
    """
    planes = [
        normal for bit, normal in enumerate(cell.normals) if all(mask >> bit & 1 for mask in cell.tight)
    ]
    reduced, monomials = list(curves), [(), *((axis,) for axis in range(1, len(cell.normals[0])))]
    while planes:
        plane = planes.pop()
        if axis := max((index for index, entry in enumerate(plane) if entry), default=0):
            # On the plane these are the coordinates times scale > 0, so each polynomial keeps its sign.
            scale, plane = abs(plane[axis]), plane if plane[axis] > 0 else [-entry for entry in plane]
            scaled: list[Poly] = [{monomial: scale} for monomial in monomials]
            scaled[axis] = {monomials[index]: -plane[index] for index in range(axis) if plane[index]}
            reduced = [(word, compose(poly, scaled, tick)) for word, poly in reduced]
            planes = [blend(scale, other, -other[axis], plane) for other in planes]
    for index, (word, poly) in enumerate(reduced):
        if degree(poly) <= 1:
            part = cell.where([poly.get(monomial, 0) for monomial in monomials], word, tick)
            return part and flattened(part, reduced[:index] + reduced[index + 1 :], tick)
    return cell, reduced


def across_lines(cone: Cone) -> Vector:
    """The plane where a coordinate is 0, for the first that changes along a line of the cone."""
    axis = min(index for line in cone.lines for index, entry in enumerate(line) if entry)
    return [int(index == axis) for index in range(len(cone.lines[0]))]


def is_void(cone: Cone, curves: Sequence[Curve], tick: Callable[[], None]) -> bool:
    """True only if no point of the cell, which has no lines, meets all the conditions."""
    for word, poly in reversed(curves):
        for side in (negative(poly), poly) if word == "==" else (negative(poly),):
            if stays_above(cone, side, word != ">", tick):
                return True
    if len(cone.rays) > 2 or (len(curves) == 1 and degree(curves[0][1]) == 2 and curves[0][0] != "=="):
        return False
    return not sturm.can_hold(on_segment(cone, curves), tick)


def stays_above(cone: Cone, poly: Poly, strictly: bool, tick: Callable[[], None]) -> bool:
    """True only if poly >= 0, or poly > 0, on the cell. Exact up to degree 2."""
    order = degree(poly)
    if order <= 2:
        return low_point(cone, as_matrix(poly, len(cone.rays[0])), strictly, tick) is None
    if comb(len(cone.rays) + order - 1, order) > MAX_BERNSTEIN_TERMS:
        return False
    # Bernstein: the points are the sums of rays with weights >= 0. As a polynomial in those weights...
    expansion = compose(poly, [_linear(column) for column in zip(*cone.rays, strict=True)], tick)
    if any(coefficient < 0 for coefficient in expansion.values()):
        return False
    # ...it is positive wherever a ray with a positive pure power has weight. A point of the cell gives
    # weight to such a ray if all the other rays lie on one excluded face.
    excluded = cone.strict
    for index, mask in enumerate(cone.tight):
        if (index,) * order not in expansion:
            excluded &= mask
    return not strictly or excluded != 0


def as_matrix(poly: Poly, size: int) -> Matrix:
    """The symmetric M with y . M y = 2 poly(x) at y = (1, x)."""
    matrix = [[0] * size for _ in range(size)]
    for monomial, coefficient in poly.items():
        i, j = (0, 0, *monomial)[-2:]
        matrix[i][j] += coefficient
        matrix[j][i] += coefficient
    return matrix


def compose(poly: Poly, coordinates: Sequence[Poly], tick: Callable[[], None]) -> Poly:
    """The polynomial, made homogeneous with coordinate 0, at coordinates that are polynomials."""
    order = degree(poly)
    powers: dict[tuple[int, ...], Poly] = {(): {(): 1}}
    terms = []
    for monomial, coefficient in poly.items():
        full = (0,) * (order - len(monomial)) + monomial
        for end in range(1, order + 1):
            if full[:end] not in powers:
                left, right = powers[full[: end - 1]], coordinates[full[end - 1]]
                for _ in range(1 + len(left) * len(right) // _TERMS_PER_TICK):
                    tick()
                powers[full[:end]] = multiply(left, right)
        terms.append((coefficient, powers[full]))
    return combine(terms)


def on_segment(cone: Cone, curves: Sequence[Curve]) -> list[tuple[str, sturm.Dense]]:
    """The conditions, and the strict normals, along (1 - s) first ray + s last ray."""
    first, last = cone.rays[0], cone.rays[-1]
    path = [combine([(a, {(): 1}), (b - a, {(0,): 1})]) for a, b in zip(first, last, strict=True)]
    strict = [
        (">", combine(zip(normal, path, strict=True)))
        for bit, normal in enumerate(cone.normals)
        if cone.strict >> bit & 1
    ]
    return [
        (word, [Fraction(poly.get((0,) * power, 0)) for power in range(degree(poly), -1, -1)] if poly else [])
        for word, poly in chain(((word, compose(poly, path, lambda: None)) for word, poly in curves), strict)
    ]


def _linear(coefficients: Vector) -> Poly:
    return {(index,): coefficient for index, coefficient in enumerate(coefficients) if coefficient}
