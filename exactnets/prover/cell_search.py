"""The search behind the `cells` rule: counterexamples in a cell, and cuts for cells that resist."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import combinations, pairwise
from math import comb, lcm
from typing import Any

from flint import fmpq_poly

from exactnets.checker import write_ratio
from exactnets.checker.cells import (
    MAX_BERNSTEIN_TERMS,
    Cone,
    Curve,
    Vector,
    Walk,
    across_lines,
    as_matrix,
    blend,
    dot,
    is_void,
    low_point,
    on_segment,
)
from exactnets.checker.logic import Atoms, Formula, Poly, degree, has_sign, negative
from exactnets.checker.writing import reach
from exactnets.core.algebraic import between, real_roots, to_fmpq
from exactnets.prover.algebra import atoms_of, factors, polys_of, value_at
from exactnets.prover.outcomes import GaveUp, Why
from exactnets.prover.steps import Proof, node
from exactnets.runtime.budget import STEP, Tick

Offer = Callable[[dict[int, Any]], None]
"""Takes values of atoms that may be a counterexample, and raises if they are."""

PAST_REACH = GaveUp(
    Why.OPEN,
    "on some piece the claim is a polynomial problem past exact reach (several variables with degree "
    "above 2 or several curved conditions, and no slack); allow some slack, or pass a lemma with using=",
)
MAX_CUTS = 20_000
MAX_DEPTH = 160
_QUICK_CUTS, _HUNTING_CUTS = 200, 40


@dataclass
class _Part:
    cone: Cone
    depth: int
    cut: Vector | None = None
    halves: list[_Part] = field(default_factory=list)


def by_cells(
    atoms: Atoms,
    facts: Sequence[Formula],
    offer: Offer,
    tick: Tick,
    *,
    opaque: bool = False,
    patient: bool,
) -> Proof | GaveUp:
    """A `cells` step, unless some cell stays open.

    A patient search cuts each cell many times, and after a failure searches the rest for a counterexample.
    """
    walk = Walk(atoms, facts, tick, sorted(atoms_of(polys_of(facts))) if opaque else None)

    def offer_point(point: Sequence[Any]) -> None:
        offer(dict(zip(walk.circuit.coordinates, point, strict=True)))

    trees: list[list[Any]] = []
    closed, max_cuts = True, MAX_CUTS if patient else _QUICK_CUTS
    for cell in walk.cells():
        found = _subdivide(cell.cone, cell.curves, offer_point, tick, max_cuts if closed else _HUNTING_CUTS)
        closed = closed and found is not None
        trees += [found] if found else []
        if not closed and not patient:
            break
    return node(["cells", list(facts), walk.circuit.coordinates, tuple(trees)]) if closed else PAST_REACH


def by_plain_cells(atoms: Atoms, facts: Sequence[Formula]) -> Proof:
    """A `cells` step without cuts, which no search has tried."""
    axes = [atom for atom in sorted(reach(atoms, polys_of(facts))) if atoms.kinds[atom] != "relu"]
    return node(["cells", list(facts), axes, []])


def _subdivide(
    cone: Cone,
    curves: Sequence[Curve],
    offer: Callable[[Sequence[Any]], None],
    tick: Tick,
    most: int,
) -> list[Any] | None:
    """Breadth first, so that one hard corner does not hide a counterexample elsewhere."""
    root, allowed = _Part(cone, 0), most
    queue = deque([root])
    while queue:
        tick(20 * STEP if curves else STEP)
        part = queue.popleft()
        cone = part.cone
        tick(sum(_bernstein_work(cone, poly) for _, poly in curves))
        if curves and cone.lines:
            normal = part.cut = across_lines(cone)
        elif cone.is_empty() or (curves and is_void(cone, curves, tick)):
            continue
        else:
            for point in points_meeting(cone, curves, tick, chords=part.depth < 3 or most % 16 == 0):
                offer(point)
                return None
            most -= 1
            if most < 0 or part.depth >= MAX_DEPTH or len(cone.rays) < 2:
                return None
            normal = part.cut = cut_for(cone, curves, part.depth)
        part.halves = [_Part(half, part.depth + 1) for half in cone.halves(normal, tick)]
        queue += part.halves
    # The checker halves along lines by itself, so only further cuts make a tree.
    cuts, stack = [], [root] if most < allowed else []
    while stack:
        part = stack.pop()
        cuts.append(None if part.cut is None else [write_ratio(entry) for entry in part.cut])
        stack += part.halves
    return cuts


def _bernstein_work(cone: Cone, poly: Poly) -> int:
    terms = comb(len(cone.rays) + degree(poly) - 1, degree(poly)) if degree(poly) > 2 else 0
    return 2 * len(poly) * terms if terms <= MAX_BERNSTEIN_TERMS else 0


def bisector(cone: Cone) -> Vector:
    """A plane through the middle of the cone's widest extent, at a short dyadic number if it is bounded."""
    size = len(cone.rays[0])
    if all(ray[0] for ray in cone.rays):
        columns = [[Fraction(ray[axis], ray[0]) for ray in cone.rays] for axis in range(size)]
        axis = max(range(1, size), key=lambda axis: max(columns[axis]) - min(columns[axis]))
        low, high = min(columns[axis]), max(columns[axis])
        middle = between((5 * low + 3 * high) / 8, (3 * low + 5 * high) / 8)
        return [-middle.numerator] + [middle.denominator * (other == axis) for other in range(1, size)]
    units = [[Fraction(entry, max(map(abs, ray))) for entry in ray] for ray in cone.rays]
    a, b = max(combinations(units, 2), key=lambda pair: sum(abs(x - y) for x, y in zip(*pair, strict=True)))
    i, j = max(combinations(range(size), 2), key=lambda ij: abs(a[ij[0]] * b[ij[1]] - a[ij[1]] * b[ij[0]]))
    return integral(
        [a[j] + b[j] if axis == i else -a[i] - b[i] if axis == j else Fraction(0) for axis in range(size)]
    )


