"""Sampling the thin shapes in a box on purpose.

In high dimension nearly all of the box around a bump lies outside its support, where the depths into the
ramps sum to more than 1. So each coordinate is drawn from a density that is flat on the plateau and falls
like exp(-tilt * depth) on the ramps, with the tilt chosen to put that sum a little below 1.
A point in several shapes belongs to the first of them, and the smallest come first.
"""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from exactnets.numeric.boxes import Box
from exactnets.numeric.floats import UNIT, Array, rounded, split_table
from exactnets.numeric.kernels import compiled
from exactnets.numeric.thin_shapes import Shape, Side
from exactnets.numeric.tree import Tree, build_tree, candidates

TYPICAL_DEPTH = 0.8
LEAST_TILT = 0.25
LARGEST_SHARE = 1 / 64
"""Plain sampling does well enough on a shape that fills more of the box than this."""
NARROWEST_RAMP = 1e-290
BLURRED = 2.0**-12


class Supports:
    """Arrays are (shapes, axes). Lengths are in ramp widths from the centre, unless their name says not."""

    def __init__(self, shapes: Sequence[Shape], box: Box) -> None:
        whole = [Side((low + high) / 2, high - low, high - low or Fraction(1)) for low, high in box]
        table = [[shape.get(axis, side) for axis, side in enumerate(whole)] for shape in shapes]
        centres = np.stack(split_table(([side.centre for side in row] for row in table), len(box)))
        ramps = rounded(side.ramp for row in table for side in row).reshape(-1, len(box))
        if ramps.min(initial=1) < NARROWEST_RAMP:
            raise ValueError(
                f"a bump's ramp is narrower than {NARROWEST_RAMP:g}, too thin to sample; rescale the inputs"
            )
        halves = rounded(side.half for row in table for side in row).reshape(ramps.shape) / ramps
        ends, low_ends = split_table(box, 2)
        starts, stops = (
            np.clip(
                ((ends[:, k] - centres[0]) + (low_ends[:, k] - centres[1])) / ramps, -halves - 1, halves + 1
            )
            for k in (0, 1)
        )
        self.flat = np.array([low == high for low, high in box])
        tilts = _tilts(halves, starts, stops)
        firsts, lasts = _mass_to(starts, halves, tilts), _mass_to(stops, halves, tilts)
        widths = rounded(high - low for low, high in box)
        # Masses are shares of the box's volume. A side of length 0 is a point mass.
        log_masses = (np.log(lasts - firsts) + np.log(ramps) - np.log(widths))[:, ~self.flat].sum(axis=1)
        log_volumes = log_masses + TYPICAL_DEPTH * tilts[:, 0]
        nearest_depth = np.maximum(np.maximum(starts, -stops) - halves, 0).sum(axis=1)
        kept = np.flatnonzero(
            (nearest_depth < 1) & np.isfinite(log_masses) & (log_volumes < math.log(LARGEST_SHARE))
        )
        kept = kept[np.argsort(log_volumes[kept], kind="stable")]

        self.exact_centres = [[side.centre for side in table[index]] for index in kept]
        self.centres, self.low_centres = centres[:, kept]
        self.ramps, self.halves, self.tilts, self.starts = (
            ramps[kept],
            halves[kept],
            tilts[kept],
            starts[kept],
        )
        self.firsts, self.spans, self.log_masses = firsts[kept], (lasts - firsts)[kept], log_masses[kept]
        if len(kept):
            self.tree = build_tree(self.centres, (self.halves + 1) * self.ramps)
            # Half the draws go by volume; half go evenly, since a small shape may be a tall one.
            volumes = np.exp(log_volumes[kept] - log_volumes[kept].max())
            self.chances = (volumes / volumes.sum() + 1 / len(kept)) / 2
            self.thresholds = np.cumsum(self.chances)[:-1]

    def __len__(self) -> int:
        return len(self.centres)

    @property
    def blurred(self) -> bool:
        """Whether floats are too coarse to place points within some shape."""
        grain = UNIT * np.abs(self.centres) / ((self.halves + 1) * self.ramps)
        return bool((grain[:, ~self.flat] > BLURRED).any())

    def draw(self, uniform: Array) -> tuple[Array, Array, Array]:
        """From (n, 1 + d) uniform numbers: shapes, offsets from their centres, and log weights.

        Draws that fall outside their shape, or in an earlier one, count as zero and are left out.
        """
        shapes = np.searchsorted(self.thresholds, uniform[:, 0])
        halves, tilts = self.halves[shapes], self.tilts[shapes]
        masses = self.firsts[shapes] + uniform[:, 1:] * self.spans[shapes]
        depths = -np.log1p(-np.clip(tilts * (np.abs(masses) - halves), 0, 1 - UNIT)) / tilts
        places = np.copysign(np.minimum(np.abs(masses), halves) + depths, masses)
        places[:, self.flat], depths[:, self.flat] = self.starts[:, self.flat][shapes], 0
        offsets = places * self.ramps[shapes]
        log_weights = (
            self.log_masses[shapes] - np.log(self.chances[shapes]) + tilts[:, 0] * depths.sum(axis=1)
        )
        own = self._owners(self.centres[shapes], self.low_centres[shapes], offsets) == shapes
        return shapes[own], offsets[own], log_weights[own]

    def hold(self, points: Array) -> Array:
        """Whether each point lies in some shape."""
        if not len(self):
            return np.zeros(len(points), bool)
        zeros = np.zeros_like(points)
        return self._owners(points, zeros, zeros) < len(self)

    def _owners(self, anchors: Array, low_anchors: Array, offsets: Array) -> Array:
        owners = np.full(len(anchors), len(self))
        shapes = self.centres, self.low_centres, self.halves, self.ramps
        _find_owners(self.tree, shapes, anchors + offsets, (anchors, low_anchors, offsets), owners)
        return owners


