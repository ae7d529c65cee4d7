"""The extension `bounds`: linear facts about nets on a box, ruled out by branch and bound."""

from .exact import ExactLeaves
from .layout import HUGE, MAX_ENTRIES, Held, Layout, Map, is_end
from .rule import bounds
from .sweeps import FREE, MAX_SLOPES, OFF, ON, WHOLE_SLOPE, End, Sweep, narrow
from .trees import INTERVALS, RAMP, UNSTABLE, Combination, Exact, Node, read_tree

__all__ = [
    "FREE", "HUGE", "INTERVALS", "MAX_ENTRIES", "MAX_SLOPES", "OFF", "ON", "RAMP", "UNSTABLE", "WHOLE_SLOPE",
    "Combination", "End", "Exact", "ExactLeaves", "Held", "Layout", "Map", "Node", "Sweep", "bounds", "is_end",
    "narrow", "read_tree",
]  # fmt: skip
