"""Writing proofs: for the prover, and from certificates of version 1. None of it is trusted.

It stands beside the checker, and keeps to the standard library, so that a copy of the checker alone opens old files.
"""

from .naming import name_atoms
from .reaching import inner_polys, levels_by_depth, reach
from .version1 import upgraded_net, upgraded_statement, upgraded_theorems

__all__ = [
    "inner_polys", "levels_by_depth", "name_atoms", "reach", "upgraded_net", "upgraded_statement", "upgraded_theorems",
]  # fmt: skip
