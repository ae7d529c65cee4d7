"""The tree of the rule `bounds`, and the choices that both of its arithmetics make alike.

A node stands for a region: bounds on every input and on every ReLU's argument, and the cases still open.
The invariant is that each point which meets the facts lies in the region of some node yet to be replayed,
and meets one of its open cases. `integers.py` states the steps and why they keep it.
"""

from typing import Any, NamedTuple

from ..data import pick, require
from .layout import HUGE, Layout

INTERVALS = 2

# These steer and cannot affect soundness. Each choice is continuous, or jumps at a number that exact
# ties avoid, so that rounding does not lead the two arithmetics apart.
RAMP = 8.0
"""A ReLU's lower slope goes from 0 to 1 while the slope of its chord crosses 1/2 +- 1/(2 RAMP)."""
UNSTABLE = 1e-7
"""A ReLU's bounds are worth substituting for if its chord's slope is further than this from 0 and 1."""


class Combination(NamedTuple):
    """A multiplier for each row of a case, and chosen coefficients for the arguments of some ReLUs."""

    case: int
    multipliers: list[float]
    relus: list[int]
    coefficients: list[float]


class Exact(NamedTuple):
    """A combination in exact numbers, as text. A coefficient of None is that of the ReLU itself. See `exact.py`."""

    case: int
    multipliers: list[str]
    relus: list[int]
    coefficients: list[str | None]


class Node(NamedTuple):
    tighten: int
    """0 to keep the parent's bounds, 1 to narrow them, or INTERVALS to narrow them without substitution."""
    combinations: list[Combination]
    ends: list[tuple[int, int, float]]
    """Bounds side * (value - end) >= 0 that must follow. Those of inputs narrow the box."""
    split: int | None
    """A value, or the number of values plus a case to set apart. The lower half, or that case, is the next node."""
    is_branch: bool
    """Whether it is a leaf that becomes a branch of the proof, with the ends as new facts."""
    size: int
    """The number of nodes in the subtree."""
    exact: Exact | None = None
    """What closes the one case that this leaf may leave open."""


def read_tree(data: list[Any], layout: Layout) -> list[Node]:
    """From a depth-first list of [action, tighten, ends, combination, ...]."""
    nodes: list[Node] = []
    sizes: list[int] = []
    for action, tighten, stated, *listed in reversed(data):
        layout.tick()
        split, size = None, 1
        if action not in (None, "branch") and not isinstance(action, list):
            pick(range(len(layout.polys) + len(layout.cases)), action)
            require(len(sizes) >= 2, "a split lacks a half")
            split, size = action, 1 + sizes.pop() + sizes.pop()
        sizes.append(size)
        ends = [(index, side, _number(end)) for index, side, end in stated]
        for index, side, _ in ends:
            pick(layout.polys, index)
            require(type(side) is int and abs(side) == 1, "a side is 1 or -1")
        combinations = [_combination(layout, *fields) for fields in listed]
        nodes.append(Node(pick(range(3), tighten), combinations, ends, split, action == "branch", size))
    require(len(sizes) == 1, "the nodes do not form one tree")
    for index, (action, *_) in enumerate(reversed(data)):
        if isinstance(action, list):
            pick(layout.cases, action[0])
            nodes[index] = nodes[index]._replace(exact=Exact(*action))
    require(nodes[-1].tighten, "the root must work out its bounds")
    return nodes[::-1]


def _combination(
    layout: Layout, case: Any, multipliers: Any, relus: Any = (), chosen: Any = ()
) -> Combination:
    result = Combination(case, list(map(_number, multipliers)), list(relus), list(map(_number, chosen)))
    require(len(result.multipliers) == len(pick(layout.cases, case)), "each row needs one multiplier")
    require(min(result.multipliers, default=0) >= 0, "an inequality cannot have a negative multiplier")
    require(len(result.relus) == len(result.coefficients), "each listed ReLU needs one coefficient")
    first, last = layout.starts[1], layout.starts[-1]
    require(all(type(j) is int and first <= j < last for j in result.relus), "a listed value is not a ReLU")
    return result


def _number(value: Any) -> float:
    require(type(value) in (int, float) and abs(value) <= HUGE, "a tree holds plain numbers up to 2^100")
    return float(value)
