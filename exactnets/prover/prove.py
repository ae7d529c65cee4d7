"""`prove`: a certificate, a counterexample, or the reason for neither."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from contextvars import ContextVar
from typing import Any

from exactnets.checker import Rejected, digest
from exactnets.core.algebraic import public
from exactnets.core.claims import as_goal
from exactnets.core.sequences import Unknown, size
from exactnets.core.smooth import is_smooth
from exactnets.prover.attempts import decide
from exactnets.prover.domains import require_a_point
from exactnets.prover.lemmas import Lemma
from exactnets.prover.result import Result, Status
from exactnets.prover.statement import Counterexample, Point, Statement
from exactnets.prover.witnesses import shorten
from exactnets.runtime.budget import DEFAULT_TIMEOUT, Budget, OutOfTime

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
    with Budget(timeout) as budget:
        listed = [using] if isinstance(using, Result | Lemma) else list(using)
        if not all(isinstance(lemma, Result | Lemma) for lemma in listed):
            raise TypeError("using= takes results of en.prove; prove the lemma first, then pass its result")
        if executor is not None and not isinstance(executor, Executor):
            raise TypeError(
                "executor= takes a concurrent.futures.Executor; for Dask, pass client.get_executor()"
            )
        statement = Statement(as_goal(claim), on)
        result = settle(
            statement,
            [lemma.as_lemma() if isinstance(lemma, Result) else lemma for lemma in listed],
            budget,
            executor,
        )
    if tell := observer.get():
        tell(result)
    return result


def settle(
    statement: Statement, lemmas: list[Lemma], budget: Budget, executor: Executor | None = None
) -> Result:
    if is_smooth([statement.claim, statement.domain.condition]):
        reason = "a smooth function such as sin has no exact values; en.maximize gives a rigorous enclosure"
        return Result(Status.UNKNOWN, statement, budget.elapsed, reason=reason)
    try:
        require_a_point(statement, budget)
        proved = conclude(statement, lemmas, budget, executor)
    except Counterexample as found:
        point = shorten(statement, found.point)
        failed, violation = statement.failure(point)
        shown = public_point(point)
        return Result(Status.REFUTED, statement, budget.elapsed, None, shown, failed, public(violation))
    except (OutOfTime, Rejected) as error:
        return Result(Status.UNKNOWN, statement, budget.elapsed, reason=str(error))
    except RecursionError:
        return Result(
            Status.UNKNOWN, statement, budget.elapsed, reason="the claim's logic is nested too deeply"
        )
    if proved is None:
        return Result(
            Status.UNKNOWN, statement, budget.elapsed, reason=budget.cut_short or _why_not(statement)
        )
    return proved


def conclude(
    statement: Statement, lemmas: list[Lemma], budget: Budget, executor: Executor | None = None
) -> Result | None:
    """A proved result, or None if the searches give up. Raises `Counterexample`."""
    certificate = decide(statement, lemmas, budget, executor)
    if certificate is None:
        return None
    checked = frozenset(map(digest, certificate.data["theorems"]))
    return Result(Status.PROVED, statement, budget.elapsed, certificate, _checked=checked)


def public_point(point: Point) -> Point:
    shown = {}
    for symbol, value in point.items():
        if not isinstance(symbol, Unknown):
            shown[symbol] = public(value)
        elif symbol.sort == "size":
            shown[size(symbol.name)] = len(value)
        else:
            shown[symbol] = [public(item) for item in value]
    return shown


def _why_not(statement: Statement) -> str:
    if statement.unknowns:
        names = " or ".join(unknown.name for unknown in statement.unknowns)
        return (
            f"no proof was found outright or by induction on {names}, and no small case is false; "
            "prove a stronger invariant of the recurrence first, and pass it with using="
        )
    return (
        "on some piece the claim is a polynomial problem past exact reach (several variables with degree "
        "above 2 or several curved conditions, and no slack); allow some slack, or pass a lemma with using="
    )
