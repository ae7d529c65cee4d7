"""Tails of series: how far a state still moves after some of its steps, if each step moves it less than the last."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import product
from typing import Any

from exactnets.core import graph
from exactnets.core.claims import Claim, parts
from exactnets.core.expr import Expr
from exactnets.core.recurrence import Fold, power, recurrence
from exactnets.core.sequences import as_steps, split
from exactnets.prover.induction import loops
from exactnets.prover.induction.families import sampled
from exactnets.prover.induction.joint import Joint, groups
from exactnets.prover.induction.proving import THOROUGH, lemma_for, new_size
from exactnets.prover.induction.relations import Table, ends, outer_ends
from exactnets.prover.lemmas import Lemma
from exactnets.runtime.budget import Budget

_POINTS, _LONGEST = 45, 16


def stages(
    roots: Sequence[Any], table: Table, known: Sequence[Lemma], budget: Budget
) -> Iterator[list[Lemma]]:
    """Cut a loop short where another ends. Bound what its further steps add, then tie the rest to the others."""
    conditions, lemmas = list(parts(roots[0])), [lemma for lemma in known if lemma.binding is None]
    folds: list[Any] = [
        n for n in graph.walk(roots) if isinstance(n, Fold) and split(n.children[0])[0] is not None
    ]
    counts = {tuple(map(len, table.column(n.children[0]))): n.children[0].length for n in folds}
    cuts, bounds = [], [lemma for lemma in known if lemma.binding is not None]
    for fold, (column, count) in product(folds, counts.items()):
        gaps = {len(run) - short for run, short in zip(table.column(fold.children[0]), column, strict=False)}
        outlasts = len(gaps) > 1 and min(gaps) >= 0 and not loops.is_power(fold)
        if outlasts and (found := list(_bounds(fold, count, conditions, lemmas, budget))):
            cuts.append(cut(fold, count))
            bounds += found
    if not cuts:
        return
    yield [*bounds, *lemmas]
    for group in groups([*roots, *cuts], table):
        if not set(cuts).isdisjoint(group):
            for proved in Joint(group, [], conditions, budget).lemmas(lemmas):
                yield [*bounds, *proved]
                lemmas = list(proved)


def cut(fold: Any, count: Expr) -> Any:
    run = fold.children[0].part(0, count) if loops.reads_items(fold) else as_steps(count)
    return fold.rebuild([run, *fold.children[1:]])


def _bounds(
    fold: Any, short: Expr, conditions: list[Claim], known: Sequence[Lemma], budget: Budget
) -> Iterator[Lemma]:
    """The bound holds the power at the end too, so that an induction on the further steps has room for one more."""
    if not (bases := [base for base in loops.bases([fold]) if base < 1]):
        return
    symbols = graph.symbols([fold, *conditions])
    first, own = new_size("k", symbols)
    more, subject = new_size("m", [*symbols, own])
    length = fold.children[0].length
    before, after, last = (cut(fold, count).state for count in (first, first + 1, first + more))
    powers = {base: power(base, first) for base in bases}
    table = sampled(
        [*before, *after, *powers.values()], [*conditions, first < length], _POINTS, budget, _LONGEST
    )
    if not set(graph.symbols(last)).isdisjoint(graph.symbols([length])):
        conditions = [*conditions, first + more <= length]
    binding = {own: as_steps(short), subject: as_steps(length - short)}
    for old, new, end in zip(before, after, last, strict=True) if table.rows else ():
        for base, scale in powers.items():
            ratios = [(row[new] - row[old]) / row[scale] for row in table.rows]
            if None in ends(ratios) or not any(ratios):
                continue
            low, high = outer_ends(ratios)
            room = (scale - _whole_power(base, first + more)) / (1 - base)
            claim = (end - old >= low * room) & (end - old <= high * room)
            if lemma := lemma_for(claim, conditions, subject, known, budget, THOROUGH):
                yield replace(lemma, binding=binding)
                law = _whole_power(base, first + more) == power(base, first + more)
                yield from filter(None, [lemma_for(law, [], subject, [], budget)])
                break


def _whole_power(base: Fraction, count: Expr) -> Any:
    """As a loop's own step has it: not split into one factor for each size."""
    return recurrence(1, lambda value: value * base).after(count)
