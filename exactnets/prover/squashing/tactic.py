"""Deciding a claim about probabilities by deciding ever closer conditions on the logits."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

from exactnets.core.claims import Claim, all_of, implies, parts
from exactnets.core.domain import Domain
from exactnets.core.smooth import Smooth
from exactnets.core.squashing import SquashCall, SquashTanh
from exactnets.prover import witnesses
from exactnets.prover.attempts import Goal, Outcome
from exactnets.prover.certificate import Certificate
from exactnets.prover.lemmas import Lemma
from exactnets.prover.outcomes import Counterexample, GaveUp, Why
from exactnets.prover.scheduler import within
from exactnets.prover.statement import Point, Statement, show_claim
from exactnets.runtime.budget import SECOND, Budget

MAX_BITS = 1_200
Decide = Callable[[Goal, Budget], Outcome]
_TIGHT = GaveUp(
    Why.OPEN,
    "at one point the claim is too close to failing for rational bounds on the logits to tell, as where a "
    "probability must equal a number; allow some slack",
)


def suits(statement: Statement) -> bool:
    """A small net with a tanh of the user's own is left to the search for smooth functions."""
    if statement.unknowns or not statement.nets or not statement.is_smooth:
        return False
    return any(
        isinstance(node, SquashCall | SquashTanh)
        or (isinstance(node, Smooth) and node.name == "tanh" and witnesses.is_large(statement))
        for node in statement.operations
    )


def by_logits(decide: Decide, goal: Goal, budget: Budget) -> Outcome:
    from exactnets.prover.squashing.hints import Unproved

    try:
        return _refining(decide, goal, budget)
    except Unproved as error:
        return error.failure


def _refining(decide: Decide, goal: Goal, budget: Budget) -> Outcome:
    from exactnets.prover.squashing.conditions import Conditions
    from exactnets.prover.squashing.gaps import Reader
    from exactnets.prover.squashing.hints import Prover

    statement = goal.statement
    reader = Reader(statement.symbols, all_of([statement.domain.condition, statement.goal]), budget.tick)
    domain, claim = statement.domain, statement.goal
    if curved := [part for part in statement.conditions if reader.height(part)]:
        plain = all_of(part for part in statement.conditions if not reader.height(part))
        domain, claim = Domain(plain, domain.bounds, False), implies(curved, claim)
    conditions = Conditions(reader)
    lemmas = [lemma for lemma in goal.lemmas if not lemma.statement.is_smooth]

    def on_logits(condition: Claim) -> Statement:
        reduced = Statement(condition, domain)
        reduced.inside = statement.inside
        return reduced

    def tested(outcome: Any) -> Point | None:
        """Raises if the point is a counterexample to the claim itself."""
        if not isinstance(outcome, Counterexample):
            return None
        point = dict.fromkeys(statement.symbols, Fraction(0)) | statement.inside | outcome.point
        budget.tick(statement.test_work)
        statement.test(point)
        return point

    enough, links = conditions.implying(claim)
    while parts(enough):
        reduced, before = on_logits(enough), budget.meter.work
        outcome = decide(replace(goal, statement=reduced, lemmas=lemmas), budget)
        if isinstance(outcome, Certificate):
            return Prover(budget).certificate(statement, links, Lemma.found(reduced, outcome))
        if (point := tested(outcome)) is None:
            return outcome
        # A search stops at the first point past a bound, so it may never get past the claim. The condition for
        # failing has only true counterexamples.
        if parts(failing := conditions.implying(~claim)[0], "or"):
            search = partial(decide, replace(goal, statement=on_logits(~failing), lemmas=[]), budget)
            tested(within(budget.meter.work - before + SECOND / 4, search, budget))
        more_bits = False
        while on_logits(enough).is_violated(point):
            if conditions.bits > MAX_BITS:
                return _unread(conditions.unread[0]) if conditions.unread else _TIGHT
            budget.tick(2 * statement.test_work)
            conditions.refine(point, more_bits=more_bits)
            (enough, links), more_bits = conditions.implying(claim), True
    return Prover(budget).certificate(statement, links)


def _unread(claim: Claim) -> GaveUp:
    return GaveUp(
        Why.OPEN,
        f"no condition on the logits is known for {show_claim(claim, 120)}; the values of a softmax are compared only "
        "with each other and with numbers, and smooth terms are not multiplied",
    )
