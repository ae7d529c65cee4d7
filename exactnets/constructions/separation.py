"""The exact least sup-norm distance between points. Floats shortlist the pairs, exact arithmetic decides."""

import math
import random
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from operator import mul
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from exactnets.core.numbers import Point
from exactnets.core.powers_of_two import rough_log2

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


class _Axis(NamedTuple):
    values: list[Fraction]
    """The distinct values, in increasing order."""
    ranks: Any
    """Each point's position among them."""


def closest_pair(points: Sequence[Point]) -> ClosestPair:
    """The separation delta of two or more exact points in the sup norm, and two indices that attain it.

    >>> closest_pair([(Fraction(0),), (Fraction(1),), (Fraction(1, 3),)])
    ClosestPair(distance=Fraction(1, 3), first=0, second=2)
    """
    if not 2 <= len(points) <= _MAX_POINTS:
        raise ValueError(f"a separation needs from 2 to {_MAX_POINTS:,} points, got {len(points):,}")
    axes = [_axis(column) for column in zip(*points, strict=True)]
    order = np.lexsort([axis.ranks for axis in axes])
    best = min(_pair(points, *order[k : k + 2]) for k in range(0, len(points) - 1, len(points) // 32 + 1))
    while best.distance:
        scale = Fraction(2) ** (_BITS - rough_log2(best.distance))
        grid = np.column_stack([_on_grid(axis, best.distance, scale) for axis in axes])
        order = np.lexsort(grid.T)
        merged = np.flatnonzero((grid[order[1:]] == grid[order[:-1]]).all(axis=1))
        if merged.size:  # A tree is quadratic on points that coincide, so zoom in first.
            best = _pair(points, *order[merged[0] : merged[0] + 2])
            continue
        tree, reach = cKDTree(grid, balanced_tree=False), int(best.distance * scale)
        distances, neighbours = _nearest(tree, reach + 2)
        nearest = int(distances.argmin())
        least = distances[nearest]
        if np.isinf(least):
            break
        best = min(best, _pair(points, nearest, neighbours[nearest]))
        tied = tree.indices[distances[tree.indices] <= least + 1]
        if len(tied) > _CHUNK and least < 0.99 * reach:
            continue  # Probably a lattice: the next grid widens its gaps, which removes the ties.
        for start in range(0, len(tied), _CHUNK):
            best = min(best, _pair(points, *_best_tie(tree, axes, tied[start : start + _CHUNK], least)))
        break
    return best


def _pair(points: Sequence[Point], i: Any, j: Any) -> ClosestPair:
    distance = max(abs(a - b) for a, b in zip(points[i], points[j], strict=True))
    return ClosestPair(distance, int(min(i, j)), int(max(i, j)))


def _axis(column: Sequence[Fraction]) -> _Axis:
    # Fractions are slow to hash and to compare, so integers stand in wherever they can.
    ratios = [value.as_integer_ratio() for value in column]
    ordered = sorted(
        ((p << 64) // q, value) for (p, q), value in dict(zip(ratios, column, strict=True)).items()
    )
    rank = {value.as_integer_ratio(): index for index, (_, value) in enumerate(ordered)}
    return _Axis([value for _, value in ordered], np.array([rank[ratio] for ratio in ratios]))


def _on_grid(axis: _Axis, distance: Fraction, scale: Fraction) -> Any:
    """floor(scale * value), but with one width for every gap that no closer pair than `distance` can span."""
    up, down = scale.as_integer_ratio()
    floors = [value.numerator * up // (value.denominator * down) for value in axis.values]
    doubtful, steps = int(distance * scale), [0]
    for k in range(1, len(floors)):
        step = floors[k] - floors[k - 1]
        wide = step >= doubtful and axis.values[k] - axis.values[k - 1] >= distance
        steps.append(_WIDE_GAP if wide else step)
    return np.cumsum(steps, dtype=np.float64)[axis.ranks]


def _nearest(tree: Any, limit: float) -> tuple[Any, Any]:
    """Each point's nearest neighbour, if that could be the closest pair. The search narrows as it goes."""
    distances, neighbours = np.empty(tree.n), np.empty(tree.n, dtype=np.intp)
    for start in range(0, tree.n, _CHUNK):
        chunk = tree.indices[start : start + _CHUNK]
        found, indices = tree.query(tree.data[chunk], k=[2], p=np.inf, distance_upper_bound=limit)
        distances[chunk], neighbours[chunk] = found[:, 0], indices[:, 0]
        limit = min(limit, found.min() + 2)
    return distances, neighbours


def _best_tie(tree: Any, axes: Sequence[_Axis], chunk: Any, least: float) -> tuple[int, int]:
    """Of the pairs from `chunk` within one step of the least grid distance, the exactly closest."""
    near = cKDTree(tree.data[chunk]).sparse_distance_matrix(tree, least + 1, p=np.inf, output_type="ndarray")
    near = near[chunk[near["i"]] != near["j"]]
    first, second = chunk[near["i"]], near["j"]
    # Many pairs share few distinct gaps, so each gap is computed once and the pairs compare its rank.
    found = []
    for (values, ranks), grid in zip(axes, tree.data.T, strict=True):
        pairs = np.flatnonzero(abs(grid[first] - grid[second]) >= least - 1)
        codes, which = np.unique(ranks[first[pairs]] * tree.n + ranks[second[pairs]], return_inverse=True)
        gaps = [abs(values[code // tree.n] - values[code % tree.n]) for code in codes.tolist()]
        found.append((pairs, which, gaps))
    rank = {gap: index for index, gap in enumerate(sorted({gap for _, _, gaps in found for gap in gaps}))}
    widest = np.zeros(len(first), dtype=np.intp)
    for pairs, which, gaps in found:
        widest[pairs] = np.maximum(widest[pairs], np.array([rank[gap] for gap in gaps], dtype=np.intp)[which])
    return int(first[widest.argmin()]), int(second[widest.argmin()])


def slab_direction(points: Sequence[Point]) -> tuple[Point, Fraction | None]:
    """A direction of sup norm 1 that tells the points apart, and their least gap along it."""
    generator, dimension = random.Random(0), len(points[0])
    size = max(abs(x) for point in points for x in point) or Fraction(1)
    scaled = np.array([[float(x / size) for x in point] for point in points])
    bits = 20
    while True:
        tries = [
            [generator.randint(-(2**bits), 2**bits) for _ in range(dimension)] for _ in range(_DIRECTIONS)
        ]
        best = max(tries, key=lambda w: np.diff(np.sort(scaled @ np.array(w, float))).min(initial=math.inf))
        top = max(range(dimension), key=lambda axis: abs(best[axis]))
        direction = tuple(Fraction(2**bits if axis == top else w, 2**bits) for axis, w in enumerate(best))
        levels = sorted(sum(map(mul, direction, point), Fraction(0)) for point in points)
        gap = min((b - a for a, b in pairwise(levels)), default=None)
        if gap != 0:
            return direction, gap
        bits += 8
