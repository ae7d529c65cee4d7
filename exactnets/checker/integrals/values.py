"""The integral of a piecewise polynomial, cell by cell.

Once the parts of each "or" exclude one another, two cells of the walk meet only within a plane, and the cells cover
the region. Planes, flat cells and the zeros of a curve, which is never the zero polynomial, have no volume.
"""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from math import prod

from ..cells import Cone, Curve, Vector, Walk, closes
from ..data import require
from ..logic import Atoms, Formula, Poly, join, negative
from ..logic.formulas import MAX_SIZE
from .polytopes import has_interior, integral_over, is_bounded, require_short

Planes = Callable[[Sequence[Curve]], Iterable[Vector]]
"""Where a cell with these curves may be cut. Any answer is sound."""


def disjoint(formula: Formula, tick: Callable[[], None]) -> Formula:
    """The same condition, in which no two parts of an "or" hold together."""
    if formula.is_sign:
        return formula
    parts, misses, size = list[Formula](), list[Formula](), 0
    for part in formula.parts:
        tick()
        parts.append(join("and", [disjoint(part, tick), *misses]))
        # It grows with the square of the number of parts, so the limit cannot wait for the last.
        size += parts[-1].size
        require(
            size <= MAX_SIZE, f"a region, made disjoint, is past the limit of {MAX_SIZE:,} parts and terms"
        )
        if formula.word == "or" and len(parts) < len(formula.parts):
            misses.append(disjoint(part.negated(), tick))
    return join(formula.word, parts)


def enclose(
    atoms: Atoms,
    axes: Sequence[Poly],
    region: Formula,
    integrand: Poly,
    tick: Callable[[], None],
    planes: Planes = lambda curves: (),
) -> tuple[Fraction, Fraction]:
    """Ends between which the integral over the variables `axes` lies. It rejects one that may not exist.

    They are equal if the planes leave no part that a curve runs through.
    """
    walk = Walk(atoms, disjoint(region, tick).conjuncts(), tick, targets=[integrand, *axes])
    circuit, slot = walk.circuit, walk.targets[0]
    require(
        list(map(atoms.poly, circuit.coordinates)) == list(axes),
        "an integrand or a region is not piecewise polynomial in the integral's own variables alone",
    )
    total = error = Fraction(0)
    for cell in walk.cells():
        piece = circuit.poly(walk.value(cell, slot))
        if not piece or not has_interior(cell.cone) or any(word == "==" for word, _ in cell.curves):
            continue
        parts, curves = [cell.cone], [(">", poly) for _, poly in cell.curves]
        while parts:
            part = parts.pop()
            is_inside = all(closes(part, [(">", negative(poly))], tick) for _, poly in curves)
            if not is_inside and closes(part, curves, tick):
                continue
            if not is_inside and (cut := next((p for p in planes(curves) if not part.side(p)), None)):
                parts += part.halves(cut, tick)
                continue
            require(is_bounded(part), "an integral may diverge: its integrand is not seen to vanish far out")
            if is_inside:
                total += integral_over(part, piece, tick)
            else:
                error += _largest(part, piece) * integral_over(part, {(): 1}, tick)
    return (total - error) / circuit.scales[slot], (total + error) / circuit.scales[slot]


def _largest(cone: Cone, poly: Poly) -> Fraction:
    """A bound on |poly| over a polytope."""
    reach = [max(abs(Fraction(ray[axis], ray[0])) for ray in cone.rays) for axis in range(len(cone.rays[0]))]
    require_short(reach, poly)
    return Fraction(sum(abs(c) * prod(reach[axis] for axis in monomial) for monomial, c in poly.items()))
