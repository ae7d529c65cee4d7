"""Lemmas about the blocks that the step of a recurrence, or the pair of a tree, is made of."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from exactnets.core import graph
from exactnets.core.claims import all_of, parts
from exactnets.core.domain import box
from exactnets.core.expr import Variable
from exactnets.core.graph import Node
from exactnets.core.recurrence import Fold, Tree
from exactnets.core.tracing import walk_deep
from exactnets.prover.errors import calls
from exactnets.prover.errors.blocks import named
from exactnets.prover.errors.propagation import Propagation
from exactnets.prover.induction import families, loops
from exactnets.prover.induction.relations import Table
from exactnets.prover.lemmas import Lemma
from exactnets.prover.sampling import LARGE
from exactnets.prover.statement import Statement
from exactnets.runtime.budget import Budget

_POINTS = 30


def lemmas_of_steps(
    roots: Sequence[Node], table: Table, known: list[list[Lemma]], budget: Budget
) -> list[Lemma]:
    """Each block's error and range, on the box in which the table's points keep the step's arguments."""
    found = []
    for node in graph.walk(roots):
        if isinstance(node, Fold | Tree) and any(map(calls.is_core, walk_deep(node.function.results))):
            statement = _one_step(node, table)
            points = families.sampled(
                statement.symbols, parts(statement.domain.condition), _POINTS, budget, 4
            )
            propagation = Propagation(statement, points, lambda: known, budget)
            propagation.outermost()
            found += [lemma for block in propagation.blocks for lemma in block.lemmas]
    return found


def _one_step(node: Any, table: Table) -> Statement:
    """A statement that only serves to hold the step's results, and the box of its arguments."""
    captured = node.parts(node.children)[2] if isinstance(node, Fold) else node.children[1:]
    outer = graph.symbols(captured)
    own = named([f"s{index}" for index in range(len(node.function.inputs) - len(captured))], outer)
    table.include(node.children)
    seen = [values for row in table.rows for values in loops.arguments(node, row, table)]
    columns = {symbol: [values[position] for values in seen] for position, symbol in enumerate(own)}
    columns |= {symbol: table.column(symbol) for symbol in outer if isinstance(symbol, Variable)}
    bounds = {
        symbol: (math.floor(min(values)), math.ceil(max(values)))
        for symbol, values in columns.items()
        if values and max(map(abs, values)) < LARGE
    }
    results = loops.opened(node.function.apply([*own, *captured]))
    return Statement(all_of(result >= 0 for result in results), box(bounds))
