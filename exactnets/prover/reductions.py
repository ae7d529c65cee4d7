"""Claims that follow from plainer ones: one for each side of a step, or one on a domain with rational ends.

The plainer claims suit the tactics for cells, trained nets and smooth functions, which know neither floors nor pi.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from exactnets.core import graph
from exactnets.core.claims import Claim, Comparison, walk_logic
from exactnets.core.domain import Domain
from exactnets.core.encode import Encoder
from exactnets.core.expr import NonPositiveDivisor, Variable, variable
from exactnets.core.smooth import is_smooth
from exactnets.core.steps import Step, step, with_steps_in_view
from exactnets.nets.net import Net, NetCall
from exactnets.prover.attempts import Goal, Outcome, begin, certify
from exactnets.prover.certificate import Certificate
from exactnets.prover.integrating.arguments import LEMMA_WORK, decided, shown
from exactnets.prover.jumps import Side, innermost, sides
from exactnets.prover.lemmas import Lemma, Preamble
from exactnets.prover.outcomes import Counterexample, GaveUp, Why
from exactnets.prover.refuting.models import zero
from exactnets.prover.scheduler import Tactic, within
from exactnets.prover.smooth.facts import Facts
from exactnets.prover.splitting import by_splitting
from exactnets.prover.statement import Point, Statement
from exactnets.prover.steps import listing
from exactnets.runtime.budget import SECOND, Budget

_FEW_STEPS = 16
_UNSUITED = GaveUp(Why.NOTHING, "the claim does not follow from a plainer one")


def tactics_for(statement: Statement) -> list[Tactic[Goal, Certificate]]:
    if any(isinstance(node, Step) for node in statement.operations):
        return [Tactic("taking each side of a step", _by_sides)]
    if not statement.is_smooth or not statement.domain.has_irrational_ends:
        return []
    # A smooth claim may be tight at pi, and the laws then settle it sooner than a search finds it false beyond.
    lead = SECOND if is_smooth([statement.claim]) else float("inf")
    return [Tactic("widening the domain to rational ends", _by_widening, 1 / 2, lead=lead)]


def _by_sides(goal: Goal, budget: Budget, law: Lemma | None = None) -> Outcome:
    statement = goal.statement
    condition, claim = roots = with_steps_in_view([statement.domain.condition, statement.goal])
    if not (steps := innermost(roots)):
        return _UNSUITED if law is None else _decided(goal, budget)
    if law is None:
        z = variable("z")
        law = shown(((z >= 0) & (step(z) == 1)) | ((z < 0) & (step(z) == 0)), [], [], budget)
    lemmas, failure = [], None
    for side in (found := _divided(steps, condition, budget)):
        try:
            own, part = graph.substitute(roots, side.values)
        except NonPositiveDivisor:
            return _UNSUITED
        case = Statement(part, Domain(own & side.guard, statement.domain.bounds, False))
        outcome = _by_sides(replace(goal, statement=case), budget, law)
        if isinstance(outcome, Certificate):
            lemmas.append(Lemma.found(case, outcome, binding={}))
        elif isinstance(outcome, Counterexample):
            _test(statement, outcome.point)
            failure = _UNSUITED
        elif outcome.why is Why.TIME:
            return outcome
        else:
            failure = replace(outcome, stuck=None)  # Another side may still be false.
    if failure is not None:
        return failure
    # The sides were found with the nets in these written out.
    written_out = {node.net for node in graph.walk([condition, *steps]) if isinstance(node, NetCall)}
    conclusion = _Conclusion(statement, [*lemmas, law], budget, written_out)
    conclusion.add_given(lemmas)
    conclusion.add_sides(roots, found)
    return conclusion.certificate()


def _divided(steps: Sequence[Step], condition: Claim, budget: Budget) -> list[Side]:
    """Joining the sides' proofs costs as much as one of them, so a few steps are taken all at once."""
    found, pending = list[Side](), sides(steps, condition, budget)
    while pending:
        guard, values = side = pending.pop(0)
        rest = [one for one in steps if one not in values]
        if rest and len(steps) <= _FEW_STEPS and len(found) + len(pending) < _FEW_STEPS:
            pending += [
                Side(guard & own, values | more) for own, more in sides(rest, condition & guard, budget)
            ]
        else:
            found.append(side)
    return found


