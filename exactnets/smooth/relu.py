"""A ReLU net for g(|x|^2), which Chui, Lin and Zhou leave open: square nets, then hat functions."""

from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from itertools import pairwise
from typing import Any

from flint import arb_poly, fmpq_poly

from exactnets.constructions.gates import gate, product_steps, square, squaring
from exactnets.core.algebraic import to_fmpq, to_fraction
from exactnets.core.balls import ball
from exactnets.core.domain import box
from exactnets.core.expr import variables
from exactnets.core.functions import relu
from exactnets.core.powers_of_two import power_of_two_below
from exactnets.core.precision import working_precision
from exactnets.core.recurrence import power
from exactnets.core.unknowns import size
from exactnets.nets.net import Net
from exactnets.prover.lemmas import Lemma
from exactnets.prover.prove import settle
from exactnets.prover.result import Result, Status
from exactnets.prover.statement import Statement
from exactnets.runtime.budget import DEFAULT_TIMEOUT, Budget, Undecided
from exactnets.smooth.approximants import negligible, taylor_polynomials
from exactnets.smooth.blocks import places_for
from exactnets.smooth.bounds import ErrorBound, witness
from exactnets.smooth.design import MAX_DIMENSION, MAX_KNOTS, count
from exactnets.smooth.profile import Profile
from exactnets.smooth.rounding import WORKING_BITS, rounded
from exactnets.smooth.search import Cell, largest_distance

_SPARE_PLACES = 24


def relu_radial_net(g: Any, r: Any, *, d: int, n: int, timeout: float = DEFAULT_TIMEOUT) -> Net:
    """An ordinary `Net` of depth O(log(d n)) that is within O(n^-r) of g(|x|^2) on the unit ball."""
    with Budget(timeout) as budget:
        return _build(Profile(g, r, timeout=timeout), count(d, "d", MAX_DIMENSION), n, budget).net


def relu_error_bound(net: Net, g: Any, r: Any, *, n: int, timeout: float = DEFAULT_TIMEOUT) -> ErrorBound:
    """Enclose the largest error on the ball of a net that `relu_radial_net` made from these arguments.

    The net is rebuilt first, and rejected if a weight differs.
    """
    if not isinstance(net, Net):
        raise TypeError(f"expected a Net, got {type(net).__name__}; for a TreeNet, use error_bound")
    with Budget(timeout) as budget:
        profile = Profile(g, r, timeout=timeout)
        built = _build(profile, net.n_inputs, n, budget)
        if built.net != net:
            raise ValueError(
                "rejected: the net is not the one that relu_radial_net builds from this g, r and n, so no "
                "bound holds for it; pass the arguments that it was built with, or build it again"
            )
        proof = _prove_radius(Net.from_layers(net.layers[: built.radius_layers]), built.radius_steps, budget)
        budget.activity = "enclosing the error"
        with working_precision(WORKING_BITS):
            n = len(built.stretches)
            cells = [
                Cell(Fraction(j, n), Fraction(j + 1, n), arb_poly(p)) for j, p in enumerate(built.stretches)
            ]
            distance, peak = largest_distance(profile, cells, built.slack / 4, budget)
            low, point = witness(lambda x: ball(net(x)), profile, peak, net.n_inputs)
    return ErrorBound(low, distance + built.slack, point, radius_proof=proof)


@dataclass(frozen=True)
class _Built:
    net: Net
    radius_layers: int
    radius_steps: int
    stretches: list[Any]
    """The blend, the sum of hat_j T_j, as a polynomial between each two knots."""
    slack: Fraction
    """How far the net may be from the blend at |x|^2."""


def _build(profile: Profile, d: int, n: int, budget: Budget) -> _Built:
    n, budget.activity = count(n, "n", MAX_KNOTS), "building the net"
    polynomials, tolerance = _at_knots(profile, n)
    budget.keep_time()
    exact = [fmpq_poly([to_fmpq(u) for u in p]) for p in polynomials]
    stretches = [p + (q - p) * fmpq_poly([-j, n]) for j, (p, q) in enumerate(pairwise(exact))]
    slope = to_fraction(max(sum(map(abs, p.derivative().coeffs())) for p in stretches))
    steps, xs = _steps(tolerance / (2 * d * max(slope, tolerance))), variables("x", d)
    radius = Net.from_expr(sum(square(abs(x), steps) for x in xs), xs)
    outer, gate_error = _outer(polynomials, tolerance / 2)
    # The ReLU between the two nets changes nothing, as the first is proved to be at least |x|^2.
    net = Net.from_layers(radius.layers + outer.layers)
    return _Built(net, len(radius.layers), steps, stretches, gate_error + slope * d / 4 ** (steps + 1))


