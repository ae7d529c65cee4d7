"""The piecewise-linear operators of ONNX, over the reals.

A function takes its node's inputs by position and its attributes by name, so an attribute that it does not
know is an error. What is an attribute in old operator sets and an input in new ones is one parameter.
"""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from exactnets.nets import tensors
from exactnets.nets.tensors import Tensor, add, constant, limit_size, matmul, multiply, subtract
from exactnets.nets.tracing import Trace

Operator = Callable[..., Any]
# Attributes are float32, and so are their defaults.
_LEAK, _EPSILON = float(np.float32(0.01)), float(np.float32(1e-5))
_CHANGING_TYPE = ("Cast", "Constant", "ConstantOfShape", "Shape", "ai.onnx.ml.Scaler")


def operators(trace: Trace) -> dict[str, Operator]:
    table: dict[str, Operator] = {
        "Abs": trace.absolute,
        "Add": _broadcasting(add),
        "BatchNormalization": partial(_batch_norm, trace),
        "Cast": _cast,
        "Clip": lambda x, min=None, max=None: trace.clip(x, _bound(min), _bound(max)),
        "Concat": lambda *parts, axis: tensors.concatenate(parts, axis),
        "Constant": _constant,
        "ConstantOfShape": lambda shape, value=None: _expand(
            constant(value.array.flat[0] if value else 0.0), shape
        ),
        "Div": _broadcasting(tensors.divide),
        "Dropout": _dropout,
        "Expand": _expand,
        "Flatten": _flatten,
        "Gather": _gather,
        "GatherND": _gather_nd,
        "Gemm": _gemm,
        "Identity": lambda x: x,
        "LeakyRelu": lambda x, alpha=_LEAK: trace.leaky_relu(x, constant(alpha)),
        "MatMul": matmul,
        "Max": lambda *parts: _pairwise(trace.maximum, parts),
        "Min": lambda *parts: _pairwise(trace.minimum, parts),
        "Mul": _broadcasting(multiply),
        "Neg": tensors.negate,
        "PRelu": trace.leaky_relu,
        "ReduceMean": partial(_reduce, tensors.mean_over),
        "ReduceSum": partial(_reduce, tensors.sum_over),
        "Relu": lambda x: trace.relu(x)[0],
        "Reshape": _reshape,
        "Shape": lambda x, start=0, end=None: constant(np.array(x.array.shape[start:end], np.int64)),
        "Slice": _slice,
        "Split": _split,
        "Squeeze": lambda x, axes=None: x.holding(x.array.squeeze(_whole(axes or ()) or None)),
        "Sub": _broadcasting(subtract),
        "Sum": lambda *parts: reduce(add, parts),
        "Transpose": lambda x, perm=None: x.holding(x.array.transpose(perm)),
        "Unsqueeze": lambda x, axes: x.holding(np.expand_dims(x.array, _whole(axes))),
        "ai.onnx.ml.Scaler": lambda x, offset=0, scale=1: multiply(
            subtract(x, constant(offset)), constant(scale)
        ),
    }
    return {name: step if name in _CHANGING_TYPE else _keeping_integers(step) for name, step in table.items()}


def _keeping_integers(operation: Operator) -> Operator:
    """Integers give integers of the same type, so a quotient or a mean of them is truncated."""

    def apply(*inputs: Tensor | None, **attributes: Any) -> Any:
        result = operation(*inputs, **attributes)
        given = [part for part in inputs if part]
        is_whole = isinstance(result, Tensor) and all(part.is_whole for part in given)
        return given[0].holding(result.array) if is_whole else result

    return apply


def _whole(values: Any) -> tuple[int, ...]:
    if not isinstance(values, Tensor):
        return tuple(values)
    if not values.is_whole:
        raise ValueError("its shapes, axes and indices must be constant integers")
    return tuple(values.array.ravel().tolist())


def _bound(value: Any) -> Tensor | None:
    return constant(value) if isinstance(value, float) else value


def _broadcasting(operation: Operator) -> Operator:
    def apply(a: Tensor, b: Tensor, *, broadcast: int = 0, axis: int | None = None) -> Any:
        if broadcast and axis is not None:
            # Before operator set 7, b was aligned at this axis of a.
            trailing = a.array.ndim - axis % a.array.ndim - b.array.ndim
            b = b.holding(b.array.reshape(b.array.shape + (1,) * trailing))
        return operation(a, b)

    return apply


def _pairwise(operation: Operator, parts: tuple[Tensor, ...]) -> Any:
    """A balanced tree, since each level costs a layer."""
    if len(parts) <= 1:
        return parts[0]
    half = len(parts) // 2
    return operation(_pairwise(operation, parts[:half]), _pairwise(operation, parts[half:]))


