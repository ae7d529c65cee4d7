"""The tasks that grow the trees of sweeps. They are pure, so they may run anywhere."""

import heapq
from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from exactnets.checker.doubles import Array
from exactnets.prover.bounding.frontier import Growth, listing
from exactnets.prover.bounding.lanes import LANES
from exactnets.prover.bounding.leaves import Grower, Leaf, written
from exactnets.prover.bounding.reduced import Problem

_BATCH, _CORNERS, _ROOT_STEPS = 2 * LANES, 4, 24
TRIED_TO_CLOSE, _TRIED_TO_BOUND = 10, 3


class Tree(NamedTuple):
    """It shows that sign * (the target slot's argument) <= top."""

    target: int
    sign: int
    top: float
    splits: list[int]
    leaves: list[Any]


def flattened(nodes: dict[int, list[Any]]) -> tuple[list[int], list[Any]]:
    """The splits and the leaves of a tree, from its nodes by path: [slot], or [None, leaf]."""
    listed = [nodes[path] for path in listing(nodes)]
    return [-1 if node[0] is None else node[0] for node in listed], [n[1] for n in listed if n[0] is None]


def close(
    problem: Problem, order: str, leaves: list[Leaf], work: float, tick: Callable[[], None] = lambda: None
) -> Growth:
    """Split the "highest" or the "deepest" leaves for about that much work. Its points are corners, by their sides.

    A leaf that no split would help stays among the nodes, as ["stuck"].
    """
    growth, grower = Growth(left=list(leaves)), Grower(problem, TRIED_TO_CLOSE, tick)
    stuck: list[Leaf] = []
    while (left := growth.left) and (grower.work < work or not growth.nodes):
        left.sort(key=attrgetter("path") if order == "deepest" else lambda leaf: -leaf.rank)
        batch, growth.left = left[-_BATCH:], left[:-_BATCH]
        if stuck := [leaf for leaf in batch if leaf.candidates[0] < 0]:
            growth.nodes |= {leaf.path: ["stuck"] for leaf in batch}
            break
        slots, children = grower.split(batch)
        growth.nodes |= {leaf.path: [slot] for leaf, slot in zip(batch, slots, strict=True)}
        closed = [child for child in children if child.is_closed]
        growth.nodes |= {
            leaf.path: [None, own] for leaf, own in zip(closed, written(problem, closed), strict=True)
        }
        growth.left += [child for child in children if not child.is_closed]
    if worst := heapq.nsmallest(_CORNERS, stuck or growth.left):
        growth.points = list(grower.corners(worst))
    growth.work = grower.work
    return growth


def bound(
    problem: Problem, slots: Array, splits: int, tick: Callable[[], None] = lambda: None
) -> tuple[list[Tree], float]:
    """Trees for both sides of these ReLUs, with about so many splits each; and the work done.

    Once one side shows the sign, the other is dropped.
    """
    grower, count = Grower(problem, _TRIED_TO_BOUND, tick), len(slots)
    roots = grower.roots(np.r_[slots, slots], np.repeat([1, -1], count), np.array(True), _ROOT_STEPS)
    heaps, done = [[root] for root in roots], 0
    nodes: list[dict[int, list[Any]]] = [{} for _ in roots]

    def is_wanted(tree: int) -> bool:
        return heaps[tree][0].is_closed or not heaps[tree - count][0].is_closed

    while done < splits:
        trees = [t for t, heap in enumerate(heaps) if is_wanted(t) and _can_gain(heap[0])]
        if not trees:
            break
        each, batch = min(1 + done // 6, splits - done), []
        for tree in trees:
            for _ in range(each):
                if heaps[tree] and _can_gain(heaps[tree][0]):
                    batch.append((tree, heapq.heappop(heaps[tree])))
        chosen, children = grower.split([leaf for _, leaf in batch])
        for index, ((tree, leaf), slot) in enumerate(zip(batch, chosen, strict=True)):
            nodes[tree][leaf.path] = [slot]
            for child in children[2 * index : 2 * index + 2]:
                heapq.heappush(heaps[tree], child)
        done += each
    found = []
    for tree in filter(is_wanted, range(len(roots))):
        worst, leaves = heaps[tree][0], heaps[tree]
        nodes[tree] |= {
            leaf.path: [None, own] for leaf, own in zip(leaves, written(problem, leaves), strict=True)
        }
        top = -worst.rank * float(problem.scales[worst.target])
        found.append(Tree(worst.target, worst.sign, top, *flattened(nodes[tree])))
    return found, grower.work + 40 * len(roots)


def _can_gain(leaf: Leaf) -> bool:
    return not leaf.is_closed and leaf.candidates[0] >= 0
