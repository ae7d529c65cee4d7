"""The stages of a forward pass: one dense step through BLAS, a run of sparse ones through one kernel, or any other.

A stage reads values and adds its own. A value is (n, size) floats or, in an extended pass, pairs of them,
(2, n, size). A stage also adds to each point's error bound what later steps will lose on its outputs.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from exactnets.numeric import kernels
from exactnets.numeric.floats import UNIT, Array, magnitudes
from exactnets.numeric.sensitivity import Sensitivity
from exactnets.numeric.sliding import Convolved, Pooled
from exactnets.numeric.steps import Fused, Opaque

Values = dict[int, Array]
Stage = Callable[[Values, Array], None]
BLOCK_POINTS = 256
BLOCK_FLOATS = 2**16


class Run(NamedTuple):
    """Consecutive steps as rows that read and write numbered slots. Rows come padded to pairs of weights."""

    row_starts: Array
    columns: Array
    weights: Array
    bias: Array
    floors: Array
    targets: Array
    n_slots: int
    results: Array
    """The slots that hold the outputs at the end. The inputs begin in the first slots."""


class Layout:
    """Steps, by the number of their value, as a run. A slot is used again once its value is spent."""

    def __init__(
        self, steps: Mapping[int, Fused], spent: Sequence[Sequence[int]], sizes: Mapping[int, int]
    ) -> None:
        self.reads = sorted({source for step in steps.values() for source in step.sources} - steps.keys())
        lefts = list(accumulate((sizes[source] for source in self.reads), initial=0))
        slots = {source: list(range(*ends)) for source, ends in zip(self.reads, pairwise(lefts), strict=True)}
        # Padding reads the slot after the inputs, which stays 0.
        n_slots, free, columns, targets = lefts[-1] + 1, list[int](), [], []
        for value, step in steps.items():
            lacking = max(0, step.size - len(free))
            free += range(n_slots, n_slots := n_slots + lacking)
            slots[value], free[len(free) - step.size :] = free[len(free) - step.size :], []
            columns.append(
                np.array([slot for source in step.sources for slot in slots[source]], int)[step.columns]
            )
            targets += slots[value]
            free += [slot for source in spent[value - 1] for slot in slots.pop(source)]
        self.writes = [value for value in steps if value in slots]
        counts = np.concatenate([step.counts for step in steps.values()])
        starts = np.cumsum(np.r_[0, np.maximum(2, counts + counts % 2)])
        self._places = np.arange(counts.sum()) + np.repeat(starts[:-1] - (np.cumsum(counts) - counts), counts)
        self._length = starts[-1]
        self.run = Run(
            starts,
            self.padded(columns, lefts[-1]).astype(np.uint32),
            self.padded([step.weights for step in steps.values()]),
            np.concatenate([step.bias for step in steps.values()]),
            np.repeat([step.floor for step in steps.values()], [step.size for step in steps.values()]),
            np.array(targets, np.uint32),
            n_slots,
            np.array([slot for value in self.writes for slot in slots[value]], np.uint32),
        )

    def padded(self, parts: Sequence[Array], filler: float = 0.0) -> Array:
        entries = np.full(self._length, filler)
        entries[self._places] = np.concatenate(parts)
        return entries


def sparse_stage(
    steps: Mapping[int, Fused], spent: Sequence[Sequence[int]], charges: Sequence[Array], extended: bool
) -> Stage:
    layout = Layout(steps, spent, {s: len(charges[s]) for step in steps.values() for s in step.sources})
    run, prices = layout.run, np.concatenate([charges[value] for value in steps])
    ends = list(pairwise(accumulate((steps[value].size for value in layout.writes), initial=0)))
    block = min(BLOCK_POINTS, max(1, BLOCK_FLOATS // run.n_slots // 32) * 32)
    if extended:
        weights, biases = zip(*(step.low_parts() for step in steps.values()), strict=True)
        low_weights, low_bias = layout.padded(weights), np.concatenate(biases)

    def apply(values: Values, bound: Array) -> None:
        shape = (2, len(bound)) if extended else (len(bound),)
        inputs = side_by_side(values, layout.reads) if layout.reads else np.empty((*shape, 0))
        outputs, count = np.empty((*shape, len(run.results))), min(block, len(bound))
        if extended:
            kernels.fused_pairs(run, count, prices, low_weights, low_bias, inputs, outputs, bound)
        else:
            kernels.fused(run, count, prices, inputs, outputs, bound)
        for value, (left, right) in zip(layout.writes, ends, strict=True):
            values[value] = np.ascontiguousarray(outputs[..., left:right])

    return apply


def dense_stage(value: int, step: Fused, charges: Array) -> Stage:
    transposed = step.dense(step.weights).T.copy()

    def apply(values: Values, bound: Array) -> None:
        values[value] = side_by_side(values, step.sources) @ transposed
        kernels.activate(values[value], step.bias, step.floor, charges, bound)

    return apply


def extended_dense_stage(value: int, step: Fused, sensitivity: Sensitivity, charges: Array) -> Stage:
    """Ozaki's splitting: three BLAS products, of which the leading one is exact, gain about 20 bits."""
    n_inputs, (low_weights, low_bias) = step.lefts[-1], step.low_parts()
    # A sum of n_inputs products of two such integers fits in 53 bits, in whatever order it is taken.
    bits = (53 - n_inputs.bit_length()) // 2
    weights = np.stack([step.dense(step.weights), step.dense(low_weights)])
    (heads, tails), quanta = np.empty_like(weights), np.empty(step.size)
    kernels.split(weights, bits, heads, tails, quanta)
    # A tail is at most its quantum, and only the products with a tail are rounded.
    rounding = (n_inputs + 8) * UNIT
    per_quantum = rounding * sensitivity.of_vector(magnitudes(np.abs(heads).sum(axis=1)))
    per_input = np.full(n_inputs, rounding * sensitivity.of_vector(quanta))
    heads, tails = heads.T.copy(), tails.T.copy()

    def apply(values: Values, bound: Array) -> None:
        inputs = side_by_side(values, step.sources)
        (leading, trailing), input_quanta = np.empty_like(inputs), np.empty(len(bound))
        values[value] = outputs = np.empty((2, len(bound), step.size))
        kernels.split(inputs, bits, leading, trailing, input_quanta)
        np.matmul(leading, heads, out=outputs[0])
        np.matmul(trailing, heads, out=outputs[1])
        kernels.activate_pairs(outputs, inputs[0] @ tails, step.bias, low_bias, step.floor)
        bound += per_quantum * input_quanta
        kernels.charge(inputs[0], per_input, bound)
        kernels.charge(outputs[0], charges, bound)

    return apply


