"""What is asked of a domain before anything is proved on it."""

from typing import Any

from exactnets.core import graph
from exactnets.core.claims import Claim, Connective, all_of, any_of
from exactnets.core.domain import EmptyDomain
from exactnets.core.expr import NonPositiveDivisor
from exactnets.core.graph import Node
from exactnets.core.recurrence import Tree
from exactnets.core.sequences import Range
from exactnets.core.smooth import is_smooth
from exactnets.core.tracing import conditions, walk_deep
from exactnets.prover.deciding import decide
from exactnets.prover.outcomes import Counterexample, GaveUp, Why
from exactnets.prover.statement import Point, Statement, public_point, show_point
from exactnets.runtime.budget import Budget


def find_a_point(statement: Statement, budget: Budget) -> Point | GaveUp:
    """A point of the domain, which is a counterexample to "false". A box always has one, so needs none."""
    if statement.domain.is_box:
        return {}
    if (failure := _show_divisors_positive(statement.domain.condition, budget)) is not None:
        return _within("a divisor in the domain's conditions was not shown to be positive", failure)
    outcome = decide(Statement(any_of([]), statement.domain), [], budget)
    if isinstance(outcome, Counterexample):
        return outcome.point
    if isinstance(outcome, GaveUp):
        return _within("no point of the domain was found, so it may be empty", outcome)
    raise EmptyDomain("the domain is empty, so every claim would hold on it; check its conditions")


def _within(task: str, failure: GaveUp) -> GaveUp:
    return GaveUp(failure.why, f"{task}: {failure.reason}" if failure.why is Why.TIME else task)


def _show_divisors_positive(condition: Claim, budget: Budget) -> GaveUp | None:
    """A condition that divides must not drop points silently, so the others must keep its divisors positive."""
    nodes = graph.walk([condition])
    divisors = conditions([condition])
    if not divisors:
        return None
    # For each claim: one that it implies and one that implies it, neither of which divides.
    bounds: dict[Node, tuple[Any, Any]] = {}
    for node in nodes:
        if isinstance(node, Connective):
            pairs = [bounds[child] for child in node.children]
            pairs[:1] = [pair[::-1] if node.word in ("not", "implies") else pair for pair in pairs[:1]]
            bounds[node] = node.rebuild([p[0] for p in pairs]), node.rebuild([p[1] for p in pairs])
        elif isinstance(node, Claim):
            bounds[node] = (all_of([]), any_of([])) if node.is_partial else (node, node)
    outcome = decide(Statement(divisors, bounds[condition][0]), [], budget)
    if isinstance(outcome, Counterexample):
        rule = "a divisor in the domain's conditions must be positive, but is not"
        if is_smooth([condition]) or any(
            isinstance(n, Range | Tree) and n.is_partial for n in walk_deep([condition])
        ):
            rule = f"the domain's conditions are defined only if {all_of(divisors)!r:.200}, which is not so"
        where = show_point(public_point(outcome.point))
        raise NonPositiveDivisor(f"{rule}{where and f' at {where}'}; add a condition that keeps it so")
    return outcome if isinstance(outcome, GaveUp) else None
