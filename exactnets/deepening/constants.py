"""Choosing a student's constants: the boxes, C*, the slabs' direction and tau."""

import math
from collections.abc import Callable
from fractions import Fraction
from operator import mul

import numpy as np
from flint import fmpz

from exactnets.core.powers_of_two import power_of_two_above, power_of_two_below, rough_log2
from exactnets.nets.arrays import Array, ExactArray
from exactnets.nets.blocks import Affine
from exactnets.nets.net import Net
from exactnets.numeric.plain_run import plain_run

Box = list[list[Fraction]]
MARGIN = 2
MAX_HALVINGS = 100_000
_ROWS_TRIED = 256
_SINGLE_ROUNDING = Fraction(1, 2**24)


def hull(points: ExactArray) -> Box:
    return [[Fraction(axis.values[end]) / points.denominator for end in (0, -1)] for axis in points.axes]


def widened(box: Box, teacher: Net) -> Box:
    """Each side grows by at least MARGIN times its length.

    A narrow or constant column grows further, up to the widest, while it sways the teacher no more than
    another does: a pixel that is blank in training may be lit in use.
    """
    lengths = [high - low for low, high in box]
    widest = max(lengths) or max(Fraction(1), *(abs(low) for low, _ in box))
    sways = list(map(Fraction, np.nan_to_num(_sways(teacher)).tolist()))
    greatest: Fraction = max(map(mul, sways, lengths))
    margins = [min(widest, greatest / sway) if sway and greatest else widest for sway in sways]
    ends = [
        (side, power_of_two_below(Fraction(2 * MARGIN * margin)))
        for side, margin in zip(box, margins, strict=True)
    ]
    # Short ends keep the statement readable.
    return [[(low - m) * 16 // m * m / 16, -((-high - m) * 16 // m) * m / 16] for (low, high), m in ends]


def _sways(teacher: Net) -> Array:
    """The largest weight on each input in the first layer. Windows slide, so they count as weighing all alike."""
    if teacher.has_windows:
        return np.ones(teacher.n_inputs)
    weights = teacher.rounded().layers[0].weights
    return np.asarray(abs(weights.spread(weights.floats)).max(0, initial=0))


def knee(teacher: Net, points: ExactArray, c_star: Fraction) -> Fraction:
    """The share of C* that is ample for the teacher near the rows. Any share gives a true student."""
    some = points.take_rows(np.arange(0, len(points), len(points) // _ROWS_TRIED + 1))
    size = np.nan_to_num(abs(plain_run(teacher, float)(some.spread(some.floats)))).max()
    return min(power_of_two_above(16 * Fraction(max(size, 16.0))) / c_star, Fraction(1))


def largest_tau(limit: Fraction, is_small_enough: Callable[[Fraction], bool]) -> Fraction:
    """The largest power of two up to the limit that is small enough."""
    tau, halvings = power_of_two_below(limit), 1
    if is_small_enough(tau):
        return tau
    while not is_small_enough(tau / 2**halvings):
        halvings *= 2
        if halvings > MAX_HALVINGS:
            raise ValueError(
                "no tau meets eps: the domain is a single point or eps is too small; widen on= or eps"
            )
    # Now tau is too large and tau / 2^halvings is not.
    while halvings := halvings // 2:
        tau = tau if is_small_enough(tau / 2**halvings) else tau / 2**halvings
    return tau / 2


def is_floats(teacher: Net, *data: ExactArray) -> bool:
    """Whether doubles hold the teacher and the data, so that they may hold the student's layers."""
    if teacher.has_windows:
        return False  # Its student is exported as blocks, which hold x and tau apart.
    maps = [block for block in teacher.blocks if isinstance(block, Affine)]
    arrays = [array for block in maps for array in (block.bias, *dict(block.terms).values())]
    return teacher.is_rational and all(array.is_floats for array in [*arrays, *data])


def has_float_gate(teacher: Net, c_star: Fraction) -> bool:
    """Whether the gate's biases, b / C* ± 1 for the teacher's last biases b, are doubles."""
    biases = [bias / c_star + side for bias in teacher.layers[-1].bias for side in (-1, 1)]
    return ExactArray([len(biases)], biases).is_floats


def float_tau(tau: Fraction, points: ExactArray) -> Fraction:
    """The largest tau / 2^k for which each bias x ± tau is a double, or else tau.

    It stays wide enough that a row which was rounded to float32 is still on its plateau.
    """
    values, least = points.values.astype(float), points.largest * _SINGLE_ROUNDING
    for halvings in range(64):
        smaller = tau / (1 << halvings)
        if smaller < least or not 2.0**-1000 < smaller < 2.0**1000:
            break
        # A sum is exact if either term, taken away again, leaves the other.
        sums = [(values + shift, shift) for shift in (float(smaller), -float(smaller))]
        if all((total - values == shift).all() and (total - shift == values).all() for total, shift in sums):
            return smaller
    return tau


def root_above(value: Fraction, p: int) -> Fraction:
    """A short number a little above the p-th root."""
    if not value:
        return value
    shift = 24 - rough_log2(value) // p
    scaled = math.ceil(value * Fraction(2) ** (shift * p))
    return (int(fmpz(scaled - 1).root(p)) + 1) / Fraction(2) ** shift
