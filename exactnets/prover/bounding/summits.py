"""Climbing to a local maximum of one row: a linear program on a piece of the net, then on the piece beyond it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from exactnets.checker.doubles import Array, FloatNet
from exactnets.prover.bounding import pivots
from exactnets.prover.bounding.compiling import wait_for
from exactnets.prover.bounding.passes import backward, forward
from exactnets.prover.bounding.relaxation import Tableau, Vertex
from exactnets.runtime.budget import Budget

_PIECES, _WALLS, _MOST_WALLS = 60, 48, 1000
_MISS = 1e-7


class Summit(NamedTuple):
    value: float
    vertex: Vertex
    pulls: Array
    """For each input, how fast the value would rise with its end."""


def arguments(net: FloatNet, points: Array, on: Array | None = None) -> Array:
    """For each point, all values and then the rows. With `on`, those of that piece's affine map."""
    return np.concatenate(
        forward(net, points, None if on is None else lambda k, z: z * on[..., net.spans[k]]), 1
    )


def gradients(net: FloatNet, on: Array, listed: Array) -> Array:
    """Of the listed entries of `arguments`, on one piece or each on its own."""
    own = np.zeros((len(listed), net.starts[-1] + net.rows))
    own[np.arange(len(listed)), listed] = 1
    pending = backward(
        net, own[:, net.starts[-1] :], lambda k, a: own[:, net.spans[k]] + a * on[..., net.spans[k]]
    )
    slopes: Array = own[:, : net.inputs] + pending[0]
    return slopes


def piece_at(net: FloatNet, values: Array) -> Array:
    on: Array = (values[..., : net.starts[-1]] > 0) | ~net.is_relu
    return on


def summit(
    net: FloatNet, low: Array, high: Array, point: Array, row: int, sides: Sequence[int], budget: Budget
) -> Summit | None:
    """Raise the row from a point of the box, and keep the `sides` >= 0. None if its piece has no such point."""
    wait_for(pivots.penalties, budget.keep_time)
    corners = np.where(np.random.default_rng(0).random((8, net.inputs)) < 0.5, low, high)
    values = arguments(net, np.r_[point[None], corners])
    swings = abs(values - values[0]).max(0) + 1e-9 * abs(values[0]) + 1e-100
    on, at, best = piece_at(net, values[0]), values[0], None
    rows = net.starts[-1] + np.array([*sides, row])
    for _ in range(_PIECES):
        found = _on_piece(net, low, high, on, at, rows, swings, budget)
        if found is None:
            break
        top, at = found
        if best and top.value <= best.value + 1e-11 * swings[rows[-1]]:
            break
        best, on = top, on.copy()
        if not top.vertex.kinks:
            break
        on[top.vertex.kinks] ^= True
    return best


def _on_piece(
    net: FloatNet, low: Array, high: Array, on: Array, at: Array, rows: Array, swings: Array, budget: Budget
) -> tuple[Summit, Array] | None:
    """Few of the piece's walls matter, so the program gets the nearest, and then any that its solution crosses."""
    (relus,), width = np.nonzero(net.is_relu), high - low
    signs, walls = np.r_[2.0 * on - 1, np.ones(net.rows)] / swings, np.zeros(0, int)
    start, room = at, (signs * at)[relus]
    more = relus[np.argsort(room, kind="stable")[:_WALLS]]
    slopes = np.zeros((0, net.inputs))
    while len(walls) <= _MOST_WALLS:
        new = more if len(slopes) else np.r_[more, rows]
        walls, slopes = np.r_[more, walls], np.r_[gradients(net, on, new), slopes]
        listed = np.r_[walls, rows]
        table = slopes * signs[listed, None] * width
        table[-1] /= (unit := abs(table[-1]).max() or 1)
        shares = 1.0 * (table[-1] > 0)
        heights = signs[listed] * (start[listed] + slopes @ (low + width * shares - start[: net.inputs]))
        caps = np.r_[np.ones(net.inputs), np.full(len(listed) - 1, np.inf)]
        tableau = Tableau(
            table, heights, np.arange(net.inputs, len(caps)), np.arange(net.inputs), shares, caps
        )
        budget.tick(300 + len(new) * net.n_weights / 10_000)
        for _ in range(1 + len(caps) // 10):
            status, touched = pivots.solve(*tableau, -np.inf, 100)
            budget.tick(touched / 3000)
            if status != pivots.UNFINISHED:
                break
        if status != pivots.OPTIMAL:
            return None
        solution = tableau.solution()[: net.inputs]
        point = low + width * solution.clip(0, 1)
        at = arguments(net, point[None], on)[0]
        room = (signs * at)[relus]
        more = np.setdiff1d(
            relus[np.argsort(room, kind="stable")[: min((room < -_MISS).sum(), _WALLS)]], walls
        )
        if not len(more):
            tight = np.sort(listed[tableau.free[tableau.free >= net.inputs] - net.inputs])
            is_row = tight >= net.starts[-1]
            free = np.sort(tableau.basic[tableau.basic < net.inputs]).tolist()
            kinks, sides = tight[~is_row].tolist(), (tight[is_row] - net.starts[-1]).tolist()
            pulls = tableau.duals(-1)[: net.inputs] * unit * swings[rows[-1]] / np.where(width > 0, width, 1)
            return Summit(at[rows[-1]], Vertex(point, on, kinks, sides, free, solution > 0.5), pulls), at
    return None
