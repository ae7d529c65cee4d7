"""The rule `cells`. Halving a cell along any plane leaves none of its points out, so the cuts need no check."""

from collections.abc import Sequence
from typing import Any

from ..data import pick, read_ratio, require
from ..logic import Branches, Refutation
from .cones import Cone, Vector
from .curves import Curve, closes, flattened
from .walk import Walk


def cells(refutation: Refutation, facts: list[int], axes: list[int], trees: list[list[Any]]) -> Branches:
    """No cell holds a point that meets the facts: each closes as it is, or once it is cut as some tree says."""
    listed = [pick(refutation.facts, index) for index in facts]
    walk = Walk(refutation.atoms, listed, refutation.tick, [refutation.atom(term) for term in axes])
    cuts = [[None if cut is None else read_plane(cut, len(axes)) for cut in tree] for tree in trees]
    turn = 0

    def is_closed(cone: Cone, curves: Sequence[Curve]) -> bool:
        nonlocal turn
        if closes(cone, curves, walk.tick):
            return True
        # The tree after the last one used is tried first. Any order gives the same verdict.
        order = ((turn + step) % len(cuts) for step in range(len(cuts)))
        turn = 1 + next((k for k in order if closes(cone, curves, walk.tick, cuts[k])), -1)
        return turn > 0

    for cell in walk.cells():
        if not is_closed(cell.cone, cell.curves) and (flat := flattened(cell.cone, cell.curves, walk.tick)):
            require(flat[1] != list(cell.curves) and is_closed(*flat), "a cell is not shown to be empty")
    return []


def read_plane(cut: Sequence[str], dimension: int) -> Vector:
    ratios = [read_ratio(entry) for entry in cut]
    require(
        [q for _, q in ratios] == [1] * (dimension + 1), "a cut is a constant and an integer for each axis"
    )
    return [p for p, _ in ratios]
