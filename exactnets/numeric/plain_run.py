"""A net run in floats, block by block and with no guarantee, as another program would run it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from exactnets.nets.arrays import Array, ExactArray
from exactnets.nets.blocks import Affine
from exactnets.nets.net import Net


def plain_run(net: Net, dtype: Any, noise: float = 0) -> Callable[[Array], Array]:
    """A function (n, d) -> (n, k). With `noise`, each sum is off at random by about that share of its terms' sizes."""
    random = np.random.default_rng(0)

    def floats(array: ExactArray) -> Any:
        is_sparse = array.positions is not None and len(array.shape) == 2
        with np.errstate(over="ignore"):
            return (array.compressed if is_sparse else array.spread)(array.floats.astype(dtype))

    steps = [
        (block.sources, [floats(weights) for _, weights in block.terms], floats(block.bias)[:, None])
        if isinstance(block, Affine)
        else (block.sources, [], None)
        for block in net.rounded().written_out.blocks
    ]

    @np.errstate(all="ignore")
    def run(X: Array) -> Array:
        values = [X.T.astype(dtype)]
        for sources, matrices, bias in steps:
            if bias is None:
                values.append(np.maximum(values[sources[0]], 0))
                continue
            terms = [(matrix, values[source]) for matrix, source in zip(matrices, sources, strict=True)]
            total = sum(matrix @ value for matrix, value in terms) + bias.repeat(len(X), 1)
            if noise:
                sizes = sum(abs(matrix) @ abs(value) for matrix, value in terms) + abs(bias)
                total += noise * sizes * random.standard_normal(total.shape)
            values.append(total)
        return values[-1].T

    return run