def convolved_stage(value: int, step: Convolved, charges: Array) -> Stage:
    def apply(values: Values, bound: Array) -> None:
        values[value] = step.times(values[step.sources[0]], step.weights)
        kernels.activate(values[value], step.bias, step.floor, charges, bound)

    return apply


def extended_convolved_stage(value: int, step: Convolved, sensitivity: Sensitivity, charges: Array) -> Stage:
    """As `extended_dense_stage`, with a quantum for each channel's filter."""
    reads, (low_weights, low_bias) = step.weights.shape[1], step.low_parts()
    bits, weights = (53 - reads.bit_length()) // 2, np.stack([step.weights, low_weights])
    (heads, tails), quanta = np.empty_like(weights), np.empty(len(step.weights))
    kernels.split(weights, bits, heads, tails, quanta)
    rounding = (reads + 8) * UNIT
    per_quantum = rounding * sensitivity.of_vector(step.by_unit(magnitudes(np.abs(heads).sum(axis=1))))
    per_input = rounding * sensitivity.of_kernel(step, quanta[:, None].repeat(reads, 1))

    def apply(values: Values, bound: Array) -> None:
        inputs = values[step.sources[0]]
        (leading, trailing), input_quanta = np.empty_like(inputs), np.empty(len(bound))
        values[value] = outputs = np.empty((2, len(bound), step.size))
        kernels.split(inputs, bits, leading, trailing, input_quanta)
        step.times(leading, heads, outputs[0])
        step.times(trailing, heads, outputs[1])
        kernels.activate_pairs(outputs, step.times(inputs[0], tails), step.bias, low_bias, step.floor)
        bound += per_quantum * input_quanta
        kernels.charge(inputs[0], per_input, bound)
        kernels.charge(outputs[0], charges, bound)

    return apply


def pooled_stage(value: int, step: Pooled, charges: Array, extended: bool) -> Stage:
    def apply(values: Values, bound: Array) -> None:
        inputs = values[step.sources[0]]
        outputs = step(inputs if extended else inputs[None])
        kernels.charge(outputs[0], charges, bound)
        values[value] = outputs if extended else outputs[0]

    return apply


def opaque_stage(value: int, step: Opaque, sensitivity: Sensitivity, charges: Array, extended: bool) -> Stage:
    """The block sees only the first float of a pair, so the second counts as an error."""
    slopes = step.map.pulled(sensitivity.units)

    def apply(values: Values, bound: Array) -> None:
        inputs = [values[source] for source in step.sources]
        outputs, errors = step.map(*(pair[0] for pair in inputs) if extended else inputs)
        kernels.charge(errors, sensitivity.units, bound)
        kernels.charge(outputs, charges, bound)
        values[value] = np.stack([outputs, np.zeros_like(outputs)]) if extended else outputs
        for source, pair, slope in zip(step.sources, inputs, slopes, strict=True):
            if extended and source:
                kernels.charge(pair[1], slope, bound)

    return apply


def side_by_side(values: Values, sources: Sequence[int]) -> Array:
    return values[sources[0]] if len(sources) == 1 else np.concatenate([values[s] for s in sources], axis=-1)
