"""The extensions `bounds` and `slopes` again, in doubles with every rounding bounded. The default check uses them."""

from .convolution import Convolution
from .relaxation import Array, FloatNet, Level, Regions, dense
from .slopes import Doubles, Lines, batch_size, gradient_lines, leaf_ranges, own_lines, product_of_norms
from .sweeps import Leaves, Sweeper
from .tasks import replay

__all__ = [
    "Array", "Convolution", "Doubles", "FloatNet", "Leaves", "Level", "Lines", "Regions", "Sweeper", "batch_size",
    "dense", "gradient_lines", "leaf_ranges", "own_lines", "product_of_norms", "replay",
]  # fmt: skip
