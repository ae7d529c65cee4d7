"""The four sigmoids of Chui, Lin and Zhou's Assumption 1. Each rises from 0 to 1."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from flint import acb, arb

from exactnets.core.balls import ball
from exactnets.core.expr import Expr, Value, Variable
from exactnets.core.logistic import logistic
from exactnets.core.precision import working_bits, working_precision
from exactnets.core.smooth import atan, exp, pi, tanh
from exactnets.smooth.rounding import WORKING_BITS, below

_LEAST_COEFFICIENT = Fraction(1, 2**128)


@dataclass(frozen=True)
class Activation:
    name: str
    rho: Fraction
    """On the whole line |phi^(k)| / k! <= rho^-k: by Cauchy's estimate on a strip where |phi| <= 1, and for
    arctan by the closed form of its coefficients."""
    ball: Callable[[Any], Any]
    floats: Callable[[Any], Any]
    expression: Callable[[Any], Any]
    next_coefficient: Callable[[Any, list[Any]], Any]
    """From the centre and the Taylor coefficients so far. python-flint's own series stop at 10 terms."""

    def __call__(self, z: Value) -> Expr:
        """For claims. The formula is traced once, as a net has many neurons."""
        argument, value = self._traced
        return value.subs({argument: z})

    @cached_property
    def _traced(self) -> tuple[Variable, Expr]:
        return (t := Variable("t")), self.expression(t)

    def tail(self, distance: Any) -> Any:
        """The paper's delta, eq. (12): how far from 0 or 1 the activation is beyond this distance."""
        return (1 - self.ball(distance)).max(self.ball(-distance))

    def coefficients(self, theta: Fraction, count: int) -> tuple[Any, ...]:
        """The first Taylor coefficients at theta, at the working precision."""
        return _coefficients(self, theta, count, working_bits())

    def nonzero_coefficient(self, theta: Fraction, order: int) -> Fraction:
        """A positive lower bound on the size of a coefficient that a construction divides by."""
        with working_precision(WORKING_BITS):
            size = below(self.coefficients(theta, order + 1)[order])
        if size < _LEAST_COEFFICIENT:
            raise ValueError(
                f"derivative {order} of the {self.name} activation vanishes at theta = {theta}, or is below "
                "2^-128 there, and the construction divides by it; use the default, theta = 1/2"
            )
        return size


@lru_cache(maxsize=256)
def _coefficients(phi: Activation, theta: Fraction, count: int, bits: int) -> tuple[Any, ...]:
    centre = ball(theta)
    series = [phi.ball(centre)]
    while len(series) < count:
        series.append(phi.next_coefficient(centre, series))
    return tuple(series)


def _next_logistic(centre: Any, c: list[Any]) -> Any:
    """From phi' = phi - phi^2."""
    return (c[-1] - sum(a * b for a, b in zip(c, reversed(c), strict=True))) / len(c)


def _next_arctan(centre: Any, c: list[Any]) -> Any:
    """From pi phi' = Im 1 / (t - i)."""
    return -(acb(-centre, 1) ** -len(c)).imag / (len(c) * arb.pi())


def _next_gompertz(centre: Any, c: list[Any]) -> Any:
    """From phi' = e^-t phi."""
    return (-centre).exp() * sum((-1) ** i * a / arb.fac_ui(i) for i, a in enumerate(reversed(c))) / len(c)


ACTIVATIONS = {
    phi.name: phi
    for phi in (
        Activation(
            "logistic",
            Fraction(3, 2),
            lambda t: 1 / (1 + (-t).exp()),
            lambda t: (1 + np.tanh(t / 2)) / 2,
            logistic,
            _next_logistic,
        ),
        Activation(
            "tanh",
            Fraction(3, 4),
            lambda t: (1 + t.tanh()) / 2,
            lambda t: (1 + np.tanh(t)) / 2,
            lambda t: (1 + tanh(t)) / 2,
            lambda centre, c: 2 * _next_logistic(centre, c),
        ),
        Activation(
            "arctan",
            Fraction(1),
            lambda t: t.atan() / arb.pi() + 0.5,
            lambda t: np.arctan(t) / np.pi + 0.5,
            lambda t: atan(t) / pi + Fraction(1, 2),
            _next_arctan,
        ),
        Activation(
            "gompertz",
            Fraction(3, 2),
            lambda t: (-(-t).exp()).exp(),
            lambda t: np.exp(-np.exp(np.minimum(-t, 50))),
            lambda t: exp(-exp(-t)),
            _next_gompertz,
        ),
    )
}


def named(name: str) -> Activation:
    if not isinstance(name, str) or name not in ACTIVATIONS:
        raise ValueError(f"the activation is one of {', '.join(ACTIVATIONS)}; got {name!r:.40}")
    return ACTIVATIONS[name]
