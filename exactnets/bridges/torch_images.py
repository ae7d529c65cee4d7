"""PyTorch's operators on images, by their names and with their arguments in ATen."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from exactnets.checker.tensors import Axis
from exactnets.nets import images, resizing
from exactnets.nets.images import Pads
from exactnets.nets.tracing import Tensor, constant, limit_size

Ints = Sequence[int]


def _each(values: Any, count: int) -> list[int]:
    """One number may stand for all axes."""
    return [int(value) for value in np.broadcast_to(values, count)]


def _convolution(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    transposed: bool,
    output_padding: Ints,
    groups: int,
) -> Tensor:
    strides, pads, dilations, more = (
        _each(values, weight.array.ndim - 2) for values in (stride, padding, dilation, output_padding)
    )
    if transposed:
        cuts = [(pad, pad - extra) for pad, extra in zip(pads, more, strict=True)]
        return images.convolve_transposed(x, weight, bias, groups, strides, dilations, cuts)
    axes = images.sliding(x.shape[2:], weight.shape[2:], strides, dilations, [(pad, pad) for pad in pads])
    return images.convolve(x, weight, bias, groups, axes)


def _batched(
    operation: Callable[..., Tensor], count: int, x: Tensor, *arguments: Any, **options: Any
) -> Tensor:
    """Pooling over the last `count` axes also takes an image that has no batch."""
    lead = x.shape[:-count]
    result = operation(x.holding(x.array.reshape(1, -1, *x.shape[-count:])), *arguments, **options)
    return result.holding(result.array.reshape(lead + result.shape[2:]))


def _windows(
    x: Tensor, widths: Any, stride: Any, padding: Any, dilation: Any, ceil: bool
) -> tuple[list[Axis], Pads]:
    widths, strides, dilations, pads = (
        _each(values, x.array.ndim - 2) for values in (widths, stride or widths, dilation, padding)
    )
    both = [(pad, pad) for pad in pads]
    return images.sliding(x.shape[2:], widths, strides, dilations, both, ceil), both


def _max_pool(
    x: Tensor,
    kernel_size: Ints,
    stride: Any = (),
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
) -> Tensor:
    return images.max_pool(x, _windows(x, kernel_size, stride, padding, dilation, ceil_mode)[0])


def _average_pool(
    x: Tensor,
    kernel_size: Ints,
    stride: Any = (),
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    axes, pads = _windows(x, kernel_size, stride, padding, 1, ceil_mode)
    return images.average_pool(x, axes, pads if count_include_pad else [(0, 0)] * len(axes), divisor_override)


def _pad(mode: str, x: Tensor, amounts: Ints, value: float = 0) -> Tensor:
    pads = [(0, 0)] * (x.array.ndim - len(amounts) // 2) + list(
        zip(amounts[::2], amounts[1::2], strict=True)
    )[::-1]
    # The circle is that of what is left after cutting, but a mirror shows what is cut too.
    if mode in ("reflect", "edge"):
        x = images.pad(x, [(max(a, 0), max(b, 0)) for a, b in pads], mode, constant(0))
        pads = [(min(a, 0), min(b, 0)) for a, b in pads]
    return images.pad(x, pads, mode, constant(value))


def _nearest(mode: str, x: Tensor, size: Ints | None, factors: Sequence[float] | None) -> Tensor:
    """Which entry is nearest depends on PyTorch's rounding, so PyTorch is asked, in both precisions."""
    import torch

    limit_size([*x.shape[:2], *(size or np.multiply(x.shape[2:], factors or 1))], 2**24)
    limit_size(x.shape, 2**24)
    single, double = (
        torch.nn.functional.interpolate(
            torch.arange(x.array.size, dtype=dtype).reshape(x.shape), size, factors and tuple(factors), mode
        )
        for dtype in (torch.float32, torch.float64)
    )
    if not torch.equal(single.double(), double):
        raise ValueError("which entry is nearest depends on the precision; use a whole scale")
    return x.holding(x.array.ravel()[double.long().numpy()])


def _linear(x: Tensor, size: Ints | None, align_corners: bool, factors: Sequence[float] | None) -> Tensor:
    places = {}
    for axis, side in enumerate(x.shape[2:], 2):
        count = int(side * factors[axis - 2]) if factors else (size or ())[axis - 2]
        limit_size([count])
        scale, half = Fraction(factors[axis - 2]) if factors else Fraction(count, side), Fraction(1, 2)
        if align_corners:
            places[axis] = [Fraction(step * (side - 1), max(1, count - 1)) for step in range(count)]
        elif count != side:
            places[axis] = [(step + half) / scale - half for step in range(count)]
        elif scale != 1:
            raise ValueError(
                "its scale leaves a size as it is, and PyTorch's kernels differ there; give size="
            )
    return resizing.interpolated(x, places)


def with_indices(operation: Callable[..., Tensor]) -> Callable[..., tuple[Tensor]]:
    """The second output, which says where each maximum is, is not piecewise linear."""
    return lambda *arguments, **options: (operation(*arguments, **options),)


KEPT: dict[str, Callable[..., Any]] = {
    "_pad_circular": partial(_pad, "wrap"),
    **{f"reflection_pad{n}d": partial(_pad, "reflect") for n in (1, 2, 3)},
    **{f"replication_pad{n}d": partial(_pad, "edge") for n in (1, 2, 3)},
    **{f"upsample_nearest{n}d": partial(_nearest, "nearest") for n in (1, 2, 3)},
    **{f"_upsample_nearest_exact{n}d": partial(_nearest, "nearest-exact") for n in (1, 2, 3)},
    **dict.fromkeys(["upsample_linear1d", "upsample_bilinear2d", "upsample_trilinear3d"], _linear),
}
"""Those that PyTorch would take apart into arithmetic on indices."""
OPERATORS: dict[str, Callable[..., Any]] = {
    **KEPT,
    "constant_pad_nd": partial(_pad, "constant"),
    "convolution": _convolution,
    **{f"_adaptive_avg_pool{n}d": resizing.adaptive_average for n in (2, 3)},
    **{f"adaptive_max_pool{n}d": with_indices(partial(_batched, resizing.adaptive_max, n)) for n in (2, 3)},
    **{f"avg_pool{n}d": partial(_batched, _average_pool, n) for n in (2, 3)},
    **{f"max_pool{n}d_with_indices": with_indices(partial(_batched, _max_pool, n)) for n in (2, 3)},
}
