"""Rational tensors in a graph of floats: Div(a sum of float tensors, a sum of float tensors).

Over the reals that is the tensor itself. A runtime folds it into one float tensor as it loads the model.
A sum is t0 + (t1 + (t2 + ...) / base) / base, with base a power of two, so that no term underflows.
"""

import math
from collections.abc import Iterable
from fractions import Fraction
from itertools import zip_longest

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from exactnets.nets.tensors import limit_size
from exactnets.numeric.floats import Array, nearest
from exactnets.numeric.tolerances import InaccurateExport, cures

# Scaling each input by its own float gives biases of about 53 bits for each input, so small tensors get many terms.
MAX_TERMS, MAX_TERMS_IF_LARGE = 256, 8
SMALL_TENSOR = 4096
Terms = list[float]


class Constants:
    """Collects the initializers of a graph, and the nodes that compute from them alone."""

    def __init__(self, dtype: str, *, exact: bool) -> None:
        self.dtype, self._wants_exact = dtype, exact
        self._largest = float(np.finfo(dtype).max)
        self._base = 2 ** (int(np.finfo(dtype).nmant) + 1)
        self.initializers: list[TensorProto] = []
        self.nodes: list[NodeProto] = []
        self.is_exact = True

    def store(self, name: str, array: Array) -> str:
        limit_size(array.shape)  # We write nothing that we would refuse to read.
        self.initializers.append(numpy_helper.from_array(array, name))
        return name

    def rational(self, name: str, values: Iterable[Fraction], places: Array) -> Array:
        """Define the tensor values[places], with 0 where a place is -1. Returns the floats a runtime gets."""
        numbers = {(0, 1): 0}
        codes = [numbers.setdefault(value.as_integer_ratio(), len(numbers)) for value in values]
        picks = np.array([*codes, 0])[places]
        most = MAX_TERMS if places.size <= SMALL_TENSOR else MAX_TERMS_IF_LARGE
        tops, bottoms = zip(*[self._quotient(name, *ratio, most) for ratio in numbers], strict=True)
        if all(bottom == [1.0] for bottom in bottoms):
            return self._sum(name, tops, picks)
        parts = [f"{name}_numerator", f"{name}_denominator"]
        folded: Array = self._sum(parts[0], tops, picks) / self._sum(parts[1], bottoms, picks)
        self.nodes.append(helper.make_node("Div", parts, [name]))
        return folded

    def nearest(self, name: str, value: Fraction) -> float:
        high = nearest(value)
        if abs(high) > self._largest:
            raise InaccurateExport(
                f"the tensor {name} has a weight too large for {self.dtype}. {cures(self.dtype)}"
            )
        return high if self.dtype == "float64" else float(np.float32(high))

    def _quotient(self, name: str, numerator: int, denominator: int, most: int) -> tuple[Terms, Terms]:
        value = Fraction(numerator, denominator)
        high = self.nearest(name, value)
        if high.as_integer_ratio() == (numerator, denominator):
            return [high], [1.0]
        if self._wants_exact and denominator.bit_length() <= 2 * most * self._base.bit_length():
            # The odd part of the denominator, scaled into (1/2, 1] so that neither side can overflow.
            odd = denominator // (denominator & -denominator)
            divisor = Fraction(odd, 1 << (odd - 1).bit_length())
            top, bottom = self._terms(name, value * divisor, most), self._terms(name, divisor, most)
            if top and bottom:
                return top, bottom
        self.is_exact = False
        return [high], [1.0]

    def _terms(self, name: str, value: Fraction, most: int) -> Terms | None:
        terms: Terms = []
        while value and len(terms) < most:
            terms.append(self.nearest(name, value))
            value = (value - Fraction(terms[-1])) * self._base
        return None if value else terms

    def _sum(self, name: str, entries: Iterable[Terms], picks: Array) -> Array:
        terms = [np.array(column, self.dtype)[picks] for column in zip_longest(*entries, fillvalue=0.0)]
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


def in_order(*shape: int) -> Array:
    """The places of a tensor whose values are all given, row by row."""
    return np.arange(math.prod(shape)).reshape(shape)
