"""A net: blocks, each a function of earlier values. Value 0 is the input, and value i + 1 the output of block i."""

import struct
from collections.abc import Mapping
from copy import copy
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

from ..data import Rejected, digest, pick, read_ratio, require
from .arrays import MAX_SIDE, Array
from .sliding import Filters, Repeated, rounds
from .windows import Windows

MAX_ROWS = 20_000_000
MAX_TAPS, MAX_READINGS = 2**16, 2**27


class Affine(NamedTuple):
    """The bias, plus W times the value for each (source, W). W is an `Array`, but in a `Conv`."""

    terms: list[tuple[int, Any]]
    bias: Array


class Conv(Affine):
    """It has one term, whose W is `Filters`, and its bias is `Repeated`."""


class Max(NamedTuple):
    """For each channel and window, the largest entry that the window holds."""

    source: int
    windows: Windows


class Relu(NamedTuple):
    source: int


class Root(NamedTuple):
    """sign(q) sqrt(|q|) x + b for each entry x of the source, q of the squares and b of the bias."""

    source: int
    squares: Array
    bias: Array


class Bumps(NamedTuple):
    """For each column k of the heights, the sum over i of heights[i][k] relu(1 - 2 e_i / tau).

    e_i is the sum of relu(|x_j - centres[i][j]| - tau) over the net's inputs x_j.
    """

    centres: Array
    heights: Array
    tau: Fraction
    compact: bool


Block = Affine | Max | Relu | Root | Bumps


