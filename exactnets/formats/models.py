"""One way in for every kind of trained model."""

import os
from collections.abc import Sequence
from typing import Any

from exactnets.formats.files import load
from exactnets.nets.net import Net
from exactnets.nets.squashed import Squashed, plain


def as_net(model: Any) -> Net:
    """`as_function` for what needs a ReLU net."""
    return plain(as_function(model))


def as_function(model: Any, *, shape: Sequence[int] | None = None) -> Net | Squashed:
    """What a Net, a Squashed, a net's file, a fitted scikit-learn model or a PyTorch module computes.

    `shape` is that of one sample, which only a PyTorch module needs to be told.
    """
    if isinstance(model, Net | Squashed):
        return model
    if isinstance(model, str | os.PathLike):
        return load(model)
    # Asking the class imports neither library.
    packages = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    if "torch" in packages:
        from exactnets.bridges.torch_models import from_torch

        return from_torch(model, shape=shape)
    if "sklearn" in packages:
        from exactnets.bridges.sklearn_models import from_sklearn

        return from_sklearn(model)
    raise TypeError(
        "expected a Net, the path of a net's file, a fitted scikit-learn MLP or a PyTorch module, "
        f"got {type(model).__name__}"
    )
