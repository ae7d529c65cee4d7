"""Convolutions, pooling and padding of traced tensors of shape (batch, channels, *sides)."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from exactnets.checker.tensors import Axis, Windows
from exactnets.nets import tensors
from exactnets.nets.arrays import ExactArray
from exactnets.nets.blocks import Conv, Max
from exactnets.nets.blocks.windowed import limit_windows
from exactnets.nets.tracing import Tensor, constant, limit_size

Pads = Sequence[tuple[int, int]]
"""For each axis, how much comes before it and after it."""


def sliding(
    sides: Sequence[int],
    widths: Sequence[int],
    strides: Sequence[int],
    dilations: Sequence[int],
    pads: Pads,
    ceil: bool = False,
) -> list[Axis]:
    """With `ceil`, a last window may hang over the padding's end, provided it starts before the image ends."""
    require_geometry(sides, widths, strides, dilations, pads)
    axes = []
    for side, width, stride, dilation, (before, after) in zip(
        sides, widths, strides, dilations, pads, strict=True
    ):
        room = before + side + after - (width - 1) * dilation - 1
        count = (room + (stride - 1) * ceil) // stride + 1
        count -= ceil and (count - 1) * stride >= before + side
        if count < 1:
            raise ValueError(f"its window is larger than the padded side of {before + side + after}")
        axes.append(Axis(side, count, width, stride, dilation, before))
    return axes


def convolve(x: Tensor, kernel: Tensor, bias: Tensor | None, groups: int, axes: Sequence[Axis]) -> Tensor:
    """The kernel is (outputs, channels of a group, *widths). A batch becomes more groups."""
    (batch, channels), outputs = x.shape[:2], len(kernel.array)
    if groups < 1 or outputs % groups or kernel.shape[1] * groups != channels or not kernel.array.size:
        raise ValueError(
            f"a kernel of shape {list(kernel.shape)} does not fit {channels} channels in {groups} group(s)"
        )
    if bias and bias.shape != (outputs,):
        raise ValueError(
            f"its bias has the shape {list(bias.shape)}, but there are {outputs} output channels"
        )
    shape = _shape(x, outputs, axes)
    x, axes = _without_margins(x, axes)
    weights = kernel.broadcast((batch, *kernel.shape)).exact().reshaped(batch * outputs, kernel.array[0].size)
    offsets = (bias or constant(0)).broadcast((batch, outputs)).exact()
    return tensors.through(
        x, lambda source: Conv(source, batch * channels, tuple(axes), weights, offsets, batch * groups), shape
    )


def convolve_transposed(
    x: Tensor,
    kernel: Tensor,
    bias: Tensor | None,
    groups: int,
    strides: Sequence[int],
    dilations: Sequence[int],
    cuts: Pads,
) -> Tensor:
    """The kernel is (channels, outputs of a group, *widths). `cuts` come off the full result; negative ones add."""
    sides, widths, axes = x.shape[2:], kernel.shape[2:], []
    require_geometry(sides, widths, strides, dilations, [(0, 0)] * len(cuts))
    if groups < 1 or len(kernel.array) != x.shape[1] or x.shape[1] % groups:
        raise ValueError(
            f"a kernel of shape {list(kernel.shape)} does not fit {x.shape[1]} channels in {groups} group(s)"
        )
    for side, width, stride, dilation, (before, after) in zip(
        sides, widths, strides, dilations, cuts, strict=True
    ):
        reach = (width - 1) * dilation
        if (count := (side - 1) * stride + reach + 1 - before - after) < 1:
            raise ValueError("its padding leaves no output")
        axes.append(Axis(side, count, width, 1, dilation, reach - before, stride))
    turned = kernel.array.reshape(groups, -1, kernel.shape[1], math.prod(widths)).swapaxes(1, 2)[..., ::-1]
    return convolve(
        x, kernel.holding(turned.reshape(groups * kernel.shape[1], -1, *widths)), bias, groups, axes
    )


def max_pool(x: Tensor, axes: Sequence[Axis]) -> Tensor:
    shape = _shape(x, x.shape[1], axes)
    return tensors.through(x, lambda source: Max(source, math.prod(x.shape[:2]), tuple(axes)), shape)


def max_over(x: Tensor, axes: Sequence[int], keep: bool) -> Tensor:
    chosen = sorted(range(x.array.ndim)[axis] for axis in axes)
    if len(set(chosen)) < len(chosen) or not x.array.size:
        raise ValueError("it names an axis twice, or has no entries")
    shape = [1 if axis in chosen else side for axis, side in enumerate(x.shape) if keep or axis not in chosen]
    if (width := math.prod(x.shape[axis] for axis in chosen)) > 1:
        # Axes that are neighbours already stay where they are, so that no block has to move entries.
        together = np.moveaxis(x.array, chosen, range(chosen[0], chosen[0] + len(chosen)))
        image = together.reshape(1, math.prod(x.shape[: chosen[0]]), width, -1)
        x = max_pool(x.holding(image), [Axis(width, 1, width), Axis(image.shape[3], image.shape[3], 1)])
    return x.holding(x.array.reshape(shape))


