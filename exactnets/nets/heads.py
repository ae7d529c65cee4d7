"""Reading a final Softmax, LogSoftmax, Sigmoid or Tanh from another framework's graph.

A reader traces it as a block that only marks its place. `with_heads` then takes the marks out of the finished net, if
nothing but copies stands between them and the outputs.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, NamedTuple, NoReturn

import numpy as np

from exactnets.core.squashing import JOINT
from exactnets.nets.arrays import ExactArray
from exactnets.nets.blocks import Affine, Block
from exactnets.nets.net import Net
from exactnets.nets.squashed import Squashed
from exactnets.nets.tracing import Tensor
from exactnets.nets.wiring import pruned


@dataclass(frozen=True, eq=False)
class _Mark(Block):
    source: int
    function: str
    groups: Any
    """For each entry, a number that it shares with those that the function takes together with it."""

    name = "head"

    @property
    def sources(self) -> tuple[int, ...]:
        return (self.source,)

    def size(self, sizes: Sequence[int]) -> int:
        return sizes[self.source]

    def moved(self, place: Callable[[int], int]) -> _Mark:
        return replace(self, source=place(self.source))

    def refuse(self, *_: Any) -> NoReturn:
        raise ValueError(
            f"a {self.function} is read only as the last step before an output, but the model computes further with "
            "this one. Cut the model there, or use ReLU inside it"
        )

    exact = fields = decoded = refuse  # type: ignore[assignment]


class _Entry(NamedTuple):
    """offset + weight * an entry of a mark. A weight of None stands for any other use of it."""

    mark: _Mark
    place: int
    weight: Fraction | None = Fraction(1)
    offset: Fraction = Fraction(0)


def marked(function: str, x: Tensor, axes: Sequence[int] = ()) -> Tensor:
    """The function of x. Entries whose indices differ only along the axes go in together."""
    if not (form := x.rows()).trace:
        raise ValueError("its input is constant, and its value is no exact number; store that as a weight")
    rank = max(x.array.ndim, 1)
    if not all(-rank <= axis < rank for axis in axes):
        raise ValueError(f"a tensor of shape {list(x.shape)} has no axis {axes[0]}")
    joined = {axis % rank for axis in axes}
    sides = [1 if axis in joined else side for axis, side in enumerate(x.shape)]
    groups = np.broadcast_to(np.arange(math.prod(sides)).reshape(sides), x.shape).ravel()
    return form.trace.apply(_Mark(form.settle(), function, groups), x.shape)


def with_heads(net: Net) -> Net | Squashed:
    """A traced net as it is if it has no marks, and else the `Squashed` that it stands for."""
    entries: dict[int, list[_Entry | None]] = {}
    places = [0]
    for value, block in enumerate(net.blocks, 1):
        read = [entry for source in block.sources for entry in entries.get(source, ()) if entry]
        if read and not isinstance(block, Affine):
            read[0].mark.refuse()
        if isinstance(block, _Mark):
            entries[value] = [_Entry(block, place) for place in range(net.sizes[value])]
        elif read and isinstance(block, Affine):
            entries[value] = [_row(block, row, entries) for row in range(net.sizes[value])]
        places.append(block.source if isinstance(block, _Mark) else value)
    if not entries:
        return net
    outputs = entries.get(len(net.blocks), [])
    heads = _heads(outputs)
    blocks, last = [block.moved(places.__getitem__) for block in net.blocks], places[-1]
    # Without its mark, 1 - sigmoid(z) has become 1 - z, but it is sigmoid(-z).
    shifts = [-entry.offset if entry else Fraction(0) for entry in outputs]
    if any(shifts) or not last:
        blocks.append(replace(Affine.copy_of(last, net.n_outputs), bias=ExactArray([len(shifts)], shifts)))
        last = len(blocks)
    logits = replace(net, blocks=pruned(blocks, last))
    return Squashed(logits, heads) if heads else logits


def _row(block: Affine, row: int, entries: dict[int, list[_Entry | None]]) -> _Entry | None:
    terms = [
        (entries[source][column] if source in entries else None, weight)
        for source, weights in block.terms
        for column, weight in zip(*weights.rows[row], strict=True)
    ]
    entry, weight = next((term for term in terms if term[0]), (None, Fraction(0)))
    if entry is None or entry.weight is None or len(terms) > 1:
        return entry and entry._replace(weight=None)
    return entry._replace(weight=weight * entry.weight, offset=weight * entry.offset + block.bias[row])


def _heads(outputs: Sequence[_Entry | None]) -> list[tuple[str, list[int]]]:
    groups: dict[tuple[_Mark, int, int], list[int]] = defaultdict(list)
    copies = Counter[tuple[_Mark, int]]()
    for index, entry in enumerate(outputs):
        if entry:
            mark, place, weight, offset = entry
            is_flipped = mark.function == "sigmoid" and weight == -1 and offset == 1
            if not is_flipped and (weight != 1 or offset):
                mark.refuse()
            copies[mark, place] += 1
            groups[mark, mark.groups[place], copies[mark, place]].append(index)
    sizes = {mark: np.bincount(mark.groups) for mark, _, _ in groups if mark.function in JOINT}
    for (mark, group, _), indices in groups.items():
        if mark in sizes and len(indices) < sizes[mark][group]:
            raise ValueError(
                f"the model gives out only {len(indices)} of the {sizes[mark][group]} values of a {mark.function}; "
                "give them all, and pick one in the claim"
            )
    return [(mark.function, indices) for (mark, _, _), indices in groups.items()]
