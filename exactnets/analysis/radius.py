"""`robust_radius`: how far a point is from the nearest one at which a classifier's answer changes."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from fractions import Fraction
from typing import Any

from exactnets.analysis.answers import Extremum
from exactnets.analysis.balls import FURTHEST, Balls
from exactnets.analysis.ladder import Ladder
from exactnets.analysis.problem import DEFAULT_WIDTH, read_width
from exactnets.checker import Rejected
from exactnets.core.algebraic import between
from exactnets.core.domain import Interval, read_domain
from exactnets.core.numbers import vector
from exactnets.nets.names import point_in_order_of
from exactnets.nets.net import Net
from exactnets.nets.squashed import Squashed
from exactnets.prover.certificate import Certificate
from exactnets.prover.outcomes import GaveUp
from exactnets.runtime.budget import DEFAULT_TIMEOUT, SECOND, Budget, Undecided
from exactnets.runtime.tasks import read_executor


def robust_radius(
    net: Net | Squashed,
    point: Any,
    norm: float = math.inf,
    *,
    label: int | None = None,
    on: Any = None,
    width: Any = DEFAULT_WIDTH,
    timeout: float = DEFAULT_TIMEOUT,
    executor: Executor | None = None,
) -> Extremum:
    """The distance, in the norm `math.inf` or 1, to the nearest point where output `label` is not the only largest.

    The label is by default the net's answer at the point. One output stands for the classes 0 and 1, by its sign,
    or after a sigmoid by its side of 1/2. `on` is a box that points must stay in. The certificate shows that no point
    is nearer than `.low`, and `.point` is one at the distance `.high`.

    >>> net = Net.from_layers([([[1, 2], [0, 0]], [0, 1])])
    >>> robust_radius(net, [1, 1])
    robust radius 2/3, attained at x1 = 1/3, x2 = 1/3
    >>> robust_radius(net, [1, 1], norm=1).value
    Fraction(1, 1)
    """
    if not isinstance(net, Net | Squashed):
        raise TypeError(f"robust_radius takes a Net, such as en.load gives, not {type(net).__name__}")
    if isinstance(norm, bool) or norm not in (1, math.inf):
        raise ValueError(f"the norm must be math.inf or 1, got {norm!r:.40}")
    centre = vector(point_in_order_of(net.input_names, point), "the point")
    if len(centre) != net.n_inputs:
        raise ValueError(f"the net takes {net.n_inputs} inputs, but the point has {len(centre)}")
    budget, width, executor = Budget(timeout), read_width(width), read_executor(executor)
    balls = Balls(net, centre, norm, label, _limits(on, centre))
    ladder = Ladder(balls.blank(), -1, balls.claim, balls.reached, budget, executor)
    ladder.outer = Fraction(0)
    try:
        with budget:
            budget.activity = "searching for the nearest point of another class"
            reason = _search(balls, ladder, width, budget)
    except (Undecided, Rejected) as error:
        reason = str(error)
    except OverflowError:
        reason = "the numbers are too large for bounds in floats"
    found = ladder.answer(reason)
    if found.point:
        return replace(found, point=dict(zip(balls.names, balls.inputs(found.point), strict=True)))
    if balls.extent is not None and found.low >= balls.extent and found.proof:
        return replace(found, status="unbounded", value=math.inf, low=math.inf, attained=False, reason=None)
    return found


def _limits(on: Any, centre: Sequence[Fraction]) -> list[Interval]:
    if on is None:
        return [(None, None)] * len(centre)
    domain = read_domain(on, len(centre))
    if not domain.is_box:
        raise ValueError("robust_radius takes a box for on=, with rational ends and without side conditions")
    limits = list(domain.bounds.values())
    for index, (x, (low, high)) in enumerate(zip(centre, limits, strict=True), 1):
        if (low is not None and x < low) or (high is not None and x > high):
            raise ValueError(f"input {index} of the point is {float(x):g}, which lies outside its interval")
    return limits


def _search(balls: Balls, ladder: Ladder, width: Fraction, budget: Budget) -> str | None:
    from exactnets.analysis.rivals import Rivals

    if at_centre := balls.witness(balls.origin):
        ladder.reach(at_centre)
        return None
    rivals = Rivals(balls, budget)
    ladder.above = rivals.nearer
    for found in rivals.first():
        ladder.reach(found)
        _prove_some(ladder)
    # With no witness yet, ever larger balls are proved until one holds a counterexample.
    radius, most = Fraction(1, 1024), FURTHEST if balls.extent is None else balls.extent
    while ladder.inner is None:
        outcome = ladder.rung(-min(radius, most))
        if isinstance(outcome, GaveUp):
            return outcome.reason
        if isinstance(outcome, Certificate) and radius >= most:
            return "no point of another class was found"
        radius *= 16
    _prove_some(ladder)
    return ladder.climb(width)


def _prove_some(ladder: Ladder) -> None:
    """A small ball first, so that there is a certificate if time runs out."""
    for share, most in ((8, SECOND), (64, SECOND), (4096, 16 * SECOND)):
        if ladder.inner and ladder.proof is None:
            ladder.rung(between(ladder.inner.value / share, ladder.inner.value / (2 * share)), most)
