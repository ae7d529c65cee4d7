"""`integrate` and `lp_norm`, which give numbers where they can, and `integral`, which gives a term."""

import math
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from typing import Any

from exactnets.analysis.answers import Enclosure
from exactnets.analysis.exact_integrals import Divergent, exact_integral
from exactnets.analysis.extents import confine
from exactnets.analysis.extrema import maximize
from exactnets.analysis.patches import precision_for
from exactnets.analysis.problem import (
    DEFAULT_WIDTH,
    Inexact,
    Problem,
    pin_flat_sides,
    read_one,
    read_width,
    undecided_past_limits,
)
from exactnets.analysis.quadrature import enclose_integral
from exactnets.core import graph
from exactnets.core.algebraic import ball_ends
from exactnets.core.balls import ball, rational_root
from exactnets.core.claims import Claim, parts
from exactnets.core.domain import Domain
from exactnets.core.expr import MAX_POWER, ONE, Constant, Expr, Variable, affine, as_expr, as_inputs
from exactnets.core.integrals import Norm, holds_integral, integral_of
from exactnets.core.numbers import rational
from exactnets.core.smooth import Smooth, is_smooth, real_power
from exactnets.core.steps import holds_step
from exactnets.prover.integrating.forms import Forms
from exactnets.prover.jumps import cases
from exactnets.runtime.budget import DEFAULT_TIMEOUT, Budget, Undecided

MEASURES = ("lebesgue", "uniform")
_INFINITE_VOLUME = "the domain has infinite volume, so no uniform distribution; bound it"


def integral(f: Any, *, on: Any = None, over: Any = None, measure: str = "lebesgue") -> Expr:
    """The integral as an expression, for claims to `prove`. With measure="uniform", the mean.

    It runs `over` the keys of the box. If `on` has no box those are its variables, and without `on` those of `f`.
    A piecewise polynomial with steps gives a sum of integrals, one for each part of the domain between its jumps.

    >>> from exactnets import prove, relu, variables
    >>> x, w = variables("x w")
    >>> prove(integral(relu(w - abs(x)), over=x) == w * w, on=w >= 0)
    proved
    """
    integrand, domain = read_one(f, on)
    if over is None:
        over = list(domain.bounds) or _named(domain.variables) or _named(integrand.variables)
    if not (own := as_inputs(over)):
        raise ValueError("there is no variable to integrate over; name it with on= or over=")
    if not _is_mean(measure):
        return _by_cases(integrand, own, domain.condition)
    is_whole = set(own) == set(domain.bounds)
    if is_whole:
        (flat,), rest, _ = pin_flat_sides([integrand], domain)
        if rest.bounds or domain.is_box:
            integrand, domain, own = flat, rest, [name for name in own if name in rest.bounds]
    if not (domain.is_box and is_whole):
        return _by_cases(integrand, own, domain.condition) / _by_cases(as_expr(1), own, domain.condition)
    sides = [high - low for low, high in domain.bounds.values() if low is not None and high is not None]
    if len(sides) < len(domain.bounds):
        raise ValueError(_INFINITE_VOLUME)
    return integral(integrand, on=dict(domain.bounds)) / math.prod(sides) if sides else integrand


def _by_cases(f: Expr, over: list[Variable], region: Claim) -> Expr:
    """The checker integrates no step, so there is an integral for each part of the region on which none jumps."""
    if not holds_step([region, f]):
        return integral_of(f, over, region)
    with Budget(DEFAULT_TIMEOUT) as budget:
        budget.activity = "dividing the region at the steps"
        found = [
            (g, own) for (g,), own in cases([f], region, budget, over) if not _is_null(g, own, over, budget)
        ]
    # All that can be proved of a smooth integrand comes from a bound at each point, which needs one region.
    smooth = [node for node in graph.walk(g for g, _ in found) if isinstance(node, Smooth)]
    if not set(over).isdisjoint(graph.symbols(smooth)):
        return integral_of(f, over, region)
    return affine((ONE, integral_of(g, over, own)) for g, own in found)


