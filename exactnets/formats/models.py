"""One way in for every kind of trained model."""

import os
from typing import Any

from exactnets.formats.files import load
from exactnets.nets.net import Net


def as_net(model: Any) -> Net:
    """The exact net of a Net, a net's file, a fitted scikit-learn model or a PyTorch module."""
    if isinstance(model, Net):
        return model
    if isinstance(model, str | os.PathLike):
        return load(model)
    # Asking the class imports neither library.
    packages = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    if "torch" in packages:
        from exactnets.bridges.torch_models import from_torch

        return from_torch(model)
    if "sklearn" in packages:
        from exactnets.bridges.sklearn_models import from_sklearn

        return from_sklearn(model)
    raise TypeError(
        "expected a Net, the path of a net's file, a fitted scikit-learn MLP or a PyTorch module, "
        f"got {type(model).__name__}"
    )
