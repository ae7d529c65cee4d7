"""What is left of a net on one region, laid out for `descent.py`.

Units that are off, constant or unread are gone. Those that are on are multiplied out where that saves weights. The rest
are centred and scaled to about unit size, so that float32 serves at any scale. A ReLU of open sign has a "slot", and so
has each row, which acts as a ReLU that nothing reads: split to be on, it says that the row is >= 0.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from exactnets.checker.doubles import Array, Convolution, FloatNet, Level
from exactnets.prover.bounding.frontier import varies

TILE = 4
_ROUNDING = 2.0**-21
"""Of the size of a top's terms. Float32 seldom loses a tenth of that."""
_LEAST_PULL, _LEAST_MULTIPLIER = 0.003, 0.1


class Tiles(NamedTuple):
    """A sparse matrix whose rows share their list of columns, TILE at a time."""

    starts: Array
    units: Array
    weights: Array


class Reduced(NamedTuple):
    inputs: int
    forward: Tiles
    backward: Tiles
    bias: Array
    errors: Array
    """For each unit, what its coefficient is charged, so that the checker will confirm a top."""
    slots: Array
    """For each unit, or -1."""
    chords: Array
    gaps: Array
    least_pulls: Array


class Problem(NamedTuple):
    net: Reduced
    values: Array
    """For each slot, in order, its number among the values, or the number of values plus that of its row."""
    scales: Array
    """For each slot."""
    rows: Array
    """Those of the last slots."""
    inputs: Array
    """For each of the first units, the input that it is."""

    @property
    def n_relus(self) -> int:
        return len(self.values) - len(self.rows)

    @property
    def work(self) -> float:
        """Of one pass, for all lanes."""
        return self.net.forward.weights.size / 800 + len(self.net.slots) / 100 + len(self.values) / 20 + 2


def reduce(net: FloatNet, levels: list[Level], targets: Array) -> Problem:
    """All that these open ReLUs and rows read, on the one region of the levels. Rows are numbered after the values."""
    low, high, slack = (np.concatenate([level[field][0] for level in levels]) for field in range(3))
    count, starts = net.starts[-1], [*net.starts, net.starts[-1] + net.rows][: len(levels) + 1]
    depths = np.repeat(np.arange(len(levels)), np.diff(starts))
    is_relu = np.r_[net.is_relu, np.zeros(net.rows, bool)][: len(low)]
    least, most = (np.where(is_relu, np.maximum(end, 0), end) for end in (low, high))
    is_varying = varies(low, high, slack) & (least < most)
    is_open = (is_varying & is_relu & (low < 0)) | (np.arange(len(low)) >= count)
    centres, scales = (
        np.where(is_open, 0, (least + most) / 2),
        np.where(is_open, high - low, (high - low) / 2),
    )
    doubts = np.where(is_varying, 0, most - least)

    # From the last level down, so that a unit which nothing reads is never looked at.
    needed, bias, errors = np.zeros(len(low), bool), np.zeros(len(low)), 4 * slack
    needed[targets] = True
    parts = [(np.zeros(0), np.zeros(0, int), np.zeros(0, int))]
    for k in range(len(levels) - 1, 0, -1):
        span, (blocks, offsets) = slice(starts[k], starts[k + 1]), net.maps[k]
        bias[span] = offsets - centres[span]
        for i, w in blocks.items() if needed[span].any() else ():
            bias[span] += w @ centres[net.spans[i]]
            errors[span] += 2 * (net.spreads[k][i] @ doubts[net.spans[i]])
            weights, readers, read = _entries(w, np.flatnonzero(needed[span]), is_varying[net.spans[i]])
            parts.append((weights, readers + starts[k], read + starts[i]))
            needed[parts[-1][2]] = True
    weights, readers, read = map(np.concatenate, zip(*parts, strict=True))
    weights *= scales[read]
    sizes = np.bincount(readers, abs(weights), len(low)) + abs(bias)
    scales[count:] = sizes[count:] + slack[count:]
    scales[~needed] = 1
    matrix = sparse.csr_array((weights / scales[readers], (readers, read)), (len(low), len(low)))
    columns = np.c_[bias, errors + _ROUNDING * np.where(depths > 0, sizes, scales)] / scales[:, None]
    for k in range(len(levels) - 1, 0, -1):
        matrix = _multiplied_out(matrix, columns, needed, needed & ~is_open & (depths == k))

    # Units that read the same units share a tile, and so do inputs that the same units read.
    order = np.lexsort((*np.where(depths > 0, _ends(matrix), _ends(matrix.T.tocsr())), depths))
    order = order[needed[order]]
    counts = np.bincount(depths[order], minlength=len(levels))
    spare = -counts % TILE
    places = np.zeros(len(low), np.int32)
    places[order] = np.arange(len(order)) + (np.cumsum(spare) - spare)[depths[order]]
    units, listed = len(order) + int(spare.sum()), matrix.tocoo()
    matrix = sparse.csr_array(
        (listed.data, (places[listed.row], places[listed.col])), (units, units), np.float32
    )
    by_unit, slots = np.zeros((2, units), np.float32), np.full(units, -1, np.int32)
    by_unit[:, places[order]] = columns[order].T
    (values,) = np.nonzero(is_open & needed)
    slots[places[values]] = np.arange(len(values))
    chords = np.where(values < count, high[values] / scales[values], 0)
    least_pulls = np.where(values < count, _LEAST_PULL, _LEAST_MULTIPLIER)
    by_slot = np.array([chords, chords * (1 - chords), least_pulls], np.float32)
    tiles = _tiles(matrix), _tiles(matrix.T.tocsr())
    reduced = Reduced(int(counts[0] + spare[0]), *tiles, by_unit[0], by_unit[1], slots, *by_slot)
    return Problem(reduced, values, scales[values], values[values >= count] - count, order[: counts[0]])


