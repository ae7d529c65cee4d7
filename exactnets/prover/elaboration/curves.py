"""Polynomial conditions that no point of a region meets: which argument shows it, and where to cut if none does."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from exactnets.checker.cells import Vector, across_lines, closes, stays_above
from exactnets.checker.logic import Formula, combine, degree, negative
from exactnets.prover.algebra import atoms_of, polys_of
from exactnets.prover.cell_search import MAX_DEPTH, cut_for, points_meeting
from exactnets.prover.derivation import ONE
from exactnets.prover.elaboration.bernstein import by_bernstein
from exactnets.prover.elaboration.limits import Stuck
from exactnets.prover.elaboration.products import by_products
from exactnets.prover.elaboration.quadratics import by_quadratic
from exactnets.prover.elaboration.regions import Region
from exactnets.prover.elaboration.scopes import SATISFIED, Scope, contradiction, scaled, substituted, summed
from exactnets.prover.elaboration.segments import by_roots
from exactnets.prover.steps import Proof
from exactnets.runtime.budget import Tick


def by_curves(region: Region, curves: Sequence[Formula], trees: Sequence[Sequence[Vector | None]]) -> Proof:
    """If the region needs cuts and one of the trees has them, it is followed."""
    cone, conditions = region.cone, list(map(region.curve, curves))
    if trees and curves and not closes(cone, conditions, region.tick):
        if proof := by_products(region, curves):
            return proof
        for tree in trees:
            if closes(cone, conditions, region.tick, tree):
                return _along(_nested(iter(tree)), curves, region)
    return _refute([*region.facts(), *curves], region.tick)


def _nested(cuts: Iterator[Vector | None]) -> Any:
    normal = next(cuts, None)
    return normal and (normal, _nested(cuts), _nested(cuts))


def _along(tree: Any, curves: Sequence[Formula], region: Region) -> Proof:
    if not tree:
        return _refute([*region.facts(), *curves], region.tick)
    normal, below, above = tree
    return region.split(region.plane(normal), partial(_along, below, curves), partial(_along, above, curves))


def _refute(facts: Sequence[Formula], tick: Tick) -> Proof:
    """Comparisons, with just their own atoms for axes."""
    region = Region.space(list(atoms_of(polys_of(facts))), tick)
    for fact in facts:
        if degree(fact.poly) <= 1:
            if (part := region.where(fact)) is None:
                return summed(contradiction([*region.facts(), fact], tick))
            region = part
    return _on_region([fact for fact in facts if degree(fact.poly) > 1], 0, region)


def _on_region(curves: Sequence[Formula], depth: int, region: Region) -> Proof:
    cone, tick, scope = region.cone, region.tick, Scope(region.tick)
    if not curves:
        raise Stuck(SATISFIED)
    if wall := region.flat_wall():
        return _flattened(region, wall, curves)
    for curve in sorted(curves, key=lambda curve: degree(curve.poly)):
        for side in [curve, scope.combine([(-ONE, [curve])])] if curve.word == "==" else [curve]:
            poly, is_strict = region.curve(side)[1], side.word == ">"
            tick(100 + 10 * len(poly) * len(cone.rays))
            if degree(poly) == 2 and closes(cone, [(">" if is_strict else ">=", poly)], tick):
                return scope.justify(by_quadratic(region, side, partial(_refute, tick=tick)))
            if degree(poly) > 2 and not cone.lines and stays_above(cone, negative(poly), not is_strict, tick):
                return scope.justify(by_bernstein(region, side))
    if depth >= MAX_DEPTH:
        raise Stuck(f"a cell is still open after {MAX_DEPTH} cuts")
    if len(region.axes) == 1 and not cone.lines:
        proof = by_roots(region, curves, lambda own, part: _on_region(own, depth + 1, part))
    else:
        proof = None if depth else by_products(region, curves)
    if proof:
        return proof
    conditions = list(map(region.curve, curves))
    if cone.lines:
        normal = across_lines(cone)
    elif next(points_meeting(cone, conditions, tick, chords=False), None):
        raise Stuck(SATISFIED)
    else:
        normal = cut_for(cone, conditions, depth)
    deeper = partial(_on_region, curves, depth + 1)
    return region.split(region.plane(normal), deeper, deeper)


def _flattened(region: Region, wall: Formula, curves: Sequence[Formula]) -> Proof:
    """Solve for one axis on a wall that holds the whole region."""
    scope, top = Scope(region.tick), max(wall.poly)
    if wall.word != "==":
        opposite = region.implied(negative(wall.poly), scope)[1]
        wall = opposite if opposite.word == "==" else scope.equality(wall, opposite)
    weight = 1 / wall.poly[top]
    solved = Formula("==", combine([(weight, wall.poly)]))
    facts = []
    for fact in (*region.facts(), *curves):
        added = substituted(fact.poly, {top[0]: solved}, region.tick)[1]
        terms = scaled(weight, [(multiplier, [wall]) for multiplier, _ in added])
        facts.append(scope.combine([(ONE, [fact]), *terms]) if terms else fact)
    return scope.justify(_refute(facts, region.tick))
