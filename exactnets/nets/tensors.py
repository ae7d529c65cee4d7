"""Exact operations on traced tensors, with NumPy's rules for shapes.

Two affine maps in a row are folded into one where that only moves or negates weights, or where there are few of them.
Otherwise each is a block, so that floats stay floats.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import reduce
from itertools import accumulate
from typing import Any

import numpy as np

from exactnets.core.expr import ZERO
from exactnets.nets.arrays import Array, ExactArray
from exactnets.nets.blocks import Affine, Block, Exact, Relu, Root
from exactnets.nets.tracing import Form, Tensor, constant, limit_size

# A longer sum becomes a block before it is added to, so that a chain of skips stays linear in size.
_MOST_TERMS = 4


def add(*parts: Tensor) -> Tensor:
    shape = np.broadcast_shapes(*(part.shape for part in parts))
    forms = [_short(part.broadcast(shape)) for part in parts]
    terms = tuple(term for form in forms for term in form.affine.terms)
    bias = reduce(ExactArray.__add__, [form.affine.bias for form in forms])
    return _of(forms, Affine(terms, bias), shape)


def subtract(a: Tensor, b: Tensor) -> Tensor:
    return add(a, negate(b))


def negate(a: Tensor) -> Tensor:
    return multiply(a, constant(-1))


def multiply(a: Tensor, b: Tensor) -> Tensor:
    _require_a_constant(a, b)
    shape = np.broadcast_shapes(a.shape, b.shape)
    x, factor = (b, a) if b.varies else (a, b)
    if factor.form is None and x.shape == shape and (factor.array == 1).all():
        return x
    if a.is_root or b.is_root:
        if not x.varies:
            return replace(multiply(_squared(a), _squared(b)), is_root=True)
        form, order = _in_stored_order(x.broadcast(shape))
        squares = _squared(factor).broadcast(shape).exact().take(np.argsort(order, axis=None))
        assert form.trace
        root = Root(form.settle(), squares, ExactArray.zeros(len(squares)))
        return form.trace.apply(root, shape).holding(order)
    form, factors = x.broadcast(shape).rows(), factor.broadcast(shape).exact()
    if not form.is_light and not (factors.is_floats and (abs(factors.values) == 1).all()):
        form.settle()
    terms = []
    for source, weights in form.affine.terms:
        beside = factors.take(weights.coordinates[0])
        terms.append((source, weights * beside.scattered(weights.shape, weights.places[beside.places])))
    return _of([form], Affine(tuple(terms), form.affine.bias * factors), shape)


def divide(a: Tensor, b: Tensor) -> Tensor:
    if b.varies:
        raise ValueError("its divisor depends on the input, so it is not piecewise linear")
    divisors = replace(b, is_root=False).exact()
    if divisors.n_nonzero < divisors.size:
        raise ValueError("it divides by zero")
    inverses = constant(divisors.joined(divisors, lambda value, _: 1 / value), b.shape)
    return multiply(a, replace(inverses, is_root=b.is_root))


def square_root(a: Tensor) -> Tensor:
    if a.varies:
        raise ValueError("the square root of what depends on the input is not piecewise linear")
    if (a.exact().values < 0).any():
        raise ValueError("it takes the square root of a negative number")
    return replace(a.rows().tensor(a.shape), is_root=True)


def matmul(a: Tensor, b: Tensor) -> Tensor:
    _require_a_constant(a, b)
    if not a.shape or not b.shape:
        raise ValueError("a matrix product takes no scalars")
    left = a.array[None] if a.array.ndim == 1 else a.array
    right = (b.array[:, None] if b.array.ndim == 1 else b.array).swapaxes(-1, -2)
    if left.shape[-1] != right.shape[-1]:
        raise ValueError(f"the shapes {list(a.shape)} and {list(b.shape)} cannot be multiplied")
    batch = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    if b.varies:
        product = _applied(a.holding(left), b.holding(right), batch)
        product = product.holding(product.array.swapaxes(-1, -2))
    else:
        product = _applied(b.holding(right), a.holding(left), batch)
    return product.holding(product.array.reshape(batch + a.shape[-2:-1] + b.shape[-1:] * (b.array.ndim > 1)))


def sum_over(a: Tensor, axes: Sequence[int], keep: bool) -> Tensor:
    moved = np.moveaxis(a.array, axes, range(-len(axes), 0))
    shape = moved.shape[: moved.ndim - len(axes)]
    form, size, count = a.holding(moved).rows(), math.prod(shape), math.prod(moved.shape[len(shape) :])
    if not form.is_light:
        form.settle()
    terms = []
    for source, weights in form.affine.terms:
        (rows, columns), width = weights.coordinates, weights.shape[1]
        terms.append((source, weights.scattered((size, width), rows // count * width + columns)))
    bias = form.affine.bias.reshaped(size, count) @ ExactArray([count], np.ones(count))
    total = _of([form], Affine(tuple(terms), bias), shape)
    return total.holding(np.expand_dims(total.array, tuple(axes))) if keep else total


def mean_over(a: Tensor, axes: Sequence[int], keep: bool) -> Tensor:
    count = constant(math.prod(a.shape[axis] for axis in axes))
    if a.form and a.form.trace and a.form.trace.has_images:  # A global average then takes one block.
        return sum_over(divide(a, count), axes, keep)
    return divide(sum_over(a, axes, keep), count)


def concatenate(parts: Sequence[Tensor], axis: int) -> Tensor:
    *tops, size = accumulate((part.array.size for part in parts), initial=0)
    limit_size([size])
    if len({(part.form, part.array.dtype, part.is_root) for part in parts}) == 1:
        return parts[0].holding(np.concatenate([part.array for part in parts], axis))
    forms = [part.rows() for part in parts]
    stacks = defaultdict(list)
    for form, top in zip(forms, tops, strict=True):
        repeats: Counter[int] = Counter()
        for source, weights in form.affine.terms:
            repeats[source] += 1
            stacks[source, repeats[source], weights.shape[1]].append((weights, top, 0))
    terms = [(key[0], ExactArray.assembled((size, key[2]), stack)) for key, stack in stacks.items()]
    bias = ExactArray.assembled([size], [(f.affine.bias, 0, top) for f, top in zip(forms, tops, strict=True)])
    rows = [top + np.arange(p.array.size).reshape(p.shape) for p, top in zip(parts, tops, strict=True)]
    return _of(forms, Affine(tuple(terms), bias), [size]).holding(np.concatenate(rows, axis))


def flattened(parts: Sequence[Tensor]) -> Tensor:
    """All their entries in one vector."""
    return concatenate([part.holding(part.array.ravel()) for part in parts], 0)


def through(x: Tensor, block: Callable[[int], Block], shape: Sequence[int]) -> Tensor:
    """The output of a rational block, which is made for the value that holds x."""
    if (form := x.rows()).trace:
        return form.trace.apply(block(form.settle()), shape)
    size = block(0).size([x.array.size])
    numerators, below, _ = block(0).exact([Exact.of([list(form.affine.bias)])], 0)
    return constant(ExactArray([size], [Fraction(value, below) for value in numerators[:, 0]]), shape)


def relu(x: Tensor) -> Tensor:
    form, order = _in_stored_order(x)
    if form.trace:
        return form.trace.apply(Relu(form.settle()), x.shape).holding(order)
    bias = form.affine.bias
    return constant(bias.joined(bias, lambda value, _: max(value, ZERO)), x.shape)


def leaky_relu(x: Tensor, slope: Tensor) -> Tensor:
    """Two units for each entry, so that no identity channel is needed."""
    above, below = _relus(x, negate(x))
    return subtract(above, multiply(below, slope.broadcast(x.shape)))


def absolute(x: Tensor) -> Tensor:
    return leaky_relu(x, constant(-1))


def maximum(a: Tensor, b: Tensor) -> Tensor:
    base, other = (b, a) if a.varies or _is_all(b, -math.inf) else (a, b)
    if _is_all(base, -math.inf):
        return other.broadcast(np.broadcast_shapes(a.shape, b.shape))
    return add(base, relu(subtract(other, base)))


def minimum(a: Tensor, b: Tensor) -> Tensor:
    a, b = (x.holding(-x.array) if _is_all(x, math.inf) else negate(x) for x in (a, b))
    return negate(maximum(a, b))


def clip(x: Tensor, low: Tensor | None, high: Tensor | None) -> Tensor:
    is_open = (low and _is_all(low, -math.inf)) or (high and _is_all(high, math.inf))
    if low and high and not is_open and not (gap := subtract(high, low)).varies and min(gap.exact()) >= 0:
        return add(low, subtract(*_relus(subtract(x, low), subtract(x, high))))
    x = maximum(x, low) if low else x
    return minimum(x, high) if high else x


def batch_norm(
    x: Tensor, scale: Tensor, bias: Tensor, mean: Tensor, variance: Tensor, epsilon: float
) -> Tensor:
    """The inference form, along axis 1."""
    if variance.varies:
        raise ValueError("its variance depends on the input; export the model in inference mode")
    spread = add(variance, constant(epsilon))
    if (least := min(spread.exact(), default=1)) <= 0:
        raise ValueError(f"its variance plus epsilon is {float(least):g}, but must be positive")
    shape = (-1, *[1] * (x.array.ndim - 2))
    scale, bias, mean, spread = (p.holding(p.array.reshape(shape)) for p in (scale, bias, mean, spread))
    return add(multiply(subtract(x, mean), divide(scale, square_root(spread))), bias)


def as_whole(x: Tensor, dtype: Any, *, truncate: bool = False) -> Tensor:
    """An exact constant as integers or bools. Runtimes differ on what a type cannot hold, so that is refused."""
    kind, entries = np.dtype(dtype), list(x.exact())
    wholes = list(map(int, entries))
    low, high = (0, 1) if kind.kind == "b" else (np.iinfo(kind).min, np.iinfo(kind).max)
    for entry, whole in zip(entries, wholes, strict=True):
        if not low <= whole <= high or (whole != entry and not truncate):
            raise ValueError(
                f"it gives the constant {str(entry):.40}, which {kind.name} cannot hold; use floats"
            )
    return constant(np.array(wholes, kind).reshape(x.shape))


def _of(operands: Sequence[Form], affine: Affine, shape: Sequence[int]) -> Tensor:
    return Form(affine, next((form.trace for form in operands if form.trace), None)).tensor(shape)


def _in_stored_order(x: Tensor) -> tuple[Form, Array]:
    """A form with the entries of x, and the row of each.

    An image whose axes were moved, as for channels last, is put back in the order of the value that it comes from.
    So what works entry by entry needs no block to move them.
    """
    form, order = x.rows(), np.arange(x.array.size)
    if form.trace and form.trace.has_images and form.affine.terms:
        weights = form.affine.terms[0][1]
        rows, columns = weights.coordinates
        is_moved = np.array_equal(rows, order) and not np.array_equal(columns, order)
        if is_moved and np.array_equal(np.sort(columns), order):
            form, order = x.holding(x.array.ravel()[np.argsort(columns)]).rows(), columns
    return form, order.reshape(x.shape)


def _short(x: Tensor) -> Form:
    if x.form and len(x.form.affine.terms) > _MOST_TERMS:
        x.form.settle()
    return x.rows()


def _squared(x: Tensor) -> Tensor:
    """c |c| for each entry c of a constant."""
    if x.is_root:
        return replace(x, is_root=False)
    return constant(x.exact() * abs(x.exact()), x.shape)


def _applied(matrices: Tensor, vectors: Tensor, batch: tuple[int, ...]) -> Tensor:
    """Constants of shape (..., n, k) times each of the vectors (..., m, k), as (*batch, m, n)."""
    (n, k), m = matrices.shape[-2:], vectors.shape[-2]
    form, count = vectors.broadcast((*batch, m, k)).rows(), math.prod(batch) * m
    limit_size(shape := (*batch, m, n))
    if count == 1:
        weights = matrices.exact().reshaped(n, k)
    elif not form.trace and not batch:
        product = form.affine.bias.reshaped(m, k) @ matrices.exact().reshaped(n, k).transposed()
        return constant(product, shape)
    else:
        copies = matrices.holding(matrices.array[..., None, :, :]).broadcast((*shape, k)).exact()
        rows, columns = np.divmod(copies.places, k or 1)
        weights = copies.scattered((count * n, count * k), (rows * count + rows // (n or 1)) * k + columns)
    if not form.trace:
        return _of([form], Affine((), weights @ form.affine.bias), shape)
    if not _only_picks(form.affine):
        form.settle()
    terms = tuple((source, _through(weights, picks)) for source, picks in form.affine.terms)
    return _of([form], Affine(terms, ExactArray.zeros(count * n)), shape)


def _only_picks(affine: Affine) -> bool:
    """Whether each output is at most one entry of a value, and no two are the same."""
    if affine.bias.n_nonzero or sum(weights.n_nonzero for _, weights in affine.terms) > len(affine.bias):
        return False
    taken = np.zeros(len(affine.bias), int)
    for _, weights in affine.terms:
        rows, columns = (side[weights.values != 0] for side in weights.coordinates)
        is_ones = weights.is_floats and np.isin(weights.values, (0, 1)).all()
        if not is_ones or len(np.unique(columns)) < len(columns):
            return False
        np.add.at(taken, rows, 1)
    return bool((taken <= 1).all())


def _through(weights: ExactArray, picks: ExactArray) -> ExactArray:
    """weights @ picks, by moving columns."""
    if picks.is_identity:
        return weights
    places, width = np.full(len(picks), -1), picks.shape[1]
    rows, columns = (side[picks.values != 0] for side in picks.coordinates)
    places[rows] = columns
    rows, columns = weights.coordinates
    positions = np.where(places[columns] < 0, -1, rows * width + places[columns])
    return weights.scattered((len(weights), width), positions)


def _relus(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """Both positive parts, from one block."""
    both = relu(flattened([a, b]))
    first, second = np.split(both.array, [a.array.size])
    return both.holding(first.reshape(a.shape)), both.holding(second.reshape(b.shape))


def _is_all(x: Tensor, infinity: float) -> bool:
    return x.form is None and x.array.size > 0 and bool((x.array == infinity).all())


def _require_a_constant(a: Tensor, b: Tensor) -> None:
    if a.varies and b.varies:
        raise ValueError("both factors depend on the input, so their product is not piecewise linear")