def _entries(weights: Any, rows: Array, kept: Array) -> tuple[Array, Array, Array]:
    """The weights that are not 0 in these rows and the kept columns, with the row and the column of each."""
    if isinstance(weights, Convolution):
        kernels = weights.kernel.reshape(-1, weights.kernel.shape[2])
        columns, values = weights.columns[weights.places(rows)], kernels[rows // weights.windows.count]
        found = np.nonzero((columns >= 0) & kept[columns] & (values != 0))
        return values[found], rows[found[0]], columns[found]
    listed = sparse.coo_array(weights[rows])
    found = kept[listed.col] & (listed.data != 0)
    return listed.data[found], rows[listed.row[found]], listed.col[found]


def _multiplied_out(matrix: Any, columns: Array, needed: Array, is_linear: Array) -> Any:
    """Without these units, if that is sure to leave fewer weights. Then their readers take on their bias and errors."""
    if not is_linear.any():
        return matrix
    own, readers = matrix[is_linear], matrix[:, is_linear]
    paths = (readers != 0).astype(int) @ np.diff(own.indptr)
    sources = np.count_nonzero(np.bincount(own.indices))
    if np.minimum(paths, sources).sum() > own.nnz + readers.nnz + TILE * own.shape[0]:
        return matrix
    needed[is_linear] = False
    columns += np.c_[readers @ columns[is_linear, 0], abs(readers) @ columns[is_linear, 1]]
    rest = sparse.csr_array(matrix, copy=True)
    rest.data[is_linear[rest.indices] | np.repeat(is_linear, np.diff(rest.indptr))] = 0
    return rest + readers @ own


def _ends(matrix: Any) -> Array:
    """The last and the first column of each row."""
    matrix.sort_indices()
    columns = np.r_[matrix.indices, 0]
    return np.array([columns[matrix.indptr[1:] - 1], columns[matrix.indptr[:-1]]])


def _tiles(matrix: Any) -> Tiles:
    tiled = matrix.tobsr((TILE, 1))
    return Tiles(
        tiled.indptr.astype(np.uint32), tiled.indices.astype(np.uint32), tiled.data.reshape(-1, TILE)
    )
