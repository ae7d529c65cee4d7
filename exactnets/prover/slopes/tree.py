"""A tree of splits, grown where its bound is worst. It can be listed whenever the search is stopped."""

import heapq
import math
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

from exactnets.checker.doubles import Array, FloatNet, batch_size
from exactnets.checker.slopes import Cuts, Ends, halves
from exactnets.runtime.budget import SECOND, Budget
from exactnets.runtime.tasks import Timed, results_of

_PACKET, _MOST_PACKETS, _WORK_FOR_ANOTHER = 128, 64, SECOND / 2


class Node(NamedTuple):
    bound: float
    leaf: list[Any]
    """What shows the bound, in a certificate."""
    split: int | None = None
    is_narrow: bool = False
    """Whether floats cannot tell that it has an inside, as where many kinks meet."""


class Verdict(NamedTuple):
    nodes: list[Node]
    value: float
    point: Array | None
    """The best point that was met, which has that value."""
    work: float


Judge = Callable[..., Verdict]
"""Takes the cuts of some nodes, the bound that is enough, and perhaps a `tick`. It is pure, so it may run anywhere."""


class Tree:
    """The root has the path 1, and the children of p are 2 p and 2 p + 1."""

    def __init__(
        self, net: FloatNet, box: Ends, root: Node, budget: Budget, executor: Executor | None
    ) -> None:
        self.box, self.budget, self.executor = box, budget, executor and Timed(executor, budget)
        self.nodes, self.work, self.packet = {1: root}, 0.0, min(_PACKET, batch_size(net))
        self.heap: list[tuple[float, int, Cuts]] = [(-root.bound, 1, {})]

    def worst(self, limit: float) -> Iterator[tuple[int, Cuts]]:
        """Take out a round of nodes whose bounds pass the limit. Its size depends on work alone."""
        packets = min(1 + int(self.work / _WORK_FOR_ANOTHER), _MOST_PACKETS)
        for _ in range(min(max(packets * self.packet // 2, 1), 1 + len(self.nodes) // 6)):
            if not self.is_within(limit):
                yield heapq.heappop(self.heap)[1:]

    def is_within(self, limit: float) -> bool:
        """Of the nodes that have not been taken out."""
        return not self.heap or -self.heap[0][0] <= limit

    def grow(self, judge: Judge, parents: list[tuple[int, Cuts]], limit: float) -> Iterator[Verdict]:
        children = [
            (2 * path + side, half)
            for path, cuts in parents
            for side, half in enumerate(halves(*self.box, cuts, self.nodes[path].split or 0))
        ]
        packets = [children[first : first + self.packet] for first in range(0, len(children), self.packet)]
        tasks = [partial(judge, [cuts for _, cuts in packet], limit) for packet in packets]
        with closing(results_of(tasks, self.executor, self.budget)) as verdicts:
            for packet, verdict in zip(packets, verdicts, strict=True):
                for (path, cuts), node in zip(packet, verdict.nodes, strict=True):
                    self.nodes[path] = node
                    if node.bound > limit:
                        heapq.heappush(self.heap, (-node.bound, path, cuts))
                self.work += verdict.work
                yield verdict
                self.budget.tick(verdict.work)

    def bound(self) -> float:
        """The least that some listing shows. A node's own bound may be better than those of its children."""
        best: dict[int, float] = {}
        for path in sorted(self.nodes, reverse=True):
            below = max(best.pop(2 * path, math.inf), best.pop(2 * path + 1, math.inf))
            best[path] = min(self.nodes[path].bound, below)
        return best[1]

    def listing(self, limit: float) -> tuple[Any, ...]:
        """Depth first, down to the nodes whose bounds are within the limit."""
        listed, stack = [], [1]
        while stack:
            node = self.nodes[path := stack.pop()]
            is_leaf = node.bound <= limit or 2 * path + 1 not in self.nodes
            listed.append(node.leaf if is_leaf else node.split)
            stack += [] if is_leaf else [2 * path + 1, 2 * path]
        return tuple(listed)
