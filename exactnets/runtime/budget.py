"""Time limits, and progress on a terminal."""

from __future__ import annotations

import math
import numbers
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

DEFAULT_TIMEOUT = 60.0
_QUIET_SECONDS, _REDRAW_SECONDS = 1.0, 0.2


class Undecided(Exception):
    """A computation that returns a bare number could not be finished."""


class OutOfTime(Undecided):
    """The whole time limit has passed."""


class _SliceOver(Exception):
    pass


def _is_duration(seconds: object) -> bool:
    return (
        isinstance(seconds, numbers.Real) and not isinstance(seconds, bool) and 0 < float(seconds) < math.inf
    )


class Budget:
    """Every long loop calls `tick`. Use it in a `with` block, which clears the progress line."""

    def __init__(self, timeout: float) -> None:
        if not _is_duration(timeout):
            raise ValueError(f"timeout must be a positive, finite number of seconds, got {timeout!r}")
        self.timeout, self.activity = float(timeout), "working"
        self._start = monotonic()
        self._end = self._deadline = self._start + self.timeout
        self._redraw = self._start + _QUIET_SECONDS if sys.stderr and sys.stderr.isatty() else math.inf
        self._drawn = False
        self.cut_short: str | None = None
        """Set when a search was stopped after a large part of the time, so that more time might help."""

    def __enter__(self) -> Budget:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._drawn:
            print("\r\033[K", end="", file=sys.stderr, flush=True)

    @property
    def elapsed(self) -> float:
        return monotonic() - self._start

    @property
    def left(self) -> float:
        return self._deadline - monotonic()

    @property
    def timeout_message(self) -> str:
        return f"the time limit of {self.timeout:g} s ran out while {self.activity}"

    def tick(self) -> None:
        now = monotonic()
        if now > self._deadline:
            if now > self._end:
                raise OutOfTime(self.timeout_message)
            raise _SliceOver
        if now > self._redraw:
            self._redraw, self._drawn = now + _REDRAW_SECONDS, True
            line = f"{self.activity}: {now - self._start:.0f} of {self.timeout:g} s"
            print(f"\r\033[K{line}", end="", file=sys.stderr, flush=True)

    @contextmanager
    def slice(self, share: float, activity: str, most: float = math.inf) -> Iterator[None]:
        """Give the block a share of the time left, at most `most` seconds, then leave it quietly."""
        start, outer, self.activity = monotonic(), self._deadline, activity
        mine = self._deadline = outer if share >= 1 else start + min(share * self.left, most)
        try:
            yield
        except _SliceOver:
            if mine >= outer:
                raise
            if monotonic() - start > self.timeout / 4:
                self.cut_short = self.timeout_message
        finally:
            self._deadline = outer
