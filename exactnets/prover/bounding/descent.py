"""Lowering the tops of many leaves by Adam's steps on their slopes and pulls. Compiled by Numba, in float32.

A backward pass gives a leaf's top. The forward pass of the relaxed net, at the corner that attains the top, gives its
gradient. Each leaf has a lane. For each slot it has a state, 0 if the ReLU is not split and else its argument's sign,
and a "dual": the lower slope in the first case, and the pull in the second.

A step on a leaf of a CIFAR net takes 5 to 25 microseconds, since it drops the units that are off and keeps its sums
in registers. One pass in NumPy takes 40 to 110.
"""

import numpy as np

from exactnets.checker.bounds import WHOLE_SLOPE
from exactnets.checker.doubles import Array
from exactnets.numeric.kernels import compiled
from exactnets.prover.bounding.lanes import LANES, filled, if_above, load, root, size, store
from exactnets.prover.bounding.reduced import TILE, Reduced, Tiles

_KEEP, _KEEP_SQUARES = 0.6, 0.99
_PULL_PACE, _LAST_PACE, _PATIENCE = 0.2, 0.15, 4
_TARGET, _SIGN, _TOP, _RECORD = range(4)


@compiled()
def _rows(count: int) -> Array:
    """Zeros that start on a cache line."""
    flat = np.zeros(count * LANES + 16, np.float32)
    skip = np.int64((64 - flat.ctypes.data % 64) % 64) // 4
    return flat[skip : skip + count * LANES].reshape(count, LANES)


