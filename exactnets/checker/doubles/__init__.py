"""The extension `bounds` again, in NumPy's doubles with every rounding bounded. The default check uses it."""

from .convolution import Convolution
from .relaxation import Array, FloatNet, Level, Regions, dense
from .slopes import Doubles, Lines, batch_size, gradient_lines, leaf_ranges, own_lines, product_of_norms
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
__all__ += [
    "Doubles",
    "Lines",
    "batch_size",
    "gradient_lines",
    "leaf_ranges",
    "own_lines",
    "product_of_norms",
]
