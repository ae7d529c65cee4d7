"""A running maximum or minimum: it is one of its terms, and it passes the term whose place is nearest to the input."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

from exactnets.core import graph
from exactnets.core.claims import Claim, implies
from exactnets.core.expr import Expr, Product, Relu, Sum, Variable, as_expr, variable
from exactnets.core.integers import floor
from exactnets.core.quantifiers import some
from exactnets.core.recurrence import Fold
from exactnets.core.sequences import at, split, upto
from exactnets.core.unknowns import integer
from exactnets.prover.induction import loops
from exactnets.prover.induction.proving import THOROUGH, lemma_for, new_size, unused_name
from exactnets.prover.induction.relations import Table
from exactnets.prover.lemmas import Lemma
from exactnets.runtime.budget import Budget


def lemmas(
    claims: Sequence[Claim], conditions: Sequence[Claim], table: Table, budget: Budget
) -> Iterator[Lemma]:
    """The claims that follow from those two facts."""
    for fold in (node for node in graph.walk(claims) if isinstance(node, Fold)):
        if len(fold.state) == 1 and loops.reads_items(fold) and split(fold.children[0])[0] is not None:
            yield from _of_fold(fold, claims, conditions, table, budget)


def _kept_term(step: Any, state: Variable) -> tuple[int, Expr] | None:
    """The sign s and the term t, if the step is the larger of s * state and s * t."""
    kinks = [n for n in graph.walk([step]) if isinstance(n, Relu) and state in set(graph.symbols([n]))]
    if len(kinks) != 1 or not isinstance(step, Sum) or not isinstance(inside := kinks[0].children[0], Sum):
        return None
    sign, weight = (
        dict(zip(s.children, s.weights, strict=True)).get(n, 0)
        for s, n in ((step, kinks[0]), (inside, state))
    )
    if abs(sign) != 1 or abs(weight) != 1:
        return None
    return int(sign), as_expr(-weight * graph.substitute([inside], {state: as_expr(0)})[0])


def _of_fold(
    fold: Any, claims: Sequence[Claim], conditions: Sequence[Claim], table: Table, budget: Budget
) -> Iterator[Lemma]:
    run, start, *captured = fold.children
    symbols = graph.symbols([*claims, *conditions])
    state, index = variable(unused_name("y", symbols)), integer(unused_name("b", symbols))
    (step,) = loops.opened(fold.function.apply([state, at(run, [index]), *captured]), only_loops=False)
    if not (kept := _kept_term(step, state)):
        return
    (sign, term), (count, subject) = kept, new_size("k", symbols)
    so_far = fold.rebuild([run.part(0, count), start, *captured]).state[0]
    plain = [c for c in conditions if not any(s.sort.startswith("function") for s in graph.symbols([c]))]

    def of_all(claim: Claim) -> Lemma | None:
        lemma = lemma_for(claim, [*plain, count <= run.length], subject, [], budget, THOROUGH / 4)
        return lemma and replace(lemma, binding={subject: upto(run.length)})

    gains = sign * so_far >= sign * start
    if not (passes := of_all(gains & implies((index >= 0) & (index < count), sign * so_far >= sign * term))):
        return
    is_one = of_all(
        (so_far == start) | some(upto(count), lambda i: so_far == graph.substitute([term], {index: i})[0])
    )
    for claim in (claim for claim in claims if fold in set(graph.walk([claim]))):
        if is_one and (lemma := lemma_for(claim, conditions, None, [is_one], budget)):
            yield replace(lemma, binding={})
            continue
        for gap, slope in _gaps(term, index, table):
            half = slope / 2
            near = [*conditions, gap >= -half, gap <= half]
            if lemma := lemma_for(claim, near, None, [passes], budget, THOROUGH):
                (first,) = graph.substitute([gap], {index: as_expr(0)})
                yield replace(lemma, binding=graph.bindings({index: floor(Fraction(1, 2) - first / slope)}))
                break


def _gaps(term: Expr, index: Expr, table: Table) -> Iterator[tuple[Expr, Expr]]:
    """The distances from an input to a place on a grid, each with the step by which it grows with the index."""
    inner = [c for n in graph.walk([term]) if isinstance(n, Product | Relu) for c in n.children]
    for node in dict.fromkeys(inner) if table.rows else ():
        sorts = {symbol.sort for symbol in graph.symbols([node])}
        if isinstance(node, Sum) and "real" in sorts and sorts <= {"real", "size", "integer"}:
            first, second, third = (graph.substitute([node], {index: as_expr(i)})[0] for i in range(3))
            for sign in (1, -1):
                if table.holds((sign * second > sign * first) & (third - second == second - first)):
                    yield sign * node, sign * (second - first)
