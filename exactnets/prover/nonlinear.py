"""Contradictions among polynomial equalities and inequalities, with every atom taken as free."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import combinations_with_replacement
from math import prod
from typing import Any

from flint import fmpq

from exactnets.checker import Rejected
from exactnets.checker.logic import (
    Atoms,
    Formula,
    Poly,
    combine,
    degree,
    is_constant,
    key,
    multiply,
    negative,
    subtract,
)
from exactnets.core.algebraic import MixedFields, to_fraction
from exactnets.core.graph import connected
from exactnets.prover.algebra import atoms_of, by_powers, completed_squares, factors, value_at
from exactnets.prover.cell_search import Offer, by_cells
from exactnets.prover.derivation import Derivation, is_false
from exactnets.prover.simplex import Simplex
from exactnets.prover.steps import Proof, combination, node
from exactnets.runtime.budget import Tick

MAX_CELL_DIMENSION = 6
MAX_PRODUCTS = 4_000
MAX_FACTOR_TERMS = 6
_ADDED_PER_ROUND = 12
ONE = fmpq(1)


class Conjunction:
    def __init__(self, atoms: Atoms, facts: list[Formula], offer: Offer, tick: Tick) -> None:
        self.atoms, self.facts, self.tick = atoms, list(facts), tick
        self._offer = offer
        self._derive = Derivation()
        self._solved: list[tuple[int, Poly]] = []
        self._simplex = Simplex(tick)
        self.split: Poly | None = None
        """After a failure, a polynomial whose sign would help."""

    def refute(self) -> Proof | None:
        """Try ever dearer means. Points that may satisfy the facts are offered on the way."""
        quotients = self._quotients()
        self._eliminate()
        cleared = self._clear(quotients)
        facts = _distinct([*self.facts, *cleared])
        squares = self._squares(facts)
        proof = (
            self._linear(facts + squares, [])
            or self._linear(list(self._factored(facts)), [])
            or self._linear([], pairs := self._products(facts + squares, 2))
            or self._cells(_distinct(cleared))
            or (None if self.split else self._linear([], pairs + self._products(facts + squares, 3)))
        )
        return proof and self._derive.justify(proof)

    def _eliminate(self) -> None:
        """Substitute each equality that can be solved for an atom. Facts keep their positions."""
        while choices := [
            (len(fact.poly), -max(solvable), position)
            for position, fact in enumerate(self.facts)
            if fact.word == "==" and (solvable := _linear_atoms(fact.poly))
        ]:
            _, opposite, position = min(choices)
            atom, equality = -opposite, self.facts[position]
            lead = equality.poly[atom,]
            solution = subtract({(atom,): ONE}, combine([(1 / lead, equality.poly)]))
            self._solved.append((atom, solution))
            for index, fact in enumerate(self.facts):
                self.tick()
                if atom not in atoms_of([fact.poly]):
                    continue
                # Synthetic division by atom - solution.
                quotient: Poly = {}
                carry: Poly = {}
                for coefficient in reversed(by_powers(fact.poly, atom)[1:]):
                    carry = combine([(1, coefficient), (1, multiply(carry, solution))])
                    quotient = combine([(1, multiply(quotient, {(atom,): ONE})), (1, carry)])
                multiplier = combine([(-1 / lead, quotient)])
                self.facts[index] = self._derive.combine([(ONE, [fact]), (multiplier, [equality])])

    def _quotients(self) -> list[tuple[int, int, int]]:
        """For each reciprocal k of z, newest first: the positions of z > 0 and k z = 1."""
        position = {(fact.word, key(fact.poly)): index for index, fact in enumerate(self.facts)}
        found = []
        for atom in sorted(atoms_of(fact.poly for fact in self.facts), reverse=True):
            if self.atoms.kinds[atom] == "reciprocal":
                positive, _, inverse = self.atoms.meaning(atom)[0].parts[0].parts
                pair = [position.get((fact.word, key(fact.poly))) for fact in (positive, inverse)]
                if pair[0] is not None and pair[1] is not None:
                    found.append((atom, pair[0], pair[1]))
        return found

    def _clear(self, quotients: list[tuple[int, int, int]]) -> list[Formula]:
        """The facts, each multiplied through by its denominators."""
        facts = list(self.facts)
        for atom, positive_at, inverse_at in quotients:
            positive, inverse = facts[positive_at], facts[inverse_at]
            if subtract(multiply({(atom,): ONE}, positive.poly), self.atoms.one) != inverse.poly:
                continue
            for index, fact in enumerate(facts):
                for _ in range(len(by_powers(fact.poly, atom)) - 1):
                    # z (p0 + k p1) = z p0 + p1 + (k z - 1) p1
                    rest = {
                        m[: m.index(atom)] + m[m.index(atom) + 1 :]: -c
                        for m, c in fact.poly.items()
                        if atom in m
                    }
                    fact = facts[index] = self._derive.combine([(ONE, [fact, positive]), (rest, [inverse])])
        return facts

    def _squares(self, facts: list[Formula]) -> list[Formula]:
        roots: list[Poly] = []
        for fact in facts:
            if degree(fact.poly) > 1 and len(fact.poly) < 100:
                roots += completed_squares(negative(fact.poly))
                roots += [{m[::2]: ONE} for m in fact.poly if m and m[::2] == m[1::2]]
        return [self._derive.square(root) for root in {key(root): root for root in roots}.values()]

    def _factored(self, facts: list[Formula]) -> Iterator[Formula]:
        """For each fact that factors, the product of what is known of its factors."""
        known = {_line(fact.poly): fact for fact in sorted(facts, key=lambda fact: fact.word != ">=")}
        for fact in facts:
            pieces = factors(fact.poly)
            if sum(power for _, power in pieces) < 2:
                continue
            signs: list[Formula] = []
            for piece, power in pieces:
                if _line(piece) in known:
                    signs += [known[_line(piece)]] * power
                elif power % 2 == 0:
                    signs += [self._derive.square(piece)] * (power // 2)
                else:
                    self.split = self.split or piece
                    break
            else:
                yield self._derive.product(*signs)

    def _products(self, facts: list[Formula], count: int) -> list[Formula]:
        """Products of up to `count` facts, and equalities times monomials, near the monomials in use."""
        present = {monomial for fact in facts for monomial in fact.poly if len(monomial) > 1}
        involved = {atom for monomial in present for atom in monomial}
        groups = connected([atoms_of([fact.poly]) for fact in facts])
        near = [
            facts[i] for group in groups if involved & atoms_of(facts[i].poly for i in group) for i in group
        ]
        near.sort(key=lambda fact: (not involved & atoms_of([fact.poly]), len(fact.poly)))
        limit = max([2, *map(len, present)]) + 1
        products = []
        multipliers = {m[:i] + m[i + 1 :] for m in present for i in range(len(m))} | {(a,) for a in involved}
        for fact in near:
            if fact.word == "==":
                products += [self._derive.combine([({m: ONE}, [fact])]) for m in sorted(multipliers)]
        for chosen in combinations_with_replacement([fact for fact in near if fact.word != "=="], count):
            self.tick()
            # Long sums are worth multiplying only by short ones.
            size = prod(sorted(len(fact.poly) for fact in chosen)[:-1])
            if sum(degree(fact.poly) for fact in chosen) <= limit and size <= MAX_FACTOR_TERMS:
                products.append(self._derive.product(*chosen))
                if len(products) >= MAX_PRODUCTS:
                    break
        return products

    def _linear(self, facts: Iterable[Formula], pool: list[Formula]) -> Proof | None:
        """Add the facts, then those of the pool that the solution violates, until it violates none."""
        while True:
            conflict = next(filter(None, map(self._simplex.add, facts)), None) or self._simplex.solve()
            if conflict:
                return node(combination(conflict))
            self.tick(5 * len(pool))
            violated = [fact for fact in pool if not self._simplex.satisfies(fact)]
            facts = sorted(violated, key=lambda fact: len(fact.poly))[:_ADDED_PER_ROUND]
            if not facts:
                self.offer(self._simplex.model())
                return None

    def _cells(self, facts: list[Formula]) -> Proof | None:
        values = self._simplex.model()
        for group in connected([atoms_of([fact.poly]) for fact in facts]):
            chosen = [facts[index] for index in group]
            polys = [fact.poly for fact in chosen]
            if max(map(degree, polys)) > 1 and len(atoms_of(polys)) <= MAX_CELL_DIMENSION:

                def offer(point: dict[int, Any]) -> None:
                    values.update(point)
                    self.offer(values)

                with suppress(Rejected):
                    if proof := by_cells(self.atoms, chosen, offer, self.tick, opaque=True, patient=False):
                        return proof
        return None

    def offer(self, values: dict[int, Any]) -> None:
        """Pass a point on, with the eliminated atoms worked out."""
        values = dict.fromkeys(atoms_of(solution for _, solution in self._solved), 0) | values
        with suppress(MixedFields):
            for atom, solution in reversed(self._solved):
                values[atom] = value_at({m: to_fraction(c) for m, c in solution.items()}, values)
        self._offer(values)


def _linear_atoms(poly: Poly) -> set[int]:
    return atoms_of([poly]) - {atom for monomial in poly if len(monomial) > 1 for atom in monomial}


def _line(poly: Poly) -> Any:
    return key(poly, 1 / poly[max(poly)]) if poly else None


def _distinct(facts: list[Formula]) -> list[Formula]:
    """Without repeats, and without what is trivially true."""
    useful = [fact for fact in facts if is_false(fact) or not is_constant(fact.poly)]
    return list({fact.key(): fact for fact in reversed(useful)}.values())[::-1]
