"""A quick estimate of a net's range."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from exactnets.checker.bounds_float import FloatNet
from exactnets.checker.data import Rejected
from exactnets.checker.layers import Layers
from exactnets.checker.theorems import obligations
from exactnets.core.domain import box as as_box
from exactnets.core.expr import Variable
from exactnets.nets.net import Net
from exactnets.prover.statement import Statement


def output_range(net: Net, box: Sequence[tuple[Fraction, Fraction]]) -> tuple[float, float]:
    """Ends that hold every output on the box, by linear relaxation. Slightly wider ones need no split to prove."""
    if len(box) != net.n_inputs:
        raise ValueError(f"the net takes {net.n_inputs} inputs, but the box has {len(box)} sides")
    inputs = [Variable(f"x{index}") for index in range(net.n_inputs)]
    outputs = net(*inputs) if net.n_outputs > 1 else [net(*inputs)]
    # Going through a claim gives the very layers that a proof would be about.
    claims = [claim for output in outputs for claim in (output <= 0, output >= 0)]
    statement = Statement(claims, as_box(dict(zip(inputs, box, strict=True))))
    theorem = {"statement": statement.data, "proof": {"induction": None, "definitions": []}}
    (refutation,) = obligations(theorem, [], False, lambda: None)
    try:
        layers = Layers(refutation.atoms, refutation.facts, refutation.tick)
        floats = FloatNet.of(layers)
        levels = floats.relax(floats.root(layers.low, layers.high), np.array([True]), refutation.tick)
    except (Rejected, OverflowError) as error:
        raise ValueError(f"the net's range cannot be estimated in floats: {error}") from None
    tops, _ = floats.combine(levels, np.zeros(floats.rows, int), np.eye(floats.rows), None)
    return -float(tops[1::2].max()), float(tops[::2].max())