def _mass_to(places: Array, halves: Array, tilts: Array) -> Array:
    """The signed integral of the tilted density from the centre."""
    distances = np.abs(places)
    on_ramp = -np.expm1(-tilts * np.maximum(distances - halves, 0)) / tilts
    return np.copysign(np.minimum(distances, halves) + on_ramp, places)  # type: ignore[no-any-return]


def _tilts(halves: Array, starts: Array, stops: Array) -> Array:
    """For each shape, roughly the tilt at which the depths sum to TYPICAL_DEPTH on average."""
    n_ramps = (starts < -halves) * 1.0 + (stops > halves)
    plateaus = np.maximum(np.minimum(stops, halves) - np.maximum(starts, -halves), 0)
    low = np.full((len(halves), 1), LEAST_TILT)
    high = low + 2 * halves.shape[1]
    for _ in range(10):
        tilts = np.sqrt(low * high)
        mass = -np.expm1(-tilts) / tilts
        moment = (mass - np.exp(-tilts)) / tilts
        deep = (
            np.nansum(n_ramps * moment / (plateaus + n_ramps * mass), axis=1, keepdims=True) > TYPICAL_DEPTH
        )
        low, high = np.where(deep, tilts, low), np.where(deep, high, tilts)
    return low


@compiled()
def _find_owners(
    tree: Tree, shapes: tuple[Array, ...], points: Array, parts: tuple[Array, ...], owners: Array
) -> None:
    """Points come as three parts, since an offset may be far below the last bit of its centre."""
    centres, low_centres, halves, ramps = shapes
    anchors, low_anchors, offsets = parts
    stack, found = np.empty(len(tree.nodes) + 1, np.int64), np.empty(len(centres), np.int64)
    for point in range(len(points)):
        for place in range(candidates(tree, points, point, stack, found)):
            shape, depth = found[place], 0.0
            for rank in range(len(tree.axes)):
                axis = tree.axes[rank]
                apart = (anchors[point, axis] - centres[shape, axis]) + (
                    low_anchors[point, axis] - low_centres[shape, axis]
                )
                depth += max(
                    abs(apart + offsets[point, axis]) / ramps[shape, axis] - halves[shape, axis], 0.0
                )
                if depth >= 1:
                    break
            else:
                owners[point] = min(owners[point], shape)
