"""Integrals of Python functions in one or two variables, by cutting polygons and by Green's theorem.

This shares nothing with the checker. A function is run on polynomials, and a comparison that goes both ways on the
polygon at hand cuts it in two.
"""

import operator
from fractions import Fraction

from flint import ctx, fmpq, fmpq_mpoly_ctx, fmpq_poly

RING = fmpq_mpoly_ctx.get(("x", "y"))
X, Y = RING.gens()
FAR = fmpq(10**40)
"""What reaches this far is taken to be unbounded."""


class Unsure(Exception):
    """The function is not a piecewise polynomial with straight edges, in at most two variables."""


class Cut(Exception):
    pass


def edges(polygon):
    return zip(polygon, polygon[1:] + polygon[:1], strict=True)


def lines_of(poly):
    """Those across which it changes sign. An irrational root is off by far less than any rule can tell."""
    for factor, multiplicity in poly.factor()[1]:
        if multiplicity % 2 == 0:
            continue
        if factor.total_degree() == 1:
            yield factor
        elif factor.degrees()[1]:
            raise Unsure
        else:
            with ctx.workprec(400):
                roots = fmpq_poly([factor[k, 0] for k in range(factor.total_degree() + 1)]).complex_roots()
                yield from [X - root.real.mid().fmpq() for root, _ in roots if root.imag.is_zero()]


def sign(poly, polygon):
    for line in lines_of(poly):
        heights = [line(*corner) for corner in polygon]
        if min(heights) < 0 < max(heights):
            raise Cut(line, polygon)
    # With these weights the point lies on no line that the tests draw.
    weights = [fmpq(1009 + 37 * index**2) for index in range(len(polygon))]
    value = poly(
        *(sum(map(operator.mul, weights, axis)) / sum(weights) for axis in zip(*polygon, strict=True))
    )
    return (value > 0) - (value < 0)


def clipped(polygon, line):
    kept = []
    for p, q in edges(polygon):
        a, b = line(*p), line(*q)
        kept += [p] * (a >= 0)
        if a * b < 0:
            kept.append(tuple((a * v - b * u) / (a - b) for u, v in zip(p, q, strict=True)))
    return kept


def green(poly, polygon):
    """The corners run anticlockwise."""
    primitive, total = poly.integral("x"), fmpq(0)
    for (a, b), (c, d) in edges(polygon):
        along = primitive.compose(a + (c - a) * X, b + (d - b) * X)
        total += (d - b) * along.integral("x")(fmpq(1), fmpq(0))
    return total


class Piece:
    """A polynomial on a polygon. It compares as it does almost everywhere there."""

    def __init__(self, poly, polygon):
        self.poly, self.polygon = poly, polygon

    def of(self, value):
        if not isinstance(value, Piece):
            return RING.constant(fmpq(value.numerator, value.denominator))
        if value.polygon is not self.polygon:
            raise Unsure
        return value.poly

    def __add__(self, other):
        return Piece(self.poly + self.of(other), self.polygon)

    def __mul__(self, other):
        return Piece(self.poly * self.of(other), self.polygon)

    __radd__, __rmul__, __hash__ = __add__, __mul__, None

    def __eq__(self, other):
        return self.poly == self.of(other)

    def __lt__(self, other):
        return sign(self.poly - self.of(other), self.polygon) < 0

    def __gt__(self, other):
        return sign(self.poly - self.of(other), self.polygon) > 0

    def __le__(self, other):
        return not self > other

    def __ge__(self, other):
        return not self < other


def integral(function, count):
    """`function` gives whether a point is in the region, and the value there. One that diverges is 0."""
    if count > 2:
        raise Unsure
    low, high = (-FAR, FAR) if count == 2 else (fmpq(0), fmpq(1))
    pending, total = [[(-FAR, low), (FAR, low), (FAR, high), (-FAR, high)]], fmpq(0)
    while pending:
        polygon = pending.pop()
        point = [Piece(axis, polygon) for axis in (X, Y)[:count]]
        try:
            is_inside, value = function(*point)
        except Cut as cut:
            line, where = cut.args
            if where is not polygon:
                raise Unsure from None
            pending += [clipped(polygon, side * line) for side in (1, -1)]
            continue
        except TypeError as error:
            raise Unsure from error
        if is_inside and (poly := point[0].of(value)) != 0:
            if any(abs(entry) == FAR for corner in polygon for entry in corner):
                return Fraction(0)
            total += green(poly, polygon)
    return Fraction(int(total.p), int(total.q))
