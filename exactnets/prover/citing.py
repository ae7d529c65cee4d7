"""The short proof that a user who cites lemmas most likely has in mind, tried before any search for more."""

from dataclasses import replace
from functools import partial
from typing import Any

from exactnets.core import graph
from exactnets.core.quantifiers import Every
from exactnets.core.recurrence import Fold
from exactnets.core.sequences import Length
from exactnets.core.unknowns import Unknown
from exactnets.prover.attempts import Goal, Outcome, by_proof
from exactnets.prover.induction import loops
from exactnets.prover.outcomes import GaveUp, Why
from exactnets.prover.scheduler import Tactic, share_out
from exactnets.prover.statement import Statement
from exactnets.runtime.budget import SECOND, Budget


def suits(goal: Goal) -> bool:
    return bool(goal.statement.unknowns) and any(not lemma.is_found for lemma in goal.lemmas)


def by_citing(goal: Goal, budget: Budget) -> Outcome:
    """Outright, or by induction on what counts the steps of an outermost loop."""
    # Looking for more instances is dear, and other tactics do it too. It comes first only if the user named some.
    is_guided = any(lemma.binding is not None for lemma in goal.lemmas)
    for is_literal, most in ((True, SECOND / 2), (False, SECOND))[: 1 + is_guided]:
        own = replace(goal, is_guess=True, is_literal=is_literal)
        attempts = [
            Tactic(
                "proving the claim from its lemmas", partial(by_proof, subject=subject), 1 / 2, 0, most=most
            )
            for subject in (None, *_counts(goal.statement))
        ]
        if not isinstance(outcome := share_out(attempts, own, budget), GaveUp) or outcome.why is Why.TIME:
            return outcome
    return GaveUp(Why.NOTHING, "its lemmas give no short proof")


def _counts(statement: Statement) -> list[Unknown]:
    def outside(node: Any) -> Any:
        return () if isinstance(node, Fold | Every) else node.children

    nodes = graph.walk([statement.claim], outside)
    runs: list[Any] = [
        n for n in nodes if isinstance(n, Every) or (isinstance(n, Fold) and not loops.is_power(n))
    ]
    counts = [node.children[0].length for node in runs]
    counted = {count.children[0] for count in counts if isinstance(count, Length)}
    return [subject for subject in statement.subjects if subject in counted]
