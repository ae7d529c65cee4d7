"""Taylor models: on a polytope, a polynomial about its centre and a rigorous bound on the rest.

Polynomial arithmetic is exact. Only the Taylor coefficients of smooth functions come from Arb's balls.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from flint import arb, arb_series, fmpq

from exactnets.analysis.polytopes import ring
from exactnets.core.algebraic import ball_ends, to_fmpq, to_fraction
from exactnets.core.balls import ball, hull, smooth_value
from exactnets.core.precision import SERIES_TERMS
from exactnets.core.smooth import needs_positive

ZERO = fmpq(0)
MAX_EXP_ARGUMENT = 10_000


class Unresolved(Exception):
    """The patch is too large to keep a function away from its singularity."""


@dataclass(frozen=True)
class Model:
    """The function is within `error` of `poly`, and also lies in [low, high]."""

    poly: Any
    error: Any
    low: Any
    high: Any

    @property
    def size(self) -> Any:
        return max(-self.low, self.high)


class Patch:
    """The convex hull of some points. Its polynomials are in y = x - centre."""

    def __init__(self, points: Sequence[Sequence[Any]]) -> None:
        self.dimension = len(points[0])
        self.ring = ring(self.dimension)
        self.centre = [(min(column) + max(column)) / 2 for column in zip(*points, strict=True)]
        self.offsets = [[x - c for x, c in zip(point, self.centre, strict=True)] for point in points]
        self.radii = [max(column) for column in zip(*self.offsets, strict=True)] or [ZERO]
        self.order = {0: 1, 1: SERIES_TERMS - 2, 2: 5}.get(self.dimension, 3)

    def polynomial(self, poly: Any) -> Model:
        """From a polynomial in x."""
        shift = [gen + c for gen, c in zip(self.ring.gens(), self.centre, strict=False)]
        return self.model(poly.compose(*shift) if shift else poly, ZERO)

    def constant(self, low: Any, high: Any) -> Model:
        return Model(self.ring.constant((low + high) / 2), (high - low) / 2, low, high)

    def split(self, poly: Any) -> tuple[list[Any], Any, Any]:
        """The gradient at the centre, and the range of all but the linear terms."""
        slopes, low, high = [ZERO] * self.dimension, ZERO, ZERO
        for powers, coefficient in poly.terms():
            if sum(powers) == 1:
                slopes[powers.index(1)] = coefficient
                continue
            extreme = self._extreme(powers, coefficient)
            if not any(powers):
                low, high = low + extreme, high + extreme
            elif any(power % 2 for power in powers):
                low, high = low - abs(extreme), high + abs(extreme)
            else:
                low, high = (low, high + extreme) if extreme > 0 else (low + extreme, high)
        return slopes, low, high

    def heights(self, slopes: Sequence[Any]) -> list[Any]:
        return [sum((s * y for s, y in zip(slopes, offset, strict=True)), ZERO) for offset in self.offsets]

    def model(self, poly: Any, error: Any, known: tuple[Any, Any] | None = None) -> Model:
        """Terms past the order go into the error. `known` is a range found another way."""
        if poly.total_degree() > self.order:
            terms = poly.to_dict()
            error += sum(abs(self._extreme(p, terms.pop(p))) for p in list(terms) if sum(p) > self.order)
            poly = self.ring.from_dict(terms)
        slopes, low, high = self.split(poly)
        heights = self.heights(slopes)
        low, high = low + min(heights) - error, high + max(heights) + error
        return Model(poly, error, *((max(low, known[0]), min(high, known[1])) if known else (low, high)))

    def add(self, offset: Any, terms: Iterable[tuple[Any, Model]]) -> Model:
        poly, error, low, high = self.ring.constant(offset), ZERO, offset, offset
        for weight, term in terms:
            ends = sorted([weight * term.low, weight * term.high])
            poly, error = poly + term.poly * weight, error + abs(weight) * term.error
            low, high = low + ends[0], high + ends[1]
        return self.model(poly, error, (low, high))

    def times(self, a: Model, b: Model) -> Model:
        corners = [x * y for x in (a.low, a.high) for y in (b.low, b.high)]
        low = max(min(corners), ZERO) if a is b else min(corners)
        error = a.error * b.size + b.error * (a.size + a.error)
        return self.model(a.poly * b.poly, error, (low, max(corners)))

    def relu(self, z: Model, sign: int) -> Model:
        """`sign` is 1 or -1 if z is known to have that sign on the patch, and 0 if not."""
        if sign > 0:
            return Model(z.poly, z.error, max(z.low, ZERO), max(z.high, ZERO))
        if sign < 0:
            return self.constant(ZERO, ZERO)
        # relu(z) = z / 2 + |z| / 2, and |z| lies in [0, size].
        return self.model(z.poly / 2 + z.size / 4, z.error / 2 + z.size / 4, (ZERO, max(z.high, ZERO)))

    def apply(self, name: str, exponent: Fraction | None, z: Model) -> Model:
        """name(z), by Taylor's theorem about the middle of z's range, with Lagrange's remainder."""
        is_strict = needs_positive(name, exponent)
        if name in ("log", "pow") and (z.low <= 0 if is_strict else z.low < 0):
            if z.high <= 0 if is_strict else z.high < 0:
                raise ValueError(
                    "a divisor, or the argument of a logarithm or a root, is not positive on the domain"
                )
            raise Unresolved
        if name == "exp" and z.size > MAX_EXP_ARGUMENT:
            raise Unresolved
        middle, radius = (z.low + z.high) / 2, (z.high - z.low) / 2
        whole = hull(z.low, z.high)
        # All but sin and cos are monotone, which also serves a root at 0.
        points = [whole] if name in ("sin", "cos") else [to_fraction(z.low), to_fraction(z.high)]
        ends = [end for point in points for end in ends_of(ball(smooth_value(name, exponent, point)))]
        rough = self.constant(min(ends), max(ends))
        if not radius or (name == "pow" and not z.low):
            return rough
        try:
            last = max(map(abs, ends_of(_series(name, exponent, whole, self.order + 2)[-1])))
            coefficients = [ends_of(term) for term in _series(name, exponent, arb(middle), self.order + 1)]
        except Unresolved:
            return rough
        step = Model(z.poly - middle, z.error, -radius, radius)
        result = self.constant(-last, last)
        for low, high in reversed(coefficients):
            product = self.times(result, step)
            result = Model(
                product.poly + (low + high) / 2,
                product.error + (high - low) / 2,
                product.low + low,
                product.high + high,
            )
        known = max(result.low, rough.low), min(result.high, rough.high)
        return Model(result.poly, _shorter(result.error), *known) if result.error < rough.error else rough

    def _extreme(self, powers: Sequence[int], coefficient: Any) -> Any:
        for radius, power in zip(self.radii, powers, strict=True):
            if power:
                coefficient *= radius ** int(power)
        return coefficient


def ends_of(value: Any) -> list[Any]:
    if not value.is_finite():
        raise Unresolved
    return [to_fmpq(end) for end in ball_ends(value)]


def _shorter(error: Any) -> Any:
    return ends_of(arb(error))[1]


def _series(name: str, exponent: Any, x: Any, length: int) -> list[Any]:
    z: Any = arb_series([x, 1], prec=length)
    try:
        if name == "tanh":
            series = 1 - 2 / ((2 * z).exp() + 1)
        else:
            series = (z.log() * ball(exponent)).exp() if name == "pow" else getattr(z, name)()
    except (ValueError, ZeroDivisionError):
        raise Unresolved from None
    return [series[index] for index in range(length)]
