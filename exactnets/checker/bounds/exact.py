"""A leaf of the rule `bounds` that is closed in exact numbers. Rounding cannot do that where a bound is attained.

In the leaf's case a sum of rows with multipliers >= 0 is >= 0, and > 0 if a strict row is in it. Going from the last
block to the first, each term a relu(z) is replaced by c z, which is no smaller if

    a <= c or z <= 0,   and   c <= 0 or z >= 0,

since relu(z) is z or 0. A sign comes from the leaf's ends, which the replay has checked, or from the signs of all of
z's terms: rounding leaves open that of the difference of two ReLUs that are off. What is left is affine in the inputs,
and is largest at ends of the box. If its value there is < 0, or is 0 while a strict row or a strict end was used, the
case has no point in the leaf.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache
from typing import Any

from ..data import read_ratio, require
from ..logic import Formula
from ..tensors import Affine, Array, Relu
from .layout import Held, Layout
from .trees import Exact

Ends = Sequence[tuple[int, int, float]]


class ExactLeaves:
    def __init__(self, layout: Layout, facts: Sequence[Formula]) -> None:
        self.layout, self.facts, self.number = layout, facts, layout.atoms.number
        self._rows = cache(self._row_reader)

    def close(self, leaf: Exact, ends: Ends) -> None:
        layout = self.layout
        holding = [
            own
            for fact in self.facts
            for own in (fact.parts[leaf.case].conjuncts() if fact.word == "or" else [fact])
        ]
        positive = {id(fact.poly) for fact in holding if fact.word == ">"}
        weights = dict(zip(layout.cases[leaf.case], map(self._read, leaf.multipliers), strict=True))
        require(
            all(weight >= 0 for weight in weights.values()), "an inequality cannot have a negative multiplier"
        )
        is_strict = any(weight and id(layout.rows[row]) in positive for row, weight in weights.items())
        top, slopes = self._pulled_back(weights, leaf, ends)

        # For each input and side: the least m known with -side * input <= m, and whether it may be attained.
        limits: dict[tuple[int, int], list[tuple[Any, bool]]] = {}
        for poly in layout.ends:
            (atom,) = monomial = max(poly)
            limit = poly.get((), 0) / abs(poly[monomial]), id(poly) not in positive
            limits.setdefault((atom, 1 if poly[monomial] > 0 else -1), []).append(limit)
        for index, side, end in ends:
            if index < len(layout.inputs):
                limit = self.number(*Fraction(-side * end).as_integer_ratio()), True
                limits[layout.inputs[index], side].append(limit)
        for atom, slope in zip(layout.inputs, slopes, strict=True):
            if slope:
                most, is_attained = min(limits[atom, -1 if slope > 0 else 1])
                top, is_strict = top + abs(slope) * most, is_strict or not is_attained
        require(top < 0 or (top == 0 and is_strict), "an exact leaf stays open")

    def _read(self, text: Any) -> Any:
        return self.number(*read_ratio(text))

    def _row_reader(self, matrix: Any) -> Callable[[int], list[tuple[int, Any]]]:
        """As `matrix.rows`, but each on request, since most ReLUs are off."""
        if not isinstance(matrix, Array):
            return list(matrix.rows(self.number)).__getitem__
        (positions, values), width = matrix.numerators(), matrix.shape[-1]

        def row(unit: int) -> list[tuple[int, Any]]:
            own = slice(bisect_left(positions, unit * width), bisect_left(positions, (unit + 1) * width))
            ratios = zip(positions[own], [value.as_integer_ratio() for value in values[own]], strict=True)
            return [(at % width, self.number(p, q * matrix.denominator)) for at, (p, q) in ratios]

        return row

    def _signs(self, stated: set[tuple[int, int]]) -> Callable[[int, int, int], bool]:
        """Whether side times a unit of a block's output is seen to be >= 0, term by term. Inputs have no sign."""
        blocks: list[Any] = [None, *self.layout.blocks]
        gates = [index for index, block in enumerate(blocks) if isinstance(block, Relu | Held)]
        firsts = dict(zip(gates, self.layout.starts[1:], strict=False))
        biases = cache(lambda index: dict(self._rows(blocks[index].bias)(0)))

        @cache
        def has_sign(index: int, unit: int, side: int) -> bool:
            self.layout.tick()
            if isinstance(block := blocks[index], Relu | Held):
                is_known = (firsts[index] + unit, side) in stated or (side > 0 and isinstance(block, Relu))
                return is_known or has_sign(block.source, unit, side)
            if not isinstance(block, Affine) or side * biases(index).get(unit, 0) < 0:
                return False
            for source, matrix in block.terms:
                for column, weight in self._rows(matrix)(unit):
                    if weight and not has_sign(source, column, side if weight > 0 else -side):
                        return False
            return True

        return has_sign

    def _pulled_back(self, weights: dict[int, Any], leaf: Exact, ends: Ends) -> tuple[Any, list[Any]]:
        """The constant and the slopes of an affine function of the inputs that is at least the sum of rows."""
        layout, zero = self.layout, self.number(0, 1)
        signs = {(index, side) for index, side, end in ends if side * end >= 0}
        chosen = dict(zip(leaf.relus, leaf.coefficients, strict=True))
        pending = [[zero] * size for size in layout.sizes]
        pending[-1] = [weights.get(row, zero) for row in range(layout.sizes[-1])]
        top, first = zero, layout.starts[-1]
        has_sign = self._signs(signs)
        for block in reversed(layout.blocks):
            own = pending.pop()
            if isinstance(block, Affine):
                top += sum(own[unit] * bias for unit, bias in self._rows(block.bias)(0))
                for source, matrix in block.terms:
                    into, row = pending[source], self._rows(matrix)
                    for unit, a in enumerate(own):
                        layout.tick()
                        for column, weight in row(unit) if a else ():
                            into[column] += a * weight
                continue
            require(isinstance(block, Relu | Held), "an exact leaf needs a net without roots")
            first -= len(own)
            for unit, a in enumerate(own):
                j, c = first + unit, a
                if isinstance(block, Relu):
                    if j not in chosen:
                        c = a if (j, 1) in signs else zero
                    elif chosen[j] is not None:
                        c = self._read(chosen[j])
                    for side, is_needed in ((-1, a > c), (1, c > 0)):
                        is_known = not is_needed or (j, side) in signs or has_sign(block.source, unit, side)
                        require(is_known, "an exact leaf needs the sign of a ReLU")
                pending[block.source][unit] += c
        return top, pending[0]
