"""Lemmas about the blocks that the step of a recurrence, or the pair of a tree, is made of."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

from exactnets.core import graph
from exactnets.core.claims import all_of, implies, parts
from exactnets.core.domain import box
from exactnets.core.expr import Variable
from exactnets.core.graph import Node
from exactnets.core.integers import floor
from exactnets.core.recurrence import Fold, Tree
from exactnets.core.tracing import walk_deep
from exactnets.core.unknowns import Unknown
from exactnets.prover.errors import calls
from exactnets.prover.errors.blocks import Block, at, named, power_of
from exactnets.prover.errors.intervals import inside
from exactnets.prover.errors.propagation import Propagation
from exactnets.prover.induction import families, loops
from exactnets.prover.induction.proving import THOROUGH, lemma_for
from exactnets.prover.induction.relations import Table
from exactnets.prover.lemmas import Lemma
from exactnets.prover.sampling import LARGE
from exactnets.prover.statement import Statement
from exactnets.runtime.budget import Budget

_POINTS = 30


def blocks_of_steps(
    roots: Sequence[Node], table: Table, known: list[list[Lemma]], budget: Budget
) -> dict[Any, list[Block]]:
    """For each loop, those of its step, on the box in which the table's points keep the step's arguments."""
    found: dict[Any, list[Block]] = {}
    for node in graph.walk(roots):
        if isinstance(node, Fold | Tree) and any(map(calls.is_core, walk_deep(node.function.results))):
            statement = _one_step(node, table)
            points = families.sampled(
                statement.symbols, parts(statement.domain.condition), _POINTS, budget, 4
            )
            propagation = Propagation(statement, points, lambda: known, budget)
            propagation.outermost()
            found |= {node: propagation.blocks} if propagation.blocks else {}
    return found


def lemmas_of_tree(
    tree: Tree, block: Block, roots: Sequence[Any], known: list[Lemma], budget: Budget
) -> Iterator[Lemma]:
    """A tree of r items has r - 1 pairs. Where no pair magnifies an error, it is within that many errors of a fold."""
    run, conditions = tree.children[0], parts(roots[0])
    passing = block.passing(block.box, block.box)
    if not isinstance(run, Unknown) or not passing or passing[1] != [1, 1]:
        return
    unit = max(map(abs, block.error)) * power_of(block.scale)
    # The step of the induction is about one item more than the run has.
    half = floor((run.length + 1) / 2)
    counts = half, run.length + 1 - half
    halves = run.part(0, half), run.part(half, counts[1])
    for fold in graph.walk(roots):
        if isinstance(fold, Fold) and fold.children[0] is run and len(fold.state) == 1:
            gap, bound = tree - fold.state[0], (run.length - 1) * unit
            values = [
                graph.substitute([whole], {run: part})[0] for whole in (tree, *fold.state) for part in halves
            ]
            variables = [*block.inputs, *block.others[0], *block.others[1]]
            pair = at(passing[0], variables, [*values, *((count - 1) * unit for count in counts)])
            lemmas = [one for one in known if one is not block.lemmas[0]]
            lemmas += [pair, *families.halves(fold, conditions, budget)]
            empty = lemma_for(
                implies(run.length == 0, fold.state[0] == fold.children[1]), [], run, [], budget
            )
            lemmas += [at(empty, [], [])] if empty else []
            claims = [gap >= -bound, gap <= bound, *inside([tree], [block.range])]
            yield from filter(None, [lemma_for(claims, conditions, run, lemmas, budget, 3 * THOROUGH)])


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
