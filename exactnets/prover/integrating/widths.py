"""Integrals in one variable whose ends or kinks hold free symbols, such as that of a hat of any width.

At a sample of the symbols the kinks come in some order. That gives a formula for all values at which they keep this
order. A value that no formula covers is the next sample.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial
from typing import Any

from exactnets.checker.logic import Formula, Poly, has_sign
from exactnets.checker.writing import reach
from exactnets.core import graph
from exactnets.core.algebraic import to_fraction
from exactnets.core.claims import Claim, all_of, any_of, implies
from exactnets.core.expr import ONE, Expr, as_expr
from exactnets.core.smooth import guessing
from exactnets.prover.algebra import polys_of
from exactnets.prover.integrating.arguments import (
    LEMMA_WORK,
    Argument,
    Known,
    Measured,
    as_lemma,
    decided,
    over_interval,
    searched,
)
from exactnets.prover.integrating.forms import Integrand, Unsuited
from exactnets.prover.lemmas import Lemma
from exactnets.prover.outcomes import Counterexample
from exactnets.prover.refuting.models import zero
from exactnets.prover.sampling import Sampler
from exactnets.prover.scheduler import within
from exactnets.prover.statement import Point, Statement

_MOST_ORDERS = 24


def suits(integrand: Integrand) -> bool:
    varying = integrand.varying([integrand.poly, *polys_of([integrand.region])])
    return len(integrand.axes) == 1 and all(integrand.atoms.kinds[a] in ("variable", "relu") for a in varying)


def by_kinks(integrand: Integrand, conditions: Sequence[Claim]) -> Known:
    budget, symbols = integrand.budget, graph.symbols([integrand.node, *conditions])
    points = Sampler(symbols, all_of(conditions), budget.tick).points(8, 3, 1)
    # At long fractions no two kinks meet by chance.
    point = max(
        points, key=lambda p: math.prod(getattr(x, "denominator", 1) for x in p.values()), default=None
    )
    lemmas, guards = list[Lemma](), list[Claim]()
    while len(guards) < _MOST_ORDERS:
        if point is not None:
            order = _Order(integrand, point)
            lemma, value = order.lemma(conditions)
            lemmas, guards = [*lemmas, lemma], [*guards, all_of(order.guards())]
        cover = Statement(any_of(guards), list(conditions) or None)
        outcome = within(LEMMA_WORK, partial(decided, cover, [], budget), budget)
        if not isinstance(outcome, Counterexample):
            return Known([*lemmas, as_lemma(cover, outcome, budget)], value if len(guards) == 1 else None)
        point = {symbol: outcome.point.get(symbol, zero(symbol)) for symbol in symbols}
    raise Unsuited(f"its kinks come in over {_MOST_ORDERS} orders; narrow the domain")


class _Cut(Exception):
    """A kink lies inside the interval at hand."""


class _Order:
    """The pieces at one sample. Numbers are rational functions of the atoms that do not vary with x."""

    def __init__(self, integrand: Integrand, point: Point) -> None:
        from sympy import QQ, field, ring

        self.forms, self.atoms = integrand, integrand.atoms
        inside = sorted(reach(self.atoms, [integrand.poly, *polys_of([integrand.region])]))
        free = [a for a in inside if not integrand.varies(a) and self.atoms.kinds[a] != "reciprocal"]
        self._terms = list(map(integrand.term, free))
        # A sample only suggests an order, so a fraction near pi will do.
        token = guessing.set(True)
        try:
            self._sample = graph.evaluate(self._terms, point)
        except ArithmeticError:
            self._sample = [None]
        finally:
            guessing.reset(token)
        if not all(isinstance(value, Fraction) for value in self._sample):
            raise Unsuited("a sample of its free symbols is irrational")
        self.field, *generators = field([f"a{atom}" for atom in free] or ["a"], QQ)
        self.ring, self.x = ring("x", self.field.to_domain())
        self._given = {integrand.axes[0]: self.x} | dict(zip(free, map(self.ring, generators), strict=False))
        for atom in inside:
            if self.atoms.kinds[atom] == "reciprocal":
                divisor = self._poly(self.atoms.arguments[atom], self._given).coeff(1)
                self._given[atom] = self.ring(1 / divisor)
        self._signs: dict[Any, bool] = {}
        """The factors that must keep their signs, and whether strictly."""
        self.pieces = list(self._pieces())
        # A region without pieces may still hold this point.
        self._first_cut = self.pieces[0][1] or self.field(0)
        for end in (0, -1):
            while self.pieces and not self.pieces[end][2]:
                self.pieces.pop(end)
        if any(low is None or high is None for low, high, _ in self.pieces):
            raise Unsuited("it diverges, as its integrand does not vanish far out")

    def guards(self) -> list[Claim]:
        found = []
        for factor, is_strict in self._signs.items():
            term, value = self._at(factor, self._terms), self._at(factor, self._sample)
            term = as_expr(term if value > 0 else -term)
            found.append(term == 0 if not value else term > 0 if is_strict else term >= 0)
        return found

    def lemma(self, conditions: Sequence[Claim]) -> tuple[Lemma, Expr]:
        forms, guards, (x,) = self.forms, self.guards(), self.forms.bound
        carried = [poly.compose(self.x, self.x * (b - a) + a) * (b - a) for a, b, poly in self.pieces]
        shares = [{k: self._expr(c) for (k,), c in poly.terms() if c} for poly in carried]
        total = as_expr(sum(c / (k + 1) for own in shares for k, c in own.items()))
        value = forms.expr(forms.of([total])[0])
        claim = implies(guards, forms.node == value) if guards else forms.node == value
        argument = Argument(claim, conditions, forms.budget)

        def show(claim: Claim, region: Sequence[Claim]) -> Lemma:
            return searched(claim, [*conditions, *guards, *region], [], forms.budget)

        powers = {k: over_interval(x**k, x) for own in shares for k in own}
        for k, node in powers.items():
            argument.integrate(node, Measured(ONE / (k + 1), ONE / (k + 1)))
        points = [*(a for a, _, _ in self.pieces), self.pieces[-1][1] if self.pieces else self._first_cut]
        units = argument.pieces(forms.node, list(map(self._expr, points)), [False] * len(shares), show)
        for unit, own in zip(units, shares, strict=True):
            argument.compare("==", [(-1, unit), *((c, powers[k]) for k, c in own.items())], show)
        return argument.lemma(), value

    def _pieces(self) -> Iterator[tuple[Any, Any, Any]]:
        """From left to right, the ends and the polynomial between them. None is an infinite end."""
        pending: list[tuple[Any, Any]] = [(None, None)]
        while pending:
            (low, high), values, before = pending.pop(), dict(self._given), dict(self._signs)
            self.forms.budget.tick(200 * len(self.atoms.kinds))
            try:
                is_inside = self._holds(self.forms.region, values, low, high)
                yield (
                    low,
                    high,
                    self._opened(self.forms.poly, values, low, high) if is_inside else self.ring(0),
                )
            except _Cut as cut:
                self._signs = before
                pending += [(cut.args[0], high), (low, cut.args[0])]

    def _holds(self, formula: Formula, *interval: Any) -> bool:
        if formula.is_sign:
            return has_sign(formula.word, self._sign(self._opened(formula.poly, *interval), *interval[1:]))
        return (all if formula.word == "and" else any)(self._holds(part, *interval) for part in formula.parts)

    def _opened(self, poly: Poly, values: dict[int, Any], low: Any, high: Any) -> Any:
        for atom in self.forms.varying([poly]):
            if atom not in values:
                z = self._poly(self.atoms.arguments[atom], values)
                values[atom] = z if self._sign(z, low, high) > 0 else self.ring(0)
        return self._poly(poly, values)

    def _sign(self, poly: Any, low: Any, high: Any) -> int:
        """On the open interval. A factor that is not linear is taken to keep the sign of its leading term."""
        while poly and not self._kept(poly.LC):
            poly -= poly.leading_term()
        sign = self._kept(poly.LC)
        for factor, multiplicity in poly.factor_list()[1] if poly.degree() > 1 else [(poly, 1)]:
            if factor.degree() == 1:
                root = -factor.coeff(1) / factor.LC
                self._kept(root.denom / self.field(1), is_strict=True)
                if high is not None and self._value(root - high) >= 0:
                    sign *= (-1) ** multiplicity
                    self._kept(root - high)
                elif low is not None and self._value(low - root) >= 0:
                    self._kept(low - root)
                else:
                    raise _Cut(root)
        if low is not None and high is not None:
            self._kept(high - low)
        return sign

    def _kept(self, number: Any, is_strict: bool = False) -> int:
        """Its sign, which the guards then keep."""
        for poly, strictly in ((number.numer, is_strict), (number.denom, True)):
            for factor, _ in poly.factor_list()[1]:
                self._signs[factor] = strictly or self._signs.get(factor, False)
        value = self._value(number)
        return (value > 0) - (value < 0)

    def _poly(self, poly: Poly, values: dict[int, Any]) -> Any:
        total = self.ring(0)
        for monomial, c in poly.items():
            weight = self.ring(self.field(int(c.numerator)) / int(c.denominator))
            total += math.prod(map(values.__getitem__, monomial), start=weight)
        return total

    def _at(self, poly: Any, values: Sequence[Any]) -> Any:
        return sum(
            math.prod((x**k for x, k in zip(values, powers, strict=False) if k), start=to_fraction(c))
            for powers, c in poly.terms()
        )

    def _value(self, number: Any) -> Fraction:
        if not (divisor := self._at(number.denom, self._sample)):
            raise Unsuited("at some values of its free symbols a kink is not defined")
        return Fraction(self._at(number.numer, self._sample), divisor)

    def _expr(self, number: Any) -> Expr:
        sign = 1 if self._at(number.denom, self._sample) > 0 else -1
        top, bottom = (as_expr(sign * self._at(poly, self._terms)) for poly in (number.numer, number.denom))
        return top / bottom
