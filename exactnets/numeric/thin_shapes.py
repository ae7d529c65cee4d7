"""Where a net or an expression has features so thin that random points would miss them.

They are read from the weights. A second-layer unit that is a ReLU of a sum of functions of one coordinate
each has a support whose bounding box can be computed exactly; a bump, printed or compact, is such a unit.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from exactnets.nets.net import Net
from exactnets.numeric.boxes import Box

THIN = Fraction(1, 256)
BLUNT_RAMP = Fraction(1, 2**20)


class Side(NamedTuple):
    """A plateau of centre +- half, with a ramp of this width at each end."""

    centre: Fraction
    half: Fraction
    ramp: Fraction


Shape = Mapping[int, Side]
"""The points whose depths into the ramps, as shares of their widths, sum to less than 1. By axis."""


class Hinge(NamedTuple):
    """relu(slope * x[axis] + bias)."""

    axis: int
    slope: Fraction
    bias: Fraction

    @property
    def kink(self) -> Fraction:
        return -self.bias / self.slope


Unit = tuple[Sequence[tuple[Hinge, Fraction]], Fraction]
"""The ReLU of a weighted sum of hinges plus a bias."""


def bump_shapes(net: Net) -> list[Shape]:
    if not net.bumps:
        return []
    tau, ramp = net.bumps.tau, net.bumps.tau / 2
    return [{axis: Side(c, tau, ramp) for axis, c in enumerate(centre)} for centre in net.bumps.centres]


def net_units(net: Net) -> tuple[list[Hinge], list[Unit]]:
    """The first-layer units that read one input, and the second-layer units that read only those."""
    if net.bumps:
        return [], []
    net = net.rounded()
    first = net.layers[0]
    hinges = {
        unit: Hinge(columns[0], weights[0], bias)
        for unit, ((columns, weights), bias) in enumerate(zip(first.rows, first.bias, strict=True))
        if len(columns) == 1 and net.depth
    }
    second = zip(net.layers[1].rows, net.layers[1].bias, strict=True) if net.depth > 1 else ()
    return list(hinges.values()), [
        ([(hinges[column], weight) for column, weight in zip(columns, weights, strict=True)], bias)
        for (columns, weights), bias in second
        if all(column in hinges for column in columns)
    ]


def unit_shapes(hinges: Iterable[Hinge], units: Iterable[Unit]) -> tuple[list[Shape], list[Hinge]]:
    """Shapes that hold the supports of the units, where these are bounded; and the hinges not explained."""
    shapes = []
    used: set[Hinge] = set()
    for terms, bias in units:
        if shape := _support(terms, bias):
            shapes.append(shape)
            if all(hinge.axis in shape for hinge, _ in terms):
                used.update(hinge for hinge, _ in terms)
    return shapes, [hinge for hinge in hinges if hinge not in used]


def slab_shapes(hinges: Iterable[Hinge], box: Box) -> list[Shape]:
    """A slab around each cluster of close kinks, and the box where they cross if each axis has just one."""
    kinks = defaultdict(set)
    for hinge in hinges:
        kinks[hinge.axis].add(hinge.kink)
    slabs: list[tuple[int, Side]] = []
    for axis, places in kinks.items():
        clusters: list[list[Fraction]] = []
        low, high = box[axis]
        # A lone kink near an end of the box cuts off a thin slab too.
        for place in sorted({low, high, *(place for place in places if low < place < high)}):
            if clusters and place - clusters[-1][-1] < THIN * (high - low):
                clusters[-1].append(place)
            else:
                clusters.append([place])
        slabs += [(axis, _blunt(cluster[0], cluster[-1])) for cluster in clusters if len(cluster) > 1]
    crossing = [dict(slabs)] if 1 < len(slabs) == len(dict(slabs)) else []
    return [*crossing, *({axis: side} for axis, side in slabs)]


def _support(terms: Sequence[tuple[Hinge, Fraction]], bias: Fraction) -> Shape:
    by_axis = defaultdict(list)
    for hinge, weight in terms:
        by_axis[hinge.axis].append((hinge, weight))
    profiles = {axis: _profile(parts) for axis, parts in by_axis.items()}
    if any(left < 0 or right > 0 for _, left, right in profiles.values()):
        return {}
    peak = bias + sum(max(value for _, value in corners) for corners, _, _ in profiles.values())
    sides = {axis: _side(*profile, peak) for axis, profile in profiles.items()} if peak > 0 else {}
    return {axis: side for axis, side in sides.items() if side}


Corners = list[tuple[Fraction, Fraction]]


def _profile(terms: Sequence[tuple[Hinge, Fraction]]) -> tuple[Corners, Fraction, Fraction]:
    """The corners of a sum of hinges on one axis, and its slopes before the first and after the last."""
    jumps: dict[Fraction, Fraction] = defaultdict(Fraction)
    for hinge, weight in terms:
        jumps[hinge.kink] += weight * abs(hinge.slope)
    kinks = sorted(jumps)
    falling = [(hinge, weight) for hinge, weight in terms if hinge.slope < 0]
    slope = left = sum((weight * hinge.slope for hinge, weight in falling), Fraction(0))
    value = sum((weight * (hinge.slope * kinks[0] + hinge.bias) for hinge, weight in falling), Fraction(0))
    corners = [(kinks[0], value)]
    for before, kink in pairwise(kinks):
        slope += jumps[before]
        value += slope * (kink - before)
        corners.append((kink, value))
    return corners, left, slope + jumps[kinks[-1]]


def _side(corners: Corners, left: Fraction, right: Fraction, peak: Fraction) -> Side | None:
    """Where a profile is less than `peak` below its top, or None if that is unbounded."""
    top = max(value for _, value in corners)
    level = top - peak
    above = [index for index, (_, value) in enumerate(corners) if value > level]

    def crossing(index: int, step: int, slope: Fraction) -> Fraction | None:
        place, value = corners[index]
        if 0 <= index + step < len(corners):
            beyond, lower = corners[index + step]
            slope = (lower - value) / (beyond - place)
        return place + (level - value) / slope if slope else None

    low, high = crossing(above[0], -1, left), crossing(above[-1], 1, right)
    if low is None or high is None:
        return None
    start, end = corners[above[0]][0], corners[above[-1]][0]
    if start - low == high - end and all(corners[index][1] == top for index in above):
        return Side((start + end) / 2, (end - start) / 2, high - end)
    return _blunt(low, high)


def _blunt(low: Fraction, high: Fraction) -> Side:
    return Side((low + high) / 2, (high - low) / 2, (high - low) * BLUNT_RAMP)
