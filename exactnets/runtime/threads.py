"""One BLAS thread for each task: the matrices are small, and the other cores have tasks of their own."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from typing import Any


@contextmanager
def one_thread_each(executor: Executor | None, *, needed: bool = True) -> Iterator[Executor | None]:
    """Holds this process to one thread, and gives an executor that does the same for its tasks."""
    if not needed:
        yield executor
        return
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):
        yield executor and _Limited(executor)


class _Limited(Executor):
    def __init__(self, executor: Executor) -> None:
        self.executor = executor

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Future[Any]:
        return self.executor.submit(_run, function, *arguments, **options)


def _run(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    with one_thread_each(None):
        return function(*arguments, **options)