def integral(vector: Sequence[Any]) -> Vector:
    """A positive multiple with integer entries."""
    scale = lcm(*(int(entry.denominator) for entry in vector))
    return [int((entry * scale).numerator) for entry in vector]


def cut_for(cone: Cone, curves: Sequence[Curve], depth: int) -> Vector:
    """Bernstein coefficients cannot see past a zero inside a cell, so the first cuts follow linear factors."""
    planes = (plane for _, poly in curves for plane in linear_factors(poly, len(cone.rays[0])))
    return (depth < 4 and next((plane for plane in planes if not cone.side(plane)), None)) or bisector(cone)


def linear_factors(poly: Poly, size: int) -> list[Vector]:
    """As normals with so many entries."""
    flat = [factor for factor, _ in factors(poly) if degree(factor) == 1]
    return [integral([factor.get((axis,) if axis else (), 0) for axis in range(size)]) for factor in flat]


def points_meeting(
    cone: Cone, curves: Sequence[Curve], tick: Tick, *, chords: bool = True
) -> Iterator[list[Any]]:
    """Some points of the cell that meet the curves. None is missed on a segment or for one quadratic."""
    strict = [normal for bit, normal in enumerate(cone.normals) if cone.strict >> bit & 1]
    work = 5 * len(cone.rays[0]) + 4 * sum(len(poly) for _, poly in curves)
    for ray in _candidates(cone, curves, tick, chords):
        tick(work if isinstance(ray[0], int) else 4 * work)
        if all(value_at({(axis,): c for axis, c in enumerate(normal)}, ray) > 0 for normal in strict):
            point = [entry / (Fraction(ray[0]) if isinstance(ray[0], int) else ray[0]) for entry in ray]
            if all(has_sign(word, value_at(poly, point)) for word, poly in curves):
                yield point[1:]


def centre(cone: Cone) -> Vector:
    """A point in the relative interior."""
    return [sum(column) for column in zip(*cone.rays, strict=True)]


def _candidates(cone: Cone, curves: Sequence[Curve], tick: Tick, chords: bool) -> Iterator[Sequence[Any]]:
    middle = centre(cone)
    yield from cone.rays
    yield middle
    for word, poly in curves:
        if degree(poly) == 2:
            form = as_matrix(negative(poly), len(middle))
            low = low_point(cone, form, word != ">", tick)
            if low is not None:
                yield low
                # It may lie on an excluded face; step inside, ever less, until the form is negative again.
                for bits in (1 << power for power in range(16)):
                    inside = blend(1 << bits, low, 1, middle)
                    yield inside
                    if dot(inside, [dot(row, inside) for row in form]) < 0 and bits > 8:
                        break
                    if dot(low, [dot(row, low) for row in form]) == 0:
                        break
    if curves and len(cone.rays) == 2:
        yield from _along(cone, curves)
    elif chords and (any(word == "==" for word, _ in curves) or len(curves) > 1):
        # Few points lie on a curve or between two, so solve for them along some chords.
        for pair in [*((middle, ray) for ray in cone.rays), *combinations(cone.rays, 2)][:12]:
            tick(20 * STEP)
            yield from _along(cone._replace(rays=list(pair)), curves)


def _along(cone: Cone, curves: Sequence[Curve]) -> Iterator[list[Any]]:
    """One point for each sign pattern of the curves between two rays, the rational ones first."""
    product = fmpq_poly([1])
    for _, dense in on_segment(cone, curves):
        product *= fmpq_poly([to_fmpq(c) for c in reversed(dense)] or [1])
    roots = [root for root in real_roots(product) if 0 < root < 1]
    for s in [*(between(a, b) for a, b in pairwise([0, *roots, 1])), *roots]:
        yield [s * (b - a) + a for a, b in zip(*cone.rays, strict=True)]
