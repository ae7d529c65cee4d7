"""Integrals of piecewise polynomials whose kinks hold no free symbol: by the checker's walk over the cells."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction

from flint import fmpq_poly

from exactnets.checker import integrals
from exactnets.checker.cells import Curve, Vector
from exactnets.checker.logic import Monomial, Poly, key
from exactnets.core.algebraic import Algebraic, real_roots
from exactnets.core.claims import Claim
from exactnets.core.expr import as_expr
from exactnets.core.integrals import integral_of
from exactnets.prover.algebra import polys_of, value_at
from exactnets.prover.cell_search import linear_factors
from exactnets.prover.integrating.arguments import Argument, Known, Measured, shown
from exactnets.prover.integrating.forms import Integrand, Unsuited

_ROOT_WIDTH = Fraction(1, 2**100)


def measure(integrand: Integrand, poly: Poly) -> Measured:
    """The integral of a polynomial in its atoms, over its region."""
    size, proposed = len(integrand.axes) + 1, dict[object, list[Vector]]()

    def planes(curves: Sequence[Curve]) -> list[Vector]:
        for _, curve in curves:
            if key(curve) not in proposed:
                proposed[key(curve)] = _planes(curve, size)
        return [plane for _, curve in curves for plane in proposed[key(curve)]]

    atoms, axes = integrand.atoms, list(map(integrand.atoms.poly, integrand.axes))
    ends = integrals.enclose(atoms, axes, integrand.region, poly, integrand.budget.tick, planes)
    return Measured(*ends, list({tuple(plane): plane for own in proposed.values() for plane in own}.values()))


def _planes(curve: Poly, size: int) -> list[Vector]:
    """Those on which it vanishes. In one variable, also a point on either side of each irrational root."""
    if size > 2:
        return linear_factors(curve, size)
    roots = real_roots(value_at(curve, {1: fmpq_poly([0, 1])}))
    points = [
        x for root in roots for x in (root.enclose(_ROOT_WIDTH) if isinstance(root, Algebraic) else [root])
    ]
    return [[-point.numerator, point.denominator] for point in points]


def suits(integrand: Integrand) -> bool:
    kinks = map(integrand.atoms.poly, integrand.varying([integrand.poly]))
    return integrand.is_fixed([*polys_of([integrand.region]), *kinks])


def by_cells(integrand: Integrand, conditions: Sequence[Claim]) -> Known:
    node, budget = integrand.node, integrand.budget
    if not integrand.is_fixed([integrand.poly]):
        return _by_linearity(integrand, conditions)
    measured = measure(integrand, integrand.poly)
    low, high = measured.low, measured.high
    if low < high:
        unit = Fraction(1, 1 << int(16 / (high - low)).bit_length())
        low, high = math.floor(low / unit) * unit, math.ceil(high / unit) * unit
    argument = Argument(node == low if low == high else (node >= low) & (node <= high), conditions, budget)
    argument.integrate(node, measured)
    return Known([argument.lemma()], as_expr(low) if low == high else None)


def _by_linearity(integrand: Integrand, conditions: Sequence[Claim]) -> Known:
    """The free symbols stand only in factors that can be taken outside."""
    node, budget, shares = integrand.node, integrand.budget, defaultdict[Monomial, Poly](dict)
    for monomial, coefficient in integrand.poly.items():
        inner = tuple(filter(integrand.varies, monomial))
        shares[tuple(atom for atom in monomial if atom not in inner)][inner] = coefficient
    weights = [integrand.expr({outer: 1}) for outer in shares]
    found = [measure(integrand, share) for share in shares.values()]
    if any(measured.low < measured.high for measured in found):
        raise Unsuited("the integrand has a free symbol, and kinks that are irrational or curved")
    value = as_expr(sum(weight * measured.low for weight, measured in zip(weights, found, strict=True)))
    parts = [
        integral_of(integrand.expr(share), integrand.bound, integrand.condition) for share in shares.values()
    ]
    argument = Argument(node == value, conditions, budget)
    for part, measured in zip(parts, found, strict=True):
        argument.integrate(part, measured)
    terms = [(as_expr(-1), node), *zip(weights, parts, strict=True)]
    argument.compare("==", terms, lambda claim, region: shown(claim, [*conditions, *region], [], budget))
    return Known([argument.lemma()], value)
