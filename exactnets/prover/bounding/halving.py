"""The search over boxes of inputs: one step, for a batch of nodes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from exactnets.checker.doubles import Array, FloatNet, Level, Regions
from exactnets.prover.bounding import attack
from exactnets.prover.bounding.frontier import Growth, Open, relaxing_work, written
from exactnets.prover.bounding.passes import backward, by_default_slopes
from exactnets.prover.bounding.slopes import WHOLE, tune

_EARLY = 2.0
"""A ReLU's gap also loosens the bounds of later ReLUs, so it counts this much more for each level after it."""
_FEW_UNSTABLE, _RIDGE_UNSTABLE = 30, 3
_TUNED_WITHIN = 30
"""Tuning seldom closes a case whose top is more than this many times the true margin."""


def halve(net: FloatNet, batch: list[Open], growth: Growth, tick: Callable[[], None]) -> tuple[Array, Array]:
    """Bound the nodes just as the checker will, and halve those still open. Returns points and their margins."""
    count = len(batch)
    regions = Regions(*map(np.concatenate, zip(*(node.region for node in batch), strict=True)))
    levels = net.relax(regions, np.ones(count, bool), tick)
    growth.work += 2 * relaxing_work(net, regions) + 100 * count
    owner, case, weights, top, slopes = _combinations(net, regions, levels, levels[0].high - levels[0].low)

    # The combination that comes nearest to closing each case, and one for each region that is furthest.
    order = np.lexsort((top, case, owner))
    best = order[np.unique((owner * len(net.cases) + case)[order], return_index=True)[1]]
    order = best[np.lexsort((-top[best], owner[best]))]
    lead = order[np.unique(owner[order], return_index=True)[1]]
    guide, towards = np.zeros((count, net.rows)), np.zeros((count, net.inputs))
    guide[owner[lead]], towards[owner[lead]] = weights[lead], slopes[lead]
    low, high = levels[0].low, levels[0].high
    tries = np.stack([np.where(towards > 0, high, low), (low + high) / 2], 1)
    scores = attack.margins(net, tries.reshape(2 * count, net.inputs)).reshape(count, 2)
    points, margins = tries[np.arange(count), scores.argmax(1)], scores.max(1)

    listed: list[list[Any]] = [[] for _ in batch]
    closed = np.zeros_like(regions.cases)
    closing = best[top[best] < 0]
    closed[owner[closing], case[closing]] = True
    near = best[(top[best] >= 0) & (top[best] < -_TUNED_WITHIN * margins[owner[best]] * weights[best].sum(1))]
    if len(near):
        rows = attack.membership(net)[case[near]]
        shares = (rows / rows.sum(1)[:, None] + weights[near] / weights[near].sum(1)[:, None]) / 2
        tuned, chosen = tune(net, levels, owner[near], shares)
        for row in np.flatnonzero(net.combine(levels, owner[near], tuned, chosen)[0] < 0).tolist():
            at, which = owner[near[row]], int(case[near[row]])
            closed[at, which] = True
            listed[at].append(written(which, tuned[row, rows[row]], chosen[row]))
    for row in closing.tolist():
        listed[owner[row]].append(written(int(case[row]), weights[row, net.cases[case[row]]]))
    regions.cases[closed] = False
    # A top near the rounding error would clip differently in the reference check.
    is_clear = top > 1e3 * attack.tolerance(net, levels)[owner] * weights.sum(1)
    clips = np.flatnonzero(
        (top[:, None] < abs(slopes) * (high - low)[owner]).any(1) & is_clear & ~closed[owner, case]
    )
    left = net.clip(regions, owner[clips], case[clips], top[clips], slopes[clips])
    ends = _narrow(low, high, left)
    is_changed = regions.cases.sum(1) != left.cases.sum(1)
    regions.cases[:] = left.cases
    for row in clips.tolist():
        if ends[owner[row]] or is_changed[owner[row]]:
            listed[owner[row]].append(written(int(case[row]), weights[row, net.cases[case[row]]]))

    (alive,) = np.nonzero(regions.cases.any(1))
    splits: list[int | None] = [None] * count
    if len(alive):
        inner = [Level(*(field[alive] for field in level)) for level in levels]
        axes = _influence(net, inner, guide[alive], towards[alive], (high - low)[alive]).argmax(1)
        unstable = ((regions.low < 0) & (regions.high > 0) & net.is_relu)[alive].sum(1)
        # No halving gets past a tie, or improves a bound that is already exact.
        is_tie = margins[alive] > -attack.tolerance(net, levels)[alive]
        hopeless = (unstable == 0) | (is_tie & (unstable <= _FEW_UNSTABLE))
        halves = net.halves(regions.take(alive), axes)
        for index, (row, axis) in enumerate(zip(alive.tolist(), axes.tolist(), strict=True)):
            splits[row], path = axis, batch[row].path
            # Nor does it get rid of the ReLUs along a ridge.
            most = (6 if unstable[index] <= _RIDGE_UNSTABLE else 20) * net.inputs
            on_relus = bool(hopeless[index]) or path.bit_length() > most
            for side in (0, 1):
                growth.left.append(
                    Open(-margins[row], 2 * path + side, halves.take([2 * index + side]), on_relus)
                )
    for node, split, stated, combinations in zip(batch, splits, ends, listed, strict=True):
        growth.nodes[node.path] = [split, 1, stated, *combinations]
    return points, margins


