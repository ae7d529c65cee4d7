"""Replaying a tree of the rule `bounds`, many nodes at once."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, wait
from typing import Any

import numpy as np

from ..bounds import INTERVALS, Layout, Node, narrow
from ..data import require
from ..logic import Context
from .relaxation import Array, FloatNet, Regions
from .sweeps import Leaves, Sweeper, batches

_TASK_NODES = 500
"""Or fewer for a large net. Tasks stay short, so that the workers finish together."""
_TASK_PRODUCTS, _TASK_SLOPES, _MOST_WAITING = 2**30, 2**21, 256


class _Checks:
    """Checks that nothing else waits for. They run on the executor, if there is one, and a few at a time."""

    def __init__(self, executor: Executor | None, tick: Callable[[], None]) -> None:
        self.executor, self.tick = executor, tick
        self.futures: deque[Future[bool]] = deque()

    def add(self, check: Callable[..., bool], *arguments: Any, is_long: bool) -> None:
        if self.executor and is_long:
            self.finish(_MOST_WAITING)
            self.futures.append(self.executor.submit(check, *arguments))
        else:
            require(check(*arguments, self.tick) is True, "a part of the check was not done")

    def finish(self, left: int = 0) -> None:
        while len(self.futures) > left:
            require(awaited(self.futures.popleft(), self.tick) is True, "a part of the check was not done")


def awaited(future: Future[Any], tick: Callable[[], None]) -> Any:
    """Its result. `wait` alone would miss a task that was cancelled from outside."""
    try:
        while not future.done():
            wait([future], 0.05)
            tick()
        return future.result()
    finally:
        future.cancel()


def replay(layout: Layout, nodes: list[Node], context: Context) -> None:
    """With an executor, the top of a large tree is replayed here, and its small subtrees and its sweeps there."""
    net, checks = FloatNet(layout), _Checks(context.executor, context.tick)
    least = max(min(_TASK_NODES, 2**23 // (net.n_weights + 1)), 1)
    most = min(max(len(nodes) // 16, least), 8 * least) if checks.executor and len(nodes) > 2 * least else 0
    try:
        packet: list[Node] = []
        roots: list[Regions] = []
        for position, region in _descend(net, nodes, [0], net.root(layout.low, layout.high), most, checks):
            packet += nodes[position : position + nodes[position].size]
            roots.append(region)
            if len(packet) >= most:
                checks.add(_replay_forest, net, packet, roots, is_long=True)
                packet, roots = [], []
        if roots:
            checks.add(_replay_forest, net, packet, roots, is_long=False)
        checks.finish()
    finally:
        for future in checks.futures:
            future.cancel()


def _replay_forest(
    net: FloatNet, nodes: list[Node], roots: list[Regions], tick: Callable[[], None] = lambda: None
) -> bool:
    """Replay subtrees that are listed one after another, each from its region."""
    positions = [0]
    for _ in roots[1:]:
        positions.append(positions[-1] + nodes[positions[-1]].size)
    regions = Regions(*map(np.concatenate, zip(*roots, strict=True)))
    return not list(_descend(net, nodes, positions, regions, 0, _Checks(None, tick)))


def _descend(
    net: FloatNet,
    nodes: list[Node],
    positions: list[int],
    regions: Regions,
    most: int,
    checks: _Checks,
) -> Iterator[tuple[int, Regions]]:
    """Replay the subtrees at the positions, but yield instead those of at most `most` nodes."""
    stack = [(np.array(positions), regions)]
    while stack:
        at, regions = stack.pop()
        small = np.array([nodes[position].size <= most for position in at], bool)
        yield from ((at[row], regions.take([row])) for row in np.flatnonzero(small))
        rest = np.flatnonzero(~small)
        for first in range(0, len(rest), net.batch):
            part = rest[first : first + net.batch]
            stack.append(_advance(net, nodes, at[part], regions.take(part), checks))


def _advance(
    net: FloatNet, nodes: list[Node], positions: Array, regions: Regions, checks: _Checks
) -> tuple[Array, Regions]:
    """Replay the nodes at these positions. Returns their children."""
    (tick := checks.tick)()
    batch: list[Node] = [nodes[position] for position in positions.tolist()]
    listed = [(row, combination) for row, node in enumerate(batch) for combination in node.combinations]
    tighten = np.array([node.tighten for node in batch])
    for row, node in enumerate(batch):
        if node.sweeps:
            _sweep(net, node, regions.take(slice(row, row + 1)), checks)
    levels = net.relax(regions, tighten, tick)
    left = regions
    if listed:
        owner, case = np.array([(row, combination.case) for row, combination in listed]).T
        require(len(listed) * (net.starts[-1] + net.rows) <= 2**26, "a node has too many combinations")
        left = net.clip(
            regions, owner, case, *net.combine(levels, owner, *net.spread([c for _, c in listed]))
        )
    parents, children = [], []
    regions.cases[:] = left.cases
    for row in np.flatnonzero(regions.cases.any(1)).tolist():
        node, low, high = batch[row], regions.low[row], regions.high[row]
        for j, side, end in node.ends:
            require(
                left.low[row, j] >= end if side > 0 else left.high[row, j] <= end, "a bound does not follow"
            )
            if j < net.inputs:
                narrow(low, high, [(j, side, end)])
        is_last = node.exact and np.flatnonzero(regions.cases[row]).tolist() == [node.exact.case]
        require(node.split is not None or node.is_branch or is_last, "the bounds leave a case open")
        if node.split is not None:
            parents.append(row)
            first = int(positions[row]) + 1
            children += [first, first + nodes[first].size]
    splits = np.array([batch[row].split for row in parents], int)
    return np.array(children, int), net.halves(regions.take(parents), splits)


def _sweep(net: FloatNet, node: Node, region: Regions, checks: _Checks) -> None:
    """Narrow the region in place. A sweep states its ends, so the next need not wait for its leaves."""
    for sweep in node.sweeps:
        levels = net.relax(region, np.array([INTERVALS]), checks.tick, sweep.depth(net.starts))
        if not (cases := set(np.flatnonzero(region.cases).tolist())):
            return
        sweeper = Sweeper(net, levels, sweep.relus, sweep.rows)
        count = max(1, min(_TASK_PRODUCTS // (net.n_weights + 1), _TASK_SLOPES // (len(sweep.relus) + 1)))
        for leaves, limits in batches(sweep, count):
            checks.add(_check_leaves, sweeper, leaves, limits, is_long=len(sweep.splits) > count)
        region.cases[0, list(cases - sweep.apply(region.low[0], region.high[0], cases, net.cases))] = False


def _check_leaves(
    sweeper: Sweeper, leaves: Leaves, limits: Array, tick: Callable[[], None] = lambda: None
) -> bool:
    require((sweeper.tops(leaves, tick) <= limits).all(), "a leaf of a sweep does not follow")
    return True
