"""Ranges of the smooth functions, in integers.

An interval (low, high) holds the real x if low <= unit x <= high. An end may be infinite, and at an infinite argument
a function has its limit. The unit is at least 2^16. A logarithm or a power has its limit at 0 wherever x <= 0.
"""

from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from math import inf, isqrt
from typing import Any

Interval = tuple[Any, Any]
_MAX_EXP, _MAX_ROOT_BITS = 2**13, 100_000


def around(top: int, bottom: int) -> Interval:
    """For a positive denominator."""
    return top // bottom, -(-top // bottom)


def in_units(value: Any, unit: int) -> Interval:
    """For a rational."""
    return around(int(value.numerator) * unit, int(value.denominator))


def scaled(ends: Interval, top: int, bottom: int = 1) -> Interval:
    """Times top / bottom, for a positive denominator."""
    low, high = ends if top > 0 else (-ends[1], -ends[0]) if top else (0, 0)
    return (
        low if abs(low) == inf else low * abs(top) // bottom,
        high if abs(high) == inf else -(-high * abs(top) // bottom),
    )


def added(*terms: Interval) -> Interval:
    return sum(low for low, _ in terms), sum(high for _, high in terms)


def hull(*parts: Interval) -> Interval:
    return min(low for low, _ in parts), max(high for _, high in parts)


def span(name: str, exponent: Any, z: Interval, unit: int) -> Interval:
    """The range over an interval. All but sin and cos are monotone."""
    if name in ("sin", "cos"):
        return _wave(z, name == "cos", unit)
    return hull(*(_value(name, exponent, end, unit) for end in z))


@lru_cache(maxsize=4096)
def _value(name: str, exponent: Any, x: Any, unit: int) -> Interval:
    if name == "pow":
        return _power(x, exponent, unit)
    if name == "log":
        return (-inf, -inf) if x <= 0 else (inf, inf) if x == inf else _log(x, unit)
    if name == "exp":
        return _exp(x, unit)
    if x <= 0:  # Both tanh and arctan are odd.
        return scaled(_value(name, None, -x, unit), -1) if x else (0, 0)
    if name == "tanh":
        return _tanh(x, unit)
    if x <= unit:
        return _atan(x, unit, unit)
    return added(_right_angle(unit), (0, 0) if x == inf else scaled(_atan(unit, x, unit), -1))


def _series(term: int, ratio: Callable[[int], tuple[int, int]]) -> Interval:
    """The sum of t_0, t_1, ..., where t_0 is within 1 of `term`, and t_k / t_(k-1) = ratio(k) is at most 1/2 in size.

    Each rounded term errs by at most 2. So the first that is left out is at most 4, and all of those at most 8.
    """
    total = k = 0
    while abs(term) > 2:
        total, k = total + term, k + 1
        top, bottom = ratio(k)
        term = term * top // bottom
    return total - 2 * k - 8, total + 2 * k + 8


def _exp(x: Any, unit: int) -> Interval:
    """The series at x / 2^j, which is under 1/2 in size, squared j times."""
    if x > _MAX_EXP * unit:
        return _exp(_MAX_EXP * unit, unit)[0], inf
    if x <= -unit.bit_length() * unit:
        return 0, 1
    halvings = max(x.bit_length() - unit.bit_length() + 2, 0)
    low, high = _series(unit, lambda k: (x, k * unit << halvings)) if x else (unit, unit)
    for _ in range(halvings):
        low, high = scaled((low * low, high * high), 1, unit)
    return low, high


def _tanh(x: Any, unit: int) -> Interval:
    """For x > 0 it is (1 - e) / (1 + e) with e = exp(-2x). That falls as e rises, and is above 1 - 2e."""
    if 5 * x >= 2 * (unit.bit_length() + 1) * unit:
        return unit - 1, unit
    return hull(*(around(unit * (unit - e), unit + e) for e in _exp(-2 * x, unit)))


def _log(x: int, unit: int) -> Interval:
    """It is e log 2 + log(a / b) with a / b in (1/2, 2), and log(a / b) = 2 artanh((a - b) / (a + b))."""

    def of_ratio(a: int, b: int) -> Interval:
        n, d = a - b, a + b
        return (
            _series(2 * unit * n // d, lambda k: (n * n * (2 * k - 1), d * d * (2 * k + 1))) if n else (0, 0)
        )

    e = x.bit_length() - unit.bit_length()
    return added(scaled(of_ratio(2, 1), e), of_ratio(x << max(-e, 0), unit << max(e, 0)))


def _power(x: Any, exponent: Fraction, unit: int) -> Interval:
    if not exponent:
        return unit, unit
    if x <= 0 or x == inf:
        return (inf, inf) if (x > 0) == (exponent > 0) else (0, 0)
    count = abs(2 * exponent)
    if count.denominator > 1 or count * (x + unit).bit_length() > _MAX_ROOT_BITS:
        return span("exp", None, scaled(_log(x, unit), *exponent.as_integer_ratio()), unit)
    top, bottom = (part**count.numerator for part in ((x, unit) if exponent > 0 else (unit, x)))
    root = isqrt(top * unit**2 // bottom)
    return root, root + (root**2 * bottom != top * unit**2)


def _atan(n: int, d: int, unit: int) -> Interval:
    """Euler's series for arctan(n / d), where 0 < n <= d."""
    size = n * n + d * d
    return _series(unit * n * d // size, lambda k: (2 * k * n * n, (2 * k + 1) * size))


@lru_cache(maxsize=64)
def _right_angle(unit: int) -> Interval:
    return scaled(_atan(1, 1, unit), 2)


def _wave(z: Interval, turns: int, unit: int) -> Interval:
    """sin(z + turns pi/2) is monotone between its peaks, which are at multiples of pi/2."""
    if inf in map(abs, z):
        return -unit, unit
    right = _right_angle(unit)
    first, last = min(-(-z[0] // angle) for angle in right), max(z[1] // angle for angle in right)
    peaks = [(0, unit, 0, -unit)[(n + turns) % 4] for n in range(first, min(last + 1, first + 4))]
    low, high = hull(*(_sine(end, turns, unit) for end in z), *((peak, peak) for peak in peaks if peak))
    return max(low, -unit), min(high, unit)


@lru_cache(maxsize=4096)
def _sine(x: int, turns: int, unit: int) -> Interval:
    """Take n right angles off x, to leave |r| <= pi/4. No slope is above 1, so their error passes on unmagnified."""
    low, high = _right_angle(unit)
    n = (2 * x + low) // (2 * low)
    r, error, is_cos = x - n * low, abs(n) * (high - low), (n + turns) % 2
    first = unit if is_cos else r
    value = (
        _series(first, lambda k: (-r * r, 2 * k * (2 * k + 1 - 2 * is_cos) * unit**2))
        if r
        else (first, first)
    )
    return scaled(added(value, (-error, error)), 1 if (n + turns) % 4 < 2 else -1)
