"""The sign of a quadratic form on a cone without lines, decided exactly.

Slice the cone to a polytope. A minimiser inside a face is a stationary point of that face. If the form
is not positive definite along the face, it is constant along a line through the minimiser, which ends
in smaller faces. So all minimisers are sums of the stationary points of positive definite faces,
the vertices among them.
"""

from collections.abc import Callable, Iterator, Sequence
from operator import mul

from .cones import Cone, Vector, blend, dot

Matrix = Sequence[Vector]


def image(form: Matrix, y: Vector) -> Vector:
    return [sum(map(mul, row, y)) for row in form]


def low_point(cone: Cone, form: Matrix, or_zero: bool, tick: Callable[[], None]) -> Vector | None:
    """A point of the cone where the form is negative; failing that, if `or_zero`, a zero in the cell."""
    zeros, seeds = [], set()
    for index, ray in enumerate(cone.rays):
        pushed = image(form, ray)
        value = dot(pushed, ray)
        if value < 0:
            return ray
        if value == 0:
            zeros.append(ray)
        # A face on which all these products are non-negative has no lows or zeros but sums of zero rays.
        for other in range(index):
            if sum(map(mul, pushed, cone.rays[other])) < 0:
                seeds.add(cone.tight[index] & cone.tight[other])
    if seeds:
        # The normals sum to a function that is positive on every ray; it defines the slice.
        slicer = [1] if all(ray[0] for ray in cone.rays) else list(map(sum, zip(*cone.normals, strict=True)))
        for point in stationary_points(cone, form, slicer, seeds, tick):
            value = dot(image(form, point), point)
            if (value < 0 or (or_zero and value == 0)) and all(dot(n, point) >= 0 for n in cone.normals):
                if value < 0:
                    return point
                zeros.append(point)
    return _zero_in_cell(cone, form, zeros, tick) if or_zero else None


def stationary_points(
    cone: Cone, form: Matrix, slicer: Vector, seeds: set[int], tick: Callable[[], None]
) -> Iterator[Vector]:
    """The minimiser on the span of each positive definite face that contains one of the `seeds`.

    A face is given by the normals that vanish on it. Faces within a positive definite one are so too.
    """
    faces, seen = list(seeds), set(seeds)
    for face in faces:
        tick()
        rays = [ray for ray, mask in zip(cone.rays, cone.tight, strict=True) if mask & face == face]
        point = _minimiser(form, rays, slicer)
        if point is not None:
            yield point
            larger = {face & mask for mask in cone.tight} - seen
            seen |= larger
            faces += larger


def _minimiser(form: Matrix, rays: list[Vector], slicer: Vector) -> Vector | None:
    """Descend along directions within the slice, made conjugate by Gram-Schmidt."""
    point = base = rays[0]
    conjugate: list[tuple[Vector, Vector, int]] = []
    height = dot(slicer, base)
    for ray in rays[1:]:
        direction = blend(height, ray, -dot(slicer, ray), base)
        for earlier, pushed, curvature in conjugate:
            direction = blend(curvature, direction, -dot(pushed, direction), earlier)
        if any(direction):
            pushed = image(form, direction)
            curvature = dot(pushed, direction)
            if curvature <= 0:
                return None
            conjugate.append((direction, pushed, curvature))
            point = blend(curvature, point, -dot(pushed, point), direction)
    return point


def _zero_in_cell(cone: Cone, form: Matrix, zeros: list[Vector], tick: Callable[[], None]) -> Vector | None:
    """The form is non-negative, so a sum of zeros is a zero exactly when they are pairwise orthogonal.

    Look for such a sum on which every strict normal is positive.
    """
    strict = [normal for bit, normal in enumerate(cone.normals) if cone.strict >> bit & 1]
    sums: list[tuple[Vector, list[Vector]]] = [([0] * len(form), zeros)]
    while sums:
        tick()
        total, allowed = sums.pop()
        unmet = next((normal for normal in strict if dot(normal, total) == 0), None)
        if unmet is None:
            return total
        for zero in allowed:
            if dot(unmet, zero):
                pushed = image(form, zero)
                sums.append(
                    (blend(1, total, 1, zero), [other for other in allowed if dot(pushed, other) == 0])
                )
    return None
