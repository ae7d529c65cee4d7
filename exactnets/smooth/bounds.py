"""The largest error of a net over its whole domain, enclosed in ball arithmetic."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import pairwise
from typing import Any

from flint import arb_poly

from exactnets.analysis.answers import Enclosure
from exactnets.core.balls import ball
from exactnets.core.precision import working_precision
from exactnets.prover.result import Result
from exactnets.runtime.budget import DEFAULT_TIMEOUT, Budget
from exactnets.smooth.activations import named
from exactnets.smooth.approximants import leakage, taylor_polynomials
from exactnets.smooth.assembly import HALF, audited
from exactnets.smooth.blocks import places_for
from exactnets.smooth.design import Design
from exactnets.smooth.profile import Profile
from exactnets.smooth.rounding import WORKING_BITS, above, below, polynomial
from exactnets.smooth.search import Cell, largest_distance
from exactnets.smooth.tree import TreeNet

_WITNESS_PLACES = 128


@dataclass(frozen=True, repr=False)
class ErrorBound:
    """The net errs by at most `high` everywhere, and by at least `low` at the point `witness`.

    - `formula`: for a tree net, the looser bound that shows the rate: K n^-r (1 + leakage), plus the blocks'
      errors.
    - `radius_proof`: for a ReLU net, the proof that its first layers form |x|^2.
    """

    low: Fraction
    high: Fraction
    witness: tuple[Fraction, ...]
    formula: Fraction | None = None
    radius_proof: Result | None = None

    @property
    def status(self) -> str:
        """Ball arithmetic is rigorous, but the checker does not replay it."""
        return "enclosed"

    def __repr__(self) -> str:
        return f"largest error enclosed in {Enclosure(self.low, self.high)}"


def error_bound(net: TreeNet, g: Any, r: Any, *, timeout: float = DEFAULT_TIMEOUT) -> ErrorBound:
    """Enclose the largest |net(x) - g(|x|^2)| on the ball, or for a univariate net |net - g| on [0, 1].

    The net is rebuilt from its design first, and rejected if a weight differs.
    """
    if not isinstance(net, TreeNet):
        raise TypeError(f"expected a TreeNet, got {type(net).__name__}; for a Net, use relu_error_bound")
    with Budget(timeout) as budget, working_precision(WORKING_BITS):
        slack, profile, design = audited(net).slack, Profile(g, r, timeout=timeout), net.design
        assert design is not None
        budget.activity = "enclosing the error"
        distance, peak = largest_distance(profile, _cells(design), slack / 4, budget)
        value = partial(net.enclose, bits=places_for(design.tolerance))
        low, point = witness(value, profile, peak, design.dimension)
        formula = _formula(design, profile) + slack
        return ErrorBound(low, min(distance + slack, formula), point, formula)


def witness(
    value: Callable[[Any], Any], profile: Profile, t: Fraction, d: int | None
) -> tuple[Fraction, tuple[Fraction, ...]]:
    """The error at the worse of two points with |x|^2 just below t: one on an axis, one on the diagonal."""
    if d is None:
        return below(value([t]) - profile.coefficients(t)[0]), (t,)
    errors = []
    for used in (1, d):
        x = Fraction(math.isqrt(int(t / used * 4**_WITNESS_PLACES)), 2**_WITNESS_PLACES)
        point = (x,) * used + (Fraction(0),) * (d - used)
        errors.append((below(value(point) - profile.coefficients(used * x * x)[0]), point))
    return max(errors)


def _cells(design: Design) -> list[Cell]:
    """Around knot c, F = T_c + the sum over j of (T_j - T_(j+1)) times s_j if j < c, or else s_j - 1."""
    n, phi, sharpness = design.n, named(design.method.activation).ball, ball(design.steepness)
    in_t = [polynomial(p)(arb_poly([-0.5, 1])) for p in design.polynomials]

    def step(j: int, less: int, t: Any) -> Any:
        return phi(sharpness * (2 * j + 1 - 2 * n * t)) - less

    left, right = (
        [(p - q, partial(step, j, less)) for j, (p, q) in enumerate(pairwise(in_t))] for less in (0, 1)
    )
    edges = [Fraction(0), *(Fraction(2 * j + 1, 2 * n) for j in range(n)), Fraction(1)]
    return [Cell(low, high, in_t[c], left[:c] + right[c:]) for c, (low, high) in enumerate(pairwise(edges))]


def _formula(design: Design, profile: Profile) -> Fraction:
    """The rate, plus the distance from the design's polynomials to g's: rounding, if it was built for g."""
    exact, n = taylor_polynomials(profile, design.n, HALF), design.n
    apart = max(
        sum(map(above, (polynomial(ours) - arb_poly(theirs)).coeffs()), Fraction(0))
        for ours, theirs in zip(design.polynomials, exact, strict=True)
    )
    leaked = leakage(named(design.method.activation), n, profile.r, design.steepness)
    return above(ball(profile.remainder_constant) * ball(n) ** ball(-profile.r) * (1 + leaked)) + apart
