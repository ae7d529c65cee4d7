"""Interpolation with one unit for each point: Lin, Wang and Zhou, Lemma 1."""

from itertools import pairwise
from typing import Any

from exactnets.constructions.padding import pad
from exactnets.constructions.samples import distinct_samples
from exactnets.core.expr import ZERO
from exactnets.core.numbers import Rational, rational
from exactnets.nets.layer import Layer
from exactnets.nets.net import Net


def shallow_interpolant(X: Any, y: Any, *, depth: int = 1, margin: Rational = 1) -> Net:
    """A net that fits m distinct rows exactly, with m units in its first layer and two for each output after.

    It joins the labels by segments along a direction that tells the rows apart. `margin` shapes it before
    the first row, and no two margins give the same function.

    >>> net = shallow_interpolant([[0, 0], [1, 2], [0, 1]], [5, 7, -1], depth=3)
    >>> net(1, 2), net.widths
    (Fraction(7, 1), (3, 2, 2))
    """
    # SciPy is slow to import, and most constructions do not need it.
    from exactnets.constructions.separation import slab_direction

    lead = rational(margin)
    if lead <= 0:
        raise ValueError(f"margin is a distance before the first row, so it must be positive; got {lead}")
    points, labels = distinct_samples(X, y)[:2]
    direction, positions, _ = slab_direction(points)
    knots, values = zip(*sorted(zip(positions, labels, strict=True)), strict=True)
    kinks = [knots[0] - lead, *knots[:-1]]
    rows, bias = [dict(enumerate(direction))] * len(kinks), [-kink for kink in kinks]
    outputs = []
    for column in zip(*values, strict=True):
        rises = [after - before for before, after in pairwise([ZERO, *column])]
        slopes = [rise / (knot - kink) for rise, knot, kink in zip(rises, knots, kinks, strict=True)]
        outputs.append({unit: b - a for unit, (a, b) in enumerate(pairwise([ZERO, *slopes]))})
    if not any(values[0]):
        # The first unit is idle. Turned away from the data, it still makes the margin matter.
        rows[0], bias[0], outputs[0][0] = {k: -w for k, w in enumerate(direction)}, knots[0], lead
    hidden = Layer.from_rows(len(direction), rows, bias)
    return pad(Net.from_layers((hidden, Layer.from_rows(len(kinks), outputs, [ZERO] * len(outputs)))), depth)
