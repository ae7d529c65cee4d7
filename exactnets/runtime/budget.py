"""What a call may spend. Work decides what is tried; time decides only when to stop."""

from __future__ import annotations

import math
import numbers
import sys
from collections.abc import Callable
from contextlib import ExitStack
from contextvars import ContextVar
from time import monotonic

from exactnets.runtime.clock import Clock, Overdue

DEFAULT_TIMEOUT = 60.0
STEP, SECOND = 20, 10**6
"""Work is counted in rough microseconds of a laptop's core, by formulas that never look at the clock."""

Tick = Callable[..., None]
"""`Budget.tick`, for code that says how much work it did."""

_running: ContextVar[Clock | None] = ContextVar("clock", default=None)


class Undecided(Exception):
    """A computation that returns a bare number could not be finished."""


class OutOfTime(Undecided):
    """The time limit has passed."""


def _is_duration(seconds: object) -> bool:
    return (
        isinstance(seconds, numbers.Real) and not isinstance(seconds, bool) and 0 < float(seconds) < math.inf
    )


class Budget:
    """Its `with` block raises `OutOfTime` at the limit, or at that of an enclosing block if that is sooner.

    Long loops call `tick`. A step that does not is interrupted, and then the error comes from the `with`.
    """

    def __init__(self, timeout: float, *, quiet: bool = False) -> None:
        if not _is_duration(timeout):
            raise ValueError(f"timeout must be a positive, finite number of seconds, got {timeout!r}")
        outer = _running.get()
        own = Clock(float(timeout), shows_progress=not (quiet or outer))
        self.clock = outer if outer and outer.end <= own.end else own
        self.timeout, self._start, self._exits = own.timeout, own.start, ExitStack()
        self.work = 0.0
        self.turn: tuple[float, Callable[[], object]] = math.inf, lambda: None
        """Set by the scheduler: at what count of work the present tactic must pause, and how it does."""

    def __enter__(self) -> Budget:
        if _running.get() is not self.clock:
            self._exits.callback(_running.reset, _running.set(self.clock))
            self._exits.enter_context(self.clock.watching(sys._getframe(1)))
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            self._exits.close()
        except Overdue as late:
            error = late
        if isinstance(error, Overdue):
            raise OutOfTime(self.timeout_message) from None

    @property
    def activity(self) -> str:
        return self.clock.activity

    @activity.setter
    def activity(self, activity: str) -> None:
        self.clock.activity = activity

    @property
    def elapsed(self) -> float:
        return monotonic() - self._start

    @property
    def left(self) -> float:
        return self.clock.end - monotonic()

    @property
    def timeout_message(self) -> str:
        return f"the time limit of {self.clock.timeout:g} s ran out while {self.activity}"

    def tick(self, work: float = STEP) -> None:
        """Count some work. Another tactic may take a turn here."""
        if monotonic() > self.clock.end:
            raise OutOfTime(self.timeout_message)
        self.work += work
        if self.work >= self.turn[0]:
            self.turn[1]()

    def keep_time(self) -> None:
        """`tick` for waiting, and for whatever else takes another number of steps on another machine."""
        if monotonic() > self.clock.end:
            raise OutOfTime(self.timeout_message)
