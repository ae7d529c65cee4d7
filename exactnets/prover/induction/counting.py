"""Bounds on a sum by its count, where the claim supposes that every term, or some term, meets a condition."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from exactnets.core import graph
from exactnets.core.claims import Claim, implies
from exactnets.core.expr import Constant, Expr, Reciprocal, Sum, Variable, as_expr
from exactnets.core.quantifiers import Every
from exactnets.core.recurrence import Fold
from exactnets.core.sequences import at
from exactnets.prover.induction import loops
from exactnets.prover.induction.families import sampled
from exactnets.prover.induction.joint import Joint
from exactnets.prover.induction.proving import QUICK, Induction
from exactnets.prover.induction.relations import Table, top
from exactnets.prover.lemmas import Lemma

_POINTS, _LONGEST, _MOST_SCALES = 150, 2, 3


def lemmas(joint: Joint, known: Sequence[Lemma]) -> Iterator[list[Lemma]]:
    """The known ones, and those that are proved of the sums among the loops."""
    guards = [
        node
        for node in graph.walk(joint.claims[: joint.n_claims])
        if isinstance(node, Every) and joint.subject in set(graph.symbols(node.children[:1]))
    ]
    sums = [fold for fold in joint.loops if isinstance(fold, Fold) and _is_sum(fold)] if guards else []
    induction = Induction(joint.subject, joint.conditions, list(known), joint.budget)
    if induction.establish((guess, QUICK) for fold in sums for guess in _guesses(joint, fold, guards)):
        yield induction.known


def _is_sum(fold: Fold) -> bool:
    (result, *others), own = fold.function.results, fold.function.inputs[0]
    if others or not isinstance(result, Sum) or result.children[0] is not own or result.weights[0] != 1:
        return False
    return loops.reads_items(fold) and own not in set(graph.walk(result.children[1:]))


def _guesses(joint: Joint, fold: Fold, guards: Sequence[Every]) -> Iterator[Claim]:
    count, (_, (start,), captured) = joint.subject.length, fold.parts(fold.children)

    def last(node: Any, before: Sequence[Expr], after: Sequence[Any]) -> Any:
        return node.function.apply([*before, at(node.children[0], [count - 1]), *after])[0]

    (term,) = loops.opened([last(fold, [as_expr(0)], captured)], only_loops=False)
    tests = [last(guard, [], guard.children[1:]) for guard in guards]
    table = sampled([term, *tests], [*joint.conditions, count >= 1], _POINTS, joint.budget, _LONGEST)
    fixed = [n for n in graph.walk([term]) if isinstance(n, Variable | Reciprocal) and _is_fixed(n, joint)]
    scales = [as_expr(1), *(scale for scale in fixed if table.holds(scale > 0))][:_MOST_SCALES]
    is_from_zero = isinstance(start, Constant) and not start.value
    total = fold.state[0] if is_from_zero else fold.state[0] - start
    for side in (1, -1):

        def within(bound: Expr, side: int = side) -> Claim:
            return total <= bound if side > 0 else total >= bound

        usual = _bound(table, term, side, scales)
        yield from [] if usual is None else [within(usual * count)]
        for guard, test in zip(guards, tests, strict=True):
            meeting, failing = (_bound(table.where(part), term, side, scales) for part in (test, ~test))
            if meeting is not None and not table.holds(side * term <= side * meeting):
                yield implies(guard, within(meeting * count))
            if usual is not None and failing is not None and not table.holds(side * term <= side * failing):
                yield implies(~guard, within(usual * (count - 1) + failing))


def _is_fixed(node: Expr, joint: Joint) -> bool:
    return joint.subject not in set(graph.symbols([node]))


def _bound(table: Table, term: Expr, side: int, scales: Sequence[Expr]) -> Expr | None:
    """The simple multiple of a scale that the samples attain most often, or else come nearest to."""
    fits = []
    for scale in scales if table.rows else ():
        ratios = [side * a / b for a, b in zip(table.column(term), table.column(scale), strict=True)]
        if (factor := top(ratios)) is not None:
            nearness = -sum(factor * b for b in table.column(scale))
            fits.append((ratios.count(factor), nearness, side * factor * scale if factor else as_expr(0)))
    return max(fits, key=lambda fit: fit[:2])[2] if fits else None
