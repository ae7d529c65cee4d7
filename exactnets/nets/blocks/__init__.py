"""The kinds of block. Each is one file, which says all that the rest of the package needs to know of it."""

from exactnets.nets.blocks.affine import Affine
from exactnets.nets.blocks.block import Block, Exact, FloatMap, Plateaus
from exactnets.nets.blocks.bumps import Bumps
from exactnets.nets.blocks.conv import Conv
from exactnets.nets.blocks.max import Max
from exactnets.nets.blocks.relu import Relu
from exactnets.nets.blocks.root import Root

KINDS: dict[str, type[Block]] = {kind.name: kind for kind in (Affine, Conv, Max, Relu, Root, Bumps)}

__all__ = [
    "KINDS",
    "Affine",
    "Block",
    "Bumps",
    "Conv",
    "Exact",
    "FloatMap",
    "Max",
    "Plateaus",
    "Relu",
    "Root",
]
