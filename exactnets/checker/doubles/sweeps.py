"""Sweeps in doubles. `bounds/sweeps.py` states the method, and `relaxation.py` bounds the rounding.

All leaves share one region, so each is a column. Only the units that a group of leaves reads are looked at. A ReLU that
is off has the output 0, and is left out unless it is listed. A held level, or an unlisted ReLU that is on, passes its
coefficient on exactly. Any other ReLU is charged |a| times its slack, and every value |c| times. Adding an aim and a
pull to c rounds twice more, on numbers of size at most |c| + the pull. The pull's share of that error needs no charge:
it only makes another pull >= 0.
"""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ..bounds import FREE, HUGE, OFF, ON, WHOLE_SLOPE, Sweep
from ..data import require
from .cones import Cones
from .relaxation import TINY, Array, FloatNet, Level

_GROUP, _MOST_ENTRIES = 128, 2**23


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
        self.maps, self.starts, self.floors = net.maps[: len(levels)], net.starts, net.floors
        self.relus, self.rows = np.array(relus, int), np.array(rows, int)
        # The ranges are views of the region, which the sweep's own aims narrow while its leaves wait on an executor.
        self.levels = [Level(*(field[0].copy() for field in level)) for level in levels]
        is_live = np.concatenate(
            [level.high > floor for level, floor in zip(self.levels, self.floors, strict=False)]
        )
        is_live[self.relus] = True
        self.cones = Cones(self.maps, np.split(is_live, self.starts[1 : len(levels)]))

    def tops(self, leaves: Leaves, tick: Callable[[], None]) -> Array:
        ends = np.r_[0, np.cumsum((leaves.states != FREE).sum(1))]
        tops = np.empty(n := len(leaves.values))
        count = max(1, min(_GROUP, _MOST_ENTRIES // sum(map(len, self.cones.is_live), 1)))
        for first in range(0, n, count):
            tick()
            last = min(first + count, n)
            part = Leaves._make(field[first:last] for field in leaves)
            tops[first:last] = self._tops(part._replace(pulls=leaves.pulls[ends[first] : ends[last]]))
        return tops

    @np.errstate(all="ignore")
    def _tops(self, leaves: Leaves) -> Array:
        n, (split, places), (holders, rows) = (
            len(leaves.values),
            leaves.states.nonzero(),
            leaves.multipliers.nonzero(),
        )
        # The terms that are added: a value or a row, a leaf and a weight each.
        values = np.concatenate([leaves.values, self.relus[places], self.starts[-1] + self.rows[rows]])
        owners = np.concatenate([np.arange(n), split, holders])
        weights = np.concatenate([leaves.signs, leaves.pulls, leaves.multipliers[holders, rows]])
        homes = np.searchsorted(self.starts, values, "right") - 1
        terms = [np.flatnonzero(homes == k) for k in range(len(self.levels))]
        named = [values[own] - start for own, start in zip(terms, self.starts, strict=False)]
        units, top = self.cones.units(named), np.full(n, TINY)
        pending: dict[int, Array] = {}
        for k in reversed(range(len(units))):
            if not len(own := units[k]):
                continue
            level = Level(*(field[own] for field in self.levels[k]))
            c = pending.pop(k) if k in pending else np.zeros((len(own), n))
            if self.floors[k] == 0 and k < len(self.starts) - 1:
                top += self._through(c, level, own + self.starts[k], leaves)
            np.add.at(c, (np.searchsorted(own, named[k]), owners[terms[k]]), weights[terms[k]])
            for i in (i for i in self.maps[k].blocks if len(units[i])):
                part = self.cones.transposed(k, i, own, units[i]) @ c
                pending[i] = np.add(part, pending[i], out=part) if i in pending else part
            top += (self.maps[k].bias[own] if k else (level.low + level.high) / 2) @ c
            top += (level.slack if k else (level.high - level.low) / 2 + level.slack) @ np.abs(c, out=c)
        return np.where(np.isfinite(top), top, np.inf)

    def _through(self, a: Array, level: Level, values: Array, leaves: Leaves) -> Any:
        """Turn the coefficients of ReLUs into those of their arguments, in place. Returns what that costs.

        A ReLU that is on, and is not listed, passes its coefficient on as it is.
        """
        _, named, places = np.intersect1d(values, self.relus, assume_unique=True, return_indices=True)
        is_other = level.low < 0
        is_other[named] = False
        units, count = np.concatenate([named, np.flatnonzero(is_other)]), len(named)
        own, states = a[units], leaves.states.T[places]
        above, below = np.maximum(own, 0), np.minimum(own, 0)
        cost = level.slack[units] @ above - level.slack[units] @ below
        split = states.nonzero()
        above[split] = below[split] = 0
        cost += level.gap[units] @ above
        below[:count] *= leaves.slopes.T[places] / WHOLE_SLOPE
        below[count:] *= level.lower[units[count:], None]
        above *= level.upper[units, None]
        above += below
        above[split] = own[split] * (states[split] == ON)
        a[units] = above
        return cost
