"""A net compiled for floats: forward passes that also bound their own rounding error at each point."""

from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from typing import Protocol

import numpy as np

from exactnets.nets.net import Net
from exactnets.numeric import kernels
from exactnets.numeric.floats import SAFETY, UNIT, Array, magnitudes
from exactnets.numeric.patterns import Patterned, Traced, is_affordable, waists
from exactnets.numeric.sensitivity import sensitivities
from exactnets.numeric.sliding import Convolved, Pooled
from exactnets.numeric.stages import (
    Stage,
    convolved_stage,
    dense_stage,
    extended_convolved_stage,
    extended_dense_stage,
    opaque_stage,
    pooled_stage,
    sparse_stage,
)
from exactnets.numeric.steps import Fused, last_reads, to_steps

CHUNK_FLOATS, IMAGE_FLOATS = 2**16, 2**18
HOPELESS = 1e-4
WIDEST_TRACED = 2**12


class Pass(Protocol):
    chunk: int
    """How many points it should be given at once."""
    uses_blas: bool
    is_probed: bool
    """Whether to try it on a sample first, because the next pass costs only a few times as much."""

    def __call__(self, points: Array) -> tuple[Array, Array]:
        """The (n, k) outputs and a bound on each point's error, which is sound if below CEILING."""


class CompiledNet:
    """What is computed once for each net."""

    def __init__(self, net: Net) -> None:
        self.n_inputs, self.steps = net.n_inputs, to_steps(net)
        self.has_windows = net.has_windows
        with np.errstate(all="ignore"):
            self.sensitivities = sensitivities(net.n_inputs, self.steps)
        self.slopes = self.sensitivities[0].units
        """A Lipschitz constant of the outputs in each input."""

    def passes(self) -> Iterator[Pass]:
        """The cheapest first, but those with no hope last. Each is built when it is first needed."""
        if self.plain.has_hope:
            yield self.plain
        if self.traced:
            yield self.traced
        if self.extended.has_hope:
            yield self.extended
        yield from self.patterned
        yield from (forward for forward in (self.plain, self.extended) if not forward.has_hope)

    @cached_property
    def plain(self) -> "Forward":
        return Forward(self, extended=False)

    @cached_property
    def extended(self) -> "Forward":
        return Forward(self, extended=True)

    @cached_property
    def traced(self) -> Traced | None:
        narrow = [
            s for s in self.steps if isinstance(s, Fused) and not s.is_dense and s.size <= WIDEST_TRACED
        ]
        is_suited = len(narrow) == len(self.steps) and len(waists(narrow)) > 1
        return Traced(self.n_inputs, narrow) if is_suited else None

    @cached_property
    @np.errstate(all="ignore")
    def patterned(self) -> list[Patterned]:
        choices = (True, False) if not self.has_windows and is_affordable(self.steps) else ()
        return [Patterned(self.n_inputs, self.steps, together) for together in choices]


def compile_net(net: Net) -> CompiledNet:
    # Kept on the net, as its cached properties are: a dict keyed by nets would hash every weight.
    cache = vars(net)
    if "_compiled" not in cache:
        cache["_compiled"] = CompiledNet(net)
    compiled: CompiledNet = cache["_compiled"]
    return compiled


class Forward:
    """The forward pass in float64 or, if `extended`, in pairs of floats.

    A sum of n products, taken in any order from rounded weights, errs by at most (n + 3) UNIT times the
    sum of their sizes. Times the sensitivities this is linear in the sizes of the step's inputs, so the
    whole bound costs one more multiplication for each unit: its size times its *charge*.
    """

    @np.errstate(all="ignore")
    def __init__(self, net: CompiledNet, extended: bool) -> None:
        self.extended, self.constant = extended, 0.0
        charges = [np.zeros(len(sensitivity.units)) for sensitivity in net.sensitivities]
        for step, sensitivity in zip(net.steps, net.sensitivities[1:], strict=True):
            if isinstance(step, Fused | Convolved):
                counts = step.counts if isinstance(step, Fused) else np.array(step.weights.shape[1])
                roundings = (2 * (counts + 4.0)) ** 2 if extended else counts + 3.0
                unit, sizes = UNIT**2 if extended else UNIT, magnitudes(step.weights)
                if isinstance(step, Fused):
                    parts = step.by_source(sensitivity.of_columns(step, roundings[step.rows] * sizes))
                else:
                    parts = [sensitivity.of_kernel(step, roundings * sizes)]
                for source, part in zip(step.sources, parts, strict=True):
                    charges[source] += unit * part
                self.constant += unit * sensitivity.of_vector(roundings * magnitudes(step.bias))
        self.uses_blas = net.has_windows or any(
            isinstance(step, Fused) and step.is_dense for step in net.steps
        )
        self.input_charges, self.output = charges[0], len(net.steps)
        # The bound if every unit had size 1.
        self.has_hope = bool(self.constant + np.concatenate(charges).sum() < HOPELESS)
        self.is_probed = self.has_hope and not extended
        self.stages: list[tuple[Stage, list[int]]] = []
        spent, sides = last_reads(net.steps), [4, net.n_inputs, net.steps[-1].size]
        for is_sparse, group in groupby(enumerate(net.steps, 1), _is_sparse):
            if is_sparse:
                run = {value: step for value, step in group if isinstance(step, Fused)}
                stage = sparse_stage(run, spent, charges, extended)
                self.stages.append((stage, [source for value in run for source in spent[value - 1]]))
                continue
            for value, step in group:
                if isinstance(step, Convolved) and extended:
                    stage = extended_convolved_stage(value, step, net.sensitivities[value], charges[value])
                elif isinstance(step, Convolved):
                    stage = convolved_stage(value, step, charges[value])
                elif isinstance(step, Pooled):
                    stage = pooled_stage(value, step, charges[value], extended)
                elif not isinstance(step, Fused):
                    stage = opaque_stage(value, step, net.sensitivities[value], charges[value], extended)
                elif extended:
                    stage = extended_dense_stage(value, step, net.sensitivities[value], charges[value])
                else:
                    stage = dense_stage(value, step, charges[value])
                self.stages.append((stage, spent[value - 1]))
                sides += [step.size, *(len(charges[source]) for source in step.sources)]
        # As many points as keep the arrays between stages in cache.
        self.chunk = max(256, CHUNK_FLOATS // max(sides))
        if net.has_windows:
            self.chunk = min(self.chunk, max(1, IMAGE_FLOATS // max(sides)))

    def __call__(self, points: Array) -> tuple[Array, Array]:
        bound = np.full(len(points), self.constant)
        kernels.charge(points, self.input_charges, bound)
        values = {0: np.stack([points, np.zeros_like(points)]) if self.extended else points}
        for stage, spent in self.stages:
            stage(values, bound)
            for value in spent:
                values.pop(value, None)
        outputs = values[self.output]
        if self.extended:
            bound += np.abs(outputs[1]).max(axis=1)
            outputs = outputs[0]
        bound *= SAFETY
        return outputs, bound


def _is_sparse(numbered: tuple[int, object]) -> bool:
    return isinstance(numbered[1], Fused) and not numbered[1].is_dense
