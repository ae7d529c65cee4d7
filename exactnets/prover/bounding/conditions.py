"""Substitution on a box that linear conditions cut, such as a ball in the 1-norm, whose box alone is far too large.

What substitution leaves is affine in the inputs, so the best multiplier of one condition is found by sorting.
"""

import numpy as np

from exactnets.checker.doubles import Array, FloatNet, Leaves, Level, Sweeper, dense
from exactnets.prover.bounding.narrowing import Narrowing, better_ends, depth_of, packed
from exactnets.prover.bounding.passes import backward, by_default_slopes

_MOST_CONDITIONS, _MOST_ROWS, _ENTRIES = 8, 256, 2**20


def conditions_of(net: FloatNet) -> list[int]:
    """The rows that all cases have, and that read only the inputs."""
    blocks = net.maps[-1].blocks
    common = sorted(set.intersection(*map(set, net.cases))) if net.cases and 0 in blocks else []
    return [row for row in common[:_MOST_ROWS] if not depth_of(net, row)][:_MOST_CONDITIONS]


def substitute(narrowing: Narrowing, conditions: list[int]) -> list[Level]:
    """Narrow the ReLUs' ranges in order, and then close each case that one more row rules out."""
    net, region = narrowing.net, narrowing.region
    for k in range(1, len(net.spans)):
        levels = narrowing.levels()
        if net.floors[k] or not region.cases.any() or not len(relus := narrowing.open_relus(levels[: k + 1])):
            continue
        values, signs = np.tile(relus, 2), np.repeat([1, -1], len(relus))
        multipliers = _multipliers(narrowing, levels, k, values - net.starts[k], signs, conditions)
        tops = _tops(narrowing, levels, values, signs, conditions, multipliers)
        aims, kept = better_ends(
            Level(*(field[0] for field in levels[k])), net.starts[k], values, signs, tops
        )
        leaves = [(b"", own.tobytes(), b"") for own in multipliers[kept]]
        narrowing.add(packed([], conditions, aims, [-1] * len(aims), leaves))
    levels = narrowing.levels()
    rows = np.setdiff1d(np.arange(net.rows if net.rows <= _MOST_ROWS else 0), conditions)
    if len(rows) and region.cases.any():
        multipliers = np.zeros((len(rows), net.rows), "<f4")
        multipliers[:, conditions] = _multipliers(
            narrowing, levels, len(net.spans), rows, rows * 0 + 1, conditions
        )
        multipliers[np.arange(len(rows)), rows] = 1
        tops = _tops(narrowing, levels, 0 * rows, 0 * rows, list(range(net.rows)), multipliers)
        is_closing = tops < -levels[-1].slack[0, rows]
        for row, own in zip(rows[is_closing].tolist(), multipliers[is_closing], strict=True):
            used = sorted([*conditions, row])
            narrowing.sweeps.append(packed([], used, [], [-1], [(b"", own[used].tobytes(), b"")]))
            region.cases[0, [row in case for case in net.cases]] = False
    return levels


def _tops(
    narrowing: Narrowing,
    levels: list[Level],
    values: Array,
    signs: Array,
    rows: list[int],
    multipliers: Array,
) -> Array:
    none = np.zeros((len(values), 0), np.uint8)
    leaves = Leaves(values, signs, multipliers, none, none, np.zeros(0))
    return Sweeper(narrowing.net, levels, [], rows).tops(leaves, narrowing.budget.keep_time)


def _multipliers(
    narrowing: Narrowing, levels: list[Level], k: int, units: Array, signs: Array, conditions: list[int]
) -> Array:
    """For the bound of each signed unit of level k, those of the conditions, each the best after those before it."""
    net, (low, high) = narrowing.net, (end[0] for end in levels[0][:2])
    normals, radius = dense(net.maps[-1].blocks[0][conditions]), (high - low) / 2
    heights = normals @ (low + high) / 2 + net.maps[-1].bias[conditions]
    found, step = np.zeros((len(units), len(conditions)), "<f4"), max(1, _ENTRIES // net.starts[-1])
    for first in range(0, len(units), step):
        slopes = _slopes(net, levels, k, units[first : first + step], signs[first : first + step])
        narrowing.budget.tick(
            len(slopes) * (net.n_weights / 5000 + net.starts[-1] / 50 + net.inputs * len(conditions) / 20)
        )
        for column, (normal, height) in enumerate(zip(normals, heights, strict=True)):
            # The top is convex in the multiplier, and its derivative jumps where an input's slope changes sign.
            turns = np.where(normal != 0, -slopes / normal, 0)
            jumps = np.where(turns > 0, 2 * radius * abs(normal), 0)
            order, last = turns.argsort(1), height + radius @ abs(normal)
            start = last - jumps.sum(1)
            rises = start[:, None] + np.take_along_axis(jumps, order, 1).cumsum(1) >= 0
            index = np.arange(len(slopes))
            best = np.where(start < 0, turns[index, order[index, rises.argmax(1)]], 0)
            found[first : first + step, column] = best = np.nan_to_num(best).clip(0, 1e30)
            slopes += best[:, None] * normal
    return found


def _slopes(net: FloatNet, levels: list[Level], k: int, units: Array, signs: Array) -> Array:
    weights = np.zeros((len(units), len(net.maps[k].bias)))
    weights[np.arange(len(units)), units] = signs
    return backward(net, weights, by_default_slopes(levels), k)[0]
