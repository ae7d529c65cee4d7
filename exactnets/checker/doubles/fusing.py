"""The argument of each level as an affine function of earlier levels, in doubles.

Affine and root blocks in a row are multiplied out. Beside each matrix W goes the matrix S that the same sums and
products give on absolute values. Each entry of W is then off by at most (roundings u) S + lost, to first order, with
u = 2^-53: `roundings` counts the roundings on the longest way to it, and `lost` bounds what underflow took.
A held level stands for the exact sum, whose errors stay in that level's own map, so both counts start afresh after it.
"""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from .. import tensors
from ..bounds import HUGE, MAX_ENTRIES, Held, Layout, Map
from ..data import require
from .convolution import Convolution

MOST_LOST = 2.0**-600
_UNDERFLOW = 2.0**-1020
_CONSTANT = -1
_SPARSE_FROM, _SPARSE_SHARE = 2**17, 16


class _Form(NamedTuple):
    parts: dict[int, tuple[Any, Any]]
    """(W, S) on each level that it reads. The bias is a column on the level _CONSTANT."""
    roundings: int
    lost: float


@np.errstate(all="ignore")
def fused(layout: Layout) -> tuple[list[Map], list[Map], int]:
    """The maps, the matching S, and the most roundings. Entry k is for level k, and the last for the rows."""
    forms: list[_Form | int] = [0]  # A level stands as its number.
    arguments: list[_Form] = []
    entries = 0

    def count(more: int) -> None:
        nonlocal entries
        entries += more
        require(entries <= MAX_ENTRIES, f"a net is past the limit of {MAX_ENTRIES:,} weights")

    def matrix(shape: tuple[int, ...], values: Any, positions: Any) -> Any:
        rows, columns = shape
        if positions is not None and rows * columns > max(_SPARSE_FROM, _SPARSE_SHARE * len(values)):
            from scipy.sparse import csr_array

            count(len(values) + rows + columns)
            return csr_array((values, np.divmod(positions, columns)), shape)
        count(rows * columns)
        return _spread(rows * columns, values, positions).reshape(shape)

    def linear(weights: tensors.Array | tensors.Filters) -> Any:
        if isinstance(weights, tensors.Array):
            return matrix(weights.shape, *_doubles(weights))
        outputs, reads = weights.kernel.shape
        # A sweep keeps a column for each reading, in half the room of a weight.
        count(outputs * reads + weights.groups * reads * weights.windows.count // 2)
        kernel = _spread(outputs * reads, *_doubles(weights.kernel))
        return Convolution(kernel.reshape(weights.groups, -1, reads), weights.windows)

    def identity(size: int, values: Any) -> Any:
        return matrix((size, size), values, np.arange(size) * (size + 1))

    def form(terms: list[tuple[int, Any]], bias: Any) -> _Form:
        parts = {_CONSTANT: (bias[:, None], abs(bias[:, None]))}
        roundings, lost = 0, _UNDERFLOW
        for source, weights in terms:
            layout.tick()
            sizes, read = abs(weights), forms[source]
            if isinstance(read, int):
                products = {read: (weights, sizes)}
            else:
                count(sum(_most_entries(weights, w) for w, _ in read.parts.values()))
                products = {level: (weights @ w, sizes @ s) for level, (w, s) in read.parts.items()}
                inner = weights.shape[1]
                roundings = max(roundings, read.roundings + inner)
                # Underflow strikes the weights, which meet entries of at most HUGE, and then their products.
                lost += 1.001 * read.lost * sizes.sum(1).max(initial=0) + 2 * inner * HUGE * _UNDERFLOW
            for level, (w, s) in products.items():
                parts[level] = (parts[level][0] + w, parts[level][1] + s) if level in parts else (w, s)
            lost += _UNDERFLOW
        is_moderate = all(not s.size or s.max() <= HUGE for _, s in parts.values())
        require(is_moderate and lost <= MOST_LOST, "a weight is too large")
        return _Form(parts, roundings + len(terms) + 3, lost)

    def whole(source: int) -> _Form:
        read, size = forms[source], layout.sizes[source]
        return (
            form([(source, identity(size, np.ones(size)))], np.zeros(size)) if isinstance(read, int) else read
        )

    for block, size in zip(layout.blocks, layout.sizes[1:], strict=True):
        count(size)
        if isinstance(block, tensors.Relu | Held):
            arguments.append(whole(block.source))
            forms.append(len(arguments))
            continue
        if isinstance(block, tensors.Affine):
            terms = [(source, linear(weights)) for source, weights in block.terms]
        else:
            terms = [(block.source, identity(size, _roots(block.squares)))]
        forms.append(form(terms, _spread(size, *_doubles(block.bias))))
    arguments.append(whole(len(layout.blocks)))

    def side(index: int) -> list[Map]:
        chosen = [{level: pair[index] for level, pair in argument.parts.items()} for argument in arguments]
        return [Map({}, np.zeros(0)), *(Map(parts, parts.pop(_CONSTANT)[:, 0]) for parts in chosen)]

    return side(0), side(1), max(argument.roundings for argument in arguments)


def _most_entries(left: Any, right: Any) -> int:
    """Of their product."""
    if isinstance(left, np.ndarray) or isinstance(right, np.ndarray):
        return int(left.shape[0] * right.shape[1])
    return int(min(left.shape[0] * right.shape[1], np.diff(right.indptr)[left.indices].sum()))


def _doubles(array: tensors.Array) -> tuple[Any, Any]:
    """The values, each rounded at most twice, and their positions."""
    values, positions = array.in_numpy()
    doubles = values.astype(float)
    doubles /= array.denominator
    return doubles, positions


def _roots(squares: tensors.Array) -> Any:
    """After a convolution, all units of a channel have one root."""
    values, positions = squares.in_numpy()
    listed = values.tolist()
    roots = {q: float(tensors.root_ends(Fraction(q) / squares.denominator, 64)[0]) for q in set(listed)}
    return _spread(squares.shape[0], np.array([roots[q] for q in listed]), positions)


def _spread(size: int, values: Any, positions: Any) -> Any:
    if positions is None:
        return values
    entries = np.zeros(size)
    entries[positions] = values
    return entries
