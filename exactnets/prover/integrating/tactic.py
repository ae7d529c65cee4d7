"""Deciding a claim about integrals: find their values and decide what is left, or bound their integrands."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from exactnets.checker import Rejected, integrals
from exactnets.core import graph
from exactnets.core.claims import Claim, parts
from exactnets.core.domain import Domain
from exactnets.core.expr import NonPositiveDivisor, keeping
from exactnets.core.graph import Node
from exactnets.core.integrals import Integral, holds_integral, integral_of
from exactnets.core.named import FunctionCall
from exactnets.core.recurrence import Fold
from exactnets.core.sequences import Items, as_steps
from exactnets.core.unknowns import Unknown
from exactnets.prover.algebra import polys_of
from exactnets.prover.attempts import Goal, Outcome, by_proof
from exactnets.prover.certificate import Certificate
from exactnets.prover.induction.loops import reads_items
from exactnets.prover.induction.proving import new_size
from exactnets.prover.induction.tactic import with_lemmas
from exactnets.prover.integrating import fixed, pointwise, widths
from exactnets.prover.integrating.arguments import Known, as_lemma, decided, searched, shown, usable
from exactnets.prover.integrating.closed_forms import by_similarity
from exactnets.prover.integrating.forms import Integrand, Unsuited, new_variables
from exactnets.prover.lemmas import Lemma
from exactnets.prover.outcomes import Counterexample, GaveUp, Why
from exactnets.prover.refuting.models import is_rational, zero
from exactnets.prover.sampling import Sampler, screen
from exactnets.prover.scheduler import Tactic
from exactnets.prover.statement import Point, Statement, show_claim
from exactnets.prover.witnesses import NONE_FOUND
from exactnets.runtime.budget import SECOND, Budget

_SIZES, _POINTS, _MANY_STEPS = range(7), 5, 10
_OUT_OF_REACH = (
    "it must be piecewise polynomial, and in several variables may have no loop or kink with a free symbol"
)


def suits(statement: Statement) -> bool:
    return any(isinstance(node, Integral) for node in statement.operations)


def tactics_for(goal: Goal) -> list[Tactic[Goal, Certificate]]:
    """No other tactic may take such a claim, since none makes sure that its integrals exist."""

    def tactic(activity: str, run: Callable[[Goal, Budget], Outcome], why: Why, **shares: float) -> Any:
        def attempt(goal: Goal, budget: Budget) -> Outcome:
            try:
                return run(goal, budget)
            except (Unsuited, Rejected) as error:
                return GaveUp(why, str(error))
            except NonPositiveDivisor as error:
                # It may speak of variables that stand for integrals. The claim itself says it in the user's terms.
                if error.point is not None:
                    _test(goal.statement, error.point, {})
                raise

        return Tactic(activity, attempt, **shares)

    given = tactic("searching for a proof", _by_lemmas, Why.NOTHING, share=1 / 4, lead=SECOND / 2)
    return [
        *([given] if goal.lemmas else []),
        tactic("integrating", _by_values, Why.OPEN, share=1),
        *([] if goal.lemmas else [replace(given, share=1 / 16)]),
        tactic("bounding the integrand", _by_points, Why.NOTHING, share=1 / 4, wait=SECOND, lead=SECOND),
        Tactic("trying small sizes", _try_points, 1 / 4, 2 * SECOND, most=10 * SECOND),
    ]


def evaluate(node: Integral, conditions: Sequence[Claim], budget: Budget) -> Known:
    """What can be proved of an integral's value. Raises `Unsuited`."""
    groups = graph.connected([list(map(id, graph.symbols([part]))) for part in (node, *conditions)])
    conditions = [conditions[position - 1] for position in groups[0][1:]]
    integrand = Integrand(node, budget, graph.symbols(conditions))
    with suppress(Unsuited):
        return _as_instance(integrand, conditions)
    if integrand.is_fixed([integrand.poly, *polys_of([integrand.region])]):
        return fixed.by_cells(integrand, conditions)
    _require_tame(integrand)
    ways: list[Callable[[], Known]] = [partial(fixed.by_cells, integrand, conditions)] * fixed.suits(
        integrand
    )
    if widths.suits(integrand):
        ways.append(partial(widths.by_kinks, integrand, conditions))
    elif len(integrand.axes) == 1:
        again = partial(evaluate, budget=budget)
        sizes = [symbol for symbol in integrand.symbols if symbol.sort == "size"]
        ways += [partial(by_similarity, integrand, size, conditions, again) for size in sizes]
    reasons = [] if ways else [_OUT_OF_REACH]
    for way in ways:
        try:
            return way()
        except (Unsuited, Rejected) as error:
            reasons.append(str(error))
    raise Unsuited("; ".join(dict.fromkeys(reasons)))


