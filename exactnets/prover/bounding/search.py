"""One tree, grown by tasks here or on an executor."""

import math
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from time import monotonic
from typing import Any

from exactnets.checker.doubles import FloatNet, Regions
from exactnets.prover.bounding.frontier import Growth, Open
from exactnets.prover.bounding.tasks import grow, grow_within
from exactnets.runtime.budget import Budget

_ALONE_SECONDS = 0.1
"""Most searches end sooner than workers could start."""
_PACKET, _FRONTIER_BYTES, _MAX_TASKS = 512, 2**27, 1024


class Search:
    def __init__(self, net: FloatNet, root: Regions, tie: float, *, on_relus: bool) -> None:
        self.net, self.tie = net, tie
        self.nodes: dict[int, list[Any]] = {}
        self.frontier = [Open(0.0, 1, root, on_relus)]
        self.spent = 0.0
        self._crowded = _FRONTIER_BYTES // sum(array.nbytes for array in root)
        self.running: set[Future[Growth]] = set()
        self._tasks, self._busy = 3, 0.0

    @property
    def is_finished(self) -> bool:
        return not self.frontier and not self.running

    def advance(
        self, seconds: float, budget: Budget, executor: Executor | None, take: Callable[[Growth], None]
    ) -> None:
        """Go on for about that long, or to the end. `take` sees what each task found. Tasks may be left running."""
        start, before = monotonic(), self.spent
        while not self.is_finished and self.spent < before + seconds:
            budget.tick()
            length = min(max(self.spent / 6, 0.1), 1.0)
            if executor is None or self.spent < _ALONE_SECONDS:
                done = [grow(self.net, self._packet(1), length, self.tie, budget.tick)]
            else:
                # Short tasks feed the idle workers sooner.
                length = length if len(self.frontier) + len(self.running) >= self._tasks else 0.05
                while self.frontier and len(self.running) < self._tasks:
                    packet = self._packet(self._tasks - len(self.running) + 1)
                    self.running.add(
                        executor.submit(grow_within, budget.left, self.net, packet, length, self.tie)
                    )
                finished, self.running = wait(self.running, 0.05, FIRST_COMPLETED)
                done = [future.result() for future in finished]
            self.spent = before + monotonic() - start
            for growth in done:
                self.nodes |= growth.nodes
                self.frontier += growth.left
                take(growth)
                # An executor need not tell its size, so keep it a little more than busy.
                self._busy += growth.seconds
                self._tasks = max(self._tasks, min(math.ceil(1.5 * self._busy / self.spent), _MAX_TASKS))

    def cancel(self) -> None:
        for future in self.running:
            future.cancel()

    def _packet(self, shares: int) -> list[Open]:
        """One of several like shares of the best nodes, or of the deepest if the frontier must shrink."""
        if len(self.frontier) > self._crowded:
            self.frontier.sort(key=lambda node: -node.path)
        else:
            self.frontier.sort()
        share = slice(0, shares * _PACKET, shares)
        packet = self.frontier[share]
        del self.frontier[share]
        return packet

    def listing(self) -> list[int]:
        """The paths of the finished tree, depth first."""
        paths, stack = [], [1]
        while stack:
            paths.append(path := stack.pop())
            if isinstance(self.nodes[path][0], int):
                stack += [2 * path + 1, 2 * path]
        return paths
