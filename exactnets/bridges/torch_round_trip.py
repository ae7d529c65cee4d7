"""The blocks that `to_torch` made are traced as one operator each, so that they come back as the same blocks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch

from exactnets.bridges.torch_blocks import MODULES, BlockModule
from exactnets.nets import tensors
from exactnets.nets.blocks import Block, Bumps, Conv, Root
from exactnets.nets.tracing import Tensor

torch.library.define(
    "exactnets::block", "(Tensor[] sources, Tensor[] numbers, int index, int size) -> Tensor"
)
torch.library.register_fake(
    "exactnets::block", lambda sources, numbers, index, size: sources[0].new_empty(sources[0].shape[0], size)
)


@contextmanager
def whole_blocks(module: Any) -> Iterator[Any]:
    """Meanwhile the module can only be traced. Gives the reading of the operator.

    Hooks still run. A subclass or a replaced method may compute anything, so it is traced like any other code.
    """
    parts = [
        part
        for part in module.modules()
        if type(part) in MODULES.values() and not any(hasattr(type(part), name) for name in vars(part))
    ]
    for index, part in enumerate(parts):
        part.forward = partial(_traced, part, index)
    try:
        yield partial(_read, parts)
    finally:
        for part in parts:
            del part.forward


def _traced(part: BlockModule, index: int, *sources: Any) -> Any:
    return torch.ops.exactnets.block(sources, [getattr(part, name) for name in part.stored], index, part.size)


def _read(
    parts: Sequence[BlockModule], sources: Sequence[Tensor], numbers: Sequence[Tensor], index: int, size: int
) -> Tensor:
    if any(x.array.ndim != 2 or len(x.array) != len(sources[0].array) or not x.varies for x in sources):
        raise ValueError("its arguments must depend on the input, and each be of shape (batch, size)")
    part = parts[index]
    block = part.block([x.shape[1] for x in sources], dict(zip(part.stored, numbers, strict=True)))
    rows = [
        _applied(block, [x.holding(x.array[row]) for x in sources], size)
        for row in range(len(sources[0].array))
    ]
    return (joined := tensors.flattened(rows)).holding(joined.array.reshape(-1, size))


def _applied(block: Block, values: list[Tensor], size: int) -> Tensor:
    places = [x.rows().settle() for x in values]
    trace = values[0].rows().trace
    assert trace
    if isinstance(block, Bumps) and places[0]:
        # Bumps stay a block only on the net's own input.
        for part in block.written_out(1):
            values.append(_applied(part, values, part.size([x.array.size for x in values])))
        return values[-1]
    output = trace.apply(block.moved(places.__getitem__), [size])
    return trace.keep(output) if isinstance(block, Conv | Root) else output
