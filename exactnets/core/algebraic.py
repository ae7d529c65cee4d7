"""Real algebraic numbers, as polynomials in one isolated root. They add, multiply and compare exactly."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from fractions import Fraction
from numbers import Rational
from typing import Any

from flint import fmpq, fmpq_mat, fmpq_poly

from exactnets.core.numbers import rational
from exactnets.core.precision import working_precision
from exactnets.core.reals import Real
from exactnets.runtime.tasks import stoppable

HIGH_DEGREE = 48
"""Above this, FLINT may take seconds over one polynomial."""


def to_fraction(value: Any) -> Fraction:
    return Fraction(int(value.numerator), int(value.denominator))


def to_fmpq(value: Any) -> fmpq:
    return fmpq(int(value.numerator), int(value.denominator))


def ball_ends(ball: Any) -> tuple[Fraction, Fraction]:
    """The exact ends of a finite Arb ball."""
    middle, radius = (int(m) * Fraction(2) ** int(e) for m, e in (ball.mid().man_exp(), ball.rad().man_exp()))
    return middle - radius, middle + radius


class MixedFields(ArithmeticError):
    """Arithmetic needs numbers that are polynomials in the same root."""


class Root:
    """The only root of an irreducible polynomial, of degree 2 or more, in an interval that shrinks on demand."""

    def __init__(self, poly: fmpq_poly, index: int, low: Fraction, high: Fraction) -> None:
        self.poly, self.index, self.low, self.high = poly, index, to_fmpq(low), to_fmpq(high)

    def refine(self) -> None:
        rising = self.poly(self.high) > 0
        for _ in range(16):
            middle = (self.low + self.high) / 2
            if (self.poly(middle) > 0) == rising:
                self.high = middle
            else:
                self.low = middle


class Algebraic:
    """An irrational number poly(root). A result that is rational comes back as a Fraction."""

    def __init__(self, root: Root, poly: fmpq_poly) -> None:
        self.root, self.poly = root, poly

    def _lift(self, other: Any) -> fmpq_poly:
        if not isinstance(other, Algebraic):
            return fmpq_poly([to_fmpq(other)])
        if other.root is not self.root:
            raise MixedFields
        return other.poly

    def _reduce(self, poly: fmpq_poly) -> Any:
        poly %= self.root.poly
        return Algebraic(self.root, poly) if poly.degree() > 0 else to_fraction(poly[0])

    def __add__(self, other: Any) -> Any:
        return other + self if isinstance(other, Real) else self._reduce(self.poly + self._lift(other))

    def __mul__(self, other: Any) -> Any:
        return other * self if isinstance(other, Real) else self._reduce(self.poly * self._lift(other))

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Algebraic:
        return Algebraic(self.root, -self.poly)

    def __abs__(self) -> Algebraic:
        return self if self > 0 else -self

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __rtruediv__(self, other: Any) -> Any:
        return self._reduce(self.poly.xgcd(self.root.poly)[1]) * other

    def __truediv__(self, other: Any) -> Any:
        return self * (Fraction(1) / other)

    def interval(self) -> tuple[Fraction, Fraction]:
        """The present enclosure, by Horner's rule."""
        low = high = fmpq(0)
        for coefficient in reversed(self.poly.coeffs()):
            products = [end * x for end in (low, high) for x in (self.root.low, self.root.high)]
            low, high = min(products) + coefficient, max(products) + coefficient
        return to_fraction(low), to_fraction(high)

    def enclose(self, width: Fraction) -> tuple[Fraction, Fraction]:
        while (ends := self.interval())[1] - ends[0] > width:
            self.root.refine()
        return ends

    def __floor__(self) -> int:
        above = self.enclose(Fraction(1))[1] // 1
        return above if self > Fraction(above) else above - 1

    def minimal(self) -> Algebraic:
        """The same number as a root of its own minimal polynomial."""
        if self.poly == fmpq_poly([0, 1]):
            return self
        size = self.root.poly.degree()
        columns = [self.poly * fmpq_poly([0] * k + [1]) % self.root.poly for k in range(size)]
        candidates = real_roots(fmpq_mat([[column[k] for k in range(size)] for column in columns]).minpoly())
        while len(candidates) > 1:
            self.root.refine()
            candidates = [candidate for candidate in candidates if not _apart(candidate, self)]
            for candidate in candidates:
                candidate.root.refine()
        found: Algebraic = candidates[0]
        return found

    def _compare(self, other: Any) -> int:
        if isinstance(other, Real):
            return -other.clear_of(self)[1]
        if isinstance(other, Algebraic) and other.root is not self.root and not _apart(self, other):
            a, b = self.minimal().root, other.minimal().root
            if a.poly == b.poly and a.index == b.index:
                return 0
        elif isinstance(other, Algebraic) and other.root is self.root and other.poly == self.poly:
            return 0
        while not (side := _apart(self, other)):
            self.root.refine()
            if isinstance(other, Algebraic):
                other.root.refine()
        return side

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Algebraic | Real) and self._compare(other) == 0

    def __lt__(self, other: Any) -> bool:
        return self._compare(other) < 0

    def __le__(self, other: Any) -> bool:
        return self._compare(other) <= 0

    def __gt__(self, other: Any) -> bool:
        return self._compare(other) > 0

    def __ge__(self, other: Any) -> bool:
        return self._compare(other) >= 0

    def __repr__(self) -> str:
        return str(public(self))


