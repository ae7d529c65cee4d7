"""The tactics for a statement about two nets at one point, or one net at two points."""

from contextlib import suppress
from fractions import Fraction
from typing import Any

from exactnets.checker.logic import Formula
from exactnets.nets.net import NetCall
from exactnets.prover.attempts import Goal, Outcome
from exactnets.prover.certificate import Certificate
from exactnets.prover.outcomes import GaveUp, Why
from exactnets.prover.refuting.models import offer_for
from exactnets.prover.scheduler import Tactic
from exactnets.prover.slopes.claims import Attempt, answered, changes_in
from exactnets.prover.statement import Statement
from exactnets.prover.steps import Proof
from exactnets.runtime.budget import SECOND, Budget
from exactnets.runtime.tasks import one_blas_thread

TWINS, SLOPES = "bounding the difference of two nets", "bounding the Jacobian"


class _Open(Exception):
    pass


def tactic_for(statement: Statement) -> Tactic[Goal, Certificate] | None:
    calls = [] if statement.unknowns else [n for n in statement.operations if isinstance(n, NetCall)]
    if len(calls) < 2 or any(call.net.bumps for call in calls):
        return None
    # On a small net the other tactics go first, since Lean can replay their proofs.
    if len({call.children for call in calls}) > 1 and changes_in(statement):
        return Tactic(SLOPES, by_slopes, share=2, wait=SECOND / 10, lead=20 * SECOND)
    if len({call.net for call in calls}) > 1:
        return Tactic(TWINS, by_twins, share=2, wait=SECOND / 10, lead=20 * SECOND)
    return None


def by_twins(goal: Goal, budget: Budget) -> Outcome:
    from exactnets.prover.slopes.twins import refute

    attempt = Attempt(goal.statement, budget)
    budget.activity = TWINS
    offer = offer_for(goal.statement, attempt.atoms, budget)
    proof = refute(attempt.atoms, attempt.facts, offer, budget, goal.executor)
    return proof if isinstance(proof, GaveUp) else attempt.certificate(proof, goal.executor)


def by_slopes(goal: Goal, budget: Budget) -> Outcome:
    from exactnets.prover.slopes.steepest import Pair, Steepest

    statement, changes = goal.statement, changes_in(goal.statement)
    attempt = Attempt(statement, budget)
    budget.activity = SLOPES

    def close(facts: list[Formula]) -> Proof:
        question = next(attempt.questions(changes, facts), None)
        if question is None:
            raise _Open

        def passed(pair: Pair) -> None:
            sides, bounds = question.sides, statement.domain.bounds
            point: dict[Any, Any] = {
                s: next((end for end in bounds.get(s, ()) if end is not None), Fraction(0))
                for s in statement.symbols
            }
            for atoms, values in zip((sides.levels[0], sides.others), pair, strict=True):
                point |= {statement.symbols[atom]: value for atom, value in zip(atoms, values, strict=True)}
            statement.test(statement.inside | point)

        search = Steepest(question.sides, question.kind, budget, goal.executor)
        if not search.run(question.limit, passed):
            raise _Open
        return answered(question, search.listing(question.limit))

    with one_blas_thread(), suppress(_Open, OverflowError):
        return attempt.certificate(attempt.refuted(close), goal.executor)
    return GaveUp(Why.NOTHING, "bounds on the Jacobian leave the claim open")
