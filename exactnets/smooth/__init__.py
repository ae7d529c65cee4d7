"""Tree nets with sigmoids for radial functions, after Chui, Lin and Zhou. See docs/papers/radial.md."""

from typing import Any

from exactnets.smooth.activations import ACTIVATIONS
from exactnets.smooth.approximants import radial_net, univariate_net
from exactnets.smooth.blocks import exchange, polynomial_net, product_gate
from exactnets.smooth.bounds import ErrorBound, error_bound
from exactnets.smooth.certifying import prove_error
from exactnets.smooth.profile import Profile
from exactnets.smooth.relu import relu_error_bound, relu_radial_net
from exactnets.smooth.tree import Neuron, TreeNet

__all__ = [
    "ACTIVATIONS",
    "ErrorBound",
    "Neuron",
    "Profile",
    "TreeNet",
    "error_bound",
    "exchange",
    "polynomial_net",
    "product_gate",
    "prove_error",
    "radial_net",
    "relu_error_bound",
    "relu_radial_net",
    "univariate_net",
]


def __getattr__(name: str) -> Any:
    """The regressor loads on first use, since scikit-learn is an extra."""
    if name != "RadialRegressor":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from exactnets.smooth.regressor import RadialRegressor

    return RadialRegressor