def _by_widening(goal: Goal, budget: Budget) -> Outcome:
    statement = goal.statement
    wider, narrower = (Statement(statement.goal, domain) for domain in statement.domain.with_rational_ends())
    outcome: Outcome = _UNSUITED
    # The claim need not even be defined past the true ends.
    with suppress(NonPositiveDivisor):
        outcome = _decided(replace(goal, statement=wider), budget)
    if isinstance(outcome, Certificate):
        conclusion = _Conclusion(
            statement, lemmas := [Lemma.found(wider, outcome, binding={})], budget, set()
        )
        conclusion.add_given(lemmas)
        return conclusion.certificate()
    if isinstance(outcome, GaveUp):
        return outcome if outcome.why is Why.TIME else _UNSUITED
    _test(statement, outcome.point)
    if not is_smooth([statement.claim]):
        inside = _decided(replace(goal, statement=narrower), budget)
        if isinstance(inside, Counterexample):
            _test(statement, inside.point)
    return _UNSUITED


def _decided(goal: Goal, budget: Budget) -> Outcome:
    return decided(goal.statement, goal.lemmas, budget, goal.executor)


def _test(statement: Statement, found: Point) -> None:
    point = statement.inside | found
    statement.test({symbol: point.get(symbol, zero(symbol)) for symbol in statement.symbols})


class _Conclusion(Preamble):
    """A proof from lemmas by linear reasoning alone, which opens no atom."""

    def __init__(
        self, statement: Statement, lemmas: Sequence[Lemma], budget: Budget, written_out: set[Net]
    ) -> None:
        whole = [net for net in statement.nets if net not in written_out and not net.bumps]
        self.theorem, (refutation,) = begin(statement.data, statement.arrays, lemmas, None, whole, budget)
        super().__init__(refutation, [*statement.symbols, Variable("item")])
        self.lemmas, self.budget = lemmas, budget

    def add_sides(self, roots: Sequence[graph.Node], found: Sequence[Side]) -> None:
        """Each step is 0 or 1 by the last lemma. Where they have a side's values, the comparisons are that side's."""
        steps = list(dict.fromkeys(one for side in found for one in side.values))
        for z in self.values([one.z for one in steps]):
            self._apply(["use", len(self.lemmas) - 1, (z,)], len(self.steps))
        claims = walk_logic(roots)
        gaps = [c.gap() for c in claims if isinstance(c, Comparison)]
        for side in found:
            names = {one: Variable("step") for one in side.values}
            changed = [
                new for new, gap in zip(graph.substitute(gaps, names), gaps, strict=True) if new is not gap
            ]
            encoder = Encoder()
            index = encoder.define([*self.inputs, *names.values()], changed)
            both = [tuple(self.values(list(nodes))) for nodes in (side.values, side.values.values())]
            self.rules.evaluator = self._evaluator(encoder)
            shared = tuple(self.refutation.inputs)
            ((formula,),) = self.rules.congruence(index, shared, *both)  # type: ignore[arg-type]
            self._assume(["congruence", (encoder.definitions, index), shared, *both], formula)

    def certificate(self) -> Outcome:
        budget, facts = self.budget, [*self.given, *self.learnt]
        constants = Facts(self.atoms, facts, budget.tick)
        constants.add_constants()
        sealed = range(len(self.atoms.kinds))
        search = partial(
            by_splitting, self.atoms, [*facts, *constants.found], sealed, lambda _: None, budget.tick
        )
        if isinstance(proof := within(LEMMA_WORK, search, budget), GaveUp):
            return proof if proof.why is Why.TIME else _UNSUITED
        steps = listing(self.justify(constants.justify(proof)), self.given)
        return certify(self.theorem, [self.refutation], [steps], self.lemmas, budget)