def _batch_norm(
    trace: Trace,
    *inputs: Tensor,
    epsilon: float = _EPSILON,
    momentum: float = 0.9,
    training_mode: int = 0,
    is_test: int = 1,
    spatial: int = 1,
) -> Tensor:
    if training_mode or not is_test:
        raise ValueError("it is in training mode; export the model in inference mode")
    if not spatial and inputs[0].array.ndim > 2:
        raise ValueError("spatial=0 is not supported; export with operator set 9 or later")
    x, scale, bias, mean, variance = inputs
    return trace.batch_norm(x, scale, bias, mean, variance, epsilon)


def _cast(x: Tensor, *, to: int, saturate: int = 1, round_mode: bytes = b"up") -> Tensor:
    if x.varies and to not in (TensorProto.FLOAT, TensorProto.DOUBLE):
        raise ValueError(
            f"it casts to {TensorProto.DataType.Name(to)}; only FLOAT and DOUBLE stand for reals"
        )
    if x.varies or (x.array.dtype == object and to == TensorProto.DOUBLE):
        return x
    with np.errstate(over="ignore"):
        return constant(x.array.astype(helper.tensor_dtype_to_np_dtype(to)))


def _constant(**attributes: Any) -> Tensor:
    ((name, value),) = attributes.items()
    if name not in ("value", "value_float", "value_floats", "value_int", "value_ints"):
        raise ValueError(f"a constant given as {name} is not supported; store it as a dense tensor")
    return (
        value if isinstance(value, Tensor) else constant(np.array(value, float if "float" in name else int))
    )


def _dropout(
    x: Tensor, ratio: Any = None, training_mode: Any = None, *, seed: int = 0, is_test: int = 1
) -> Tensor:
    if not is_test or (training_mode and training_mode.array.any()):
        raise ValueError("it is in training mode; export the model in inference mode")
    return x


def _expand(x: Tensor, shape: Tensor) -> Tensor:
    limit_size(sides := np.broadcast_shapes(x.array.shape, _whole(shape)))
    return x.holding(np.broadcast_to(x.array, sides))


def _flatten(x: Tensor, *, axis: int = 1) -> Tensor:
    shape = x.array.shape
    return x.holding(x.array.reshape(math.prod(shape[:axis]), math.prod(shape[axis:])))


def _gather(x: Tensor, indices: Tensor, *, axis: int = 0) -> Tensor:
    limit_size([len(_whole(indices)), x.array.size // max(1, x.array.shape[axis])])
    return x.holding(np.take(x.array, indices.array, axis))


def _gather_nd(x: Tensor, indices: Tensor, *, batch_dims: int = 0) -> Tensor:
    if batch_dims:
        raise ValueError("batch_dims is not supported; use Gather")
    limit_size([len(_whole(indices)), *x.array.shape[indices.array.shape[-1] :]])
    return x.holding(x.array[tuple(np.moveaxis(indices.array, -1, 0))])


def _gemm(
    a: Tensor,
    b: Tensor,
    c: Tensor | None = None,
    *,
    alpha: float = 1,
    beta: float = 1,
    transA: int = 0,
    transB: int = 0,
    broadcast: int = 1,
) -> Tensor:
    product = matmul(a.holding(a.array.T) if transA else a, b.holding(b.array.T) if transB else b)
    product = multiply(product, constant(alpha))
    return add(product, multiply(c, constant(beta))) if c else product


def _reduce(
    operation: Operator, x: Tensor, axes: Any = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> Any:
    chosen = _whole(axes or ()) or (() if noop_with_empty_axes else range(x.array.ndim))
    return operation(x, chosen, bool(keepdims))


def _reshape(x: Tensor, shape: Any, *, allowzero: int = 0) -> Tensor:
    sides = [side if side or allowzero else x.array.shape[axis] for axis, side in enumerate(_whole(shape))]
    return x.holding(x.array.reshape(sides))


def _slice(x: Tensor, starts: Any, ends: Any, axes: Any = None, steps: Any = None) -> Tensor:
    starts, picks = _whole(starts), [slice(None)] * x.array.ndim
    axes, steps = _whole(axes or range(len(starts))), _whole(steps or [1] * len(starts))
    for axis, start, end, step in zip(axes, starts, _whole(ends), steps, strict=True):
        # Stepping backwards from before the first entry, Python takes nothing but ONNX takes that entry.
        picks[axis] = slice(max(start, -x.array.shape[axis]), end, step)
    return x.holding(x.array[tuple(picks)])


def _split(x: Tensor, split: Any = None, *, axis: int = 0, num_outputs: int) -> list[Tensor]:
    sizes = _whole(split or [-(-x.array.shape[axis] // num_outputs)] * num_outputs)
    return [x.holding(part) for part in np.split(x.array, np.cumsum(sizes)[:-1], axis)]
