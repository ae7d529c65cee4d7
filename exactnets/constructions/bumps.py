"""Localised functions: Lin, Wang and Zhou, (23), (24), (26), (34) and (37)."""

from fractions import Fraction
from typing import Any

from exactnets.constructions.naming import named
from exactnets.core.expr import Expr, Value
from exactnets.core.functions import exact, relu
from exactnets.core.numbers import whole
from exactnets.core.recurrence import total
from exactnets.core.unknowns import Unknown


def trapezoid(t: Value, a: Value, b: Value, tau: Value) -> Any:
    """T of eq. (23): 1 on [a, b], 0 off (a - tau, b + tau), linear between.

    >>> trapezoid(Fraction(5, 4), 0, 1, Fraction(1, 2))
    Fraction(1, 2)
    """
    t, (a, b, tau) = exact(t), _parameters(a, b, tau)

    @named
    def T(t: Any) -> Any:
        return (relu(t - a + tau) - relu(t - a) - relu(t - b) + relu(t - b - tau)) / tau

    return T(t)


def bump_level(xs: Any, a: Value, b: Value, tau: Value, *, compact: bool = False) -> Any:
    """The argument of the bump's outer ReLU. It starts at 1 and drops with each coordinate outside [a, b]."""
    a, b, tau = _parameters(a, b, tau)
    if compact:
        return 1 - total(xs, lambda x: (relu(x - b) + relu(a - x)) / tau)
    return 1 + total(xs, lambda x: trapezoid(x, a, b, tau) - 1)


def bump(xs: Any, a: Value, b: Value, tau: Value, *, compact: bool = False) -> Any:
    """N_{a,b,tau} of eq. (24), on a list of coordinates or an `en.sequence`.

    The compact form is the same function with 2 units for each coordinate in place of 4,
    and it does not cancel in floating point.
    """

    def N(x: Any) -> Any:
        return relu(bump_level(x, a, b, tau, compact=compact))

    return named(N)(xs) if isinstance(xs, Unknown) else N(xs)


def spike(xs: Any, tau: Value, *, compact: bool = False) -> Any:
    """N_tau of eq. (26): 1 on [-tau, tau]^d, 0 off (-3 tau / 2, 3 tau / 2)^d."""
    tau = _positive(tau)
    return bump(xs, -tau, tau, tau / 2, compact=compact)


@named
def psi(t: Value) -> Any:
    """psi of eq. (34): 1 on [-1, 1], 0 off (-2, 2)."""
    return relu(t + 2) - relu(t + 1) - relu(t - 1) + relu(t - 2)


def psi_at_node(x: Value, j: Value, n: Value) -> Any:
    """psi_{k,j} of eq. (37), for the coordinate x = x^(k) and the node j / n."""
    return psi_j(exact(x), exact(j), n if isinstance(n, Expr) else whole(n, "the grid size n", least=1))


@named
def psi_j(x: Any, j: Any, N: Any) -> Any:
    return psi(3 * (N * x - j))


def _positive(tau: Value) -> Any:
    tau = exact(tau)
    if isinstance(tau, Fraction) and tau <= 0:
        raise ValueError(f"tau is the width of a ramp, so it must be positive; got {tau}")
    return tau


def _parameters(a: Value, b: Value, tau: Value) -> tuple[Any, Any, Any]:
    a, b = exact(a), exact(b)
    if isinstance(a, Fraction) and isinstance(b, Fraction) and a >= b:
        raise ValueError(f"the plateau [a, b] needs a < b, got a = {a} and b = {b}")
    return a, b, _positive(tau)
