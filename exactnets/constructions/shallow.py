"""Interpolation with one unit for each point: Lin, Wang and Zhou, Lemma 1."""

import operator
from itertools import pairwise
from typing import Any

from exactnets.constructions.padding import identity, pad
from exactnets.constructions.samples import distinct_samples, formula_data, length, paired
from exactnets.core.expr import ZERO, Expr, Value
from exactnets.core.functions import exact, relu
from exactnets.core.numbers import rational
from exactnets.core.recurrence import recurrence, total
from exactnets.core.sequences import Run, upto
from exactnets.nets.layer import Layer
from exactnets.nets.net import Net


def broken_line(t: Value, knots: Any, labels: Any, margin: Value, segments: Value) -> Any:
    """The value at t and the last slope of a line that is 0 until `margin` before the first knot, and then joins
    the labels at rising knots by so many segments. Each bend is one unit.

    >>> broken_line(3, [0, 2, 4], [1, 5, 1], 1, 2)
    (Fraction(3, 1), Fraction(-2, 1))
    """

    def bend(value: Any, slope: Any, i: Any) -> Any:
        onward = exact(labels[i + 1] - labels[i]) / (knots[i + 1] - knots[i])
        return value + (onward - slope) * relu(t - knots[i]), onward

    first = exact(labels[0]) / margin
    return recurrence((first * relu(t - knots[0] + margin), first), bend).over(upto(segments))


def shallow_interpolant(
    X: Any, y: Any, *, depth: Any = 1, margin: Any = 1, direction: Any = None, at: Any = None
) -> Any:
    """A net that fits m distinct rows exactly, with m units in its first layer and two for each output after.

    It joins the labels by segments along a direction that tells the rows apart. `margin` shapes it before
    the first row, and no two margins give the same function.

    With `at`, the result is not a `Net` but its value at that point, and everything may be a symbol. Rows that are
    symbols need a `direction`, and must rise along it.

    >>> net = shallow_interpolant([[0, 0], [1, 2], [0, 1]], [5, 7, -1], depth=3)
    >>> net(1, 2), net.widths
    (Fraction(7, 1), (3, 2, 2))
    """
    if not isinstance(margin, Expr) and (margin := rational(margin)) <= 0:
        raise ValueError(f"margin is a distance before the first row, so it must be positive; got {margin}")
    if at is None:
        return pad(_net(*_in_order(X, y, direction), rational(margin)), depth)
    rows, labels = formula_data(X, y)
    if not isinstance(rows, Run):
        direction, knots, values = _in_order(X, y, direction)
        labels = [label for (label,) in values]
    elif direction is None:
        raise TypeError(
            "no direction can be found for rows that are symbols; pass one, such as an en.sequence"
        )
    else:
        knots = upto(rows.length).map(lambda i: _level(direction, rows[i]))
    t = _level(direction, paired(lambda own, _: own, at, rows[0]))
    value, _ = broken_line(t, knots, labels, margin, length(rows) - 1)
    if isinstance(labels, list) and not labels[0]:
        value += margin * relu(knots[0] - t)
    return identity(value, depth - 1)


def _level(direction: Any, x: Any) -> Any:
    return total(paired(operator.mul, direction, x))


def _in_order(X: Any, y: Any, direction: Any) -> tuple[Any, Any, Any]:
    """A direction, the rows' levels along it from the lowest, and their labels."""
    # SciPy is slow to import, and most constructions do not need it.
    from exactnets.constructions.separation import slab_direction

    points, labels = distinct_samples(X, y)[:2]
    if direction is None:
        direction, levels, _ = slab_direction(points)
    else:
        direction = list(map(rational, direction))
        if len(set(levels := [_level(direction, point) for point in points])) < len(points):
            raise ValueError(
                "two distinct rows are level along this direction; leave it out to have one found"
            )
    knots, values = zip(*sorted(zip(levels, labels, strict=True)), strict=True)
    return direction, knots, values


def _net(direction: Any, knots: Any, values: Any, lead: Any) -> Net:
    """The broken line of each output, with all its units kept, also those at which it does not bend."""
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
    return Net.from_layers((hidden, Layer.from_rows(len(kinks), outputs, [ZERO] * len(outputs))))
