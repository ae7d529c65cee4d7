"""The extension `bounds` again, in NumPy's doubles with every rounding bounded. The default check uses it."""

from .convolution import Convolution
from .relaxation import Array, FloatNet, Level, Regions, dense
from .sweeps import Leaves, Sweeper
from .tasks import replay

__all__ = [
    "Array",
    "Convolution",
    "FloatNet",
    "Leaves",
    "Level",
    "Regions",
    "Sweeper",
    "dense",
    "replay",
]
