"""A polyhedron that is not empty, with the fact behind each of its walls."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from math import gcd, lcm
from operator import and_, or_
from typing import Any

from flint import fmpq

from exactnets.checker.cells import Cone, Curve, Vector
from exactnets.checker.logic import Formula, Poly, combine, has_sign, is_constant, negative, subtract
from exactnets.prover.cell_search import integral
from exactnets.prover.derivation import ONE
from exactnets.prover.elaboration.scopes import Scope, branching, contradiction
from exactnets.prover.steps import Proof
from exactnets.runtime.budget import Tick

Closer = Callable[["Region"], Proof]


@dataclass(frozen=True)
class Region:
    axes: Sequence[int]
    """In rising order."""
    cone: Cone
    walls: tuple[Formula, ...]
    """One for each normal of the cone. The first is 1 > 0, which no proof cites."""
    tick: Tick

    @staticmethod
    def space(axes: Sequence[int], tick: Tick) -> Region:
        return Region(sorted(axes), Cone.space(len(axes)), (Formula(">", {(): ONE}),), tick)

    def normal(self, poly: Poly) -> Vector:
        self.tick(10 + len(self.axes) * (2 + len(self.cone.rays) / 4))
        return integral([poly.get((), 0), *(poly.get((axis,), 0) for axis in self.axes)])

    def plane(self, normal: Vector) -> Poly:
        monomials = [(), *((axis,) for axis in self.axes)]
        return {m: fmpq(entry) for m, entry in zip(monomials, normal, strict=True) if entry}

    def indexed(self, poly: Poly) -> Poly:
        """With the cone's coordinates for atoms."""
        return {tuple(self.axes.index(atom) + 1 for atom in m): c for m, c in poly.items()}

    def curve(self, fact: Formula) -> Curve:
        return fact.word, dict(zip(self.indexed(fact.poly), integral(list(fact.poly.values())), strict=True))

    def side(self, poly: Poly) -> int:
        return self.cone.side(self.normal(poly))

    def is_positive(self, poly: Poly) -> bool:
        return self.where(Formula(">=", negative(poly))) is None

    def where(self, fact: Formula) -> Region | None:
        """The part on which a linear fact holds, if there is any."""
        if is_constant(fact.poly):
            return self if has_sign(fact.word, fact.poly.get((), 0)) else None
        normal = self.normal(fact.poly)
        if fact.word == ">=" and self.cone.side(normal) > 0:
            return self
        self.tick(30)
        if (cone := self.cone.where(normal, fact.word, self.tick)) is None:
            return None
        return replace(self, cone=cone, walls=self.walls + (fact,) * (len(cone.normals) - len(self.walls)))

    def facts(self) -> list[Formula]:
        """The walls that touch it, which imply the others."""
        touching = reduce(or_, self.cone.tight)
        return list({wall: None for bit, wall in enumerate(self.walls) if bit and touching >> bit & 1})

    def flat_wall(self) -> Formula | None:
        """One that is 0 throughout. An equality is preferred."""
        everywhere = reduce(and_, self.cone.tight)
        flat = [wall for bit, wall in enumerate(self.walls) if everywhere >> bit & 1]
        return min(flat, key=lambda wall: wall.word != "==", default=None)

    def facets(self) -> list[Formula]:
        """Walls that give it with none to spare, if it has an interior."""
        touched = [
            sum(1 << ray for ray, mask in enumerate(self.cone.tight) if mask >> bit & 1)
            for bit in range(len(self.walls))
        ]
        kept: list[int] = []
        for bit in sorted(range(len(touched)), key=lambda b: (-touched[b].bit_count(), self.walls[b].word)):
            rivals = [other for other in kept if self.walls[other].word == ">" or self.walls[bit].word != ">"]
            if touched[bit] and all(touched[bit] & ~touched[other] for other in rivals):
                kept.append(bit)
        return [self.walls[bit] for bit in kept if bit]

    def implied(self, poly: Poly, scope: Scope) -> tuple[Any, Formula]:
        """For a linear poly >= 0, a number and a fact whose product it is. The fact is strict if that is true."""
        unit = primitive(poly)
        scale = poly[top := max(poly)] / unit[top]
        denial = Formula(">=" if self.is_positive(unit) else ">", negative(unit))
        found = contradiction([*self.facts(), denial], self.tick)
        (own,) = [weight for weight, facts in found if facts == [denial]]
        terms = [(weight / own, facts) for weight, facts in found if facts != [denial]]
        if gap := unit.get((), 0) - sum(weight * fact.poly.get((), 0) for weight, (fact,) in terms):
            terms.append((gap, []))
        elif len(terms) == 1 and terms[0][0] > 0:
            return scale * terms[0][0], terms[0][1][0]
        return scale, scope.combine(terms)

    def split(self, poly: Poly, if_negative: Closer, otherwise: Closer) -> Proof:
        """By the sign of a linear polynomial. There is no step if it has only one."""
        unit = primitive(poly)
        below, above = Formula(">", negative(unit)), Formula(">=", unit)
        if (lower := self.where(below)) is None:
            return otherwise(self)
        if (upper := self.where(above)) is None:
            return if_negative(self)
        sides = (below, if_negative, lower), (above, otherwise, upper)
        return branching(["sign", unit], (([fact], close(part)) for fact, close, part in sides))

    def least(self, polys: Sequence[Poly], close: Callable[[Region, int], Proof], first: int = 0) -> Proof:
        """Split by which linear polynomial is the least. The `first` few win all their ties with later ones."""

        def contest(region: Region, best: int, rival: int) -> Proof:
            if rival == len(polys):
                return close(region, best)
            lead = subtract(polys[rival], polys[best])
            if not best < first <= rival and region.side(lead) < 0:
                return contest(region, rival, rival + 1)
            return region.split(
                lead,
                lambda part: contest(part, rival, rival + 1),
                lambda part: contest(part, best, rival + 1),
            )

        return contest(self, 0, 1)


def primitive(poly: Poly) -> Poly:
    """The positive multiple with the shortest whole coefficients."""
    below, above = lcm(*(int(c.q) for c in poly.values())), gcd(*(int(c.p) for c in poly.values()))
    return combine([(fmpq(below, above or 1), poly)])
