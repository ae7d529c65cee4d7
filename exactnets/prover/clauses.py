"""Formulas as numbered literals, clauses over them, and the proof steps behind a clause.

In a proof, a literal holds when its formula is a fact, or each part of it if it is an "and".
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property, partial
from itertools import accumulate, pairwise
from typing import Any

from exactnets.checker.logic import Formula, join, key
from exactnets.prover.steps import Branches, Proof, either, node


class Clause:
    """One of the literals holds. `refute` closes a branch in which none does, and runs only if a proof needs it."""

    def __init__(
        self, literals: Iterable[int], refute: Callable[[], Proof], cases: Sequence[int] = ()
    ) -> None:
        self.literals, self._refute = list(dict.fromkeys(literals)), refute
        self.cases = cases
        """If the refutation starts with the cases of an "or", their literals."""

    @cached_property
    def refutation(self) -> Proof:
        return self._refute()


class Literals:
    """The negation of a literal is `literal ^ 1`. Equal formulas are one literal."""

    def __init__(self) -> None:
        self.formulas: list[Formula] = []
        self.parts: list[tuple[int, ...]] = []
        self._numbers: dict[Formula, int] = {}
        self._named: dict[Hashable, int] = {}
        self._clashes: dict[int, Proof] = {}

    def of(self, formula: Formula) -> int:
        if formula not in self._numbers:
            odd = formula.word in (">", "!=", "or")
            parts = tuple(map(self.of, formula.parts))
            opposite = formula.negated()
            even = opposite if odd else formula
            name = even.word, key(even.poly), tuple(part ^ odd for part in parts)
            if name not in self._named:
                self._named[name] = len(self.formulas)
                self.formulas += [even, formula if odd else opposite]
                self.parts += [name[2], tuple(part ^ 1 for part in name[2])]
                self._numbers[opposite] = self._named[name] + (not odd)
            self._numbers[formula] = self._named[name] + odd
        return self._numbers[formula]

    def given(self, fact: Formula) -> int:
        """The literal of a fact from outside, which proofs will cite as this very object."""
        self.formulas[literal := self.of(fact)] = fact
        return literal

    def facts(self, literal: int) -> list[Formula]:
        formula = self.formulas[literal]
        return [self.formulas[part] for part in self.parts[literal]] if formula.word == "and" else [formula]

    def disjuncts(self, literal: int) -> tuple[int, ...]:
        formula = self.formulas[literal]
        return self.parts[literal] if formula.word == "or" else tuple(map(self.of, formula.disjuncts()))

    def some_case(self, literal: int) -> Clause:
        """An "or" or a disequality fails, or one of its cases holds."""
        cases = self.disjuncts(literal)
        return Clause(
            [literal ^ 1, *cases], lambda: self.by_cases(["cases", self.formulas[literal]], cases), cases
        )

    def each_part(self, literal: int) -> list[Clause]:
        """An "and" fails, or its part holds."""
        return [Clause([literal ^ 1, part], partial(self.clash, part)) for part in self.parts[literal]]

    def clash(self, literal: int) -> Proof:
        """Closes a branch in which the literal both holds and fails."""
        if (odd := literal | 1) not in self._clashes:
            formula = self.formulas[odd]
            self._clashes[odd] = (
                node(["clash", formula, self.formulas[odd ^ 1]])
                if formula.is_sign
                else self.by_cases(["cases", formula], self.parts[odd])
            )
        return self._clashes[odd]

    def by_cases(self, step: list[Any], cases: Sequence[int]) -> Proof:
        """Closes a branch in which every case fails."""
        return node(step, [(self.facts(case), self.clash(case)) for case in cases])

    def as_fact(self, literals: Sequence[int]) -> tuple[Formula, Clause]:
        """The "or" of several literals, and the clause that cites it."""
        formulas = [self.formulas[literal] for literal in literals]
        step: list[Any] = ["cases", fact := join("or", formulas)]
        if any(formula.word == "or" for formula in formulas):
            ends = accumulate((len(f.parts) if f.word == "or" else 1 for f in formulas), initial=0)
            step.append([list(range(*pair)) for pair in pairwise(ends)])
        return fact, Clause(literals, lambda: self.by_cases(step, literals), literals)

    def deduce(self, literal: int, reason: Clause, rest: Proof) -> tuple[list[Any], Branches]:
        """The step that goes on to the rest with the literal, where the others of the clause fail."""
        closed, facts = reason.refutation, self.facts(literal)
        if reason.cases.count(literal) == 1:
            pairs = zip(reason.cases, closed.branches, strict=True)
            return closed.step, [(facts, rest) if case == literal else branch for case, branch in pairs]
        return either(self.formulas[literal]), [(self.facts(literal ^ 1), closed), (facts, rest)]
