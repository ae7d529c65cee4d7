"""The piecewise-linear operators of ONNX, over the reals, each as its operator set specifies it.

A function takes its node's inputs by position and its attributes by name, so an attribute that it does not
know is an error. What is an attribute in old operator sets and an input in new ones is one parameter.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from onnx import TensorProto, defs, helper

from exactnets.formats import onnx_heads, onnx_images, onnx_resize
from exactnets.nets import images, tensors
from exactnets.nets.tensors import add, matmul, multiply, subtract
from exactnets.nets.tracing import Tensor, constant, limit_size, whole

Operator = Callable[..., Any]
# The last operator sets whose specifications the functions below were read against.
NEWEST_SETS = {"": 29, "ai.onnx.ml": 5}
_FLOATS = ("tensor(float)", "tensor(double)", "tensor(float16)", "tensor(bfloat16)")


def apply(
    name: str,
    schema: Any,
    inputs: Sequence[Tensor | None],
    attributes: dict[str, Any],
    function: Operator | None = None,
) -> Any:
    """The outputs of a node whose operator set gives it this schema. Integers give integers of the same type.

    `function` takes the place of the one that is listed here, if one is.
    """
    kind = whole_type(schema, inputs)
    # The defaults of Clip are the ends of a float type, which stand for no bound.
    defaults = {
        key: helper.get_attribute_value(attribute.default_value)
        for key, attribute in schema.attributes.items()
        if attribute.default_value.type and name != "Clip"
    }
    if function is None:
        changed, earlier = _BEFORE_SET.get(name, (0, OPERATORS[name]))
        function = earlier if schema.since_version < changed else OPERATORS[name]
    result = function(*inputs, **defaults | attributes)
    if kind is None or isinstance(result, list) or result.is_whole:
        return result
    return tensors.as_whole(result, kind, truncate=name in ("Div", "ReduceMean"))


def whole_type(schema: Any, inputs: Sequence[Tensor | None]) -> Any:
    """The type of the output if it holds integers or bools, once the inputs are seen to suit the schema."""
    if not schema.min_input <= len(inputs) <= schema.max_input:
        raise ValueError(f"its operator set does not give it {len(inputs)} inputs")
    chosen: dict[str, Any] = {}
    for place, x in enumerate(inputs):
        formal = schema.inputs[min(place, len(schema.inputs) - 1)]
        if x is None:
            if formal.option != defs.OpSchema.FormalParameterOption.Optional:
                raise ValueError(f"its input {formal.name} is missing")
            continue
        kind = x.array.dtype.name if x.is_whole else None
        if formal.types.isdisjoint([f"tensor({kind})"] if kind else _FLOATS):
            wanted = f"may not hold {kind}" if kind else "must be constant integers"
            raise ValueError(f"its input {formal.name} {wanted}")
        if chosen.setdefault(formal.type_str, kind) != kind:
            raise ValueError("its inputs have different types")
    return chosen.get(schema.outputs[0].type_str)


def _bound(value: Any) -> Tensor | None:
    return constant(value) if isinstance(value, float) else value


def _aligned(operation: Operator, a: Tensor, b: Tensor, *, broadcast: int, axis: int | None = None) -> Any:
    """Only b is broadcast, on request, and from this axis of a."""
    if not broadcast and a.shape != b.shape:
        raise ValueError(f"the shapes {list(a.shape)} and {list(b.shape)} differ, and broadcast is not set")
    if broadcast and axis is not None:
        b = b.holding(b.array.reshape(b.shape + (1,) * (len(a.shape[axis:]) - b.array.ndim)))
    return operation(a, b.broadcast(a.shape))


def _slope_for_each_channel(x: Tensor, slope: Tensor) -> Tensor:
    if slope.array.size > 1 and slope.array.squeeze().shape != x.shape[1:2]:
        raise ValueError("before operator set 7 it takes one slope, or one for each channel")
    sides = (-1, *[1] * (x.array.ndim - 2))
    return tensors.leaky_relu(x, slope.holding(slope.array.reshape(sides)))


def _pairwise(operation: Operator, *parts: Tensor) -> Any:
    """A balanced tree, since each level costs a layer."""
    if len(parts) == 1:
        return parts[0]
    half = len(parts) // 2
    return operation(_pairwise(operation, *parts[:half]), _pairwise(operation, *parts[half:]))


def _batch_norm(
    *inputs: Tensor,
    epsilon: float,
    momentum: float,
    training_mode: int = 0,
    is_test: int = 1,
    spatial: int = 1,
) -> Tensor:
    if training_mode or not is_test:
        raise ValueError("it is in training mode; export the model in inference mode")
    if not spatial and inputs[0].array.ndim > 2:
        raise ValueError("spatial=0 is not supported; export with operator set 9 or later")
    x, scale, bias, mean, variance = inputs
    return tensors.batch_norm(x, scale, bias, mean, variance, epsilon)


def _cast(x: Tensor, *, to: int, saturate: int = 1, round_mode: bytes = b"up") -> Tensor:
    name, dtype = TensorProto.DataType.Name(to), helper.tensor_dtype_to_np_dtype(to)
    if x.varies and name not in ("FLOAT", "DOUBLE"):
        raise ValueError(f"it casts to {name}; only FLOAT and DOUBLE stand for reals")
    if x.varies or (x.form and name == "DOUBLE"):
        return x
    if x.form and (dtype.kind == "f" or x.exact().is_floats):
        x = constant(x.exact().spread(x.exact().floats).reshape(x.shape))
    if x.form or (dtype.kind not in "biu" and f"tensor({name.lower()})" not in _FLOATS):
        raise ValueError(f"it casts to {name}, where runtimes may round in different ways")
    if dtype.kind in "iu" and not x.is_whole:
        return tensors.as_whole(x, dtype, truncate=True)
    with np.errstate(over="ignore"):
        return stored(x.array.astype(dtype))


def stored(array: Any) -> Tensor:
    """bfloat16, and the types of 8 bits or fewer that NumPy lacks, are all among the float32s."""
    return constant(array.astype(np.float32) if array.dtype.type.__module__ == "ml_dtypes" else array)


def _constant(**attributes: Any) -> Tensor:
    ((name, value),) = attributes.items()
    if name not in ("value", "value_float", "value_floats", "value_int", "value_ints"):
        raise ValueError(f"a constant given as {name} is not supported; store it as a dense tensor")
    return value if name == "value" else constant(np.array(value, float if "float" in name else np.int64))


def _constant_of_shape(shape: Tensor, value: Tensor | None = None) -> Tensor:
    return constant(value.array.reshape(()) if value else 0.0).broadcast(whole(shape))


def _dropout(
    x: Tensor, ratio: Any = None, training_mode: Any = None, *, seed: int = 0, is_test: int = 1
) -> Tensor:
    if not is_test or (training_mode and training_mode.array.any()):
        raise ValueError("it is in training mode; export the model in inference mode")
    return x


def _flatten(x: Tensor, *, axis: int) -> Tensor:
    return x.holding(x.array.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:])))


def _gather(x: Tensor, indices: Tensor, *, axis: int) -> Tensor:
    limit_size([indices.array.size, x.array.size // max(1, x.shape[axis])])
    return x.holding(np.take(x.array, indices.array, axis))


def _gather_nd(x: Tensor, indices: Tensor, *, batch_dims: int = 0) -> Tensor:
    if batch_dims:
        raise ValueError("batch_dims is not supported; use Gather")
    limit_size([indices.array.size, *x.shape[indices.shape[-1] :]])
    return x.holding(x.array[tuple(np.moveaxis(indices.array, -1, 0))])


def _gemm(
    a: Tensor,
    b: Tensor,
    c: Tensor | None = None,
    *,
    alpha: float,
    beta: float,
    transA: int,
    transB: int,
    broadcast: int = 1,
) -> Tensor:
    if b.array.ndim != 2:
        raise ValueError("its input B is not a matrix")
    left = a.holding(a.array.swapaxes(-1, -2)) if transA and a.array.ndim > 1 else a
    product = multiply(matmul(left, b.holding(b.array.T) if transB else b), constant(alpha))
    return add(product, multiply(c.broadcast(product.shape), constant(beta))) if c and beta else product


def _reduce(
    operation: Operator, x: Tensor, axes: Any = None, *, keepdims: int, noop_with_empty_axes: int = 0
) -> Any:
    chosen = whole(axes or ()) or (() if noop_with_empty_axes else range(x.array.ndim))
    return operation(x, chosen, bool(keepdims))


def _reshape(x: Tensor, shape: Any, *, allowzero: int = 0) -> Tensor:
    sides = [side if side or allowzero else x.shape[axis] for axis, side in enumerate(whole(shape))]
    return x.holding(x.array.reshape(sides))


def _scaler(x: Tensor, *, offset: Sequence[float] = (0,), scale: Sequence[float] = (1,)) -> Tensor:
    if x.array.ndim > 2 and len(offset) * len(scale) > 1:
        raise ValueError("its input has more than two axes, so which holds the features is not specified")
    shift, factor = (constant(np.array(numbers, float)).broadcast(x.shape) for numbers in (offset, scale))
    return multiply(subtract(x, shift), factor)


def _slice(x: Tensor, starts: Any, ends: Any, axes: Any = None, steps: Any = None) -> Tensor:
    starts, picks = whole(starts), [slice(None)] * x.array.ndim
    axes, steps = whole(axes or range(len(starts))), whole(steps or [1] * len(starts))
    for axis, start, end, step in zip(axes, starts, whole(ends), steps, strict=True):
        # Stepping backwards from before the first entry, Python takes nothing but ONNX takes that entry.
        picks[axis] = slice(max(start, -x.shape[axis]), end, step)
    return x.holding(x.array[tuple(picks)])


def _split(x: Tensor, split: Any = None, *, axis: int = 0, num_outputs: int) -> list[Tensor]:
    sizes = whole(split or [-(-x.shape[axis] // num_outputs)] * num_outputs)
    if split and (sum(sizes) != x.shape[axis] or min(sizes) < 0):
        raise ValueError(f"the sizes {list(sizes)} do not split an axis of {x.shape[axis]}")
    return [x.holding(part) for part in np.split(x.array, np.cumsum(sizes)[:-1], axis)]


OPERATORS: dict[str, Operator] = {
    **onnx_heads.OPERATORS,
    "Abs": tensors.absolute,
    "Add": add,
    "AveragePool": onnx_images.average_pool,
    "BatchNormalization": _batch_norm,
    "Cast": _cast,
    "Clip": lambda x, min=None, max=None: tensors.clip(x, _bound(min), _bound(max)),
    "Concat": lambda *parts, axis: tensors.concatenate(parts, axis),
    "Constant": _constant,
    "ConstantOfShape": _constant_of_shape,
    "Conv": onnx_images.conv,
    "ConvTranspose": onnx_images.conv_transpose,
    "Div": tensors.divide,
    "Dropout": _dropout,
    "Expand": lambda x, shape: x.broadcast(np.broadcast_shapes(x.shape, whole(shape))),
    "Flatten": _flatten,
    "Gather": _gather,
    "GatherND": _gather_nd,
    "Gemm": _gemm,
    "GlobalAveragePool": onnx_images.global_average,
    "GlobalMaxPool": onnx_images.global_max,
    "Identity": lambda x: x,
    "LeakyRelu": lambda x, alpha: tensors.leaky_relu(x, constant(alpha)),
    "MatMul": matmul,
    "Max": partial(_pairwise, tensors.maximum),
    "MaxPool": onnx_images.max_pool,
    "Min": partial(_pairwise, tensors.minimum),
    "Mul": multiply,
    "Neg": tensors.negate,
    "Pad": onnx_images.pad,
    "PRelu": tensors.leaky_relu,
    "ReduceMax": partial(_reduce, images.max_over),
    "ReduceMean": partial(_reduce, tensors.mean_over),
    "ReduceMin": partial(_reduce, images.min_over),
    "ReduceSum": partial(_reduce, tensors.sum_over),
    "Relu": tensors.relu,
    "Reshape": _reshape,
    "Resize": onnx_resize.resize,
    "Shape": lambda x, start=0, end=None: constant(np.array(x.shape[start:end], np.int64)),
    "Size": lambda x: constant(np.array(x.array.size, np.int64)),
    "Slice": _slice,
    "Split": _split,
    "Sqrt": tensors.square_root,
    "Squeeze": lambda x, axes=None: x.holding(x.array.squeeze(whole(axes or ()) or None)),
    "Sub": subtract,
    "Sum": add,
    "Transpose": lambda x, perm=None: x.holding(x.array.transpose(perm)),
    "Unsqueeze": lambda x, axes: x.holding(np.expand_dims(x.array, whole(axes))),
    "Upsample": onnx_resize.upsample,
    "ai.onnx.ml.Scaler": _scaler,
}
_BEFORE_SET: dict[str, tuple[int, Operator]] = {
    **onnx_heads.BEFORE_SET,
    **{name: (7, partial(_aligned, OPERATORS[name])) for name in ("Add", "Div", "Mul", "Sub")},
    "ConvTranspose": (11, onnx_images.conv_transpose_before_set_11),
    "PRelu": (7, _slope_for_each_channel),
    "Resize": (11, onnx_resize.upsample),
}
