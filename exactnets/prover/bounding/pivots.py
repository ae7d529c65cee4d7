"""The dual simplex method on a dense tableau, with the bound-flipping ratio test. Compiled by Numba.

Variable v lies in [0, caps[v]]. Row i of the table gives the change of variable basic[i] with each of the
variables in `free`, which sit at an end. The last row is the objective, which is maximised.
On the programs of a search it is 1.6 to 50 times as fast as HiGHS with warm starts.
"""

import numpy as np

from exactnets.checker.doubles import Array
from exactnets.numeric.kernels import compiled

OPTIMAL, BELOW, UNFINISHED = -1, -2, -3
"""The status of `solve`, unless it is the row that shows that there is no solution."""
TOLERANCE = 1e-9


@compiled("contract", "reassoc")
def _ratio_test(
    table: Array, free: Array, at: Array, caps: Array, row: int, need: float, work: Array, order: Array
) -> tuple[int, int, float]:
    """Move the row's variable by `need`, the cheapest columns first.

    Returns the column that enters (-1 if none suffices), how many flip (listed in `order`), and the cost.
    """
    count = 0
    for j in range(len(free)):
        way = -1.0 if at[j] > 0 else 1.0
        rate = way * (table[row, j] if need > 0 else -table[row, j])
        if rate > TOLERANCE and caps[free[j]] > 0:
            # The small term prefers large pivots among ties.
            work[count] = (max(-way * table[-1, j], 0.0) + 1e-11) / rate
            order[count] = j
            count += 1
    left, cost = abs(need), 0.0
    for done in range(count):
        best = done
        for k in range(done + 1, count):
            if work[k] < work[best]:
                best = k
        work[done], work[best] = work[best], work[done]
        order[done], order[best] = order[best], order[done]
        j = order[done]
        room = abs(table[row, j]) * caps[free[j]]
        cost += min(room, left) * work[done]
        if room >= left - TOLERANCE:
            return j, done, cost
        left -= room
    return -1, 0, np.inf


@compiled("contract", "reassoc")
def _move(table: Array, values: Array, at: Array, column: int, to: float) -> None:
    for i in range(len(values)):
        values[i] += table[i, column] * (to - at[column])
    at[column] = to


@compiled("contract", "reassoc")
def solve(
    table: Array, values: Array, basic: Array, free: Array, at: Array, caps: Array, floor: float, most: int
) -> tuple[int, int]:
    """Pivot in place, at most `most` times, until the values are feasible or the objective is below `floor`.

    Returns the status, and how many entries of the table were touched.
    """
    touched = 0
    work, order = np.empty(len(free)), np.empty(len(free), np.int64)
    for j in range(len(free)):
        if at[j] > caps[free[j]]:
            _move(table, values, at, j, caps[free[j]])
    for step in range(most + 1):
        if values[-1] < floor:
            return BELOW, touched
        row, steepest, need = -1, 0.0, 0.0
        for i in range(len(basic)):
            miss = -values[i] if values[i] < 0 else min(caps[basic[i]] - values[i], 0.0)
            if abs(miss) > 10 * TOLERANCE:
                norm, touched = 1.0, touched + len(free)
                for j in range(len(free)):
                    norm += table[i, j] * table[i, j]
                if miss * miss > steepest * norm:
                    row, steepest, need = i, miss * miss / norm, miss
        if row < 0:
            return OPTIMAL, touched
        if step == most:
            break
        column, flips, _ = _ratio_test(table, free, at, caps, row, need, work, order)
        if column < 0:
            return row, touched
        touched += (8 + flips) * len(free)
        end = 0.0 if need > 0 else caps[basic[row]]
        for k in range(flips):
            j = order[k]
            _move(table, values, at, j, caps[free[j]] - at[j])
        pivot = table[row, column]
        _move(table, values, at, column, at[column] + (end - values[row]) / pivot)
        values[row], at[column] = at[column], end
        basic[row], free[column] = free[column], basic[row]
        for j in range(len(free)):
            work[j] = -table[row, j] / pivot
        work[column] = 1 / pivot
        for i in range(len(values)):
            factor = table[i, column]
            if i != row and factor != 0:
                table[i, column], touched = 0, touched + len(free)
                for j in range(len(free)):
                    table[i, j] += factor * work[j]
        for j in range(len(free)):
            table[row, j] = work[j]
    return UNFINISHED, touched


@compiled("contract", "reassoc")
def penalties(table: Array, values: Array, free: Array, at: Array, caps: Array, rows: Array) -> Array:
    """For each row, what the first pivot towards bringing its variable to 0 would cost the objective."""
    work, order, costs = np.empty(len(free)), np.empty(len(free), np.int64), np.empty(len(rows))
    for k in range(len(rows)):
        costs[k] = _ratio_test(table, free, at, caps, rows[k], -values[rows[k]], work, order)[2]
    return costs


def rehearse() -> None:
    table, values, first = np.zeros((2, 1)), np.zeros(2), np.zeros(1, np.int64)
    solve(table, values, first + 1, first, np.zeros(1), np.ones(2), 0.0, 1)
    penalties(table, values, first, np.zeros(1), np.ones(2), first)
