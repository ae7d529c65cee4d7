"""A net run in floats, block by block and with no guarantee, as another program would run it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from exactnets.nets.arrays import Array, ExactArray
from exactnets.nets.blocks import Affine, Block, Bumps, Conv, Max
from exactnets.nets.net import Net
from exactnets.nets.squashed import Squashed
from exactnets.numeric.floats import UNIT
from exactnets.numeric.squashing import squashed

BATCH_FLOATS = 2**19


def plain_run(net: Net | Squashed, dtype: Any, noise: float = 0) -> Callable[[Array], Array]:
    """A function (n, d) -> (n, k). With `noise`, each sum is off at random by about that share of its terms' sizes."""
    if isinstance(net, Squashed):
        logits = plain_run(net.logits, dtype, noise)
        return lambda X: squashed(net, logits(X))
    random = np.random.default_rng(0)

    def floats(array: ExactArray) -> Any:
        is_sparse = array.positions is not None and len(array.shape) == 2
        with np.errstate(over="ignore"):
            return (array.compressed if is_sparse else array.spread)(array.floats.astype(dtype))

    def numbers(block: Block) -> tuple[list[Any], Any]:
        if isinstance(block, Conv):
            with np.errstate(over="ignore"):
                return [block.filters(block.kernel.floats.astype(dtype))], floats(block.offsets)[:, None]
        if isinstance(block, Affine):
            return [floats(weights) for _, weights in block.terms], floats(block.bias)[:, None]
        return [block.in_floats()] if isinstance(block, Bumps) else [], None

    steps = [(block, *numbers(block)) for block in net.rounded().blocks]

    @np.errstate(all="ignore")
    def run(X: Array) -> Array:
        values = [X.T.astype(dtype)]
        for block, matrices, bias in steps:
            if isinstance(block, Bumps):
                sums, errors = matrices[0](np.ascontiguousarray(values[0].T, float))
                sums += noise / UNIT * errors * random.standard_normal(sums.shape) if noise else 0
                values.append(sums.T.astype(dtype))
                continue
            if bias is None:
                value = values[block.sources[0]]
                values.append(block.largest(value) if isinstance(block, Max) else np.maximum(value, 0))
                continue
            terms = [(matrix, values[source]) for matrix, source in zip(matrices, block.sources, strict=True)]
            total = sum(matrix @ value for matrix, value in terms) + bias.repeat(len(X), 1)
            if noise:
                sizes = sum(abs(matrix) @ abs(value) for matrix, value in terms) + abs(bias)
                total += noise * sizes * random.standard_normal(total.shape)
            values.append(total)
        return values[-1].T

    if not net.has_windows:
        return run
    # What the windows read is many times the size of the points.
    some = max(1, BATCH_FLOATS // max(net.sizes))
    return lambda X: np.concatenate([run(part) for part in np.split(X, range(some, len(X), some))])
