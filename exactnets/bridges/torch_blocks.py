"""Each kind of block as a PyTorch module: what it stores, how it runs, and which block its numbers now stand for."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from exactnets.checker.tensors import Axis
from exactnets.nets.arrays import Array, ExactArray
from exactnets.nets.blocks import Affine, Block, Bumps, Conv, Max, Relu, Root
from exactnets.nets.tracing import Tensor, whole
from exactnets.numeric.export import Rounding

_PART_FLOATS = 2**21
_DENSE_ENTRIES, _DENSE_RATIO = 2**12, 32


class BlockModule(torch.nn.Module):  # type: ignore[misc]
    """Its arguments and its result are (batch, size). It holds no other module."""

    def __init__(self, block: Any, size: int, rounding: Rounding) -> None:
        super().__init__()
        self.size = size
        self.stored: list[str] = []
        self.take(block, rounding)

    def take(self, block: Any, rounding: Rounding) -> None:
        """Store the block's numbers."""

    def block(self, sizes: Sequence[int], numbers: dict[str, Tensor]) -> Block:
        """The block on the values 0, 1, ... of these sizes, if the tensors that it stores hold these numbers."""
        raise NotImplementedError

    def store(self, name: str, values: Array, *, trained: bool = False) -> None:
        self.stored.append(name)
        if trained:
            self.register_parameter(name, torch.nn.Parameter(torch.tensor(values)))
        else:
            self.register_buffer(name, torch.tensor(values))

    def extra_repr(self) -> str:
        return f"size={self.size}"


class ReluModule(BlockModule):
    def forward(self, x: Any) -> Any:
        return x.relu()

    def block(self, sizes: Sequence[int], numbers: dict[str, Tensor]) -> Block:
        return Relu(0)


class AffineModule(BlockModule):
    """Term i has a matrix `weight{i}`: nothing for the identity, else a diagonal, sparse entries or all of them."""

    def take(self, block: Affine, rounding: Rounding) -> None:
        self.layouts = [_layout(weights) for _, weights in block.terms]
        for index, ((_, weights), layout) in enumerate(zip(block.terms, self.layouts, strict=True)):
            if layout == "sparse":
                self.store(f"places{index}", np.array(weights.coordinates))
                self.store(f"weight{index}", rounding(weights), trained=True)
            elif layout != "identity":
                held = weights if layout == "dense" else weights.take(np.arange(self.size) * (self.size + 1))
                self.store(f"weight{index}", rounding.spread(held), trained=True)
        self.store("bias", rounding.spread(block.bias), trained=True)

    def forward(self, *sources: Any) -> Any:
        total = self.bias
        for index, (layout, x) in enumerate(zip(self.layouts, sources, strict=False)):
            weight: Any = getattr(self, f"weight{index}", None)
            if layout == "dense":
                total = torch.addmm(total, x, weight.T)
            elif layout == "sparse":
                total = total + _sparse_product(x, weight, getattr(self, f"places{index}"), self.size)
            else:
                total = total + x if layout == "identity" else torch.addcmul(total, x, weight)
        return total if self.layouts else total.repeat(sources[0].shape[0], 1)

    def block(self, sizes: Sequence[int], numbers: dict[str, Tensor]) -> Block:
        def matrix(index: int, layout: str) -> ExactArray:
            if layout == "identity":
                return ExactArray.identity(self.size)
            weights = _exact(numbers[f"weight{index}"])
            if layout != "sparse":
                return weights if layout == "dense" else weights.diagonal()
            shape, places = (self.size, sizes[index]), np.reshape(whole(numbers[f"places{index}"]), (2, -1))
            return weights.scattered(shape, np.ravel_multi_index(places.astype(int), shape)[weights.places])

        terms = tuple((index, matrix(index, layout)) for index, layout in enumerate(self.layouts))
        return Affine(terms, _exact(numbers["bias"]))


class RootModule(BlockModule):
    def take(self, block: Root, rounding: Rounding) -> None:
        self.store("squares", rounding.spread(block.squares))
        self.store("bias", rounding.spread(block.bias), trained=True)

    def forward(self, x: Any) -> Any:
        return torch.addcmul(self.bias, x, self.squares.sign() * self.squares.abs().sqrt())

    def block(self, sizes: Sequence[int], numbers: dict[str, Tensor]) -> Block:
        return Root(0, _exact(numbers["squares"]), _exact(numbers["bias"]))


