"""Where the errors of a float export hide: at corners, kinks and the ramps of bumps."""

from fractions import Fraction
from typing import Any

import numpy as np

from exactnets.core.domain import read_domain
from exactnets.nets.net import Net
from exactnets.numeric.boxes import covering_boxes, hull
from exactnets.numeric.floats import Array, nearest, rounded
from exactnets.numeric.forward import compile_net
from exactnets.numeric.thin_shapes import Hinge, Shape, bump_shapes, net_units, unit_shapes
from exactnets.numeric.tolerances import InaccurateExport, cures, float_type

RANDOM_POINTS = 256
MOST_WORK = 4 * 10**9
BATCH_FLOATS = 2**21
FARTHEST_KINK = 2**20
KINK_LAYERS = 32
KINKS_PER_LAYER = 64


def trial_points(net: Net, *, dtype: Any = "float64", on: Any = None) -> tuple[Array, Array]:
    """The box, and float64 points in it: random ones, corners, kinks, and each bump's centre and ramps.

    Only the centres may be beyond `dtype`: a user who feeds in the data expects the net's value there.
    """
    random = np.random.default_rng(0)
    hinges, units = net_units(net)
    shapes = [*bump_shapes(net), *unit_shapes(hinges, units)[0]]
    # A bump costs two runs of the whole export, so of very many only a sample can be tried.
    room = max(RANDOM_POINTS, MOST_WORK // (2 * net.n_nonzero + 1))
    tried = [shapes[index] for index in random.permutation(len(shapes))[:room]]
    if on is None:
        box = _default_box(net.n_inputs, hinges, shapes)
    else:
        sides = hull(covering_boxes(read_domain(on, net.n_inputs)))
        box = rounded(end for side in sides for end in side).reshape(-1, 2)
    limit = float(np.finfo(dtype).max) / 2
    if not np.abs(box).max() < limit:
        raise InaccurateExport(f"the box reaches beyond the range of {dtype}. {cures(float_type(dtype))}")
    low, high = box.T
    spread = random.uniform(low, high, (RANDOM_POINTS, net.n_inputs))
    corners = np.where(random.random((RANDOM_POINTS // 4, net.n_inputs)) < 0.5, low, high)
    with np.errstate(all="ignore"):
        centres, ramps = _bump_points(tried, spread, random)
        special = [[low, high, (low + high) / 2, 0 * low], corners, ramps, _kink_points(net, spread, random)]
        points = np.clip(np.nan_to_num(np.concatenate([spread, *special])), low, high).astype(dtype)
    return box, np.concatenate([points, centres[((low <= centres) & (centres <= high)).all(axis=1)]])


def _default_box(n_inputs: int, hinges: list[Hinge], shapes: list[Shape]) -> Array:
    """[-1, 1]^d, widened to hold the bumps and the first layer's kinks along the axes."""
    places = [[-1.0, 1.0] for _ in range(n_inputs)]
    for hinge in hinges:
        if abs(hinge.kink) <= FARTHEST_KINK:
            places[hinge.axis].append(nearest(hinge.kink))
    for shape in shapes:
        for axis, side in shape.items():
            centre, reach = nearest(side.centre), nearest(side.half) + nearest(side.ramp)
            places[axis] += [centre - reach, centre + reach]
    return np.array([(min(along), max(along)) for along in places])


def _bump_points(shapes: list[Shape], spread: Array, random: np.random.Generator) -> tuple[Array, Array]:
    """The centres, and points at the top, middle or foot of a ramp; many for each if the shapes are few."""
    centres = spread[np.arange(len(shapes)) % len(spread)]
    ramps = []
    for centre, shape in zip(centres, shapes, strict=True):
        axes = list(shape)
        centre[axes] = rounded(side.centre for side in shape.values())
        for _ in range(max(1, RANDOM_POINTS // len(shapes))):
            axis = axes[random.integers(len(axes))]
            depth = Fraction(min(1.0, max(0.0, random.uniform(-0.25, 1.25))))
            ramps.append(centre.copy())
            ramps[-1][axis] += random.choice([-1, 1]) * nearest(shape[axis].half + depth * shape[axis].ramp)
    return centres, np.reshape(ramps, (-1, spread.shape[1]))


def _kink_points(net: Net, spread: Array, random: np.random.Generator) -> Array:
    """Points where units of the early layers switch, found by bisection between random points."""
    from scipy.sparse import csr_array

    hidden = compile_net(net).matrices[: min(net.depth, 2 if net.bumps else KINK_LAYERS)]
    layers = [(csr_array((m.weights, (m.rows, m.columns)), m.shape), m.bias[:, None]) for m in hidden]

    def is_active(points: Array, depth: int) -> Array:
        values = points.T
        for weights, bias in layers[: depth + 1]:
            values = np.maximum(weights @ values + bias, 0)
        return values > 0

    found, some = [spread[:0]], spread[: max(16, BATCH_FLOATS // max(1, net.width))]
    for depth in range(len(layers)):
        active = is_active(some, depth)
        units = random.permutation(np.flatnonzero(active.any(axis=1) & ~active.all(axis=1)))[:KINKS_PER_LAYER]
        on, off = some[active[units].argmax(axis=1)], some[active[units].argmin(axis=1)]
        for _ in range(53 if len(units) else 0):
            middle = (on + off) / 2
            fires = is_active(middle, depth)[units, np.arange(len(units))][:, None]
            on, off = np.where(fires, middle, on), np.where(fires, off, middle)
        found += [on, off]
    return np.concatenate(found)
