"""Proving a claim about composed blocks from what is proved, once, of each."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

from exactnets.core import graph
from exactnets.core.claims import Claim, parts
from exactnets.core.expr import Expr
from exactnets.core.recurrence import Fold
from exactnets.core.sequences import as_steps, split
from exactnets.core.unknowns import Unknown
from exactnets.prover.attempts import Goal, Outcome, by_proof
from exactnets.prover.errors import calls
from exactnets.prover.errors.blocks import power_of
from exactnets.prover.errors.propagation import Estimate, Propagation
from exactnets.prover.induction import families, loops
from exactnets.prover.induction.proving import THOROUGH, lemma_for
from exactnets.prover.induction.relations import Table
from exactnets.prover.induction.tactic import lemmas_of_loops
from exactnets.prover.lemmas import Lemma
from exactnets.prover.outcomes import GaveUp, Why
from exactnets.prover.statement import Statement
from exactnets.runtime.budget import Budget

_POINTS, _LATER = 60, 3


def suits(statement: Statement) -> bool:
    """Whether it has more cores than one gate does, a loop that may repeat them, or a core beside a smooth function."""
    cores = sum(map(calls.is_core, statement.operations))
    folds = [node for node in statement.operations if isinstance(node, Fold)]
    return cores > 1 or bool(
        cores and (statement.is_smooth or any(split(fold.children[0])[1] for fold in folds))
    )


def by_errors(goal: Goal, budget: Budget) -> Outcome:
    for lemmas in estimates(goal.statement, goal, budget):
        outcome = by_proof(replace(goal, lemmas=lemmas), budget)
        if not isinstance(outcome, GaveUp) or outcome.why is Why.TIME:
            return outcome
    return GaveUp(Why.NOTHING, "the errors of its parts do not add up to the claim")


def estimates(statement: Statement, goal: Goal, budget: Budget) -> Iterator[list[Lemma]]:
    """Instances of lemmas that bound the blocks of the statement, which has the goal's normal form."""
    claim, counts = calls.spread_out(statement.goal, statement.symbols)
    general, conditions = Statement(claim, statement.domain), list(parts(statement.domain.condition))
    own = [lemma for lemma in goal.lemmas if lemma.binding is None]
    table = families.sampled(general.symbols, conditions, _POINTS, budget, 4)
    propagation = Propagation(general, table, cache(partial(_known, general, own, budget)), budget)
    sizes = [symbol for symbol in statement.unknowns if symbol.sort == "size"]
    # With few steps the errors are so large that they may seem to push arguments out of their boxes.
    for least in (0, _LATER):
        if least and not (propagation.is_cramped and len(sizes) < 2):
            return
        values = counts | {size: as_steps(size.length + least) for size in sizes if least}
        found = propagation.outermost(least)
        if not found or not _seems_implied(claim, found, values, table):
            continue
        claims = [one for value, estimate in found.items() for one in estimate.claims(value)]
        powers = families.power_facts(loops.bases([claim, *claims]), budget)
        lemmas = [*propagation.instances, *powers]
        if not values:
            yield lemmas
            continue
        # For any number of steps the terms are short, and the long ones are then written out just once.
        scales = dict.fromkeys(
            scale for estimate in found.values() for scale in estimate.error if least and scale[0] < 1
        )
        small = [power_of(scale) <= scale[0] ** least for scale in scales]
        if lemma := lemma_for(claims, conditions + small, None, lemmas, budget, THOROUGH * len(lemmas)):
            lemmas = [replace(lemma, binding={s: values[s] for s in lemma.statement.symbols if s in values})]
            yield from (
                _from_zero(goal.statement, sizes[0], [*lemmas, *powers], budget)
                if least and sizes
                else [lemmas]
            )


def _known(statement: Statement, own: list[Lemma], budget: Budget) -> list[list[Lemma]]:
    activity = budget.activity
    bounds, details = lemmas_of_loops(statement, own, budget)
    budget.activity = activity
    return [[*own, *bounds], *([[*own, *bounds, *details]] if details else [])]


def _seems_implied(claim: Claim, found: dict[Expr, Estimate], values: dict[Any, Any], table: Table) -> bool:
    worst = (
        graph.substitute([claim], {node: own.extreme(side) for node, own in found.items()}) for side in (0, 1)
    )
    return all(table.holds(graph.substitute(claims, values)[0]) for claims in worst)


def _from_zero(
    statement: Statement, size: Unknown, lemmas: list[Lemma], budget: Budget
) -> Iterator[list[Lemma]]:
    """The statement itself, from lemmas for all but its first sizes. Each of those is the base of an induction."""
    for least in reversed(range(_LATER + 1)):
        later = statement.subs({size: as_steps(size.length + least)})
        if least < _LATER:
            first = statement.subs({size: as_steps(least)})
            base = lemma_for(first.claim, first.conditions, None, [], budget, THOROUGH)
            lemmas += [replace(base, binding={})] if base else []
        subject = None if least == _LATER else size
        lemma = lemma_for(later.claim, later.conditions, subject, lemmas, budget, THOROUGH)
        if not lemma:
            return
        lemmas = [replace(lemma, binding={})]
    yield lemmas
