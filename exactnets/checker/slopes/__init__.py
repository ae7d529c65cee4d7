"""The extension `slopes`: the rules `twins` and `slopes`, which bound differences of nets."""

from .exact import FINE_SIDE, SQUARINGS, Ends, Exact, require_few_gradients
from .gains import RISING, is_within
from .rules import Arithmetic, Sides, conclusion, size, slopes, twins
from .trees import Cuts, halves

__all__ = [
    "FINE_SIDE", "RISING", "SQUARINGS", "Arithmetic", "Cuts", "Ends", "Exact", "Sides", "conclusion", "halves",
    "is_within", "require_few_gradients", "size", "slopes", "twins",
]  # fmt: skip
