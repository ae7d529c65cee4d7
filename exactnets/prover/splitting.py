"""Case splitting in any dimension, guided by exact linear programming.

The solution of the linear facts shows which "or" to split. A split whose new facts a branch's proof
does not use is dropped, and its other branches with it.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Generator, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

from exactnets.checker.logic import Atoms, Formula, Poly, degree, negative
from exactnets.checker.writing import reach
from exactnets.prover.algebra import atoms_of, polys_of
from exactnets.prover.cell_search import PAST_REACH, Offer, by_plain_cells
from exactnets.prover.local_bounds import MAX_VARIABLES, Part, lone_variables, separable_parts
from exactnets.prover.nonlinear import Conjunction
from exactnets.prover.outcomes import GaveUp, Why
from exactnets.prover.simplex import Simplex
from exactnets.prover.steps import Proof, combination, node, then
from exactnets.runtime.budget import STEP, Tick

Task = Generator[Any, Proof | None, Proof | None]
"""Yields the tasks that it waits for, so that deep proofs need no deep recursion."""

MAX_OPEN_LEAVES = 4
_NO_CONTRADICTION = GaveUp(
    Why.OPEN, "what is known of the claim's terms does not imply it; pass a lemma about them with using="
)


class _GiveUp(Exception):
    pass


def by_splitting(
    atoms: Atoms, facts: Sequence[Formula], sealed: Collection[int], offer: Offer, tick: Tick
) -> Proof | GaveUp:
    """A proof that the facts cannot all hold, without looking inside the sealed atoms."""
    opened = sorted(atom for atom in reach(atoms, polys_of(facts), sealed) if atom not in sealed)
    meanings = {atom: atoms.meaning(atom) for atom in opened}
    search = _Search(atoms, offer, tick)
    search.definitions = {fact: atom for atom, meaning in meanings.items() for fact in meaning}
    sums = [*polys_of(facts), *(atoms.arguments[atom] for atom in opened)]
    search.parts = separable_parts(atoms, [poly for poly in sums if atoms_of([poly]).isdisjoint(sealed)])
    hulls = [
        (bound, [fact]) for part, fact in lone_variables(atoms, facts) for bound in part.bounds([fact], tick)
    ]
    tasks, result = [search.bound(hulls, [*facts, *search.definitions])], None
    with suppress(_GiveUp):
        while tasks:
            try:
                tasks.append(tasks[-1].send(result))
                result = None
            except StopIteration as finished:
                tasks.pop()
                result = finished.value
    if tasks or result is None:
        return search.stuck
    for atom in reversed(opened):
        result = then(["unfold", atom], meanings[atom], result)
    return result


class _Search:
    def __init__(self, atoms: Atoms, offer: Offer, tick: Tick) -> None:
        self.atoms, self.offer, self.tick = atoms, offer, tick
        self.definitions: dict[Formula, int] = {}
        self.parts: list[Part] = []
        self.simplex = Simplex(tick)
        self.signs: list[Formula] = []
        self.choices: list[Formula] = []
        self.decided: Counter[Formula] = Counter()
        self.present: dict[Hashable, list[Formula]] = defaultdict(list)
        self.open_leaves, self.stuck = 0, _NO_CONTRADICTION
        self.key = cache(Formula.key)
        self.opposite = cache(lambda formula: formula.negated().key())
        self.disjuncts = cache(Formula.disjuncts)

    def close(self, new: Sequence[Formula]) -> Task:
        """Assume more facts, look for a contradiction, and forget them again."""
        self.tick(STEP * (2 + len(new)) + 5 * len(self.choices))
        mark, signs, choices = self.simplex.mark(), len(self.signs), len(self.choices)
        proof, added = None, []
        for fact in new:
            if rivals := self.present.get(self.opposite(fact)):
                proof = node(["clash", fact, rivals[0]])
                break
            self.present[self.key(fact)].append(fact)
            added.append(fact)
            if fact.word in ("or", "!="):
                self.choices.append(fact)
            elif conflict := self.simplex.add(fact):
                proof = node(combination(conflict))
                break
            else:
                self.signs.append(fact)
        proof = proof or (yield self.decide())
        for fact in added:
            self.present[self.key(fact)].pop()
        self.simplex.undo(mark)
        del self.signs[signs:], self.choices[choices:]
        return proof

    def decide(self) -> Task:
        choices = [choice for choice in self.choices if not self.decided[choice]]
        logical = [choice for choice in choices if choice not in self.definitions]
        for choice in logical:
            if sum(not self.is_denied(part) for part in self.disjuncts(choice)) < 2 and not self.is_settled(
                choice
            ):
                return (yield self.cases(choice))
        if conflict := self.simplex.solve():
            return node(combination(conflict))
        # Bounds that hold everywhere are proved once, before any split.
        if not any(self.decided.values()) and (bounds := self.new_bounds()):
            return (yield self.bound(bounds))
        if violated := [choice for choice in logical if not self.simplex.satisfies(choice)]:
            return (yield self.cases(min(violated, key=lambda choice: len(choice.parts))))
        bounds = self.new_bounds()
        if not all(self.simplex.satisfies(bound) for bound, _ in bounds):
            return (yield self.bound(bounds))
        for choice in choices:
            if choice in self.definitions and not self.simplex.satisfies(choice):
                return (yield self.cases(choice))

        # The linear view is satisfied. Commit to each remaining case, then reason about products.
        self.offer(self.simplex.model())
        if is_curved := any(degree(poly) > 1 for poly in polys_of([*self.signs, *choices])):
            for choice in choices:
                if not self.is_settled(choice):
                    return (yield self.cases(choice))
            conjunction = Conjunction(self.atoms, self.signs, self.offer, self.tick)
            if proof := conjunction.refute():
                return proof
            if conjunction.split and self.is_new(conjunction.split):
                poly = conjunction.split
                sides = [Formula(">", negative(poly)), Formula(">=", poly)]
                return (yield self.branch(["sign", poly], [[side] for side in sides]))
        # No proof is possible now, but a few more branches may hold a counterexample.
        if not self.open_leaves:
            self.stuck = replace(PAST_REACH if is_curved else _NO_CONTRADICTION, state=self.simplex.model())
        self.open_leaves += 1
        if self.open_leaves >= MAX_OPEN_LEAVES:
            raise _GiveUp
        return None

    def is_denied(self, formula: Formula) -> bool:
        return bool(self.present.get(self.opposite(formula)))

    def is_settled(self, choice: Formula) -> bool:
        return any(self.present.get(self.key(part)) for part in self.disjuncts(choice))

    def is_new(self, poly: Poly) -> bool:
        side = Formula(">=", poly)
        return not self.present.get(side.key()) and not self.is_denied(side)

    def cases(self, choice: Formula) -> Task:
        self.decided[choice] += 1
        proof = yield self.branch(["cases", choice], [part.conjuncts() for part in self.disjuncts(choice)])
        self.decided[choice] -= 1
        return proof

    def branch(self, step: list[Any], branches: Sequence[Sequence[Formula]]) -> Task:
        proofs: dict[int, Any] = {}
        # The branch that holds the present solution needs no pivots, and is the likeliest to make the split idle.
        for index in sorted(
            range(len(branches)), key=lambda i: not all(map(self.simplex.satisfies, branches[i]))
        ):
            proof = proofs[index] = yield self.close(branches[index])
            if proof and proof.used.isdisjoint(branches[index]):
                return proof
        if not all(proofs.values()):
            return None
        return node(step, [(facts, proofs[index]) for index, facts in enumerate(branches)])

    def new_bounds(self) -> list[tuple[Formula, list[Formula]]]:
        """Bounds of separable parts that are not yet facts, each with the facts behind it."""
        if not self.parts:
            return []
        about = defaultdict(list)
        for fact in self.signs:
            if 0 < len(fact.poly) <= MAX_VARIABLES + 1 and degree(fact.poly) == 1:
                about[max(fact.poly)[0]].append(fact)
        found = []
        for part in self.parts:
            near = [fact for atom in sorted(part.variables) for fact in about[atom]]
            facts = [fact for fact in near if atoms_of([fact.poly]) <= part.variables]
            bounds = [
                bound for bound in part.bounds(facts, self.tick) if not self.present.get(self.key(bound))
            ]
            found += [(bound, facts) for bound in bounds]
        return found

    def bound(self, bounds: list[tuple[Formula, list[Formula]]], others: Sequence[Formula] = ()) -> Task:
        """Assume the bounds, and justify by their cells those that the proof uses."""
        proof = yield self.close([*others, *(bound for bound, _ in bounds)])
        for bound, facts in bounds:
            if proof and bound in proof.used:
                beyond = bound.negated()
                closed = by_plain_cells(self.atoms, [*facts, beyond])
                proof = node(["sign", bound.poly], [([beyond], closed), ([bound], proof)])
        return proof
