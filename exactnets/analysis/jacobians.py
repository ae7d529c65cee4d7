"""Lipschitz constants and monotonicity on a box of many inputs, by branch and bound on the Jacobian."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import ROUND_CEILING, ROUND_FLOOR
from fractions import Fraction
from typing import Any

from exactnets.analysis.answers import Enclosure, Finding
from exactnets.checker.logic import degree
from exactnets.checker.slopes import RISING
from exactnets.core import graph
from exactnets.core.algebraic import public, to_fraction
from exactnets.core.claims import all_of, implies
from exactnets.core.domain import Domain, box
from exactnets.core.expr import ONE, Expr, Variable, affine, as_expr, variable
from exactnets.core.functions import maximum
from exactnets.core.numbers import to_decimal
from exactnets.prover.certificate import Certificate
from exactnets.prover.outcomes import Counterexample, GaveUp, Why
from exactnets.prover.prove import result_for
from exactnets.prover.result import Result
from exactnets.prover.slopes.claims import Attempt, Change, Question, answered
from exactnets.prover.slopes.gains import around
from exactnets.prover.slopes.steepest import Pair, Steepest
from exactnets.prover.slopes.tactic import SLOPES
from exactnets.prover.statement import Point, Statement, show_value
from exactnets.runtime.budget import Budget, OutOfTime
from exactnets.runtime.tasks import one_blas_thread

_DIGITS = 6
_CHECK_SHARE = 0.95
_UNSUITED = GaveUp(Why.NOTHING, "bounds on the Jacobian take a piecewise-linear function on a box")


@dataclass(frozen=True, repr=False)
class Slope(Enclosure):
    """A Lipschitz constant, with the evidence for both its ends."""

    value: Any = None
    """The constant itself, if the search ended."""
    points: tuple[Point, Point] | None = field(default=None, compare=False)
    """Two points between which the function changes at the rate `low` or more."""
    proof: Result | None = field(default=None, compare=False)
    """That `high` is a Lipschitz constant."""

    @property
    def certificate(self) -> Certificate | None:
        return None if self.proof is None else self.proof.certificate

    def __repr__(self) -> str:
        return super().__repr__() if self.value is None else show_value(self.value)


def constant(gain: Any, kind: str) -> Any:
    """The norm, from what is its square for the Euclidean one."""
    if kind != "2":
        return gain
    import sympy

    root = sympy.sqrt(sympy.sympify(public(gain)))
    return to_fraction(root) if root.is_Rational else root


class _TwoPoints:
    def __init__(
        self, outputs: Sequence[Expr], domain: Domain, moving: Collection[Any] | None = None
    ) -> None:
        self.outputs, self.xs = (
            list(outputs),
            list(dict.fromkeys([*domain.variables, *graph.symbols(outputs)])),
        )
        primes = "'" * (1 + max((x.name.count("'") for x in self.xs), default=0))
        self.ys = [variable(x.name + primes) if moving is None or x in moving else x for x in self.xs]
        self.pairs = list(zip(self.xs, self.ys, strict=True))
        self.others = graph.substitute(self.outputs, dict(self.pairs))
        ends = [domain.bounds.get(x, (None, None)) for x in self.xs]
        self.domain = box(dict(zip([*self.xs, *self.ys], ends + ends, strict=True)))

    def named(self, pair: Pair) -> tuple[Point, Point]:
        return dict(zip(self.xs, pair[0], strict=True)), dict(zip(self.xs, pair[1], strict=True))

    def point(self, pair: Pair) -> Point:
        return dict(zip([*self.xs, *self.ys], pair[0] + pair[1], strict=True))

    def is_linear(self, attempt: Attempt) -> bool:
        atoms, polys = attempt.atoms, attempt.polys(self.outputs)
        polys += [*atoms.arguments, *(z for origin in atoms.origins.values() for z in origin.arguments[:1])]
        is_total = not any(output.is_partial for output in self.outputs)
        return is_total and set(atoms.kinds) <= {"variable", "relu", "call"} and max(map(degree, polys)) <= 1


def suits(outputs: Sequence[Expr], domain: Domain) -> bool:
    symbols = [*domain.variables, *graph.symbols(outputs)]
    return bool(outputs and symbols) and domain.is_box and all(type(s) is Variable for s in symbols)


class Lipschitz(_TwoPoints):
    """`search` may be stopped at any time, and `answer` then tells what it has found."""

    def __init__(self, outputs: Sequence[Expr], domain: Domain, kind: str, executor: Executor | None) -> None:
        super().__init__(outputs, domain)
        self.kind, self.executor, self.is_exact = kind, executor, False
        self.steepest: Steepest | None = None
        self.slope: Slope | None = None

    def statement(self, bound: Fraction) -> Statement:
        """The bound is on the square of the 2-norm."""

        def size(first: Sequence[Any], second: Sequence[Any]) -> Expr:
            steps = [b - a for a, b in zip(first, second, strict=True)]
            terms = [step * step if self.kind == "2" else abs(step) for step in steps]
            return as_expr(maximum(terms)) if self.kind == "inf" else affine((ONE, term) for term in terms)

        return Statement(size(self.outputs, self.others) <= bound * size(self.xs, self.ys), self.domain)

    def search(self, budget: Budget) -> bool | GaveUp:
        attempt = Attempt(self.statement(ONE), budget)
        if not self.is_linear(attempt):
            return _UNSUITED
        budget.activity = SLOPES
        with one_blas_thread():
            sides = attempt.sides(Change(self.outputs, self.pairs), attempt.facts)
            self.steepest = Steepest(sides, self.kind, budget, self.executor)
            self.is_exact = self.steepest.run(begun=lambda: self._conclude(budget))
        return self.is_exact or GaveUp(Why.OPEN, "bounds on the Jacobian leave a gap")

    def answer(self, budget: Budget) -> Slope | None:
        """If there is no time to check the whole tree, its first bound must do."""
        with suppress(OutOfTime), Budget(max(_CHECK_SHARE * budget.left, 1e-9)) as part:
            self._conclude(part)
        return self.slope

    def _conclude(self, budget: Budget) -> None:
        search, power = self.steepest, 2 if self.kind == "2" else 1
        if search is None or search.tree is None:
            return
        activity, budget.activity = budget.activity, "finding two points for the lower bound"
        known, pair = search.known, search.pair() if search.sides.axes else None
        points, value = pair and self.named(pair), None
        if self.is_exact:
            (low, limit), value = around(known), constant(known, self.kind)
            if reached := search.exact_pair():
                low, points = min(low, reached[0]), self.named(reached[1])
            low, high = (low, limit) if power == 1 else (_root(low, ROUND_FLOOR), _root(limit, ROUND_CEILING))
        else:
            # Nodes that were settled exactly have no bound of their own, and are within the gain that is known.
            top = max(search.tree.bound(), float(around(known)[1]) ** (1 / power))
            high = Fraction(to_decimal(Fraction(top * (1 + 1e-7)), _DIGITS, ROUND_CEILING))
            low, limit = self._passed(search.value, pair, power), high**power
            if self.slope is not None:
                self.slope = replace(self.slope, low=low, points=points)
                if self.slope.high <= high:
                    return
        self.slope = Slope(low, high, value, points, self._proof(limit, budget))
        budget.activity = activity

    def _proof(self, limit: Fraction, budget: Budget) -> Result:
        assert self.steepest is not None
        attempt = Attempt(statement := self.statement(limit), budget)
        sides = attempt.sides(Change(self.outputs, self.pairs), attempt.facts)
        question = Question(attempt.facts[-1], ONE, sides, self.kind, limit)
        certificate = attempt.certificate(answered(question, self.steepest.listing(limit)), self.executor)
        return result_for(statement, certificate, budget)

    def _passed(self, gain: float, pair: Pair | None, power: int) -> Fraction:
        """A constant near the gain that exact evaluation shows to be too small, or else 0."""
        for share in (1 - 1e-7, 1 - 1e-3, 1 / 2) if pair and gain > 0 else ():
            low = Fraction(to_decimal(Fraction(gain * share), _DIGITS, ROUND_FLOOR))
            if pair and self.statement(low**power).is_violated(self.point(pair)):
                return low
        return Fraction(0)


def _root(square: Fraction, rounding: str) -> Fraction:
    """The square root if it is rational, and else a number within a share of 2^-60 on that side of it."""
    scaled = square.numerator * square.denominator << 120
    root = math.isqrt(scaled)
    return Fraction(root + (rounding == ROUND_CEILING and root * root < scaled), square.denominator << 60)


def monotone(
    outputs: Sequence[Expr],
    domain: Domain,
    chosen: Collection[Any],
    name: str,
    sign: int,
    executor: Executor | None,
    budget: Budget,
) -> Finding | GaveUp:
    two = _TwoPoints(outputs, domain, chosen)
    order = all_of(x <= y for x, y in two.pairs if x is not y)
    kept = [a <= b if sign > 0 else a >= b for a, b in zip(two.outputs, two.others, strict=True)]
    attempt = Attempt(statement := Statement(implies(order, all_of(kept)), two.domain), budget)
    if not two.is_linear(attempt):
        return _UNSUITED
    budget.activity, zero = SLOPES, Fraction(0)

    def passed(pair: Pair) -> None:
        if statement.is_violated(two.point(pair)):
            raise Counterexample({"points": two.named(pair)})

    try:
        with one_blas_thread():
            sides = attempt.sides(Change([sign * output for output in outputs], two.pairs), attempt.facts)
            search = Steepest(sides, RISING, budget, executor)
            if not search.run(zero, passed):
                return GaveUp(Why.OPEN, "bounds on the Jacobian leave the sign of a slope open")
    except Counterexample as found:
        return Finding(name, found.point["points"])
    proof = answered(Question(attempt.facts[-1], ONE, sides, RISING, zero), search.listing(zero))
    return Finding(name, None, result_for(statement, attempt.certificate(proof, executor), budget))
