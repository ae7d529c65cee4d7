"""The two ways through a net's levels, in plain floats. A caller says only what a level does to what passes."""

from collections.abc import Callable

import numpy as np

from exactnets.checker.doubles import Array, FloatNet, Level

Through = Callable[[int, Array], Array]


def forward(net: FloatNet, points: Array, through: Through | None = None) -> list[Array]:
    """At each point: the inputs, the arguments of each level, and the rows.

    `through` gives a level's outputs from its number and its arguments, and is by default the net's own.
    """
    found, outputs = [points], [points]
    for k, (blocks, bias) in enumerate(net.maps[1:], 1):
        total = bias if blocks else np.tile(bias, (len(points), 1))
        for i, w in blocks.items():
            part = outputs[i] @ w.T
            total = np.add(part, total, out=part)
        found.append(total)
        if k < len(net.spans):
            outputs.append(through(k, found[k]) if through else np.maximum(found[k], net.floors[k]))
    return found


def backward(net: FloatNet, weights: Array, through: Through, last: int | None = None) -> list[Array]:
    """For each row of weights on the rows, or on the arguments of level `last`: those on each earlier level's outputs.

    `through` gives the weights on a level's arguments from its number and those on its outputs.
    """
    last = len(net.spans) if last is None else last
    found: dict[int, Array] = {}
    for k in range(last, 0, -1):
        c = weights if k == last else through(k, found[k])
        for i, w in net.maps[k].blocks.items():
            found[i] = found[i] + c @ w if i in found else c @ w
        if k - 1 not in found:
            found[k - 1] = np.zeros((len(weights), net.starts[k] - net.starts[k - 1]))
    return [found[k] for k in range(last)]


def by_default_slopes(levels: list[Level]) -> Through:
    return lambda k, a: a * np.where(a > 0, levels[k].upper, levels[k].lower)
