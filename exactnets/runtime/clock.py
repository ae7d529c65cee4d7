"""The one clock: it keeps a time limit inside any long step, limits memory, and shows progress on a terminal."""

import ctypes
import gc
import math
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import monotonic
from types import FrameType

_GRACE_SECONDS = 0.25
"""How long a search has to notice the limit by itself, and then to clean up."""
_QUIET_SECONDS, _LOOK_SECONDS = 1.0, 0.02
_INTERRUPTIONS = 3
_FRAGILE = ("threading", "concurrent", "multiprocessing", "contextlib", "weakref", "exactnets.runtime")
"""An exception in the middle of these could leave a lock held or a process behind."""


class Overdue(BaseException):
    """Interrupts a step that is past the limit. Like Ctrl-C, it passes a library's `except Exception`."""


class Clock:
    def __init__(self, timeout: float, *, shows_progress: bool) -> None:
        self.timeout, self.activity, self.start = timeout, "working", monotonic()
        self.end = self.start + timeout
        self._shows_progress = shows_progress and sys.stderr is not None and sys.stderr.isatty()
        self.so_far = ""
        """What is known by now, to show before the activity."""
        self._line, self._most_bytes = "", math.inf
        self._due, self._interruptions = self.end + _GRACE_SECONDS, 0

    def limit_memory(self, gigabytes: float | None = None) -> None:
        """Raise `MemoryError` once the process has grown by so much, or by half the machine's memory."""
        if sys.platform != "win32":
            machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
            self._most_bytes = _held_bytes() + (machine / 2 if gigabytes is None else gigabytes * 1e9)

    @contextmanager
    def watching(self, owner: FrameType) -> Iterator[None]:
        """A timer's signal also stops long products of integers and blocked reads, so it serves where it can."""
        has_timer = (
            sys.platform != "win32"
            and threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGALRM) is signal.SIG_DFL
        )
        try:
            with self._by_timer(owner) if has_timer else self._by_thread(owner):
                yield
        finally:
            self._draw("")

    @contextmanager
    def _by_timer(self, owner: FrameType) -> Iterator[None]:
        def ring(_: int, frame: FrameType | None) -> None:
            if error := self._look(frame, owner):
                raise error

        signal.signal(signal.SIGALRM, ring)
        signal.setitimer(signal.ITIMER_REAL, self._first_look(), _LOOK_SECONDS)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, signal.SIG_DFL)

    @contextmanager
    def _by_thread(self, owner: FrameType) -> Iterator[None]:
        watched, is_over = threading.get_ident(), threading.Event()

        def watch() -> None:
            pause = self._first_look()
            while not is_over.wait(pause):
                pause = _LOOK_SECONDS
                if (error := self._look(sys._current_frames().get(watched), owner)) and not is_over.is_set():
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(
                        ctypes.c_ulong(watched), ctypes.py_object(error)
                    )

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            is_over.set()
            watcher.join()

    def _first_look(self) -> float:
        if self._shows_progress or self._most_bytes < math.inf:
            return _LOOK_SECONDS
        return min(max(self._due - monotonic(), _LOOK_SECONDS), 3600)

    def _look(self, frame: FrameType | None, owner: FrameType) -> type[BaseException] | None:
        """What to raise in the watched thread, which is at `frame`."""
        now = monotonic()
        if self._shows_progress and now > self.start + _QUIET_SECONDS:
            self._draw(f"{self.so_far}{self.activity}: {now - self.start:.0f} of {self.timeout:g} s")
        is_full = self._most_bytes < math.inf and _held_bytes() > self._most_bytes
        if not (is_full or now > self._due) or self._interruptions >= _INTERRUPTIONS:
            return None
        if not _can_interrupt(frame, owner):
            return None
        self._due, self._most_bytes = max(self._due, now + _GRACE_SECONDS), math.inf
        self._interruptions += 1
        return MemoryError if is_full else Overdue

    def _draw(self, line: str) -> None:
        if line != self._line:
            with suppress(RuntimeError):  # The signal came in the middle of another write.
                print(f"\r\033[K{line}", end="", file=sys.stderr, flush=True)
                self._line = line


def _can_interrupt(frame: FrameType | None, owner: FrameType) -> bool:
    """An import or a compilation is let finish, since half of one would spoil later calls."""
    if frame is None or _module(frame).startswith(_FRAGILE):
        return False
    # Python discards what is raised in a finaliser or in a callback of its collector.
    callbacks = [getattr(callback, "__code__", None) for callback in gc.callbacks]
    while frame is not None and frame is not owner:
        if frame.f_code.co_name in ("_find_and_load", "__del__") or frame.f_code in callbacks:
            return False
        if _module(frame).startswith("numba."):
            return False
        frame = frame.f_back
    return True


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _held_bytes() -> int:
    import resource

    if sys.platform == "linux":
        # There the peak is inherited, so a large parent would lift the limit.
        with open("/proc/self/statm", "rb") as pages:
            return int(pages.read().split()[1]) * resource.getpagesize()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
