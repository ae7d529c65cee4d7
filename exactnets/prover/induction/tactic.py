"""Proving a claim about recurrences with no hints: find lemmas, from the cheapest to the dearest, and try it again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from exactnets.core import graph
from exactnets.core.claims import parts
from exactnets.core.recurrence import Fold, Tree
from exactnets.core.sequences import split
from exactnets.core.unknowns import Unknown
from exactnets.prover.attempts import Goal, Outcome, by_proof
from exactnets.prover.errors.calls import is_core
from exactnets.prover.errors.steps import blocks_of_steps, lemmas_of_tree
from exactnets.prover.induction import (
    contraction,
    counting,
    digits,
    drift,
    emulation,
    extremes,
    families,
    grids,
    idling,
    loops,
    stored,
    tails,
    trees,
)
from exactnets.prover.induction.joint import Joint, groups
from exactnets.prover.induction.relations import Table
from exactnets.prover.induction.sums import lemmas_of_sums
from exactnets.prover.lemmas import Lemma
from exactnets.prover.outcomes import GaveUp, Why
from exactnets.prover.scheduler import Tactic, share_out
from exactnets.prover.statement import Statement
from exactnets.runtime.budget import SECOND, Budget

_POINTS = 60


def suits(statement: Statement) -> bool:
    """Whether it has a loop of unknown length, or a long one."""
    runs = [split(node.children[0]) for node in statement.operations if isinstance(node, Fold | Tree)]
    return any(prefix is not None or len(items) > families.FEW_STEPS for prefix, items in runs)


def by_invariants(goal: Goal, budget: Budget) -> Outcome:
    failure, unfinished = GaveUp(Why.NOTHING, "no invariant of its recurrences was found"), []
    for lemmas in _stages(goal, budget):
        attempt = replace(goal, lemmas=lemmas)
        outcome = with_lemmas(attempt, budget, 2 * SECOND)
        if not isinstance(outcome, GaveUp) or outcome.why is Why.TIME:
            return outcome
        failure = outcome if outcome.why is Why.OPEN else failure
        unfinished += [attempt] if outcome.why is Why.SPENT else []

    def resume(own: Goal, _: Goal, budget: Budget) -> Outcome:
        return with_lemmas(own, budget)

    tactics = [
        Tactic("proving the claim from its invariants", partial(resume, own), 1 / 2) for own in unfinished
    ]
    return share_out(tactics, goal, budget) if tactics else failure


def with_lemmas(goal: Goal, budget: Budget, most: float = float("inf")) -> Outcome:
    """Outright, or by induction on any subject. It is spent if any of those is."""
    spent = []

    def attempt(subject: Unknown | None, goal: Goal, budget: Budget) -> Outcome:
        spent.append(subject)
        outcome = by_proof(goal, budget, subject)
        spent.remove(subject)
        return outcome

    subjects = [None, *goal.statement.subjects]
    tactics = [
        Tactic("proving the claim from its invariants", partial(attempt, s), 1 / 2, SECOND / 4, most=most)
        for s in subjects
    ]
    outcome = share_out(tactics, goal, budget)
    is_spent = isinstance(outcome, GaveUp) and outcome.why is not Why.TIME and spent
    return GaveUp(Why.SPENT, "the proof from its invariants was not finished") if is_spent else outcome


def lemmas_of_loops(
    statement: Statement, known: Sequence[Lemma], budget: Budget
) -> tuple[list[Lemma], list[Lemma]]:
    """Facts of powers and bounds on each recurrence by itself; and apart from those, its nonlinear equalities."""
    roots = loops.opened([statement.domain.condition, statement.goal])
    return _of_loops(statement, roots, _points(statement, roots, budget), known, budget)


def _points(statement: Statement, roots: Sequence[graph.Node], budget: Budget) -> Table:
    outer = [child for node in graph.walk(roots) if isinstance(node, Fold | Tree) for child in node.children]
    return families.sampled([*statement.symbols, *outer], list(parts(roots[0])), _POINTS, budget, 5)  # type: ignore[arg-type]


def _of_loops(
    statement: Statement, roots: Sequence[graph.Node], table: Table, known: Sequence[Lemma], budget: Budget
) -> tuple[list[Lemma], list[Lemma]]:
    budget.activity = "finding invariants"
    bounds, details = families.power_facts(loops.bases(roots), budget), list[Lemma]()
    found = list(loops.occurrences(roots, table))
    for base in loops.bases(roots):
        runs = [fold.children[0] for fold, _ in found if fold.base == base]
        if len({frozenset(map(id, graph.symbols([run]))) for run in runs}) > 1:
            bounds += families.monotonic(base, bounds, budget)
    powers, listed = list(bounds), families.families(found, statement.symbols, parts(roots[0]))  # type: ignore[arg-type]
    for is_inner in (True, False):
        for family in (family for family in listed if is_core(family.fold) == is_inner):
            own, more = families.invariants(family, [*known, *bounds], budget)
            bounds, details = bounds + own, details + more
        stages = [[*known, *bounds], [*known, *bounds, *details]]
        if is_inner and (blocks := blocks_of_steps(roots, table, stages[: 1 + bool(details)], budget)):
            own = [lemma for group in blocks.values() for block in group for lemma in block.lemmas]
            # What the loops inside a block do is then of no more use, unless they also stand outside it.
            is_used = any(map(is_core, graph.walk(roots)))
            bounds, details = (bounds + own, details) if is_used else (powers + own, [])
    for node, (block, *others) in blocks.items():
        if isinstance(node, Tree) and not others:
            bounds += lemmas_of_tree(node, block, roots, bounds, budget)
    return bounds, details


def _stages(goal: Goal, budget: Budget) -> Iterator[list[Lemma]]:
    statement = goal.statement
    yield from grids.stages(statement.goal, statement.conditions, goal.lemmas, budget)
    # The other stages sample the claim, and a grid has too many points for that.
    if grids.has_digits([statement.domain.condition, statement.goal]):
        return
    roots = loops.opened([statement.domain.condition, statement.goal])
    conditions, claims = (list(parts(root)) for root in roots)
    yield from stored.stages(claims, conditions, goal.lemmas, budget)
    if local := lemmas_of_sums(claims, conditions, goal.lemmas, budget):
        goal = replace(goal, lemmas=[*goal.lemmas, *local])
        yield list(goal.lemmas)
    if shrinking := list(contraction.lemmas(claims, conditions, budget)):
        yield [*goal.lemmas, *shrinking]
    table = _points(statement, roots, budget)
    for kind in (extremes, idling):
        if own := list(kind.lemmas(claims, conditions, table, budget)):
            yield [*goal.lemmas, *own]
    bounds, details = _of_loops(
        statement, roots, table, [lemma for lemma in goal.lemmas if lemma.binding is None], budget
    )
    known = [*goal.lemmas, *bounds]
    nodes = graph.walk(roots)
    folds = [node for node in nodes if isinstance(node, Fold) and not loops.is_power(node)]
    for fold in folds:
        if len(fold.state) == 1 and any(
            isinstance(node, Tree) and node.children[0] is fold.children[0] for node in nodes
        ):
            known += families.halves(fold, conditions, budget)
    for tree in (node for node in nodes if isinstance(node, Tree) and split(node.children[0])[0] is not None):
        known += trees.selections(tree, conditions, budget)
    known += digits.of_floors(roots, table, budget)
    known += digits.in_cells(roots, table, bounds, budget)
    if len(known) > len(goal.lemmas):
        yield known
    yield from emulation.stages(claims, conditions, table, known, budget)
    yield from tails.stages(roots, table, known, budget)
    if details:
        yield [*known, *details]
    # A lemma with chosen values speaks of this statement's symbols, which a guess may lack.
    chosen = [lemma for lemma in known if lemma.binding is not None]
    known = [lemma for lemma in known if lemma.binding is None]
    for group in groups(roots, table):
        joint = Joint(group, claims, conditions, budget)
        for proved in chain(drift.lemmas(joint, known), counting.lemmas(joint, known)):
            yield [*chosen, *proved]
        for proved in joint.lemmas(known):
            if len(proved) > len(known):
                yield [*chosen, *proved, *details]
            known = list(proved)
    steps = {
        loops.shape(fold.function): fold
        for fold in folds
        if not loops.reads_items(fold) and split(fold.children[0])[0] is not None
    }
    if moves := [
        lemma for fold in steps.values() for lemma in families.first_steps(fold, conditions, budget)
    ]:
        yield [*chosen, *moves, *known]
