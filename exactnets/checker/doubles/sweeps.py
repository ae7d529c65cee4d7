"""Sweeps in doubles. `bounds/sweeps.py` states the method, and `relaxation.py` bounds the rounding.

All leaves share one region, so each is a column. A level that is held, or a ReLU whose sign is known, passes its
coefficient on exactly or drops it; an infinite one still leaves a NaN. Any other ReLU is charged |a| times its slack,
and every value |c| times. Adding a pull and an aim to c rounds twice more, on numbers of size at most 2 (|a| + |c|).
"""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ..bounds import FREE, HUGE, OFF, ON, WHOLE_SLOPE, Sweep
from ..data import require
from .relaxation import TINY, Array, FloatNet, Level

_COLUMN_ENTRIES, _FEWEST_COLUMNS, _MOST_ENTRIES = 2**17, 16, 2**23
"""Leaves are bounded in groups that fit a core's cache, unless too few would share each pass over the weights."""


class Leaves(NamedTuple):
    """One row for each. It bounds sign * (its value) + multipliers . rows + pulls . (listed arguments)."""

    values: Array
    signs: Array
    multipliers: Array
    states: Array
    slopes: Array
    pulls: Array
    """Signed, and only where the state is not FREE."""


def batches(sweep: Sweep, count: int) -> Iterator[tuple[Leaves, Array]]:
    """So many leaves at a time, each with the number that its top may reach."""
    # A top that is at most -TINY is below 0.
    aims = np.array(sweep.aims or [(0, 0, 0)], float)
    limits = -aims[:, 1] * aims[:, 2] if sweep.aims else np.array([-TINY])
    multipliers, pulls = (np.frombuffer(field, "<f4") for field in (sweep.multipliers, sweep.pulls))
    require(
        all(((field >= 0) & (field <= HUGE)).all() for field in (multipliers, pulls)),
        "multipliers and pulls are numbers from 0 to 2^100",
    )
    slopes, found, width, rows = (
        np.frombuffer(sweep.slopes, np.uint8),
        sweep.leaves(),
        len(sweep.relus),
        len(sweep.rows),
    )
    while listed := list(islice(found, count)):
        n, trees = len(listed), np.array([tree for tree, _ in listed])
        require(trees[-1] < len(aims), "a sweep needs one whole tree for each aim")
        states = np.frombuffer(b"".join([states for _, states in listed]), np.uint8).reshape(n, width)
        split = states[states != FREE]
        require(len(split) <= len(pulls), "each split on the way to a leaf needs one pull")
        yield (
            Leaves(
                aims[trees, 0].astype(int),
                -aims[trees, 1],
                multipliers[: n * rows].reshape(n, rows),
                states,
                slopes[: n * width].reshape(n, width),
                np.where(split == OFF, -1, 1) * pulls[: len(split)],
            ),
            limits[trees],
        )
        multipliers, slopes, pulls = multipliers[n * rows :], slopes[n * width :], pulls[len(split) :]
    require(not len(pulls), "each split on the way to a leaf needs one pull")


class Sweeper:
    """Bounds leaves on one region, for the listed ReLUs and rows of a sweep."""

    def __init__(self, net: FloatNet, levels: list[Level], relus: Any, rows: Any) -> None:
        self.maps, self.starts, self.rows = net.maps[: len(levels)], net.starts, np.array(rows, int)
        self.relus = np.array(relus, int)
        self.levels = [Level(*(field[0] for field in level)) for level in levels]
        self.cuts = np.searchsorted(self.relus, net.starts)
        is_unlisted = net.is_relu.copy()
        is_unlisted[self.relus] = False
        self.unlisted = [
            np.flatnonzero(is_unlisted[span] & (level.low < 0) & (level.high > 0))
            for span, level in zip(net.spans, self.levels, strict=False)
        ]
        widest = max(len(level.low) for level in self.levels) + 1
        self.count = max(
            1, min(max(_COLUMN_ENTRIES // widest, _FEWEST_COLUMNS), _MOST_ENTRIES // net.starts[-1], 512)
        )

    def order(self, relus: Array) -> Array:
        return np.arange(len(relus))

    def tops(self, leaves: Leaves, tick: Callable[[], None]) -> Array:
        ends = np.r_[0, np.cumsum((leaves.states != FREE).sum(1))]
        tops = np.empty(n := len(leaves.values))
        for first in range(0, n, self.count):
            tick()
            last = min(first + self.count, n)
            part = Leaves._make(field[first:last] for field in leaves)
            part = part._replace(pulls=leaves.pulls[ends[first] : ends[last]])
            tops[first:last] = self._tops(part)
        return tops

    @np.errstate(all="ignore")
    def _tops(self, leaves: Leaves) -> Array:
        n, last = len(leaves.values), len(self.maps) - 1
        owners, places = np.nonzero(leaves.states)
        # The terms that are added: a value, a leaf and a weight each.
        holders, rows = np.nonzero(leaves.multipliers)
        values = np.r_[leaves.values, self.relus[places], self.starts[-1] + self.rows[rows]]
        owners = np.r_[np.arange(n), owners, holders]
        weights, homes = (
            np.r_[leaves.signs, leaves.pulls, leaves.multipliers[holders, rows]],
            np.searchsorted(self.starts, values, "right") - 1,
        )
        pending: dict[int, Array] = {}
        top = np.full(n, TINY)
        for k in range(last, -1, -1):
            level, (added,) = self.levels[k], np.nonzero(homes == k)
            if k in pending:
                c = pending.pop(k)
                if k:
                    top += self._through(k, c, leaves)
            elif len(added):
                c = np.zeros((len(level.low), n))
            else:
                continue
            np.add.at(c, (values[added] - self.starts[k], owners[added]), weights[added])
            if k:
                for i, w in self.maps[k].blocks.items():
                    part = w.T @ c
                    pending[i] = np.add(part, pending[i], out=part) if i in pending else part
                top += self.maps[k].bias @ c + level.slack @ np.abs(c, out=c)
            else:
                top += (level.low + level.high) / 2 @ c
                top += ((level.high - level.low) / 2 + level.slack) @ np.abs(c, out=c)
        return np.where(np.isfinite(top), top, np.inf)

    def _through(self, k: int, a: Array, leaves: Leaves) -> Any:
        """Turn the coefficients of a level's outputs into those of its arguments, in place. Returns what that costs."""
        level, listed = self.levels[k], slice(self.cuts[k], self.cuts[k + 1])
        named = self.relus[listed] - self.starts[k]
        units = np.r_[named, self.unlisted[k]]
        own, count = a[units], len(named)
        above, below = np.maximum(own, 0), np.minimum(own, 0)
        cost = level.slack[units] @ abs(own)
        states = leaves.states[:, listed].T
        owners, places = np.nonzero(states.T)
        above[places, owners] = below[places, owners] = 0
        cost += level.gap[units] @ above
        below[:count] *= leaves.slopes[:, listed].T / WHOLE_SLOPE
        below[count:] *= level.lower[units[count:], None]
        above *= level.upper[units, None]
        above += below
        above[places, owners] = own[places, owners] * (states[places, owners] == ON)
        if not level.upper.all():
            a *= (level.upper > 0)[:, None]
        a[units] = above
        return cost