@np.errstate(all="ignore")
def _narrow(low: Array, high: Array, left: Regions) -> list[list[Any]]:
    """Move the boxes' ends in place to short decimals a little outside what is left, and list those moved."""
    ends: list[list[Any]] = [[] for _ in low]
    width = high - low
    scale = 10.0 ** np.ceil(np.log10(50 / width))
    for side, old, clipped in ((1, low, left.low), (-1, high, left.high)):
        limit = side * clipped[:, : low.shape[1]]
        new = np.floor((limit - 0.002 * width) * scale) / scale
        moved = np.nonzero(
            (new > side * old + 0.02 * width) & (new < limit) & left.cases.any(1, keepdims=True)
        )
        old[moved] = side * new[moved]
        for row, axis, end in zip(moved[0].tolist(), moved[1].tolist(), old[moved].tolist(), strict=True):
            ends[row].append([axis, side, end])
    return ends


def _combinations(net: FloatNet, regions: Regions, levels: list[Level], width: Array) -> list[Array]:
    """Each row of each open case alone, and a blend for the cases that no row closes."""
    found = [(np.zeros(0, int), np.zeros(0, int), np.zeros((0, net.rows)), np.zeros(0), width[:0])]
    for case, rows in enumerate(net.cases):
        (members,) = np.nonzero(regions.cases[:, case])
        if not len(members) or not rows:
            continue
        owner = np.repeat(members, len(rows))
        weights = 1.0 * (np.tile(rows, len(members))[:, None] == np.arange(net.rows))
        top, slopes = net.combine(levels, owner, weights, None)
        found.append((owner, np.full(len(owner), case), weights, top, slopes))
        tops = top.reshape(len(members), len(rows))
        left = (tops.min(1) >= 0) & np.isfinite(tops).all(1)
        if len(rows) > 1 and left.any() and len(rows) * net.inputs**2 < 20_000:
            swings = (slopes * width[owner] / 2).reshape(len(members), len(rows), net.inputs)[left]
            shares = _blend(tops[left] - abs(swings).sum(2), swings)
            mixed = (shares > 0).sum(1) > 1
            owner, weights = members[left][mixed], np.zeros((mixed.sum(), net.rows))
            weights[:, rows] = shares[mixed]
            found.append(
                (owner, np.full(len(owner), case), weights, *net.combine(levels, owner, weights, None))
            )
    return [np.concatenate(parts) for parts in zip(*found, strict=True)]


@np.errstate(all="ignore")
def _blend(centres: Array, swings: Array) -> Array:
    """Whole multipliers that make the top of a mean of affine functions on a box nearly least.

    The top is convex and piecewise linear on the way to any one function, so only its kinks are tried.
    """
    count, rows, inputs = swings.shape
    index = np.arange(count)
    shares = np.eye(rows)[(centres + abs(swings).sum(2)).argmin(1)]
    for _ in range(min(rows, 4) if inputs else 0):
        centre, swing = (shares * centres).sum(1), (shares[:, :, None] * swings).sum(1)
        change = swings - swing[:, None]
        steps = np.nan_to_num(np.clip(-swing[:, None] / change, 0, 1))
        tops = abs(swing[:, None, None] + steps[..., None] * change[:, :, None]).sum(3)
        tops += centre[:, None, None] + steps * (centres - centre[:, None])[..., None]
        row, kink = np.divmod(tops.reshape(count, -1).argmin(1), inputs)
        step = steps[index, row, kink] * (tops[index, row, kink] < centre + abs(swing).sum(1))
        shares *= 1 - step[:, None]
        shares[index, row] += step
    return np.round(shares * WHOLE)


@np.errstate(all="ignore")
def _influence(net: FloatNet, levels: list[Level], guide: Array, slopes: Array, width: Array) -> Array:
    """How much of each bound's looseness is owed to each input's width.

    A ReLU loses its coefficient times its gap, which is shared out by how far each input moves its argument.
    """
    count, inputs = width.shape
    pending = backward(net, guide, by_default_slopes(levels))
    score = 1e-3 * abs(slopes) * width
    moves = [width[:, :, None] * np.eye(inputs)]
    for k, level in enumerate(levels[1:-1], 1):
        move: Any = sum(moves[i].reshape(count * inputs, -1) @ w.T for i, w in net.maps[k].blocks.items())
        move = move.reshape(count, inputs, -1)
        size = abs(move)
        loss = abs(pending[k]) * level.gap / (size.sum(1) + 1e-300)
        score += _EARLY ** (len(levels) - 2 - k) * (size @ loss[:, :, None])[:, :, 0]
        moves.append(move * level.upper[:, None])
    return np.nan_to_num(score) + 1e-300 * width
