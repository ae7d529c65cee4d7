"""Cheap tries at a counterexample, and shortening one that was found."""

import random
from contextlib import suppress
from fractions import Fraction

from exactnets.core.domain import Interval
from exactnets.core.expr import NonPositiveDivisor, most_product_bits
from exactnets.prover.outcomes import Counterexample, GaveUp, Why
from exactnets.prover.statement import Point, Statement
from exactnets.runtime.budget import Budget

_DENOMINATORS = (1, 1, 2, 4, 3, 8, 64, 1009, 2**20)
_MANY_WEIGHTS, _TRIAL_BITS = 1000, 2**16
NONE_FOUND = GaveUp(Why.NOTHING, "no counterexample was found")


def is_large(statement: Statement) -> bool:
    """Whether it applies a net with so many weights that floats should look for a counterexample first."""
    return any(net.n_stored > _MANY_WEIGHTS for net in statement.nets)


def draw(generator: random.Random, interval: Interval, denominator: int) -> Fraction:
    low, high = interval
    share = Fraction(generator.randint(0, denominator), denominator)
    if low is not None and high is not None:
        return low + share * (high - low)
    reach = generator.choice((1, 1, 2, 8))
    return (
        low + share * reach
        if low is not None
        else high - share * reach
        if high is not None
        else (2 * share - 1) * reach
    )


def sample(statement: Statement, count: int, budget: Budget) -> GaveUp:
    """Test corners and seeded rational points. Some sit on the diagonal, or off it in one coordinate."""
    generator = random.Random(0)
    intervals = [statement.domain.bounds.get(symbol, (None, None)) for symbol in statement.symbols]
    for attempt in range(count):
        budget.tick(statement.test_work)
        denominator = _DENOMINATORS[attempt % len(_DENOMINATORS)]
        values = [draw(generator, interval, denominator) for interval in intervals]
        if len(values) > 3 and attempt % 2:
            seed, odd = generator.random(), generator.randrange(len(values))
            shared = {interval: draw(random.Random(seed), interval, 8) for interval in set(intervals)}
            values = [values[i] if i == odd else shared[interval] for i, interval in enumerate(intervals)]
        if _is_quickly_violated(statement, point := dict(zip(statement.symbols, values, strict=True))):
            raise Counterexample(point)
    return NONE_FOUND


def _is_quickly_violated(statement: Statement, point: Point) -> bool:
    token = most_product_bits.set(_TRIAL_BITS)
    try:
        return statement.is_violated(point)
    except OverflowError:
        return False
    finally:
        most_product_bits.reset(token)


def shorten(statement: Statement, point: Point) -> Point:
    """A counterexample with small denominators, if one is found nearby. A large net keeps its float32 one."""
    if not (is_large(statement) or statement.unknowns) and all(
        isinstance(value, Fraction) for value in point.values()
    ):
        longest = max((value.denominator for value in point.values()), default=1)
        for bound in (bound for bound in (1, 4, 16, 256, 2**16) if bound < longest):
            nearby = {name: value.limit_denominator(bound) for name, value in point.items()}
            with suppress(NonPositiveDivisor):
                if _is_quickly_violated(statement, nearby):
                    return nearby
    return point
