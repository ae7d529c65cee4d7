"""Case splitting in any dimension, guided by exact linear programming, and learning from each conflict.

The solution of the linear facts shows which "or" to decide. Once it satisfies them all, whole numbers and
products get their turn. What they refute is learnt like any other conflict.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from exactnets.checker.logic import Atoms, Formula, Poly, degree, negative, subtract
from exactnets.checker.writing import reach
from exactnets.prover.algebra import atoms_of, polys_of
from exactnets.prover.cell_search import PAST_REACH, Offer, by_plain_cells
from exactnets.prover.clauses import Clause
from exactnets.prover.integers import split_beside, split_between
from exactnets.prover.learning import Learner
from exactnets.prover.local_bounds import lone_variables, ranges, separable_parts
from exactnets.prover.nonlinear import Conjunction
from exactnets.prover.outcomes import GaveUp, Why
from exactnets.prover.steps import Proof, node, then
from exactnets.runtime.budget import Tick

MAX_OPEN_LEAVES, MAX_WHOLE_SPLITS = 4, 200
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
        self.whole_splits = 0
        self.is_curved = any(degree(formula.poly) > 1 for formula in self.formulas)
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
        for formula in self.formulas[::2] if atoms.integers else ():
            if poly := split_beside(atoms, formula):
                self._split_whole(poly)
        sums = [*polys_of(facts), *(atoms.arguments[atom] for atom in meanings)]
        self.parts = separable_parts(atoms, [poly for poly in sums if atoms_of([poly]).isdisjoint(sealed)])
        self.bounded: set[Formula] = set()
        for part, fact in lone_variables(atoms, facts):
            self._add_bounds([(bound, [fact]) for bound in part.bounds([fact], tick)])

    def run(self) -> Proof | GaveUp:
        while len(self.stuck) < MAX_OPEN_LEAVES and self.learner.settle():
            for act in (self._bound_parts, self._mend, self._make_whole, self._commit, self._multiply):
                if act():
                    break
        return self.stuck[0] if self.stuck else self.learner.proof()

    def _note(self, literal: int, atom: int | None = None) -> None:
        parts = self.learner.literals.parts[literal]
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
        self.learner.add(clause)
        self.choices[equality ^ 1] = _Choice(equality ^ 1, clause.cases)
        for case in clause.cases:
            if poly := split_beside(self.atoms, self.formulas[case ^ 1]):
                self._split_whole(poly)

    def _split_whole(self, poly: Poly) -> _Choice:
        sides = [negative(poly), subtract(poly, self.atoms.one)]
        cases = [self.learner.literal(Formula(">=", side)) for side in sides]
        self.learner.add(
            Clause(cases, partial(self.learner.literals.by_cases, ["integer", poly], cases), cases)
        )
        return _Choice(None, cases)

    def _make_whole(self) -> bool:
        if not self.atoms.integers or self.whole_splits >= MAX_WHOLE_SPLITS:
            return False
        poly = split_between(self.atoms, self.simplex, plainly=self.whole_splits % 4 == 3)
        if poly is not None:
            self.whole_splits += 1
            choice = self._split_whole(poly)
            # Towards 0 first, for small counterexamples.
            self.splits.append(choice._replace(cases=choice.cases[:: -1 if poly.get((), 0) > 0 else 1]))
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
        for literal in self.learner.trail if self.is_curved else ():
            if self.formulas[literal].word == "!=" and literal ^ 1 not in self.parted:
                self._part(literal ^ 1)
                return True
        return False

    def _multiply(self) -> bool:
        learner, state = self.learner, self.simplex.model()
        self.offer(state)
        facts = [self.formulas[literal] for literal in learner.trail]
        tight = set(self.simplex.facts())
        facts = [fact for fact in facts if fact in tight or fact.word == "=="]
        if is_curved := any(degree(fact.poly) > 1 for fact in facts):
            conjunction = Conjunction(self.atoms, facts, self.offer, self.tick)
            if proof := conjunction.refute():
                learner.deny(proof)
                return True
            if conjunction.split and learner.is_open(
                side := learner.literal(Formula(">=", conjunction.split))
            ):
                self.splits.append(_Choice(None, [side, side ^ 1]))
                return True
        # No proof is possible now, but a few more branches may hold a counterexample.
        self.stuck.append(replace(PAST_REACH if is_curved else _NO_CONTRADICTION, state=state))
        learner.add(Clause([literal ^ 1 for literal in learner.decisions()], lambda: node(["open"])))
        return True
