"""Facts whose proofs are written only if they are used, and splits that are made only if they are needed."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from exactnets.checker.logic import Formula, Poly, combine, multiply, negative
from exactnets.prover.algebra import curved_atoms, quotient
from exactnets.prover.derivation import ONE, Derivation, is_false
from exactnets.prover.elaboration.limits import Stuck
from exactnets.prover.simplex import Simplex
from exactnets.prover.steps import Branches, Proof, Terms, combination, node
from exactnets.runtime.budget import Tick

SATISFIED = "some point is not ruled out, so the step may be false"


class Scope(Derivation):
    """The facts derived at one node of a proof, which all its branches share."""

    def __init__(self, tick: Tick) -> None:
        super().__init__(tick)
        self._provers: dict[Formula, Callable[[Proof], Proof]] = {}

    def defer(self, fact: Formula, prove: Callable[[Proof], Proof]) -> Formula:
        """`prove` takes a proof that uses the fact, and gives one that does not."""
        self._provers[fact] = prove
        return fact

    def _record(self, fact: Formula, step: list[Any], closed: Branches = ()) -> Formula:
        return self.defer(fact, lambda rest: node(step, [] if is_false(fact) else [*closed, ([fact], rest)]))

    def justify(self, proof: Proof) -> Proof:
        for fact, prove in reversed(self._provers.items()):
            if fact in proof.used:
                self.tick(20 + len(proof.used) / 10)
                proof = prove(proof)
        return proof


def branching(step: list[Any], branches: Iterable[tuple[Sequence[Formula], Proof]]) -> Proof:
    """A split, unless one branch closes without its own facts. The later ones are then not asked for."""
    closed = []
    for facts, proof in branches:
        if proof.used.isdisjoint(facts):
            return proof
        closed.append((facts, proof))
    return node(step, closed)


def summed(terms: Terms) -> Proof:
    return node(combination(terms))


def scaled(weight: Any, terms: Terms) -> Terms:
    return [(combine([(weight, m)]) if isinstance(m, dict) else weight * m, facts) for m, facts in terms]


def inlined(terms: Terms, sums: Mapping[Formula, Terms]) -> Terms:
    """With some facts replaced by the sums that they stand for."""
    return [
        term
        for weight, facts in terms
        for term in (scaled(weight, sums[facts[0]]) if facts and facts[0] in sums else [(weight, facts)])
    ]


def conflict(facts: Sequence[Formula], tick: Tick) -> Terms | None:
    """A sum of the facts that is false, with each monomial taken as free."""
    tick(sum(15 + 8 * len(fact.poly) for fact in facts))
    return Simplex(tick).conflict(facts)


def contradiction(facts: Sequence[Formula], tick: Tick) -> Terms:
    if terms := conflict(facts, tick):
        return terms
    raise Stuck(SATISFIED)


def substituted(poly: Poly, values: Mapping[int, Formula], tick: Tick) -> tuple[Poly, Terms]:
    """The polynomial without some atoms, and the terms that were added to it. Each has a fact atom - value = 0."""
    terms: Terms = []
    for atom in sorted(atom for atom in curved_atoms([poly]) if atom in values):
        multiplier: Poly = {}
        while part := negative(quotient(poly, (atom,))):
            tick(20 + 2 * len(poly) + 3 * len(part) * len(values[atom].poly))
            multiplier = combine([(ONE, multiplier), (ONE, part)])
            poly = combine([(ONE, poly), (ONE, multiply(part, values[atom].poly))])
        terms += [(multiplier, [values[atom]])] if multiplier else []
    linear = [(-c, [values[m[0]]]) for m, c in poly.items() if len(m) == 1 and m[0] in values]
    tick(10 + len(poly) + sum(2 * len(fact.poly) for _, (fact,) in linear))
    return combine([(ONE, poly), *((weight, fact.poly) for weight, (fact,) in linear)]), terms + linear
