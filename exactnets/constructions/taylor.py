"""Gated Taylor nets with rigorous error bounds: Lin, Wang and Zhou, Lemma 5 and Theorem 2."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any

from exactnets.constructions.gates import product_steps
from exactnets.constructions.phi import Index, Phi, Whole, exponents
from exactnets.constructions.samples import Samples, distinct_samples
from exactnets.core.expr import ZERO
from exactnets.nets.net import Net
from exactnets.runtime.budget import DEFAULT_TIMEOUT, Budget, keeps_timeout

if TYPE_CHECKING:
    from exactnets.constructions.targets import Target


@dataclass(frozen=True)
class Approximant:
    """An element of Phi that is within `bound` of its target on [-1, 1]^d.

    `derivative_bounds` has, for each |alpha| = degree + 1, a bound on that derivative of the target. They take the
    place of c_0.

    `errors` has the terms of the bound, for the degree s, h = 2 / (3 n) and the derivative bounds M.

    - "remainder": the sum of M_alpha h^(s+1) / alpha!.
    - "gates": 2^d A (d + s - 1) 4^(-steps-1), where A is the largest l1 norm of a node's coefficients.
    - "rounding": the effect of rounding irrational Taylor coefficients to 64 bits.
    - "residual", for an interpolant: the largest distance between a label and the Taylor net.

    Given Taylor's remainder, proofs/lemma5.py certifies the bound for steps >= 1.
    """

    space: Phi
    coefficients: Mapping[Index, Fraction] = field(repr=False)
    derivative_bounds: Mapping[Whole, Fraction] = field(repr=False)
    errors: Mapping[str, Fraction] = field(repr=False)

    @property
    def bound(self) -> Fraction:
        return sum(self.errors.values(), ZERO)

    @cached_property
    def net(self) -> Net:
        return self.space.net(self.coefficients)


@keeps_timeout
def taylor_net(
    target: Any,
    inputs: Sequence[Any],
    *,
    n: int,
    degree: int,
    steps: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Approximant:
    """Lemma 5: the sum over the nodes j / n of psi_j times the target's Taylor polynomial, through gates.

    The target's derivatives of order degree + 1 must be bounded on [-1, 1]^d; the bounds are computed.
    `steps` defaults to the paper's nu = n^(-r-d), with r = degree + 1.

    >>> from sympy.abc import x
    >>> taylor_net(x**2, [x], n=4, degree=1, steps=3).bound
    Fraction(59, 1152)
    """
    # SymPy is slow to import, and the other constructions do not need it.
    from exactnets.constructions.targets import Target

    f = Target(target, inputs)
    return _expand(f, _space(len(f.variables), n, degree, steps), timeout)


@keeps_timeout
def taylor_interpolant(
    target: Any,
    inputs: Sequence[Any],
    X: Any,
    y: Any,
    *,
    degree: int,
    n: int | None = None,
    steps: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Approximant:
    """Theorem 2, constructively: the Taylor net Qf plus the sum of (y_i - Qf(x_i)) U_i, which fits each row.

    n is at least 4 / (3 delta), its default, for rows delta apart in the sup norm. The bound is that of Qf
    plus the largest residual, so it holds for any labels, and at most doubles if they are the target's values.
    """
    from exactnets.constructions.targets import Target

    f, samples = Target(target, inputs), distinct_samples(X, y)
    _check_rows(samples, len(f.variables))
    least = _least_grid(samples)
    space = _space(len(f.variables), least if n is None else n, degree, steps)
    if space.n < least:
        raise ValueError(f"with n = {space.n} a generator could reach two rows; take n >= {least}")
    cardinals = [space.cardinal(point) for point in samples.points]
    smooth = _expand(f, space, timeout)
    coefficients, largest = dict(smooth.coefficients), ZERO
    for point, (label,), cardinal in zip(samples.points, samples.labels, cardinals, strict=True):
        active = product(space.nodes_near(point), exponents(space.d, space.degree))
        residual = label - sum(smooth.coefficients[index] * space.generator(point, index) for index in active)
        largest = max(largest, abs(residual))
        for index in cardinal:
            coefficients[index] += residual
    return replace(smooth, coefficients=coefficients, errors={**smooth.errors, "residual": largest})


def _space(d: int, n: int, degree: int, steps: int | None) -> Phi:
    space = Phi(d=d, n=n, degree=degree, steps=0 if steps is None else steps)
    if steps is not None:
        return space
    nu = Fraction(1, max(space.n, 2) ** (space.degree + 1 + d))
    return replace(space, steps=max(1, product_steps(d + space.degree, nu)))


def _expand(f: Target, space: Phi, timeout: float) -> Approximant:
    """The psi_j are a partition of unity, so the error is a weighted mean of Taylor remainders, plus the gates'."""
    orders = sorted(exponents(space.d, space.degree + 1), key=sum)
    top = {}
    with Budget(timeout) as budget:
        for alpha in orders:
            if sum(alpha) > space.degree:
                top[alpha] = f.bound(alpha, budget)
            else:
                f.require_continuous(alpha, budget)

    def term(alpha: Whole, derivative: Fraction) -> Fraction:
        return derivative * space.reach ** sum(alpha) / math.prod(map(math.factorial, alpha))

    nodes = space.nodes
    centres = [[Fraction(j, space.n) for j in node] for node in nodes]
    coefficients, rounding = dict.fromkeys(space.indices, ZERO), ZERO
    for alpha in exponents(space.d, space.degree):
        values = f.values(alpha, centres)
        rounding += term(alpha, max(error for _, error in values))
        for node, centre, (value, _) in zip(nodes, centres, values, strict=True):
            for beta, weight in _monomials(alpha, centre).items():
                coefficients[node, beta] += value * weight
    sizes: dict[Whole, Any] = Counter()
    for (node, _), weight in coefficients.items():
        sizes[node] += abs(weight)
    errors = {
        "remainder": sum((term(alpha, bound) for alpha, bound in top.items()), ZERO),
        # At most 2^d nodes reach a point, and the generators of the others are exactly 0 there.
        "gates": 2**space.d * max(sizes.values()) * space.nu,
        "rounding": rounding,
    }
    return Approximant(space, coefficients, top, errors)


def _monomials(alpha: Whole, centre: Sequence[Fraction]) -> dict[Whole, Fraction]:
    """The coefficients of (x - centre)^alpha / alpha!."""
    return {
        beta: math.prod(
            (
                (-z) ** (a - b) / (math.factorial(b) * math.factorial(a - b))
                for z, a, b in zip(centre, alpha, beta, strict=True)
            ),
            start=Fraction(1),
        )
        for beta in product(*(range(a + 1) for a in alpha))
    }


def _check_rows(samples: Samples, d: int) -> None:
    if len(samples.points[0]) != d:
        raise ValueError(f"X has {len(samples.points[0])} columns, but the target has {d} inputs")
    if len(samples.labels[0]) != 1:
        raise ValueError("the target has one output, so y must have one label for each row")
    for row, point in zip(samples.rows, samples.points, strict=True):
        if max(map(abs, point)) > 1:
            raise ValueError(f"X[{row}] lies outside [-1, 1]^{d}; rescale the inputs")


def _least_grid(samples: Samples) -> int:
    from exactnets.constructions.separation import closest_pair

    return math.ceil(4 / (3 * closest_pair(samples.points).distance)) if len(samples.points) > 1 else 1