def min_over(x: Tensor, axes: Sequence[int], keep: bool) -> Tensor:
    return tensors.negate(max_over(tensors.negate(x), axes, keep))


def average_pool(x: Tensor, axes: Sequence[Axis], counted: Pads, divisor: int | None = None) -> Tensor:
    """Each sum is divided by the number of its entries, with those in the padding that is `counted`."""
    shape = _shape(x, x.shape[1], axes)
    wider = [
        list(axis._replace(side=before + axis.side + after, before=axis.before - before))
        for axis, (before, after) in zip(axes, counted, strict=True)
    ]
    windows = Windows(wider)
    limit_size(windows.sides)
    counts = windows.gather(np.ones((windows.area, 1), bool)).sum(axis=(0, 1))
    counts = counts if divisor is None else np.full_like(counts, divisor)
    if not counts.all():
        raise ValueError("a window of its average holds no entry, only padding")
    is_even = (counts == counts[0]).all()
    share = constant(ExactArray([1], [Fraction(1, int(counts[0]) if is_even else 1)]))
    sums = convolve(x, share.broadcast((x.shape[1], 1, *windows.widths)), None, x.shape[1], axes)
    return sums if is_even else tensors.divide(sums, constant(counts.reshape(shape[2:])))


def pad(x: Tensor, pads: Pads, mode: str, value: Tensor) -> Tensor:
    """`mode` is as NumPy names it. A negative amount cuts, before anything is added."""
    if any(max(0, -a) + max(0, -b) > side for side, (a, b) in zip(x.shape, pads, strict=True)):
        raise ValueError("its negative padding cuts more than there is")
    kept = tuple(slice(max(0, -a), side - max(0, -b)) for side, (a, b) in zip(x.shape, pads, strict=True))
    x, added = x.holding(x.array[kept]), [(max(0, a), max(0, b)) for a, b in pads]
    limit_size([side + a + b for side, (a, b) in zip(x.shape, added, strict=True)])
    if not any(map(any, added)):
        return x
    if mode != "constant":
        return x.holding(np.pad(x.array, added, mode))  # type: ignore[call-overload]
    if value.array.size != 1 or not np.isfinite(value.array).all():
        raise ValueError("it must pad with one finite number")
    both, size = tensors.flattened([x, value]), x.array.size
    return both.holding(both.array[np.pad(np.arange(size).reshape(x.shape), added, constant_values=size)])


def _without_margins(x: Tensor, axes: Sequence[Axis]) -> tuple[Tensor, Sequence[Axis]]:
    """Zeros around an image become the padding of the convolution that reads it."""
    if not x.form or x.form.value is not None or not x.form.is_light:
        return x, axes
    is_used = np.zeros(len(x.form.affine.bias), bool)
    is_used[x.form.affine.bias.places] = True
    for _, weights in x.form.affine.terms:
        is_used[weights.coordinates[0][weights.values != 0]] = True
    if not (used := np.argwhere(is_used[x.array].any(axis=(0, 1)))).size:
        return x, axes
    spans = list(zip(used.min(axis=0).tolist(), (used.max(axis=0) + 1).tolist(), strict=True))
    return x.holding(x.array[tuple(slice(*span) for span in [(None,), (None,), *spans])]), [
        axis._replace(side=stop - start, before=axis.before + start * axis.spacing)
        for axis, (start, stop) in zip(axes, spans, strict=True)
    ]


def require_geometry(
    sides: Sequence[int], widths: Sequence[int], strides: Sequence[int], dilations: Sequence[int], pads: Pads
) -> None:
    if not 1 <= len(sides) <= 4:
        raise ValueError("its input must have a batch, channels, and one to four more axes")
    if {len(widths), len(strides), len(dilations), len(pads)} != {len(sides)}:
        raise ValueError(f"its kernel, strides, dilations and pads must each be for {len(sides)} axes")
    if min(*sides, *widths, *strides, *dilations) < 1 or min(map(min, pads)) < 0:
        raise ValueError("its sides, strides and dilations must be positive, and its pads not negative")


def _shape(x: Tensor, channels: int, axes: Sequence[Axis]) -> tuple[int, ...]:
    """That of the result, which is within the limits."""
    limit_size(shape := (x.shape[0], channels, *(axis.windows for axis in axes)))
    limit_windows(math.prod(x.shape[:2]), axes)
    return shape
