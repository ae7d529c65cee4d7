"""Rewriting a net into the form that a convention allows, with the same values on its domain."""

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

from exactnets.core.expr import ONE, ZERO, Expr, Variable, affine, rectify
from exactnets.nets.arrays import Row
from exactnets.nets.layer import Layer
from exactnets.nets.net import Net
from exactnets.prover.prove import settle
from exactnets.prover.result import Status
from exactnets.prover.statement import Statement
from exactnets.runtime.budget import Budget, OutOfTime

Unit = tuple[Row, Fraction]


def with_identity_layer(net: Net) -> Net:
    """An affine map z as relu(z) - relu(-z)."""
    (layer,) = net.layers
    units = [unit for given in zip(layer.rows, layer.bias, strict=True) for unit in (given, _mirror(given))]
    rows = [{2 * index: ONE, 2 * index + 1: -ONE} for index in range(layer.n_outputs)]
    return Net.from_layers(
        (_layer(layer.n_inputs, units), Layer.from_rows(len(units), rows, [ZERO] * len(rows)))
    )


def without_output_bias(net: Net) -> Net:
    """The output biases as weights on one more unit, relu(1), in the last hidden layer."""
    if not any(net.layers[-1].bias):
        return net
    *earlier, hidden, last = net.layers
    rows = [
        {**dict(zip(*row, strict=True)), hidden.n_outputs: bias}
        for row, bias in zip(last.rows, last.bias, strict=True)
    ]
    wider = _layer(hidden.n_inputs, [*zip(hidden.rows, hidden.bias, strict=True), (((), ()), ONE)])
    return Net.from_layers((*earlier, wider, Layer.from_rows(wider.n_outputs, rows, [ZERO] * len(rows))))


def without_idle_channels(net: Net, inputs: Sequence[Variable], on: Any, timeout: float) -> Net:
    """Of each pair relu(z), relu(-z), drop one that is proved to vanish on the domain."""
    layers: list[Layer] = []
    values: list[Expr] = list(inputs)
    position = {column: column for column in range(net.n_inputs)}
    budget = Budget(timeout)
    for index, layer in enumerate(net.layers):
        rows = [
            {position[column]: weight for column, weight in zip(*row, strict=True) if column in position}
            for row in layer.rows
        ]
        narrowed = Layer.from_rows(len(values), rows, layer.bias)
        if index == net.depth:
            break
        units = list(zip(narrowed.rows, narrowed.bias, strict=True))
        present, kept, outputs = set(units), [], []
        for number, unit in enumerate(units):
            (columns, weights), bias = unit
            z = affine(zip(weights, [values[column] for column in columns], strict=True), bias)
            # After the first layer, every value is a ReLU and so is non-negative.
            is_idle = index > 0 and max((bias, *weights)) <= 0
            if not is_idle and _mirror(unit) in present and budget.left > 0:
                with suppress(OutOfTime), budget:
                    is_idle = settle(Statement(z <= 0, on), [], budget).status is Status.PROVED
            if not is_idle:
                kept.append(number)
                outputs.append(rectify(z))
        layers.append(_layer(len(values), [units[number] for number in kept]))
        values, position = outputs, {number: column for column, number in enumerate(kept)}
    return Net.from_layers((*layers, narrowed))


def _mirror(unit: Unit) -> Unit:
    (columns, weights), bias = unit
    return (columns, tuple(-weight for weight in weights)), -bias


def _layer(n_inputs: int, units: Sequence[Unit]) -> Layer:
    return Layer.from_rows(
        n_inputs, [dict(zip(*row, strict=True)) for row, _ in units], [bias for _, bias in units]
    )