def _is_null(f: Expr, region: Claim, over: list[Variable], budget: Budget) -> bool:
    """Whether f is 0, or the region lies in the zeros of a polynomial that is not 0 at any values of other symbols."""
    if isinstance(f, Constant) and not f.value:
        return True
    equations = [claim for claim in parts(region) if getattr(claim, "relation", "") == "=="]
    forms = Forms([*equations, *over], over, budget)
    for equation in forms.of(equations):
        powers = Counter(tuple(filter(forms.varies, monomial)) for monomial in equation.poly)
        is_polynomial = all(atom in forms.axes for monomial in powers for atom in monomial)
        if is_polynomial and any(powers[monomial] == 1 for monomial in equation.poly):
            return True
    return False


def _is_mean(measure: str) -> bool:
    if measure not in MEASURES:
        raise ValueError(f'measure is "lebesgue" or "uniform", got {measure!r}')
    return measure == "uniform"


def _named(variables: list[Variable]) -> list[Variable]:
    """Without the arguments of an enclosing function or loop, which stand for values."""
    return [variable for variable in variables if not variable.binder]


def _over(f: Expr, domain: Domain, over: Any) -> list[Variable]:
    """The same variables whether or not a size is left free, so that a term agrees with its instances."""
    if over is not None:
        return as_inputs(over)
    return list(dict.fromkeys([*domain.bounds, *_named([*domain.variables, *f.variables])]))


def _is_term(f: Expr, domain: Domain, over: list[Variable]) -> bool:
    """Whether a symbol is left free, or another integral is left in."""
    roots = [domain.condition, f]
    is_free = {*domain.bounds, *graph.symbols(roots)} != set(over)
    return is_free or holds_integral(roots)


@undecided_past_limits()
def integrate(
    f: Any,
    *,
    on: Any = None,
    over: Any = None,
    measure: str = "lebesgue",
    width: Any = DEFAULT_WIDTH,
    timeout: float = DEFAULT_TIMEOUT,
) -> Any:
    """The integral over all the variables of `f` and of the domain; with measure="uniform", the mean.

    It is a Fraction or a SymPy algebraic number if exact, and otherwise an `Enclosure` within `width`.
    If a size, or a variable that is not among `over`, is left free, it is the expression that `integral` gives.

    >>> from exactnets import relu, variables
    >>> x, y = variables("x y")
    >>> integrate(relu(1 - abs(x) - abs(y)))
    Fraction(2, 3)
    """
    task = _Integral(f, on, measure, width, timeout)
    over = _over(task.f, task.domain, over)
    if _is_term(task.f, task.domain, over):
        return integral(task.f, on=task.domain, over=over, measure=measure)
    return task.run(None)


@undecided_past_limits()
def lp_norm(
    f: Any,
    p: Any,
    *,
    on: Any = None,
    over: Any = None,
    measure: str = "lebesgue",
    width: Any = DEFAULT_WIDTH,
    timeout: float = DEFAULT_TIMEOUT,
) -> Any:
    """The L^p norm, for a rational p >= 1 or math.inf, in the forms that `integrate` returns.

    As an expression it needs a whole p. Its p-th power, and its comparisons, then hold no root.
    """
    task = _Integral(f, on, measure, width, timeout)
    over = _over(task.f, task.domain, over)
    is_term = _is_term(task.f, task.domain, over)
    if isinstance(p, float) and p == math.inf:
        if is_term:
            raise ValueError("with a free symbol, bound the supremum by en.prove(abs(f) <= bound, on=...)")
        found = maximize(abs(task.f), on=task.domain, width=width, timeout=timeout)
        if found.reason:
            raise Undecided(found.reason)
        return (
            Enclosure(max(found.low, Fraction(0)), found.high) if found.status == "enclosed" else found.value
        )
    exponent = rational(p)
    if not 1 <= exponent <= MAX_POWER:
        raise ValueError(f"p must be math.inf or lie between 1 and {MAX_POWER:,}, got {p}")
    if not is_term:
        return task.run(exponent)
    if exponent.denominator > 1:
        raise ValueError(f"a norm with a free symbol needs a whole p, got {p}")
    base = abs(task.f) if exponent % 2 else task.f
    power = integral(base ** int(exponent), on=task.domain, over=over, measure=measure)
    return power if exponent == 1 else Norm(power, int(exponent))


