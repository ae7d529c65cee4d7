"""The tree of the rule `bounds`, and the choices that both of its arithmetics make alike.

A node stands for a region: bounds on every input and on every ReLU's argument, and the cases still open.
The invariant is that each point which meets the facts lies in the region of some node yet to be replayed,
and meets one of its open cases. `integers.py` states the steps and why they keep it.
"""

from typing import Any, NamedTuple

from ..data import pick, require
from .layout import Layout
from .sweeps import MAX_SLOPES, End, Sweep, read_ends, read_number, read_sweep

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
    sweeps: list[Sweep]
    combinations: list[Combination]
    ends: list[End]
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
    """From a depth-first list of [action, tighten, ends, sweep or combination, ...]."""
    nodes: list[Node] = []
    sizes: list[int] = []
    room = MAX_SLOPES
    for action, tighten, stated, *listed in reversed(data):
        layout.tick()
        split, size = None, 1
        if action not in (None, "branch") and not isinstance(action, list):
            pick(range(len(layout.polys) + len(layout.cases)), action)
            require(len(sizes) >= 2, "a split lacks a half")
            split, size = action, 1 + sizes.pop() + sizes.pop()
        sizes.append(size)
        sweeps, combinations = [], []
        for fields in listed:
            if isinstance(fields, dict):
                sweeps.append(read_sweep(fields, layout, room))
                room -= len(sweeps[-1].slopes)
            else:
                combinations.append(_combination(layout, *fields))
        ends = read_ends(stated, layout)
        nodes.append(
            Node(pick(range(3), tighten), sweeps, combinations, ends, split, action == "branch", size)
        )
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
    result = Combination(
        case, list(map(read_number, multipliers)), list(relus), list(map(read_number, chosen))
    )
    require(len(result.multipliers) == len(pick(layout.cases, case)), "each row needs one multiplier")
    require(min(result.multipliers, default=0) >= 0, "an inequality cannot have a negative multiplier")
    require(len(result.relus) == len(result.coefficients), "each listed ReLU needs one coefficient")
    first, last = layout.starts[1], layout.starts[-1]
    require(all(type(j) is int and first <= j < last for j in result.relus), "a listed value is not a ReLU")
    return result
