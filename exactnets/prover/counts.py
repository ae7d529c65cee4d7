"""Claims about counts. A proof rests on their bounds, and a counterexample on nets that were built and counted."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any

from exactnets.core import graph
from exactnets.core.claims import all_of
from exactnets.core.counted import counts_in
from exactnets.core.expr import ZERO
from exactnets.prover.attempts import Outcome
from exactnets.prover.outcomes import Counterexample, GaveUp, Why
from exactnets.prover.sampling import Sampler
from exactnets.prover.statement import Point, Statement, show_claim
from exactnets.runtime.budget import Budget

_MOST_UNITS, _UNIT_WORK = 20_000, 300
# How many points, and the least and the largest size.
_FIRST, _LATER = [(1, 3, 3)], [(4, 0, 1), (6, 1, 3), (3, 4, 8), (2, 9, 24)]


def decide_counts(statement: Statement, decide: Callable[[Statement], Outcome], budget: Budget) -> Outcome:
    def sampled(rounds: list[tuple[int, int, int]]) -> Iterator[Point]:
        plain = all_of(claim for claim in statement.conditions if not counts_in([claim]))
        sampler = Sampler(statement.symbols, plain, budget.tick)
        for how_many, least, largest in rounds:
            yield from sampler.points(how_many, largest, least)

    def violating(points: Any) -> Counterexample | None:
        for point in points:
            # At some sizes, such as no inputs, there is no net.
            with suppress(ValueError):
                units = max(count.work(point) for count in statement.counts)
                if units <= _MOST_UNITS:
                    budget.tick(_UNIT_WORK * float(units))
                    if statement.is_violated(point):
                        return Counterexample(point)
        return None

    # Most false claims fail on any net, and then need no search.
    if found := violating(sampled(_FIRST)):
        return found
    outcome = decide(statement.bounded)
    if not isinstance(outcome, Counterexample | GaveUp):
        return outcome
    near = _near(statement, outcome.point) if isinstance(outcome, Counterexample) else []
    if found := violating(near) or violating(sampled(_LATER)):
        return found
    if isinstance(outcome, GaveUp):
        return GaveUp(outcome.why, outcome.reason)
    known = all_of(fact for count in statement.counts for fact in count.facts())
    return GaveUp(
        Why.OPEN, f"it holds of the nets that were built, but all that is derived is {show_claim(known, 400)}"
    )


def _near(statement: Statement, point: Point) -> Iterator[Point]:
    """Where the bounds allow the claim to fail, and a little beyond, as they need not be sharp."""
    own = {symbol: point.get(symbol, Fraction(0)) for symbol in statement.symbols}
    if all(symbol in point for symbol in statement.unknowns):
        yield own
        sizes: list[graph.Symbol] = [symbol for symbol in own if symbol.sort == "size"]
        for factor in (1, 2):
            yield own | {size: (ZERO,) * (factor * len(own[size]) + 2) for size in sizes}