class ConvModule(BlockModule):
    def take(self, block: Conv, rounding: Rounding) -> None:
        self.channels, self.axes, self.groups = block.channels, block.axes, block.groups
        kernel = rounding.spread(block.kernel).reshape(len(block.kernel), -1, *block.windows.widths)
        self.store("weight", kernel, trained=True)
        self.store("bias", rounding.spread(block.bias), trained=True)

    def forward(self, x: Any) -> Any:
        x, count = _padded(x, self.channels, self.axes, 0), len(self.axes)
        if count <= 3:
            strides, dilations = [a.stride for a in self.axes], [a.dilation for a in self.axes]
            convolve = getattr(functional, f"conv{count}d")
            return convolve(x, self.weight, self.bias, strides, 0, dilations, self.groups).flatten(1)
        for place, axis in enumerate(self.axes, 2):
            x = _unfolded(x, place, axis)
        taps = x.flatten(-count).flatten(2, -2).unflatten(1, (self.groups, -1))
        sums = torch.einsum("ngcwt,goct->ngow", taps, self.weight.flatten(2).unflatten(0, (self.groups, -1)))
        return (sums.flatten(1, 2) + self.bias[:, None]).flatten(1)

    def block(self, sizes: Sequence[int], numbers: dict[str, Tensor]) -> Block:
        kernel, bias = numbers["weight"], _exact(numbers["bias"])
        rows = kernel.holding(kernel.array.reshape(len(bias), -1))
        return Conv(0, self.channels, self.axes, _exact(rows), bias, self.groups)


class MaxModule(BlockModule):
    def take(self, block: Max, rounding: Rounding) -> None:
        self.channels, self.axes = block.channels, block.axes

    def forward(self, x: Any) -> Any:
        x = _padded(x, self.channels, self.axes, -math.inf)
        for place, axis in enumerate(self.axes, 2):
            x = _unfolded(x, place, axis).amax(-1)
        return x.flatten(1)

    def block(self, sizes: Sequence[int], numbers: dict[str, Tensor]) -> Block:
        return Max(0, self.channels, self.axes)


