"""Shallow nets for polynomials and products on [-1, 1]: Chui, Lin and Zhou, Propositions 1 to 3.

However a block's weights were found, its bound is computed from those weights alone.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from typing import Any

from flint import arb, fmpq_mat

from exactnets.core.balls import ball
from exactnets.core.expr import ONE, ZERO, Expr
from exactnets.core.numbers import rational
from exactnets.core.powers_of_two import power_of_two_below
from exactnets.core.precision import working_precision
from exactnets.smooth.activations import named
from exactnets.smooth.design import MAX_DEGREE, THETA, Method, Polynomial, positive
from exactnets.smooth.rounding import above, magnitude, precision, rounded
from exactnets.smooth.tree import Neuron, TreeNet, run_levels

SQUARE = (ZERO, ZERO, ONE)
_GUARD_PLACES = 32
_EXTRA_ORDERS = 3


@dataclass(frozen=True)
class Block:
    """h(t) = constant + the sum of a phi(w t + theta) over the terms (a, w), which stands for `target`."""

    method: Method
    target: Polynomial
    terms: tuple[tuple[Fraction, Fraction], ...]
    constant: Fraction

    @cached_property
    def errors(self) -> tuple[Fraction, ...]:
        """e_i with |h(t) - target(t)| <= the sum of e_i |t|^i. The last is Lagrange's remainder."""
        phi, orders = named(self.method.activation), len(self.target) + _EXTRA_ORDERS
        numbers = [self.constant, *self.target, *(a for a, _ in self.terms)]
        with working_precision(precision(max(abs(x.numerator).bit_length() for x in numbers))):
            terms = [(ball(a), ball(w)) for a, w in self.terms]
            gaps = [
                c * sum((a * w**i for a, w in terms), arb(0))
                for i, c in enumerate(phi.coefficients(self.method.theta, orders))
            ]
            for i, u in enumerate((self.target[0] - self.constant, *self.target[1:])):
                gaps[i] -= ball(u)
            rest = sum((abs(a) * (abs(w) / ball(phi.rho)) ** orders for a, w in terms), arb(0))
            return tuple(map(above, [*gaps, rest]))

    @property
    def bound(self) -> Fraction:
        return sum(self.errors, ZERO)

    def __call__(self, t: Expr) -> Expr:
        return run_levels(self.method.activation, [(tuple(self.neurons(0)),)], [t])[0] + self.constant

    def neurons(self, source: int, w: Fraction = ONE, b: Fraction = ZERO, a: Fraction = ONE) -> list[Neuron]:
        """a (h - constant) at w source + b."""
        theta = self.method.theta
        return [Neuron(a * outer, inner * w, source, inner * b + theta) for outer, inner in self.terms]


@dataclass(frozen=True)
class Exchange:
    """On [-1, 1], p(t) is within `bound` of a phi(mu t + theta) + rest(t), and `rest` has a lower degree."""

    a: Fraction
    mu: Fraction
    rest: Polynomial
    bound: Fraction


@dataclass(frozen=True)
class PolynomialNet:
    """On [-1, 1] the polynomial is within `bound` of `net`, which has one hidden layer."""

    net: TreeNet
    bound: Fraction


@dataclass(frozen=True)
class ProductGate:
    """On [-1, 1]^2, u v is within `bound` of 2 h((u + v) / 2) - h(u) / 2 - h(v) / 2, where h is `square`."""

    square: TreeNet
    bound: Fraction

    def __call__(self, u: Expr, v: Expr) -> Expr:
        return 2 * self.square((u + v) / 2) - self.square(u) / 2 - self.square(v) / 2

    def enclose(self, u: Any, v: Any, *, bits: int = 64) -> Any:
        """An Arb ball that holds the gate's output, of radius at most 2^-bits."""
        u, v = rational(u), rational(v)
        at_u, at_v, at_mean = (self.square.enclose(t, bits=bits + 3) for t in (u, v, (u + v) / 2))
        with working_precision(precision(bits)):
            return 2 * at_mean - (at_u + at_v) / 2


def exchange(p: Any, eps: Any, *, activation: str = "logistic", theta: Any = THETA) -> Exchange:
    """Proposition 1: trade the leading term of a polynomial for one neuron. `p` lists the constant first."""
    method, target, eps = Method(activation, "cascade", theta), _trimmed(p), positive(eps, "eps")
    if len(target) < 2:
        raise ValueError("p is a constant, so it has no leading term to exchange; use polynomial_net")
    tolerance = eps
    while True:
        a, mu, rest = _exchanged(method, target, tolerance, places_for(eps))
        traded = tuple(u - kept for u, kept in zip(target, (*rest, ZERO), strict=True))
        if (bound := Block(method, traded, ((a, mu),), ZERO).bound) <= eps:
            return Exchange(a, mu, rest, bound)
        tolerance /= 2


