"""Lean files for one certificate or for many, within a time limit."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from time import monotonic
from typing import Any, NamedTuple, TypeVar

from exactnets import checker
from exactnets.lean.document import lean_file
from exactnets.lean.running import Lean, Outcome
from exactnets.lean.statement import NotExported
from exactnets.prover.elaboration import upgraded
from exactnets.runtime.budget import Budget, OutOfTime
from exactnets.runtime.workers import core_count, local_workers

T = TypeVar("T")


class Export(NamedTuple):
    """A file's content, which is empty if there is none, and what became of it."""

    content: bytes
    outcome: Outcome


def written(certificate: Any, budget: Budget) -> str:
    """The file of a certificate, of any version, that the checker has accepted."""
    budget.activity = "writing the Lean file"
    certificate = upgraded(certificate, budget.tick)
    try:
        return lean_file(certificate, budget.tick)
    except checker.Rejected as error:
        raise NotExported(f"the proof cannot be written out for Lean: {error}") from error
    except (LookupError, TypeError, AttributeError, AssertionError, RecursionError) as error:
        # The checker does not look into parts that never run, so these may be ill-formed.
        raise NotExported(f"writing the Lean file failed ({type(error).__name__}: {error})") from error


def to_lean(certificate: Any, timeout: float) -> str:
    """Raises `Rejected` if the proof fails, and `NotExported` if a part of it has no counterpart."""
    with Budget(timeout) as budget:
        budget.activity = "checking the proof"
        checker.check(certificate, tick=budget.tick)
        return written(certificate, budget)


def replayed(certificate: Any, lean: Lean, budget: Budget) -> Outcome:
    """What Lean makes of the file of an accepted certificate. The file is not kept."""
    try:
        text = written(certificate, budget)
    except NotExported as error:
        return Outcome("refused", str(error))
    with TemporaryDirectory() as folder:
        (path := Path(folder, "Claim.lean")).write_bytes(text.encode())
        budget.activity = "running Lean"
        return lean.run(path, budget.keep_time)


def export_all(certificates: Mapping[str, Any], timeout: float) -> dict[str, Export]:
    """On all cores, with that many seconds for each."""
    with local_workers() as workers:
        tasks: list[Callable[[], Export]] = [
            workers.submit(_export, own, timeout).result if workers else partial(_export, own, timeout)
            for own in certificates.values()
        ]
        exports = _counted(map(_surviving, tasks), "writing Lean files", len(tasks))
        return dict(zip(certificates, exports, strict=True))


def _export(certificate: Any, timeout: float) -> Export:
    budget = Budget(timeout, quiet=True)
    budget.clock.limit_memory()
    try:
        with budget:
            return Export(written(certificate, budget).encode(), Outcome("written", seconds=budget.elapsed))
    except NotExported as error:
        return Export(b"", Outcome("refused", str(error)))
    except OutOfTime as error:
        return Export(b"", Outcome("undecided", str(error)))
    except MemoryError:
        return Export(b"", Outcome("undecided", "memory ran out while writing the Lean file"))


def _surviving(task: Callable[[], Export]) -> Export:
    try:
        return task()
    except BrokenExecutor as error:
        return Export(b"", Outcome("undecided", str(error)))


def run_all(lean: Lean, paths: Sequence[Path], timeout: float) -> list[Outcome]:
    """On all cores, with that many seconds for each. Threads start Lean, as a killed worker would not end it."""
    is_over = Event()

    def run(path: Path) -> Outcome:
        end = monotonic() + timeout

        def tick() -> None:
            if is_over.is_set() or monotonic() > end:
                raise OutOfTime

        try:
            return lean.run(path, tick)
        except OutOfTime:
            return Outcome(
                "undecided", f"the time limit of {timeout:g} s ran out while running Lean", timeout
            )

    threads = ThreadPoolExecutor(core_count())
    try:
        return list(_counted(threads.map(run, paths), "running Lean", len(paths)))
    finally:
        is_over.set()
        threads.shutdown(cancel_futures=True)


def _counted(results: Iterable[T], activity: str, total: int) -> Iterator[T]:
    def draw(line: str) -> None:
        if sys.stderr.isatty():
            print(f"\r\033[K{line}", end="", file=sys.stderr, flush=True)

    try:
        draw(f"{activity}: 0 of {total}")
        for done, result in enumerate(results, 1):
            draw(f"{activity}: {done} of {total}")
            yield result
    finally:
        draw("")
