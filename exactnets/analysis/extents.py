"""Questions that an analysis puts to the prover, such as how far a domain reaches."""

import math
from fractions import Fraction
from typing import Any

from exactnets.analysis.problem import Problem
from exactnets.core.algebraic import Algebraic
from exactnets.core.claims import Claim
from exactnets.core.domain import Domain
from exactnets.prover.certificate import Certificate
from exactnets.prover.deciding import decide
from exactnets.prover.outcomes import Counterexample, GaveUp, Why
from exactnets.prover.prove import result_for
from exactnets.prover.result import Result
from exactnets.prover.scheduler import within
from exactnets.prover.statement import Point, Statement
from exactnets.runtime.budget import SECOND, Budget

_GROWTHS = 6


def ask(problem: Problem, claim: Claim, most: float = math.inf) -> Result | Point | GaveUp:
    """A proof on the problem's domain or a counterexample in internal numbers, for at most so much work."""
    statement, budget = Statement(claim, problem.domain), problem.budget
    statement.inside = problem.inside
    outcome = within(most, lambda: decide(statement, [], budget), budget)
    if isinstance(outcome, Counterexample):
        return problem.inside | outcome.point
    if isinstance(outcome, GaveUp) and outcome.why is Why.TIME:
        raise outcome.as_error()
    return outcome if isinstance(outcome, GaveUp) else result_for(statement, outcome, budget)


def is_soon_proved(claim: Claim, domain: Domain, budget: Budget) -> bool:
    """On a domain that may be empty."""
    outcome = within(2 * SECOND, lambda: decide(Statement(claim, domain), [], budget), budget)
    budget.tick(0)
    return isinstance(outcome, Certificate)


def nearly(value: Any) -> Fraction:
    return value.enclose(Fraction(1, 256))[0] if isinstance(value, Algebraic) else Fraction(value)


def radius_around(point: Point) -> Fraction:
    """A power of two well beyond each coordinate."""
    return Fraction(4 << int(max((abs(nearly(value)) for value in point.values()), default=0)).bit_length())


def confine(problem: Problem, unless: Claim | None = None) -> Problem | None:
    """The problem within a cube that is proved to hold the domain, apart from where `unless` holds."""
    radius = radius_around(problem.inside)
    for _ in range(_GROWTHS):
        cube = problem.cube(radius).condition
        answer = ask(problem, cube if unless is None else cube | unless)
        if not isinstance(answer, dict):
            return None if isinstance(answer, GaveUp) else problem.within(radius)
        radius = radius_around(answer) ** 2
    return None
