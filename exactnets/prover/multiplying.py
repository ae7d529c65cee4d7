"""What the search learns about products. Each lemma is a clause, and so serves every branch that has its premises."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import islice, permutations
from typing import Any

from exactnets.checker.logic import Formula, negative, subtract
from exactnets.prover.algebra import curved_atoms
from exactnets.prover.cell_search import Offer
from exactnets.prover.choices import Choices
from exactnets.prover.derivation import Derivation
from exactnets.prover.elimination import Elimination
from exactnets.prover.nonlinear import DEAR, HUNTING, QUICK, THOROUGH, Conjunction, linked_to_products
from exactnets.prover.products import PER_ROUND, Monomials
from exactnets.prover.steps import Proof, node

_BACKOFF = 4


class Multiplier:
    def __init__(
        self, choices: Choices, meanings: Mapping[int, list[Formula]], monomials: Monomials, offer: Offer
    ) -> None:
        self.choices, self.monomials, self.offer = choices, monomials, offer
        self.learner, self.tick = choices.learner, choices.tick
        self._branches, self._next_general = 0, 2
        self._identities: dict[int, Formula] = {}
        self._floors: dict[Formula, int] = {}
        self._phases: dict[Formula, int] = {}
        self._ordered: set[tuple[int, ...]] = set()
        for atom, meaning in meanings.items():
            if choices.atoms.kinds[atom] == "relu":
                *floors, choice = map(self._known_as, meaning)
                self._floors |= dict.fromkeys(floors, atom)
                self._phases |= dict.fromkeys(map(self._known_as, choice.parts), atom)
                if (atom,) in monomials.partners.get((atom,), ()):
                    derive = Derivation(self.tick)
                    self._learn_products([identity := derive.vanishing(choice)], derive)
                    self._identities[atom] = self._known_as(identity)

    def cut(self) -> bool:
        """Learn products of two facts that bring no new monomial, and that the solution violates."""
        derive, simplex = Derivation(self.tick), self.learner.simplex
        tightest = set(simplex.facts())
        pairs = self.monomials.pairs([fact for fact in self.choices.signs() if fact in tightest], closed=True)
        violated = list(
            islice((p for p in map(derive.combine, pairs) if not simplex.satisfies(p)), PER_ROUND)
        )
        self._learn_products(violated, derive)
        return bool(violated)

    def close(self, values: Mapping[int, Any], *, is_hunt: bool) -> Conjunction | None:
        """Refute a branch in which every choice is made, or split it further. Otherwise, what is left of it."""
        facts, derive = linked_to_products(self.choices.signs()), Derivation(self.tick)

        def conjunction_of(chosen: list[Formula]) -> Conjunction:
            return Conjunction(
                Elimination(self.choices.atoms, chosen, self._identities, derive), values, self.offer
            )

        # Once branches repeat, a refutation that needs fewer phases may cover many of them.
        if self._branches >= self._next_general and len(fewer := self._without_phases(facts)) < len(facts):
            if self._learn(conjunction_of(fewer).refute(*QUICK), derive):
                return None
            self._next_general = _BACKOFF * self._branches
        self._branches += 1
        conjunction = conjunction_of(facts)
        if is_hunt:
            return None if self._learn(conjunction.refute(*HUNTING), derive) else conjunction
        is_closed = (
            self._learn(conjunction.refute(*QUICK), derive)
            or any(
                self.choices.split_sign(p) or self.choices.split_sign(negative(p)) for p in conjunction.splits
            )
            or self._order_indices(facts)
            or self._learn(conjunction.refute(*THOROUGH), derive)
            or sum(map(self.choices.split_sign, conjunction.unsigned_atoms()))
            or self._learn(conjunction.refute(*DEAR), derive)
        )
        return None if is_closed else conjunction

    def _order_indices(self, facts: list[Formula]) -> bool:
        """Compare two whole numbers that multiply the same step, as the places of two points on a grid do."""
        atoms, steps = self.choices.atoms, defaultdict[int, set[int]](set)
        for monomial in {monomial for fact in facts for monomial in fact.poly if len(monomial) == 2}:
            for index, step in (monomial, monomial[::-1]):
                steps[step].update([index] if index in atoms.integers and step not in atoms.integers else [])
        pairs = sorted(
            {pair for indices in steps.values() for pair in permutations(indices, 2)} - self._ordered
        )
        for first, second in pairs:
            self.choices.split_whole(subtract(atoms.poly(first), atoms.poly(second)))
        self._ordered.update(pairs)
        return bool(pairs)

    def _known_as(self, formula: Formula) -> Formula:
        return self.choices.formulas[self.learner.literal(formula)]

    def _learn(self, proof: Proof | None, derive: Derivation) -> bool:
        if proof:
            self.learner.deny(derive.justify(proof))
            self._learn_products(derive.products_behind(proof), derive)
        return proof is not None

    def _learn_products(self, products: Iterable[Formula], derive: Derivation) -> None:
        for product in products:
            denied = self.choices.formulas[self.learner.literal(product) ^ 1]
            self.learner.deny(derive.justify(node(["clash", product, denied])))

    def _without_phases(self, facts: list[Formula]) -> list[Formula]:
        """Without the phases of ReLUs that stand in a product, or that the facts bound only from above."""
        curved, needed, kept = curved_atoms(fact.poly for fact in facts), set(), []
        for fact in sorted(facts, key=lambda fact: (fact in self._phases, -self._phases.get(fact, 0))):
            self.tick(2 + len(fact.poly))
            if fact not in self._phases or self._phases[fact] in needed:
                kept.append(fact)
                raised = [m[0] for m, c in fact.poly.items() if len(m) == 1 and (c > 0 or fact.word == "==")]
                needed |= set(raised) - curved - {self._floors.get(fact)}
        return kept
