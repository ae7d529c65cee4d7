"""The identity t = relu(t) - relu(-t), and nets made deeper by it."""

from typing import Any

from exactnets.core.expr import Value, Variable
from exactnets.core.functions import exact, relu
from exactnets.core.numbers import whole
from exactnets.core.recurrence import recurrence
from exactnets.core.sequences import MAX_STEPS
from exactnets.nets.layer import Layer
from exactnets.nets.net import Net


def identity(t: Value, depth: Value = 1) -> Any:
    """t again, through `depth` layers of two units each."""
    return recurrence(exact(t), lambda h: relu(h) - relu(-h)).after(depth)


def pad(net: Net, depth: int) -> Net:
    """The same function with exactly `depth` hidden layers; each new one has two units for each output."""
    extra = whole(depth, "the padded depth", least=net.depth) - net.depth
    if extra > MAX_STEPS:
        raise ValueError(f"{extra:,} more layers are past the limit of {MAX_STEPS:,}")
    if not extra:
        return net
    outputs = [Variable(f"y{index}") for index in range(net.n_outputs)]
    split, join = Net.from_expr([identity(y) for y in outputs], outputs).layers
    again = Layer(split.weights @ join.weights, split.offsets)
    return Net.from_layers([split, *[again] * (extra - 1), join]).after(net)
