"""Proving a claim about a deep expression or net by way of the recurrences that it unrolls."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

from exactnets.core import graph
from exactnets.core.claims import Claim, parts
from exactnets.core.expr import ONE, Constant, Relu, Sum, affine, as_expr
from exactnets.core.graph import Node
from exactnets.core.named import FunctionCall
from exactnets.core.recurrence import Fold, power
from exactnets.core.sequences import as_steps, split
from exactnets.core.tracing import Function
from exactnets.nets.net import NetCall
from exactnets.prover.attempts import MAX_WRITTEN_OUT, Goal, Outcome, by_proof
from exactnets.prover.certificate import Certificate
from exactnets.prover.errors import calls
from exactnets.prover.errors.tactic import estimates
from exactnets.prover.induction import families, loops
from exactnets.prover.induction.proving import QUICK, THOROUGH
from exactnets.prover.induction.tactic import by_invariants, with_lemmas
from exactnets.prover.lemmas import Lemma
from exactnets.prover.outcomes import GaveUp, Why
from exactnets.prover.refuting.large_sizes import worst_points
from exactnets.prover.rolling.rebuilding import rolled
from exactnets.prover.rolling.steps import WINDOW
from exactnets.prover.scheduler import within
from exactnets.prover.statement import Statement
from exactnets.prover.witnesses import NONE_FOUND
from exactnets.runtime.budget import Budget

_SPARSE_ROW, _MODERATE, _POINTS, _LATEST, _NORMALISING = 10, Fraction(2**8), 60, 2, 20
_BASES = [Fraction(base) ** sign for base in (2, 3, 4) for sign in (-1, 1)]


def suits(statement: Statement) -> bool:
    """Whether it is deep, apart from its own recurrences. A trained net repeats nothing, and its rows are full."""
    if statement.has_loops or sum(net.n_stored for net in statement.nets) > MAX_WRITTEN_OUT:
        return False
    if not all(
        net.is_rational and net.n_stored <= _SPARSE_ROW * sum(net.sizes) // 2 for net in statement.nets
    ):
        return False
    return _depth([statement.claim], {}) > WINDOW + 1


def _depth(roots: Any, known: dict[Function, int]) -> int:
    depths: dict[Node, int] = {}
    for node in graph.walk(roots):
        own = node.net.depth if isinstance(node, NetCall) else int(isinstance(node, Relu))
        if isinstance(node, FunctionCall | Fold):
            if node.function not in known:
                known[node.function] = _depth(node.function.results, known)
            # A step that reads its index may be one step up to a scale.
            is_indexed = (
                isinstance(node, Fold)
                and loops.reads_items(node)
                and not loops.has_loops(node.function.results)
            )
            own = known[node.function] * (len(split(node.children[0])[1]) if is_indexed else 1)
        depths[node] = own + max((depths[child] for child in node.children), default=0)
    return max(depths.values(), default=0)


def by_rolling(goal: Goal, budget: Budget) -> Outcome:
    if (claim := rolled(goal.statement, budget.tick)) is None:
        return GaveUp(Why.NOTHING, "it repeats no step")
    most = THOROUGH + _NORMALISING * goal.statement.test_work
    for lemmas in _lemmas(Statement(claim, goal.statement.domain), goal, budget):
        outcome: Outcome = within(most, partial(by_proof, replace(goal, lemmas=lemmas), budget), budget)
        if not isinstance(outcome, GaveUp) or outcome.why is Why.TIME:
            return outcome
    return GaveUp(Why.NOTHING, "no invariant of the step that it repeats implies the claim")


def by_small_depths(goal: Goal, budget: Budget) -> GaveUp:
    """Follow the worst points of the same claim with few steps, up to the number that it has."""
    statement = goal.statement
    claim = rolled(statement, budget.tick) if suits(statement) else statement.claim
    claim, sizes = _for_any_depth(statement.claim if claim is None else claim, statement)
    depth = max((len(run.items) for run in sizes.values()), default=0)
    for point in worst_points(Statement(claim, statement.domain), depth, budget) if depth else ():
        budget.tick(statement.test_work)
        statement.test({symbol: point[symbol] for symbol in statement.symbols})
    return NONE_FOUND


def _lemmas(statement: Statement, goal: Goal, budget: Budget) -> Iterator[list[Lemma]]:
    yield from estimates(statement, goal, budget)
    claim, sizes = _for_any_depth(statement.claim, statement)
    own = [lemma for lemma in goal.lemmas if lemma.binding is None]
    table = families.sampled([claim], parts(statement.domain.condition), _POINTS, budget, 8)
    failures = table.where(~claim).rows
    # It may well hold only once a step or two have been taken.
    least = max((1 + min((len(row[size]) for size in sizes), default=_LATEST) for row in failures), default=0)
    options: list[tuple[Statement, Any]] = [(statement, {})]
    if least <= _LATEST:
        (claim,) = graph.substitute([claim], {size: as_steps(size.length + least) for size in sizes})
        values = {size: as_steps(run.length - least) for size, run in sizes.items()}
        options.insert(0, (Statement(claim, statement.domain), values))
    for one, values in options:
        attempt = Goal(one, own, None, is_guess=True)
        if isinstance(
            outcome := (with_lemmas(attempt, budget, QUICK) if values else None)
            or by_invariants(attempt, budget),
            Certificate,
        ):
            yield [Lemma.found(one, outcome, binding=values)]
        budget.tick()


def _for_any_depth(claim: Claim, statement: Statement) -> tuple[Claim, dict[Any, Any]]:
    """The claim with sizes for its counts of steps and powers for its extreme numbers; and those counts."""
    claim, sizes = calls.spread_out(claim, statement.symbols)
    options = [(base, size) for base in (*loops.bases([claim]), *_BASES) for size in sizes]

    def general(number: Fraction) -> Any:
        for base, size in options if number and not 1 / _MODERATE < abs(number) < _MODERATE else ():
            if 1 / _MODERATE < abs(rest := number / base ** len(split(sizes[size])[1])) < _MODERATE:
                return rest * power(base, size.length)
        return number

    new: dict[Node, Any] = {}
    for node in graph.walk([claim]):
        children = [new[child] for child in node.children]
        if isinstance(node, Sum):
            terms = [general(weight) * child for weight, child in zip(node.weights, children, strict=True)]
            new[node] = affine((ONE, as_expr(term)) for term in (*terms, general(node.offset)))
        else:
            new[node] = as_expr(general(node.value)) if isinstance(node, Constant) else node.rebuild(children)
    return new[claim], sizes
