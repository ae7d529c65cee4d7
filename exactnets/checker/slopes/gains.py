"""Whether every matrix between two others has a small norm, or no negative entry. All is exact."""

from collections.abc import Callable, Sequence
from math import lcm
from operator import mul
from typing import Any

from ..tensors import root_ends

Matrix = Sequence[Sequence[Any]]
RISING = "rising"
KINDS = (RISING, "1", "2", "inf")


def is_within(low: Matrix, high: Matrix, kind: str, bound: Any, tick: Callable[[], None]) -> bool:
    """For the 2-norm the bound is on the square. It must not be an int, whose quotients would be rounded."""
    if kind == RISING:
        return all(entry >= 0 for row in low for entry in row)
    # In units that make all ends whole, long sums are far quicker.
    unit = lcm(*{int(entry.denominator) for ends in (low, high) for row in ends for entry in row})
    pairs = [
        [
            [int(end.numerator) * (unit // int(end.denominator)) for end in ends]
            for ends in zip(*rows, strict=True)
        ]
        for rows in zip(low, high, strict=True)
    ]
    bound = bound * unit ** (2 if kind == "2" else 1)
    # Each of the norms grows, if at all, when entries give way to numbers that are at least their sizes.
    sizes = [[max(-a, b) for a, b in row] for row in pairs]
    if kind != "2":
        return all(sum(line) <= bound for line in (sizes if kind == "inf" else zip(*sizes, strict=True)))
    if _has_square_within(sizes, bound, tick):
        return True
    # Twice the norm is at most that of low + high, plus the Frobenius norm of high - low.
    bound *= 4
    if spread := sum((b - a) ** 2 for row in pairs for a, b in row):
        room = root_ends(bound, 64)[0] - root_ends(spread, 64)[1]
        bound = type(bound)(*(room * abs(room)).as_integer_ratio())
    return _has_square_within([[a + b for a, b in row] for row in pairs], bound, tick)


def _has_square_within(matrix: Matrix, bound: Any, tick: Callable[[], None]) -> bool:
    """Whether bound I - A A^T is positive semidefinite, by elimination on its upper triangle."""
    if sum(entry * entry for row in matrix for entry in row) <= bound:
        return True
    if bound < 0:
        return False
    lines = matrix if len(matrix) <= len(matrix[0]) else list(zip(*matrix, strict=True))
    rest = []
    for i, line in enumerate(lines):
        tick()
        rest.append([bound * int(j == 0) - sum(map(mul, line, other)) for j, other in enumerate(lines[i:])])
    while rest:
        tick()
        (pivot, *first), *rest = rest
        if pivot < 0 or (pivot == 0 and any(first)):
            return False
        for i, row in enumerate(rest):
            if first[i]:
                row[:] = [a - first[i] / pivot * b for a, b in zip(row, first[i:], strict=True)]
    return True
