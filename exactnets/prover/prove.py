"""`prove`: a certificate, a counterexample, or the reason for neither."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from contextvars import ContextVar
from typing import Any

from exactnets.checker import digest
from exactnets.core.algebraic import public
from exactnets.core.claims import Claim, as_goal, parts
from exactnets.prover.attempts import Outcome
from exactnets.prover.counts import decide_counts
from exactnets.prover.deciding import decide
from exactnets.prover.domains import find_a_point
from exactnets.prover.lemmas import Lemma
from exactnets.prover.outcomes import Counterexample, GaveUp, Why
from exactnets.prover.result import Result, Status
from exactnets.prover.scheduler import within
from exactnets.prover.statement import Statement, public_point
from exactnets.prover.witnesses import shorten
from exactnets.runtime.budget import DEFAULT_TIMEOUT, SECOND, Budget, OutOfTime
from exactnets.runtime.tasks import read_executor

observer: ContextVar[Callable[[Result], None] | None] = ContextVar("observer", default=None)
"""Told of each result, so that `exactnets prove` can list those of a script that reports none."""


def prove(
    claim: Any,
    *,
    on: Any = None,
    using: Iterable[Result | Lemma] = (),
    timeout: float = DEFAULT_TIMEOUT,
    executor: Executor | None = None,
) -> Result:
    """Decide whether a claim, or each of a list of claims, holds at every point of a domain.

    `using` lists earlier results as lemmas. A claim with an `en.size` or an `en.sequence` is tried
    outright, then by induction on each of them. An `executor`, such as a process pool, shares the
    search and the check of a hard claim about a trained net.

    >>> from exactnets import box, relu, variables
    >>> (x,) = variables("x")
    >>> prove(x * x <= relu(x), on=box({x: (0, 1)}))
    proved
    >>> prove(x * x <= relu(x), on=box({x: (0, 2)})).counterexample
    {x: Fraction(2, 1)}
    """
    budget, listed = Budget(timeout), [using] if isinstance(using, Result | Lemma) else list(using)
    if not all(isinstance(lemma, Result | Lemma) for lemma in listed):
        raise TypeError("using= takes results of en.prove; prove the lemma first, then pass its result")
    executor = read_executor(executor)
    lemmas = [lemma.as_lemma() if isinstance(lemma, Result) else lemma for lemma in listed]
    statement = Statement(as_goal(claim), on)
    try:
        with budget:
            result = settle(statement, lemmas, budget, executor)
    except OutOfTime as error:
        result = result_for(statement, GaveUp(Why.TIME, str(error)), budget)
    if tell := observer.get():
        tell(result)
    return result


def settle(
    statement: Statement, lemmas: list[Lemma], budget: Budget, executor: Executor | None = None
) -> Result:
    """`prove` with a budget that is already running."""

    def decided(statement: Statement) -> Outcome:
        if isinstance(inside := find_a_point(statement, budget), GaveUp):
            return inside
        statement.inside = inside
        return decide(statement, lemmas, budget, executor)

    outcome = decide_counts(statement, decided, budget) if statement.counts else decided(statement)
    return result_for(statement, outcome, budget)


def holds_everywhere(guard: Claim, claim: Claim) -> bool | None:
    """For the value of `en.for_all` at a point. None if a short search does not tell."""
    statement = Statement(claim, guard if parts(guard) else None)
    statement.is_quantified = True
    with Budget(DEFAULT_TIMEOUT, quiet=True) as budget:
        outcome = within(SECOND, lambda: decide(statement, [], budget), budget)
    return None if isinstance(outcome, GaveUp) else not isinstance(outcome, Counterexample)


def result_for(statement: Statement, outcome: Outcome, budget: Budget) -> Result:
    if isinstance(outcome, GaveUp):
        return Result(Status.UNKNOWN, statement, budget.elapsed, gave_up=outcome)
    if isinstance(outcome, Counterexample):
        point = outcome.point if statement.counts else shorten(statement, outcome.point)
        failed, violation = statement.failure(point)
        shown = public_point(point)
        return Result(Status.REFUTED, statement, budget.elapsed, None, shown, failed, public(violation))
    checked = frozenset(map(digest, outcome.data["theorems"]))
    proved = statement.bounded if statement.counts else statement
    return Result(Status.PROVED, proved, budget.elapsed, outcome, _checked=checked)
