"""A net under construction, and the tensors of another framework's graph that stand for parts of it.

A tensor that depends on the input is an array of row numbers of an affine map. So NumPy's rules for shapes do all the
reshaping, and the map becomes a block only when something has to read it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from exactnets.checker.tensors import root_ends
from exactnets.core.expr import MAX_VARIABLES
from exactnets.nets.arrays import Array, ExactArray
from exactnets.nets.blocks import Affine, Block, Conv, Max, Root
from exactnets.nets.net import Net
from exactnets.nets.wiring import pruned

MAX_ENTRIES = 20_000_000


class IrrationalRoot(ValueError):
    """A square root stands where only rationals can."""


@dataclass(eq=False)
class Form:
    """An affine map of the values of a trace or, without one, of nothing: its bias is then exact constants."""

    affine: Affine
    trace: Trace | None = None
    value: int | None = None
    """The value that holds it, if one does. `affine` is then a copy of that value."""

    @property
    def is_light(self) -> bool:
        """Whether it has few weights for each row, so that arithmetic on them costs no more than on a bias."""
        return sum(weights.n_nonzero for _, weights in self.affine.terms) <= 2 * len(self.affine.bias)

    def tensor(self, shape: Sequence[int]) -> Tensor:
        return Tensor(np.arange(len(self.affine.bias)).reshape(shape), self)

    def settle(self) -> int:
        """The value that holds it. Every tensor of this form reads that value from now on."""
        assert self.trace
        if self.value is None:
            # Moves of an image's axes that undo each other leave a plain copy.
            copied = self.affine.shifted if self.trace.has_images and not self.affine.bias.n_nonzero else None
            self.value = copied or self.trace.append(self.affine)
            self.affine = Affine.copy_of(self.value, len(self.affine.bias))
        return self.value


@dataclass(frozen=True)
class Tensor:
    """Row numbers of the `form` or, without one, constants as they were stored."""

    array: Array
    form: Form | None = None
    is_root: bool = False
    """If so, each constant q stands for sign(q) sqrt(|q|)."""

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.array.shape)

    @property
    def varies(self) -> bool:
        return self.form is not None and self.form.trace is not None

    @property
    def is_whole(self) -> bool:
        return self.form is None and self.array.dtype.kind in "biu"

    def holding(self, array: Any) -> Tensor:
        """The same kind of tensor, with entries picked from this one."""
        return replace(self, array=np.asarray(array, self.array.dtype))

    def broadcast(self, shape: Sequence[int]) -> Tensor:
        if self.shape != tuple(shape):
            limit_size(shape)
        return self.holding(np.broadcast_to(self.array, shape))

    def exact(self) -> ExactArray:
        """The entries of a constant, as a vector."""
        if self.varies:
            raise ValueError("it needs a constant where a tensor depends on the input")
        return self.rows().affine.bias

    def rows(self) -> Form:
        """The form whose rows are the entries, in row-major order."""
        form, picks = self.form, self.array.ravel()
        if self.is_root:
            roots = []
            for square in replace(self, is_root=False).exact():
                low, high = root_ends(square, 1)
                if low != high:
                    raise IrrationalRoot("an irrational square root may only multiply or divide a tensor")
                roots.append(low)
            return Form(Affine((), ExactArray(picks.shape, roots)))
        if form is None:
            return Form(Affine((), ExactArray.of(picks, 1, "a constant")))
        if np.array_equal(picks, np.arange(len(form.affine.bias))):
            return form
        if len(picks) > len(form.affine.bias) and not form.is_light:
            form.settle()
        terms = [(source, weights.take_rows(picks)) for source, weights in form.affine.terms]
        read = tuple(term for term in terms if term[1].n_nonzero)
        return Form(Affine(read, form.affine.bias.take(picks)), form.trace)


def constant(values: Any, shape: Sequence[int] = ()) -> Tensor:
    """Numbers as NumPy holds them, or an exact array in the given shape."""
    if isinstance(values, ExactArray):
        return Form(Affine((), values.reshaped(values.size))).tensor(shape)
    return Tensor(np.asarray(values))


def whole(values: Any) -> tuple[int, ...]:
    if not isinstance(values, Tensor):
        return tuple(values)
    if not values.is_whole:
        raise ValueError("its shapes, axes and indices must be constant integers")
    return tuple(values.array.ravel().tolist())


def limit_size(shape: Sequence[int], most: int = MAX_ENTRIES) -> None:
    if math.prod(max(1, int(side)) for side in shape) > most:
        raise ValueError(f"a tensor of shape {list(shape)} is past the limit of {most:,} entries")


class Trace:
    """The blocks so far. The net's input is the tensors `inputs`, flattened and joined."""

    def __init__(self, shapes: Sequence[Sequence[int]]) -> None:
        counts = [math.prod(shape) for shape in shapes]
        if sum(counts) > MAX_VARIABLES:
            raise ValueError(f"{sum(counts):,} inputs are past the limit of {MAX_VARIABLES:,}")
        self._blocks: list[Block] = []
        self._sizes = [sum(counts)]
        self._shiftable: dict[int, Root | Conv] = {}
        self.has_images = False
        self._kept: set[int] = set()
        whole = self._value(0, [sum(counts)])
        parts = np.split(whole.array, np.cumsum(counts[:-1], dtype=int))
        self.inputs = [whole.holding(part.reshape(shape)) for part, shape in zip(parts, shapes, strict=False)]

    def append(self, block: Block) -> int:
        """The value of a new block. A shift of a new root block or convolution goes into its bias, if it can."""
        if isinstance(block, Affine) and (earlier := self._shiftable.get(block.shifted or 0)):
            count = len(block.bias) // max(len(earlier.bias), 1)
            each = block.bias.take(np.arange(len(earlier.bias)) * count)
            if each.take(np.arange(len(block.bias)) // count) == block.bias:
                block = replace(earlier, bias=earlier.bias + each)
        self._sizes.append(block.size(self._sizes))
        self._blocks.append(block)
        return len(self._blocks)

    def apply(self, block: Block, shape: Sequence[int]) -> Tensor:
        """The output of a new block. Its sources come from `x.rows().settle()`."""
        value = self.append(block)
        if isinstance(block, Root | Conv):
            self._shiftable[value] = block
        self.has_images |= isinstance(block, Conv | Max)
        return self._value(value, shape)

    def keep(self, x: Tensor) -> Tensor:
        """The same tensor, as a block of its own that is folded into no other."""
        self._kept.add(value := self.append(x.rows().affine))
        return self._value(value, x.shape)

    def net(self, output: Tensor) -> Net:
        form = output.rows()
        last = form.value or self.append(form.affine)
        blocks = [
            block.simplified() if isinstance(block, Root) and value not in self._kept else block
            for value, block in enumerate(self._blocks, 1)
        ]
        return Net(self._sizes[0], pruned(blocks, last))

    def _value(self, value: int, shape: Sequence[int]) -> Tensor:
        return Form(Affine.copy_of(value, self._sizes[value]), self, value).tensor(shape)
