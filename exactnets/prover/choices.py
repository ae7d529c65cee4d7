"""The "or"s that a branch has yet to decide, and which of them to decide next.

Only a choice that the simplex's solution violates can lead to a conflict, so the others wait until the end.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from exactnets.checker.logic import Atoms, Formula, Poly, negative, subtract
from exactnets.prover.clauses import Clause
from exactnets.prover.integers import split_beside
from exactnets.prover.learning import Learner
from exactnets.runtime.budget import Tick


class _Choice(NamedTuple):
    """Where the guard holds, so must one of the cases."""

    guard: int | None
    cases: Sequence[int]
    is_definition: bool = False


class Choices:
    def __init__(
        self, atoms: Atoms, facts: Sequence[Formula], meanings: Mapping[int, list[Formula]], tick: Tick
    ) -> None:
        definitions = [fact for meaning in meanings.values() for fact in meaning]
        self.atoms, self.tick, self.learner = atoms, tick, Learner([*facts, *definitions], tick)
        self.simplex, self.formulas = self.learner.simplex, self.learner.literals.formulas
        self._choices: list[_Choice] = []
        self._wanted: set[int] = set()
        """The literals of the facts and of the splits. The rest are their negations, and what was learnt."""
        for position, fact in enumerate([*facts, *definitions]):
            self._note(self.learner.literal(fact), is_definition=position >= len(facts))
        self._unequal = [literal for literal, formula in enumerate(self.formulas) if formula.word == "!="]
        for formula in self.formulas[::2]:
            self._tighten(formula)

    def signs(self) -> list[Formula]:
        """Once every choice is made, a point that satisfies these satisfies the facts."""
        self.tick(len(self.learner.trail))
        held = (self.formulas[literal] for literal in self.learner.trail if literal in self._wanted)
        return [formula for formula in held if formula.word in (">=", ">", "==")]

    def mend(self) -> bool:
        """Decide a choice that the solution violates: the claim's logic first, and what recent conflicts were about."""
        learner, activity = self.learner, self.learner.activity
        self.tick(len(self._unequal))
        for literal in self._unequal:
            if learner.holds[literal] and not self.simplex.satisfies(self.formulas[literal]):
                self._part(literal)
                return True

        def urgency(choice: _Choice) -> tuple[bool, float]:
            return choice.is_definition, -max(activity[case >> 1] for case in choice.cases)

        for choice in sorted(self._unsettled(), key=urgency):
            self.tick(2 + 2 * len(choice.cases))
            if self._fitting(choice) is None:
                learner.decide(next(filter(learner.is_open, choice.cases)))
                return True
        return False

    def commit(self) -> bool:
        """Take a case that the solution satisfies."""
        for choice in self._unsettled():
            if (case := self._fitting(choice)) is not None:
                self.learner.decide(case)
                return True
        for literal in self._unequal:
            if self.learner.holds[literal] and literal in self._wanted:
                self._part(literal)
                return True
        return False

    def split_sign(self, poly: Poly) -> bool:
        """Into poly >= 0 and its negation. False if one of them is among the signs already."""
        side = self.learner.literal(Formula(">=", poly))
        if any(self.learner.holds[case] and case in self._wanted for case in (side, side ^ 1)):
            return False
        self._add(_Choice(None, [side, side ^ 1]))
        self._tighten(self.formulas[side])
        return True

    def split_whole(self, poly: Poly) -> None:
        """Into poly <= 0 and poly >= 1. The side towards 0 goes first, for small counterexamples."""
        self._add(_Choice(None, self._gap(poly)[:: -1 if poly.get((), 0) > 0 else 1]))

    def _gap(self, poly: Poly) -> list[int]:
        sides = [negative(poly), subtract(poly, self.atoms.one)]
        cases = [self.learner.literal(Formula(">=", side)) for side in sides]
        self.learner.add(
            Clause(cases, partial(self.learner.literals.by_cases, ["integer", poly], cases), cases)
        )
        self._wanted.update(cases)
        return cases

    def _tighten(self, formula: Formula) -> None:
        if poly := split_beside(self.atoms, formula):
            self._gap(poly)

    def _note(self, literal: int, *, is_definition: bool) -> None:
        if literal not in self._wanted:
            self._wanted.add(literal)
            parts = self.learner.literals.parts[literal]
            if self.formulas[literal].word == "or":
                self._choices.append(_Choice(literal, parts, is_definition))
            for part in parts:
                self._note(part, is_definition=is_definition)

    def _add(self, choice: _Choice) -> None:
        self._choices.append(choice)
        self._wanted.update(choice.cases if choice.guard is None or choice.guard in self._wanted else ())

    def _part(self, unequal: int) -> None:
        """A disequality is split into its two sides only once it matters."""
        clause = self.learner.literals.some_case(unequal)
        self._unequal.remove(unequal)
        self.learner.add(clause)
        self._add(_Choice(unequal, clause.cases))
        for case in clause.cases:
            self._tighten(self.formulas[case ^ 1])

    def _unsettled(self) -> list[_Choice]:
        holds = self.learner.holds
        self.tick(len(self._choices))
        return [
            choice
            for choice in self._choices
            if (choice.guard is None or holds[choice.guard]) and not any(map(holds.__getitem__, choice.cases))
        ]

    def _fitting(self, choice: _Choice) -> int | None:
        """A case that may hold, and that the solution satisfies."""
        for case in choice.cases:
            if not self.learner.holds[case ^ 1] and self.simplex.satisfies(self.formulas[case]):
                return case
        return None
