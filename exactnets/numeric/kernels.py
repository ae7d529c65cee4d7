"""The compiled loops of the forward pass. Each adds charges . |activations| to its points' error bounds."""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic

from exactnets.numeric.floats import FLOOR, Array

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(*liberties: str, inline: bool = False) -> Callable[[Function], Function]:
    """Numba's njit without the GIL, taking only the named LLVM liberties with rounding."""

    def decorate(function: Function) -> Function:
        options = {"nogil": True, "error_model": "numpy", "fastmath": set(liberties) or False}
        options["inline"] = "always" if inline else "never"
        try:
            return cast(Function, numba.njit(cache=True, **options)(function))
        except RuntimeError:  # Numba found no writable folder for its cache.
            return cast(Function, numba.njit(**options)(function))

    return decorate


def _emit_fma(_context: Any, a: Any, b: Any, c: Any) -> Any:
    return a(a, b, c), lambda _context, builder, _signature, operands: builder.fma(*operands)


_fma = intrinsic(_emit_fma)


@compiled()
def _two_sum(a: float, b: float) -> tuple[float, float]:
    """Knuth's error-free sum."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@compiled("contract", "reassoc")
def charge(values: Array, charges: Array, bound: Array) -> None:
    for point in range(values.shape[0]):
        total = 0.0
        for unit in range(values.shape[1]):
            total += charges[unit] * abs(values[point, unit])
        bound[point] += total


@compiled("contract", "reassoc")
def activate(values: Array, bias: Array, floor: float, charges: Array, bound: Array) -> None:
    """Add the bias in place and clip below at `floor`, which is 0 for a ReLU and -inf for none."""
    for point in range(values.shape[0]):
        total = 0.0
        for unit in range(values.shape[1]):
            value = values[point, unit] + bias[unit]
            value = floor if value < floor else value
            values[point, unit] = value
            total += charges[unit] * abs(value)
        bound[point] += total


@compiled("contract")
def fused(run: Any, block: int, charges: Array, inputs: Array, outputs: Array, bound: Array) -> None:
    """Sparse steps on blocks of points that stay in cache."""
    slots, sums, errors = np.zeros((run.n_slots, block)), np.empty(block), np.empty(block)
    for first in range(0, len(inputs), block):
        count = min(block, len(inputs) - first)
        for unit in range(inputs.shape[1]):
            for p in range(count):
                slots[unit, p] = inputs[first + p, unit]
        for p in range(count):
            errors[p] = 0.0
        for row in range(len(run.targets)):
            start, last = run.row_starts[row], run.row_starts[row + 1] - 2
            unit, bias, floor, price = run.targets[row], run.bias[row], run.floors[row], charges[row]
            for entry in range(start, last + 1, 2):
                i, j = run.columns[entry], run.columns[entry + 1]
                a, b = run.weights[entry], run.weights[entry + 1]
                # The branches stand outside the loops so that each loop is plain vector code.
                if entry == last and entry == start:
                    for p in range(count):
                        value = bias + a * slots[i, p] + b * slots[j, p]
                        slots[unit, p] = value = floor if value < floor else value
                        errors[p] += price * abs(value)
                elif entry == last:
                    for p in range(count):
                        value = sums[p] + a * slots[i, p] + b * slots[j, p]
                        slots[unit, p] = value = floor if value < floor else value
                        errors[p] += price * abs(value)
                elif entry == start:
                    for p in range(count):
                        sums[p] = bias + a * slots[i, p] + b * slots[j, p]
                else:
                    for p in range(count):
                        sums[p] = sums[p] + a * slots[i, p] + b * slots[j, p]
        for unit, slot in enumerate(run.results):
            for p in range(count):
                outputs[first + p, unit] = slots[slot, p]
        for p in range(count):
            bound[first + p] += errors[p]


@compiled()
def fused_pairs(
    run: Any,
    block: int,
    charges: Array,
    low_weights: Array,
    low_bias: Array,
    inputs: Array,
    outputs: Array,
    bound: Array,
) -> None:
    """`fused` on unevaluated sums of two floats, by Ogita, Rump and Oishi's compensated dot product."""
    slots, high, low = np.zeros((2, run.n_slots, block)), np.empty(block), np.empty(block)
    for first in range(0, len(bound), block):
        count = min(block, len(bound) - first)
        for part in range(2):
            for unit in range(inputs.shape[2]):
                for p in range(count):
                    slots[part, unit, p] = inputs[part, first + p, unit]
        for row in range(len(run.targets)):
            for p in range(count):
                high[p], low[p] = run.bias[row], low_bias[row]
            for entry in range(run.row_starts[row], run.row_starts[row + 1]):
                column, weight, rest = run.columns[entry], run.weights[entry], low_weights[entry]
                for p in range(count):
                    value = slots[0, column, p]
                    product = weight * value
                    high[p], lost = _two_sum(high[p], product)
                    lost += _fma(weight, value, -product)
                    low[p] += lost + (weight * slots[1, column, p] + rest * value)
            unit, floor, price = run.targets[row], run.floors[row], charges[row]
            for p in range(count):
                value, lost = _two_sum(high[p], low[p])
                slots[0, unit, p] = 0.0 if value < floor else value
                slots[1, unit, p] = 0.0 if value < floor else lost
                bound[first + p] += price * abs(slots[0, unit, p])
        for part in range(2):
            for unit, slot in enumerate(run.results):
                for p in range(count):
                    outputs[part, first + p, unit] = slots[part, slot, p]


@compiled()
def split(pairs: Array, bits: int, heads: Array, tails: Array, quanta: Array) -> None:
    """Each row as heads + tails, where the heads are multiples of the row's quantum, at most 2^bits of it."""
    width = pairs.shape[2]
    # Without the sign, floats order as their bit patterns do, and an integer maximum vectorises.
    patterns = pairs.view(np.int64)
    for point in range(pairs.shape[1]):
        largest = 0
        for unit in range(width):
            largest = max(largest, patterns[0, point, unit] & 0x7FFF_FFFF_FFFF_FFFF)
        quanta[point] = quantum = max(math.ldexp(1.0, (largest >> 52) - 1022 - bits), FLOOR)
        shift = 1.5 * 2.0**52 * quantum
        for unit in range(width):
            head = (pairs[0, point, unit] + shift) - shift
            heads[point, unit] = head
            tails[point, unit] = (pairs[0, point, unit] - head) + pairs[1, point, unit]


@compiled()
def activate_pairs(pairs: Array, more: Array, bias: Array, low_bias: Array, floor: float) -> None:
    """Turn pairs[0] + pairs[1] + more + bias, clipped below at `floor`, into a pair in place."""
    for point in range(pairs.shape[1]):
        for unit in range(pairs.shape[2]):
            value, lost = _two_sum(pairs[0, point, unit], bias[unit])
            value, lost = _two_sum(
                value, (lost + low_bias[unit]) + (pairs[1, point, unit] + more[point, unit])
            )
            pairs[0, point, unit] = 0.0 if value < floor else value
            pairs[1, point, unit] = 0.0 if value < floor else lost
