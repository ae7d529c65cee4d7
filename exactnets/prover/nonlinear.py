"""Polynomial equalities and inequalities, with every atom taken as free: a contradiction, or a point that has none."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

from exactnets.checker import Rejected
from exactnets.checker.logic import Formula, Poly, degree
from exactnets.core.algebraic import MixedFields
from exactnets.core.graph import connected
from exactnets.prover.algebra import atoms_of, curved_atoms, factors
from exactnets.prover.cell_search import Offer, by_cells
from exactnets.prover.derivation import ONE
from exactnets.prover.elimination import Elimination
from exactnets.prover.products import PER_ROUND, Monomials, cancellable
from exactnets.prover.relaxing import point_satisfying
from exactnets.prover.simplex import Simplex
from exactnets.prover.steps import Proof, Terms, combination, node

MAX_CELL_DIMENSION, _MOST_UNSIGNED = 6, 3


class Conjunction:
    """What an elimination left of some facts, which the `values` satisfy if products are taken as free."""

    def __init__(self, rest: Elimination, values: Mapping[int, Any], offer: Offer) -> None:
        self._rest, self._values, self._offer = rest, dict(values), offer
        self._open = [_Group(rest, group, self._offer_with) for group in _groups(rest.facts)]

    def refute(self, *means: Callable[["_Group"], Proof | None]) -> Proof | None:
        """The proof cites facts of the derivation. A group that shares no atom with the others is tried alone."""
        for attempt in means:
            for group in list(self._open):
                if proof := attempt(group):
                    return proof
                self._values |= group.point or group.simplex.model()
                if group.point is not None:
                    self._open.remove(group)
        return None

    @property
    def is_satisfied(self) -> bool:
        return not self._open

    @property
    def splits(self) -> list[Poly]:
        """Factors whose signs would help."""
        return [piece for group in self._open for piece in group.splits]

    def unsigned_atoms(self) -> list[Poly]:
        """Those that stand in a product, and of whose sign no fact tells, if they are few."""
        atoms = curved_atoms(fact.poly for group in self._open for fact in group.facts)
        unsigned = [
            poly for poly in map(self._rest.atoms.poly, sorted(atoms)) if not self._rest.sign_of(poly)
        ]
        return unsigned if len(unsigned) <= _MOST_UNSIGNED else []

    def point(self) -> dict[int, Any]:
        return self._rest.completed(self._values)

    def _offer_with(self, values: dict[int, Any]) -> None:
        with suppress(MixedFields):
            self._offer(self._rest.completed(self._values | values))


class _Group:
    def __init__(self, rest: Elimination, facts: list[Formula], offer: Offer) -> None:
        self.rest, self.facts, self.offer = rest, facts, offer
        self.atoms, self.derive, self.tick = rest.atoms, rest.derive, rest.tick
        self.simplex = Simplex(self.tick)
        self.monomials = Monomials([fact.poly for fact in facts], self.tick)
        self.point: dict[int, Any] | None = None
        self.splits: list[Poly] = []
        self._factors = list(facts)
        self._assumed: list[Formula] = []
        self._pool: dict[Hashable, Formula] = {}
        self._seed = 0

    def by_plain_products(self) -> Proof | None:
        """Squares, products that bring no new monomial, and the signs of factors."""
        if (proof := self._linear(self.facts)) or not self.monomials.present:
            self.point = None if proof else self.simplex.model()
            return proof
        self._factors += (squares := list(map(self.derive.square, self.monomials.roots(self.facts))))
        return self._with(self.monomials.pairs(self.facts, closed=True), squares) or self._linear(
            self._factored()
        )

    def by_point(self) -> None:
        for _ in range(2):
            start, self._seed = self.simplex.model(), self._seed + 1
            if point := point_satisfying(self.facts, start, self.atoms.integers, self._seed - 1, self.tick):
                self.point = point
                return

    def by_near_products(self) -> Proof | None:
        """Products that cancel some monomial. For a b c, the bounds of a b count among the factors."""
        divisors = Monomials([dict.fromkeys(self.monomials.partners)], self.tick)
        inner = list(map(self.derive.combine, divisors.pairs(self.facts, closed=True)))
        return self._with(self.monomials.pairs(self._factors + inner, closed=False), inner)

    def by_pairs(self) -> Proof | None:
        atoms = sorted(
            atom
            for atom in curved_atoms(f.poly for f in self.facts)
            if (atom, atom) not in self.monomials.present
        )
        self._factors += (squares := [self.derive.square({(atom,): ONE}) for atom in atoms])
        return self._with(self.monomials.all_products(self._factors, 2), squares)

    def by_triples(self) -> Proof | None:
        return self._with(self.monomials.all_products(self._factors, 3))

    def by_one_quadratic(self) -> Proof | None:
        """For which cells are exact, and need no cuts."""
        curved = [fact for fact in self.facts if degree(fact.poly) > 1]
        return self.by_cells() if [(f.word == "==", degree(f.poly)) for f in curved] == [(False, 2)] else None

    def by_cells(self) -> Proof | None:
        if len(atoms_of(fact.poly for fact in self.facts)) <= MAX_CELL_DIMENSION:
            with suppress(Rejected):
                proof = by_cells(self.atoms, self.facts, self._meet, self.tick, opaque=True, patient=False)
                return proof or None
        return None

    def _meet(self, point: dict[int, Any]) -> None:
        self.offer(point)
        if all(isinstance(value, int | Fraction) for value in point.values()):
            self.point = point

    def _factored(self) -> Iterator[Formula]:
        """For each fact that factors, the product of what is known of its factors."""
        for fact in self.facts:
            if not curved_atoms([fact.poly]):
                continue
            self.tick(60 + 10 * len(fact.poly))
            pieces = factors(fact.poly)
            if sum(power for _, power in pieces) < 2:
                continue
            signs: list[Formula | None] = []
            for piece, power in pieces:
                sign = self.rest.sign_of(piece)
                if sign or power % 2:
                    signs += [sign] * power
                else:
                    signs += [self.derive.square(piece)] * (power // 2)
                # Against a fact that allows 0, it matters whether a factor is 0.
                if (not sign and power % 2) or (fact.word != ">" and not (sign and sign.word == ">")):
                    self.splits.append(piece)
            if all(signs):
                yield self.derive.combine([(ONE, list(filter(None, signs)))])

    def _with(self, products: Iterable[Terms], others: Sequence[Formula] = ()) -> Proof | None:
        """Assume those products that the solution violates, until it violates none."""
        before = len(self._pool)
        self._pool |= {fact: fact for fact in others}
        for terms in products:
            ((multiplier, facts),) = terms
            name = *sorted(map(id, facts)), *(multiplier if isinstance(multiplier, dict) else ())
            if name not in self._pool:
                self._pool[name] = self.derive.combine(terms)
        if len(self._pool) == before:
            return None
        pool = cancellable(list(self._pool.values()), self._assumed, self.tick)
        pool.sort(key=lambda fact: (self.monomials.count_new(fact.poly), len(fact.poly)))
        while True:
            violated = []
            for fact in pool:
                self.tick(2 + len(fact.poly))
                if not self.simplex.satisfies(fact):
                    violated.append(fact)
                    if len(violated) == PER_ROUND:
                        break
            if not violated or (proof := self._linear(violated)):
                return proof if violated else None

    def _linear(self, facts: Iterable[Formula]) -> Proof | None:
        self._assumed += (facts := list(facts))
        self.tick(sum(15 + 4 * len(fact.poly) for fact in facts))
        conflict = self.simplex.conflict(facts)
        return node(combination(conflict)) if conflict else None


QUICK = _Group.by_plain_products, _Group.by_near_products, _Group.by_point
THOROUGH = _Group.by_point, _Group.by_pairs, _Group.by_one_quadratic
DEAR = _Group.by_triples, _Group.by_cells
HUNTING = _Group.by_plain_products, _Group.by_point, _Group.by_cells
"""For when only a counterexample is left to hope for."""


def linked_to_products(facts: Sequence[Formula]) -> list[Formula]:
    return [fact for group in _groups(facts) if curved_atoms(f.poly for f in group) for fact in group]


def _groups(facts: Sequence[Formula]) -> list[list[Formula]]:
    return [[facts[index] for index in group] for group in connected([atoms_of([f.poly]) for f in facts])]
