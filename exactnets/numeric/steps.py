"""A net's blocks as the steps of a float pass. Value 0 is the input, and value i + 1 the output of step i."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from exactnets.nets.arrays import ExactArray
from exactnets.nets.blocks import Affine, Block, Conv, FloatMap, Max, Relu
from exactnets.nets.net import Net
from exactnets.numeric.floats import Array, low_parts
from exactnets.numeric.sliding import Convolved, Pooled

# BLAS does about eight multiplications in the time the fused kernel does one, once a layer is this large.
DENSE_FROM = 256
DENSE_SHARE = 1 / 8
ROOT_BITS = 200
"""A root rounded to this many bits errs by far less than what each bound allows for a rounded weight."""
MOST_SHARERS = 16


class Fused:
    """An affine block and the ReLU after it, if any, in floats.

    Its sources stand side by side, each from one of `lefts`; `weights[i]` is at `(rows[i], columns[i])`, row by row.
    """

    def __init__(self, block: Affine, is_rectified: bool) -> None:
        self.block, self.sources, self.size = block, block.sources, len(block.bias)
        self.floor = 0.0 if is_rectified else -np.inf
        self.terms = [weights for _, weights in block.terms]
        self.lefts = list(accumulate((term.shape[1] for term in self.terms), initial=0))
        places = [term.coordinates for term in self.terms]
        rows = _joined([rows for rows, _ in places], np.int64)
        kept = np.flatnonzero(_joined([term.values != 0 for term in self.terms], bool))
        self._order = kept[np.argsort(rows[kept], kind="stable")]
        self.rows = rows[self._order]
        self.columns = self.listed(
            [at + left for (_, at), left in zip(places, self.lefts, strict=False)], int
        )
        self.weights = self.listed([term.floats for term in self.terms])
        self.bias = block.bias.spread(block.bias.floats)
        self.counts = np.bincount(self.rows, minlength=self.size)
        self.is_dense = len(kept) >= max(DENSE_FROM, DENSE_SHARE * self.size * self.lefts[-1])

    def listed(self, parts: Sequence[Array], dtype: type = float) -> Array:
        """In the order of `weights`, from one array like the `values` of each term."""
        return np.asarray(_joined(parts, dtype)[self._order])

    def low_parts(self) -> tuple[Array, Array]:
        """What `weights` and `bias` leave out."""
        return self.listed(list(map(low_parts, self.terms))), self.block.bias.spread(
            low_parts(self.block.bias)
        )

    def dense(self, entries: Array) -> Array:
        """The (out, in) array with these entries in the places of the weights."""
        array = np.zeros((self.size, self.lefts[-1]))
        array[self.rows, self.columns] = entries
        return array

    def column_sums(self, entries: Array) -> Array:
        return np.bincount(self.columns, entries, self.lefts[-1]).astype(float, copy=False)

    def by_source(self, array: Array) -> list[Array]:
        """The parts of an array whose last axis runs over the columns."""
        return [array[..., left:right] for left, right in zip(self.lefts, self.lefts[1:], strict=False)]


class Opaque(NamedTuple):
    """A block of any other kind, which does its own arithmetic."""

    sources: tuple[int, ...]
    size: int
    map: FloatMap


Step = Fused | Convolved | Pooled | Opaque


def to_steps(net: Net) -> list[Step]:
    blocks = net.rounded(ROOT_BITS).blocks
    readers = Counter(source for block in blocks for source in block.sources)
    steps: list[Step] = []
    places = {0: 0}
    for value, (block, following) in enumerate(zip(blocks, (*blocks[1:], None), strict=True), 1):
        if value in places:
            continue
        moved: Block = block.moved(places.__getitem__)
        is_rectified = following == Relu(value) and readers[value] == 1
        if isinstance(moved, Affine):
            *shared, rest = _factored(moved, len(steps) + 1)
            steps += [*(Fused(part, False) for part in shared), Fused(rest, is_rectified)]
            value += is_rectified
        elif isinstance(moved, Conv):
            steps.append(Convolved(moved, net.sizes[value], is_rectified))
            value += is_rectified
        elif isinstance(moved, Max):
            steps.append(Pooled(moved, net.sizes[value]))
        elif isinstance(moved, Relu):
            steps.append(Fused(Affine.copy_of(moved.source, net.sizes[value]), True))
        else:
            steps.append(Opaque(moved.sources, net.sizes[value], moved.in_floats()))
        places[value] = len(steps)
    return steps


def last_reads(steps: Sequence[Step]) -> list[list[int]]:
    """For each step, the values that no later step reads."""
    spent: list[list[int]] = [[] for _ in steps]
    for source, index in {s: index for index, step in enumerate(steps) for s in step.sources}.items():
        spent[index].append(source)
    return spent


def _factored(block: Affine, first: int) -> list[Affine]:
    """A sum that every row adds or subtracts, as u in u + v and u - v, becomes value `first`."""
    size = len(block.bias)
    if len(block.terms) < 2 or not 1 < size <= MOST_SHARERS:
        return [block]
    tables = [weights.spread(weights.values) for _, weights in block.terms]
    signs = np.where((tables[-1] == tables[-1][0]).all(axis=1), 1, -1)[:, None]
    shared, others = [], []
    for (source, weights), table in zip(block.terms, tables, strict=True):
        if (table == signs * table[0]).all():
            shared.append((source, ExactArray((1, table.shape[1]), table[0], None, weights.denominator)))
        else:
            others.append((source, weights))
    if not shared or not others:
        return [block]
    spread = first, ExactArray((size, 1), signs.astype(float))
    return [Affine(tuple(shared), ExactArray.zeros(1)), Affine((*others, spread), block.bias)]


def _joined(parts: Sequence[Array], dtype: type) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate([np.zeros(0, dtype), *parts])
