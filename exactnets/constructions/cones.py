"""The separation radius (7) and the signed cones (39) of Lin, Wang and Zhou's Lemma 7."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from exactnets.constructions.samples import distinct_samples
from exactnets.core.expr import ZERO
from exactnets.core.functions import exact, relu
from exactnets.core.numbers import Point, matrix, rational
from exactnets.core.smooth import sqrt


def separation_radius(X: Any) -> Any:
    """q of eq. (7), half the least Euclidean distance between distinct rows: a Fraction or a SymPy root.

    >>> separation_radius([[0, 0], [3, 4], [9, 9]]), separation_radius([[0, 0], [1, 1]])
    (Fraction(5, 2), sqrt(2)/2)
    """
    import sympy

    radius = sympy.sqrt(sympy.Rational(_squared_radius(list(set(matrix(X, "X"))))))
    return rational(radius) if radius.is_Rational else radius


def signed_cones(xs: Sequence[Any], X: Any, coefficients: Any, *, printed: bool = False) -> Any:
    """g_w of eq. (39), for the functional w that weighs the values at the rows of X by `coefficients`.

    sgn is -1 on negative numbers; `printed=True` makes it 0 there, as the paper does. In one variable this is
    piecewise linear, and in more it has square roots.

    >>> signed_cones([Fraction(1, 2)], [[-1], [1]], [3, -2])
    Fraction(-1, 2)
    """
    if len(set(points := matrix(X, "X"))) < len(points):
        raise ValueError("X repeats a row; keep it once, with the sum of its coefficients")
    weights = distinct_samples(points, coefficients).labels
    if len(xs) != len(points[0]) or weights.shape[1] != 1:
        raise ValueError(
            f"give {len(points[0])} coordinates, as X has columns, and one coefficient for each row"
        )
    if len(xs) == 1:
        radius = separation_radius(points)
        distances = [abs(exact(xs[0]) - centre) / radius for (centre,) in points]
    else:
        squared = _squared_radius(points)
        distances = [sqrt(_squared_distance([exact(x) for x in xs], point) / squared) for point in points]
    signs = [1 if weight >= 0 else 0 if printed else -1 for (weight,) in weights]
    return sum(sign * relu(1 - distance) for sign, distance in zip(signs, distances, strict=True))


def _squared_radius(points: Sequence[Point]) -> Fraction:
    """Floats shortlist the pairs, and exact arithmetic decides."""
    import numpy as np
    from scipy.spatial import cKDTree

    if len(points) < 2:
        raise ValueError("a separation radius needs at least two distinct rows")
    shifted = [[a - b for a, b in zip(point, points[0], strict=True)] for point in points]
    scale = max(abs(value) for point in shifted for value in point)
    tree = cKDTree(np.array([[float(value / scale) for value in point] for point in shifted]))
    # The coordinates lie in [-1, 1], so this is far more than rounding can add to a distance.
    slack = (tree.m + 1) ** 2 * 2.0**-48
    pairs = tree.query_pairs(tree.query(tree.data, k=[2])[0].min() + slack)
    return Fraction(min(_squared_distance(points[i], points[j]) for i, j in pairs), 4)


def _squared_distance(first: Sequence[Any], second: Sequence[Any]) -> Any:
    return sum(((a - b) ** 2 for a, b in zip(first, second, strict=True)), ZERO)
