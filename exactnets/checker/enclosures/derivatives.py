"""Ranges of Taylor coefficients: f^(k)(z) / k! for all z in an interval, and for a logarithm or a power all z > 0."""

from fractions import Fraction
from math import factorial, inf
from typing import Any

from .values import Interval, added, around, hull, scaled, span


def coefficients(name: str, exponent: Any, z: Interval, count: int, unit: int) -> list[Interval]:
    """Those with k < count, for a positive count."""
    found = [span(name, exponent, z, unit)]
    match name:
        case "exp":
            found += [scaled(found[0], 1, factorial(k)) for k in range(1, count)]
        case "sin" | "cos":
            slope = scaled(span("cos" if name == "sin" else "sin", None, z, unit), 1 if name == "sin" else -1)
            found += [
                scaled(slope if k % 2 else found[0], (-1) ** (k // 2), factorial(k)) for k in range(1, count)
            ]
        case "log":
            found += [scaled(span("pow", Fraction(-k), z, unit), -((-1) ** k), k) for k in range(1, count)]
        case "pow":
            binomial = Fraction(1)
            for k in range(1, count):
                binomial *= (exponent - k + 1) / k
                found.append(scaled(span("pow", exponent - k, z, unit), *binomial.as_integer_ratio()))
        case "tanh":
            # Compare coefficients in tanh' = 1 - tanh^2.
            for k in range(count - 1):
                pairs = [scaled(_times(found[i], found[k - i]), 2) for i in range((k + 1) // 2)]
                pairs += [] if k % 2 else [_square(found[k // 2])]
                found.append(scaled(added(*pairs, (0, 0) if k else (-(unit**2),) * 2), -1, (k + 1) * unit))
        case "atan":
            # Coefficient k is (-1)^(k-1) Im (z - i)^-k / k, and |z - i| >= 1.
            u, v = real, imaginary = _inverse(z, unit)
            for k in range(1, count):
                found.append(scaled((max(imaginary[0], -unit), min(imaginary[1], unit)), -((-1) ** k), k))
                real, imaginary = (
                    scaled(added(_times(real, u), scaled(_times(imaginary, v), -1)), 1, unit),
                    scaled(added(_times(real, v), _times(imaginary, u)), 1, unit),
                )
    return found


def _times(a: Interval, b: Interval) -> Interval:
    """In the square of the unit."""
    corners = a[0] * b[0], a[0] * b[1], a[1] * b[0], a[1] * b[1]
    return min(corners), max(corners)


def _square(a: Interval) -> Interval:
    low, high = _times(a, a)
    return max(low, 0), high


def _inverse(z: Interval, unit: int) -> tuple[Interval, Interval]:
    """The parts of 1 / (z - i) = (z + i) / (z^2 + 1). Both tend to 0, and are monotone but for turns at -1, 0 and 1."""
    points = [*z, *(x for x in (-unit, 0, unit) if z[0] < x < z[1])]

    def part(is_real: bool, x: Any) -> Interval:
        return (0, 0) if abs(x) == inf else around((x if is_real else unit) * unit**2, x * x + unit**2)

    return hull(*(part(True, x) for x in points)), hull(*(part(False, x) for x in points))
