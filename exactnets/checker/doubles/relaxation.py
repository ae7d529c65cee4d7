"""Linear bounds in doubles, on many regions at once. `bounds/integers.py` states the method.

Rounding. Let u = 2^-53, and let n be the number of values and rows, plus the r of `fusing.py`, plus 8. A sum
of k products, in any order and with or without fused operations, is off by at most k u / (1 - k u) times the sum
of their sizes.
For a ReLU or a row with argument z = W h + b, let m bound the ends of z's range, and |W| |h| + |b| with the
sizes S of `fusing.py` for |W| and |b|.
Passing from a coefficient a of relu(z) to a coefficient c of z, and on to c W and c b, with s = max(|a|, |c|):

- W and b carry r roundings, which loses about r u s m;
- forming c and the constant of the inequality loses under 6 u s m;
- each coefficient of an earlier value is one sum of under n products, which loses about n u s m in all;
- the top is one sum of under 4 n terms. Those of this ReLU have sizes under 4 s m, so it loses about 16 n u s m.

That is under 20 n u s m, and the step adds at least s `slack`, with slack = 32 n u m + TINY, to the top.
The rest covers the rounding of m and of the slack. Inputs, and interval arithmetic, have fewer such terms.
A held level has z for relu(z), and both its slopes are 1. It has its own m and slack, its values count in n, and its
step is the same sums and products, so the same count covers it. Later levels read it as they read a ReLU, with |h|
bounded by the larger end in size.

An underflow loses under 2^-600 of a weight, a product, or the centre or radius of a range. That is multiplied
by a value or a weight, both checked to be at most HUGE, and perhaps by s. So TINY in the slack, and once more
in the top, covers them all.
An overflow leaves the top infinite or NaN, since every coefficient meets a positive slack. It then counts as +inf.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..bounds import HUGE, RAMP, UNSTABLE, Combination, Layout
from ..data import require
from .convolution import Convolution
from .fusing import fused

Array = NDArray[Any]
TINY = 1 / HUGE
_ROW_ENTRIES, _MOST_ENTRIES = 25_000, 2**24
"""Rows are substituted in groups that fit a core's cache, or in a wide net its memory."""


class Regions(NamedTuple):
    """One row for each region: the bounds of all values, and whether each case is open."""

    low: Array
    high: Array
    cases: Array

    def take(self, which: Any) -> "Regions":
        return Regions(self.low[which], self.high[which], self.cases[which])


class Level(NamedTuple):
    """In each region, lower z <= the level's output <= upper z + gap - slack for low <= z <= high."""

    low: Array
    high: Array
    slack: Array
    upper: Array
    lower: Array
    gap: Array