@compiled(inline=True)
def _multiply(tiles: Tiles, first: int, values: Array) -> None:
    """Set the values of a tile to its weights times those that it reads."""
    a = b = c = d = filled(0.0)
    for entry in range(tiles.starts[first // TILE], tiles.starts[first // TILE + 1]):
        value = load(values, tiles.units[entry])
        a += tiles.weights[entry, 0] * value
        b += tiles.weights[entry, 1] * value
        c += tiles.weights[entry, 2] * value
        d += tiles.weights[entry, 3] * value
    store(values, first, a)
    store(values, first + 1, b)
    store(values, first + 2, c)
    store(values, first + 3, d)


@compiled()
def _backward(net: Reduced, aims: Array, states: Array, duals: Array, values: Array, outer: Array) -> None:
    """Leaves the tops in `aims`, each output's coefficient in `outer`, and the corner in the inputs' values."""
    top, target, sign = filled(0.0), load(aims, _TARGET), load(aims, _SIGN)
    for first in range(len(net.slots) - TILE, -1, -TILE):
        _multiply(net.backward, first, values)
        part = filled(0.0)  # Short sums round less.
        for unit in range(first, first + TILE):
            c, slot = load(values, unit), net.slots[unit]
            if unit < net.inputs:
                part += size(c)
                store(values, unit, if_above(c, 0.0, 1.0, -1.0))
            elif slot >= 0:
                a, state, dual = c, load(states, slot), load(duals, slot)
                store(outer, slot, a)
                above = if_above(size(state), 0.0, 0.0, if_above(a, 0.0, a, 0.0))
                part += above * net.gaps[slot] + size(a) * net.errors[unit]
                free = a * if_above(a, 0.0, net.chords[slot], dual)
                c = if_above(state, 0.0, a + dual, if_above(0.0, state, 0.0 - dual, free))
                c += if_above(size(target - slot), 0.0, 0.0, sign)
                store(values, unit, c)
            part += c * net.bias[unit] + size(c) * net.errors[unit]
        top += part
    store(aims, _TOP, top)


@compiled()
def _forward(
    net: Reduced,
    states: Array,
    duals: Array,
    values: Array,
    outer: Array,
    moments: Array,
    paces: tuple[float, float],
) -> None:
    """One step, with a pace for the slopes and one for the pulls. A slot has Adam's two moments and one for `_rank`."""
    for first in range(net.inputs, len(net.slots), TILE):
        _multiply(net.forward, first, values)
        for unit in range(first, first + TILE):
            value, slot = load(values, unit) + net.bias[unit], net.slots[unit]
            if slot >= 0:
                z, a, state, dual = value, load(outer, slot), load(states, slot), load(duals, slot)
                free = if_above(a, 0.0, net.chords[slot] * z + net.gaps[slot], dual * z)
                value = if_above(state, 0.0, z, if_above(0.0, state, 0.0, free))
                gradient = z * if_above(size(state), 0.0, state, if_above(a, 0.0, 0.0, a))
                mean = _KEEP * load(moments, 3 * slot) + (1 - _KEEP) * gradient
                square = (
                    _KEEP_SQUARES * load(moments, 3 * slot + 1) + (1 - _KEEP_SQUARES) * gradient * gradient
                )
                step = mean / root(square + 1e-24)
                slope = dual - step * paces[0]
                # A pull has no natural size, so its steps grow with it.
                pull = dual - step * paces[1] * (size(a) + dual + net.least_pulls[slot])
                dual = if_above(size(state), 0.0, pull, if_above(slope, 1.0, 1.0, slope))
                store(duals, slot, if_above(dual, 0.0, if_above(dual, 1e6, 1e6, dual), 0.0))
                store(moments, 3 * slot, mean)
                store(moments, 3 * slot + 1, square)
                store(
                    moments, 3 * slot + 2, 0.8 * load(moments, 3 * slot + 2) + 0.2 * if_above(a, 0.0, a, 0.0)
                )
            store(values, unit, value)


@compiled()
def _rank(net: Reduced, states: Array, outer: Array, moments: Array, scores: Array, slots: Array) -> None:
    """The slots whose chords cost most. A lopsided range counts for more, since one of its halves soon closes.

    At the best duals, the coefficient of a ReLU that is wrong may be just 0. Then it was above 0 in recent steps.
    """
    scores[:], slots[:] = 0, -1
    for slot in range(len(net.gaps)):
        a = load(outer, slot)
        cost = if_above(a, 0.0, a, 0.0) + load(moments, 3 * slot + 2)
        score = if_above(size(load(states, slot)), 0.0, 0.0, cost * np.sqrt(net.gaps[slot]))
        named = filled(slot)
        for place in range(len(scores)):
            held, holder = load(scores, place), load(slots, place)
            store(scores, place, if_above(score, held, score, held))
            store(slots, place, if_above(score, held, named, holder))
            score, named = if_above(score, held, held, score), if_above(score, held, holder, named)


@compiled()
def descend(
    net: Reduced,
    steps: int,
    pace: float,
    targets: Array,
    signs: Array,
    states: Array,
    duals: Array,
    tops: Array,
    candidates: Array,
    corners: Array,
) -> int:
    """Bound sign * (the target slot's argument) on each leaf, until it is below 0. Returns the number of passes.

    `tops` holds at first what each leaf's parent reached; one that is still above that gets more steps. The duals
    improve in place. `candidates` gets the best slots to split next, or -1, and `corners` as many as it has room for.
    """
    (count, slots), passes = states.shape, 0
    values, aims, moments = _rows(len(net.slots)), _rows(4), _rows(3 * slots)
    own, now, best, outer = _rows(slots), _rows(slots), _rows(slots), _rows(slots)
    scores, ranked = _rows(candidates.shape[1]), _rows(candidates.shape[1])
    for first in range(0, count, LANES):
        lanes = min(LANES, count - first)
        for lane in range(lanes):
            aims[_TARGET, lane], aims[_SIGN, lane] = targets[first + lane], signs[first + lane]
            for slot in range(slots):
                own[slot, lane], now[slot, lane] = states[first + lane, slot], duals[first + lane, slot]
        aims[_RECORD], moments[:] = np.inf, 0
        for step in range(_PATIENCE * steps + 1):
            _backward(net, aims, own, now, values, outer)
            top, record = load(aims, _TOP), load(aims, _RECORD)
            for slot in range(slots):
                store(best, slot, if_above(record, top, load(now, slot), load(best, slot)))
            store(aims, _RECORD, if_above(record, top, top, record))
            passes, is_done = passes + 2, True
            for lane in range(lanes):
                is_done &= aims[_RECORD, lane] < (0 if step < steps else max(tops[first + lane], 0))
            if is_done or step == _PATIENCE * steps:
                break
            rate = np.sqrt(1 - _KEEP_SQUARES ** (step + 1)) / (1 - _KEEP ** (step + 1))
            rate *= _LAST_PACE ** (step % steps / steps)
            _forward(
                net, own, now, values, outer, moments, (pace * rate / (1 + step // steps), _PULL_PACE * rate)
            )
        if steps:
            # A certificate has a byte for each slope. Adding 2^23 rounds to a whole number.
            for slot in range(slots):
                dual = load(best, slot)
                rounded = (dual * WHOLE_SLOPE + 2.0**23 - 2.0**23) / WHOLE_SLOPE
                store(best, slot, if_above(size(load(own, slot)), 0.0, dual, rounded))
            _backward(net, aims, own, best, values, outer)
            _rank(net, own, outer, moments, scores, ranked)
        else:
            passes -= 1
        for lane in range(lanes):
            tops[first + lane] = aims[_TOP, lane]
            for slot in range(slots if steps else 0):
                duals[first + lane, slot] = best[slot, lane]
            for place in range(len(ranked)):
                candidates[first + lane, place] = ranked[place, lane]
            for unit in range(net.inputs if first + lane < len(corners) else 0):
                corners[first + lane, unit] = values[unit, lane]
    return passes


def rehearse() -> None:
    floats, wholes, table = np.zeros(0, np.float32), np.zeros(0, np.int32), np.zeros((0, TILE), np.float32)
    tiles = Tiles(wholes.astype(np.uint32), wholes.astype(np.uint32), table)
    net = Reduced(0, tiles, tiles, floats, floats, wholes, floats, floats, floats)
    descend(net, 0, 0.0, wholes, wholes, table.astype(np.int8), table, floats, table.astype(np.int32), table)
