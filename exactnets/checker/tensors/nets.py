"""A net: blocks, each a function of earlier values. Value 0 is the input, and value i + 1 the output of block i."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from ..data import Rejected, digest, pick, read_ratio, require
from .arrays import Array

MAX_ROWS = 20_000_000


class Affine(NamedTuple):
    """The bias, plus W times the value for each (source, W)."""

    terms: list[tuple[int, Array]]
    bias: Array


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


Block = Affine | Relu | Root | Bumps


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
            self.blocks.append(block)
            self.sizes.append(size)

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
        require(rows <= MAX_ROWS, f"a net to open is past the limit of {MAX_ROWS:,} rows")

    @property
    def depth(self) -> int:
        """The most ReLUs on a path from the input to the output."""
        depths = [0]
        for block in self.blocks:
            if isinstance(block, Affine):
                depths.append(max((depths[source] for source, _ in block.terms), default=0))
            else:
                depths.append(
                    2 if isinstance(block, Bumps) else depths[block.source] + isinstance(block, Relu)
                )
        return depths[-1]
