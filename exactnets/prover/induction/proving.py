"""Proving guesses, each within a limit of work, and keeping those that hold."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from exactnets.core import graph
from exactnets.core.claims import Claim, all_of, parts
from exactnets.core.expr import NonPositiveDivisor
from exactnets.core.graph import Node
from exactnets.core.recurrence import Fold, Tree
from exactnets.core.sequences import as_steps
from exactnets.core.unknowns import Unknown, size
from exactnets.prover.attempts import Goal, by_proof
from exactnets.prover.certificate import Certificate
from exactnets.prover.induction import loops
from exactnets.prover.lemmas import Lemma
from exactnets.prover.outcomes import GaveUp, Why
from exactnets.prover.scheduler import within
from exactnets.prover.statement import Statement
from exactnets.runtime.budget import SECOND, Budget

QUICK, THOROUGH = SECOND / 2, 4 * SECOND
_HOUDINI_ROUNDS = 3


def unused_name(wanted: str, symbols: Iterable[Any]) -> str:
    taken = {symbol.name for symbol in symbols}
    return next(
        name for name in (f"{wanted}{k or ''}" for k in range(len(taken) + 2) if k != 1) if name not in taken
    )


def new_size(wanted: str, symbols: Iterable[Any]) -> tuple[Any, Any]:
    """A size that is none of the symbols: as an expression, and as a run."""
    count = size(unused_name(wanted, symbols))
    return count, as_steps(count)


def lemma_for(claim: Any, conditions: Sequence[Claim], *arguments: Any) -> Lemma | None:
    """`attempt`, where the cause of a failure does not matter."""
    outcome = attempt(claim, conditions, *arguments)
    return outcome if isinstance(outcome, Lemma) else None


def attempt(
    claim: Any,
    conditions: Sequence[Claim],
    subject: Unknown | None,
    lemmas: Sequence[Lemma],
    budget: Budget,
    most: float = QUICK,
    triggers: Sequence[Node] = (),
    is_literal: bool = False,
) -> Lemma | GaveUp:
    """The claim, proved outright or by induction on the subject, under those conditions that concern it."""
    symbols = set(graph.symbols([claim := all_of([claim])]))
    groups = graph.connected([list(map(id, graph.symbols([node]))) for node in (claim, *conditions)])
    statement = Statement(claim, [conditions[position - 1] for position in groups[0][1:]] or None)
    subject = subject if subject in symbols else None
    lemmas = [lemma for lemma in lemmas if _can_stand_in(lemma, statement)]
    goal = Goal(statement, lemmas, None, is_guess=True, is_literal=is_literal)
    try:
        outcome = within(most, partial(by_proof, goal, budget, subject), budget)
    except NonPositiveDivisor as error:
        return GaveUp(Why.NOTHING, str(error))
    budget.tick()
    if not isinstance(outcome, Certificate):
        return outcome if isinstance(outcome, GaveUp) else GaveUp(Why.NOTHING, "it is false")
    # A lemma brings its powers with it, unless it is about nothing else.
    own = [
        n
        for n in graph.walk([claim])
        if isinstance(n, Tree) or (isinstance(n, Fold) and not loops.is_power(n))
    ]
    return Lemma.found(statement, outcome, triggers=triggers or own, goes_first=bool(triggers))


def _can_stand_in(lemma: Lemma, statement: Statement) -> bool:
    """Whether the statement has each symbol of the lemma's chosen values."""
    chosen = [] if lemma.binding is None else [lemma.binding.get(s, s) for s in lemma.statement.symbols]
    return set(graph.symbols(chosen)) <= set(statement.symbols)


@dataclass(eq=False)
class _Guess:
    claim: Claim
    most: float
    tried_with: int = -1
    """The number of lemmas that were known at its last attempt."""
    is_slow: bool = False


@dataclass
class Induction:
    """Guesses about the state after `subject` steps."""

    subject: Unknown
    conditions: Sequence[Claim]
    known: list[Lemma]
    """What may be used. What is proved joins it."""
    budget: Budget
    wanted: Sequence[Claim] = ()
    """Once all of these are proved, the other guesses wait for the next call."""
    _proved: set[Node] = field(default_factory=set)
    _left: list[_Guess] = field(default_factory=list)

    def establish(self, guesses: Iterable[tuple[Claim, float]]) -> list[Lemma]:
        """Those that are quick to prove. One may need another, so each that fails gets further turns.

        A guess comes with the work that it deserves in `persist`.
        """
        before, self._left = len(self.known), [*(_Guess(*guess) for guess in guesses), *self._left]
        while pending := [g for g in self._left if g.tried_with < len(self.known) and not g.is_slow]:
            for guess in pending:
                self._try(guess, QUICK)
                if self.wanted and all(map(self._is_proved, self.wanted)):
                    self.wanted = ()
                    return self.known[before:]
        return self.known[before:]

    def persist(self) -> list[Lemma]:
        """Those that were slow, or that hold only together."""
        before = len(self.known)
        for guess in [guess for guess in self._left if guess.is_slow]:
            if guess in self._left and (guess.most > QUICK or guess.tried_with < len(self.known)):
                self._try(guess, guess.most)
                self.establish([])
        self._together()
        self.establish([])
        return self.known[before:]

    def _is_proved(self, claim: Claim) -> bool:
        return self._proved.issuperset(parts(claim))

    def _try(self, guess: _Guess, most: float) -> None:
        outcome = self._is_proved(guess.claim) or self._prove(guess.claim, most)
        guess.tried_with, guess.is_slow = len(self.known), getattr(outcome, "why", None) is Why.SPENT
        if outcome:
            self._left.remove(guess)

    def _together(self) -> None:
        """Flanagan and Leino's Houdini: drop guesses until each of the rest passes a step, given all of them."""
        subject = self.subject
        if subject.sort == "rows":
            return
        open_parts = [part for guess in self._left if not guess.is_slow for part in parts(guess.claim)]
        kept = [part for part in dict.fromkeys(open_parts) if part not in self._proved]
        count = subject.length + 1
        step: Any = {subject: subject[:count] if subject.sort == "sequence" else as_steps(count)}
        conditions = graph.substitute(self.conditions, step)
        for _ in range(_HOUDINI_ROUNDS):
            given = [*conditions, *kept]
            steps = zip(kept, graph.substitute(kept, step), strict=True) if len(kept) > 1 else ()
            passed = [old for old, new in steps if lemma_for(new, given, None, self.known, self.budget)]
            if passed and len(passed) == len(kept):
                self._prove(all_of(kept), THOROUGH)
                return
            kept = passed

    def _prove(self, claim: Claim, most: float) -> Lemma | GaveUp:
        lemma = attempt(claim, self.conditions, self.subject, self.known, self.budget, most)
        if isinstance(lemma, Lemma):
            self.known.append(lemma)
            self._proved.update(parts(claim))
        return lemma
