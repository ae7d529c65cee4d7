"""Whether points keep a distance from each other in the sup norm, in about m log m steps."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import combinations

_REACH = 2**20
_FEW = 8


def are_apart(
    points: Sequence[Sequence[Fraction | float]], distance: Fraction, tick: Callable[[], None]
) -> bool:
    """Whether any two points differ by at least `distance` > 0 in some coordinate."""
    # On this grid, coordinates closer than the distance are at most _REACH apart.
    up, down = _REACH * distance.denominator, distance.numerator

    def place(p: int, q: int) -> int:
        return p * up // (q * down)

    axes = []
    for column in zip(*points, strict=True):
        tick()
        axes.append([place(*x.as_integer_ratio()) if x else 0 for x in column])
    axes.sort(key=lambda axis: min(axis) - max(axis))
    order = range(len(axes))
    groups = [(list(range(len(points))), 0)]
    while groups:
        tick()
        group, first = groups.pop()
        for turn in order if len(group) > _FEW else ():
            axis = axes[(first + turn) % len(axes)]
            values = sorted([axis[index] for index in group])
            pivot = min(values[len(values) // 2] - _REACH // 2, values[-1] - _REACH - 1)
            pivot = max(pivot, values[0])
            # A point missing from the first side and one missing from the second are too far to matter.
            sides = [i for i in group if axis[i] <= pivot + _REACH], [i for i in group if axis[i] > pivot]
            if sum(len(side) ** 2 for side in sides) < 0.95 * len(group) ** 2:
                groups += [(side, first + turn + 1) for side in sides]
                break
        else:
            for i, j in combinations(group, 2):
                if j == group[-1]:
                    tick()
                if all(abs(axis[i] - axis[j]) <= _REACH for axis in axes) and all(
                    abs(Fraction(a) - Fraction(b)) < distance
                    for a, b in zip(points[i], points[j], strict=True)
                ):
                    return False
    return True
