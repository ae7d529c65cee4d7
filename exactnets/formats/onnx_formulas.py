"""ONNX's operators that are not piecewise linear, but on constants give exact rationals or their square roots.

The functions are in the manner of `onnx_operators.py`.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from flint import fmpq_mat

from exactnets.core.algebraic import to_fmpq, to_fraction
from exactnets.nets import tensors
from exactnets.nets.arrays import Array, ExactArray
from exactnets.nets.tensors import absolute, add, divide, multiply, square_root
from exactnets.nets.tracing import Tensor, constant, limit_size, whole

MAX_ONE_BY_ONE = 2**20
"""The most entries of a tensor that is computed with a Python object for each."""
MAX_BITS, MAX_TOTAL_BITS = 2**16, 2**28
MAX_DETERMINANT = 64


def longest(x: Tensor) -> int:
    """The bits of the longest numerator and denominator among a constant's entries."""
    exact = replace(x, is_root=False).exact()
    if exact.values.dtype == object:
        return max((q.numerator.bit_length() + q.denominator.bit_length() for q in exact.values), default=1)
    digits = np.finfo(exact.values.dtype).nmant + 1 + exact.denominator.bit_length()
    return int(2 * digits + abs(np.frexp(exact.values)[1]).max(initial=0))


def exact_power(x: Tensor, y: Tensor) -> Tensor | None:
    """None unless the exponents are multiples of a half, and the powers are of moderate length."""
    shape = np.broadcast_shapes(x.shape, y.shape)
    limit_size(shape)
    if y.is_root or not all(part.form or np.isfinite(part.array).all() for part in (x, y)):
        return None
    exponents = set(y.exact().fractions.tolist()) | (
        {Fraction(0)} if y.exact().n_nonzero < y.array.size else set()
    )
    halves = math.lcm(*(exponent.denominator for exponent in exponents))
    most = int(max(map(abs, exponents), default=0) * halves)
    if halves > (1 if x.is_root else 2) or (
        most > 2 and not _is_moderate(most * longest(x), math.prod(shape))
    ):
        return None
    if exponents == {2}:
        return multiply(x, x).broadcast(shape)
    limit_size(shape, MAX_ONE_BY_ONE)
    bases, wholes = (
        _fractions(replace(x, is_root=False).broadcast(shape)),
        _fractions(y.broadcast(shape)) * halves,
    )
    if np.any((bases == 0) & (wholes < 0)):
        raise ValueError("it divides by zero")
    if halves == 1:
        return replace(_tensor(bases**wholes), is_root=x.is_root)
    if np.any((bases < 0) & (wholes % 2 == 1)):
        raise ValueError("it takes the square root of a negative number")
    # These are the squares of the powers, and an odd power keeps its base's sign.
    signs = np.where((bases < 0) & (wholes % 4 == 2), -1, 1)
    return replace(_tensor(signs * bases**wholes), is_root=True)


def reduced_axes(x: Array, axes: Any, noop_with_empty_axes: int) -> tuple[int, ...]:
    return whole(axes or ()) or (() if noop_with_empty_axes else tuple(range(x.ndim)))


def _is_moderate(bits: int, count: int) -> bool:
    return bits <= MAX_BITS and bits * count <= MAX_TOTAL_BITS


def _limit_products(x: Tensor, factors: int, count: int) -> None:
    if not _is_moderate(factors * longest(x), count):
        raise ValueError(
            f"its products of {factors:,} factors are past the limit of {MAX_BITS:,} bits each, "
            f"or {MAX_TOTAL_BITS:,} in all"
        )


def _fractions(x: Tensor) -> Array:
    limit_size(x.shape, MAX_ONE_BY_ONE)
    return np.array(list(x.exact()), object).reshape(x.shape)


def _tensor(entries: Any) -> Tensor:
    array = np.asarray(entries, object)
    return constant(ExactArray([array.size], array), array.shape)


def _square(x: Tensor) -> Tensor:
    return multiply(x, x)


def _sum(
    each: Callable[[Tensor], Tensor],
    x: Tensor,
    axes: Any = None,
    *,
    keepdims: int,
    noop_with_empty_axes: int = 0,
) -> Tensor:
    return tensors.sum_over(each(x), reduced_axes(x.array, axes, noop_with_empty_axes), bool(keepdims))


