"""The sums of a block of bumps in floats, from the few bumps that reach each point."""

import numpy as np

from exactnets.nets.blocks import Bumps
from exactnets.numeric.floats import FLOOR, UNIT, Array, low_parts, magnitudes, nearest
from exactnets.numeric.kernels import compiled
from exactnets.numeric.tree import Tree, build_tree, candidates

SMALLEST_TAU = 1e-290


class BumpLookup:
    stretch = np.inf

    def __init__(self, bumps: Bumps) -> None:
        # Two floats for each coordinate place a decimal centre well within even a tiny tau.
        centres, low_centres = map(bumps.centres.spread, (bumps.centres.floats, low_parts(bumps.centres)))
        self.heights = bumps.heights.spread(bumps.heights.floats)
        tau = nearest(bumps.tau)
        self.tree = build_tree(centres, 1.5 * max(tau, SMALLEST_TAU))
        # Stored in the order they are read, so that dismissing a bump touches one cache line.
        self.centres = np.stack([centres, low_centres], axis=2).take(self.tree.axes, axis=1)
        usable = SMALLEST_TAU < tau < 1 / SMALLEST_TAU and np.isfinite(self.centres).all()
        # NaN spreads to the bound of any point near a bump, which is then computed exactly.
        self.per_tau = 1 / tau if usable else np.nan

    def pulled(self, weights: Array) -> list[Array]:
        slopes = 2 * self.per_tau * magnitudes(self.heights).sum(axis=0)
        return [np.full(self.centres.shape[1], slopes @ weights)]

    def __call__(self, *values: Array) -> tuple[Array, Array]:
        (points,) = values
        sums, errors = np.zeros((2, len(points), self.heights.shape[1]))
        _add_bumps(self.tree, self.centres, self.heights, self.per_tau, points, sums, errors)
        return sums, errors


@compiled()
def _add_bumps(
    tree: Tree,
    centres: Array,
    heights: Array,
    per_tau: float,
    points: Array,
    sums: Array,
    errors: Array,
) -> None:
    stack, found = np.empty(len(tree.nodes) + 1, np.int64), np.empty(len(centres), np.int64)
    axes = tree.axes.astype(np.uint64)  # Unsigned indices skip Numba's test for negative ones.
    for point in range(len(points)):
        for place in range(candidates(tree, points, point, stack, found)):
            bump = found[place]
            excess = doubt = 0.0
            for rank in range(len(axes)):
                high, low = centres[bump, rank, 0], centres[bump, rank, 1]
                distance = abs((points[point, axes[rank]] - high) - low) * per_tau
                slack = 8 * UNIT * (distance + abs(low) * per_tau)
                if not distance + slack < 1:
                    excess += max(distance - 1, 0.0)
                    doubt += slack + UNIT * excess
                    if excess - doubt > 0.5:
                        break
            else:
                level = max(1 - 2 * excess, 0.0)
                for k in range(heights.shape[1]):
                    sums[point, k] += level * heights[bump, k]
                    size = max(abs(heights[bump, k]), FLOOR)
                    errors[point, k] += size * (2 * doubt + 4 * UNIT) + UNIT * abs(sums[point, k])