class Net:
    """A definition whose sizes were found to agree. The last value is its output."""

    def __init__(self, definition: Any, store: Mapping[str, bytes]) -> None:
        require(definition.keys() == {"inputs", "blocks"}, "a net has the fields inputs and blocks")
        require(
            type(definition["inputs"]) is int and definition["inputs"] >= 0, "a net's inputs are not a count"
        )
        require(isinstance(definition["blocks"], list), "a net's blocks are not a list")
        self.definition, self.digest = definition, digest(definition)
        self.sizes: list[int] = [definition["inputs"]]
        self.blocks: list[Block] = []
        for data in definition["blocks"]:
            block, size = self._read(data, store)
            # No array's shape limits what windows give, and each such block could multiply it.
            is_short = size < MAX_SIDE or not isinstance(block, Conv | Max)
            require(is_short, f"a block is past the limit of {MAX_SIDE - 1:,} outputs")
            self.blocks.append(block)
            self.sizes.append(size)
        self.places = list(range(len(self.sizes)))
        """For each value of the definition, its number here. They differ once the net is `opened`."""

    def _read(self, data: Any, store: Mapping[str, bytes]) -> tuple[Block, int]:
        def vector(field: Any, size: int | None = None) -> Array:
            array = Array(field, store, 1)
            require(size is None or array.shape == (size,), "a block's vector has the wrong length")
            return array

        def matrix(field: Any, rows: int | None, columns: int | None) -> Array:
            array = Array(field, store, 2)
            fits = all(side in (None, own) for side, own in zip((rows, columns), array.shape, strict=True))
            require(fits, "a block's matrix has the wrong shape")
            return array

        match data:
            case ["affine", list(terms), bias]:
                (size,) = vector(bias).shape
                matrices = [
                    (source, matrix(weights, size, pick(self.sizes, source))) for source, weights in terms
                ]
                return Affine(matrices, vector(bias)), size
            case ["conv", source, kernel, bias, groups, axes]:
                filters = Filters(Array(kernel, store, 2), groups, Windows(axes), pick(self.sizes, source))
                offsets = Repeated(vector(bias, filters.kernel.shape[0]), filters.windows.count)
                return Conv([(source, filters)], offsets), filters.shape[0]
            case ["max", source, axes]:
                windows = Windows(axes)
                return Max(source, windows), windows.channels(pick(self.sizes, source)) * windows.count
            case ["relu", source]:
                return Relu(source), pick(self.sizes, source)
            case ["root", source, squares, bias]:
                size = pick(self.sizes, source)
                return Root(source, vector(squares, size), vector(bias, size)), size
            case ["bumps", centres, heights, tau, bool(compact)] if read_ratio(tau)[0] > 0:
                points = matrix(centres, None, self.sizes[0])
                block = Bumps(
                    points, matrix(heights, points.shape[0], None), Fraction(*read_ratio(tau)), compact
                )
                return block, block.heights.shape[1]
        raise Rejected(f"the block {data!r:.60} is not understood")

    def require_small(self) -> None:
        """A few bytes can declare a vast array of zeros. Ask this before spending anything on each row."""
        rows = self.sizes[0]
        for block, size in zip(self.blocks, self.sizes[1:], strict=True):
            rows += size * (max(1, len(block.terms)) if isinstance(block, Affine) else 1)
            rows += block.centres.shape[0] if isinstance(block, Bumps) else 0
            if isinstance(block, Max):
                rows += 3 * size * block.windows.taps
            elif isinstance(block, Conv):
                ((source, filters),) = block.terms
                windows = filters.windows
                readings = windows.channels(self.sizes[source]) * windows.taps * windows.count
                require(
                    windows.taps <= MAX_TAPS and readings <= MAX_READINGS,
                    f"a convolution is past the limits of {MAX_TAPS:,} taps or {MAX_READINGS:,} readings",
                )
        require(rows <= MAX_ROWS, f"a net to open is past the limit of {MAX_ROWS:,} rows")

    @cached_property
    def opened(self) -> "Net":
        """The same function, with each maximum as rounds of max(a, b) = a + relu(b - a). It must be small."""
        self.require_small()
        net = copy(self)
        net.blocks, net.sizes, net.places = [], self.sizes[:1], [0]
        for block, size in zip(self.blocks, self.sizes[1:], strict=True):
            if isinstance(block, Max):
                net._knock_out(net.places[block.source], block.windows)
            elif isinstance(block, Affine):
                net._add(block._replace(terms=[(net.places[source], w) for source, w in block.terms]), size)
            else:
                net._add(
                    block if isinstance(block, Bumps) else block._replace(source=net.places[block.source]),
                    size,
                )
            net.places.append(len(net.blocks))
        return net

    def _add(self, block: Block, size: int) -> int:
        self.blocks.append(block)
        self.sizes.append(size)
        return len(self.blocks)

    def _knock_out(self, value: int, windows: Windows) -> None:
        for pairs in rounds(windows, self.sizes[value]):
            width, matches = self.sizes[value], [row for row, (i, j) in enumerate(pairs) if i < j]
            terms = [
                (value, _signs([len(pairs), width], [row * width + i for row, (i, _) in enumerate(pairs)]))
            ]
            if count := len(matches):
                positions = [k * width + column for k, row in enumerate(matches) for column in pairs[row]]
                gaps = Affine([(value, _signs([count, width], positions, (-1, 1)))], _signs([count], []))
                gains = self._add(Relu(self._add(gaps, count)), count)
                terms.append(
                    (gains, _signs([len(pairs), count], [r * count + k for k, r in enumerate(matches)]))
                )
            value = self._add(Affine(terms, _signs([len(pairs)], [])), len(pairs))

    @property
    def depth(self) -> int:
        """The most ReLUs on a path from the input to the output."""
        depths = [0]
        for block in (self.opened if any(isinstance(block, Max) for block in self.blocks) else self).blocks:
            if isinstance(block, Affine):
                depths.append(max((depths[source] for source, _ in block.terms), default=0))
            else:
                depths.append(
                    2 if isinstance(block, Bumps) else depths[block.source] + isinstance(block, Relu)
                )
        return depths[-1]


def _signs(shape: list[int], positions: list[int], signs: tuple[int, ...] = (1,)) -> Array:
    """An array with the signs, again and again, at these positions."""
    store = {
        "values": struct.pack(f"<{len(signs)}f", *signs) * (len(positions) // len(signs)),
        "positions": struct.pack(f"<{len(positions)}Q", *positions),
    }
    return Array({"shape": shape, "values": "f4:values", "positions": "u8:positions"}, store, len(shape))
