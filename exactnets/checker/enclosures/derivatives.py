"""The Taylor coefficients f^(k)(z) / k!, exactly and as ranges. For a logarithm or a power they hold where z > 0."""

from collections.abc import Callable
from fractions import Fraction
from math import factorial, inf
from typing import Any

from ..data import require
from ..logic import Atoms, Poly, combine, multiply, negative, subtract
from .values import Interval, added, around, hull, scaled, span

_MAX_BITS = 50_000


def exact_coefficients(atoms: Atoms, name: str, exponent: Any, z: Poly, count: int) -> list[Poly]:
    """Those with k < count, as polynomials in atoms. Coefficient k is coefficient k - 1 of f', over k."""
    found = [atoms.smooth(name, z, exponent)] if count else []
    real, imaginary = atoms.one, Poly()
    for k in range(1, count):
        match name:
            case "exp":
                slope = found[-1]
            case "sin" | "cos" if k == 1:
                slope = atoms.smooth("cos", z) if name == "sin" else negative(atoms.smooth("sin", z))
            case "sin" | "cos":
                slope = combine([(atoms.number(-1, k - 1), found[-2])])
            case "tanh":  # tanh' = 1 - tanh^2
                squares = [(-1, multiply(a, b)) for a, b in zip(found, reversed(found), strict=True)]
                slope = combine([(k == 1, atoms.one), *squares])
            case "log":  # z log'(z) = 1
                slope = multiply(atoms.reciprocal(z), combine([(k == 1, atoms.one), (1 - k, found[-1])]))
            case "pow":  # z f'(z) = exponent f(z)
                slope = multiply(atoms.reciprocal(z), multiply(atoms.constant(exponent - k + 1), found[-1]))
            case _:  # atan' = Im 1 / (z - i), whose coefficient k - 1 is -Im w^k for w = -(z + i) / (z^2 + 1)
                scale = negative(atoms.reciprocal(combine([(1, multiply(z, z)), (1, atoms.one)])))
                turned = (
                    subtract(multiply(real, z), imaginary),
                    combine([(1, multiply(imaginary, z)), (1, real)]),
                )
                real, imaginary = (multiply(scale, part) for part in turned)
                slope = negative(imaginary)
        found.append(combine([(atoms.number(1, k), slope)]))
    return found


def coefficients(
    name: str, exponent: Any, z: Interval, count: int, unit: int, tick: Callable[[], None] = lambda: None
) -> list[Interval]:
    """The ranges over an interval of those with k < count, for a positive count."""
    numbers = [*(end for end in z if abs(end) != inf), *(exponent or 0).as_integer_ratio()]
    require(
        all(number.bit_length() <= _MAX_BITS for number in numbers),
        f"an end or an exponent is past the limit of {_MAX_BITS:,} bits",
    )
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
            for k in range(1, count):
                tick()
                found.append(scaled(span("pow", Fraction(-k), z, unit), -((-1) ** k), k))
        case "pow":
            binomial = Fraction(1)
            for k in range(1, count):
                tick()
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
