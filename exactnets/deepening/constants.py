"""Choosing a student's constants: the boxes, C*, the slabs' direction and tau."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from operator import mul

import numpy as np
from flint import fmpz

from exactnets.core.powers_of_two import power_of_two_below, rough_log2
from exactnets.nets.net import Net

Box = list[list[Fraction]]
MARGIN = 2
MAX_HALVINGS = 100_000


def hull(points: Sequence[Sequence[Fraction]]) -> Box:
    return [[min(column), max(column)] for column in zip(*points, strict=True)]


def widened(box: Box, teacher: Net) -> Box:
    """Each side grows by at least MARGIN times its length.

    A narrow or constant column grows further, up to the widest, while it sways the teacher no more than
    another does: a pixel that is blank in training may be lit in use.
    """
    lengths = [high - low for low, high in box]
    widest = max(lengths) or max(Fraction(1), *(abs(low) for low, _ in box))
    weights = teacher.rounded().layers[0].weights
    sways = list(map(Fraction, np.nan_to_num(abs(weights.spread(weights.floats)).max(0, initial=0)).tolist()))
    greatest: Fraction = max(map(mul, sways, lengths))
    margins = [min(widest, greatest / sway) if sway and greatest else widest for sway in sways]
    ends = [
        (side, power_of_two_below(Fraction(2 * MARGIN * margin)))
        for side, margin in zip(box, margins, strict=True)
    ]
    # Short ends keep the statement readable.
    return [[(low - m) * 16 // m * m / 16, -((-high - m) * 16 // m) * m / 16] for (low, high), m in ends]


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


def root_above(value: Fraction, p: int) -> Fraction:
    """A short number a little above the p-th root."""
    if not value:
        return value
    shift = 24 - rough_log2(value) // p
    scaled = math.ceil(value * Fraction(2) ** (shift * p))
    return (int(fmpz(scaled - 1).root(p)) + 1) / Fraction(2) ** shift
