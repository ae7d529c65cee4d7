"""Replaying a tree of the rule `bounds`, many nodes at once."""

from collections.abc import Callable, Iterator
from concurrent.futures import wait

import numpy as np

from ..bounds import Layout, Node
from ..data import require
from ..logic import Context
from .relaxation import Array, FloatNet, Regions

_TASK_NODES = 500
"""Or fewer for a large net. Tasks stay short, so that the workers finish together."""


def replay(layout: Layout, nodes: list[Node], context: Context) -> None:
    """With an executor, the top of a large tree is replayed here and its small subtrees there."""
    net, tick, executor, futures = FloatNet(layout), context.tick, context.executor, []
    least = max(min(_TASK_NODES, 2**23 // (net.n_weights + 1)), 1)
    most = min(max(len(nodes) // 16, least), 8 * least) if executor and len(nodes) > 2 * least else 0
    try:
        packet: list[Node] = []
        roots: list[Regions] = []
        for position, region in _descend(net, nodes, [0], net.root(layout.low, layout.high), most, tick):
            packet += nodes[position : position + nodes[position].size]
            roots.append(region)
            if executor and len(packet) >= most:
                futures.append(executor.submit(_replay_forest, net, packet, roots))
                packet, roots = [], []
        if roots:
            _replay_forest(net, packet, roots, tick)
        for future in futures:
            while not future.done():  # `wait` alone would miss a task that was cancelled from outside.
                wait([future], 0.05)
                tick()
            require(future.result() is True, "a part of the check was not done")
    finally:
        for future in futures:
            future.cancel()


def _replay_forest(
    net: FloatNet, nodes: list[Node], roots: list[Regions], tick: Callable[[], None] = lambda: None
) -> bool:
    """Replay subtrees that are listed one after another, each from its region."""
    positions = [0]
    for _ in roots[1:]:
        positions.append(positions[-1] + nodes[positions[-1]].size)
    regions = Regions(*map(np.concatenate, zip(*roots, strict=True)))
    return not list(_descend(net, nodes, positions, regions, 0, tick))


def _descend(
    net: FloatNet,
    nodes: list[Node],
    positions: list[int],
    regions: Regions,
    most: int,
    tick: Callable[[], None],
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
            stack.append(_advance(net, nodes, at[part], regions.take(part), tick))


def _advance(
    net: FloatNet, nodes: list[Node], positions: Array, regions: Regions, tick: Callable[[], None]
) -> tuple[Array, Regions]:
    """Replay the nodes at these positions. Returns their children."""
    tick()
    batch: list[Node] = [nodes[position] for position in positions.tolist()]
    listed = [(row, combination) for row, node in enumerate(batch) for combination in node.combinations]
    tighten = np.array([node.tighten for node in batch])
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
                low[j], high[j] = (max(low[j], end), high[j]) if side > 0 else (low[j], min(high[j], end))
        is_last = node.exact and np.flatnonzero(regions.cases[row]).tolist() == [node.exact.case]
        require(node.split is not None or node.is_branch or is_last, "the bounds leave a case open")
        if node.split is not None:
            parents.append(row)
            first = int(positions[row]) + 1
            children += [first, first + nodes[first].size]
    splits = np.array([batch[row].split for row in parents], int)
    return np.array(children, int), net.halves(regions.take(parents), splits)
