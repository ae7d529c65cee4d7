"""Exact arrays and nets, as certificates and files hold them."""

from .arrays import Array, root_ends
from .nets import Affine, Block, Bumps, Net, Relu, Root

__all__ = ["Affine", "Array", "Block", "Bumps", "Net", "Relu", "Root", "root_ends"]
