"""Case splitting in any dimension, guided by exact linear programming, and learning from each conflict.

The solution of the linear facts shows which "or" to decide. Once it satisfies them all, whole numbers and
products get their turn. What they refute is learnt like any other conflict.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from math import floor
from typing import NamedTuple

from exactnets.checker.logic import Atoms, Formula, Poly, negative, subtract
from exactnets.checker.writing import reach
from exactnets.prover.algebra import atoms_of, polys_of
from exactnets.prover.cell_search import PAST_REACH, Offer, by_plain_cells
from exactnets.prover.clauses import Clause
from exactnets.prover.derivation import Derivation
from exactnets.prover.elimination import Elimination
from exactnets.prover.integers import split_beside, split_between
from exactnets.prover.learning import Learner
from exactnets.prover.local_bounds import lone_variables, ranges, separable_parts
from exactnets.prover.nonlinear import HUNTING, QUICK, THOROUGH, Conjunction, linked_to_products
from exactnets.prover.outcomes import GaveUp, Why
from exactnets.prover.products import Monomials
from exactnets.prover.steps import Proof, node, then
from exactnets.runtime.budget import Tick

MAX_OPEN_LEAVES, MAX_WHOLE_SPLITS = 4, 200
_PRODUCTS_PER_ROUND, _CURVED_SPLIT = 12, 20
_NO_CONTRADICTION = GaveUp(
    Why.OPEN, "what is known of the claim's terms does not imply it; pass a lemma about them with using="
)


class _Choice(NamedTuple):
    """Where the guard holds, so must one of the cases."""

    guard: int | None
    cases: Sequence[int]
    atom: int | None = None
    """The atom that it defines."""


def by_splitting(
    atoms: Atoms, facts: Sequence[Formula], sealed: Collection[int], offer: Offer, tick: Tick
) -> Proof | GaveUp:
    """A proof that the facts cannot all hold, without looking inside the sealed atoms."""
    opened = sorted(atom for atom in reach(atoms, polys_of(facts), sealed) if atom not in sealed)
    meanings = {atom: atoms.meaning(atom) for atom in opened}
    result = _Search(atoms, facts, meanings, sealed, offer, tick).run()
    if isinstance(result, Proof):
        for atom in reversed(opened):
            result = then(["unfold", atom], meanings[atom], result)
    return result


class _Search:
    def __init__(
        self,
        atoms: Atoms,
        facts: Sequence[Formula],
        meanings: dict[int, list[Formula]],
        sealed: Collection[int],
        offer: Offer,
        tick: Tick,
    ) -> None:
        self.atoms, self.offer, self.tick = atoms, offer, tick
        self.learner = learner = Learner(
            [*facts, *(f for meaning in meanings.values() for f in meaning)], tick
        )
        self.simplex, self.formulas = learner.simplex, learner.literals.formulas
        self.stuck: list[GaveUp] = []
        self.wholes = sorted(atoms.integers & atoms_of(formula.poly for formula in self.formulas))
        self.whole_splits = 0
        monomials = Monomials([formula.poly for formula in self.formulas[::2]], tick)
        self.monomials = monomials if monomials.present else None
        self.wanted: set[int] = set()
        """The literals of the facts and of the splits. If those that hold are satisfied, so are the facts."""
        self.choices: dict[int, _Choice] = {}
        self.splits: list[_Choice] = []
        self.parted: set[int] = set()
        for fact in facts:
            self._note(learner.literal(fact))
        for atom, meaning in meanings.items():
            for fact in meaning:
                self._note(learner.literal(fact), atom)
        self.equalities = [
            even for even in range(0, len(self.formulas), 2) if self.formulas[even].word == "=="
        ]
        for formula in self.formulas[::2] if self.wholes else ():
            if poly := split_beside(atoms, formula):
                self._split_whole(poly)
        self.identities: dict[int, Formula] = {}
        for atom, meaning in meanings.items():
            if atoms.kinds[atom] == "relu" and (atom,) in monomials.partners.get((atom,), ()):
                derive = Derivation(tick)
                identity = derive.vanishing(self.formulas[learner.literal(meaning[-1])])
                self._learn_products([identity], derive)
                self.identities[atom] = self.formulas[learner.literal(identity)]
        sums = [*polys_of(facts), *(atoms.arguments[atom] for atom in meanings)]
        self.parts = separable_parts(atoms, [poly for poly in sums if atoms_of([poly]).isdisjoint(sealed)])
        self.bounded: set[Formula] = set()
        for part, fact in lone_variables(atoms, facts):
            self._add_bounds([(bound, [fact]) for bound in part.bounds([fact], tick)])

    def run(self) -> Proof | GaveUp:
        while len(self.stuck) < MAX_OPEN_LEAVES and self.learner.settle():
            for act in (
                self._bound_parts,
                self._mend,
                self._make_whole,
                self._multiply,
                self._commit,
                self._close,
            ):
                if act():
                    break
        return self.stuck[0] if self.stuck else self.learner.proof()

    def _note(self, literal: int, atom: int | None = None) -> None:
        parts = self.learner.literals.parts[literal]
        self.wanted.add(literal)
        if self.formulas[literal].word == "or":
            self.choices.setdefault(literal, _Choice(literal, parts, atom))
        for part in parts:
            self._note(part, atom)

    def _unsettled(self) -> list[_Choice]:
        holds = self.learner.holds
        self.tick(len(self.choices) + len(self.splits))
        return [
            choice
            for choice in (*self.choices.values(), *self.splits)
            if (choice.guard is None or holds[choice.guard]) and not any(map(holds.__getitem__, choice.cases))
        ]

    def _fitting(self, choice: _Choice) -> int | None:
        """A case that may hold, and that the solution satisfies."""
        for case in choice.cases:
            if not self.learner.holds[case ^ 1] and self.simplex.satisfies(self.formulas[case]):
                return case
        return None

    def _mend(self) -> bool:
        """Decide a choice that the solution violates."""
        learner, activity = self.learner, self.learner.activity
        for even in self.equalities:
            if (
                learner.holds[even ^ 1]
                and even ^ 1 in self.wanted
                and even not in self.parted
                and self.simplex.satisfies(self.formulas[even])
            ):
                self._part(even)
                return True

        def urgency(choice: _Choice) -> tuple[bool, float]:
            return choice.atom is not None, -max(activity[case >> 1] for case in choice.cases)

        for choice in sorted(self._unsettled(), key=urgency):
            self.tick(2 + 2 * len(choice.cases))
            if self._fitting(choice) is None:
                learner.decide(next(filter(learner.is_open, choice.cases)))
                return True
        return False

    def _part(self, equality: int) -> None:
        """A disequality is split into its two sides only once it matters."""
        clause = self.learner.literals.some_case(equality ^ 1)
        self.parted.add(equality)
        self.wanted.update(clause.cases)
        self.learner.add(clause)
        self.choices[equality ^ 1] = _Choice(equality ^ 1, clause.cases)
        for case in clause.cases:
            if poly := split_beside(self.atoms, self.formulas[case ^ 1]):
                self._split_whole(poly)

    def _add_split(self, cases: Sequence[int]) -> None:
        self.wanted.update(cases)
        self.splits.append(_Choice(None, cases))

    def _split_whole(self, poly: Poly) -> list[int]:
        sides = [negative(poly), subtract(poly, self.atoms.one)]
        cases = [self.learner.literal(Formula(">=", side)) for side in sides]
        self.learner.add(
            Clause(cases, partial(self.learner.literals.by_cases, ["integer", poly], cases), cases)
        )
        self.wanted.update(cases)
        return cases

    def _make_whole(self) -> bool:
        if not self.wholes or self.whole_splits >= MAX_WHOLE_SPLITS:
            return False
        poly = split_between(self.atoms, self.wholes, self.simplex, self.whole_splits)
        if poly is not None:
            self.whole_splits += 1
            # Towards 0 first, for small counterexamples.
            self._add_split(self._split_whole(poly)[:: -1 if poly.get((), 0) > 0 else 1])
        return poly is not None

    def _bound_parts(self) -> bool:
        """Bounds that hold everywhere are all learnt. Others are, if the solution violates one."""
        bounds = ranges(self.parts, self.simplex.facts(), self.tick) if self.parts else []
        bounds = [pair for pair in bounds if pair[0] not in self.bounded]
        if self.learner.level and all(self.simplex.satisfies(bound) for bound, _ in bounds):
            return False
        self._add_bounds(bounds)
        return bool(bounds)

    def _add_bounds(self, bounds: list[tuple[Formula, list[Formula]]]) -> None:
        for bound, facts in bounds:
            self.bounded.add(bound)
            denied = [*map(self.learner.literal, facts), self.learner.literal(bound) ^ 1]
            refute = partial(by_plain_cells, self.atoms, [self.formulas[literal] for literal in denied])
            self.learner.learn([literal ^ 1 for literal in denied], refute)

    def _commit(self) -> bool:
        """Take the cases that the solution satisfies."""
        for choice in self._unsettled():
            self.learner.decide(self._fitting(choice))
            return True
        for literal in self.learner.trail if self.monomials else ():
            if (
                self.formulas[literal].word == "!="
                and literal in self.wanted
                and literal ^ 1 not in self.parted
            ):
                self._part(literal ^ 1)
                return True
        return False

    def _signs(self) -> list[Formula]:
        """What holds, but for the products that were learnt and the negations that no choice asked for."""
        self.tick(len(self.learner.trail))
        return [
            self.formulas[literal]
            for literal in self.learner.trail
            if literal in self.wanted and self.formulas[literal].word in (">=", ">", "==")
        ]

    def _learn_products(self, products: Iterable[Formula], derive: Derivation) -> None:
        """Each is then at hand in every branch that has the facts behind it."""
        for product in products:
            denied = self.formulas[self.learner.literal(product) ^ 1]
            self.learner.deny(derive.justify(node(["clash", product, denied])))

    def _multiply(self) -> bool:
        """Products of two facts that bring no new monomial, where the solution violates them."""
        if self.monomials is None:
            return False
        derive, violated = Derivation(self.tick), []
        tight = set(self.simplex.facts())
        for terms in self.monomials.pairs([fact for fact in self._signs() if fact in tight], closed=True):
            if not self.simplex.satisfies(product := derive.combine(terms)):
                violated.append(product)
                if len(violated) == _PRODUCTS_PER_ROUND:
                    break
        self._learn_products(violated, derive)
        return bool(violated)

    def _close(self) -> bool:
        """Refute a branch in which every choice is made, split it further, or note that it stays open."""
        learner, state = self.learner, self.simplex.model()
        self.offer(state)
        derive = Derivation(self.tick)
        facts = linked_to_products(self._signs()) if self.monomials else []
        conjunction = Conjunction(Elimination(self.atoms, facts, self.identities, derive), state, self.offer)
        proof = conjunction.refute(*(HUNTING if self.stuck else QUICK))
        if not (proof or self.stuck):
            sides = (Formula(">=", side) for piece in conjunction.splits for side in (piece, negative(piece)))
            for side in map(learner.literal, sides):
                if not any(learner.holds[case] and case in self.wanted for case in (side, side ^ 1)):
                    self._add_split([side, side ^ 1])
                    return True
            proof = conjunction.refute(*THOROUGH)
        if proof:
            learner.deny(derive.justify(proof))
            self._learn_products(derive.products_behind(proof), derive)
            return True
        if facts:
            self.offer(state := conjunction.point())
        if conjunction.is_satisfied:
            broken = [atom for atom in self.wholes if state.get(atom, 0).denominator > 1]
            if facts and broken and self.whole_splits < MAX_WHOLE_SPLITS:
                self.whole_splits += _CURVED_SPLIT
                below = self.atoms.constant(floor(state[broken[0]]))
                self._add_split(self._split_whole(subtract(self.atoms.poly(broken[0]), below)))
            else:
                self.stuck = [replace(_NO_CONTRADICTION, state=state)] * MAX_OPEN_LEAVES
            return True
        # No proof is possible now, but a few more branches may hold a counterexample.
        self.stuck.append(replace(PAST_REACH, state=state))
        learner.add(Clause([literal ^ 1 for literal in learner.decisions()], lambda: node(["open"])))
        return True
