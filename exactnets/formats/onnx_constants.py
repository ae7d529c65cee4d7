"""Rational tensors in a graph of floats: Div(a sum of float tensors, a sum of float tensors).

Over the reals that is the tensor itself. A runtime folds it into one float tensor as it loads the model.
A sum is t0 + (t1 + (t2 + ...) / base) / base, with base a power of two, so that no term underflows.
"""

from fractions import Fraction
from itertools import zip_longest

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from exactnets.formats.onnx_interpreter import MAX_STORED
from exactnets.nets.arrays import Array, ExactArray, nearest_float
from exactnets.nets.tracing import limit_size
from exactnets.numeric.tolerances import InaccurateExport, cures

# Constructions give biases of thousands of bits, so small tensors get many terms.
MAX_TERMS, MAX_TERMS_IF_LARGE = 256, 8
SMALL_TENSOR = 4096
Terms = list[float]


class Constants:
    """Collects the initializers of a graph, and the nodes that compute from them alone."""

    def __init__(self, dtype: str, *, exact: bool) -> None:
        self.dtype, self._wants_exact = dtype, exact
        self._base = 2 ** (int(np.finfo(dtype).nmant) + 1)
        self.initializers: list[TensorProto] = []
        self.nodes: list[NodeProto] = []
        self.is_exact = True

    def store(self, name: str, array: Array) -> str:
        limit_size(array.shape, MAX_STORED)  # We write nothing that we would refuse to read.
        self.initializers.append(numpy_helper.from_array(array, name))
        return name

    def rational(self, name: str, array: ExactArray) -> Array:
        """Define a tensor with these entries. Returns the floats that a runtime gets."""
        near = self.nearest(name, array)
        most = 1 if not self._wants_exact else MAX_TERMS if array.size <= SMALL_TENSOR else MAX_TERMS_IF_LARGE
        tops, bottoms = self._split(array.values, most), self._split(np.array(float(array.denominator)), most)
        if tops and bottoms and (array.denominator == 1 or self._wants_exact):
            tops = [array.spread(top) for top in tops]
        elif self._wants_exact:
            numbers = {(0, 1): 0}
            codes = [numbers.setdefault(value.as_integer_ratio(), len(numbers)) for value in array.fractions]
            picks = array.spread(np.array(codes))
            tops, bottoms = (
                [np.array(column, self.dtype)[picks] for column in zip_longest(*side, fillvalue=0.0)]
                for side in zip(*[self._quotient(*ratio, most) for ratio in numbers], strict=True)
            )
        else:
            self.is_exact &= ExactArray(array.shape, near, array.positions) == array
            tops, bottoms = [array.spread(near)], []
        is_whole = len(bottoms) <= 1 and all((bottom == 1).all() for bottom in bottoms)
        if len(tops) > 1 or not is_whole:
            limit_size(array.shape)
        if is_whole:
            return self._sum(name, tops)
        parts = [f"{name}_numerator", f"{name}_denominator"]
        folded = np.asarray(self._sum(parts[0], tops) / self._sum(parts[1], bottoms))
        self.nodes.append(helper.make_node("Div", parts, [name]))
        return folded

    def nearest(self, name: str, array: ExactArray) -> Array:
        """The floats in the places of its `values`."""
        with np.errstate(over="ignore"):
            near = array.floats.astype(self.dtype)
        if not np.isfinite(near).all():
            raise InaccurateExport(
                f"the tensor {name} has a weight too large for {self.dtype}. {cures(self.dtype)}"
            )
        return near

    def _split(self, values: Array, most: int) -> list[Array]:
        """The terms of floats, all at once. There are none for Fractions, or if there are too many."""
        terms: list[Array] = []
        with np.errstate(all="ignore"):
            while values.dtype != object and len(terms) < most:
                terms.append(values.astype(self.dtype))
                if (terms[-1] == values).all():
                    return terms
                values = (values - terms[-1]) * self._base
        return []

    def _float(self, value: Fraction) -> float:
        return float(np.array(nearest_float(*value.as_integer_ratio()), self.dtype))

    def _quotient(self, numerator: int, denominator: int, most: int) -> tuple[Terms, Terms]:
        value = Fraction(numerator, denominator)
        high = self._float(value)
        if high.as_integer_ratio() == (numerator, denominator):
            return [high], [1.0]
        if denominator.bit_length() <= 2 * most * self._base.bit_length():
            # The odd part of the denominator, scaled into (1/2, 1] so that neither side can overflow.
            odd = denominator // (denominator & -denominator)
            divisor = Fraction(odd, 1 << (odd - 1).bit_length())
            top, bottom = self._terms(value * divisor, most), self._terms(divisor, most)
            if top and bottom:
                return top, bottom
        self.is_exact = False
        return [high], [1.0]

    def _terms(self, value: Fraction, most: int) -> Terms | None:
        terms: Terms = []
        while value and len(terms) < most:
            terms.append(self._float(value))
            value = (value - Fraction(terms[-1])) * self._base
        return None if value else terms

    def _sum(self, name: str, terms: list[Array]) -> Array:
        folded = np.asarray(terms.pop())
        total = self.store(f"{name}_term{len(terms)}" if terms else name, folded)
        base = self.store(f"{name}_base", np.array(self._base, self.dtype)) if terms else ""
        for index, term in reversed(list(enumerate(terms))):
            stored, rest = self.store(f"{name}_term{index}", np.asarray(term)), f"{name}_rest{index}"
            self.nodes.append(helper.make_node("Div", [total, base], [rest]))
            total = f"{name}_sum{index}" if index else name
            self.nodes.append(helper.make_node("Add", [stored, rest], [total]))
            folded = np.asarray(term + folded / np.array(self._base, self.dtype))
        return folded
