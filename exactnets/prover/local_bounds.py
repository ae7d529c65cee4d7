"""Bounds on the parts of a wide sum that depend on few variables each.

Splitting the ReLUs of d such parts together takes exponentially many cases. Their ranges, found one
part at a time by walking its cells, often settle the matter at once.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from flint import fmpq

from exactnets.checker.cells import Walk, dot
from exactnets.checker.logic import Atoms, Formula, Poly, combine, degree, key, negative
from exactnets.checker.writing import reach
from exactnets.core.graph import connected
from exactnets.prover.algebra import atoms_of, polys_of
from exactnets.runtime.budget import Tick

MAX_VARIABLES, MAX_RELUS, MIN_PARTS = 3, 24, 3


class Part:
    def __init__(self, atoms: Atoms, poly: Poly, inside: set[int]) -> None:
        self.atoms, self.poly = atoms, poly
        self.variables = {atom for atom in inside if atoms.kinds[atom] != "relu"}
        self._ranges: dict[tuple[Formula, ...], list[Formula]] = {}

    def bounds(self, facts: list[Formula], tick: Tick) -> list[Formula]:
        """The sharp lower and upper bounds, where finite, given linear facts about the part's variables."""
        if tuple(facts) not in self._ranges:
            walk = Walk(self.atoms, facts, tick, targets=[self.poly])
            scale = walk.circuit.scales[walk.targets[0]]
            values: list[Any] = []
            slopes = set()
            for cell in walk.cells():
                form = walk.value(cell, walk.targets[0])
                values += [fmpq(dot(form, ray), ray[0] * scale) for ray in cell.cone.rays if ray[0]]
                slopes |= {dot(form, ray) for ray in cell.cone.rays if not ray[0]}
                slopes |= {sign * dot(form, line) for line in cell.cone.lines for sign in (1, -1)}
            self._ranges[tuple(facts)] = [
                Formula(
                    ">=",
                    combine([(sign, self.poly), (-min(sign * value for value in values), self.atoms.one)]),
                )
                for sign in (1, -1)
                if values and all(sign * slope >= 0 for slope in slopes)
            ]
        return self._ranges[tuple(facts)]


def separable_parts(atoms: Atoms, polys: Iterable[Poly]) -> list[Part]:
    """The small independent parts of those linear polynomials that have several."""
    parts: dict[object, Part] = {}
    for poly in polys:
        terms = [monomial for monomial in poly if monomial]
        if degree(poly) > 1 or sum(atoms.kinds[atom] == "relu" for (atom,) in terms) < MIN_PARTS:
            continue
        supports = [_small_reach(atoms, atom) for (atom,) in terms]
        groups = connected([support or () for support in supports])
        for group in groups if len(groups) >= MIN_PARTS else []:
            piece = {terms[index]: poly[terms[index]] for index in group}
            if all(supports[index] for index in group):
                part = Part(atoms, piece, inside := reach(atoms, [piece]))
                relus = len(inside) - len(part.variables)
                linear = all(degree(atoms.arguments[atom]) < 2 for atom in inside)
                if linear and len(part.variables) <= MAX_VARIABLES and 0 < relus <= MAX_RELUS:
                    parts.setdefault(frozenset([key(piece), key(negative(piece))]), part)
    return list(parts.values())


def ranges(
    parts: Iterable[Part], facts: Iterable[Formula], tick: Tick
) -> list[tuple[Formula, list[Formula]]]:
    """The bounds of the parts, each with the facts behind it."""
    about = defaultdict(list)
    for fact in facts:
        tick(1)
        if len(fact.poly) <= MAX_VARIABLES + 1 and degree(fact.poly) == 1:
            about[max(fact.poly)[0]].append(fact)
    found = []
    for part in parts:
        near = [fact for atom in sorted(part.variables) for fact in about[atom]]
        own = [fact for fact in near if atoms_of([fact.poly]) <= part.variables]
        found += [(bound, own) for bound in part.bounds(own, tick)]
    return found


def lone_variables(atoms: Atoms, facts: Iterable[Formula]) -> list[tuple[Part, Formula]]:
    """Variables that a linear "or" confines all by itself, as a bit is confined to [0, 1]."""
    found = []
    for fact in facts:
        polys = polys_of([fact]) if fact.word == "or" else []
        inside = atoms_of(polys)
        if (
            len(inside) == 1
            and max(map(degree, polys)) == 1
            and atoms.kinds[min(inside)] in ("variable", "at")
        ):
            found.append((Part(atoms, atoms.poly(min(inside)), inside), fact))
    return found


def _small_reach(atoms: Atoms, atom: int) -> set[int] | None:
    found = frontier = {atom}
    while frontier and len(found) <= MAX_VARIABLES + MAX_RELUS:
        if any(
            atoms.kinds[atom] == "call" or len(atoms.arguments[atom]) > MAX_VARIABLES + MAX_RELUS
            for atom in frontier
        ):
            return None
        frontier = atoms_of(atoms.arguments[atom] for atom in frontier) - found
        found = found | frontier
    return None if frontier else found
