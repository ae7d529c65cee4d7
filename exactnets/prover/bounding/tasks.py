"""The tasks of the search. They are pure, so they may run anywhere."""

import heapq
from collections.abc import Callable

import numpy as np

from exactnets.checker.doubles import Array, FloatNet
from exactnets.prover.bounding import attack
from exactnets.prover.bounding.frontier import Growth, Open
from exactnets.prover.bounding.halving import halve
from exactnets.prover.bounding.passes import forward

_BATCH, _CLIMBERS = 128, 32


def grow(
    net: FloatNet, tie: float, nodes: list[Open], work: float, tick: Callable[[], None] = lambda: None
) -> Growth:
    """Grow the tree below the nodes for about that much work, those with the best margins first.

    Points within `tie` of meeting the facts are reported.
    """
    growth, heap = Growth(), sorted(nodes)
    low = np.min([node.region.low[0, : net.inputs] for node in nodes], 0)
    high = np.max([node.region.high[0, : net.inputs] for node in nodes], 0)
    points, margins = np.zeros((0, net.inputs)), np.zeros(0)
    while heap and not (growth.nodes and (growth.work >= work or margins.max(initial=0) > tie)):
        tick()
        batch = [heapq.heappop(heap)]
        if batch[0].on_relus:
            # Numba takes a while to load, and many searches never need it.
            from exactnets.prover.bounding.signs import split_signs

            found = split_signs(net, batch[0], growth, work, tick)
        else:
            while heap and not heap[0].on_relus and len(batch) < min(_BATCH, net.batch):
                batch.append(heapq.heappop(heap))
            found = halve(net, batch, growth, tick)
        while growth.left:
            heapq.heappush(heap, growth.left.pop())
        points, margins = _best(np.r_[points, found[0]], np.r_[margins, found[1]])
    if len(points) and (heap or margins[0] >= -tie):
        cases = attack.by_case(net, forward(net, points)[-1]).argmax(1)
        points, margins = _best(*attack.climb(net, points, cases, low, high, 20, tick))
    growth.left, growth.points = heap, list(points[margins >= -tie][:2])
    return growth


def hunt(
    net: FloatNet,
    low: list[float],
    high: list[float],
    seed: int,
    effort: int,
    tie: float,
    tick: Callable[[], None] = lambda: None,
) -> Growth:
    """An attack on the whole box."""
    point, margin = attack.attack(net, low, high, seed, effort, tick)
    return Growth(points=[point] if margin >= -tie else [], work=hunting_work(net, effort))


def hunting_work(net: FloatNet, effort: int) -> float:
    return float(24 * effort * (40 + 20 * effort) * (net.n_weights / 10_000 + net.starts[-1] / 200))


def _best(points: Array, margins: Array) -> tuple[Array, Array]:
    order = np.argsort(-margins, kind="stable")[:_CLIMBERS]
    return points[order], margins[order]
