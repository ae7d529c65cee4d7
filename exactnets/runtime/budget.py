"""What a call may spend. Work decides what is tried; time decides only when to stop."""

from __future__ import annotations

import math
import numbers
import sys
from collections.abc import Callable
from contextlib import ExitStack
from contextvars import ContextVar
from functools import wraps
from time import monotonic
from typing import ParamSpec, TypeVar

from exactnets.runtime.clock import Clock, Overdue

P = ParamSpec("P")
T = TypeVar("T")

DEFAULT_TIMEOUT = 60.0
STEP, SECOND = 10, 10**6
"""Work is counted in rough microseconds of a laptop's core, by formulas that never look at the clock."""

Tick = Callable[..., None]
"""`Budget.tick`, for code that says how much work it did."""

running: ContextVar[Budget | None] = ContextVar("budget", default=None)
"""The budget of the enclosing `with` block."""


class Undecided(Exception):
    """A computation that returns a bare number could not be finished."""


class OutOfTime(Undecided):
    """The time limit has passed."""


def _is_duration(seconds: object) -> bool:
    return (
        isinstance(seconds, numbers.Real) and not isinstance(seconds, bool) and 0 < float(seconds) < math.inf
    )


class Meter:
    """The work of a call, and of the calls inside it."""

    def __init__(self) -> None:
        self.work = 0.0
        self.turn: tuple[float, Callable[[], object]] = math.inf, lambda: None
        """Set by the scheduler: at what count of work the present tactic must pause, and how it does."""


class Budget:
    """Its `with` block raises `OutOfTime` at the limit, or at that of an enclosing block if that is sooner.

    Long loops call `tick`. A step that does not is interrupted, and then the error comes from the `with`.
    """

    def __init__(self, timeout: float, *, quiet: bool = False) -> None:
        if not _is_duration(timeout):
            raise ValueError(f"timeout must be a positive, finite number of seconds, got {timeout!r}")
        outer = running.get()
        own = Clock(float(timeout), shows_progress=not (quiet or outer))
        self.clock: Clock = outer.clock if outer and outer.clock.end <= own.end else own
        self.meter: Meter = outer.meter if outer else Meter()
        self.timeout, self._start, self._exits = own.timeout, own.start, ExitStack()

    def __enter__(self) -> Budget:
        outer = running.get()
        if outer is None or outer.clock is not self.clock:
            self._exits.callback(running.reset, running.set(self))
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
        meter = self.meter
        meter.work += work
        if meter.work >= meter.turn[0]:
            meter.turn[1]()

    def keep_time(self) -> None:
        """`tick` for waiting, and for whatever else takes another number of steps on another machine."""
        if monotonic() > self.clock.end:
            raise OutOfTime(self.timeout_message)


def keeps_timeout(function: Callable[P, T]) -> Callable[P, T]:
    """Hold the whole of a call to its keyword `timeout`, however many searches it makes."""

    @wraps(function)
    def timed(*arguments: P.args, **options: P.kwargs) -> T:
        with Budget(options.get("timeout", DEFAULT_TIMEOUT)):  # type: ignore[arg-type]
            return function(*arguments, **options)

    return timed
