"""The extension `cells`: facts in few variables, decided on each linear region in integers."""

from .cones import Cone, Vector, blend, dot
from .curves import (
    MAX_BERNSTEIN_TERMS,
    Curve,
    across_lines,
    as_matrix,
    closes,
    compose,
    is_void,
    on_segment,
    stays_above,
)
from .quadratics import low_point, stationary_points
from .rule import cells, read_plane
from .walk import Cell, Walk

__all__ = [
    "Cell", "Cone", "Curve", "Vector", "Walk", "across_lines", "as_matrix", "blend", "cells", "closes", "dot",
    "is_void", "low_point", "on_segment", "stationary_points", "stays_above", "MAX_BERNSTEIN_TERMS", "compose",
    "read_plane",
]  # fmt: skip
