"""The layers of the three students of Lin, Wang and Zhou's Theorem 6. `en.deepen` chooses their constants."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from exactnets.constructions.gates import gate
from exactnets.constructions.interpolant import spike_around
from exactnets.constructions.samples import Samples, distinct_samples, formula_data, over_rows
from exactnets.core.expr import ZERO, Expr, Value, Variable
from exactnets.core.functions import exact, relu
from exactnets.core.numbers import Point, rational
from exactnets.nets.arrays import ExactArray
from exactnets.nets.blocks import Bumps
from exactnets.nets.net import Net


def gated(g: Value, cover: Value, c_star: Any, steps: Value | None, one: Value = 1) -> Any:
    """The second term of eq. (27): g where the bumps sum to 0, and 0 where they sum to 1.

    G_n gives that 0 as a difference, which enclosures of an irrational g cannot show to be 0. With no `steps`
    the gate shrinks g instead, so that at a row both its units are off.
    """
    if steps is None:
        return relu(g - c_star * cover) - relu(-g - c_star * cover)
    return c_star * gate(g / c_star, one - cover, steps)


def product_student(
    teacher: Any, X: Any, y: Any, *, tau: Any, c_star: Any, steps: Any = 0, at: Any = None
) -> Any:
    """Eq. (27) with the constants as given: nothing is checked of their sizes.

    With `at`, the result is not a `Net` but its value at that point. Everything may then be a symbol, and the teacher
    may be given by its value there.
    """
    if not isinstance(c_star, Expr) and rational(c_star) <= 0:
        raise ValueError(f"c_star bounds the teacher, so it must be positive; got {c_star}")
    if at is None:
        samples = samples_for(teacher, X, y)
        return with_gate(teacher, samples, rational(tau), rational(c_star), steps)
    rows, labels = formula_data(X, y)
    total = over_rows(rows, lambda i: labels[i] * spike_around(rows[i], at, tau))
    cover = over_rows(rows, lambda i: spike_around(rows[i], at, tau))
    return total + gated(exact(teacher(at) if callable(teacher) else teacher), cover, exact(c_star), steps)


def samples_for(teacher: Net, X: Any, y: Any) -> Samples:
    samples = distinct_samples(X, y)
    columns, labels = samples.points.shape[1], samples.labels.shape[1]
    if columns != teacher.n_inputs:
        raise ValueError(f"the teacher takes {teacher.n_inputs} inputs, but the rows have {columns} columns")
    if teacher.n_outputs != 1 or labels != 1:
        raise ValueError(
            f"a student needs one output and one label for each row, but the teacher has {teacher.n_outputs} "
            f"and the rows have {labels}; deepen each output by itself"
        )
    return samples


def with_gate(
    teacher: Net,
    samples: Samples,
    tau: Fraction,
    c_star: Fraction,
    steps: int | None,
    *,
    constant_unit: bool = False,
) -> Net:
    """With `constant_unit`, a unit supplies the gate's 1: added to the teacher's last bias it would give no float."""
    count, dimension = samples.points.shape
    ones = ExactArray((count, 1), np.ones(count))
    heights = ExactArray.assembled((count, 2), [(samples.labels, 0, 0), (ones, 0, 1)])
    parts = [teacher, Net(dimension, (Bumps(samples.points, heights, tau),))]
    if constant_unit:
        parts.append(Net.from_layers([(np.zeros((1, dimension)), [1]), ([[1]], None), ([[1]], None)]))
    g, total, cover, *one = inputs = [
        Variable(name) for name in ("g", "total", "cover", "one")[: len(parts) + 1]
    ]
    return Net.from_expr(total + gated(g, cover, c_star, steps, *one), inputs).after(*parts)


def with_residuals(teacher: Net, samples: Samples, tau: Fraction, residuals: Sequence[Fraction]) -> Net:
    bumps = Bumps(samples.points, ExactArray((len(residuals), 1), residuals), tau)
    return _plus(teacher, Net(teacher.n_inputs, (bumps,)))


def with_slabs(
    teacher: Net, levels: Sequence[Fraction], tau: Fraction, residuals: Sequence[Fraction], direction: Point
) -> Net:
    """Three more units for each row in the first layer, and two more in each later one."""
    kinks = np.ones((3 * len(levels), 1)), [shift - level for level in levels for shift in (tau, ZERO, -tau)]
    total = [[weight * residual / tau for residual in residuals for weight in (1, -2, 1)]], None
    return _plus(teacher, Net.from_layers([kinks, total]).after(Net.from_layers([([direction], None)])))


def _plus(teacher: Net, correction: Net) -> Net:
    return Net.from_layers([([[1, 1]], None)]).after(teacher, correction)