class FloatNet:
    def __init__(self, layout: Layout) -> None:
        starts, cases = layout.starts, layout.cases
        self.starts, self.cases, self.inputs = starts, cases, starts[1]
        self.spans = [slice(a, b) for a, b in pairwise(starts)]
        self.floors = [*layout.floors, 0]  # Nothing reads the output of the rows' level.
        self.is_relu = np.repeat(np.equal(layout.floors, 0), np.diff(starts))
        self.maps, self.sizes, roundings = fused(layout)
        # Where nothing cancelled in multiplying blocks out, |W| is S and need not be held twice.
        self.spreads = [
            {
                i: sizes[i] if isinstance(w, Convolution) or not (abs(w) != sizes[i]).sum() else abs(w)
                for i, w in blocks.items()
            }
            for (blocks, _), (sizes, _) in zip(self.maps, self.sizes, strict=True)
        ]
        self.rows = len(self.maps[-1].bias)
        self.n_weights = sum(w.size for blocks, _ in self.maps for w in blocks.values())
        self.precision = 32 * (starts[-1] + self.rows + roundings + 8) * 2.0**-53
        self.batch = max(1, min(256, 2**21 // (starts[-1] + len(cases) * (self.inputs + self.rows) + 1)))

    def root(self, low: Sequence[float], high: Sequence[float]) -> Regions:
        unknown = np.full(self.starts[-1] - self.inputs, np.inf)
        return Regions(
            np.r_[low, -unknown][None], np.r_[high, unknown][None], np.ones((1, len(self.cases)), bool)
        )

    @np.errstate(all="ignore")
    def relax(
        self, regions: Regions, tighten: Array, tick: Callable[[], None], depth: int | None = None
    ) -> list[Level]:
        """Narrow so many levels in place, as `tighten` says for each region. The very last is that of the rows."""
        narrow, substitute = tighten > 0, tighten == 1
        levels: list[Level] = []
        values: list[tuple[Array, Array, Array]] = []
        for k, ((blocks, bias), floor) in enumerate(zip(self.maps[:depth], self.floors, strict=False)):
            if k < len(self.spans):
                low, high = regions.low[:, self.spans[k]], regions.high[:, self.spans[k]]
            else:
                low, high = np.zeros((2, len(tighten), self.rows))
            size: Any = (
                sum((values[i][2] @ w.T for i, w in self.sizes[k].blocks.items()), self.sizes[k].bias)
                if k
                else 0
            )
            if 0 < k < len(self.spans) and narrow.any():
                centre = sum((values[i][0] @ w.T for i, w in blocks.items()), bias)
                radius: Any = sum(values[i][1] @ w.T for i, w in self.spreads[k].items())
                radius += self.precision * size + TINY
                np.maximum(low, centre - radius, out=low, where=narrow[:, None])
                np.minimum(high, centre + radius, out=high, where=narrow[:, None])
                if floor == 0 and any(blocks) and substitute.any():
                    self._substitute(k, low, high, substitute, self.precision * size + TINY, levels, tick)
            size = np.maximum(size, np.maximum(abs(low), abs(high)))
            require((size <= HUGE).all(), "a bound is too large")
            slack = self.precision * size + TINY
            upper = _chord(low, high) if floor == 0 else np.ones_like(low)
            least, most = np.maximum(low, floor), np.maximum(high, floor)
            # The output less upper z is convex, so it is largest at an end.
            gap = np.maximum(least - upper * low, most - upper * high) + slack
            levels.append(Level(low, high, slack, upper, np.clip(0.5 + RAMP * (upper - 0.5), 0, 1), gap))
            values.append(((least + most) / 2, (most - least) / 2, np.maximum(abs(least), abs(most))))
        regions.cases[(regions.low > regions.high).any(1)] = False
        return levels

    def _substitute(
        self, k: int, low: Array, high: Array, tighten: Array, slack: Array, levels: list[Level], tick: Any
    ) -> None:
        chord, (blocks, bias) = _chord(low, high), self.maps[k]
        owners, relus = np.nonzero((chord > UNSTABLE) & (chord < 1 - UNSTABLE) & tighten[:, None])
        step = max(64, _ROW_ENTRIES // max(1, *(b - a for a, b in pairwise(self.starts))))
        step = min(step, 1 + _MOST_ENTRIES // (self.starts[-1] + 1))
        for first in range(0, len(owners), step):
            tick()
            at = owner, relu = owners[first : first + step], relus[first : first + step]
            rows = {i: dense(w[relu]) for i, w in blocks.items()}
            negated = {i: -w for i, w in rows.items()}
            low[at] = np.maximum(low[at], -self._top(negated, slack[at] - bias[relu], owner, levels)[0])
            high[at] = np.minimum(high[at], self._top(rows, slack[at] + bias[relu], owner, levels)[0])

    def _top(
        self, pending: dict[int, Array], top: Array, owner: Array, levels: list[Level], chosen: Any = None
    ) -> tuple[Array, Array]:
        """Bound top + the sum of pending[k] . (level k), each row in its owner's region. NaN is "not chosen"."""
        while k := max(pending, default=0):
            a, level = pending.pop(k), levels[k]
            above, below = np.maximum(a, 0), np.minimum(a, 0)
            if chosen is None:
                top = top + _dots(above, level.gap.take(owner, 0)) - _dots(below, level.slack.take(owner, 0))
            above *= level.upper.take(owner, 0)
            below *= level.lower.take(owner, 0)
            c = np.add(above, below, out=above)
            if chosen is not None:
                c = np.where(np.isnan(given := chosen[:, self.spans[k]]), c, given)
                low, high = level.low[owner], level.high[owner]
                ends = np.array([low, high, np.minimum(np.maximum(low, 0), high)])
                top = top + (a * np.maximum(ends, self.floors[k]) - c * ends).max(0).sum(1)
                top = top + _dots(np.maximum(abs(a), abs(c)), level.slack[owner])
            top = top + c @ self.maps[k].bias
            for i, w in self.maps[k].blocks.items():
                pending[i] = pending[i] + c @ w if i in pending else c @ w
        a, level = pending.get(0, np.zeros((len(owner), self.inputs))), levels[0]
        top = top + _dots(np.maximum(a, 0), (level.high + level.slack).take(owner, 0))
        top = top + _dots(np.minimum(a, 0), (level.low - level.slack).take(owner, 0)) + TINY
        return np.where(np.isfinite(top), top, np.inf), a

    @np.errstate(all="ignore")
    def combine(self, levels: list[Level], owner: Array, weights: Array, chosen: Any) -> tuple[Array, Array]:
        """The top and the inputs' coefficients for each row of `weights`, which multiply the facts' rows."""
        blocks, bias = self.maps[-1]
        top = weights @ bias + _dots(abs(weights), levels[-1].slack[owner])
        return self._top({i: weights @ w for i, w in blocks.items()}, top, owner, levels, chosen)

    def spread(self, combinations: Sequence[Combination]) -> tuple[Array, Array | None]:
        """The `weights` and `chosen` of `combine`."""
        weights = np.zeros((len(combinations), self.rows))
        listed = any(combination.relus for combination in combinations)
        chosen = np.full((len(combinations), self.starts[-1]), np.nan) if listed else None
        for row, (case, multipliers, relus, coefficients) in enumerate(combinations):
            weights[row, self.cases[case]] = multipliers
            if chosen is not None:
                chosen[row, relus] = coefficients
        return weights, chosen

    @np.errstate(all="ignore")
    def clip(self, regions: Regions, owner: Array, case: Array, top: Array, a: Array) -> Regions:
        """What is left of the regions by what `combine` found: fewer cases, and a box around those."""
        regions = regions.take(np.arange(len(regions.low)))
        low, high = regions.low[:, : self.inputs], regions.high[:, : self.inputs]
        kept = np.nextafter(np.maximum(top, 0)[:, None] / abs(a), np.inf)
        kept[np.isnan(kept)] = np.inf
        lows, highs = (np.repeat(end[:, None], len(self.cases), 1) for end in (low, high))
        np.maximum.at(
            lows, (owner, case), np.where(a > 0, np.nextafter(high[owner] - kept, -np.inf), -np.inf)
        )
        np.minimum.at(highs, (owner, case), np.where(a < 0, np.nextafter(low[owner] + kept, np.inf), np.inf))
        regions.cases[owner[top < 0], case[top < 0]] = False
        regions.cases[(lows > highs).any(2)] = False
        alive, is_open = regions.cases.any(1), regions.cases[:, :, None]
        low[alive] = lows.min(1, where=is_open, initial=np.inf)[alive]
        high[alive] = highs.max(1, where=is_open, initial=-np.inf)[alive]
        return regions

    def halves(self, regions: Regions, splits: Array) -> Regions:
        """The two children of each region, in turn."""
        both = regions.take(np.repeat(np.arange(len(splits)), 2))
        index = np.flatnonzero(splits >= self.starts[-1])
        apart = splits[index, None] - self.starts[-1] == np.arange(len(self.cases))
        both.cases[2 * index] &= apart
        both.cases[2 * index + 1] &= ~apart
        index = np.flatnonzero(splits < self.starts[-1])
        splits = splits[index]
        low, high = regions.low[index, splits], regions.high[index, splits]
        point = np.where(splits < self.inputs, (low + high) / 2, 0)
        both.high[2 * index, splits] = np.minimum(high, point)
        both.low[2 * index + 1, splits] = np.maximum(low, point)
        return both


def _chord(low: Array, high: Array) -> Array:
    return np.where(high > 0, high / (high - np.minimum(low, 0)), 0)


def _dots(a: Array, b: Array) -> Any:
    return np.einsum("ij,ij->i", a, b)


def dense(matrix: Any) -> Array:
    """A large matrix that is mostly zeros is held by SciPy."""
    array: Array = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
    return array
