"""A quick estimate of a net's range."""

from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from exactnets.checker import Rejected, digest
from exactnets.checker.bounds import INTERVALS, Layout
from exactnets.checker.doubles import FloatNet
from exactnets.checker.logic import Context, Evaluator, Formula, negative, subtract
from exactnets.checker.writing import levels_by_depth
from exactnets.nets.net import Net


def output_range(
    net: Net, box: Sequence[tuple[Fraction, Fraction]], tick: Callable[[], None] = lambda: None
) -> tuple[float, float]:
    """Ends that hold every output on the box, by linear relaxation. Slightly wider ones need no split to prove."""
    if len(box) != net.n_inputs:
        raise ValueError(f"the net takes {net.n_inputs} inputs, but the box has {len(box)} sides")
    definition, arrays = net.without_bumps.encoded
    context = Context(tick, arrays)
    atoms = context.atoms()
    inputs = [atoms.new("variable") for _ in box]
    outputs = Evaluator([definition], atoms, context, [digest(definition)]).call(0, inputs)
    sides = [
        side
        for x, (low, high) in zip(inputs, box, strict=True)
        for side in (subtract(x, atoms.constant(low)), subtract(atoms.constant(high), x))
    ]
    facts = [Formula(">=", poly) for poly in [*sides, *outputs, *map(negative, outputs)]]
    try:
        layout = Layout(atoms, facts, levels_by_depth(atoms, facts), tick)
        floats = FloatNet(layout)
        # Substituting back from every unit of an image would take time in the square of their number.
        tighten = INTERVALS if net.has_windows else 1
        levels = floats.relax(floats.root(layout.low, layout.high), np.array([tighten]), tick)
    except (Rejected, OverflowError) as error:
        raise ValueError(f"the net's range cannot be estimated in floats: {error}") from None
    tops, _ = floats.combine(levels, np.zeros(floats.rows, int), np.eye(floats.rows), None)
    return -float(tops[len(outputs) :].max()), float(tops[: len(outputs)].max())
