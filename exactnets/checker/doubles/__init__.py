"""The extension `bounds` again, in NumPy's doubles with every rounding bounded. The default check uses it."""

from .relaxation import Array, FloatNet, Level, Regions, dense
from .tasks import replay

__all__ = ["Array", "FloatNet", "Level", "Regions", "dense", "replay"]