class BumpsModule(BlockModule):
    """It finds the bumps near each point, and computes only those. The heights are its parameters."""

    def take(self, block: Bumps, rounding: Rounding) -> None:
        self.compact, centres = block.compact, block.centres
        # x - centre is taken in two steps, so that a thin ramp is not displaced by the centre's rounding.
        near = ExactArray(centres.shape, Rounding(rounding.dtype)(centres), centres.positions)
        rest = centres + -near
        self.store("centres", rounding.spread(near))
        self.store("remainders", rounding.spread(rest if rest.n_nonzero else ExactArray.zeros(len(rest), 1)))
        self.store("tau", rounding.spread(ExactArray((), [block.tau])))
        self.store("heights", rounding.spread(block.heights), trained=True)
        # The axes that tell bumps apart best are searched first.
        self.axes = self.centres.std(0, correction=0).argsort(descending=True).tolist()

    def forward(self, x: Any) -> Any:
        def levels(pairs: Any) -> Any:
            rows, bumps = pairs.T
            offsets = x[rows] - self.centres[bumps] - self.remainders[bumps]
            level = (1 - 2 * (offsets.abs() - self.tau).relu().sum(1) / self.tau).relu()
            return level[:, None] * self.heights[bumps]

        pairs = self.near(x.detach())
        # A NaN is near no bump, but must still show.
        sums = (0 * x).sum(1, keepdim=True).repeat(1, self.size)
        return sums.index_add(0, pairs[:, 0], _in_parts(levels, pairs, x.shape[1]))

    def near(self, x: Any) -> Any:
        """Pairs (row of x, bump) that hold all where the bump is not 0: a range on one axis, thinned by others."""
        # A remainder is at most half the way to the next float, so beyond this reach a bump is 0 in floats too.
        reach, first, found = 3 * self.tau, self.axes[0], []
        keys, order = self.centres[:, first].sort()
        starts = torch.searchsorted(keys, x[:, first] - reach)
        counts = (torch.searchsorted(keys, x[:, first] + reach, right=True) - starts).clamp(min=0)
        step = max(1, _PART_FLOATS // max([1, *counts.tolist()]))
        for part in torch.arange(len(x), device=x.device).split(step):
            rows = part.repeat_interleave(each := counts[part])
            shifts = (starts[part] - each.cumsum(0) + each).repeat_interleave(each)
            bumps = order[torch.arange(len(rows), device=x.device) + shifts]
            for axis in self.axes[1:]:
                if len(rows) <= 2 * len(part):
                    break
                gaps = x[:, axis].index_select(0, rows) - self.centres[:, axis].index_select(0, bumps)
                kept = (gaps.abs() <= reach).nonzero()[:, 0]
                rows, bumps = rows.index_select(0, kept), bumps.index_select(0, kept)
            found.append(torch.stack([rows, bumps], 1))
        return torch.cat(found)

    def block(self, sizes: Sequence[int], numbers: dict[str, Tensor]) -> Block:
        near = numbers["centres"]
        centres = _exact(near) + _exact(numbers["remainders"].broadcast(near.shape))
        return Bumps(centres, _exact(numbers["heights"]), numbers["tau"].exact()[0], self.compact)


MODULES: dict[type[Block], type[BlockModule]] = {
    Affine: AffineModule,
    Bumps: BumpsModule,
    Conv: ConvModule,
    Max: MaxModule,
    Relu: ReluModule,
    Root: RootModule,
}


def _exact(numbers: Tensor) -> ExactArray:
    return numbers.exact().reshaped(*numbers.shape)


def _layout(weights: ExactArray) -> str:
    size = len(weights)
    if weights.shape[1] == size and not (weights.places[weights.values != 0] % (size + 1)).any():
        return "identity" if weights.is_identity else "diagonal"
    return "dense" if weights.size <= max(_DENSE_ENTRIES, _DENSE_RATIO * weights.n_nonzero) else "sparse"


def _sparse_product(x: Any, weight: Any, places: Any, size: int) -> Any:
    """PyTorch's own sparse product makes a dense gradient, and has no second one."""

    def product(part: Any) -> Any:
        terms = part.T.contiguous().index_select(0, places[1]) * weight[:, None]
        return terms.new_zeros(size, part.shape[0]).index_add(0, places[0], terms).T

    return _in_parts(product, x, len(weight))


def _in_parts(function: Callable[[Any], Any], rows: Any, cost: int) -> Any:
    """For a function that needs `cost` floats for each row. The backward pass too holds one part at a time."""
    step = max(1, _PART_FLOATS // max(1, cost))
    if rows.shape[0] <= step:
        return function(rows)
    if not torch.is_grad_enabled():
        return torch.cat([function(part) for part in rows.split(step)])
    return torch.cat([checkpoint(function, part, use_reentrant=False) for part in rows.split(step)])


def _padded(x: Any, channels: int, axes: Sequence[Axis], fill: float) -> Any:
    """The images, with `fill` wherever a tap reads nothing, and cut to what the windows span."""
    x = x.unflatten(1, (channels, *(axis.side for axis in axes)))
    pads: list[int] = []
    spans = []
    for place, axis in enumerate(axes, 2):
        if axis.spacing > 1:
            spaced = functional.pad(x.movedim(place, -1)[..., None], (0, axis.spacing - 1), value=fill)
            x = spaced.flatten(-2).movedim(-1, place)
        span = (axis.windows - 1) * axis.stride + (axis.width - 1) * axis.dilation + 1
        pads[:0] = max(0, axis.before), max(0, span - axis.before - x.shape[place])
        spans.append(slice(max(0, -axis.before), max(0, -axis.before) + span))
    return (functional.pad(x, pads, value=fill) if any(pads) else x)[(..., *spans)]


def _unfolded(x: Any, place: int, axis: Axis) -> Any:
    """The windows along an axis, with their taps along a new last one."""
    return x.unfold(place, (axis.width - 1) * axis.dilation + 1, axis.stride)[..., :: axis.dilation]
