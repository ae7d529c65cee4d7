"""Exact arithmetic on the tensors of another framework's graph, with NumPy's rules for shapes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from exactnets.core.numbers import datum
from exactnets.nets.affine_forms import ZERO, Form, combine, total

MAX_ENTRIES = 20_000_000


@dataclass(frozen=True)
class Tensor:
    """Forms if it `varies` with the input; otherwise numbers as they were stored, or Fractions."""

    array: Any
    varies: bool = False

    @property
    def is_whole(self) -> bool:
        return bool(self.array.dtype.kind in "iu")

    def holding(self, array: Any) -> "Tensor":
        """The same kind of tensor, with entries picked from this one."""
        return Tensor(np.asarray(array, dtype=self.array.dtype), self.varies)

    def exact(self) -> Any:
        """The entries as an array of Forms or of Fractions."""
        if self.array.dtype == object:
            return self.array
        return objects(_fractions(self.array.ravel()), self.array.shape)

    def forms(self) -> list[Form]:
        entries = self.exact().ravel().tolist()
        return list(entries) if self.varies else [Form({}, entry) for entry in entries]


def constant(values: Any) -> Tensor:
    array = np.asarray(values)
    return Tensor(array.astype(float) if array.dtype.kind == "V" else array)  # bfloat16 and its kin


def objects(entries: Sequence[Any], shape: Sequence[int]) -> Any:
    return np.fromiter(entries, object, len(entries)).reshape(shape)


def limit_size(shape: Sequence[int]) -> None:
    if math.prod(max(1, int(side)) for side in shape) > MAX_ENTRIES:
        raise ValueError(f"a tensor of shape {list(shape)} is past the limit of {MAX_ENTRIES:,} entries")


def add(a: Tensor, b: Tensor) -> Tensor:
    return _elementwise(np.add, a, b)


def subtract(a: Tensor, b: Tensor) -> Tensor:
    return add(a, negate(b))


def negate(a: Tensor) -> Tensor:
    return multiply(a, constant(-1))


def multiply(a: Tensor, b: Tensor) -> Tensor:
    _require_a_constant(a, b)
    return _elementwise(np.multiply, a, b)


def divide(a: Tensor, b: Tensor) -> Tensor:
    if b.varies:
        raise ValueError("its divisor depends on the input, so it is not piecewise linear")
    divisors = b.exact().ravel().tolist()
    if not all(divisors):
        raise ValueError("it divides by zero")
    return multiply(a, Tensor(objects([1 / divisor for divisor in divisors], b.array.shape)))


def matmul(a: Tensor, b: Tensor) -> Tensor:
    _require_a_constant(a, b)
    if not a.array.ndim or not b.array.ndim:
        raise ValueError("a matrix product takes no scalars")
    left = a.array[None] if a.array.ndim == 1 else a.array
    right = b.array[:, None] if b.array.ndim == 1 else b.array
    if left.shape[-1] != right.shape[-2]:
        raise ValueError(f"the shapes {list(a.array.shape)} and {list(b.array.shape)} cannot be multiplied")
    batch = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    limit_size(shape := (*batch, left.shape[-2], right.shape[-1]))
    left, right = (np.broadcast_to(side, batch + side.shape[-2:]) for side in (left, right))
    result = np.empty(shape, object)
    for index in np.ndindex(batch):
        if b.varies:
            result[index] = _apply(left[index], b.holding(right[index].T)).T
        else:
            result[index] = _apply(right[index].T, a.holding(left[index]))
    kept = batch + a.array.shape[-2:-1] + (b.array.shape[-1:] if b.array.ndim > 1 else ())
    return Tensor(result.reshape(kept), a.varies or b.varies)


def sum_over(a: Tensor, axes: Sequence[int], keep: bool) -> Tensor:
    moved = np.moveaxis(a.array, axes, range(-len(axes), 0))
    shape = moved.shape[: moved.ndim - len(axes)]
    forms, count = a.holding(moved).forms(), math.prod(moved.shape[len(shape) :])
    sums = [total(forms[index * count : (index + 1) * count]) for index in range(math.prod(shape))]
    result = objects(sums if a.varies else [form.offset for form in sums], shape)
    return Tensor(np.expand_dims(result, tuple(axes)) if keep else result, a.varies)


def mean_over(a: Tensor, axes: Sequence[int], keep: bool) -> Tensor:
    return divide(sum_over(a, axes, keep), constant(math.prod(a.array.shape[axis] for axis in axes)))


def concatenate(parts: Sequence[Tensor], axis: int) -> Tensor:
    limit_size([sum(part.array.size for part in parts)])
    if any(part.varies for part in parts):
        return Tensor(np.concatenate([objects(part.forms(), part.array.shape) for part in parts], axis), True)
    is_uniform = len({part.array.dtype for part in parts}) == 1
    return Tensor(np.concatenate([part.array if is_uniform else part.exact() for part in parts], axis))


def _elementwise(operation: Any, a: Tensor, b: Tensor) -> Tensor:
    limit_size(np.broadcast_shapes(a.array.shape, b.array.shape))
    if a.is_whole and b.is_whole:
        return constant(operation(a.array, b.array))
    return Tensor(np.asarray(operation(a.exact(), b.exact()), dtype=object), a.varies or b.varies)


def _apply(matrix: Any, vectors: Tensor) -> Any:
    """The constant (out, in) matrix applied to each row of `vectors`."""
    rows = []
    for row in matrix:
        columns = np.flatnonzero(row)
        rows.append((columns.tolist(), _fractions(row[columns])))
    images = [form for vector in vectors.array for form in combine(rows, vectors.holding(vector).forms())]
    entries = images if vectors.varies else [form.offset for form in images]
    return objects(entries, (len(vectors.array), len(matrix)))


def _fractions(values: Any) -> list[Fraction]:
    if values.dtype.kind == "f" and np.isfinite(values).all():
        return [Fraction(*value.as_integer_ratio()) if value else ZERO for value in values.tolist()]
    return [datum(value) for value in values.tolist()]


def _require_a_constant(a: Tensor, b: Tensor) -> None:
    if a.varies and b.varies:
        raise ValueError("both factors depend on the input, so their product is not piecewise linear")
