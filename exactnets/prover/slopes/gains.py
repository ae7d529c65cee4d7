"""The gain of a Jacobian: its norm, or for monotonicity how far its least entry is below 0."""

from collections.abc import Sequence
from fractions import Fraction
from operator import mul
from typing import Any

import numpy as np
from flint import fmpq_mat, fmpq_poly

from exactnets.checker.doubles import Array
from exactnets.checker.slopes import RISING
from exactnets.core.algebraic import HIGH_DEGREE, Algebraic, real_roots, to_fmpq
from exactnets.runtime.tasks import stoppable

Matrix = Sequence[Sequence[Fraction]]


def exact_gain(matrix: Matrix, kind: str) -> Any:
    """An operator norm, squared for the Euclidean one."""
    if kind != "2":
        lines = matrix if kind == "inf" else zip(*matrix, strict=True)
        return max((sum(map(abs, line), Fraction(0)) for line in lines), default=Fraction(0))
    if len(matrix) == 1 or len(matrix[0]) < 2:
        return sum((entry * entry for row in matrix for entry in row), Fraction(0))
    return real_roots(fmpq_poly(stoppable(_gram_polynomial, matrix, is_long=len(matrix) > HIGH_DEGREE)))[-1]


def exact_direction(matrix: Matrix, kind: str) -> tuple[Fraction, list[Fraction]]:
    """The exact gain along a steepest step, and that step. For the Euclidean norm it may be a hair less steep."""
    columns = list(zip(*matrix, strict=True))
    if kind == "1":
        best = max(range(len(columns)), key=lambda i: sum(map(abs, columns[i])))
        return exact_gain(matrix, kind), [Fraction(i == best) for i in range(len(columns))]
    if kind == "inf":
        row = max(matrix, key=lambda row: sum(map(abs, row)))
        return exact_gain(matrix, kind), [Fraction((entry > 0) - (entry < 0)) for entry in row]

    def along(u: list[Fraction]) -> tuple[Fraction, list[Fraction]]:
        v = [sum(map(mul, column, u), Fraction(0)) for column in columns]
        rise = sum(sum(map(mul, row, v)) ** 2 for row in matrix)
        return Fraction(rise, sum(x * x for x in v)), v

    scale = max(abs(entry) for row in matrix for entry in row)
    u = steepest(np.array([[[entry / scale for entry in row] for row in matrix]], float), kind)[1][0]
    near = list(map(Fraction, u / abs(u).max()))
    return max(along(near), along([x.limit_denominator() for x in near]))


def around(gain: Any) -> tuple[Fraction, Fraction]:
    """Rationals on either side of an exact gain, which agree in 15 digits."""
    width = Fraction(1, 2**64)
    while isinstance(gain, Algebraic):
        low, high = gain.enclose(width)
        if (high - low) * 10**16 <= low:
            return low, high
        width *= width
    return gain, gain


def _gram_polynomial(matrix: Matrix) -> list[Any]:
    exact = fmpq_mat([[to_fmpq(entry) for entry in row] for row in matrix])
    return list((exact * exact.transpose()).charpoly().coeffs())


def steepest(matrices: Array, kind: str) -> tuple[Array, Array, Array]:
    """For each matrix J, its gain u J v, with the vectors u and v."""
    count, rows, columns = matrices.shape
    index = np.arange(count)
    if kind == "2":
        u = (
            np.linalg.eigh(matrices @ matrices.swapaxes(1, 2))[1][:, :, -1]
            if rows > 1
            else np.ones((count, 1))
        )
        v = (u[:, None] @ matrices)[:, 0]
        v /= np.linalg.norm(v, axis=1, keepdims=True) + 1e-300
    elif kind == "inf":
        row = abs(matrices).sum(2).argmax(1)
        u, v = np.eye(rows)[row], np.sign(matrices[index, row])
    else:
        column = (-matrices.min(1) if kind == RISING else abs(matrices).sum(1)).argmax(1)
        own, v = matrices[index, :, column], 1.0 * (column[:, None] == np.arange(columns))
        u = -np.eye(rows)[own.argmin(1)] if kind == RISING else np.sign(own)
    return ((u[:, None] @ matrices)[:, 0] * v).sum(1), u, v


def largest_gain(low: Array, high: Array, kind: str) -> Array:
    """What `is_within` of the checker needs for a bound, and a little more."""
    if kind == RISING:
        return steepest(low, kind)[0]
    gains = steepest(np.maximum(-low, high), kind)[0]
    if kind == "2":
        spread = np.linalg.norm(high - low, axis=(1, 2)) / 2
        gains = np.minimum(gains, steepest((low + high) / 2, kind)[0] + spread)
    return gains * (1 + 1e-11)
