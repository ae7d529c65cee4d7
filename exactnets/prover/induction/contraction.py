"""A run that nears a point at a geometric rate: one step shrinks the distance from anywhere."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from exactnets.core import graph
from exactnets.core.claims import Claim, Comparison
from exactnets.core.expr import Expr, Output, Product, Sum, as_expr, variables
from exactnets.core.recurrence import Fold
from exactnets.core.unknowns import Unknown
from exactnets.prover.errors import blocks
from exactnets.prover.induction import drift, loops
from exactnets.prover.induction.proving import THOROUGH, lemma_for
from exactnets.prover.lemmas import Lemma
from exactnets.runtime.budget import Budget


def lemmas(claims: Sequence[Claim], conditions: Sequence[Claim], budget: Budget) -> Iterator[Lemma]:
    """Those claims that bound a function of one state by a multiple of a power."""
    for claim in claims:
        if isinstance(claim, Comparison) and claim.relation != "==":
            runs, powers = ([n for n in graph.walk([side]) if isinstance(n, Fold)] for side in claim.children)
            if len(runs) == len(powers) == 1 and (rate := _rate(powers[0])) is not None:
                fold, subject = runs[0], runs[0].children[0]
                is_plain = isinstance(subject, Unknown) and subject is powers[0].children[0]
                if is_plain and drift.multiplies(fold) and not loops.reads_items(fold):
                    yield from _contracted(claim, fold, rate, conditions, budget)


def _rate(fold: Any) -> Expr | None:
    """What each step multiplies the state by, if it does no more."""
    if loops.is_power(fold):
        return as_expr(fold.base)
    (result, *others), own = fold.function.results, fold.function.inputs[0]
    if others or loops.reads_items(fold) or not isinstance(result, Product) or own not in result.children:
        return None
    return as_expr(_step(fold, [as_expr(1)])[0])


def _step(fold: Any, state: Sequence[Expr]) -> list[Any]:
    results = fold.function.apply([*state, as_expr(0), *fold.parts(fold.children)[2]])
    return loops.opened(results, only_loops=False)


def _centre(entry: Expr, distance: Expr) -> Expr:
    """What the distance subtracts from an entry of the state."""
    for node in graph.walk([distance]):
        if isinstance(node, Sum) and any(child is entry for child in node.children):
            weight = next(w for child, w in zip(node.children, node.weights, strict=True) if child is entry)
            return as_expr(-graph.substitute([node], {entry: as_expr(0)})[0] / weight)
    return as_expr(0)


def _contracted(
    claim: Comparison, fold: Any, rate: Expr, conditions: Sequence[Claim], budget: Budget
) -> Iterator[Lemma]:
    (value, bound), subject = map(as_expr, claim.children), fold.children[0]
    free = blocks.named((f"u{i}_" for i in range(len(fold.state))), graph.symbols([claim, *conditions]))
    moved = _step(fold, free)
    entries = [node for node in graph.walk([value]) if isinstance(node, Output) and node.call is fold]
    before, after = (
        graph.substitute([value], {n: state[n.index] for n in entries})[0] for state in (free, moved)
    )
    centre = {entry: _centre(entry, before) for entry in free}
    instances = list(drift.around(moved, centre, rate, budget))
    shrinks = lemma_for(after <= rate * before, conditions, None, instances, budget, THOROUGH)
    low, high, factor = own = variables("low high factor")
    if shrinks and (
        scales := lemma_for(factor * low <= factor * high, [low <= high, factor >= 0], None, [], budget)
    ):
        known = [blocks.at(shrinks, free, fold.state), blocks.at(scales, own, [value, bound, rate])]
        yield from filter(None, [lemma_for(claim, conditions, subject, known, budget, THOROUGH)])
