"""The integral of a polynomial over a polytope: triangulate it, and use Dirichlet's formula on each simplex."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from math import factorial, lcm, prod

from ..cells import Cone, Vector
from ..cells.curves import compose
from ..data import require
from ..logic import MAX_BITS, Poly, degree, is_short


def is_bounded(cone: Cone) -> bool:
    return not cone.lines and all(ray[0] for ray in cone.rays)


def has_interior(cone: Cone) -> bool:
    """A cell is flat exactly when a normal other than zero vanishes on all of it."""
    common = -1
    for mask in cone.tight:
        common &= mask
    return not common or not any(any(normal) for bit, normal in enumerate(cone.normals) if common >> bit & 1)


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


def jacobian(rays: Sequence[Vector], tick: Callable[[], None]) -> Fraction:
    """The volume of a simplex over that of the standard one. Bareiss's elimination divides exactly."""
    rows, last = list(rays), 1
    while rows:
        tick()
        pivot, *top = rows.pop(max(range(len(rows)), key=lambda index: rows[index][0] != 0))
        if not pivot:
            return Fraction(0)
        rows = [[(pivot * b - row[0] * a) // last for a, b in zip(top, row[1:], strict=True)] for row in rows]
        last = pivot
    return Fraction(abs(last), prod(ray[0] for ray in rays))


def moment(powers: Iterable[int], dimension: int) -> Fraction:
    """Dirichlet's integral, over the standard simplex, of a product of powers of barycentric coordinates."""
    listed = list(powers)
    return Fraction(prod(map(factorial, listed)), factorial(sum(listed) + dimension))


def require_short(numbers: Iterable[Fraction | int], poly: Poly) -> None:
    """Before they are raised to its degree, which no tick can interrupt."""
    order = degree(poly)
    require(
        all(is_short(number, order) for number in numbers),
        f"a power of a vertex is past the limit of {MAX_BITS:,} bits",
    )


def integral_over(cone: Cone, poly: Poly, tick: Callable[[], None]) -> Fraction:
    """For a polytope with interior, and a polynomial in its coordinates with integer coefficients."""
    total = Fraction(0)
    for rays in simplices(cone, tick):
        # In barycentric coordinates t, scale * (1, x) is the sum of t_k times these rays.
        scale = lcm(*(ray[0] for ray in rays))
        require_short([scale], poly)
        scaled = [[entry * (scale // ray[0]) for entry in ray] for ray in rays]
        columns: list[Poly] = [
            {(k,): entry for k, entry in enumerate(column) if entry} for column in zip(*scaled, strict=True)
        ]
        terms = compose(poly, columns, tick).items()
        standard = sum(c * moment(Counter(monomial).values(), len(rays) - 1) for monomial, c in terms)
        total += jacobian(rays, tick) * standard / scale ** degree(poly)
    return total
