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
from exactnets.core.sequences import Unknown, as_steps, size
from exactnets.prover.attempts import Goal, by_proof
from exactnets.prover.certificate import Certificate
from exactnets.prover.induction import loops
from exactnets.prover.lemmas import Lemma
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


def lemma_for(
    claim: Any,
    conditions: Sequence[Claim],
    subject: Unknown | None,
    lemmas: Sequence[Lemma],
    budget: Budget,
    most: float = QUICK,
    triggers: Sequence[Node] = (),
) -> Lemma | None:
    """The claim, proved outright or by induction on the subject, under those conditions that concern it."""
    symbols = set(graph.symbols([claim := all_of([claim])]))
    groups = graph.connected([list(map(id, graph.symbols([node]))) for node in (claim, *conditions)])
    statement = Statement(claim, [conditions[position - 1] for position in groups[0][1:]] or None)
    subject = subject if subject in symbols else None
    try:
        outcome = within(
            most, partial(by_proof, Goal(statement, lemmas, None, is_guess=True), budget, subject), budget
        )
    except NonPositiveDivisor:
        return None
    budget.tick()
    if not isinstance(outcome, Certificate):
        return None
    # A lemma brings its powers with it, unless it is about nothing else.
    own = [
        n
        for n in graph.walk([claim])
        if isinstance(n, Tree) or (isinstance(n, Fold) and not loops.is_power(n))
    ]
    return Lemma.found(statement, outcome, triggers=triggers or own, goes_first=bool(triggers))


@dataclass
class Induction:
    """Guesses about the state after `subject` steps."""

    subject: Unknown
    conditions: Sequence[Claim]
    known: list[Lemma]
    """What may be used. What is proved joins it."""
    budget: Budget
    _proved: set[Node] = field(default_factory=set)
    left: list[tuple[Claim, float]] = field(default_factory=list)

    def establish(self, guesses: Iterable[tuple[Claim, float]]) -> list[Lemma]:
        """Each guess comes with the work that it deserves. One may need another, so those left get further turns."""
        before, self.left = len(self.known), [*guesses, *self.left]
        tried: dict[Node, int] = {}
        while pending := [guess for guess in self.left if tried.get(guess[0]) != len(self.known)]:
            for claim, most in pending:
                if self._proved.issuperset(parts(claim)) or self._prove(claim, most):
                    self.left = [guess for guess in self.left if guess[0] is not claim]
                tried[claim] = len(self.known)
        return self.known[before:]

    def establish_together(self) -> list[Lemma]:
        """Flanagan and Leino's Houdini: drop guesses until each of the rest passes a step, given all of them."""
        subject, kept = self.subject, dict.fromkeys(part for claim, _ in self.left for part in parts(claim))
        kept = {claim: None for claim in kept if claim not in self._proved}
        work = {part: most for claim, most in self.left for part in parts(claim)}
        longer: Any = (
            as_steps(subject.length + 1) if subject.sort != "sequence" else subject[: subject.length + 1]
        )
        if subject.sort == "rows":
            return []
        conditions = graph.substitute(self.conditions, {subject: longer})
        for _ in range(_HOUDINI_ROUNDS):
            if len(kept) < 2:
                break
            given = [*conditions, *kept]
            steps = zip(kept, graph.substitute(list(kept), {subject: longer}), strict=True)
            passed = {
                old: None
                for old, new in steps
                if lemma_for(new, given, None, self.known, self.budget, work[old])
            }
            if len(passed) == len(kept):
                return (
                    self.known[-1:] if self._prove(all_of(kept), sum(work[claim] for claim in kept)) else []
                )
            kept = passed
        return []

    def _prove(self, claim: Claim, most: float) -> bool:
        lemma = lemma_for(claim, self.conditions, self.subject, self.known, self.budget, most)
        if lemma:
            self.known.append(lemma)
            self._proved.update(parts(claim))
        return lemma is not None