def _as_instance(integrand: Integrand, conditions: Sequence[Claim]) -> Known:
    """Long loops make too many cells to walk, so their count becomes a size."""
    folds = [
        node for node in graph.walk([integrand.body]) if isinstance(node, Fold) and not reads_items(node)
    ]
    runs = [
        run for run in (fold.children[0] for fold in folds) if isinstance(run, Items) and run.prefix is None
    ]
    if not (runs := [run for run in runs if len(run.items) >= _MANY_STEPS]):
        raise Unsuited("it has no long loop")
    least = min(len(run.items) for run in runs)
    n, size = new_size("n", graph.symbols([*integrand.roots, *conditions]))
    (body,) = graph.substitute(
        [integrand.body], {run: as_steps(n + (len(run.items) - least)) for run in runs}
    )
    known = evaluate(integral_of(body, integrand.bound, integrand.condition), conditions, integrand.budget)
    if known.value is None:
        raise Unsuited("it has no formula")
    lemmas = [replace(lemma, binding={size: as_steps(least)}) for lemma in known.lemmas]
    return Known(lemmas, known.value.subs({n: least}))


def _require_tame(integrand: Integrand) -> None:
    ((atom,),) = integrand.of([integrand.node])[0]
    integrals.require_tame(integrand.atoms.origins[atom], integrand.atoms, integrand.context)


def _opened(roots: Sequence[Node]) -> list[Any]:
    """With the calls of named functions that hold an integral replaced by their bodies."""
    calls = [n for n in graph.walk(roots) if isinstance(getattr(n, "call", None), FunctionCall)]
    bodies = {n: n.call.body()[n.index] for n in calls if holds_integral(n.call.function.results)}
    return _opened(graph.substitute(roots, bodies)) if bodies else list(roots)


def _outermost(roots: Sequence[Node]) -> list[Integral]:
    nodes = graph.walk(roots, lambda node: () if isinstance(node, Integral) else node.children)
    others = [
        node.function.results
        for node in nodes
        if hasattr(node, "function") and not isinstance(node, Integral)
    ]
    if any(map(holds_integral, others)):
        raise Unsuited("an integral stands inside a loop or a quantifier; state the claim for a size instead")
    return [node for node in nodes if isinstance(node, Integral)]


def _read(statement: Statement) -> tuple[Claim, Claim, list[Claim]]:
    """The domain's condition, what must be proved, and those conditions that hold no integral."""
    condition, goal = _opened([statement.domain.condition, statement.goal])
    return condition, goal, [claim for claim in parts(condition) if not holds_integral([claim])]


