"""Lemmas about integrals: a few steps of the checker's rules for them, and then plain logic and arithmetic."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from itertools import pairwise
from typing import Any

from exactnets.checker import integrals, write_ratio
from exactnets.checker.cells import Vector
from exactnets.checker.logic import Formula
from exactnets.core import graph
from exactnets.core.claims import Claim, Comparison, all_of, implies, parts
from exactnets.core.expr import Expr, Value, Variable, as_expr
from exactnets.core.integrals import Integral, integral_of
from exactnets.core.quantifiers import Every, ForAll, for_all
from exactnets.core.unknowns import Unknown
from exactnets.prover.applications import identity
from exactnets.prover.attempts import Goal, Outcome, begin, by_proof, certify
from exactnets.prover.certificate import Certificate
from exactnets.prover.integrating.forms import Unsuited, new_variables
from exactnets.prover.lemmas import Lemma, Preamble
from exactnets.prover.outcomes import GaveUp
from exactnets.prover.scheduler import within
from exactnets.prover.splitting import by_splitting
from exactnets.prover.statement import Statement, show_claim
from exactnets.prover.steps import listing
from exactnets.runtime.budget import SECOND, Budget

LEMMA_WORK = 8 * SECOND
_RELATIONS = {">=": "<=", ">": "<", "==": "=="}

Pointwise = Callable[[Claim, Sequence[Claim]], Lemma]
"""Proves a claim about the points that meet some conditions."""


@dataclass
class Known:
    """Lemmas about an integral, and its value if they give one formula for it."""

    lemmas: list[Lemma]
    value: Expr | None = None


@dataclass
class Measured:
    """What the rule `integrate` will find with these planes."""

    low: Fraction
    high: Fraction
    planes: list[Vector] = field(default_factory=list)


def usable(lemmas: Sequence[Lemma], statement: Statement) -> list[Lemma]:
    """Those whose chosen values hold only symbols of the statement."""

    def needs(lemma: Lemma) -> list[Any]:
        binding = lemma.binding
        return [] if binding is None else graph.symbols([binding.get(s, s) for s in lemma.statement.symbols])

    return [lemma for lemma in lemmas if set(needs(lemma)) <= set(statement.symbols)]


def decided(
    statement: Statement, lemmas: Sequence[Lemma], budget: Budget, executor: Executor | None = None
) -> Outcome:
    # The list of tactics holds ours.
    from exactnets.prover.deciding import decide

    return decide(statement, usable(lemmas, statement), budget, executor)


def as_lemma(statement: Statement, outcome: Outcome, budget: Budget) -> Lemma:
    budget.tick()
    if not isinstance(outcome, Certificate):
        raise Unsuited(f"the step {show_claim(statement.claim, 120)} was not proved")
    return Lemma.found(statement, outcome, binding={})


def shown(
    claim: Any,
    conditions: Sequence[Claim],
    lemmas: Sequence[Lemma],
    budget: Budget,
    subject: Unknown | None = None,
) -> Lemma:
    """A claim that follows from the lemmas, outright or by induction on the subject."""
    statement = Statement(claim, list(conditions) or None)
    goal = Goal(statement, usable(lemmas, statement), None, is_guess=True)
    return as_lemma(statement, within(LEMMA_WORK, partial(by_proof, goal, budget, subject), budget), budget)


def searched(
    claim: Any, conditions: Sequence[Claim], lemmas: Sequence[Lemma], budget: Budget, most: float = LEMMA_WORK
) -> Lemma:
    """A claim that may need any tactic."""
    statement = Statement(claim, list(conditions) or None)
    return as_lemma(statement, within(most, partial(decided, statement, lemmas, budget), budget), budget)


def over_interval(f: Value, x: Variable, low: Value = 0, high: Value = 1) -> Integral:
    return integral_of(f, [x], (x >= low) & (x <= high))


def signed(word: str, value: Value) -> Claim:
    """`value word 0`, with just the normal form that the rules give it."""
    return Comparison(as_expr(0), _RELATIONS[word], as_expr(value))


class Argument(Preamble):
    """An outright proof. Each method adds a step. Its terms are evaluated first, which gives their atoms names."""

    def __init__(self, claim: Any, conditions: Sequence[Claim], budget: Budget) -> None:
        statement = self.statement = Statement(claim, list(conditions) or None)
        self._theorem, (refutation,) = begin(statement.data, statement.arrays, [], None, [], budget)
        super().__init__(refutation, [*statement.symbols, Variable("item")])
        self.budget, self._lemmas = budget, list[Lemma]()
        budget.activity = "integrating"

    def integrate(self, node: Integral, measured: Measured) -> None:
        """The search has just walked the cells, so only the check does so again."""
        (atom,) = self._atoms([node])
        step = ["integrate", atom, [list(map(write_ratio, plane)) for plane in measured.planes]]
        facts = integrals.between(self.atoms, self.atoms.poly(atom), measured.low, measured.high)
        self._assume(step, Formula("and", {}, tuple(facts)))

    def pieces(
        self, node: Integral, points: Sequence[Value], flips: Sequence[bool], show: Pointwise | None = None
    ) -> list[Integral]:
        """The integrals over [0, 1] that add up to it. `show` is needed unless the points plainly fit the region."""
        (x,), ends = self._bound(node), list(map(as_expr, points))

        def fits(t: Expr) -> Claim:
            region, value = node.of([t])
            within = (t >= ends[0]) & (t <= ends[-1])
            return ((t <= ends[0]) | (t >= ends[-1]) | region) & (within | ~region | signed("==", value))

        units = [
            over_interval((b - a) * node.of([b - (b - a) * x if flip else a + (b - a) * x])[1], x)
            for (a, b), flip in zip(pairwise(ends), flips, strict=True)
        ]
        atom, flag, *_ = self._atoms([node, for_all(fits), *units])
        self._take(["pieces", atom, tuple(self.values(ends)), tuple(flips)])
        self._for_all(
            flag, [x], show(all_of([fits(x), *(a <= b for a, b in pairwise(ends))]), []) if show else None
        )
        return units

    def compare(self, word: str, terms: Sequence[tuple[Value, Integral]], show: Pointwise) -> None:
        """The sum of weight * integral has the sign that `show` proves of the integrands."""
        weights, nodes = [as_expr(weight) for weight, _ in terms], [node for _, node in terms]
        point, first = self._bound(nodes[0]), len(self.atoms.kinds)

        def holds(*own: Value) -> Claim:
            return signed(word, sum(weight * node.of(own)[1] for weight, node in terms))

        throughout = for_all(lambda *own: implies(nodes[0].of(own)[0], holds(*own)), len(point))
        flag, *atoms = self._atoms([throughout, *nodes])
        self._take(["compare", word, atoms, tuple(self.values(weights))])
        self._for_all(flag, point, show(holds(*point), parts(nodes[0].of(point)[0])))
        self.sealed.update(a for a in range(first, len(self.atoms.kinds)) if self.atoms.kinds[a] == "relu")

    def lemma(self) -> Lemma:
        statement, budget = self.statement, self.budget
        if any(isinstance(node, Every | ForAll) for node in graph.walk([statement.goal])):
            self.add([], statement, [])
        search = partial(
            by_splitting, self.atoms, [*self.given, *self.learnt], self.sealed, lambda _: None, budget.tick
        )
        outcome = within(LEMMA_WORK, search, budget)
        if not isinstance(outcome, GaveUp):
            steps = listing(self.justify(outcome), self.given)
            outcome = certify(self._theorem, [self.refutation], [steps], self._lemmas, budget, is_search=True)
        return as_lemma(statement, outcome, budget)

    def _bound(self, node: Integral) -> list[Variable]:
        return new_variables(node.function.parameters, self.statement.symbols)

    def _atoms(self, nodes: Sequence[Any]) -> list[int]:
        return [max(getattr(value, "poly", value))[0] for value in self.values(nodes)]

    def _take(self, step: list[Any]) -> None:
        ((formula,),) = integrals.RULES[step[0]](self.rules, *step[1:])
        self._assume(step, formula)

    def _for_all(self, flag: int, point: Sequence[Variable], lemma: Lemma | None) -> None:
        """A `forall` that fails has a witness, at which the lemma holds."""
        self._apply(["expand", flag], (flag,))
        if lemma is None:
            return
        context, witnesses = (
            self.refutation.evaluator.context,
            self.refutation.evaluator.loops.witnesses(flag),
        )
        context.arrays = {**context.arrays, **lemma.certificate.data.get("arrays", {})}
        self._theorem["proof"]["lemmas"].append(lemma.digest)
        self.refutation.lemmas.append(lemma.statement.data)
        own = dict(zip([*self.inputs, *point], [*self.refutation.inputs, *witnesses], strict=True))
        values = tuple(own[symbol] for symbol in lemma.statement.symbols)
        self._apply(["use", len(self._lemmas), values], (len(self._lemmas), identity(values)))
        self._lemmas.append(lemma)
