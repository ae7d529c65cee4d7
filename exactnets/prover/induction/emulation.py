"""A run whose step holds loops, beside the exact run that it emulates, where no step magnifies an error."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import Any

from exactnets.core import graph
from exactnets.core.claims import Claim
from exactnets.core.expr import Output, as_expr
from exactnets.core.recurrence import Fold
from exactnets.core.sequences import at
from exactnets.core.unknowns import Unknown
from exactnets.prover.induction import drift, loops
from exactnets.prover.induction.proving import THOROUGH, lemma_for
from exactnets.prover.induction.relations import Table
from exactnets.prover.lemmas import Lemma
from exactnets.runtime.budget import Budget


def stages(
    claims: Sequence[Claim], conditions: Sequence[Claim], table: Table, known: Sequence[Lemma], budget: Budget
) -> Iterator[list[Lemma]]:
    for claim in claims:
        for exact, near in permutations(_states([claim]), 2):
            has_loops = [loops.has_loops(state.call.function.results) for state in (exact, near)]
            is_pair = has_loops == [False, True] and exact.call.children[0] is near.call.children[0]
            if (
                is_pair
                and drift.multiplies(exact.call)
                and (lemma := _followed(claim, exact, near, conditions, table, known, budget))
            ):
                yield [*known, lemma]


def _states(roots: Sequence[Claim]) -> list[Any]:
    """Those of one entry, at the end of a run over a whole subject."""
    return [
        node
        for node in graph.walk(roots)
        if isinstance(node, Output)
        and isinstance(node.call, Fold)
        and len(node.call.state) == 1
        and isinstance(node.call.children[0], Unknown)
    ]


def _followed(
    claim: Claim,
    exact: Any,
    near: Any,
    conditions: Sequence[Claim],
    table: Table,
    known: Sequence[Lemma],
    budget: Budget,
) -> Lemma | None:
    """Clipping keeps the one run in range. The other may be kept there by a sum that the conditions bound."""
    run, _, *captured = exact.call.children
    step = loops.opened(
        exact.call.function.apply([exact, at(run, [run.length]), *captured]), only_loops=False
    )
    from_zero, from_near = (
        list(drift.around(step, {exact: centre}, as_expr(1), budget)) for centre in (as_expr(0), near)
    )
    reach = math.ceil(max(map(abs, table.column(near)), default=0))
    ranges = [lemma_for((near >= -reach) & (near <= reach), conditions, run, [], budget)]
    for size in _states(conditions):
        if size.call.children[0] is run and table.holds(abs(exact) <= size):
            ranges.append(lemma_for(abs(exact) <= size, conditions, run, [*known, *from_zero], budget))
    return lemma_for(claim, conditions, run, [*known, *filter(None, ranges), *from_near], budget, THOROUGH)