def _apart(a: Algebraic, b: Any) -> int:
    (a_low, a_high), (b_low, b_high) = a.interval(), b.interval() if isinstance(b, Algebraic) else (b, b)
    return 1 if a_low > b_high else -1 if a_high < b_low else 0


def real_roots(poly: fmpq_poly) -> list[Any]:
    """The distinct real roots in increasing order, each a Fraction or an Algebraic."""
    if poly.degree() < 1:
        return []
    is_long = poly.degree() > HIGH_DEGREE or poly.degree() * poly.numer().height_bits() > 50_000
    with working_precision(53):
        factors = stoppable(_isolated, poly.coeffs(), is_long=is_long)
    roots: list[Any] = []
    for coefficients, ends in factors:
        monic = fmpq_poly(coefficients)
        roots += [-to_fraction(monic[0])] if monic.degree() == 1 else []
        roots += [Algebraic(Root(monic, index, *pair), fmpq_poly([0, 1])) for index, pair in enumerate(ends)]
    return sorted(roots)


def _isolated(coefficients: list[Any]) -> list[tuple[list[Any], list[Any]]]:
    """Each monic irreducible factor, with an interval around each of its irrational real roots."""
    found = []
    for factor, _ in fmpq_poly(coefficients).factor()[1]:
        monic = factor / factor[factor.degree()]
        # Arb isolates the roots, and gives a real one an imaginary part of exactly zero.
        isolated: Any = monic.numer().complex_roots() if monic.degree() > 1 else []
        found.append(
            (monic.coeffs(), sorted(ball_ends(root.real) for root, _ in isolated if root.imag.is_zero()))
        )
    return found


def between(low: Any, high: Any) -> Fraction:
    """A rational strictly between two numbers, with a short denominator."""
    while True:
        a = low.interval()[1] if isinstance(low, Algebraic) else low
        b = high.interval()[0] if isinstance(high, Algebraic) else high
        if a < b:
            scale = 1 << int(1 / Fraction(b - a)).bit_length()
            return Fraction(a * scale // 1 + 1, scale)
        for end in (low, high):
            if isinstance(end, Algebraic):
                end.root.refine()


def public(value: Any) -> Any:
    """What users see: a Fraction as it is, an irrational as a SymPy algebraic number."""
    if not isinstance(value, Algebraic):
        return value
    import sympy

    root = value.minimal().root
    poly = sympy.Poly([int(c) for c in reversed(root.poly.numer().coeffs())], sympy.Dummy("x"))
    return sympy.rootof(poly, root.index)


def _is_irrational(value: Any) -> bool:
    return getattr(value, "is_Rational", True) is False


def approximate(value: Any) -> Any:
    """A `public` irrational as a Fraction good to 40 digits, for showing. Any other number stays."""
    if _is_irrational(value):
        return Fraction(str(value.evalf(40)))
    return rational(value) if isinstance(value, Rational) else value


def common_field(values: Iterable[Any]) -> Callable[[Any], Any]:
    """The inverse of `public` on these numbers, as polynomials in one root, so that they can be combined."""
    irrationals = list(dict.fromkeys(v for v in values if _is_irrational(v) and not v.is_Float))
    if not irrationals:
        return rational
    import sympy

    for value in irrationals:
        if not (value.is_number and value.is_real and value.is_algebraic is not False):
            raise TypeError(f"expected a rational or a real algebraic number, got {value!r:.60}")
    poly, weights, forms = sympy.primitive_element(irrationals, sympy.Dummy(), ex=True, polys=True)
    generator = sum(weight * value for weight, value in zip(weights, irrationals, strict=True))
    roots = real_roots(fmpq_poly([to_fmpq(c) for c in reversed(poly.all_coeffs())]))
    root = next(r for r in roots if len(roots) == 1 or poly.same_root(sympy.sympify(public(r)), generator))
    found = {
        value: poly_at(fmpq_poly([to_fmpq(c) for c in reversed(form)]), root)
        for value, form in zip(irrationals, forms, strict=True)
    }
    return lambda value: found[value] if value in found else rational(value)


def poly_at(poly: fmpq_poly, s: Any) -> Any:
    """By Horner's rule, at a Fraction, an Algebraic or an expression."""
    value: Any = Fraction(0)
    for coefficient in reversed(poly.coeffs()):
        value = value * s + to_fraction(coefficient)
    return value
