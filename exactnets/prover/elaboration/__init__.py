"""From `cells` and `bounds` steps to case splits and sums of facts, for checkers that know the kernel's rules alone."""

from exactnets.prover.elaboration.theorems import NotElaborated, elaborated, upgraded

__all__ = ["NotElaborated", "elaborated", "upgraded"]
