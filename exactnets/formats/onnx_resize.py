"""ONNX's Resize and Upsample, with exact coordinates.

Runtimes compute those in float32. Where that would pick another entry or give another size, the node is refused.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from exactnets.nets import resizing
from exactnets.nets.tracing import Tensor, constant, limit_size, whole

_ROUNDINGS = {
    b"floor": math.floor,
    b"ceil": math.ceil,
    b"round_prefer_floor": lambda place: math.ceil(2 * place) // 2,
    b"round_prefer_ceil": lambda place: (math.floor(2 * place) + 1) // 2,
}
_CROP = b"tf_crop_and_resize"


def resize(
    x: Tensor,
    roi: Tensor | None = None,
    scales: Tensor | None = None,
    sizes: Tensor | None = None,
    *,
    mode: bytes,
    coordinate_transformation_mode: bytes,
    nearest_mode: bytes,
    extrapolation_value: float = 0,
    axes: Sequence[int] = (),
    keep_aspect_ratio_policy: bytes = b"stretch",
    antialias: int = 0,
    exclude_outside: int = 0,
    cubic_coeff_a: float = 0,
) -> Tensor:
    if mode not in (b"nearest", b"linear") or nearest_mode not in _ROUNDINGS:
        raise ValueError(f"its mode is {mode!r:.40}, with {nearest_mode!r:.40}; use nearest or linear")
    every, rule = range(x.array.ndim), coordinate_transformation_mode
    chosen = [every[axis] for axis in axes or every]
    if len(set(chosen)) < len(chosen):
        raise ValueError("it names an axis twice")
    sides = [x.shape[axis] for axis in chosen]
    factors, counts = _extents(sides, scales, sizes, keep_aspect_ratio_policy)
    limit_size(counts)
    if antialias and min(factors) < 1:
        raise ValueError("antialiasing is not supported")
    is_fractional = [side * factor for side, factor in zip(sides, factors, strict=True)] != counts
    if (is_fractional and (rule in (b"align_corners", _CROP) or counts == sides)) or (
        rule == _CROP and not (sizes and sizes.array.size)
    ):
        raise ValueError("runtimes differ on what its scales mean in this mode; give sizes instead")
    ends = list(roi.exact()) if roi and rule == _CROP else [0] * len(chosen) + [1] * len(chosen)
    if len(ends) != 2 * len(chosen):
        raise ValueError(f"its roi needs two numbers for each of {len(chosen)} axes")
    places: dict[int, Sequence[Fraction]] = {}
    for k, (axis, side, count, factor) in enumerate(zip(chosen, sides, counts, factors, strict=True)):
        given = side, count, factor, ends[k], ends[len(chosen) + k]
        exact, rounded = (_places(rule, *map(kind, given)) for kind in (Fraction, np.float32))
        runs = [exact, rounded]
        if rule == b"half_pixel_symmetric" and (is_fractional or factor != float(np.float32(factor))):
            # Runtimes mix precisions here, so a tie may fall either way.
            runs += [[place + sign * Fraction(side, 2**20) for place in exact] for sign in (-1, 1)]
        picks = [
            [
                (
                    min(max(_ROUNDINGS[nearest_mode](place), 0), side - 1) if mode == b"nearest" else 0,
                    rule == _CROP and not 0 <= place <= side - 1,
                )
                for place in along
            ]
            for along in runs
        ]
        entries = [Fraction(entry) for entry, _ in picks[0]] if mode == b"nearest" else exact
        # Some runtimes leave an axis alone if its scale is 1.
        if picks.count(picks[0]) < len(picks) or (factor == 1 and entries != list(range(side))):
            raise ValueError(
                f"along axis {axis}, which entry it takes depends on the runtime; use a whole scale"
            )
        if any(is_outside for _, is_outside in picks[0]):
            raise ValueError("its roi reaches beyond the image; pad the image first")
        places[axis] = entries
    return resizing.interpolated(x, places)


def upsample(x: Tensor, scales: Any, *, mode: bytes) -> Tensor:
    """Also Resize in operator set 10."""
    factors = scales if isinstance(scales, Tensor) else constant(np.array(scales, float))
    if mode == b"nearest" and min(factors.exact()) < 1:
        raise ValueError("its operator set does not say which entry is nearest; export with set 11 or later")
    return resize(
        x, None, factors, mode=mode, coordinate_transformation_mode=b"asymmetric", nearest_mode=b"floor"
    )


def _extents(
    sides: Sequence[int], scales: Tensor | None, sizes: Tensor | None, policy: bytes
) -> tuple[list[Fraction], list[int]]:
    """The scale and the new size of each axis."""
    factors, counts = list(scales.exact()) if scales else [], list(whole(sizes or ()))
    if sorted([len(factors), len(counts)]) != [0, len(sides)]:
        raise ValueError(f"it needs either scales or sizes, one for each of {len(sides)} axes")
    half = 0.0
    if counts:
        factors = [Fraction(count, side) for count, side in zip(counts, sides, strict=True)]
        if policy not in (b"stretch", b"not_larger", b"not_smaller"):
            raise ValueError(f"it has no keep_aspect_ratio_policy {policy!r:.40}")
        if policy != b"stretch":
            factors, counts, half = [(min if policy == b"not_larger" else max)(factors)] * len(sides), [], 0.5
    if not counts:
        pairs = list(zip(sides, factors, strict=True))
        counts = [math.floor(side * factor + Fraction(half)) for side, factor in pairs]
        if counts != [math.floor(float(side * np.float32(factor)) + half) for side, factor in pairs]:
            raise ValueError(
                "the size of its output depends on how a runtime rounds; give sizes, and stretch"
            )
    if min(counts) < 1:
        raise ValueError("its scales or sizes leave no output")
    return factors, counts


def _places(rule: bytes, side: Any, count: Any, scale: Any, start: Any, end: Any) -> list[Any]:
    """Where each new entry lies among the old ones, in the arithmetic of the arguments."""
    half = type(scale)(0.5)
    steps = [type(scale)(step) for step in range(int(count))]
    match rule:
        case b"asymmetric":
            return [step / scale for step in steps]
        case b"tf_half_pixel_for_nn":
            return [(step + half) / scale for step in steps]
        case b"pytorch_half_pixel" | b"align_corners" if count == 1:
            return steps
        case b"half_pixel" | b"pytorch_half_pixel":
            return [(step + half) / scale - half for step in steps]
        case b"half_pixel_symmetric":
            offset = side / 2 * (1 - count / (scale * side))
            return [offset + (step + half) / scale - half for step in steps]
        case b"tf_crop_and_resize" if count == 1:
            return [half * (start + end) * (side - 1)]
        case b"align_corners" | b"tf_crop_and_resize":
            return [start * (side - 1) + step * (end - start) * (side - 1) / (count - 1) for step in steps]
    raise ValueError(f"it has no coordinate_transformation_mode {rule!r:.40}")
