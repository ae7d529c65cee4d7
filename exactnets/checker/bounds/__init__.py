"""The extension `bounds`: linear facts about nets on a box, ruled out by branch and bound."""

from .exact import ExactLeaves
from .layout import HUGE, MAX_ENTRIES, Held, Layout, Map, is_end
from .rule import bounds
from .trees import INTERVALS, RAMP, UNSTABLE, Combination, Exact, Node, read_tree

__all__ = [
    "Exact", "ExactLeaves",
    "HUGE", "INTERVALS", "MAX_ENTRIES", "RAMP", "UNSTABLE", "Combination", "Held", "Layout", "Map", "Node",
    "bounds", "is_end", "read_tree",
]  # fmt: skip
