"""Sharing work among tactics.

Most goals fall to the method that suits their shape, so the first tactic that has not given up leads. The guess
can be wrong, so each of the others gets a share of whatever work the leader does. A tactic is a plain function
that is paused inside `budget.tick` and resumed later, so no work is done twice, and a tactic may itself call
`share_out`. Turns are counted in work alone: a time limit cuts the schedule short, and never changes it.
"""

import math
from collections.abc import Callable, Sequence
from contextvars import copy_context
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from greenlet import getcurrent, greenlet

from exactnets.checker import Rejected
from exactnets.prover.outcomes import Counterexample, GaveUp, Why
from exactnets.runtime.budget import SECOND, Budget, OutOfTime
from exactnets.runtime.clock import Overdue

G = TypeVar("G")
T = TypeVar("T")

_TURN = SECOND / 50


@dataclass(frozen=True)
class Tactic(Generic[G, T]):
    activity: str
    run: Callable[[G, Budget], T | Counterexample | GaveUp]
    share: float = 1 / 16
    """Its work for each unit of the leader's. With 0, it waits until it leads."""
    wait: float = SECOND / 2
    """How much work leaders do before its first turn. Most goals are settled sooner."""
    lead: float = math.inf
    """After leading for this much work it goes to the back of the list. Its next lead is twice as long."""
    most: float = math.inf
    """After this much, it is dropped."""


def share_out(tactics: Sequence[Tactic[G, T]], goal: G, budget: Budget) -> T | Counterexample | GaveUp:
    """The first proof or counterexample, or else what the tactics say of their failure."""
    live = [_Run(tactic, goal, budget) for tactic in tactics]
    failures: list[GaveUp] = []
    activity = budget.activity
    try:
        while live:
            leader = live[0]
            run = next((other for other in live[1:] if other.credit > 0), leader)
            work = run.take_turn()
            if run is leader:
                run.led += work
                for other in live[1:]:
                    other.credit += work * other.tactic.share
            else:
                run.credit -= work
            if isinstance(run.outcome, GaveUp):
                is_late = run.outcome.why is Why.TIME
                failures += [run.outcome] if run is leader or not is_late else []
                if is_late and run is leader:
                    break
                live.remove(run)
            elif run.outcome is not None:
                return run.outcome
            elif run.led >= run.lead:
                run.led, run.lead = 0, 2 * run.lead
                live.append(live.pop(0))
            budget.activity = leader.activity
            # An enclosing scheduler's turn may be over too.
            budget.tick(0)
    except (OutOfTime, Overdue):
        budget.activity = live[0].activity if live else activity
        failures.insert(0, GaveUp(Why.TIME, budget.timeout_message))
    finally:
        for run in live:
            run.stop()
        budget.activity = activity
    return _summary(failures)


def _summary(failures: list[GaveUp]) -> GaveUp:
    failures = sorted(failures, key=lambda failure: failure.why.value)
    telling = [failure for failure in failures if failure.why not in (Why.SPENT, Why.NOTHING)] or failures[:1]
    # Of the proofs that got stuck, only that which came furthest is worth telling of.
    stuck = max((f for f in failures if f.stuck), key=lambda failure: failure.stuck.progress, default=None)
    if stuck is not None:
        telling = [f for f in telling if not f.stuck and f.why not in (Why.SPENT, Why.NOTHING)] + [stuck]
    reason = "; ".join(dict.fromkeys(failure.reason for failure in telling))
    return replace(failures[0], reason=reason, stuck=None if stuck is None else stuck.stuck)


class _Run(Generic[G, T]):
    def __init__(self, tactic: Tactic[G, T], goal: G, budget: Budget) -> None:
        self.tactic, self.goal, self.budget, self.activity = tactic, goal, budget, tactic.activity
        self.work, self.credit = 0.0, -tactic.wait * tactic.share
        self.led, self.lead = 0.0, tactic.lead
        self.outcome: T | Counterexample | GaveUp | None = None
        self._stack = greenlet(self._attempt)
        self._stack.gr_context = copy_context()

    def _attempt(self) -> None:
        try:
            self.outcome = self.tactic.run(self.goal, self.budget)
        except Counterexample as found:
            self.outcome = found
        except Rejected as error:
            self.outcome = GaveUp(Why.TOO_LARGE, str(error))
        except RecursionError:
            self.outcome = GaveUp(Why.TOO_LARGE, "the claim's logic is nested too deeply")
        if self.outcome is None:
            raise TypeError(f"the tactic for {self.tactic.activity} must say why it gave up")

    def take_turn(self) -> float:
        """Returns the work done."""
        budget, meter = self.budget, self.budget.meter
        outer, before = meter.turn, meter.work
        meter.turn, budget.activity = (before + _TURN, getcurrent().switch), self.activity
        try:
            self._stack.switch()
        finally:
            meter.turn, self.activity = outer, budget.activity
        self.work += meter.work - before
        if self.outcome is None and self.work >= self.tactic.most:
            self.stop()
            self.outcome = GaveUp(Why.SPENT, f"{self.tactic.activity} took all the work that it is allowed")
        return meter.work - before

    def stop(self) -> None:
        """Unwind it, so that its tasks are cancelled."""
        if self._stack:
            self._stack.throw()


def within(most: float, run: Callable[[], Any], budget: Budget) -> Any:
    """The outcome of one attempt that may do only so much work."""
    return share_out([Tactic(budget.activity, lambda *_: run(), most=most)], None, budget)
