"""The identity t = relu(t) - relu(-t), and nets made deeper by it."""

from typing import Any

from exactnets.core.expr import ONE, ZERO, Value
from exactnets.core.functions import exact, relu
from exactnets.core.numbers import whole
from exactnets.core.recurrence import recurrence
from exactnets.core.sequences import MAX_STEPS
from exactnets.nets.layer import Layer
from exactnets.nets.net import Net


def identity(t: Value, depth: Value = 1) -> Any:
    """t again, through `depth` layers of two units each."""
    return recurrence(exact(t), lambda value: relu(value) - relu(-value)).after(depth)


def pad(net: Net, depth: int) -> Net:
    """The same function with exactly `depth` hidden layers; each new one has two units for each output."""
    extra = whole(depth, "the padded depth", least=net.depth) - net.depth
    if extra > MAX_STEPS:
        raise ValueError(f"{extra:,} more layers are past the limit of {MAX_STEPS:,}")
    if not extra:
        return net
    k = net.n_outputs
    join = Layer.from_rows(2 * k, [{index: ONE, k + index: -ONE} for index in range(k)], [ZERO] * k)
    return Net(
        (*net.layers[:-1], _both_signs(net.layers[-1]), *[_both_signs(join)] * (extra - 1), join), net.bumps
    )


def _both_signs(layer: Layer) -> Layer:
    negated = tuple((columns, tuple(-weight for weight in weights)) for columns, weights in layer.rows)
    return Layer(layer.n_inputs, layer.rows + negated, layer.bias + tuple(-bias for bias in layer.bias))
