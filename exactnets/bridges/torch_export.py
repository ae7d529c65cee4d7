"""A net as a PyTorch module, handed over only after it passes the accuracy trial."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

try:
    import torch
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("to_torch needs PyTorch; pip install torch") from error

from exactnets.bridges.torch_blocks import MODULES
from exactnets.core.squashing import JOINT
from exactnets.nets.net import Net
from exactnets.nets.squashed import Head, Squashed, logits_of
from exactnets.numeric.export import Rounding, warn_of_rounding
from exactnets.numeric.tolerances import float_type
from exactnets.numeric.trial import try_export


def to_torch(model: Net | Squashed, *, dtype: Any = "float64", on: Any = None) -> "TorchNet":
    rounding = Rounding(
        float_type(str(dtype).removeprefix("torch.") if type(dtype) is torch.dtype else dtype)
    )
    module = TorchNet(logits_of(model), rounding)
    with torch.no_grad():
        try_export(model, lambda X: module(torch.tensor(X)).numpy(), dtype=rounding.dtype, on=on)
    if isinstance(model, Squashed):
        module.heads = model.heads
    if rounding.changed:
        warn_of_rounding(rounding.dtype, stacklevel=4)
    return module


class TorchNet(torch.nn.Module):  # type: ignore[misc]
    """Maps (..., inputs) to (..., outputs), and a batch of images as if each were flattened.

    `blocks[i]` is the net's block i. It reads the values `sources[i]`, of which 0 is the input and i + 1 its output.
    """

    def __init__(self, net: Net, rounding: Rounding) -> None:
        super().__init__()
        self.in_features, self.out_features, self.input_names = net.n_inputs, net.n_outputs, net.input_names
        self.heads: Sequence[Head] = ()
        self.blocks = torch.nn.ModuleList(
            MODULES[type(block)](block, size, rounding)
            for block, size in zip(net.blocks, net.sizes[1:], strict=True)
        )
        # A constant block reads the input for the size of the batch.
        self.sources = [block.sources or (0,) for block in net.blocks]
        self._last_reader = {source: index for index, read in enumerate(self.sources) for source in read}

    def forward(self, x: Any) -> Any:
        is_flat = x.shape[-1:] == (self.in_features,)
        if not is_flat and (x.ndim == 0 or math.prod(x.shape[1:]) != self.in_features):
            raise ValueError(
                f"the net takes {self.in_features} inputs, got a tensor of shape {tuple(x.shape)}"
            )
        values = {0: x.reshape(-1, self.in_features)}
        for index, (block, read) in enumerate(zip(self.blocks, self.sources, strict=True)):
            values[index + 1] = block(*(values[source] for source in read))
            values = {key: value for key, value in values.items() if self._last_reader.get(key) != index}
        outputs = _squashed(values[len(self.blocks)], self.heads)
        return outputs.reshape(*(x.shape[:-1] if is_flat else x.shape[:1]), self.out_features)


def _squashed(logits: Any, heads: Sequence[Head]) -> Any:
    parts, places, size = [logits], np.arange(logits.shape[1]), logits.shape[1]
    for function, outputs in heads:
        is_whole = len(outputs) == len(places)
        z = logits if is_whole else logits[:, list(outputs)]
        parts.append(getattr(z, function)(1) if function in JOINT else getattr(z, function)())
        if is_whole:
            return parts[-1]
        places[list(outputs)], size = size + np.arange(len(outputs)), size + len(outputs)
    return torch.cat(parts, 1)[:, places.tolist()] if heads else logits
