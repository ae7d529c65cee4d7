"""One tree, grown by tasks here or on an executor.

Which tasks there are depends on counts of work alone, and their results are taken in order. So the tree is the
same on any number of workers.
"""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial
from typing import Any

from exactnets.prover.bounding.frontier import Growth
from exactnets.runtime.budget import SECOND, Budget
from exactnets.runtime.tasks import result_of

_ALONE = SECOND / 5
"""Most searches end sooner than workers could start."""
_SHORT_TASK, _LONG_TASK = SECOND / 10, SECOND
_FIRST_TASKS, _WORK_FOR_ANOTHER, _MAX_TASKS = 4, 8 * SECOND, 1024
"""The number of tasks under way grows with the search, so that a long one can fill a large machine."""
_PACKET, _FRONTIER_BYTES = 512, 2**27


class Search:
    def __init__(
        self, grow: Callable[..., Growth], root: Any, size: int, drain: Callable[..., Growth] | None = None
    ) -> None:
        """`grow` takes open nodes, an amount of work and perhaps a tick. A node takes about `size` bytes.

        `drain` stands in for it while the frontier must shrink.
        """
        self.grow, self.drain = grow, drain or grow
        self.nodes: dict[int, list[Any]] = {}
        self.frontier = [root]
        self.work = 0.0
        self._crowded = _FRONTIER_BYTES // size
        self._running: deque[Future[Growth] | Callable[..., Growth]] = deque()

    @property
    def is_finished(self) -> bool:
        return not self.frontier and not self._running

    def advance(
        self, work: float, budget: Budget, executor: Executor | None, take: Callable[[Growth], None]
    ) -> None:
        """Do about that much work, or finish. `take` sees what each task found. Tasks may be left running."""
        until = self.work + work
        while not self.is_finished and self.work < until:
            self._hand_out(executor)
            task = self._running[0]
            growth = result_of(task, budget) if isinstance(task, Future) else task(budget.keep_time)
            self._running.popleft()
            self.nodes |= growth.nodes
            self.frontier += growth.left
            self.work += growth.work
            take(growth)
            budget.tick(growth.work)

    def _hand_out(self, executor: Executor | None) -> None:
        is_alone = self.work < _ALONE
        wanted = 1 if is_alone else min(_FIRST_TASKS + int(self.work / _WORK_FOR_ANOTHER), _MAX_TASKS)
        # Short tasks feed idle workers sooner.
        is_starved = len(self.frontier) + len(self._running) < wanted
        length = _SHORT_TASK if is_starved else min(max(self.work / 12, _SHORT_TASK), _LONG_TASK)
        while self.frontier and len(self._running) < wanted:
            task = self.drain if len(self.frontier) > self._crowded else self.grow
            self.add(executor, task, self._packet(wanted - len(self._running)), length)

    def add(self, executor: Executor | None, task: Callable[..., Growth], *arguments: Any) -> None:
        """Without an executor, the task runs when its result is due."""
        if executor is None or self.work < _ALONE:
            self._running.append(partial(task, *arguments))
        else:
            self._running.append(executor.submit(task, *arguments))

    def cancel(self) -> None:
        for task in self._running:
            if isinstance(task, Future):
                task.cancel()

    def _packet(self, shares: int) -> list[Any]:
        """One of several like shares of the best nodes, or of the deepest if the frontier must shrink."""
        if len(self.frontier) > self._crowded:
            self.frontier.sort(key=lambda node: -node.path)
        else:
            self.frontier.sort()
        share = slice(0, shares * _PACKET, shares)
        packet = self.frontier[share]
        del self.frontier[share]
        return packet
