"""The ONNX node for a convolution or a maximum."""

from typing import Any, NamedTuple

import numpy as np

from exactnets.nets.arrays import Array
from exactnets.nets.blocks import Conv, Max


class Spelling(NamedTuple):
    operator: str
    attributes: dict[str, Any]
    kernel: Array
    """The node's weights, as positions in the block's kernel."""
    picks: Array | None = None
    """Where attributes cannot say what the windows read, it is gathered first, from each channel followed by a 0."""


def spelling(block: Conv | Max) -> Spelling:
    windows = block.windows
    side, count, width, stride, dilation, before, spacing = np.array(windows.axes).T
    reach = (width - 1) * dilation
    after = (count - 1) * stride + reach - before - (side - 1) * spacing
    pads = np.r_[before, np.maximum(after, 0)]
    is_plain = len(side) <= 3 and (spacing == 1).all() and (before >= 0).all() and (after > -stride).all()
    plain = _lists(kernel_shape=width, strides=stride, dilations=dilation, pads=pads)
    gathered = _lists(kernel_shape=[windows.taps], strides=[windows.taps])

    def entries() -> Array:
        return np.asarray(windows.gather(np.arange(windows.area)[:, None], -1)[0].T)

    if isinstance(block, Max):
        # onnxruntime takes no pad as wide as the window.
        if is_plain and (pads < np.tile(width, 2)).all():
            return Spelling("MaxPool", plain, np.zeros(0))
        held = entries()
        return Spelling(
            "MaxPool", gathered, np.zeros(0), np.where(held < 0, held.max(1)[:, None], held).ravel()
        )
    kernel = np.arange(block.kernel.size).reshape(len(block.kernel), -1, windows.taps)
    group = {"group": block.groups}
    if is_plain:
        return Spelling("Conv", plain | group, kernel.reshape(*kernel.shape[:2], *width))
    if len(side) <= 3 and (stride == 1).all() and (before <= reach).all() and (after - reach < spacing).all():
        cuts, more = np.r_[reach - before, np.maximum(reach - after, 0)], np.maximum(after - reach, 0)
        turned = kernel.reshape(block.groups, -1, *kernel.shape[1:]).swapaxes(1, 2)[..., ::-1]
        attributes = _lists(strides=spacing, dilations=dilation, pads=cuts, output_padding=more)
        return Spelling("ConvTranspose", attributes | group, turned.reshape(block.channels, -1, *width))
    return Spelling("Conv", gathered | group, kernel, entries().ravel() % (windows.area + 1))


def _lists(**attributes: Any) -> dict[str, Any]:
    return {name: list(map(int, values)) for name, values in attributes.items()}
