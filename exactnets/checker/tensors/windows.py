"""Windows that slide over an image, as convolutions and pooling have them.

A value holds its channels one after another, each in row-major order. A "tap" is a place within the window.
"""

from collections.abc import Iterator
from itertools import product
from math import gcd, prod
from typing import Any, NamedTuple

from ..data import require
from .arrays import MAX_SIDE

MAX_AXES = 4


class Axis(NamedTuple):
    """Tap t of window o reads entry (o stride + t dilation - before) / spacing, or nothing if there is none such.

    A spacing above 1 makes a transposed convolution.
    """

    side: int
    windows: int
    width: int
    stride: int = 1
    dilation: int = 1
    before: int = 0
    spacing: int = 1

    def entry(self, window: int, tap: int) -> int | None:
        entry, rest = divmod(window * self.stride + tap * self.dilation - self.before, self.spacing)
        return entry if not rest and 0 <= entry < self.side else None

    def slices(self, tap: int) -> tuple[slice, slice]:
        """The windows in which this tap reads something, and what it reads. Both are evenly spaced."""
        shift, common = tap * self.dilation - self.before, gcd(self.stride, self.spacing)
        period, step = self.spacing // common, self.stride // common
        # Window o reads if 0 <= o stride + shift <= (side - 1) spacing, and the spacing divides that sum.
        first = max(0, -(shift // self.stride))
        first += (-(shift // common) * pow(step, -1, period) - first) % period
        last = min(self.windows - 1, ((self.side - 1) * self.spacing - shift) // self.stride)
        if shift % common or first > last:
            return slice(0), slice(0)
        entry = (first * self.stride + shift) // self.spacing
        return slice(first, last + 1, period), slice(entry, entry + (last - first) // period * step + 1, step)


class Windows:
    def __init__(self, data: Any) -> None:
        """From a list of axes, each a list of seven whole numbers."""
        require(isinstance(data, list) and 1 <= len(data) <= MAX_AXES, f"a window has 1 to {MAX_AXES} axes")
        for axis in data:
            is_whole = isinstance(axis, list) and all(type(n) is int and abs(n) < MAX_SIDE for n in axis)
            require(
                is_whole and len(axis) == 7 and min(axis[:5] + axis[6:]) > 0,
                "an axis of a window is seven whole numbers, all positive but the sixth",
            )
        self.axes = [Axis(*axis) for axis in data]
        self.sides, self.counts, self.widths = list(zip(*self.axes, strict=True))[:3]
        self.area, self.count, self.taps = prod(self.sides), prod(self.counts), prod(self.widths)
        self._slices: list[Any] = []

    def channels(self, size: int) -> int:
        require(size and not size % self.area, "a block's source is not a whole number of channels")
        return size // self.area

    def entries(self) -> Iterator[list[tuple[int, int]]]:
        """For each window in turn, (tap, entry of the channel) for the taps that read something."""
        for window in product(*map(range, self.counts)):
            found = [(0, 0)]
            for o, axis in zip(window, self.axes, strict=True):
                own = [(t, i) for t in range(axis.width) if (i := axis.entry(o, t)) is not None]
                found = [
                    (tap * axis.width + t, entry * axis.side + i) for tap, entry in found for t, i in own
                ]
            yield found

    def _pairs(self) -> list[Any]:
        """For each tap, where its windows are in (channel, tap, *counts), and its entries in (channel, *sides)."""
        if not self._slices:
            each = product(*([axis.slices(t) for t in range(axis.width)] for axis in self.axes))
            self._slices = [
                ((slice(None), tap, *windows), (slice(None), *entries))
                for tap, (windows, entries) in enumerate(zip(*pairs, strict=True) for pairs in each)
            ]
        return self._slices

    def gather(self, values: Any, fill: Any = 0) -> Any:
        """From NumPy's (size, n), what each tap reads: (channels, taps, count * n), with `fill` for nothing."""
        import numpy as np

        channels, n = len(values) // self.area, values.shape[1]
        images = values.reshape(channels, *self.sides, n)
        read = np.full((channels, self.taps, *self.counts, n), fill, values.dtype)
        for windows, entries in self._pairs():
            read[windows] = images[entries]
        return read.reshape(channels, self.taps, self.count * n)

    def scatter(self, read: Any) -> Any:
        """The transpose of `gather`: each entry gets the sum of what stands where it is read."""
        import numpy as np

        channels, n = len(read), read.shape[2] // self.count
        read = read.reshape(channels, self.taps, *self.counts, n)
        images = np.zeros((channels, *self.sides, n), read.dtype)
        for windows, entries in self._pairs():
            images[entries] += read[windows]
        return images.reshape(channels * self.area, n)
