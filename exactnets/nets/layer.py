"""One affine map of a net, exact and sparse."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from operator import mul
from typing import Any

from exactnets.core.numbers import matrix, vector

Row = tuple[tuple[int, ...], tuple[Fraction, ...]]


@dataclass(frozen=True)
class Layer:
    """x -> W x + b. A row of W is its non-zero columns, in increasing order, and their weights."""

    n_inputs: int
    rows: tuple[Row, ...]
    bias: tuple[Fraction, ...]

    @classmethod
    def from_rows(
        cls, n_inputs: int, rows: Iterable[Mapping[int, Fraction]], bias: Iterable[Fraction]
    ) -> Layer:
        packed = []
        for row in rows:
            columns = tuple(sorted(column for column, weight in row.items() if weight))
            packed.append((columns, tuple([row[column] for column in columns])))
        return cls(n_inputs, tuple(packed), tuple(bias))

    @classmethod
    def from_arrays(cls, weights: Any, bias: Any) -> Layer:
        """From a dense or SciPy sparse (out, in) matrix, and a bias or None."""
        if hasattr(weights, "tolil"):
            sparse = weights.tolil()
            n_inputs = sparse.shape[1]
            rows = [
                dict(zip(columns, vector(values, f"W[{index}].data"), strict=True))
                for index, (columns, values) in enumerate(zip(sparse.rows, sparse.data, strict=True))
            ]
        else:
            dense = matrix(weights, "W")
            n_inputs = len(dense[0]) if dense else getattr(weights, "shape", (0, 0))[-1]
            rows = [dict(enumerate(row)) for row in dense]
        offsets = (Fraction(0),) * len(rows) if bias is None else vector(bias, "b")
        if len(offsets) != len(rows):
            raise ValueError(
                f"W has {len(rows)} rows but b has {len(offsets)} entries; W is (outputs, inputs)"
            )
        return cls.from_rows(n_inputs, rows, offsets)

    @property
    def n_outputs(self) -> int:
        return len(self.rows)

    @property
    def n_nonzero(self) -> int:
        return sum(len(columns) for columns, _ in self.rows) + sum(map(bool, self.bias))

    @property
    def max_weight(self) -> Fraction:
        entries = {*self.bias, *(weight for _, weights in self.rows for weight in weights)}
        return max(map(abs, entries), default=Fraction(0))

    def apply(self, numerators: Sequence[int], denominator: int) -> tuple[list[int], int]:
        """The image of a vector over a common denominator; integers are far faster than Fractions."""
        scale, rows = self._integral
        entry = numerators.__getitem__
        image = [
            sum(map(mul, weights, map(entry, columns)), bias * denominator) for columns, weights, bias in rows
        ]
        common = math.gcd(denominator * scale, *image)
        return [value // common for value in image], denominator * scale // common

    @cached_property
    def _integral(self) -> tuple[int, list[tuple[tuple[int, ...], list[int], int]]]:
        scale = math.lcm(
            *{weight.denominator for weights in (self.bias, *(w for _, w in self.rows)) for weight in weights}
        )
        return scale, [
            (
                columns,
                [weight.numerator * (scale // weight.denominator) for weight in weights],
                int(bias * scale),
            )
            for (columns, weights), bias in zip(self.rows, self.bias, strict=True)
        ]
