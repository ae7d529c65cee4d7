"""Where the errors of a float export hide: at corners, kinks and the ramps of bumps."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

import numpy as np

from exactnets.core.domain import read_domain
from exactnets.nets.blocks import Plateaus
from exactnets.nets.net import Net
from exactnets.numeric.boxes import covering_boxes, hull
from exactnets.numeric.floats import Array, rounded
from exactnets.numeric.forward import compile_net
from exactnets.numeric.steps import Fused, Step
from exactnets.numeric.tolerances import InaccurateExport, cures, float_type

RANDOM_POINTS = 256
MOST_WORK = 4 * 10**9
BATCH_FLOATS = 2**21
FARTHEST_KINK = 2**20
KINK_LAYERS = 32
KINKS_PER_LAYER = 64


@np.errstate(all="ignore")
def trial_points(net: Net, *, dtype: Any = "float64", on: Any = None) -> tuple[Array, Array]:
    """The box, and float64 points in it: random ones, corners, kinks, and each bump's centre and ramps.

    Only the centres may be beyond `dtype`: a user who feeds in the data expects the net's value there.
    """
    random, steps = np.random.default_rng(0), compile_net(net).steps
    hinges = [(np.full(net.n_inputs, -1), np.zeros(net.n_inputs)), *map(_hinges, steps)]
    bumps = [*(part for block in net.blocks for part in block.plateaus()), *_written_bumps(steps, hinges)]
    if on is None:
        box = _default_box(net.n_inputs, hinges, bumps)
    else:
        sides = hull(covering_boxes(read_domain(on, net.n_inputs)))
        box = rounded(end for side in sides for end in side).reshape(-1, 2)
    if not np.abs(box).max() < float(np.finfo(dtype).max) / 2:
        raise InaccurateExport(f"the box reaches beyond the range of {dtype}. {cures(float_type(dtype))}")
    low, high = box.T
    spread = random.uniform(low, high, (RANDOM_POINTS, net.n_inputs))
    corners = np.where(random.random((RANDOM_POINTS // 4, net.n_inputs)) < 0.5, low, high)
    # A bump costs two runs of the whole export, so of very many only a sample can be tried.
    n_weights = net.n_stored + 3 * sum(block.n_units for block in net.blocks)
    room = max(RANDOM_POINTS, MOST_WORK // (2 * n_weights + 1))
    found = [_bump_points(part, room, spread, random) for part in bumps]
    centres, ramps = (np.concatenate([spread[:0], *(pair[index] for pair in found)]) for index in (0, 1))
    special = [[low, high, (low + high) / 2, 0 * low], corners, ramps, _kink_points(net, spread, random)]
    points = np.clip(np.nan_to_num(np.concatenate([spread, *special])), low, high).astype(dtype)
    return box, np.concatenate([points, centres[((low <= centres) & (centres <= high)).all(axis=1)]])


def batch_size(net: Net) -> int:
    """As many points as the written-out net should be run on at once."""
    return max(16, BATCH_FLOATS // (max(net.sizes) + sum(block.n_units for block in net.blocks)))


def _hinges(step: Step) -> tuple[Array, Array]:
    """For each unit that is a ReLU of one input, that axis and its kink. The other units have the axis -1."""
    axes, kinks = np.full(step.size, -1), np.zeros(step.size)
    if isinstance(step, Fused) and step.floor == 0 and step.sources == (0,):
        alone = step.counts[step.rows] == 1
        units = step.rows[alone]
        axes[units], kinks[units] = step.columns[alone], -step.bias[units] / step.weights[alone]
    return axes, kinks


def _written_bumps(steps: Sequence[Step], hinges: list[tuple[Array, Array]]) -> Iterator[Plateaus]:
    """Units that read only hinges, with two kinks or more on some axes, are taken for bumps between those kinks."""
    for step in steps:
        if not (isinstance(step, Fused) and any((hinges[s][0] >= 0).any() for s in step.sources)):
            continue
        axes, kinks = (
            np.concatenate([hinges[s][part] for s in step.sources])[step.columns] for part in (0, 1)
        )
        is_pure = np.bincount(step.rows, axes < 0, step.size)[step.rows] == 0
        units, axes, kinks = np.unique(np.array([step.rows, axes, kinks])[:, is_pure], axis=1)
        first = np.flatnonzero(np.diff(units, prepend=-1) + abs(np.diff(axes, prepend=-1)))
        last = np.append(first, len(units))[1:] - 1
        is_bounded = (first < last) & (kinks[last] - kinks[first] <= FARTHEST_KINK)
        first, last = first[is_bounded], last[is_bounded]
        if step.floor == 0 and len(first):
            # With just two kinks, the ramps lie outside them, as far as a compact bump's do.
            half, is_pair = (kinks[last] - kinks[first]) / 2, last == first + 1
            ramps = np.where(is_pair, half / 2, kinks[first + 1] - kinks[first])
            owners = np.unique(units[first], return_inverse=True)[1]
            yield Plateaus(
                owners, axes[first].astype(int), kinks[first] + half, half - ramps * ~is_pair, ramps
            )


def _default_box(n_inputs: int, hinges: list[tuple[Array, Array]], bumps: list[Plateaus]) -> Array:
    """[-1, 1]^d, widened to hold the bumps and the first layer's kinks along the axes."""
    axes, kinks = map(np.concatenate, zip(*hinges, strict=True))
    near = (axes >= 0) & (abs(kinks) <= FARTHEST_KINK)
    low, high = np.full(n_inputs, -1.0), np.full(n_inputs, 1.0)
    for along, places, reach in (
        (axes[near], kinks[near], 0),
        *((b.axes, b.centres, b.halves + b.ramps) for b in bumps),
    ):
        np.minimum.at(low, along, places - reach)
        np.maximum.at(high, along, places + reach)
    return np.column_stack([low, high])


