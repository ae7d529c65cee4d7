"""Convolutions and maxima as steps of a float pass. Values are (n, size), as in every stage."""

from functools import cached_property

import numpy as np

from exactnets.nets.blocks import Conv
from exactnets.nets.blocks.windowed import Windowed
from exactnets.numeric.floats import Array, low_parts
from exactnets.numeric.kernels import compiled

READ_FLOATS = 2**16
"""What the windows read of a few points stays in cache until BLAS has multiplied it."""
LEAST_COLUMNS = 64


class Sliding:
    def __init__(self, block: Windowed, size: int) -> None:
        self.sources, self.size, self.windows, self.channels = (
            block.sources,
            size,
            block.windows,
            block.channels,
        )
        self.entries = self.windows.gather(np.arange(self.windows.area, dtype=np.int32)[:, None], -1)[0]
        """(taps, windows): the entry of a channel that is read, or -1."""
        self.overlap = np.bincount(self.entries[self.entries >= 0]).max(initial=0)
        """The most windows that hold one entry."""


class Convolved(Sliding):
    """A convolution and the ReLU after it, if any. `weights` has a row for each channel, and `bias` is by unit."""

    def __init__(self, block: Conv, size: int, is_rectified: bool) -> None:
        super().__init__(block, size)
        self.block, self.floor = block, 0.0 if is_rectified else -np.inf
        self.weights = block.kernel.spread(block.kernel.floats)
        self.bias = self.by_unit(block.bias.spread(block.bias.floats))

    def by_unit(self, by_channel: Array) -> Array:
        return by_channel.repeat(self.windows.count)

    def low_parts(self) -> tuple[Array, Array]:
        """What `weights` and `bias` leave out."""
        kernel, bias = (array.spread(low_parts(array)) for array in (self.block.kernel, self.block.bias))
        return kernel, self.by_unit(bias)

    def grouped(self, kernel: Array) -> Array:
        return kernel.reshape(self.block.groups, -1, kernel.shape[1])

    def times(self, values: Array, kernel: Array, out: Array | None = None) -> Array:
        """The values convolved with this kernel in place of `weights`."""
        out = np.empty((len(values), self.size)) if out is None else out
        kernel, count = self.grouped(kernel), self.windows.count
        groups, _, reads = kernel.shape
        some = min(len(values), max(-(-LEAST_COLUMNS // count), READ_FLOATS // (groups * reads * count)))
        space = np.empty(groups * reads * some * count)
        for first in range(0, len(values), some):
            images = values[first : first + some].reshape(-1, self.channels, self.windows.area)
            read = space[: groups * reads * len(images) * count]
            target = out[first : first + some].reshape(len(images), groups, -1, count)
            _gather(images, self.entries, read)
            product = kernel @ read.reshape(groups, reads, -1)
            target[:] = product.reshape(groups, -1, len(images), count).transpose(2, 0, 1, 3)
        return out

    def column_sums(self, kernel: Array, factors: Array) -> Array:
        """The transpose of the convolution with this kernel, times a vector."""
        read = self.grouped(kernel).swapaxes(1, 2) @ factors.reshape(
            self.block.groups, -1, self.windows.count
        )
        return np.asarray(self.windows.scatter(read.reshape(self.channels, self.windows.taps, -1))[:, 0])


class Pooled(Sliding):
    """A maximum rounds nothing, and moves no further than the entry of its window that moves most."""

    @cached_property
    def stretch(self) -> float:
        return float(np.sqrt(self.overlap))

    def pulled(self, weights: Array) -> Array:
        read = weights.reshape(self.channels, 1, -1).repeat(self.windows.taps, 1)
        return np.asarray(self.windows.scatter(read)[:, 0])

    def __call__(self, values: Array) -> Array:
        """Of (1, n, size), or of pairs (2, n, size)."""
        outputs = np.empty((*values.shape[:2], self.size))
        images, pooled = (
            array.reshape(len(values), -1, side)
            for array, side in ((values, self.windows.area), (outputs, self.windows.count))
        )
        _largest(images, self._held, pooled)
        return outputs

    @cached_property
    def _held(self) -> Array:
        """(windows, taps), with an entry of the window again in place of padding."""
        return np.ascontiguousarray(
            np.where(self.entries < 0, self.entries.max(axis=0), self.entries).T, np.uint32
        )


@compiled()
def _gather(images: Array, entries: Array, read: Array) -> None:
    """Into (channels, taps, points, windows)."""
    taps, count = entries.shape
    for point in range(len(images)):
        for channel in range(images.shape[1]):
            image = images[point, channel]
            for tap in range(taps):
                first = ((channel * taps + tap) * len(images) + point) * count
                row, at = read[first : first + count], entries[tap]
                for window in range(count):
                    row[window] = image[np.uint32(at[window])] if at[window] >= 0 else 0.0


@compiled()
def _largest(images: Array, held: Array, pooled: Array) -> None:
    """The first float of a pair is its sum, rounded, so pairs are in the order of their floats.

    A NaN may be lost, but the point's bound has already been charged for it.
    """
    for image in range(images.shape[1]):
        high, low = images[0, image], images[-1, image]
        for window in range(len(held)):
            top, rest = high[held[window, 0]], -np.inf
            for entry in held[window]:
                top = max(top, high[entry])
            pooled[0, image, window] = top
            if len(images) == 2:
                for entry in held[window]:
                    rest = max(rest, low[entry] if high[entry] == top else -np.inf)
                pooled[1, image, window] = rest
