"""The separation radius (7) and the signed cones (39) of Lin, Wang and Zhou's Lemma 7."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from exactnets.constructions.samples import distinct_samples, over_rows
from exactnets.core.expr import ZERO
from exactnets.core.functions import clamp, exact, relu
from exactnets.core.integers import floor
from exactnets.core.numbers import Point, matrix, rational
from exactnets.core.sequences import Run
from exactnets.core.smooth import sqrt


def separation_radius(X: Any) -> Any:
    """q of eq. (7), half the least Euclidean distance between distinct rows: a Fraction or a SymPy root.

    >>> separation_radius([[0, 0], [3, 4], [9, 9]]), separation_radius([[0, 0], [1, 1]])
    (Fraction(5, 2), sqrt(2)/2)
    """
    import sympy

    radius = sympy.sqrt(sympy.Rational(_squared_radius(list(set(matrix(X, "X"))))))
    return rational(radius) if radius.is_Rational else radius


def signed_cones(
    xs: Any, X: Any, coefficients: Any, *, printed: bool = False, distance: Any = None, radius: Any = None
) -> Any:
    """g_w of eq. (39), for the functional w that weighs the values at the rows of X by `coefficients`.

    sgn is -1 on negative numbers; `printed=True` makes it 0 there, as the paper does. In one variable this is
    piecewise linear, and in more it has square roots. With a function `distance(xs, row)` and a `radius` of your own,
    the points are whatever that function takes, and everything may be a symbol.

    >>> signed_cones([Fraction(1, 2)], [[-1], [1]], [3, -2])
    Fraction(-1, 2)
    """
    if (distance is None) != (radius is None) or (distance is None and isinstance(X, Run)):
        raise TypeError("distance= and radius= go together, and rows that are symbols need both")
    if distance is None:
        X, coefficients = _listed(xs, X, coefficients)
        distance, radius = _euclidean(X)

    def cone(j: Any) -> Any:
        is_negative = clamp(-floor(coefficients[j]), 0, 1)
        return (1 - (1 if printed else 2) * is_negative) * relu(1 - exact(distance(xs, X[j])) / radius)

    return over_rows(X, cone)


def _listed(xs: Sequence[Any], X: Any, coefficients: Any) -> tuple[Sequence[Point], list[Fraction]]:
    if len(set(points := matrix(X, "X"))) < len(points):
        raise ValueError("X repeats a row; keep it once, with the sum of its coefficients")
    weights = distinct_samples(points, coefficients).labels
    if len(xs) != len(points[0]) or weights.shape[1] != 1:
        raise ValueError(
            f"give {len(points[0])} coordinates, as X has columns, and one coefficient for each row"
        )
    return points, [weight for (weight,) in weights]


def _euclidean(points: Sequence[Point]) -> tuple[Callable[[Any, Point], Any], Any]:
    """A distance and a radius. Beyond one variable the radius is the unit, so that one root serves both."""
    if len(points[0]) == 1:
        return lambda xs, row: abs(exact(xs[0]) - row[0]), separation_radius(points)
    squared = _squared_radius(points)
    return lambda xs, row: sqrt(_squared_distance([exact(x) for x in xs], row) / squared), 1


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
