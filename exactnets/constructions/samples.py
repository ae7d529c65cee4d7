"""A data set as exact, distinct points with their labels."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from exactnets.core.numbers import Point, matrix, vector


class ConflictingLabels(ValueError):
    def __init__(self, first: int, second: int) -> None:
        super().__init__(
            f"X[{first}] and X[{second}] are equal but y[{first}] and y[{second}] differ, so no function "
            "fits both; drop one of these rows or give them one label"
        )
        self.rows = first, second


class Samples(NamedTuple):
    points: tuple[Point, ...]
    labels: tuple[Point, ...]
    rows: tuple[int, ...]
    """The row of X where each point first appears."""
    n_repeats: int


def distinct_samples(X: Any, y: Any) -> Samples:
    """X of shape (m, d) and y of shape (m,) or (m, k), with repeated rows merged."""
    points, labels = matrix(X, "X"), _labels(y)
    if not points or not points[0]:
        raise ValueError("X is empty; it needs at least one row and one column")
    if len(points) != len(labels):
        raise ValueError(f"X has {len(points)} rows but y has {len(labels)}; give one label for each row")
    if not labels[0]:
        raise ValueError("y has no columns; give one label for each row")
    first_row: dict[object, int] = {}
    for row, point in enumerate(points):
        first = first_row.setdefault(tuple([value.as_integer_ratio() for value in point]), row)
        if labels[first] != labels[row]:
            raise ConflictingLabels(first, row)
    rows = tuple(first_row.values())
    return Samples(
        tuple(points[row] for row in rows), tuple(labels[row] for row in rows), rows, len(points) - len(rows)
    )


def _labels(y: Any) -> tuple[Point, ...]:
    has_rows = isinstance(y, list | tuple) and y and isinstance(y[0], Iterable) and not isinstance(y[0], str)
    if has_rows or getattr(y, "ndim", 1) > 1:
        return matrix(y, "y")
    return tuple((label,) for label in vector(y, "y"))
