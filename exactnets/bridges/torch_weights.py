"""Weights that a module computes from its parameters, as weight and spectral normalization do.

A stored matrix times factors that are not floats stays a pair, and a layer applies the two in turn. So the matrix
stays floats, and an irrational norm becomes a root block.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from exactnets.nets import tensors
from exactnets.nets.arrays import ExactArray
from exactnets.nets.tracing import Tensor, constant


class Scaled(NamedTuple):
    """weights * factors. Both are constants of the same rank, and the factors vary along at most one axis."""

    weights: Tensor
    factors: Tensor

    def along(self, axis: int) -> Tensor | None:
        """The factors as a vector, if they vary along no other axis."""
        factors = self.factors
        return factors.holding(factors.array.ravel()) if factors.array.size == factors.shape[axis] else None


def norm(x: Tensor, ord: float = 2, dim: Sequence[int] | None = None, keepdim: bool = False) -> Tensor:
    axes = tuple(dim or range(x.array.ndim))
    if ord == 1:
        return tensors.sum_over(tensors.absolute(x), axes, keepdim)
    if x.varies or ord != 2:
        raise ValueError("only the 1-norm is piecewise linear, and only the 2-norm of weights is exact too")
    integers, below = (entries := x.exact()).integers
    squares = np.zeros(entries.size, object)
    squares[entries.places] = integers * integers
    sums = np.asarray(squares.reshape(x.shape).sum(axes, keepdims=keepdim), object)
    exact = ExactArray([sums.size], [Fraction(total, below**2) for total in sums.ravel()])
    return tensors.square_root(constant(exact, sums.shape))


def applied(
    name: str, operation: Callable[..., Any], arguments: Sequence[Any], options: dict[str, Any]
) -> Any:
    """An operator's result, where arguments may be `Scaled` and the result may be."""
    match name, *arguments:
        case "mul", Tensor() as a, Tensor() as b if pair := _paired(a, b) or _paired(b, a):
            return pair
        case "div", Tensor() as a, Tensor(varies=False) as b if not options and _fits(a, b):
            return _paired(a, tensors.divide(constant(1), b)) or operation(a, b)
        case "permute", Scaled(weights, factors), order:
            return Scaled(operation(weights, order), operation(factors, order))
        case (("alias" | "clone" | "detach"), Scaled() as pair):
            return pair
        case "expand", Scaled(weights, factors), shape if len(shape) >= weights.array.ndim:
            lifted = factors.array[(None,) * (len(shape) - weights.array.ndim)]
            return Scaled(operation(weights, shape), factors.holding(lifted))
        case (("mm" | "bmm"), Tensor() as x, Scaled() as pair) if product := _product(x, pair):
            return product
        case "addmm", Tensor() as bias, Tensor() as x, Scaled() as pair if not options:
            if product := _product(x, pair):
                return tensors.add(product, bias)
        case "convolution", Tensor() as x, Scaled() as pair, bias, *rest:
            if result := _convolved(
                lambda x, bias: operation(x, pair.weights, bias, *rest), x, pair, bias, rest
            ):
                return result
    return operation(*multiplied(arguments), **{key: multiplied(value) for key, value in options.items()})


def multiplied(value: Any) -> Any:
    """Without pairs."""
    if isinstance(value, Scaled):
        return tensors.multiply(*value)
    return [multiplied(part) for part in value] if isinstance(value, list | tuple) else value


def _fits(weights: Tensor, factors: Tensor) -> bool:
    if (
        weights.varies
        or weights.is_root
        or factors.varies
        or not 2 <= weights.array.ndim >= factors.array.ndim
    ):
        return False
    is_thin = weights.array.size > factors.array.size == max(factors.shape, default=1)
    return is_thin and np.broadcast_shapes(weights.shape, factors.shape) == weights.shape


def _paired(weights: Tensor, factors: Tensor) -> Scaled | None:
    if not _fits(weights, factors) or (
        not factors.is_root and (not factors.form or factors.exact().is_floats)
    ):
        return None
    return Scaled(
        weights, factors.holding(factors.array[(None,) * (weights.array.ndim - factors.array.ndim)])
    )


def _product(x: Tensor, pair: Scaled) -> Tensor | None:
    if x.varies and (factors := pair.along(-1)):
        return tensors.multiply(tensors.matmul(x, pair.weights), factors)
    if x.varies and (factors := pair.along(-2)):
        return tensors.matmul(tensors.multiply(x, factors), pair.weights)
    return None


def _convolved(
    convolve: Callable[[Tensor, Any], Tensor], x: Tensor, pair: Scaled, bias: Any, rest: Sequence[Any]
) -> Tensor | None:
    def by_channel(vector: Tensor, copies: int = 1) -> Tensor:
        each = np.tile(vector.array, copies if vector.array.size > 1 else 1)
        return vector.holding(each.reshape(-1, *[1] * (x.array.ndim - 2)))

    # A kernel's first axis has all the outputs, or if it is transposed all the inputs. Its second has a group's.
    *_, is_transposed, _, groups = rest
    copies = (groups, 1) if is_transposed else (1, groups)
    if x.varies and (factors := pair.along(1 if is_transposed else 0)):
        scaled = tensors.multiply(convolve(x, None), by_channel(factors, copies[0]))
        return tensors.add(scaled, by_channel(bias)) if bias else scaled
    if x.varies and (factors := pair.along(0 if is_transposed else 1)):
        return convolve(tensors.multiply(x, by_channel(factors, copies[1])), bias)
    return None