def polynomial_net(
    p: Any, eps: Any, *, activation: str = "logistic", variant: str = "stencil", theta: Any = THETA
) -> PolynomialNet:
    """Proposition 2: at most k + 1 neurons within eps of a polynomial of degree k. `p` lists the constant first."""
    method, eps = Method(activation, variant, theta), positive(eps, "eps")
    found = block(method, p, eps * Fraction(1023, 1024))
    neurons, bound = found.neurons(0), found.bound
    if found.constant or not neurons:
        neuron, error = constant_neuron(method, found.constant, eps)
        neurons, bound = [*neurons, neuron], bound + error
    return PolynomialNet(TreeNet(activation, 1, ((tuple(neurons),),), "cube"), bound)


def product_gate(
    eps: Any, *, activation: str = "logistic", variant: str = "stencil", theta: Any = THETA
) -> ProductGate:
    """Proposition 3: nine neurons within eps of u v."""
    h = polynomial_net(SQUARE, positive(eps, "eps") / 3, activation=activation, variant=variant, theta=theta)
    return ProductGate(h.net, 3 * h.bound)


def block(method: Method, p: Any, eps: Fraction) -> Block:
    """A block with a bound of at most eps."""
    target = _trimmed(p)
    if len(target) == 1:
        return Block(method, target, (), target[0])
    return (_cascade if method.variant == "cascade" else _stencil)(method, target, eps)


def constant_neuron(method: Method, value: Fraction, eps: Fraction) -> tuple[Neuron, Fraction]:
    """A neuron that is a constant, and its error, which is far below eps."""
    phi, places = named(method.activation), places_for(eps)
    size = value / phi.nonzero_coefficient(method.theta, 0)
    with working_precision(precision(magnitude(size) + places)):
        height = phi.ball(ball(method.theta))
        a = rounded(ball(value) / height, places)
        return Neuron(a, ZERO, 0, method.theta), above(ball(a) * height - ball(value))


def places_for(eps: Fraction) -> int:
    """The binary places of weights whose rounding is negligible beside eps."""
    return max(-magnitude(eps), 0) + _GUARD_PLACES


def _trimmed(p: Any) -> Polynomial:
    if not isinstance(p, Sequence) or isinstance(p, str):
        raise TypeError(f"a polynomial is a list of coefficients, the constant first; got {p!r:.40}")
    coefficients = [rational(u) for u in p]
    while coefficients and not coefficients[-1]:
        coefficients.pop()
    if len(coefficients) > MAX_DEGREE + 1:
        raise ValueError(f"the degree {len(coefficients) - 1} is past the limit of {MAX_DEGREE}; lower it")
    return tuple(coefficients) or (ZERO,)


def _exchanged(
    method: Method, p: Polynomial, eps: Fraction, places: int
) -> tuple[Fraction, Fraction, Polynomial]:
    phi, k = named(method.activation), len(p) - 1
    leading = abs(p[k]) / phi.nonzero_coefficient(method.theta, k)
    mu = power_of_two_below(min(Fraction(1, 2), eps * phi.rho ** (k + 1) / leading))
    with working_precision(precision(magnitude(max(leading / mu**k, *map(abs, p))) + places)):
        scaled = [c * ball(mu**i) for i, c in enumerate(phi.coefficients(method.theta, k + 1))]
        a = rounded(ball(p[k]) / scaled[k], places)
        return a, mu, tuple(rounded(ball(p[i]) - ball(a) * scaled[i], places) for i in range(k))


def _cascade(method: Method, target: Polynomial, eps: Fraction) -> Block:
    tolerance = eps / len(target)
    while True:
        terms, rest = [], target
        while len(rest) > 1:
            a, mu, rest = _exchanged(method, rest, tolerance, places_for(eps))
            terms.append((a, mu))
            rest = _trimmed(rest)
        if (found := Block(method, target, tuple(terms), rest[0])).bound <= eps:
            return found
        tolerance /= 2


def _stencil(method: Method, target: Polynomial, eps: Fraction) -> Block:
    """Neurons at w = mu (2j - k), weighted as finite differences are, so that k derivatives agree."""
    phi, k, places = named(method.activation), len(target) - 1, places_for(eps)
    sizes = {i: abs(u) / phi.nonzero_coefficient(method.theta, i) for i, u in enumerate(target) if u}
    mu = power_of_two_below(Fraction(1, 2 * k))
    while True:
        with working_precision(precision(magnitude(max(size / mu**i for i, size in sizes.items())) + places)):
            c = phi.coefficients(method.theta, k + 1)
            moments = {i: ball(target[i] / mu**i) / c[i] for i in sizes}
            terms = tuple(
                (rounded(sum(row[i] * moments[i] for i in sizes), places), mu * (2 * j - k))
                for j, row in enumerate(_inverse_vandermonde(k))
                if 2 * j != k
            )
            # For an even k the middle neuron is the constant.
            missing = ball(target[0]) - c[0] * ball(sum((a for a, _ in terms), ZERO))
            found = Block(method, target, terms, ZERO if k % 2 else rounded(missing, places))
        if found.bound <= eps:
            return found
        mu /= 2 ** max(magnitude(found.bound / eps) // 2, 1)  # The error falls like mu^2 at best.


@cache
def _inverse_vandermonde(k: int) -> Any:
    return fmpq_mat([[(2 * j - k) ** i for j in range(k + 1)] for i in range(k + 1)]).inv().tolist()
