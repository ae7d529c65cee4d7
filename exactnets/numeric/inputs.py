"""Reading the array of points that a net is evaluated at."""

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np

from exactnets.core.numbers import vector
from exactnets.nets.arrays import unframed
from exactnets.numeric.floats import Array, rounded

LARGEST_WHOLE = 2**53


def as_points(
    X: Any, n_inputs: int, may_round: Callable[[Array], Array] | None = None
) -> tuple[Array, dict[int, tuple[Fraction, ...]]]:
    """An (n, d) float64 array, and the exact rows that it cannot hold, which are zeros in it.

    Of a table's cells, `may_round` is shown the nearest floats, and says for each row whether they will do.
    """
    array = _as_table(X, n_inputs)
    if array.dtype.kind == "f":
        if not np.isfinite(array).all():
            row, column = np.argwhere(~np.isfinite(array))[0]
            raise ValueError(f"X[{row}, {column}] is {array[row, column]}; remove or replace it")
        if array.dtype.itemsize <= 8:
            return np.require(array, np.float64, ["C", "A", "W"]), {}
    if array.dtype.kind in "biu":
        points = array.astype(np.float64, order="C")
        suspects = np.flatnonzero((np.abs(points) >= LARGEST_WHOLE).any(axis=1)).tolist()
    elif array.dtype.kind in "fOU":
        points, suspects = np.zeros(array.shape), list(range(len(array)))
        if may_round:
            with suppress(OverflowError), np.errstate(all="ignore"):
                points = array.astype(float, order="C")
                suspects = np.flatnonzero(~(may_round(points) & np.isfinite(points).all(1))).tolist()
    else:
        raise TypeError(f"X must hold real numbers, but its dtype is {array.dtype}; convert it")
    exact_rows = {}
    for index in suspects:
        row = vector(array[index], f"X[{index}]")
        points[index] = rounded(row)
        if row != tuple(points[index].tolist()):
            points[index], exact_rows[index] = 0.0, row
    return points, exact_rows


def _as_table(X: Any, n_inputs: int) -> Array:
    if np.ma.is_masked(X):
        raise ValueError("X has masked entries; fill them or drop their rows")
    try:
        array = np.asarray(X.toarray() if hasattr(X, "toarray") else unframed(X))
    except ValueError:
        raise ValueError(f"the rows of X differ in length; each needs {n_inputs} numbers") from None
    # Among floats NumPy rounds a large int, and among text it prints a float as a decimal.
    if isinstance(X, list | tuple) and (
        array.dtype.kind == "U" or (array.dtype.kind == "f" and (np.abs(array) >= LARGEST_WHOLE).any())
    ):
        array = np.array(X, object)
    if array.ndim == 1 and (n_inputs == 1 or not array.size):
        return array.reshape(-1, n_inputs)
    if array.ndim != 2 or array.shape[1] != n_inputs:
        cure = "for one point pass [x]" if array.shape == (n_inputs,) else "reshape or transpose it"
        raise ValueError(
            f"X must have shape (n, {n_inputs}), one row for each point, not {array.shape}; {cure}"
        )
    return array
