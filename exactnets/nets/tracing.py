"""The ReLU units that a graph of tensors calls for, and the net that they make."""

import math
import warnings
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from exactnets.core.expr import MAX_VARIABLES, Expr, Variable, affine, rectify
from exactnets.nets.affine_forms import ONE, ZERO, Form
from exactnets.nets.blocks import Bumps
from exactnets.nets.layer import Layer
from exactnets.nets.net import Net
from exactnets.nets.tensors import Tensor, add, constant, multiply, negate, objects, subtract

ROOT_BITS = 64


class RoundedRoot(UserWarning):
    """A model holds an irrational square root, so the net that was read is not exactly the model."""


class Trace:
    """Numbers the sources: first the inputs, then units and sums of bumps as they arise."""

    def __init__(self, shapes: Sequence[Sequence[int]]) -> None:
        self._n_inputs = sum(map(math.prod, shapes))
        if self._n_inputs > MAX_VARIABLES:
            raise ValueError(f"{self._n_inputs:,} inputs are past the limit of {MAX_VARIABLES:,}")
        self._count = 0
        self._stages: list[tuple[range, list[Form]]] = []
        self._bumps: Bumps | None = None
        self._sums = range(0)
        self.inputs = [self._fresh(shape) for shape in shapes]
        self.is_exact = True

    def relu(self, *parts: Tensor) -> list[Tensor]:
        """The positive part of each tensor; their units make up one layer."""
        forms = [form for part in parts if part.varies for form in part.forms()]
        if any(part.varies for part in parts):
            self._stages.append((range(self._count, self._count + len(forms)), forms))
        return [
            self._fresh(part.array.shape)
            if part.varies
            else part.holding(np.maximum(part.array, np.array(ZERO if part.array.dtype == object else 0)))
            for part in parts
        ]

    def leaky_relu(self, x: Tensor, slope: Tensor) -> Tensor:
        """Two units for each entry, so that no identity channel is needed."""
        above, below = self.relu(x, negate(x))
        return subtract(above, multiply(below, slope))

    def absolute(self, x: Tensor) -> Tensor:
        return self.leaky_relu(x, constant(-1))

    def maximum(self, a: Tensor, b: Tensor) -> Tensor:
        base, other = (b, a) if a.varies else (a, b)
        if not base.varies and base.array.dtype.kind == "f" and np.isneginf(base.array).all():
            return add(other, constant(np.zeros(base.array.shape)))
        return add(base, self.relu(subtract(other, base))[0])

    def minimum(self, a: Tensor, b: Tensor) -> Tensor:
        # Negating the stored floats lets an infinite bound through.
        a, b = (x.holding(-x.array) if x.array.dtype.kind == "f" else negate(x) for x in (a, b))
        return negate(self.maximum(a, b))

    def clip(self, x: Tensor, low: Tensor | None, high: Tensor | None) -> Tensor:
        if low and high and x.varies and not (low.varies or high.varies):
            ends = low.array, high.array
            if np.all((-math.inf < ends[0]) & (ends[0] <= ends[1]) & (ends[1] < math.inf)):
                rise, excess = self.relu(subtract(x, low), subtract(x, high))
                return add(low, subtract(rise, excess))
        x = self.maximum(x, low) if low else x
        return self.minimum(x, high) if high else x

    def batch_norm(
        self, x: Tensor, scale: Tensor, bias: Tensor, mean: Tensor, variance: Tensor, epsilon: float
    ) -> Tensor:
        """The inference form, along axis 1."""
        if variance.varies:
            raise ValueError("its variance depends on the input; export the model in inference mode")
        shape = (-1, *[1] * (x.array.ndim - 2))
        scale, bias, mean = (part.holding(part.array.reshape(shape)) for part in (scale, bias, mean))
        inverses = [self._inverse_root(value) for value in add(variance, constant(epsilon)).exact().flat]
        return add(multiply(subtract(x, mean), multiply(scale, Tensor(objects(inverses, shape)))), bias)

    def bump_sums(self, x: Tensor, bumps: Bumps) -> Tensor | None:
        """The sums as sources of their own, if they are the first block and `x` is the net's input."""
        given = [(form.terms, form.offset) for form in x.forms()]
        if self._bumps or given != [({index: ONE}, ZERO) for index in range(self._n_inputs)]:
            return None
        self._bumps, self._sums = bumps, range(self._count, self._count + bumps.heights.shape[1])
        return self._fresh((1, bumps.heights.shape[1]))

    def net(self, outputs: Sequence[Tensor]) -> Net:
        results = [form for tensor in outputs for form in tensor.forms()]
        net = self._layered(results) or self._with_skips(results)
        if not self.is_exact:
            warnings.warn(
                f"batch normalization divides by an irrational square root, which was rounded to {ROOT_BITS} "
                "bits; exact results are about the net with these rounded factors",
                RoundedRoot,
                stacklevel=4,
            )
        return net

    def _fresh(self, shape: Sequence[int]) -> Tensor:
        first, self._count = self._count, self._count + math.prod(shape)
        return Tensor(objects([Form({source: ONE}) for source in range(first, self._count)], shape), True)

    def _inverse_root(self, value: Fraction) -> Fraction:
        if value <= 0:
            raise ValueError(f"its variance plus epsilon is {float(value):g}, but must be positive")
        top, bottom = value.as_integer_ratio()
        if (root := Fraction(math.isqrt(top), math.isqrt(bottom))) ** 2 == value:
            return 1 / root
        self.is_exact = False
        # A dyadic factor keeps the denominators of a whole layer small.
        unit = Fraction(2) ** ((bottom.bit_length() - top.bit_length()) // 2 - ROOT_BITS - 1)
        return math.isqrt(int(1 / (value * unit**2))) * unit

    def _layered(self, results: list[Form]) -> Net | None:
        """The net with its units as they stand in the graph, if each stage reads only the one before."""
        stages = self._stages
        if self._bumps:
            return None
        layers, before = [], range(self._n_inputs)
        for sources, forms in [*stages, (range(0), results)]:
            read = list(before)
            place = {source: column for column, source in enumerate(read)}
            if not all(form.terms.keys() <= place.keys() for form in forms):
                return None
            rows = [{place[source]: weight for source, weight in form.terms.items()} for form in forms]
            layers.append(Layer.from_rows(len(read), rows, [form.offset for form in forms]))
            before = sources
        return Net.from_layers(layers)

    def _with_skips(self, results: list[Form]) -> Net:
        inputs = [Variable(f"x{index}") for index in range(self._n_inputs)]
        values: dict[int, Expr] = dict(enumerate(inputs))
        if self._bumps:
            count = len(self._sums)
            sums = Net(self._n_inputs, (self._bumps,))(inputs)
            values.update(zip(self._sums, sums if count > 1 else [sums], strict=True))

        def expression(form: Form) -> Expr:
            return affine([(weight, values[source]) for source, weight in form.terms.items()], form.offset)

        for sources, forms in self._stages:
            values.update(zip(sources, [rectify(expression(form)) for form in forms], strict=True))
        return Net.from_expr([expression(form) for form in results], inputs)
