"""Tree nets in ball arithmetic. The precision rises until the answer is certain."""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb
from mpmath import libmp

from exactnets.core.balls import ball, midpoint
from exactnets.core.numbers import whole
from exactnets.core.precision import working_precision
from exactnets.numeric.floats import nearest
from exactnets.numeric.inputs import as_points
from exactnets.numeric.precision import _exact, _rounded
from exactnets.smooth.activations import named
from exactnets.smooth.rounding import MAX_BITS, magnitude, precision
from exactnets.smooth.tree import DOMAINS, Level, TreeNet

FLOAT_MARGIN = Fraction(1, 2**48)
"""How far |x|^2 may pass 1 if x is in floats: a vector that was scaled to length 1 seldom has it exactly."""
_BELOW_DOUBLES = -1_100

Unit = tuple[Fraction, int, Fraction]


def units(level: Level) -> dict[Unit, int]:
    """The distinct (w, source, b) of a level, numbered. Neurons that differ only in a share one."""
    distinct = dict.fromkeys((w, source, b) for subtree in level for _, w, source, b in subtree)
    return {unit: index for index, unit in enumerate(distinct)}


class Evaluator:
    """Keeps the weights as balls, and the precision that the last point needed."""

    def __init__(self, net: TreeNet) -> None:
        self.net, self.phi = net, named(net.activation).ball
        self.bits = min(precision(0) + max(magnitude(net.max_weight), 0), MAX_BITS)
        self._levels: list[Any] = []

    def refine(self, point: Sequence[Fraction], is_enough: Callable[[Any], bool]) -> Any:
        while True:
            with working_precision(self.bits):
                value = self._output(point)
                if value.is_finite() and is_enough(value):
                    return value
            if self.bits == MAX_BITS:
                raise ValueError(
                    f"the output is still uncertain at the cap of {MAX_BITS:,} bits of precision; ask for "
                    "fewer digits, or use `enclose` if the output may be exactly 0"
                )
            self.bits, self._levels = min(2 * self.bits, MAX_BITS), []

    def _output(self, point: Sequence[Fraction]) -> Any:
        self._levels = self._levels or [_in_balls(level) for level in self.net.levels]
        values = [ball(x) for x in point]
        for arguments, subtrees in self._levels:
            fired = [self.phi(w * values[source] + b) for w, source, b in arguments]
            values = [sum([a * fired[unit] for a, unit in subtree], arb(0)) for subtree in subtrees]
        return values[0]


def _in_balls(level: Level) -> tuple[list[Any], list[Any]]:
    numbers = units(level)
    return (
        [(ball(w), source, ball(b)) for w, source, b in numbers],
        [[(ball(a), numbers[w, source, b]) for a, w, source, b in subtree] for subtree in level],
    )


def enclose(net: TreeNet, x: Any, bits: int) -> Any:
    precision(whole(bits, "bits"))
    return Evaluator(net).refine(_point(net, x), lambda value: value.rad() <= arb((1, -int(bits))))


def evaluate_mp(net: TreeNet, x: Any, digits: int) -> Any:
    bits = libmp.dps_to_prec(whole(digits, "digits", least=1)) + 16
    precision(bits)
    value = Evaluator(net).refine(_point(net, x), lambda value: value.rel_accuracy_bits() >= bits)
    return _rounded(midpoint(value), digits)


def evaluate(net: TreeNet, X: Any) -> Any:
    floats, exact_rows = as_points(X, net.n_inputs)
    points = [exact_rows.get(index) or tuple(map(Fraction, row)) for index, row in enumerate(floats.tolist())]
    for index, point in enumerate(points):
        _require_inside(net, point, f"X[{index}]", is_float=index not in exact_rows)
    evaluator = Evaluator(net)
    outputs = np.array([_double(evaluator.refine(point, _is_one_double)) for point in points], float)
    if not np.isfinite(outputs).all():
        raise ValueError("an output is too large for a double; use `evaluate_mp`")
    return outputs


def _double(value: Any) -> float:
    return 0.0 if value.abs_upper() < arb((1, _BELOW_DOUBLES + 2)) else nearest(midpoint(value))


def _is_one_double(value: Any) -> bool:
    # An output that is a tie between two doubles by some identity would never be settled otherwise.
    is_tiny = value.rad() < arb((1, _BELOW_DOUBLES))
    return bool(is_tiny) or (value.rad() < abs(value) and _double(value.lower()) == _double(value.upper()))


def _point(net: TreeNet, x: Any) -> list[Fraction]:
    entries = list(x) if isinstance(x, Iterable) and not isinstance(x, str) else [x]
    if len(entries) != net.n_inputs:
        raise ValueError(f"the net takes {net.n_inputs} inputs, got {len(entries)}")
    point = [_exact(entry) for entry in entries]
    _require_inside(net, point, "x", is_float=any(isinstance(entry, float) for entry in entries))
    return point


def _require_inside(net: TreeNet, point: Sequence[Fraction], name: str, *, is_float: bool) -> None:
    if net.domain == "ball":
        is_inside = sum(x * x for x in point if x) <= 1 + FLOAT_MARGIN * is_float
    else:
        is_inside = net.domain == "all" or all((-1 if net.domain == "cube" else 0) <= x <= 1 for x in point)
    if not is_inside:
        raise ValueError(
            f"{name} lies outside {DOMAINS[net.domain]}, where this net approximates nothing; "
            "scale the inputs into it"
        )