def _bump_points(
    bumps: Plateaus, room: int, spread: Array, random: np.random.Generator
) -> tuple[Array, Array]:
    """The centres, and points at the top, middle or foot of a ramp; many for each if the bumps are few."""
    counts = np.bincount(bumps.owners)
    tried = np.sort(random.permutation(len(counts))[:room])
    centres, kept = spread[np.arange(len(tried)) % len(spread)], np.isin(bumps.owners, tried)
    centres[np.searchsorted(tried, bumps.owners[kept]), bumps.axes[kept]] = bumps.centres[kept]
    rows = np.arange(len(tried)).repeat(max(1, RANDOM_POINTS // len(tried)))
    sides = (np.cumsum(counts) - counts)[tried[rows]] + random.integers(counts[tried[rows]])
    offsets = bumps.halves[sides] + np.clip(random.uniform(-0.25, 1.25, len(rows)), 0, 1) * bumps.ramps[sides]
    ramps = centres[rows]
    ramps[np.arange(len(rows)), bumps.axes[sides]] += random.choice([-1, 1], len(rows)) * offsets
    return centres, ramps


def _kink_points(net: Net, spread: Array, random: np.random.Generator) -> Array:
    """Points where units of the early layers switch, found by bisection between random points."""
    from scipy.sparse import csr_array

    leading: Any = takewhile(lambda step: isinstance(step, Fused), compile_net(net).steps)
    steps: list[Fused] = list(leading)
    rectified = [value for value, step in enumerate(steps, 1) if step.floor == 0][:KINK_LAYERS]
    matrices = [
        s.dense(s.weights)
        if s.is_dense or s.size * s.lefts[-1] < RANDOM_POINTS
        else csr_array((s.weights, (s.rows, s.columns)), (s.size, s.lefts[-1]))
        for s in steps[: max(rectified, default=0)]
    ]

    def is_active(points: Array, value: int) -> Array:
        values = [points.T]
        for step, matrix in zip(steps[:value], matrices, strict=False):
            inputs = np.concatenate([points.T[:0], *(values[source] for source in step.sources)])
            values.append(np.maximum(matrix @ inputs + step.bias[:, None], step.floor))
        return values[-1] > 0

    found, some = [spread[:0]], spread[: batch_size(net)]
    for value in rectified:
        active = is_active(some, value)
        units = random.permutation(np.flatnonzero(active.any(axis=1) & ~active.all(axis=1)))[:KINKS_PER_LAYER]
        on, off = some[active[units].argmax(axis=1)], some[active[units].argmin(axis=1)]
        for _ in range(53 if len(units) else 0):
            middle = (on + off) / 2
            fires = is_active(middle, value)[units, np.arange(len(units))][:, None]
            on, off = np.where(fires, middle, on), np.where(fires, off, middle)
        found += [on, off]
    return np.concatenate(found)
