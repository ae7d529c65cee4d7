"""Exact arrays and nets, as certificates and files hold them."""

from .arrays import Array, root_ends
from .nets import MAX_READINGS, MAX_TAPS, Affine, Block, Bumps, Conv, Max, Net, Relu, Root
from .sliding import Filters, rounds
from .windows import Axis, Windows

__all__ = [
    "Affine", "Array", "Axis", "Block", "Bumps", "Conv", "Filters", "Max", "Net", "Relu", "Root", "Windows",
    "MAX_READINGS", "MAX_TAPS", "root_ends", "rounds",
]  # fmt: skip
