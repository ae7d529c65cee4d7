"""The layers of the three students of Lin, Wang and Zhou's Theorem 6. `en.deepen` chooses their constants."""

from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from operator import mul
from typing import Any

from exactnets.constructions.gates import gate
from exactnets.constructions.padding import pad
from exactnets.constructions.samples import Samples, distinct_samples
from exactnets.core.expr import ONE, ZERO, Value, Variable
from exactnets.core.numbers import Rational, rational
from exactnets.nets.bumps import Bumps, Point
from exactnets.nets.layer import Layer
from exactnets.nets.net import BUMP_DEPTH, Net

Row = dict[int, Fraction]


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
    return _with_bumps(teacher, Bumps(samples.points, tuple((y, ONE) for (y,) in samples.labels), tau), head)


def with_residuals(teacher: Net, samples: Samples, tau: Fraction, residuals: Sequence[Fraction]) -> Net:
    bumps = Bumps(samples.points, tuple((residual,) for residual in residuals), tau)
    return _with_bumps(teacher, bumps, Net.from_layers([([[1, 1]], [0])]))


def with_slabs(
    teacher: Net, samples: Samples, tau: Fraction, residuals: Sequence[Fraction], direction: Point
) -> Net:
    """Three more units for each row in the first layer, and two more in each later one."""
    first, *later = pad(teacher.expanded(), max(teacher.depth, 1)).layers
    (ridge,) = Layer.from_rows(len(direction), [dict(enumerate(direction))], [ZERO]).rows
    bias: list[Fraction] = []
    total: Row = {}
    for point, residual in zip(samples.points, residuals, strict=True):
        level = sum(map(mul, direction, point))
        for shift, weight in ((tau, 1), (ZERO, -2), (-tau, 1)):
            total[first.n_outputs + len(bias)] = weight * residual / tau
            bias.append(shift - level)
    layers = [Layer(first.n_inputs, first.rows + (ridge,) * len(bias), first.bias + tuple(bias))]
    return Net((*layers, *_carrying(later, layers[0].n_outputs, [total], Net.from_layers([([[1, 1]], [0])]))))


def _with_bumps(teacher: Net, bumps: Bumps, head: Net) -> Net:
    layers = pad(teacher.expanded(), max(teacher.depth, BUMP_DEPTH)).layers
    width = layers[BUMP_DEPTH].n_inputs
    sums = [{width + index: ONE} for index in range(bumps.n_sums)]
    return Net((*layers[:BUMP_DEPTH], *_carrying(layers[BUMP_DEPTH:], width + len(sums), sums, head)), bumps)


def _carrying(layers: Sequence[Layer], width: int, sums: list[Row], head: Net) -> list[Layer]:
    """The teacher's remaining layers with the sums carried beside them, and then head(teacher, *sums)."""
    built = []
    for layer in layers[:-1]:
        signed = [
            {column: sign * weight for column, weight in row.items()} for row in sums for sign in (1, -1)
        ]
        channels = Layer.from_rows(width, signed, [ZERO] * len(signed))
        built.append(Layer(width, layer.rows + channels.rows, layer.bias + channels.bias))
        width = built[-1].n_outputs
        sums = [{unit: ONE, unit + 1: -ONE} for unit in range(layer.n_outputs, width, 2)]
    (output,), (offset,) = layers[-1].rows, layers[-1].bias
    arguments, offsets = [dict(zip(*output, strict=True)), *sums], [offset] + [ZERO] * len(sums)
    rows, bias = [], []
    for (columns, weights), own in zip(head.layers[0].rows, head.layers[0].bias, strict=True):
        row: Row = defaultdict(Fraction)
        for column, weight in zip(columns, weights, strict=True):
            own += weight * offsets[column]
            for source, factor in arguments[column].items():
                row[source] += weight * factor
        rows.append(row)
        bias.append(own)
    return [*built, Layer.from_rows(width, rows, bias), *head.layers[1:]]
