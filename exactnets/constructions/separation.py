"""The exact least sup-norm distance between points. Floats shortlist the pairs, exact arithmetic decides."""

import math
import random
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from exactnets.constructions.samples import first_equal, outputs_at
from exactnets.core.numbers import Point
from exactnets.core.powers_of_two import rough_log2
from exactnets.nets.arrays import Array, Axis, ExactArray
from exactnets.nets.net import Net

# Each round puts the points on an integer grid, with the best distance so far between 2^28 and 2^30 steps.
# Coordinates then stay below 2^32 m, so floats hold them exactly, and a distance errs by less than one step.
_BITS = 29
_WIDE_GAP = 2**32
_MAX_POINTS = 2**21
_CHUNK = 256
_DIRECTIONS = 32


class ClosestPair(NamedTuple):
    distance: Fraction
    first: int
    second: int


def closest_pair(X: Any) -> ClosestPair:
    """The separation delta of two or more rows in the sup norm, and two indices that attain it.

    >>> closest_pair([(Fraction(0),), (Fraction(1),), (Fraction(1, 3),)])
    ClosestPair(distance=Fraction(1, 3), first=0, second=2)
    """
    points = ExactArray.of(X, 2, "X")
    if not 2 <= len(points) <= _MAX_POINTS:
        raise ValueError(f"a separation needs from 2 to {_MAX_POINTS:,} points, got {len(points):,}")
    # The denominator is left aside until the end.
    table = points.spread(points.values)
    axes = [axis for axis in points.axes if len(axis.values) > 1] or points.axes
    order = np.argsort(axes[-1].ranks, kind="stable")
    best = min(_pair(table, *order[k : k + 2]) for k in range(0, len(points) - 1, len(points) // 32 + 1))
    while best.distance:
        shift = _BITS - rough_log2(best.distance)
        reach = int(best.distance * Fraction(2) ** shift)
        columns = [_on_grid(values, best.distance, shift, reach)[ranks] for values, ranks in axes]
        first = first_equal(columns)
        if (merged := np.flatnonzero(first != np.arange(len(points)))).size:
            # A tree is quadratic on points that coincide, so zoom in first.
            best = _pair(table, first[merged[0]], merged[0])
            continue
        tree = cKDTree(np.column_stack(columns), balanced_tree=False)
        distances, neighbours = _nearest(tree, reach + 2)
        nearest = int(distances.argmin())
        least = distances[nearest]
        if np.isinf(least):
            break
        best = min(best, _pair(table, nearest, neighbours[nearest]))
        tied = tree.indices[distances[tree.indices] <= least + 1]
        if len(tied) > _CHUNK and least < 0.99 * reach:
            continue  # Probably a lattice: the next grid widens its gaps, which removes the ties.
        for start in range(0, len(tied), _CHUNK):
            best = min(best, _pair(table, *_best_tie(tree, axes, tied[start : start + _CHUNK], least)))
        break
    return best._replace(distance=best.distance / points.denominator)


def _gap(a: Any, b: Any) -> Fraction:
    return abs(Fraction(a) - Fraction(b))


def _pair(table: Array, i: Any, j: Any) -> ClosestPair:
    with np.errstate(over="ignore"):
        gaps = abs(table[i] - table[j])
    # Rounding keeps the order of the gaps, so the widest is among those that round to the most.
    widest = gaps == gaps.max()
    ends = set(zip(table[i, widest].tolist(), table[j, widest].tolist(), strict=True))
    return ClosestPair(max(_gap(*pair) for pair in ends), int(min(i, j)), int(max(i, j)))


def _on_grid(values: Array, distance: Fraction, shift: int, reach: int) -> Array:
    """floor(2^shift * value), but with one width for every gap that no closer pair than `distance` can span."""
    with np.errstate(all="ignore"):
        if values.dtype == object:
            up, down = (Fraction(2) ** shift).as_integer_ratio()
            floors = np.array([x.numerator * up // (x.denominator * down) for x in values.tolist()], object)
        else:
            floors = np.floor(np.ldexp(values, shift))
        steps = np.diff(floors)
    # Floats that overflow here are far apart, and their step is no number.
    wide = ~(steps < reach)
    for k in np.flatnonzero(wide & (steps <= reach + 1)).tolist():
        wide[k] = _gap(values[k], values[k + 1]) >= distance
    return np.cumsum(np.r_[0, np.where(wide, _WIDE_GAP, steps).astype(np.int64)])


def _nearest(tree: Any, limit: float) -> tuple[Any, Any]:
    """Each point's nearest neighbour, if that could be the closest pair. The search narrows as it goes."""
    distances, neighbours = np.empty(tree.n), np.empty(tree.n, dtype=np.intp)
    for start in range(0, tree.n, _CHUNK):
        chunk = tree.indices[start : start + _CHUNK]
        found, indices = tree.query(tree.data[chunk], k=[2], p=np.inf, distance_upper_bound=limit)
        distances[chunk], neighbours[chunk] = found[:, 0], indices[:, 0]
        limit = min(limit, found.min() + 2)
    return distances, neighbours


def _best_tie(tree: Any, axes: Sequence[Axis], chunk: Any, least: float) -> tuple[int, int]:
    """Of the pairs from `chunk` within one step of the least grid distance, the exactly closest."""
    near = cKDTree(tree.data[chunk]).sparse_distance_matrix(tree, least + 1, p=np.inf, output_type="ndarray")
    near = near[chunk[near["i"]] != near["j"]]
    first, second = chunk[near["i"]], near["j"]
    # Many pairs share few distinct gaps, so each gap is computed once and the pairs compare its rank.
    found = []
    for (values, ranks), grid in zip(axes, tree.data.T, strict=True):
        pairs = np.flatnonzero(abs(grid[first] - grid[second]) >= least - 1)
        codes, which = np.unique(ranks[first[pairs]] * tree.n + ranks[second[pairs]], return_inverse=True)
        gaps = list(map(_gap, values[codes // tree.n], values[codes % tree.n]))
        found.append((pairs, which, gaps))
    rank = {gap: index for index, gap in enumerate(sorted({gap for _, _, gaps in found for gap in gaps}))}
    widest = np.zeros(len(first), dtype=np.intp)
    for pairs, which, gaps in found:
        widest[pairs] = np.maximum(widest[pairs], np.array([rank[gap] for gap in gaps], dtype=np.intp)[which])
    return int(first[widest.argmin()]), int(second[widest.argmin()])


def slab_direction(points: ExactArray) -> tuple[Point, list[Fraction], Fraction | None]:
    """A direction of sup norm 1 that tells the points apart, their levels along it, and the least gap of those."""
    generator, dimension = random.Random(0), points.shape[1]
    scaled = points.spread(points.values if points.values.dtype == object else points.values.astype(float))
    scaled = (scaled / (abs(scaled).max() or 1)).astype(float)
    bits = 20
    while True:
        tries = [
            [generator.randint(-(2**bits), 2**bits) for _ in range(dimension)] for _ in range(_DIRECTIONS)
        ]
        best = max(tries, key=lambda w: np.diff(np.sort(scaled @ np.array(w, float))).min(initial=math.inf))
        top = max(range(dimension), key=lambda axis: abs(best[axis]))
        direction = tuple(Fraction(2**bits if axis == top else w, 2**bits) for axis, w in enumerate(best))
        levels = [level for (level,) in outputs_at(Net.from_layers([([direction], None)]), points)]
        gap = min((b - a for a, b in pairwise(sorted(levels))), default=None)
        if gap != 0:
            return direction, levels, gap
        bits += 8
