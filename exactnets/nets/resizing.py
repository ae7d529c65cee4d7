"""Traced tensors resampled along their axes, each as one sparse affine map or a choice of entries."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np

from exactnets.checker.tensors import Axis
from exactnets.nets import images, tensors
from exactnets.nets.arrays import ExactArray
from exactnets.nets.blocks import Affine
from exactnets.nets.tracing import Tensor, limit_size

Mix = Sequence[Mapping[int, Fraction]]
"""For each entry along a new axis, its weights on the entries along the old one."""


def mixed(x: Tensor, mixes: Mapping[int, Mix]) -> Tensor:
    """Each of these axes is replaced, as its mix says."""
    shape = [len(mixes[axis]) if axis in mixes else side for axis, side in enumerate(x.shape)]
    limit_size([*shape, *(max(map(len, mix)) for mix in mixes.values())])
    # The last axis of both runs over the terms of a sum. The shares do not span the axes that stay.
    columns = np.arange(x.array.size).reshape(*x.shape, 1)
    shares = np.ones([1] * columns.ndim, object)
    for axis, mix in mixes.items():
        width = max(map(len, mix))
        terms = np.array([[*own.items(), *[(0, 0)] * (width - len(own))] for own in mix], object)
        columns = np.concatenate([columns.take(at, axis) for at in terms[..., 0].T.astype(int)], -1)
        along = [-1 if other == axis else 1 for other in range(columns.ndim)]
        shares = np.concatenate([shares * share.reshape(along) for share in terms[..., 1].T], -1)
    places = np.broadcast_to(np.arange(shares.size).reshape(shares.shape), columns.shape)
    weights = ExactArray(shares.shape, shares).take(places)
    positions = weights.places // columns.shape[-1] * x.array.size + columns.ravel()[weights.places]
    matrix = weights.scattered((math.prod(shape), x.array.size), positions)
    return tensors.through(
        x, lambda source: Affine(((source, matrix),), ExactArray.zeros(len(matrix))), shape
    )


def interpolated(x: Tensor, places: Mapping[int, Sequence[Fraction]]) -> Tensor:
    """Linearly, at these places along each of these axes. Beyond an end it is the last entry."""
    mixes: dict[int, Mix] = {}
    for axis, along in places.items():
        parts = [divmod(min(max(place, Fraction(0)), Fraction(x.shape[axis] - 1)), 1) for place in along]
        if any(rest for _, rest in parts):
            mixes[axis] = [{at: 1 - rest, at + 1: rest} if rest else {at: 1 - rest} for at, rest in parts]
        else:
            x = picked(x, axis, [at for at, _ in parts])
    return mixed(x, mixes) if mixes else x


def picked(x: Tensor, axis: int, entries: Sequence[int]) -> Tensor:
    limit_size([len(entries), x.array.size // x.shape[axis]])
    return x.holding(x.array.take(entries, axis))


def adaptive_average(x: Tensor, counts: Sequence[int]) -> Tensor:
    """Means over so many windows along each of the last axes."""
    mixes = {
        axis: [dict.fromkeys(span, Fraction(1, len(span))) for span in _spans(x.shape[axis], count)]
        for axis, count in enumerate(counts, x.array.ndim - len(counts))
        if count != x.shape[axis]
    }
    return mixed(x, mixes) if mixes else x


def adaptive_max(x: Tensor, counts: Sequence[int]) -> Tensor:
    """Where the windows are uneven, they are laid end to end, and the short ones repeat their last entry."""
    axes = []
    for axis, count in enumerate(counts, 2):
        spans = _spans(x.shape[axis], count)
        width, stride = max(map(len, spans)), spans[:2][-1].start or 1
        if spans != [range(k * stride, k * stride + width) for k in range(count)]:
            x, stride = picked(x, axis, [span[: t + 1][-1] for span in spans for t in range(width)]), width
        axes.append(Axis(x.shape[axis], count, width, stride))
    return images.max_pool(x, axes)


def _spans(side: int, count: int) -> list[range]:
    return [range(k * side // count, -(-(k + 1) * side // count)) for k in range(count)]
