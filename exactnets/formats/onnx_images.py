"""ONNX's operators on images, in the manner of `onnx_operators.py`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from exactnets.checker.tensors import Axis
from exactnets.nets import images, resizing
from exactnets.nets.images import Pads
from exactnets.nets.tracing import Tensor, constant, whole

Ints = Sequence[int]
_SAME = (b"SAME_UPPER", b"SAME_LOWER")


def conv(
    x: Tensor, w: Tensor, b: Tensor | None = None, *, group: int, kernel_shape: Ints = (), **rest: Any
) -> Tensor:
    return images.convolve(x, w, b, group, _windows(x, _widths(w, kernel_shape), **rest)[0])


def conv_transpose(
    x: Tensor,
    w: Tensor,
    b: Tensor | None = None,
    *,
    group: int,
    auto_pad: bytes,
    kernel_shape: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
    dilations: Ints = (),
    output_padding: Ints = (),
    output_shape: Ints = (),
) -> Tensor:
    sides, widths = x.shape[2:], _widths(w, kernel_shape)
    strides, dilations = strides or [1] * len(sides), dilations or [1] * len(sides)
    amounts, extras = _explicit(pads, auto_pad, len(sides)), output_padding or [0] * len(sides)
    images.require_geometry(sides, widths, strides, dilations, amounts)
    if len(extras) != len(sides) or min(extras) < 0 or len(output_shape or sides) != len(sides):
        raise ValueError(
            f"its output_padding and output_shape must be for {len(sides)} axes, and not negative"
        )
    cuts = []
    for k, (before, after) in enumerate(amounts):
        if output_shape or auto_pad in _SAME:
            full = strides[k] * (sides[k] - 1) + extras[k] + (widths[k] - 1) * dilations[k] + 1
            total = full - (output_shape[k] if output_shape else sides[k] * strides[k])
            # One entry more than the full result comes at the end, as in ONNX's own example.
            if total < -(bool(output_shape) and auto_pad == b"NOTSET"):
                raise ValueError(
                    "its output needs negative pads, on which runtimes differ; use output_padding"
                )
            before, after = _halves(total, auto_pad)
        cuts.append((before, after - extras[k]))
    return images.convolve_transposed(x, w, b, group, strides, dilations, cuts)


def conv_transpose_before_set_11(*inputs: Any, **attributes: Any) -> Tensor:
    """That text puts an odd pad at the other end than later ones do, and runtimes follow either."""
    result = conv_transpose(*inputs, **attributes)
    if attributes.get("output_shape") or attributes["auto_pad"] in _SAME:
        x, w = inputs[:2]
        strides, dilations, extras = (
            np.array(attributes.get(name, default))
            for name, default in (("strides", 1), ("dilations", 1), ("output_padding", 0))
        )
        full = strides * np.subtract(x.shape[2:], 1) + extras + np.subtract(w.shape[2:], 1) * dilations + 1
        if ((full - result.shape[2:]) % 2).any():
            raise ValueError(
                "runtimes differ on where its odd pad goes; give pads, or export with set 11 or later"
            )
    return result


def global_average(x: Tensor) -> Tensor:
    return resizing.adaptive_average(x, [1] * (x.array.ndim - 2))


def global_max(x: Tensor) -> Tensor:
    return images.max_over(x, range(2, x.array.ndim), True)


def max_pool(x: Tensor, *, kernel_shape: Ints, storage_order: int = 0, **rest: Any) -> Tensor:
    return images.max_pool(x, _pooling(x, kernel_shape, **rest)[0])


def average_pool(x: Tensor, *, kernel_shape: Ints, count_include_pad: int = 0, **rest: Any) -> Tensor:
    axes, pads = _pooling(x, kernel_shape, **rest)
    for axis, (_, after) in zip(axes, pads, strict=True):
        last = (axis.windows - 1) * axis.stride + (axis.width - 1) * axis.dilation - axis.before
        if count_include_pad and last >= axis.side + after:
            raise ValueError(
                "ceil_mode lets a window hang over the padding, which ONNX's reference counts and onnxruntime does "
                "not; put the padding in a Pad and set count_include_pad=0, or read the module with from_torch"
            )
    return images.average_pool(x, axes, pads if count_include_pad else [(0, 0)] * len(axes))


def pad(x: Tensor, pads: Any, value: Any = None, axes: Any = None, *, mode: bytes) -> Tensor:
    if mode not in (b"constant", b"reflect", b"edge", b"wrap"):
        raise ValueError(f"it has no mode {mode!r:.40}")
    every = range(x.array.ndim)
    chosen = [every[axis] for axis in whole(axes or every)]
    amounts = dict(zip(chosen, _pairs(whole(pads), len(set(chosen))), strict=True))
    fill = value if isinstance(value, Tensor) else constant(value or x.array.dtype.type(0))
    return images.pad(x, [amounts.get(axis, (0, 0)) for axis in every], mode.decode(), fill)


def _widths(w: Tensor, kernel_shape: Ints) -> Ints:
    if kernel_shape and tuple(kernel_shape) != w.shape[2:]:
        raise ValueError(
            f"its kernel_shape is {list(kernel_shape)}, but its weights have {list(w.shape[2:])}"
        )
    return w.shape[2:]


def _pairs(pads: Ints, count: int) -> Pads:
    if len(pads) != 2 * count:
        raise ValueError(f"it has {len(pads)} pads, but needs two for each of {count} axes")
    return list(zip(pads[:count], pads[count:], strict=True))


def _halves(total: int, auto_pad: bytes) -> tuple[int, int]:
    small, large = total // 2, total - total // 2
    return (small, large) if auto_pad == b"SAME_UPPER" else (large, small)


def _explicit(pads: Ints, auto_pad: bytes, count: int) -> Pads:
    if auto_pad not in (b"NOTSET", b"VALID", *_SAME):
        raise ValueError(f"it has no auto_pad {auto_pad!r:.40}")
    if auto_pad != b"NOTSET" and any(pads):
        raise ValueError("it has both pads and auto_pad; give one of them")
    return _pairs(pads or [0, 0] * count, count)


def _windows(
    x: Tensor,
    widths: Ints,
    *,
    auto_pad: bytes,
    pads: Ints = (),
    strides: Ints = (),
    dilations: Ints = (),
    ceil_mode: int = 0,
) -> tuple[list[Axis], Pads]:
    sides = x.shape[2:]
    strides, dilations = strides or [1] * len(sides), dilations or [1] * len(sides)
    amounts = _explicit(pads, auto_pad, len(sides))
    images.require_geometry(sides, widths, strides, dilations, amounts)
    if auto_pad in _SAME:
        totals = [
            (width - 1) * dilation - (side - 1) % stride
            for side, width, stride, dilation in zip(sides, widths, strides, dilations, strict=True)
        ]
        # Where TensorFlow pads nothing, onnxruntime cuts half the excess off the start.
        if min(totals) + (auto_pad == b"SAME_LOWER") < -1:
            raise ValueError("its auto_pad comes to a negative pad, on which runtimes differ; give pads")
        amounts = [_halves(max(0, total), auto_pad) for total in totals]
    axes = images.sliding(sides, widths, strides, dilations, amounts, bool(ceil_mode))
    if auto_pad != b"NOTSET" and axes != images.sliding(sides, widths, strides, dilations, amounts):
        raise ValueError("runtimes differ on ceil_mode with auto_pad; give pads")
    return axes, amounts


def _pooling(x: Tensor, widths: Ints, **attributes: Any) -> tuple[list[Axis], Pads]:
    axes, pads = _windows(x, widths, **attributes)
    if attributes["auto_pad"] in _SAME and any(axis.width > 1 and axis.dilation > 1 for axis in axes):
        raise ValueError("runtimes differ on dilations with auto_pad; give pads")
    return axes, pads
