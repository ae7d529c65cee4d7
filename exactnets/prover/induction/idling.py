"""A loop whose steps leave the state as it is, except perhaps at one index."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

from exactnets.core import graph
from exactnets.core.claims import Claim, all_of, implies
from exactnets.core.expr import Expr, Variable, as_expr
from exactnets.core.recurrence import Fold
from exactnets.core.sequences import at, split, upto, value_of
from exactnets.prover.induction import loops
from exactnets.prover.induction.proving import THOROUGH, lemma_for, new_size
from exactnets.prover.induction.relations import Table, relations
from exactnets.prover.lemmas import Lemma
from exactnets.prover.sampling import trajectory
from exactnets.runtime.budget import Budget


def lemmas(
    claims: Sequence[Claim], conditions: Sequence[Claim], table: Table, budget: Budget
) -> Iterator[Lemma]:
    """The state is the start up to that index, and from there on what the step at it makes of the start."""
    symbols = graph.symbols([*claims, *conditions])
    count, subject = new_size("k", symbols)
    folds: list[Any] = [n for n in graph.walk(claims) if isinstance(n, Fold) and loops.reads_items(n)]
    for fold in folds:
        run, start, captured = fold.parts(fold.children)
        if split(run)[0] is None or (index := _active_index(fold, symbols, table)) is None:
            continue
        state = fold.rebuild([run.part(0, count), *fold.children[1:]]).state
        claim = implies(count <= index, all_of(a == b for a, b in zip(state, start, strict=True)))
        if not table.holds(index == run.length):
            ends = fold.function.apply([*start, at(run, [index]), *captured])
            claim &= implies(count > index, all_of(a == b for a, b in zip(state, ends, strict=True)))
        if lemma := lemma_for(claim, [*conditions, count <= run.length], subject, [], budget, THOROUGH):
            yield replace(lemma, binding={subject: upto(run.length)})


def _active_index(fold: Any, symbols: Sequence[Any], table: Table) -> Expr | None:
    """As a linear form in the whole numbers. It is the length if no step ever acts."""
    index, rows = Variable("index"), []
    for row in table.rows:
        try:
            states = list(map(tuple, trajectory(fold, [row[child] for child in fold.children], table.tick)))
        except (ArithmeticError, ValueError):
            return None
        changes = [i for i in range(len(states) - 1) if states[i] != states[i + 1]]
        if len(changes) > 1:
            return None
        rows += [row | {index: Fraction(i)} for i in changes]
    if not rows:
        return as_expr(fold.children[0].length) if table.rows else None
    wholes = [value_of(s) for s in symbols if s.sort in ("size", "integer")]
    wholes += [s.length for s in symbols if s.sort in ("sequence", "rows")]
    for relation in relations(Table(rows, table.tick), [*wholes, index], 1):
        if lead := relation.pop((len(wholes),), None):
            return as_expr(sum(-c / lead * (wholes[m[0]] if m else 1) for m, c in relation.items()))
    return None
