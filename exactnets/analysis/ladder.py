"""A supremum between a point that reaches one value and a certificate that none passes another.

Each bound is an ordinary claim for the prover. That of the best point's value would settle the matter. Beside it runs
a ladder of looser ones, which are proved sooner and are the answer if time runs out.
"""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

from exactnets.analysis.answers import Enclosure, Extremum
from exactnets.core.algebraic import between
from exactnets.prover.attempts import Goal, Outcome
from exactnets.prover.certificate import Certificate
from exactnets.prover.deciding import decide_goal
from exactnets.prover.outcomes import Counterexample, GaveUp, Why
from exactnets.prover.prove import result_for
from exactnets.prover.result import Result
from exactnets.prover.scheduler import Tactic, share_out, within
from exactnets.prover.statement import Point, Statement, public_point
from exactnets.runtime.budget import SECOND, Budget

_STALLS = 8
_WORK_A_VARIABLE = 100
"""Of writing a claim and checking its proof, which the prover does not count."""


class Reached(NamedTuple):
    value: Fraction
    point: Point
    is_exact: bool = True
    """Otherwise the net holds roots, so that the value is only near the summit's."""


class Ladder:
    def __init__(
        self,
        blank: Extremum,
        sign: int,
        claim: Callable[[Fraction, bool], Statement],
        above: Callable[[Point], Reached],
        budget: Budget,
        executor: Executor | None,
    ) -> None:
        """The answer is `sign` times the supremum. `claim` says that nothing passes a value, and is told whether
        that is attained. `above` takes a counterexample to a point that is at least as high."""
        self.blank, self.sign, self.claim, self.above = blank, sign, claim, above
        self.budget, self.executor = budget, executor
        self.inner: Any = None
        """The best `Reached`."""
        self.outer: Any = math.inf
        self.proof: Result | None = None
        self._step, self._allowed = Fraction(1, 2), SECOND / 2

    def reach(self, found: Reached | None) -> None:
        if found and (self.inner is None or found.value > self.inner.value):
            self.inner = found
            self._show()

    def rung(self, value: Fraction, most: float = math.inf) -> Outcome:
        """Try one bound, and keep what comes of it."""
        outcome = self._ask(value, most)
        if isinstance(outcome, Counterexample):
            self.reach(self.above(outcome.point))
        return outcome

    def climb(self, width: Fraction) -> str | None:
        """Go on to the exact value, or else to within the width. Returns the reason if neither is reached."""
        stalls, budget, start = 0, self.budget, self.budget.meter.work
        while (gap := self.outer - (before := self.inner.value)) > 0:
            # Once the width is met only a tie is left, and some of those would take for ever.
            most = math.inf if gap > width else 5 * SECOND + 2 * (budget.meter.work - start)
            sharp = Tactic(budget.activity, self._sharpen, 1 / 2, lead=8 * SECOND, most=most)
            loose = Tactic(budget.activity, self._narrow, 1 / 4, 3 * SECOND / 2, 4 * SECOND)
            # So could counterexamples that gain next to nothing.
            tactics = [sharp] * (self.inner.is_exact and stalls < _STALLS) + [loose] * (gap > width)
            if not tactics:
                break
            outcome = share_out(tactics, width, budget)
            if isinstance(outcome, Counterexample):
                self.reach(self.above(outcome.point))
                stalls += self.inner.value - before < width / 1000
            elif isinstance(outcome, GaveUp):
                if outcome.why is Why.TIME:
                    raise outcome.as_error()
                return outcome.reason if gap > width else None
        return None

    def answer(self, reason: str | None = None) -> Extremum:
        if self.inner is None and self.outer == math.inf:
            return replace(self.blank, reason=reason)
        low, high = self._ends()
        point = self.inner and public_point(self.inner.point)
        found = replace(self.blank, low=low, high=high, point=point, proof=self.proof)
        if low == high:
            return replace(found, status="exact", value=low, attained=True)
        return replace(found, status="unknown" if self.outer == math.inf else "enclosed", reason=reason)

    def _ends(self) -> list[Any]:
        return sorted(self.sign * end for end in (self.inner.value if self.inner else -math.inf, self.outer))

    def _show(self) -> None:
        self.budget.clock.so_far = f"{self.blank.kind} in {Enclosure(*self._ends())}, "

    def _ask(self, value: Fraction, most: float) -> Outcome:
        statement = self.claim(value, self.inner is not None and value == self.inner.value)
        goal, budget = Goal(statement, [], self.executor, is_sharp=True), self.budget
        budget.tick(_WORK_A_VARIABLE * len(statement.symbols))
        outcome: Outcome = within(most, lambda: decide_goal(goal, budget), budget)
        if isinstance(outcome, GaveUp) and outcome.why is Why.TIME:
            raise outcome.as_error()
        if isinstance(outcome, Certificate) and value < self.outer:
            self.outer, self.proof = value, result_for(statement, outcome, budget)
            self._show()
        return outcome

    def _sharpen(self, width: Fraction, budget: Budget) -> Outcome:
        return self._ask(self.inner.value, math.inf)

    def _narrow(self, width: Fraction, budget: Budget) -> Outcome:
        """The work of a rung grows steeply as it nears the supremum, so after a failure the steps are shorter."""
        while (gap := self.outer - self.inner.value) < math.inf:
            nearest = self.outer - gap * self._step
            outcome = self._ask(between(nearest, nearest + gap * self._step / 16), self._allowed)
            if isinstance(outcome, Certificate) and self.outer - self.inner.value > width:
                self._step = min(self._step * 5 / 4, Fraction(7, 8)).limit_denominator(2**20)
            elif isinstance(outcome, GaveUp) and outcome.why is Why.SPENT:
                self._step, self._allowed = self._step / 2, 2 * self._allowed
            else:
                return outcome
        return GaveUp(Why.NOTHING, "no bound was found")
