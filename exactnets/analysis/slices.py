"""Slices of nets with many inputs."""

from typing import Any

from exactnets.core.numbers import vector
from exactnets.nets.net import Net
from exactnets.nets.squashed import plain


def slice_net(net: Net, origin: Any, *directions: Any) -> Net:
    """The net t -> net(origin + t1 directions[0] + t2 directions[1] + ...), exactly."""
    if not isinstance(plain(net), Net) or not directions:
        raise TypeError("slice_net takes a Net, an origin and at least one direction")
    start, *steps = (vector(row, "the origin or a direction") for row in (origin, *directions))
    if any(len(row) != net.n_inputs for row in (start, *steps)):
        raise ValueError(f"the origin and each direction need {net.n_inputs} entries, one for each input")
    return net.after(Net.from_layers([(list(zip(*steps, strict=True)), start)]))
