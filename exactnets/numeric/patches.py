"""Densities that sit on thin features: products of step functions, along axes that may be slanted."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from exactnets.nets.blocks import Bumps
from exactnets.numeric.floats import UNIT, Array, nearest, split_table
from exactnets.numeric.integrand import log_sum
from exactnets.numeric.kernels import compiled
from exactnets.numeric.tape import Placement
from exactnets.numeric.terrain import FINEST, Terrain
from exactnets.numeric.tree import Tree, build_tree, candidates

NARROWEST_RAMP = 1e-290
BLURRED = 2.0**-12
LARGEST_SHARE = 1 / 64
"""Plain sampling does well enough on a bump that fills more of the box than this."""
TRIAL_POINTS, LEAST_EFFECTIVE = 256, 6
RAMP_STEPS, REFINEMENTS = 16, 8


class Points(NamedTuple):
    """The sums of three parts, since an offset may be far below the last bit of its anchor."""

    anchors: Array
    low_anchors: Array
    offsets: Array

    @classmethod
    def of(cls, points: Array) -> "Points":
        return cls(np.ascontiguousarray(points), zeros := np.zeros(points.shape), zeros)

    @property
    def floats(self) -> Array:
        return self.anchors + (self.low_anchors + self.offsets)  # type: ignore[no-any-return]


class Patch:
    """Copies of one density around some centres. Along axis i it has the `masses[i]` between the `knots[i]`.

    A `frame` is a matrix that takes an offset from the only centre to those axes, and its inverse.
    """

    def __init__(
        self, terrain: Terrain, centres: Array, knots: Array, masses: Array, frame: Any = None
    ) -> None:
        """`centres` is two tables, to be added."""
        self.centres, self.knots, self.frame = centres, knots, frame
        self.exact_centres: Array | None = None
        self.is_solid = terrain.widths > 0
        masses = masses / masses.sum(axis=1, keepdims=True)
        self.below = np.hstack([np.zeros((len(knots), 1)), np.cumsum(masses, axis=1)])
        steps = np.log(masses / np.diff(knots) * terrain.scales[:, None])
        self.log_steps = np.where(np.isfinite(steps), steps, -np.inf)
        # What sticks out of the box is cut off, since in high dimension that would be nearly all.
        cuts = np.zeros((2, *centres[0].shape))
        cuts[1] = 1
        for axis in np.flatnonzero(self.is_solid & (frame is None)):
            faces = (terrain.sides[axis, :, None] - centres[0, :, axis]) + (
                terrain.low_sides[axis, :, None] - centres[1, :, axis]
            )
            cuts[:, :, axis] = np.interp(faces, knots[axis], self.below[axis])
        self.firsts, self.spans = cuts[0], cuts[1] - cuts[0]
        self.log_kept = np.log(self.spans).sum(axis=1)
        # Half the draws go by volume; half go evenly, since a small copy may be a tall one.
        volumes = np.exp(self.log_kept - self.log_kept.max())
        chances = (volumes / volumes.sum() + 1 / len(volumes)) / 2
        self.thresholds = np.cumsum(chances)[:-1]
        self.log_factors = np.log(chances) - self.log_kept + (np.linalg.slogdet(frame[0])[1] if frame else 0)

    @cached_property
    def tree(self) -> Tree:
        return build_tree(self.centres[0], np.inf if self.frame else np.abs(self.knots).max(axis=1))

    @property
    def blurred(self) -> bool:
        """Whether floats are too coarse to place points within it."""
        return bool(
            (UNIT * np.abs(self.centres[0]) > BLURRED * np.ptp(self.knots, axis=1))[:, self.is_solid].any()
        )

    def draw(self, uniform: Array) -> tuple[Array, Array]:
        """From (n, 1 + d) uniform numbers: which centres, and the offsets from them."""
        which = np.searchsorted(self.thresholds, uniform[:, 0])
        shares = (self.firsts[which] + uniform[:, 1:] * self.spans[which]).T
        offsets = np.array(list(map(np.interp, shares, self.below, self.knots))).T * self.is_solid
        return which, offsets @ self.frame[1].T if self.frame else np.ascontiguousarray(offsets)

    def log_density(self, points: Points) -> Array:
        """Relative to the uniform density on the box."""
        centres, result = self.centres, np.empty(len(points.anchors))
        if self.frame:
            points = Points.of(((points.anchors - centres[0]) + points.offsets) @ self.frame[0].T)
            centres = 0 * centres
        table = self.knots, self.log_steps, self.log_factors
        _log_density(self.tree, centres, table, points.floats, tuple(points), result)
        return result


def bump_patch(terrain: Terrain, bumps: Bumps, places: Sequence[Placement]) -> Patch | None:
    """In high dimension nearly all of the box around a bump lies outside it, where the depths into the ramps sum to
    more than 1. So the density falls like exp(-tilt * depth), with a tilt that puts that sum near 0.8."""
    moves = {axis: (column, scale, shift) for column, (axis, scale, shift) in enumerate(places) if axis >= 0}
    middles = [(low + high) / 2 for low, high in terrain.box]
    solid = {axis: move for axis, move in moves.items() if terrain.widths[axis]}
    exact = np.tile(np.array(middles, object), (len(bumps.centres), 1))
    given = bumps.centres.spread(bumps.centres.fractions)
    tilt = (math.sqrt(1 + 10 * len(solid)) - 1) / 4 + 0.1
    depths = np.log1p(np.linspace(0, 1, RAMP_STEPS + 1) * math.expm1(-tilt / 3)) * -3 / tilt
    ramp = -np.diff(np.exp(-tilt * depths)) / tilt
    knots = np.linspace(-0.5, 0.5, 2 * RAMP_STEPS + 2) * terrain.scales[:, None]
    masses = np.ones((len(knots), 2 * RAMP_STEPS + 1))
    for axis, (column, scale, shift) in solid.items():
        exact[:, axis] = given[:, column] if scale == 1 and not shift else (given[:, column] - shift) / scale
        if (width := nearest(bumps.tau / 2 / abs(scale))) < NARROWEST_RAMP:
            raise ValueError(
                f"a bump's ramp is narrower than {NARROWEST_RAMP:g}, too thin to sample; rescale the inputs"
            )
        knots[axis], masses[axis] = width * np.r_[-2 - depths[::-1], 2 + depths], np.r_[ramp[::-1], 4, ramp]
    centres = np.stack(split_table(exact, len(knots)))
    every = Patch(terrain, centres, knots, masses)
    kept = np.isfinite(every.log_kept) & (
        every.log_kept - every.log_steps.max(axis=1).sum() < math.log(LARGEST_SHARE) - tilt
    )
    if not kept.any():
        return None
    patch = every if kept.all() else Patch(terrain, np.ascontiguousarray(centres[:, kept]), knots, masses)
    patch.exact_centres = exact[kept]
    return patch


class _Trial(NamedTuple):
    is_steady: bool
    score: float
    """The log of the mass found times the effective number of points that found it."""
    mass: float
    patch: Patch


def fitted_patch(
    terrain: Terrain, peak: Array, weigh: Callable[[Array, Array], Array], random: np.random.Generator
) -> tuple[Patch, float] | None:
    """The patch whose steps follow a power of |f| along lines through a peak, and the log of the mass that it finds.

    `weigh` takes points and the patch's log density there to the logs of their terms in the integral.
    """
    strata = random.permuted(np.tile(np.arange(TRIAL_POINTS), (1 + len(peak), 1)), axis=1).T
    uniform = (strata + random.random(strata.shape)) / TRIAL_POINTS
    centres, best = np.stack([[peak], [0 * peak]]), None

    def trial(frame: Any, knots: Array, heights: Array, power: float) -> _Trial:
        patch = Patch(terrain, centres, knots, _masses(knots, heights, power)[0], frame)
        points = peak + patch.draw(uniform)[1]
        terms = weigh(points, patch.log_density(Points.of(points)))
        mass = log_sum(terms)
        effective = 2 * mass - log_sum(2 * terms) if mass > -np.inf else 0
        return _Trial(effective >= math.log(LEAST_EFFECTIVE), mass + effective, mass, patch)

    for frame in _frames(terrain, peak):
        scan = frame, *_profiles(terrain, peak, frame)
        trials = {power: trial(*scan, power) for power in 2.0 ** np.arange(-4, len(peak).bit_length() + 2)}
        for halving in range(1, len(peak).bit_length() // 2 + 2):
            power = max(trials, key=lambda power: trials[power][:2])
            nearby = power * 2.0 ** (np.array([-1, 1]) / 2**halving)
            trials |= {near: trial(*scan, near) for near in nearby}
        best = max([*trials.values(), *([best] if best else [])], key=lambda found: found[:2])
    if not best or not best.is_steady:
        return None
    _, _, mass, patch = best
    # A pole, or a feature finer than floats, would hold its mass within the last bits of the peak.
    grain = 64 * (UNIT * np.abs(peak) + FINEST * terrain.widths)
    grain = np.abs(patch.frame[0]) @ grain if patch.frame else grain
    within = np.diff(
        [np.interp([-g, g], *table) for g, *table in zip(grain, patch.knots, patch.below, strict=True)]
    )
    return None if within.max() > 0.02 else (patch, mass - math.log(TRIAL_POINTS))


def _frames(terrain: Terrain, peak: Array) -> Iterator[Any]:
    """The axes of the box; then the normals of the kinks at or near the peak, filled up with those axes."""
    from scipy.linalg import qr

    yield None
    _, _, rows, levels, _ = terrain.linearize(terrain.result, terrain.order, peak)
    lengths, size = np.linalg.norm(rows, axis=1), len(peak)
    seen: list[int] = []
    for reach in 1e-6, 1 / 16:
        near = np.isfinite(lengths) & (np.abs(levels) < reach * lengths)
        basis = np.zeros((0, size))
        chosen: list[int] = []
        for index in np.flatnonzero(near).tolist():
            rest = (rows[index] - (basis @ rows[index]) @ basis) / lengths[index]
            if (left := np.linalg.norm(rest)) > 1e-4:
                basis, chosen = np.vstack([basis, rest / left]), [*chosen, index]
        if np.count_nonzero(rows[chosen]) > len(chosen) and chosen != seen:
            seen, matrix = chosen, np.eye(size)
            normals = rows[chosen] / lengths[chosen, None]
            matrix[qr(normals, mode="r", pivoting=True)[1][: len(chosen)]] = normals
            ratios = terrain.scales[:, None] / terrain.scales
            yield matrix * ratios, np.linalg.inv(matrix) * ratios


def _profiles(terrain: Terrain, peak: Array, frame: Any) -> tuple[Array, Array]:
    """Knots along each axis through the peak, close where |f| changes fast, and the logs of |f|^p at them."""
    size = len(peak)
    rows, moves = frame or (np.eye(size), np.eye(size))
    faces = np.where(terrain.widths > 0, terrain.sides.T - peak, [[-0.5], [0.5]])[:, None] * rows
    ladder = 4.0 ** -np.arange(31)
    knots = np.hstack([np.outer(faces.min(0).sum(1), ladder), np.outer(faces.max(0).sum(1), ladder[::-1])])

    moves = (moves * (terrain.widths > 0)).T
    noise = terrain.noise((peak + knots[:, ::12, None] * moves[:, None]).reshape(-1, size))

    def scan(places: Array) -> Array:
        lines = zip(places, moves, strict=True)
        heights = np.array([terrain.heights(peak + np.outer(along, move)) for along, move in lines])
        return np.where(heights > min(noise, heights.max() - 5 * terrain.p), heights, -np.inf)

    heights = scan(knots)
    for turn in range(REFINEMENTS):
        doubts = _masses(knots, heights, (math.sqrt(size), size / 2, 1)[turn % 3])[1]
        worst = np.argsort(doubts)[:, -24:]
        middles = np.take_along_axis(knots[:, 1:] + knots[:, :-1], worst, 1) / 2
        order = np.argsort(knots := np.hstack([knots, middles]))
        knots, heights = (
            np.take_along_axis(t, order, 1) for t in (knots, np.hstack([heights, scan(middles)]))
        )
    return knots, heights


def _masses(knots: Array, heights: Array, power: float) -> tuple[Array, Array]:
    """The areas under a power of the profiles, and how wrong each may be."""
    levels = np.nan_to_num(np.exp(power * (heights - heights.max(axis=1, keepdims=True))), nan=1.0)
    left, right = levels[:, :-1], levels[:, 1:]
    return np.diff(knots) * (left + 4 * np.sqrt(left * right) + right), np.diff(knots) * np.abs(right - left)


@compiled()
def _log_density(
    tree: Tree,
    centres: Array,
    table: tuple[Array, ...],
    points: Array,
    parts: tuple[Array, ...],
    result: Array,
) -> None:
    (knots, log_steps, log_factors), (anchors, low_anchors, offsets) = table, parts
    stack, found = np.empty(len(tree.nodes) + 1, np.int64), np.empty(len(log_factors), np.int64)
    for point in range(len(points)):
        result[point] = -np.inf
        for place in range(candidates(tree, points, point, stack, found)):
            copy = found[place]
            total = log_factors[copy]
            for axis in tree.axes:
                apart = (anchors[point, axis] - centres[0, copy, axis]) + (
                    low_anchors[point, axis] - centres[1, copy, axis]
                )
                apart += offsets[point, axis]
                if not knots[axis, 0] <= apart <= knots[axis, -1]:
                    break
                step, left = 0, log_steps.shape[1]
                while left > 1:
                    step += left // 2 * (knots[axis, step + left // 2] <= apart)
                    left -= left // 2
                total += log_steps[axis, step]
                if total == -np.inf:
                    break
            else:
                result[point] = np.logaddexp(result[point], total)
