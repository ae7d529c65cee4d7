"""Limits on time and memory that hold inside one long step."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from exactnets.runtime.budget import Budget, OutOfTime

_WATCH_SECONDS = 0.05


@contextmanager
def watchdog(budget: Budget, *, grace: float = 0, gigabytes: float | None = None) -> Iterator[None]:
    """Enforce the limits from a timer, since a single step of a stranger's proof can be of any size."""
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return
    import resource

    def peak() -> int:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)

    machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    ceiling = peak() + (machine / 2 if gigabytes is None else gigabytes * 1e9)

    def watch(*_: object) -> None:
        # Armed again only if all is well, so that nothing interrupts the clean-up.
        if budget.left < -grace:
            raise OutOfTime(budget.timeout_message)
        if peak() > ceiling:
            raise MemoryError
        if watching:
            signal.setitimer(signal.ITIMER_REAL, _WATCH_SECONDS)

    watching, previous = True, signal.signal(signal.SIGALRM, watch)
    try:
        signal.setitimer(signal.ITIMER_REAL, _WATCH_SECONDS)
        yield
    finally:
        watching = False
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