def _at_knots(profile: Profile, n: int) -> tuple[list[list[Fraction]], Fraction]:
    """The T_j in powers of t, and a tolerance. Up to r = 2, values are enough: hats reproduce lines."""
    with working_precision(WORKING_BITS):
        exact = taylor_polynomials(profile, n, Fraction(0))
        if profile.r <= 2:
            exact = [profile.coefficients(Fraction(j, n))[:1] for j in range(n + 1)]
            chords = [
                arb_poly([a - j * (b - a), n * (b - a)]) for j, ((a,), (b,)) in enumerate(pairwise(exact))
            ]
            tolerance = negligible(profile, [*chords, chords[-1]])
        else:
            tolerance = negligible(profile, [arb_poly(p) for p in exact])
        # Fewer places than a tree takes, so that doubles can hold the weights.
        return [[rounded(u, places_for(tolerance) - _SPARE_PLACES) for u in p] for p in exact], tolerance


def _steps(error: Fraction) -> int:
    """Of a square net or a gate with at most this error, and at least one."""
    return product_steps(2, min(error, Fraction(1, 16)))


def _outer(polynomials: list[list[Fraction]], tolerance: Fraction) -> tuple[Net, Fraction]:
    """The blend at min(q, 1), and what its gates add to the error."""
    (q,), n, s = variables("q", 1), len(polynomials) - 1, len(polynomials[0]) - 1
    ramps = [1, *(relu(n * q - j) - relu(n * q - j - 1) for j in range(n)), 0]
    hats = [before - after for before, after in pairwise(ramps)]
    if not s:
        return Net.from_expr(
            sum(p[0] * hat for p, hat in zip(polynomials, hats, strict=True)), [q]
        ), Fraction(0)
    # Horner's partial sums are at most 1/2 and err by at most 1/2, so they stay where Lemma 4's gate holds.
    scale = 4 * power_of_two_below(max(sum(map(abs, p), tolerance) for p in polynomials))
    steps, t = _steps(min(tolerance / scale, Fraction(1, 2)) / (s + 1)), relu(q) - relu(q - 1)

    def horner(p: list[Fraction]) -> Any:
        *rest, second, top = (u / scale for u in p)
        return reduce(lambda so_far, u: gate(so_far, t, steps) + u, reversed(rest), top * t + second)

    # The gate is 0 where a hat is, so only two of them err; and s - 1 gates err inside a polynomial.
    total = scale * sum(gate(horner(p), hat, steps) for p, hat in zip(polynomials, hats, strict=True))
    return Net.from_expr(total, [q]), scale * (s + 1) / 4 ** (steps + 1)


def _prove_radius(radius: Net, steps: int, budget: Budget) -> Result:
    """0 <= radius(x) - |x|^2 <= d 4^(-steps-1) on the cube, of these very layers, from the square net's lemma."""

    def proved(claims: Any, on: Any, *lemmas: Lemma) -> Result:
        result = settle(Statement(claims, on), list(lemmas), budget)
        if result.status is not Status.PROVED:
            raise Undecided(f"the radius block is {result!r:.300}")
        return result

    (u,), xs, k = variables("u"), variables("x", radius.n_inputs), size("n")
    (saw, f, scale), quarter, unit = squaring(u).after(k), power(Fraction(1, 4), k), box({u: (0, 1)})
    invariant = proved(
        [saw >= 0, saw <= 1, scale == quarter, scale > 0, f - u**2 == scale * saw * (1 - saw)], unit
    )
    lemma = proved([f >= u**2, f - u**2 <= quarter / 4], unit, invariant.as_lemma())
    error, excess = Fraction(1, 4 ** (steps + 1)), square(abs(xs[0]), steps) - xs[0] ** 2
    signed = proved(
        [excess >= 0, excess <= error], box({xs[0]: (-1, 1)}), lemma.at({u: abs(xs[0]), k: steps})
    )
    excess, cube = radius(xs) - sum(x**2 for x in xs), box(dict.fromkeys(xs, (-1, 1)))
    return proved([excess >= 0, excess <= len(xs) * error], cube, *(signed.at({xs[0]: x}) for x in xs))
