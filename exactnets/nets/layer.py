"""One affine map of eq. (1)."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

from exactnets.nets.arrays import ExactArray, Row


@dataclass(frozen=True)
class Layer:
    """x -> weights @ x + offsets. `rows` and `bias` give the same numbers as Fractions."""

    weights: ExactArray
    offsets: ExactArray

    @classmethod
    def from_rows(
        cls, n_inputs: int, rows: Iterable[Mapping[int, Fraction]], bias: Iterable[Fraction]
    ) -> Layer:
        weights = ExactArray.from_rows(n_inputs, rows)
        return cls(weights, ExactArray([len(weights)], list(bias)))

    @classmethod
    def from_arrays(cls, weights: Any, bias: Any) -> Layer:
        """From a dense or SciPy sparse (out, in) matrix, and a bias or None."""
        matrix = ExactArray.of(weights, 2, "W")
        offsets = ExactArray.zeros(len(matrix)) if bias is None else ExactArray.of(bias, 1, "b")
        if len(offsets) != len(matrix):
            raise ValueError(
                f"W has {len(matrix)} rows but b has {len(offsets)} entries; W is (outputs, inputs)"
            )
        return cls(matrix, offsets)

    @property
    def n_inputs(self) -> int:
        return self.weights.shape[1]

    @property
    def n_outputs(self) -> int:
        return self.weights.shape[0]

    @property
    def rows(self) -> tuple[Row, ...]:
        return self.weights.rows

    @cached_property
    def bias(self) -> tuple[Fraction, ...]:
        return tuple(self.offsets)

    @property
    def n_nonzero(self) -> int:
        return self.weights.n_nonzero + self.offsets.n_nonzero

    @property
    def max_weight(self) -> Fraction:
        return max(self.weights.largest, self.offsets.largest)
