"""Well-known constructions, written as a user would write them. proofs/gallery/ has their lemmas.

The formulas are our own statements of the ideas that they are named after.
"""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import reduce
from typing import Any

from exactnets.constructions.gates import square, tooth
from exactnets.constructions.naming import named
from exactnets.core.expr import Value
from exactnets.core.functions import exact, maximum, minimum, relu
from exactnets.core.numbers import whole
from exactnets.core.recurrence import Recurrence, recurrence, tree
from exactnets.core.sequences import MAX_STEPS, Run, split


def three_square_gate(u: Value, v: Value, steps: Value) -> Any:
    """Yarotsky's product, from 2 u v = (u + v)^2 - u^2 - v^2. On [-1, 1]^2 it errs by at most 4^-steps."""

    @named
    def times(u: Any, v: Any) -> Any:
        return 2 * (square(abs(u + v) / 2, steps) - square(abs(u) / 2, steps) - square(abs(v) / 2, steps))

    return times(exact(u), exact(v))


def shrinking_teeth(t: Value) -> Recurrence:
    """The recurrence behind `parabola`. After m steps its state is (R^m, R^1 + ... + R^m, 4^-m)."""

    def step(R: Any, S: Any, s: Any) -> tuple[Any, Any, Any]:
        R = relu(R / 2) - relu(R - s / 2)
        return R, S + R, s / 4

    return recurrence((t, 0, 1), step)


def parabola(t: Value, steps: Value) -> Any:
    """Schmidt-Hieber's sum of teeth, with weights at most 1. It interpolates t (1 - t) on [0, 1].

    >>> parabola(Fraction(1, 4), 2)
    Fraction(3, 16)
    """
    return shrinking_teeth(t).after(steps)[1]


def mult(x: Value, y: Value, m: Value) -> Any:
    """Schmidt-Hieber's Mult_m. It maps [0, 1]^2 into [0, 1], within 4^(-m-2) of x y."""
    if isinstance(m, int):
        whole(m, "m")

    @named
    def Mult(x: Any, y: Any) -> Any:
        u, v = (x - y + 1) / 2, (x + y) / 2
        return minimum(relu(parabola(u, m + 1) - parabola(v, m + 1) + v - Fraction(1, 4)), 1)

    return Mult(exact(x), exact(y))


def sawtooth(t: Value, k: Value) -> Any:
    """Telgarsky's k-fold tent, which has 2^k linear pieces on [0, 1]."""
    if isinstance(t, Fraction) and type(k) is int and 0 <= k <= MAX_STEPS:
        return reduce(lambda g, _: tooth(g), range(k), t)
    return recurrence(t, lambda g: tooth(g)).after(k)


def _larger(a: Any, b: Any) -> Any:
    """max(a, b) in one layer, by 2 max(a, b) = a + b + |a - b|."""
    return (relu(a + b) - relu(-a - b) + abs(a - b)) / 2


def max_tree(values: Iterable[Value]) -> Any:
    """The maximum of n values in ceil(log2 n) layers. They may be an `en.sequence`."""
    if isinstance(values, Run) and split(values)[0] is not None:
        return tree(_larger, values)
    level = _listed(values)
    while len(level) > 1:
        pairs = zip(level[::2], level[1::2], strict=False)
        winners = [_larger(a, b) for a, b in pairs]
        level = winners + level[2 * len(winners) :]
    return level[0]


def sort(values: Iterable[Value]) -> list[Any]:
    """The values in increasing order, by Batcher's odd-even merges with one ReLU for each comparison.

    >>> [int(value) for value in sort([3, 1, 2])]
    [1, 2, 3]
    """
    wires = _listed(values)
    for i, j in _comparisons(list(range(len(wires)))):
        excess = relu(wires[i] - wires[j])
        wires[i], wires[j] = wires[i] - excess, wires[j] + excess
    return wires


def leading_bit(t: Value, gap: Value) -> Any:
    """0 up to 1/2 - gap and 1 from 1/2 on, for gap > 0."""
    t, gap = exact(t), exact(gap)
    if isinstance(gap, Fraction) and gap <= 0:
        raise ValueError(f"gap is the width of the ramp, so it must be positive; got {gap}")

    @named
    def bit(t: Any) -> Any:
        return (relu(t - Fraction(1, 2) + gap) - relu(t - Fraction(1, 2))) / gap

    return bit(t)


def bits(t: Value, count: int) -> list[Any]:
    """b_1, ..., b_n from t = 0.b_1...b_n + r in binary, for n = count and 0 <= r <= 2^(-n-1).

    >>> [int(bit) for bit in bits(Fraction(5, 8), 3)]
    [1, 0, 1]
    """
    rest, found = exact(t), []
    for _ in range(whole(count, "the number of bits")):
        found.append(leading_bit(rest, Fraction(1, 2 ** (count + 1))))
        rest = 2 * rest - found[-1]
    return found


def kuhn_hat(zs: Iterable[Value]) -> Any:
    """1 at the origin, 0 at the other integer points, and affine on each simplex of Kuhn's triangulation."""
    listed = _listed(zs)
    return relu(1 - relu(maximum(listed)) - relu(-minimum(listed)))


def _listed(values: Iterable[Value]) -> list[Any]:
    listed = [exact(value) for value in values]
    if not listed:
        raise ValueError("the list is empty; give at least one value")
    return listed


def _comparisons(wires: list[int]) -> Iterator[tuple[int, int]]:
    if len(wires) > 1:
        # Splitting at a power of two is as if the wires were padded with infinities up to the next one.
        half = 1 << (len(wires) - 1).bit_length() - 1
        yield from _comparisons(wires[:half])
        yield from _comparisons(wires[half:])
        yield from ((wires[i], wires[j]) for i, j in _merge(range(2 * half)) if j < len(wires))


def _merge(places: range) -> Iterator[tuple[int, int]]:
    if len(places) == 2:
        yield places[0], places[1]
    else:
        yield from _merge(places[::2])
        yield from _merge(places[1::2])
        yield from zip(places[1::2], places[2::2], strict=False)
