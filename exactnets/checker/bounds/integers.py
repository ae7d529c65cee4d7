"""The rule `bounds` in integers, one node at a time: the reference, and the statement of the method.

All rests on one inequality. If l <= z <= u, then for any numbers a and c,

    a relu(z) <= c z + (the largest value of a relu(t) - c t at t = l, t = u and the t nearest 0),

because a relu(t) - c t is linear on each side of 0. Each z is affine in earlier levels, so applying this
from the last level to the first bounds an affine function of the values by one of the inputs alone.
The same holds with t for relu(t), on a level that is held.
The choice of c cannot make it wrong. A number n stands for n / ONE, and is rounded in the safe direction.
"""

from bisect import bisect_right
from copy import copy
from math import inf, nextafter
from operator import add, mul

from ..data import require
from ..logic import Context
from .fusing import BITS, ONE, fused
from .layout import HUGE, Layout
from .sweeps import FREE, OFF, ON, WHOLE_SLOPE, Sweep, narrow, unpacked
from .trees import INTERVALS, RAMP, UNSTABLE, Combination, Node

Box = list[tuple[float, float]]


def replay(layout: Layout, nodes: list[Node], context: Context) -> None:
    net, inputs = _Net(layout), layout.starts[1]
    unknown = [inf] * (layout.starts[-1] - inputs)
    low, high = [*layout.low, *(-end for end in unknown)], [*layout.high, *unknown]
    regions = [(low, high, set(range(len(layout.cases))))]
    for node in nodes:
        context.tick()
        low, high, cases = regions.pop()
        for sweep in node.sweeps:
            if cases:
                net.tighten(low, high, False, sweep.depth(layout.starts))
                if cases := _unless_empty(low, high, cases):
                    net.check(sweep)
                    cases = _unless_empty(low, high, sweep.apply(low, high, cases, layout.cases))
        if cases and node.tighten:
            net.tighten(low, high, node.tighten != INTERVALS)
        cases = _unless_empty(low, high, cases)
        least, most = list(low), list(high)
        if cases and node.combinations:
            boxes = net.clip(low, high, cases, node.combinations)
            cases = set(boxes)
            for axis, sides in enumerate(zip(*boxes.values(), strict=True)):
                least[axis], most[axis] = min(a for a, _ in sides), max(b for _, b in sides)
        # The box takes the stated ends and not the computed ones, so it is the same in both arithmetics.
        for j, side, end in node.ends if cases else []:
            require(least[j] >= end if side > 0 else most[j] <= end, "a bound does not follow")
            if j < inputs:
                narrow(low, high, [(j, side, end)])
        if (index := node.split) is not None and index >= len(low):
            apart = {index - len(low)}
            regions += [(list(low), list(high), cases - apart), (low, high, cases & apart)]
        elif index is not None:
            # Whatever the point is, a value lies on one side of it.
            point = (low[index] + high[index]) / 2 if index < inputs else 0.0
            above, below = list(low), list(high)
            above[index], below[index] = max(low[index], point), min(high[index], point)
            regions += [(above, high, cases), (low, below, cases)]
        else:
            cases = cases - {node.exact.case} if node.exact else cases
            require(node.is_branch or not cases, "the bounds leave a case open")


def _unless_empty(low: list[float], high: list[float], cases: set[int]) -> set[int]:
    return set() if any(a > b for a, b in zip(low, high, strict=True)) else cases


