"""From exact numbers to floats, and the constants of the rounding-error bounds."""

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactnets.nets.arrays import ExactArray

Array = NDArray[Any]

UNIT = 2.0**-53
"""The relative error of one rounding."""
FLOOR = 2.0**-400
"""Magnitudes in a bound are raised to this, so that it covers underflow and does not underflow itself."""
CEILING = 2.0**400
"""A bound below this shows that nothing overflowed: one overflow adds at least 2^1023 * FLOOR * UNIT^2."""
SAFETY = 1.01
"""Covers the roundings made in computing a bound, and terms of second order in UNIT."""


def nearest(value: Fraction) -> float:
    """The nearest float, or an infinity."""
    try:
        return value.numerator / value.denominator
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def rounded(values: Iterable[Fraction]) -> Array:
    return np.fromiter(map(nearest, values), float)


def remainders(values: Iterable[Fraction], floats: Array) -> Array:
    """What rounding to `floats` left out, itself rounded; 0 beside an infinity."""

    def remainder(value: Fraction, high: float) -> float:
        if math.isinf(high):
            return 0.0
        (a, b), (c, d) = value.as_integer_ratio(), high.as_integer_ratio()
        return 0.0 if b == d and a == c else (a * d - c * b) / (b * d)

    return np.fromiter(map(remainder, values, floats.tolist()), float)


def low_parts(array: ExactArray) -> Array:
    """The remainders of `array.floats`."""
    if array.is_floats:
        return np.zeros(len(array.values))
    if array.values.dtype == object:
        return remainders(array.values, array.floats)
    _, first, where = np.unique(array.values, return_index=True, return_inverse=True)
    return remainders(array.fractions[first], array.floats[first])[where]


def split_table(rows: Iterable[Iterable[Fraction]], width: int) -> tuple[Array, Array]:
    """A table as a sum of two float arrays, good to about 106 bits."""
    entries = [entry for row in rows for entry in row]
    high = rounded(entries)
    return high.reshape(-1, width), remainders(entries, high).reshape(-1, width)


def magnitudes(values: Array) -> Array:
    return np.maximum(np.abs(values), FLOOR)
