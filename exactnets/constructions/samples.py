"""A data set as exact, distinct points with their labels; or as symbols, for a formula about any data."""

from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from exactnets.core.expr import Expr
from exactnets.core.functions import exact
from exactnets.core.recurrence import total
from exactnets.core.sequences import Run, upto
from exactnets.nets.arrays import Array, ExactArray
from exactnets.nets.blocks import Exact
from exactnets.nets.net import Net

_ROWS_AT_ONCE, _VALUES_AT_ONCE = 256, 2**19


class ConflictingLabels(ValueError):
    def __init__(self, first: int, second: int) -> None:
        super().__init__(
            f"X[{first}] and X[{second}] are equal but y[{first}] and y[{second}] differ, so no function "
            "fits both; drop one of these rows or give them one label"
        )
        self.rows = first, second


class Samples(NamedTuple):
    points: ExactArray
    labels: ExactArray
    """One row for each point."""
    rows: Array
    """The row of X where each point first appears."""
    n_repeats: int


def distinct_samples(X: Any, y: Any) -> Samples:
    """X of shape (m, d) and y of shape (m,) or (m, k), with repeated rows merged."""
    if isinstance(X, Run) or isinstance(y, Run):
        raise TypeError(
            "a net needs listed data; for an en.sequence, pass at= and get the value at that point"
        )
    points, labels = ExactArray.of(X, 2, "X"), _labels(y)
    if not points.size:
        raise ValueError("X is empty; it needs at least one row and one column")
    if len(points) != len(labels):
        raise ValueError(f"X has {len(points)} rows but y has {len(labels)}; give one label for each row")
    if not labels.size:
        raise ValueError("y has no columns; give one label for each row")
    everyone, first = np.arange(len(points)), first_equal([axis.ranks for axis in points.axes])
    rows = np.flatnonzero(first == everyone)
    if len(rows) == len(points):
        return Samples(points, labels, rows, 0)
    given = labels.spread(labels.values)
    for row in np.flatnonzero((given != given[first]).any(1))[:1].tolist():
        raise ConflictingLabels(int(first[row]), row)
    return Samples(points.take_rows(rows), labels.take_rows(rows), rows, len(points) - len(rows))


def formula_data(X: Any, y: Any) -> tuple[Any, Any]:
    """The rows and their labels, one each, as a formula indexes them: two sequences, or two lists of numbers."""
    if isinstance(X, Run) != isinstance(y, Run):
        raise TypeError("the rows and the labels must both be listed, or both be an en.sequence")
    if isinstance(X, Run):
        return X, y
    points, labels = distinct_samples(X, y)[:2]
    if labels.shape[1] != 1:
        raise ValueError(f"a formula has one value, but each row has {labels.shape[1]} labels")
    return list(points), [label for (label,) in labels]


def length(items: Any) -> Any:
    return items.length if isinstance(items, Run) else len(items)


def over_rows(X: Any, term: Callable[[Any], Any]) -> Any:
    """The sum of term(i) over the rows' indices."""
    return total(upto(length(X)), term)


def paired(join: Callable[[Any, Any], Any], x: Any, row: Any) -> Any:
    """join(x_k, row_k) for each coordinate k of the row. Either may be listed or a sequence."""
    x, row = ([own] if isinstance(own, Expr) else own for own in (x, row))
    if not isinstance(x, Run) and not isinstance(row, Run) and len(x) != len(row):
        raise ValueError(f"the point has {len(x)} coordinates, but the rows have {len(row)}")
    if isinstance(x, Run) and isinstance(row, Run):
        return upto(row.length).map(lambda k: join(x[k], row[k]))
    return [join(exact(x[k]), exact(row[k])) for k in range(len(x if isinstance(row, Run) else row))]


def first_equal(columns: list[Array]) -> Array:
    """For each row of a table of whole numbers, the first that equals it."""
    table = np.column_stack(columns)
    _, first, which = np.unique(
        table.view(f"V{table[0].nbytes}")[:, 0], return_index=True, return_inverse=True
    )
    return first[which]


def outputs_at(net: Net, points: ExactArray) -> list[list[Fraction]]:
    """The exact outputs of a rational net at each row. Few rows at a time share a short denominator."""
    outputs, some = [], min(_ROWS_AT_ONCE, 1 + _VALUES_AT_ONCE // sum(net.sizes))
    for start in range(0, len(points), some):
        rows = points.take_rows(np.arange(start, min(start + some, len(points))))
        table = np.zeros(rows.size, object)
        table[rows.places], below = rows.integers
        values, below, _ = net.run(Exact(table.reshape(rows.shape).T, below))
        outputs += [[Fraction(value, below) for value in row] for row in values.T]
    return outputs


def _labels(y: Any) -> ExactArray:
    has_rows = isinstance(y, list | tuple) and y and isinstance(y[0], Iterable) and not isinstance(y[0], str)
    labels = ExactArray.of(y, 2 if has_rows or getattr(y, "ndim", 1) > 1 else 1, "y")
    return labels if len(labels.shape) == 2 else labels.reshaped(len(labels), 1)