class _Integral:
    def __init__(self, f: Any, on: Any, measure: str, width: Any, timeout: float) -> None:
        self.f, self.domain = read_one(f, on)
        self.is_mean, self.width, self.budget = _is_mean(measure), read_width(width), Budget(timeout)

    def run(self, p: Fraction | None) -> Any:
        """The integral of f, or with p its norm."""
        with self.budget:
            self.budget.activity = "integrating"
            domain = self.domain
            _ = Problem([self.f], domain, self.budget).inside
            if self.is_mean:
                (self.f,), domain, _ = pin_flat_sides([self.f], domain)
            # The volume is over the integrand's variables too.
            everywhere = dict.fromkeys(Problem([self.f], domain, self.budget).variables, (None, None))
            domain = Domain(domain.condition, {**everywhere, **domain.bounds}, domain.is_box)
            base = self.f if p is None or p % 2 == 0 else abs(self.f)
            with suppress(Inexact):
                if p is None or p.denominator == 1:
                    volume = self.volume(exact_integral, domain)
                    value = exact_integral(Problem([base], domain, self.budget), int(p or 1)) / volume
                    return value if p is None else _exact_root(value, int(p))
            integrand = base if p is None else base ** int(p) if p.denominator == 1 else real_power(base, p)
            return self.enclose(integrand, domain, p)

    def volume(self, integrate: Callable[[Problem], Any], domain: Domain) -> Any:
        if not self.is_mean:
            return Fraction(1)
        try:
            volume = integrate(Problem([as_expr(1)], domain, self.budget))
        except Divergent:
            raise ValueError(_INFINITE_VOLUME) from None
        if volume == 0 or (isinstance(volume, Enclosure) and volume.high == 0):
            raise ValueError("the domain has no volume, so no uniform distribution; parametrise it")
        return volume

    def enclose(self, integrand: Expr, domain: Domain, p: Fraction | None) -> Enclosure:
        """A mean needs the volume to a relative width, which shrinks until the quotient is narrow enough."""
        share = self.width / 4
        with precision_for(self.width):
            while (result := self.quotient(integrand, domain, p, share)).width > self.width:
                share *= self.width / result.width / 4
        return result

    def quotient(self, integrand: Expr, domain: Domain, p: Fraction | None, share: Fraction) -> Enclosure:
        volume = self.volume(
            lambda problem: self.refine(problem, as_expr(1), lambda e: e.width <= share * e.low), domain
        )
        sizes = (volume.low, volume.high) if self.is_mean else (volume,)

        def finish(total: Enclosure, sizes: tuple[Fraction, ...]) -> Enclosure:
            ends = [end / size for end in (total.low, total.high) for size in sizes]
            return Enclosure(min(ends), max(ends)) if p is None else _root(min(ends), max(ends), p)

        def is_narrow(total: Enclosure) -> bool:
            return finish(total, sizes[:1]).width <= self.width / len(sizes)

        return finish(self.refine(Problem([integrand], domain, self.budget), self.f, is_narrow), sizes)

    def refine(self, problem: Problem, base: Expr, is_narrow: Callable[[Enclosure], bool]) -> Enclosure:
        """The integrand vanishes where `base` does, which the prover can read even if a root is taken of it."""
        with suppress(Inexact):
            return enclose_integral(problem, self.width, is_narrow)
        confined = confine(problem, None if is_smooth([base]) else base == 0)
        if confined is None:
            raise ValueError(
                "the integral may diverge: the integrand does not vanish outside a bounded set; bound the domain"
            )
        return enclose_integral(confined, self.width, is_narrow)


def _exact_root(value: Any, p: int) -> Any:
    if isinstance(value, Fraction) and (root := rational_root(value, p)) is not None:
        return root
    import sympy

    return sympy.root(sympy.sympify(value), p)


def _root(low: Fraction, high: Fraction, p: Fraction) -> Enclosure:
    ends = [ball_ends(ball(end) ** ball(1 / p)) if end > 0 else (Fraction(0),) * 2 for end in (low, high)]
    return Enclosure(max(ends[0][0], Fraction(0)), ends[1][1])
