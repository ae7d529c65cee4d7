"""The extension `interpolation`: the statement that a student fits its rows and stays near its teacher."""

from .statement import METHODS, describe, is_student, require_shape
from .students import MAX_OUTPUTS, MAX_P, obligation, power_sum, share

__all__ = [
    "MAX_OUTPUTS",
    "MAX_P",
    "METHODS",
    "describe",
    "is_student",
    "obligation",
    "power_sum",
    "require_shape",
    "share",
]
