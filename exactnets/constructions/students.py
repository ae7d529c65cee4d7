"""The layers of the three students of Lin, Wang and Zhou's Theorem 6. `en.deepen` chooses their constants."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from exactnets.constructions.gates import gate
from exactnets.constructions.interpolant import spike_around
from exactnets.constructions.samples import Samples, distinct_samples, formula_data, over_rows
from exactnets.core.expr import ONE, ZERO, Expr, Value, Variable
from exactnets.core.functions import exact, relu
from exactnets.core.numbers import Point, rational
from exactnets.nets.arrays import ExactArray
from exactnets.nets.blocks import Bumps
from exactnets.nets.names import in_order_of
from exactnets.nets.net import Net


def gated(
    g: Value, cover: Value, c_star: Any, steps: Value | None, one: Value = 1, *, knee: Fraction = ONE
) -> Any:
    """The second term of eq. (27): g where the bumps sum to 0, and 0 where they sum to 1.

    G_n gives that 0 as a difference, which enclosures of an irrational g cannot show to be 0. With no `steps`
    the gate shrinks g instead, so that at a row both its units are off. It does so at the rate `knee` C* until
    the sum is 1/2, and makes up the rest after that: a g well below C* is then gone before the steep part, which
    would magnify a runtime's rounding.
    """
    if steps is None:
        share = cover if knee == 1 else knee * cover + (1 - knee) * relu(2 * cover - 1)
        return relu(g - c_star * share) - relu(-g - c_star * share)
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
        samples = samples_for(teacher, in_order_of(teacher.input_names, X), y)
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
    if labels != teacher.n_outputs:
        raise ValueError(
            f"the teacher has {teacher.n_outputs} output(s), but each row has {labels} label(s); give one for each"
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
    knee: Fraction = ONE,
) -> Net:
    """With `constant_unit`, a unit supplies the gate's 1: added to the teacher's last bias it would give no float."""
    (count, dimension), outputs = samples.points.shape, teacher.n_outputs
    ones = ExactArray((count, 1), np.ones(count))
    heights = ExactArray.assembled((count, outputs + 1), [(samples.labels, 0, 0), (ones, 0, outputs)])
    parts = [teacher, Net(dimension, (Bumps(samples.points, heights, tau),))]
    if constant_unit:
        parts.append(Net.from_layers([(np.zeros((1, dimension)), [1]), ([[1]], None), ([[1]], None)]))
    gs, totals = ([Variable(f"{name}{j}") for j in range(outputs)] for name in ("g", "total"))
    cover, *one = shared = [Variable(name) for name in ("cover", "one")[: len(parts) - 1]]
    sums = [
        total + gated(g, cover, c_star, steps, *one, knee=knee) for g, total in zip(gs, totals, strict=True)
    ]
    return Net.from_expr(sums, [*gs, *totals, *shared]).after(*parts)


def with_residuals(teacher: Net, samples: Samples, tau: Fraction, residuals: ExactArray) -> Net:
    return _plus(teacher, Net(teacher.n_inputs, (Bumps(samples.points, residuals, tau),)))


def with_slabs(
    teacher: Net, levels: Sequence[Fraction], tau: Fraction, residuals: ExactArray, direction: Point
) -> Net:
    """Three more units for each row in the first layer, and two more in each later one."""
    kinks = np.ones((3 * len(levels), 1)), [shift - level for level in levels for shift in (tau, ZERO, -tau)]
    total = [[w * r / tau for r in column for w in (1, -2, 1)] for column in residuals.transposed()], None
    return _plus(teacher, Net.from_layers([kinks, total]).after(Net.from_layers([([direction], None)])))


def _plus(teacher: Net, correction: Net) -> Net:
    return Net.from_layers([(np.tile(np.eye(teacher.n_outputs), 2), None)]).after(teacher, correction)
