"""The layers of the three students of Lin, Wang and Zhou's Theorem 6. `en.deepen` chooses their constants."""

from collections.abc import Sequence
from fractions import Fraction
from operator import mul
from typing import Any

from exactnets.constructions.gates import gate
from exactnets.constructions.samples import Samples, distinct_samples
from exactnets.core.expr import ONE, ZERO, Value, Variable
from exactnets.core.numbers import Point, Rational, rational
from exactnets.nets.arrays import ExactArray
from exactnets.nets.blocks import Bumps
from exactnets.nets.net import Net


def gated(g: Value, cover: Value, c_star: Fraction, steps: Value) -> Any:
    """The second term of eq. (27): g where the bumps sum to 0, and 0 where they sum to 1."""
    return c_star * gate(g / c_star, 1 - cover, steps)


def product_student(teacher: Net, X: Any, y: Any, *, tau: Rational, c_star: Rational, steps: int = 0) -> Net:
    """Eq. (27) with the constants as given: nothing is checked of their sizes."""
    if rational(c_star) <= 0:
        raise ValueError(f"c_star bounds the teacher, so it must be positive; got {c_star}")
    return with_gate(teacher, samples_for(teacher, X, y), rational(tau), rational(c_star), steps)


def samples_for(teacher: Net, X: Any, y: Any) -> Samples:
    samples = distinct_samples(X, y)
    if len(samples.points[0]) != teacher.n_inputs:
        raise ValueError(
            f"the teacher takes {teacher.n_inputs} inputs, but the rows have {len(samples.points[0])} columns"
        )
    if teacher.n_outputs != 1 or len(samples.labels[0]) != 1:
        raise ValueError(
            f"a student needs one output and one label for each row, but the teacher has {teacher.n_outputs} "
            f"and the rows have {len(samples.labels[0])}; deepen each output by itself"
        )
    return samples


def with_gate(teacher: Net, samples: Samples, tau: Fraction, c_star: Fraction, steps: int) -> Net:
    g, total, cover = inputs = [Variable(name) for name in ("g", "total", "cover")]
    head = Net.from_expr(total + gated(g, cover, c_star, steps), inputs)
    return head.after(teacher, _bumps(samples, [(y, ONE) for (y,) in samples.labels], tau))


def with_residuals(teacher: Net, samples: Samples, tau: Fraction, residuals: Sequence[Fraction]) -> Net:
    return _plus(teacher, _bumps(samples, [(residual,) for residual in residuals], tau))


def with_slabs(
    teacher: Net, samples: Samples, tau: Fraction, residuals: Sequence[Fraction], direction: Point
) -> Net:
    """Three more units for each row in the first layer, and two more in each later one."""
    levels = [sum(map(mul, direction, point)) for point in samples.points]
    kinks = [[1]] * 3 * len(levels), [shift - level for level in levels for shift in (tau, ZERO, -tau)]
    total = [[weight * residual / tau for residual in residuals for weight in (1, -2, 1)]], None
    return _plus(teacher, Net.from_layers([kinks, total]).after(Net.from_layers([([direction], None)])))


def _bumps(samples: Samples, heights: Any, tau: Fraction) -> Net:
    centres = ExactArray.of(samples.points, 2, "X")
    return Net(centres.shape[1], (Bumps(centres, ExactArray.of(heights, 2, "y"), tau),))


def _plus(teacher: Net, correction: Net) -> Net:
    return Net.from_layers([([[1, 1]], None)]).after(teacher, correction)
