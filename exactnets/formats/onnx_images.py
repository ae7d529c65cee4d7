"""ONNX's operators on images, in the manner of `onnx_operators.py`."""

from collections.abc import Sequence
from typing import Any

from exactnets.checker.tensors import Axis
from exactnets.nets import images
from exactnets.nets.images import Pads
from exactnets.nets.tracing import Tensor, constant, whole

Ints = Sequence[int]
_SAME = (b"SAME_UPPER", b"SAME_LOWER")


def conv(
    x: Tensor, w: Tensor, b: Tensor | None = None, *, group: int, kernel_shape: Ints = (), **rest: Any
) -> Tensor:
    return images.convolve(x, w, b, group, _windows(x, _widths(w, kernel_shape), **rest)[0])


def max_pool(x: Tensor, *, kernel_shape: Ints, storage_order: int = 0, **rest: Any) -> Tensor:
    return images.max_pool(x, _windows(x, kernel_shape, **rest)[0])


def average_pool(x: Tensor, *, kernel_shape: Ints, count_include_pad: int = 0, **rest: Any) -> Tensor:
    axes, pads = _windows(x, kernel_shape, **rest)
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
    if auto_pad in _SAME:
        amounts = [
            _halves(max(0, (width - 1) * dilation - (side - 1) % stride), auto_pad)
            for side, width, stride, dilation in zip(sides, widths, strides, dilations, strict=True)
        ]
    return images.sliding(sides, widths, strides, dilations, amounts, bool(ceil_mode)), amounts
