"""How large an elaboration may grow."""

from collections.abc import Callable
from dataclasses import dataclass
from math import comb

from exactnets.checker.logic import degree
from exactnets.prover.algebra import atoms_of
from exactnets.prover.steps import Proof, Terms
from exactnets.runtime.budget import SECOND, STEP

MAX_SIZE = 2_000_000
"""Of what replaces one step; see `size_of`."""
MAX_WORK = 15 * SECOND
"""Of one search for it."""
MAX_WALKED = 40_000
"""The moves of the checker's own walk on a `cells` step, which takes five to ten for each cell."""
MAX_RELUS, MAX_WEIGHTS = 1_000, 50_000
"""Of a `bounds` step, and of a net that was kept whole."""
MAX_BOUNDED = 300_000
"""The nodes of a `bounds` step times its weights."""
STEP_SIZE = 20


class Stuck(Exception):
    """Says why a step is not elaborated."""


@dataclass
class Meter:
    """A `Tick` that stops a search at a count of work."""

    tick: Callable[[], None]
    most: float
    reason: str = "its proof by case splits is past the limit on the work for one step"
    spent: float = 0

    def __call__(self, work: float = STEP) -> None:
        self.tick()
        self.spent += work
        if self.spent > self.most:
            raise Stuck(self.reason)


def size_of(proof: Proof) -> int:
    """About what a replay costs: the terms that are multiplied out, and STEP_SIZE for each step."""
    steps = (own.step for own in proof.walk())
    return sum(STEP_SIZE + (size_of_sum(step[1]) if step[0] == "combine" else 0) for step in steps)


def size_of_sum(terms: Terms) -> int:
    size = 0
    for multiplier, facts in terms:
        polys = [multiplier] * isinstance(multiplier, dict) + [fact.poly for fact in facts]
        if len(polys) == 1:
            size += len(polys[0])
            continue
        length, order, count = 1, 0, len(atoms_of(polys))
        for poly in polys:
            size, order = size + length * len(poly), order + degree(poly)
            length = min(length * len(poly), comb(count + order, order))
    return size
