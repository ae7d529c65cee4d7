"""QuantizeLinear and DequantizeLinear of constants, on arrays in their own types.

Like a Cast they convert between types, and the standard says in which precision. Each step is one IEEE operation, so
the weights are, bit for bit, those that a runtime folds.
"""

from typing import Any

import ml_dtypes
import numpy as np
from onnx import helper

from exactnets.nets.arrays import Array


def dequantize(
    x: Array, scale: Array, zero: Array | None = None, *, output_dtype: int = 0, **layout: int
) -> Array:
    if zero is not None and (zero.dtype != x.dtype or (x.dtype == np.int32 and zero.any())):
        raise ValueError("its zero point must have the type of its input, and be 0 for int32")
    factors, zeros = _spread(x, scale, zero, **layout)
    product = (x.astype(np.float32) - zeros.astype(np.float32)) * factors.astype(np.float32)
    return np.asarray(product).astype(_type(output_dtype, scale.dtype))


def quantize(
    x: Array,
    scale: Array,
    zero: Array | None = None,
    *,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,
    **layout: int,
) -> Array:
    limits: Any = ml_dtypes  # NumPy's own know nothing of the types of 8 bits or fewer.
    target = _type(output_dtype, np.dtype(np.uint8) if zero is None else zero.dtype)
    working = _type(precision, scale.dtype)
    if zero is not None and zero.dtype != target:
        raise ValueError("its zero point does not have the type of its output")
    if working.name not in ("float64", "float32", "float16", "bfloat16"):
        raise ValueError(f"it divides in {working.name}, where runtimes differ; give it a float scale")
    divisors, zeros = _spread(x, scale, zero, **layout)
    quotient = np.asarray(x.astype(working) / divisors.astype(working)).astype(float)
    if not divisors.astype(float).all() or np.isnan(quotient).any():
        raise ValueError("it divides by zero, or quantises a NaN")
    if "int" in target.name:
        ends = limits.iinfo(target)
        return (
            np.asarray(np.clip(np.rint(quotient) + zeros.astype(float), ends.min, ends.max))
            .astype(np.int64)
            .astype(target)
        )
    most = float(limits.finfo(target).max) if saturate or "float8" not in target.name else np.inf
    return np.asarray(np.clip(quotient.astype(np.float32) + zeros.astype(np.float32), -most, most)).astype(
        target
    )


def _type(code: int, default: Any) -> Any:
    return helper.tensor_dtype_to_np_dtype(code) if code else default


def _spread(x: Array, scale: Array, zero: Array | None, *, axis: int = 1, block_size: int = 0) -> list[Array]:
    """The scales and the zero points, in shapes that broadcast to that of x."""
    parts = [scale, np.zeros(scale.shape) if zero is None else zero]
    if not block_size and all(part.size == 1 and part.ndim <= 1 for part in parts):
        return [part.reshape(()) for part in parts]
    if not -x.ndim <= axis < x.ndim or block_size < 0:
        raise ValueError(
            f"it has axis {axis} and block_size {block_size} for a tensor of shape {list(x.shape)}"
        )
    axis %= x.ndim
    side = x.shape[axis]
    wanted = (*x.shape[:axis], -(-side // block_size), *x.shape[axis + 1 :]) if block_size else (side,)
    if any(part.shape != wanted for part in parts):
        raise ValueError(f"its scale and zero point must have the shape {list(wanted)}")
    if block_size:
        return [np.take(part, np.arange(side) // block_size, axis) for part in parts]
    return [part.reshape(side, *[1] * (x.ndim - 1 - axis)) for part in parts]


CONVERSIONS = {"DequantizeLinear": dequantize, "QuantizeLinear": quantize}
