"""Nets for a given g: the univariate net of Chui, Lin and Zhou's Section 3, and that of Theorem 2."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from flint import arb, arb_poly

from exactnets.core.balls import ball
from exactnets.core.powers_of_two import power_of_two_below
from exactnets.core.precision import working_precision
from exactnets.runtime.budget import DEFAULT_TIMEOUT, keeps_timeout
from exactnets.smooth.activations import Activation, named
from exactnets.smooth.assembly import HALF, assemble
from exactnets.smooth.blocks import places_for
from exactnets.smooth.design import MAX_DIMENSION, MAX_KNOTS, THETA, Design, Method, count, positive
from exactnets.smooth.profile import Profile
from exactnets.smooth.rounding import WORKING_BITS, above, rounded
from exactnets.smooth.tree import TreeNet


@keeps_timeout
def radial_net(
    g: Any,
    r: Any,
    *,
    d: int,
    n: int,
    activation: str = "logistic",
    variant: str = "stencil",
    theta: Any = THETA,
    tolerance: Any = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> TreeNet:
    """Four hidden layers that are within O(n^-r) of g(|x|^2) on the unit ball of any dimension d.

    `tolerance` is what the blocks may add to the error of the blend of Taylor polynomials; by default, a
    small part of that error.

    `theta` is the paper's theta_0, the point at which the activation's derivatives are used; it is an error if one
    that is needed vanishes there.
    """
    method, d = Method(activation, variant, theta), count(d, "d", MAX_DIMENSION)
    return _net(Profile(g, r, timeout=timeout), method, d, n, tolerance)


@keeps_timeout
def univariate_net(
    g: Any,
    r: Any,
    *,
    n: int,
    activation: str = "logistic",
    variant: str = "stencil",
    theta: Any = THETA,
    tolerance: Any = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> TreeNet:
    """Two hidden layers that are within O(n^-r) of g on [0, 1]. The options are those of `radial_net`."""
    return _net(Profile(g, r, timeout=timeout), Method(activation, variant, theta), None, n, tolerance)


def _net(profile: Profile, method: Method, d: int | None, n: int, tolerance: Any) -> TreeNet:
    n = count(n, "n", MAX_KNOTS)
    with working_precision(WORKING_BITS):
        exact = taylor_polynomials(profile, n, HALF)
        if tolerance is None:
            tolerance = negligible(profile, [arb_poly(p)(arb_poly([-0.5, 1])) for p in exact])
        tolerance = positive(tolerance, "tolerance")
        polynomials = tuple(tuple(rounded(u, places_for(tolerance)) for u in p) for p in exact)
    design = Design(method, polynomials, steepness(named(method.activation), n, profile.r), tolerance, d)
    return assemble(design).net


def taylor_polynomials(profile: Profile, n: int, centre: Fraction) -> list[list[Any]]:
    """Those of g at j / n for j = 0..n, as balls, in powers of t - centre."""
    knots = [Fraction(j, n) for j in range(n + 1)]
    moved = [arb_poly(profile.coefficients(t))(arb_poly([ball(centre - t), 1])) for t in knots]
    return [[p[i] for i in range(profile.s + 1)] for p in moved]


def negligible(profile: Profile, polynomials: Sequence[Any]) -> Fraction:
    """A small part of the error of these polynomials in t, one for each knot, a third of a step from it."""
    n = len(polynomials) - 1
    points = [(j, Fraction(3 * j + side, 3 * n)) for j in range(n + 1) for side in (-1, 1)]
    pairs = [(polynomials[j](ball(t)), profile.coefficients(t)[0]) for j, t in points if 0 <= t <= 1]
    error, size = max(above(p - g) for p, g in pairs), max(above(g) for _, g in pairs) or Fraction(1)
    # If the polynomials are g itself, there is no error to be small beside.
    return power_of_two_below(error / 256 if error > size / 2**200 else size / 2**40)


def leakage(phi: Activation, n: int, r: Fraction, sharpness: Fraction) -> Any:
    """What distant knots add to the error of the blend, in units of K n^-r.

    Those k or more places beyond the two around t weigh at most delta((2k - 1) A) on each side, and their
    polynomials err by at most K ((k + 1) / n)^r. Summing by parts gives this.
    """
    growth = [arb(k + 1) ** ball(r) - arb(k) ** ball(r) for k in range(n)]
    return 2 * sum((growth[k] * phi.tail(ball((2 * k - 1) * sharpness)) for k in range(1, n)), arb(0))


def steepness(phi: Activation, n: int, r: Fraction) -> Fraction:
    """The first of 4, 8, ... that leaks at most 1/4. Only for arctan does it grow with n."""
    sharpness = Fraction(4)
    with working_precision(WORKING_BITS):
        while not leakage(phi, n, r, sharpness) <= 0.25:
            sharpness *= 2
    return sharpness
