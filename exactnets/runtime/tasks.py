"""Tasks on any executor: each keeps its caller's time limit, and uses one BLAS thread."""

import sys
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from contextvars import Context
from functools import cache
from typing import Any, TypeVar

from exactnets import checker
from exactnets.runtime.budget import Budget, Undecided, running

T = TypeVar("T")

_lock, _limits = threading.Lock(), ExitStack()
_holders: list[None] = []


class Timed(Executor):
    """Another executor, whose tasks stop when the budget's time is up."""

    def __init__(self, executor: Executor, budget: Budget) -> None:
        self.executor, self.budget = executor, budget

    def submit(self, function: Callable[..., T], /, *arguments: Any, **options: Any) -> Future[T]:
        return self.executor.submit(_run, max(self.budget.left, 1e-3), function, *arguments, **options)


def read_executor(executor: object) -> Executor | None:
    if executor is not None and not isinstance(executor, Executor):
        raise TypeError("executor= takes a concurrent.futures.Executor; for Dask, pass client.get_executor()")
    return executor


def _run(seconds: float, function: Callable[..., T], /, *arguments: Any, **options: Any) -> T:
    def task() -> T:
        with Budget(seconds, quiet=True), one_blas_thread():
            return function(*arguments, **options)

    # A forked worker still has the clock of the call that started it.
    return Context().run(task)


def result_of(future: Future[T], budget: Budget) -> T:
    """`wait` alone would not return for a task that was cancelled from outside."""
    while not future.done():
        wait([future], 0.05)
        budget.keep_time()
    return future.result()


def results_of(
    tasks: Sequence[Callable[..., T]], executor: Executor | None, budget: Budget
) -> Generator[T, None, None]:
    """In their order. A task that runs here does so when its result is due, with a function that keeps the time."""
    if executor is None or len(tasks) < 2:
        yield from (task(budget.keep_time) for task in tasks)
        return
    futures = [executor.submit(task) for task in tasks]
    try:
        yield from (result_of(future, budget) for future in futures)
    finally:
        for future in futures:
            future.cancel()


def stoppable(function: Callable[..., T], *arguments: Any, is_long: bool) -> T:
    """Nothing interrupts FLINT, so under a time limit a long call is made in a process that can be killed."""
    if is_long and (budget := running.get()) and sys.platform == "linux":
        from exactnets.runtime.workers import Workers, can_have_workers

        if can_have_workers():
            try:
                with Workers(1) as worker:
                    return result_of(worker.submit(function, *arguments), budget)
            except BrokenExecutor as error:
                raise Undecided(str(error)) from None
    return function(*arguments)


def checked(certificate: Any, **options: Any) -> Any:
    """`checker.check`. BLAS's own threads would slow its rules in floats, several times over on a busy machine."""
    has_floats = False
    with suppress(checker.Rejected), checker.rejecting_malformed():  # The check itself says what is wrong.
        has_floats = not {"bounds", "slopes"}.isdisjoint(checker.extensions_used(certificate))
    with one_blas_thread() if has_floats and not options.get("reference") else nullcontext():
        return checker.check(certificate, **options)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The matrices are small, and sums must not depend on the number of cores. Blocks may end in any order."""
    with _lock:
        if not _holders:
            _limits.enter_context(_blas().limit(limits=1, user_api="blas"))
        _holders.append(None)
    try:
        yield
    finally:
        with _lock:
            _holders.pop()
            if not _holders:
                _limits.close()


@cache
def _blas() -> Any:
    import numpy  # noqa: F401  Only a loaded BLAS can be limited.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