def _by_values(goal: Goal, budget: Budget) -> Outcome:
    statement, known, reason = goal.statement, dict[Integral, Known](), ""
    condition, claim, conditions = _read(statement)
    for node in _outermost([condition, claim]):
        try:
            known[node] = evaluate(node, conditions, budget)
        except (Unsuited, Rejected) as error:
            reason = f"no value was found for {show_claim(node, 120)}: {error}"
    if not known:
        raise Unsuited(reason)
    # An integral without one formula becomes a variable, of which as much is known.
    loose = [node for node in known if known[node].value is None]
    names = new_variables(["I"] * len(loose), statement.symbols)
    values: dict[Any, Any] = {node: known[node].value for node in known} | dict(
        zip(loose, names, strict=True)
    )
    # An inner integral must still be shown to exist, even if it has cancelled.
    values = {node: keeping(value, _outermost(node.children)) for node, value in values.items()}
    facts = [lemma.statement.claim for node in loose for lemma in known[node].lemmas]
    claim, condition, *facts = graph.substitute([claim, condition, *facts], values)
    reduced = Statement(claim, Domain(condition, statement.domain.bounds, False).where(*facts))
    others = [lemma for lemma in goal.lemmas if reason or not suits(lemma.statement)]
    outcome = decided(reduced, [*others, *_alternating(reduced, budget)], budget)
    if isinstance(outcome, Counterexample):
        _test(statement, outcome.point, known)
        bounds = "; ".join(
            show_claim(one.statement.claim) for node in loose for one in known[node].lemmas[:1]
        )
        raise Unsuited(f"at kinks that are irrational or curved, an integral is only bounded: {bounds}")
    if isinstance(outcome, GaveUp):
        return outcome
    rest = replace(as_lemma(reduced, outcome, budget), binding=dict(zip(names, loose, strict=True)))
    return _conclude(goal, [*(lemma for own in known.values() for lemma in own.lemmas), rest], budget)


def _alternating(statement: Statement, budget: Budget) -> Iterator[Lemma]:
    """A formula may hold a power of a negative number, for which no other tactic looks for bounds."""
    for node in graph.walk([statement.claim]):
        if (
            isinstance(node, Fold)
            and -1 <= (base := node.base or 0) < 0
            and isinstance(run := node.children[0], Unknown)
        ):
            yield shown([node.state[0] >= base, node.state[0] <= 1], [], [], budget, run)


def _test(statement: Statement, found: Point, known: dict[Integral, Known]) -> None:
    """At a large size there are too many cells to walk, so an integral takes the value of its certified formula."""
    point = {s: (statement.inside | found).get(s, zero(s)) for s in statement.symbols}
    for node, own in known.items() if is_rational(point) else ():
        if own.value is not None:
            with suppress(ArithmeticError):
                value, *captured = graph.evaluate([own.value, *node.children], point)
                node.remember(captured, value)
    statement.test(point)


def _by_points(goal: Goal, budget: Budget) -> Outcome:
    condition, claim, conditions = _read(goal.statement)
    _require_existence([condition, claim], budget)
    known = [lemma for lemma in goal.lemmas if not suits(lemma.statement)]
    lemmas: list[Lemma] = []
    for part in parts(claim):
        if nodes := _outermost([part]):
            lemmas += pointwise.lemmas_for(part, nodes, conditions, known, budget)
        else:
            lemmas.append(searched(part, conditions, known, budget, math.inf))
    return _conclude(goal, lemmas, budget)


def _by_lemmas(goal: Goal, budget: Budget) -> Outcome:
    _require_existence(_read(goal.statement)[:2], budget)
    outcome = with_lemmas(replace(goal, is_guess=True), budget)
    return replace(outcome, why=Why.NOTHING) if getattr(outcome, "why", None) is Why.OPEN else outcome  # type: ignore[type-var]


def _require_existence(roots: Sequence[Node], budget: Budget) -> None:
    """A tame integrand over a bounded region has an integral."""
    for node in _outermost(roots):
        _require_tame(integrand := Integrand(node, budget))
        if integrand.is_fixed(polys_of([integrand.region])):
            fixed.measure(integrand, integrand.atoms.one)
        else:
            pointwise.ends_of(integrand)
        _require_existence(node.children, budget)


def _conclude(goal: Goal, lemmas: Sequence[Lemma], budget: Budget) -> Outcome:
    return by_proof(replace(goal, lemmas=usable(lemmas, goal.statement), is_guess=True), budget)


def _try_points(goal: Goal, budget: Budget) -> GaveUp:
    statement = goal.statement
    sampler = Sampler(statement.symbols, statement.domain.condition, budget.tick)
    for size in _SIZES:
        for point in sampler.points(_POINTS, size, max(size - 1, 0)):
            screen(statement, point, budget.tick, SECOND)
    return NONE_FOUND