def _product(x: Tensor, axes: Any = None, *, keepdims: int, noop_with_empty_axes: int = 0) -> Tensor:
    chosen = reduced_axes(x.array, axes, noop_with_empty_axes)
    factors = math.prod(x.shape[axis] for axis in chosen)
    _limit_products(x, factors, x.array.size // max(1, factors))
    return _tensor(np.prod(_fractions(x), chosen, keepdims=bool(keepdims)))


def _running(operation: np.ufunc, x: Tensor, axis: Tensor, *, exclusive: int, reverse: int) -> Tensor:
    (along,), step = whole(axis), -1 if reverse else 1
    if operation is np.multiply:
        _limit_products(x, x.shape[along], x.array.size)
    rows = np.moveaxis(_fractions(x), along, 0)[::step]
    totals = operation.accumulate(
        np.concatenate([np.full((1, *rows.shape[1:]), operation.identity, object), rows])
    )
    return _tensor(np.moveaxis((totals[:-1] if exclusive else totals[1:])[::step], 0, along))


def _range(*ends: Tensor, stash_type: int = 1) -> Tensor:
    (start,), (limit,), (delta,) = (end.exact() for end in ends)
    if not delta:
        raise ValueError("its delta is zero")
    steps = max(Fraction(0), (limit - start) / delta)
    limit_size([count := math.ceil(steps)], MAX_ONE_BY_ONE)
    if not ends[0].is_whole and math.ceil(np.float32(float(steps))) != count:
        raise ValueError("its length depends on rounding, on which runtimes differ; make it of integers")
    return _tensor([start + index * delta for index in range(count)])


def _mod(a: Tensor, b: Tensor, *, fmod: int) -> Tensor:
    limit_size(np.broadcast_shapes(a.shape, b.shape), MAX_ONE_BY_ONE)
    tops, bottoms = _fractions(a), _fractions(b)
    if (bottoms == 0).any():
        raise ValueError("it divides by zero")
    return _tensor(np.where(tops < 0, -1, 1) * (abs(tops) % abs(bottoms)) if fmod else tops % bottoms)


def _einsum(*parts: Tensor, equation: bytes) -> Tensor:
    text, sides, unnamed = equation.decode().replace(" ", ""), dict[str, int](), []
    for term, part in zip(text.partition("->")[0].split(","), parts, strict=True):
        before, _, after = term.partition("...")
        end = part.array.ndim - len(after)
        unnamed.append(part.shape[len(before) : end])
        for letter, side in zip(before + after, part.shape[: len(before)] + part.shape[end:], strict=True):
            sides[letter] = max(side, sides.get(letter, 0))
    limit_size([len(parts), *sides.values(), *np.broadcast_shapes(*unnamed)], MAX_ONE_BY_ONE)
    return _tensor(np.einsum(text, *map(_fractions, parts)))


def _determinant(x: Tensor) -> Tensor:
    *batch, rows, columns = x.shape
    limit_size([rows, columns], MAX_DETERMINANT**2)
    _limit_products(x, rows, x.array.size)
    matrices = _fractions(x).reshape(-1, rows * columns).tolist()
    found = [fmpq_mat(rows, columns, list(map(to_fmpq, entries))).det() for entries in matrices]
    return _tensor(np.array(list(map(to_fraction, found)), object).reshape(batch))


def _lp_normalization(x: Tensor, *, axis: int, p: int) -> Tensor:
    if p not in (1, 2):
        raise ValueError("its p must be 1 or 2")
    total = tensors.sum_over(absolute(x) if p == 1 else _square(x), [axis], True)
    return divide(x, total if p == 1 else square_root(total))


FORMULAS: dict[str, Callable[..., Tensor]] = {
    "CumProd": partial(_running, np.multiply),
    "CumSum": partial(_running, np.add),
    "Det": _determinant,
    "Einsum": _einsum,
    "LpNormalization": _lp_normalization,
    "Mean": lambda *parts: divide(add(*parts), constant(len(parts))),
    "Mod": _mod,
    "Range": _range,
    "Reciprocal": lambda x: divide(constant(1), x),
    "ReduceL1": partial(_sum, absolute),
    "ReduceL2": lambda *inputs, **attributes: square_root(_sum(_square, *inputs, **attributes)),
    "ReduceProd": _product,
    "ReduceSumSquare": partial(_sum, _square),
}
