"""Slices of nets with many inputs."""

from fractions import Fraction
from typing import Any

from exactnets.core.numbers import vector
from exactnets.nets.layer import Layer
from exactnets.nets.net import Net


def slice_net(net: Net, origin: Any, *directions: Any) -> Net:
    """The net t -> net(origin + t1 directions[0] + t2 directions[1] + ...), exactly."""
    if not isinstance(net, Net) or not directions:
        raise TypeError("slice_net takes a Net, an origin and at least one direction")
    start, *steps = (vector(row, "the origin or a direction") for row in (origin, *directions))
    if any(len(row) != net.n_inputs for row in (start, *steps)):
        raise ValueError(f"the origin and each direction need {net.n_inputs} entries, one for each input")
    first, *rest = net.expanded().layers

    def image(row: Any, point: tuple[Fraction, ...]) -> Fraction:
        return sum(
            (weight * point[column] for column, weight in zip(*row, strict=True) if point[column]),
            Fraction(0),
        )

    rows = [{axis: image(row, step) for axis, step in enumerate(steps)} for row in first.rows]
    bias = [b + image(row, start) for row, b in zip(first.rows, first.bias, strict=True)]
    return Net((Layer.from_rows(len(steps), rows, bias), *rest))
