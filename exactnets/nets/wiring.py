"""Lists of blocks, from layers and from other lists."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any

from exactnets.nets.arrays import ExactArray
from exactnets.nets.blocks import Affine, Block, Relu
from exactnets.nets.layer import Layer


def chained(layers: Iterable[Any]) -> tuple[int, tuple[Block, ...]]:
    """The number of inputs, and the blocks of layers or pairs (W, b) with a ReLU between each two."""
    blocks: list[Block] = []
    sizes: list[int] = []
    for index, given in enumerate(layers, 1):
        if not isinstance(given, Layer) and (not isinstance(given, tuple | list) or len(given) != 2):
            raise ValueError(f"layer {index} must be a pair (W, b)")
        try:
            layer = given if isinstance(given, Layer) else Layer.from_arrays(*given)
        except (TypeError, ValueError) as error:
            raise type(error)(f"layer {index}: {error}") from None
        if sizes and layer.n_inputs != sizes[-1]:
            raise ValueError(
                f"layer {index} takes {layer.n_inputs} inputs but layer {index - 1} gives {sizes[-1]}; "
                "each W is (outputs, inputs), so it may need transposing"
            )
        blocks += [Relu(len(blocks))] if blocks else []
        blocks.append(Affine(((len(blocks), layer.weights),), layer.offsets))
        sizes += [layer.n_inputs, layer.n_outputs]
    return sizes[0] if sizes else 0, tuple(blocks)


def composed(head: Sequence[Block], parts: Sequence[tuple[Sequence[Block], int]]) -> tuple[Block, ...]:
    """The parts side by side, each given with its number of outputs, and then the head on all those outputs."""
    blocks: list[Block] = []

    def append(more: Sequence[Block], source: int) -> int:
        shift = len(blocks)
        blocks.extend([block.moved(lambda value: value + shift if value else source) for block in more])
        return len(blocks)

    ends = [append(part, 0) for part, _ in parts]
    *tops, width = accumulate((size for _, size in parts), initial=0)
    if len(parts) > 1:
        terms = [
            (end, ExactArray.assembled((width, size), [(ExactArray.identity(size), top, 0)]))
            for end, top, (_, size) in zip(ends, tops, parts, strict=True)
        ]
        blocks.append(Affine(tuple(terms), ExactArray.zeros(width)))
    append(head, len(blocks))
    return pruned(blocks, len(blocks))


def pruned(blocks: Sequence[Block], output: int) -> tuple[Block, ...]:
    """Just the blocks that a value needs, so that it comes last."""
    needed = {output}
    for value in range(output, 0, -1):
        needed.update(blocks[value - 1].sources if value in needed else ())
    places = {value: place for place, value in enumerate(sorted(needed | {0}))}
    return tuple(blocks[value - 1].moved(places.__getitem__) for value in places if value)
