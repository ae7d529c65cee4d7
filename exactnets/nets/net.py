"""ReLU nets with exact weights, as in Lin, Wang and Zhou's eq. (1)."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from itertools import pairwise
from typing import Any

from exactnets.checker.data import write_ratio
from exactnets.checker.render import named_nets
from exactnets.core import graph
from exactnets.core.encode import encode_rows
from exactnets.core.expr import Call, Expr, Variable, affine, as_expr, as_inputs, output, rectify
from exactnets.core.graph import Node
from exactnets.core.numbers import datum, rational, vector
from exactnets.nets.bumps import Bumps
from exactnets.nets.layer import Layer
from exactnets.nets.layering import to_layers
from exactnets.runtime.registry import provider

BUMP_DEPTH = 2


@dataclass(frozen=True, repr=False)
class Net:
    """Affine layers with a ReLU after all but the last. Nets are equal when their stored weights are.

    A block of `bumps` stands for more units in the first two hidden layers. Its sums are the last
    inputs of `layers[2]`. `expanded()` writes the block out.

    >>> net = Net.from_layers([([[1], [-1]], [0, 0]), ([[1, 1]], [0])])
    >>> net(-3), net.depth, net.width, net.n_parameters
    (Fraction(3, 1), 1, 2, 6)
    """

    layers: tuple[Layer, ...]
    bumps: Bumps | None = None

    def __post_init__(self) -> None:
        if not self.layers or not self.layers[0].n_inputs or not self.layers[-1].n_outputs:
            raise ValueError("a net needs at least one layer, one input and one output")
        if self.bumps and (self.depth < BUMP_DEPTH or self.bumps.n_inputs != self.n_inputs):
            raise ValueError(
                "a net with bumps needs two hidden layers, and centres with as many entries as inputs"
            )
        for index, (before, layer) in enumerate(pairwise(self.layers), 1):
            supplied = before.n_outputs + (self.bumps.n_sums if self.bumps and index == BUMP_DEPTH else 0)
            if layer.n_inputs != supplied:
                raise ValueError(
                    f"layer {index + 1} takes {layer.n_inputs} inputs but layer {index} gives {supplied}; "
                    "each W is (outputs, inputs), so it may need transposing"
                )

    @classmethod
    def from_layers(cls, layers: Iterable[tuple[Any, Any]]) -> Net:
        """From [(W, b), ...], with each W of shape (outputs, inputs). A float is its exact binary value."""
        built = []
        for index, pair in enumerate(layers, 1):
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise ValueError(f"layer {index} must be a pair (W, b)")
            try:
                built.append(Layer.from_arrays(*pair))
            except (TypeError, ValueError) as error:
                raise type(error)(f"layer {index}: {error}") from None
        return cls(tuple(built))

    @classmethod
    def from_expr(cls, expr: Any, inputs: Iterable[Variable]) -> Net:
        """The layers of a piecewise-linear expression, or of a list of them, one for each output."""
        names = as_inputs(inputs)
        outputs = [as_expr(part) for part in (expr if isinstance(expr, Iterable) else [expr])]
        return cls(tuple(to_layers(outputs, names)))

    @property
    def n_inputs(self) -> int:
        return self.layers[0].n_inputs

    @property
    def n_outputs(self) -> int:
        return self.layers[-1].n_outputs

    @property
    def depth(self) -> int:
        """The number of hidden layers."""
        return len(self.layers) - 1

    @property
    def widths(self) -> tuple[int, ...]:
        """The number of units in each hidden layer, identity channels included."""
        extra = dict(enumerate(self.bumps.widths if self.bumps else ()))
        return tuple(layer.n_outputs + extra.get(index, 0) for index, layer in enumerate(self.layers[:-1]))

    @property
    def width(self) -> int:
        """The number of units in the widest hidden layer."""
        return max(self.widths, default=0)

    @property
    def n_parameters(self) -> int:
        """Eq. (2) with d_0 the number of inputs, plus the output biases that are not zero."""
        sizes = [self.n_inputs, *self.widths, self.n_outputs]
        return (
            sum(a * b for a, b in pairwise(sizes)) + sum(self.widths) + sum(map(bool, self.layers[-1].bias))
        )

    @cached_property
    def n_nonzero(self) -> int:
        """The number of weights and biases that are not zero."""
        return sum(layer.n_nonzero for layer in self._outer_layers) + (
            self.bumps.n_nonzero if self.bumps else 0
        )

    @cached_property
    def max_weight(self) -> Fraction:
        """The largest absolute value of a weight or bias."""
        largest = max(layer.max_weight for layer in self._outer_layers)
        return max(largest, self.bumps.max_weight) if self.bumps else largest

    @property
    def _outer_layers(self) -> tuple[Layer, ...]:
        """The expanded layers, less the units of the bumps."""
        if self.bumps is None:
            return self.layers
        return (*self.layers[:BUMP_DEPTH], self.bump_reader, *self.layers[BUMP_DEPTH + 1 :])

    @cached_property
    def bump_reader(self) -> Layer:
        """`layers[2]` with one input for each bump in place of those for their sums."""
        reader, n_units = self.layers[BUMP_DEPTH], self.layers[BUMP_DEPTH - 1].n_outputs
        heights = self.bumps.heights if self.bumps else ()
        rows = []
        for columns, weights in reader.rows:
            row: dict[int, Any] = Counter()
            for column, weight in zip(columns, weights, strict=True):
                if column < n_units:
                    row[column] = weight
                else:
                    for unit, height in enumerate(heights, n_units):
                        row[unit] += weight * height[column - n_units]
            rows.append(row)
        return Layer.from_rows(n_units + len(heights), rows, reader.bias)

    def expanded(self) -> Net:
        """The same net with its bumps written out as units, after the others of their layers."""
        if self.bumps is None:
            return self
        (first, second, _, *rest), (kinks, tops) = self.layers, self.bumps.layers()
        shifted = tuple(
            (tuple(first.n_outputs + column for column in columns), w) for columns, w in tops.rows
        )
        return Net(
            (
                Layer(self.n_inputs, first.rows + kinks.rows, first.bias + kinks.bias),
                Layer(first.n_outputs + kinks.n_outputs, second.rows + shifted, second.bias + tops.bias),
                self.bump_reader,
                *rest,
            )
        )

    def __call__(self, *arguments: Any) -> Any:
        """The exact output at numbers, or an expression at expressions; a tuple if there are several.

        One list or array may stand for all the arguments; it is data, so it may hold floats.
        """
        values: Sequence[Any]
        if len(arguments) == 1 and isinstance(arguments[0], Iterable):
            listed = list(arguments[0])
            values = (
                listed if any(isinstance(value, Expr) for value in listed) else vector(listed, "the input")
            )
        else:
            # A NumPy scalar was unpacked from an array, so it is data too.
            values = [datum(value.item()) if hasattr(value, "dtype") else value for value in arguments]
        if len(values) != self.n_inputs:
            raise ValueError(f"the net takes {self.n_inputs} inputs, got {len(values)}")
        if any(isinstance(value, Expr) for value in values):
            call = NetCall(self, *map(as_expr, values))
            outputs: Sequence[Any] = [output(call, index) for index in range(self.n_outputs)]
        else:
            outputs = self.exact_outputs([rational(value) for value in values])
        return outputs[0] if self.n_outputs == 1 else tuple(outputs)

    def exact_outputs(self, point: Sequence[Fraction]) -> list[Fraction]:
        numerators, denominator = _append([], 1, point)
        for index, layer in enumerate(self.layers):
            if index:
                numerators = [max(value, 0) for value in numerators]
            if self.bumps and index == BUMP_DEPTH:
                numerators, denominator = _append(numerators, denominator, self.bumps.sums(point))
            numerators, denominator = layer.apply(numerators, denominator)
        return [Fraction(value, denominator) for value in numerators]

    def evaluate(self, X: Any, *, tolerance: float = 1e-9, threads: int | None = None) -> Any:
        """Floats within tolerance * max(1, |exact|) of the net: (n, d) -> (n,), or (n, k) for k outputs."""
        return provider("evaluate")(self, X, tolerance=tolerance, threads=threads)

    def evaluate_mp(self, x: Any, digits: int = 50) -> Any:
        """The output at one point as an mpmath number with this many digits."""
        return provider("evaluate_mp")(self, x, digits=digits)

    def to_numpy(self, dtype: Any = "float64", sparse: bool = False, on: Any = None) -> list[tuple[Any, Any]]:
        """[(W, b), ...] in floats, each W of shape (out, in). Refused if they stray from the net on `on`."""
        return provider("to_numpy")(self, dtype=dtype, sparse=sparse, on=on)

    def save(self, path: Any, **options: Any) -> bool:
        """Write the net in the format that the suffix of `path` names; True if the file has the exact weights."""
        return provider("save")(self, path, **options)

    @property
    def definition(self) -> dict[str, Any]:
        return encode_net(self)

    def __getstate__(self) -> dict[str, Any]:
        # What is cached is quicker to rebuild than to send to another process.
        return {"layers": self.layers, "bumps": self.bumps}

    def _repr_latex_(self) -> str | None:
        return provider("latex_view")(self)

    def __repr__(self) -> str:
        return (
            f"Net(inputs={self.n_inputs}, outputs={self.n_outputs}, depth={self.depth}, width={self.width})"
        )


class NetCall(Call):
    """A net applied to expressions. It stays whole, so that a certificate names the very layers."""

    __slots__ = ("net",)

    def __init__(self, net: Net, *arguments: Node) -> None:
        super().__init__(*arguments)
        self.net = net

    @property
    def callee(self) -> Net:
        return self.net

    def rebuild(self, children: Sequence[Any]) -> NetCall:
        return NetCall(self.net, *children)

    def compute(self, values: Sequence[Any]) -> Sequence[Any]:
        if all(isinstance(value, Fraction) for value in values):
            return self.net.exact_outputs(values)
        inputs = [Variable("input") for _ in values]
        return graph.evaluate(NetCall(self.net, *inputs).body(), dict(zip(inputs, values, strict=True)))

    def expand(self) -> Sequence[Expr]:
        values = [as_expr(child) for child in self.children]
        for index, layer in enumerate(self.net.expanded().layers):
            if index:
                values = [rectify(value) for value in values]
            values = [
                affine(zip(weights, [values[column] for column in columns], strict=True), bias)
                for (columns, weights), bias in zip(layer.rows, layer.bias, strict=True)
            ]
        return values


def _append(numerators: list[int], denominator: int, more: Sequence[Fraction]) -> tuple[list[int], int]:
    common = math.lcm(denominator, *(value.denominator for value in more))
    scaled = [value * (common // denominator) for value in numerators]
    return scaled + [value.numerator * (common // value.denominator) for value in more], common


def encode_net(net: Net, *, keep_bumps: bool = False) -> dict[str, Any]:
    """Bumps are written out as layers, unless they are kept as a block for a student's statement."""
    layers = [
        [
            [write_ratio(bias), [write_ratio(weight) for weight in weights], list(columns)]
            for (columns, weights), bias in zip(layer.rows, layer.bias, strict=True)
        ]
        for layer in (net if keep_bumps else net.expanded()).layers
    ]
    data: dict[str, Any] = {"inputs": net.n_inputs, "layers": layers}
    if keep_bumps and net.bumps:
        centres, heights = (encode_rows(rows) for rows in (net.bumps.centres, net.bumps.heights))
        data["bumps"] = {
            "centres": centres,
            "heights": heights,
            "tau": write_ratio(net.bumps.tau),
            "compact": net.bumps.compact,
        }
    return data


def name_in(statement: Any, net: Net) -> str | None:
    """What a statement's claim calls the net with exactly these weights, if it is about one."""
    encoded = cache(lambda keep_bumps: encode_net(net, keep_bumps=keep_bumps))
    # Writing out bumps is dear, so the sizes are compared first.
    for name, found in named_nets(statement).items():
        sizes = net.widths if "bumps" not in found else tuple(layer.n_outputs for layer in net.layers[:-1])
        if tuple(map(len, found["layers"][:-1])) == sizes and encoded("bumps" in found) == found:
            return name
    return None