class _Net:
    def __init__(self, layout: Layout) -> None:
        self.starts, self.cases, self.tick = layout.starts, layout.cases, layout.tick
        self.maps, self.floors = fused(layout), layout.floors
        self.columns = [{k: list(zip(*w, strict=True)) for k, w in m.blocks.items()} for m in self.maps]
        self.ends: list[list[tuple[int, int]]] = []
        self.slopes: list[list[tuple[int, int]]] = []
        self.reach = 0
        """At least 2 (1 + the sizes of all values so far). Rounding a row's weights moves it by this / ONE."""

    def _admit(self, level: int, low: list[float], high: list[float]) -> None:
        """Take the level's bounds as they now stand. Levels come in order."""
        if level == 0:
            self.ends, self.slopes, self.reach = [], [], 2 * ONE
        span = range(self.starts[level], self.starts[level + 1])
        self.ends.append([(_below(low[j]), -_below(-high[j])) for j in span])
        self.reach += 2 * sum(max(-a, b, 0) for a, b in self.ends[-1])
        chords = [_chord(low[j], high[j]) if self.floors[level] == 0 else 1.0 for j in span]
        self.slopes.append([(_below(s), _below(min(max(0.5 + RAMP * (s - 0.5), 0), 1))) for s in chords])

    def _output(self, level: int, argument: int) -> int:
        return max(argument, 0) if self.floors[level] == 0 else argument

    def tighten(
        self, low: list[float], high: list[float], substitute: bool, depth: int | None = None
    ) -> None:
        """Narrow each argument's bounds by interval arithmetic, then by substitution if its sign is open."""
        self._admit(0, low, high)
        for level in range(len(self.starts) - 1)[1:depth]:
            blocks, bias = self.maps[level]
            ranges = {k: [(self._output(k, a), self._output(k, b)) for a, b in self.ends[k]] for k in blocks}
            is_deep_relu = any(blocks) and self.floors[level] == 0
            for row, j in enumerate(range(self.starts[level], self.starts[level + 1])):
                self.tick()
                terms = [
                    (w * a, w * b)
                    for k in blocks
                    for w, (a, b) in zip(blocks[k][row], ranges[k], strict=True)
                ]
                low[j] = max(low[j], -_float(self.reach - bias[row] * ONE - sum(map(min, terms))))
                high[j] = min(high[j], _float(self.reach + bias[row] * ONE + sum(map(max, terms))))
                if substitute and is_deep_relu and UNSTABLE < _chord(low[j], high[j]) < 1 - UNSTABLE:
                    unit = [ONE * (i == row) for i in range(len(bias))]
                    low[j] = max(low[j], -_float(self._top(level, [-c for c in unit], {})[0]))
                    high[j] = min(high[j], _float(self._top(level, unit, {})[0]))
            self._admit(level, low, high)

    def _top(
        self, start: int, c: list[int], chosen: dict[int, int], added: dict[int, int] | None = None
    ) -> tuple[int, list[int]]:
        """For f = c . (map `start`) + added . values: a top and slopes a, with f <= top - sum |a_i| d_i.

        d_i is the distance of input i from its end that makes a_i x_i largest. Both are over ONE^2.
        """
        top = 0  # Over ONE^3.
        pending, added = [[0] * len(ends) for ends in self.ends[:start]], added or {}
        pending[0] = [added.get(j, 0) << BITS for j in range(self.starts[1])]
        for level in range(start, 0, -1):
            self.tick()
            if level < start:
                c = []
                relus = zip(pending[level], self.ends[level], self.slopes[level], strict=True)
                for j, (a, (low, high), (upper, lower)) in enumerate(relus, self.starts[level]):
                    c.append(chosen.get(j, a * (upper if a > 0 else lower) >> 2 * BITS))
                    scaled = c[-1] << BITS
                    top += max(
                        a * self._output(level, t) - scaled * t for t in (low, high, min(max(low, 0), high))
                    )
                    c[-1] += added.get(j, 0)
            if not any(c):
                continue
            top += (sum(map(mul, c, self.maps[level].bias)) << BITS) + sum(map(abs, c)) * self.reach
            for k, columns in self.columns[level].items():
                pending[k] = list(map(add, pending[k], [sum(map(mul, c, column)) for column in columns]))
        top += sum(max(a * low, a * high) for a, (low, high) in zip(pending[0], self.ends[0], strict=True))
        return -(-top >> BITS), pending[0]

    def check(self, sweep: Sweep) -> None:
        """Require each leaf's inequality, on the levels just tightened. A rounded multiplier or pull stays >= 0."""
        multipliers, pulls = unpacked("f", sweep.multipliers), unpacked("f", sweep.pulls)
        require(
            all(0 <= number <= HUGE for number in multipliers + pulls),
            "multipliers and pulls are numbers from 0 to 2^100",
        )
        leaves = list(sweep.leaves())
        count = sum(len(states) - states.count(FREE) for _, states in leaves)
        require(count == len(pulls), "each split on the way to a leaf needs one pull")
        weights, slopes, pulled = map(_below, multipliers), iter(sweep.slopes), map(_below, pulls)
        for tree, states in leaves:
            leaf, added = copy(self), {}
            leaf.ends, leaf.slopes = list(map(list, self.ends)), list(map(list, self.slopes))
            for j, state, slope in zip(sweep.relus, states, slopes, strict=False):
                level = bisect_right(self.starts, j) - 1
                unit = j - self.starts[level]
                (a, b), (upper, _) = self.ends[level][unit], self.slopes[level][unit]
                leaf.ends[level][unit], leaf.slopes[level][unit] = {
                    FREE: ((min(a, 0), max(b, 0)), (upper, slope * ONE // WHOLE_SLOPE)),
                    OFF: ((min(a, 0), 0), (0, 0)),
                    ON: ((0, max(b, 0)), (ONE, ONE)),
                }[state]
                if state != FREE:
                    added[j] = next(pulled) * (1 if state == ON else -1)
            limit = -1
            if sweep.aims:
                j, side, end = sweep.aims[tree]
                added[j], limit = added.get(j, 0) - side * ONE, _below(-side * end) << BITS
            own = dict(zip(sweep.rows, weights, strict=False))
            c = [own.get(row, 0) for row in range(len(self.maps[-1].bias))] if own else []
            require(leaf._top(len(self.ends), c, {}, added)[0] <= limit, "a leaf of a sweep does not follow")

    def clip(
        self, low: list[float], high: list[float], cases: set[int], combinations: list[Combination]
    ) -> dict[int, Box]:
        """The cases that stay open, each with a box that holds all its points.

        In a case, a combination f of its rows is >= 0. So top >= 0, and each d_i is at most top / |a_i|.
        """
        for level in range(len(self.starts) - 1):
            self._admit(level, low, high)
        whole = list(zip(low[: self.starts[1]], high, strict=False))
        boxes = {case: list(whole) for case in cases}
        for case, multipliers, relus, coefficients in combinations:
            if case not in boxes:
                continue
            weights = dict(zip(self.cases[case], map(_below, multipliers), strict=True))
            c = [weights.get(row, 0) for row in range(len(self.maps[-1].bias))]
            chosen = dict(zip(relus, map(_below, coefficients), strict=True))
            top, slopes = self._top(len(self.maps) - 1, c, chosen)
            box = boxes[case]
            for axis, (a, (left, right)) in enumerate(zip(slopes, whole, strict=True)):
                if 0 <= top < abs(a) * ONE:
                    kept = nextafter(top / abs(a), inf)
                    if a > 0:
                        box[axis] = max(box[axis][0], nextafter(right - kept, -inf)), box[axis][1]
                    else:
                        box[axis] = box[axis][0], min(box[axis][1], nextafter(left + kept, inf))
            if top < 0 or any(a > b for a, b in box):
                del boxes[case]
        return boxes


def _chord(low: float, high: float) -> float:
    return high / (high - min(low, 0)) if high > 0 else 0.0


def _below(value: float) -> int:
    p, q = value.as_integer_ratio()
    return (p << BITS) // q


def _float(value: int) -> float:
    """A float that is at least value / ONE^2."""
    require(abs(value) < ONE**3, "a bound is too large")
    return nextafter(value / ONE**2, inf)
