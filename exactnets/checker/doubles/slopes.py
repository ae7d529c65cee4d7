"""The rules `twins` and `slopes` in doubles, on many leaves at once. `slopes/exact.py` states the method.

Rounding is paid for as in `relaxation.py`, with twice its precision. Each value has a slack, and every coefficient on
its output or on its argument adds its size times that slack to the top, which covers all that is later done with it.
A coefficient t that passes from a ReLU to its twin and to both arguments makes three more sums and one product, and is
charged |t| times both slacks, twice, and the precision times the range of the difference. So where nearly equal weights
cancel, the error is still measured against their full sizes. The net of the gradients has the same entries of W and S,
and no more values, so the same count holds of it.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from ..bounds import HUGE, RAMP, Layout, Map
from ..data import require
from ..logic import Context
from ..slopes import FINE_SIDE, SQUARINGS, Arithmetic, Cuts, Ends, require_few_gradients
from .relaxation import TINY, Array, FloatNet, Regions, dense
from .tasks import awaited

Tick = Callable[[], None]
_ENTRIES, _FEWEST_ROWS = 2**17, 64
_MOST_AHEAD = 64
"""Tasks that an executor has at a time. Their answers hold the ranges of all values."""


class Lines:
    """In each region, lower z - below <= a value's output <= upper z + above for its argument z, slack included."""

    def __init__(self, maps: list[Map], sizes: list[Map], precision: float, box: Ends, tick: Tick) -> None:
        self.maps, self.sizes, self.precision, self.tick = maps, sizes, 2 * precision, tick
        starts = list(accumulate([0, box.low.shape[1], *(len(bias) for _, bias in maps[1:])]))
        self.spans = [slice(a, b) for a, b in pairwise(starts)]
        fields = np.zeros((7, len(box.low), starts[-1]))
        self.lower, self.below, self.upper, self.above, self.slack, self.least, self.most = fields
        self.twins: dict[int, tuple[Array, ...]] = {}
        self.admit(0, *box, *box, 0, 0, 0, 0)

    def begin(self, k: int) -> slice:
        """Find the slack of a level, so that its arguments can be bounded. Levels come in order."""
        blocks, size = self.sizes[k]
        for i, w in blocks.items():
            size = (
                size + np.maximum(abs(self.least[:, self.spans[i]]), abs(self.most[:, self.spans[i]])) @ w.T
            )
        require((size <= HUGE).all(), "a bound is too large")
        self.slack[:, self.spans[k]] = self.precision * size + TINY
        return self.spans[k]

    def admit(self, k: int, low: Array, high: Array, least: Any, most: Any, *lines: Any) -> None:
        """With the ranges of the arguments and of the outputs, and then lower, below, upper and above."""
        at, size = (slice(None), self.spans[k]), np.maximum(abs(low), abs(high))
        require((size <= HUGE).all(), "a bound is too large")
        slack = self.slack[at] = np.maximum(self.slack[at], self.precision * size + TINY)
        self.least[at], self.most[at], self.lower[at], self.upper[at] = least, most, lines[0], lines[2]
        self.below[at], self.above[at] = lines[1] + slack, lines[3] + slack

    def top(self, owner: Array, c: Array) -> tuple[Array, Array]:
        """Bound each row of c times the arguments, in its owner's region. Also gives the outputs' coefficients."""
        self.tick()
        a, at = np.zeros_like(c), owner if len(self.slack) > 1 else slice(None)
        top = _dots(abs(c), self.slack[at, : c.shape[1]])
        for k, span in reversed(list(enumerate(self.spans))[1:]):
            if span.stop > c.shape[1] or not (c[:, span].any() or a[:, span].any()):
                continue
            if k in self.twins:
                later, earlier, is_used, slope, gap = self.twins[k]
                t = a[:, later] * is_used[at]
                moved = t * np.where(t > 0, slope[at], 1 - slope[at])
                top += _dots(abs(t), gap[at])
                a[:, later] -= t
                a[:, earlier] += t
                c[:, later] += moved
                c[:, earlier] -= moved
            own = c[:, span]
            if a[:, span].any():
                up, down = np.maximum(a[:, span], 0), np.minimum(a[:, span], 0)
                own = own + up * self.upper[at, span] + down * self.lower[at, span]
                top += _dots(up, self.above[at, span]) - _dots(down, self.below[at, span])
            top += own @ self.maps[k].bias
            used = np.flatnonzero(own.any(0))
            for i, w in self.maps[k].blocks.items():
                is_few = isinstance(w, np.ndarray) and 2 * len(used) < len(w)
                a[:, self.spans[i]] += own[:, used] @ w[used] if is_few else own @ w
        first, inputs = a[:, self.spans[0]], (at, self.spans[0])
        top += _dots(np.maximum(first, 0), self.most[inputs] + self.slack[inputs])
        top += _dots(np.minimum(first, 0), self.least[inputs] - self.slack[inputs]) + TINY
        return np.where(np.isfinite(top), top, np.inf), a

    def narrow(self, k: int, ends: Ends, wanted: Array, less: Array | None = None) -> None:
        """Narrow in place the wanted ranges of a level's arguments, or of those less the arguments `less`."""
        owners, units = np.nonzero(wanted)
        span = self.spans[k]
        step = max(_FEWEST_ROWS, _ENTRIES // (span.stop + 1))
        for first in range(0, len(units), step):
            at = owner, unit = owners[first : first + step], units[first : first + step]
            c, rows = np.zeros((len(unit), span.stop)), np.arange(len(unit))
            c[rows, span.start + unit] = 1
            if less is not None:
                c[rows, less[unit]] = -1
            ends.low[at] = np.maximum(ends.low[at], -self.top(owner, -c)[0])
            ends.high[at] = np.minimum(ends.high[at], self.top(owner, c)[0])


def leaf_ranges(net: FloatNet, box: Ends, cuts: Sequence[Cuts], tick: Tick) -> tuple[Ends, Array]:
    """The ranges of all values on those leaves that are not seen to be empty, and which leaves those are."""
    regions: Regions = net.root(*box).take(np.zeros(len(cuts), int))
    for low, high, own in zip(regions.low, regions.high, cuts, strict=True):
        for j, (a, b) in own.items():
            low[j], high[j] = a, b
    if np.isfinite(box).all():
        net.relax(regions, np.ones(len(cuts), int), tick)
    alive = np.flatnonzero(~(regions.low > regions.high).any(1))
    return Ends(regions.low[alive], regions.high[alive]), alive


@np.errstate(all="ignore")
def own_lines(net: FloatNet, ranges: Ends, partners: dict[int, int], tick: Tick) -> Lines:
    box = Ends(ranges.low[:, : net.inputs], ranges.high[:, : net.inputs])
    lines, partner = Lines(net.maps, net.sizes, net.precision, box, tick), np.full(net.starts[-1], -1)
    partner[list(partners)] = list(partners.values())
    is_single, gaps = partner < 0, _chord(*ranges)[1]
    is_single[list(partners.values())] = False
    for k in range(1, len(net.spans)):
        span = lines.begin(k)
        low, high = ends = Ends(ranges.low[:, span].copy(), ranges.high[:, span].copy())
        if net.floors[k] != 0:
            lines.admit(k, low, high, low, high, 1, 0, 1, 0)
            continue
        if lines.twins:
            lines.narrow(k, ends, (low < 0) & (high > 0) & is_single[span])
        slope, gap = _chord(low, high)
        under = np.clip(0.5 + RAMP * (slope - 0.5), 0, 1)
        change, both = (
            Ends(np.full_like(low, -np.inf), np.full_like(low, np.inf)),
            gap + gaps[:, partner[span]],
        )
        lines.narrow(k, change, (both > 0) & (partner[span] >= 0), partner[span])
        lines.admit(k, low, high, np.maximum(low, 0), np.maximum(high, 0), under, 0, slope, gap)
        if len(own := np.flatnonzero(partner[span] >= 0)):
            later, reach = span.start + own, np.maximum(abs(change.low), abs(change.high))[:, own]
            is_used = reach < both[:, own]
            slope, gap = _chord(*(np.where(is_used, end[:, own], 0) for end in change))
            gap += 2 * (lines.slack[:, later] + lines.slack[:, partner[later]])
            gap += lines.precision * np.where(is_used, reach, 0)
            lines.twins[k] = later, partner[later], is_used, slope, gap
    lines.begin(len(net.spans))
    return lines


@np.errstate(all="ignore")
def gradient_lines(
    net: FloatNet, ranges: Ends, axes: list[int], substitute: bool, tick: Tick
) -> tuple[Ends, Lines]:
    """Ends by leaf, row and axis. The lines have a region for each leaf and row, and the levels in reverse order."""
    require_few_gradients(net.rows, net.starts[-1])
    last, count = len(net.spans), len(ranges.low)

    def turned(blocks: list[dict[int, Any]]) -> list[Map]:
        return [
            Map({last - m: own[k].T for m, own in enumerate(blocks) if k in own}, np.zeros(width))
            for k, width in reversed(list(enumerate([*np.diff(net.starts), net.rows])))
        ]

    maps, sizes = (turned([blocks for blocks, _ in listed]) for listed in (net.maps, net.sizes))
    spreads, seeds = turned(net.spreads), np.tile(np.eye(net.rows), (count, 1))
    lines = Lines(maps, sizes, net.precision, Ends(seeds, seeds), tick)
    is_on = ((ranges.low >= 0) | ~net.is_relu).repeat(net.rows, 0)
    is_open = ~is_on & (ranges.high > 0).repeat(net.rows, 0)
    is_open[:, axes] = True
    for k in range(1, last + 1):
        tick()
        radius = lines.slack[:, lines.begin(k)].copy()
        centre = np.zeros_like(radius)
        for i, w in maps[k].blocks.items():
            least, most = lines.least[:, lines.spans[i]], lines.most[:, lines.spans[i]]
            centre += (least + most) / 2 @ w.T
            radius += (most - least) / 2 @ spreads[k].blocks[i].T
        low, high = ends = Ends(centre - radius, centre + radius)
        on, gated = is_on[:, net.spans[last - k]], is_open[:, net.spans[last - k]]
        if substitute and k > 2:  # Until then the intervals are exact.
            lines.narrow(k, ends, gated)
        slope, gap = _chord(low, high)
        least = np.where(on, low, gated * np.minimum(low, 0))
        most = np.where(on, high, gated * np.maximum(high, 0))
        lower, upper = np.where(on, 1, gated * (1 - slope)), np.where(on, 1, gated * slope)
        lines.admit(k, low, high, least, most, lower, gated * gap, upper, gated * gap)
    return Ends(*(end[:, axes].reshape(count, net.rows, len(axes)) for end in ends)), lines


def product_of_norms(net: FloatNet, low: Array, high: Array, axes: list[int], tick: Tick) -> float:
    """On one leaf. Each level's last factor covers the rounding of its few sums, products and roots."""
    is_live = np.r_[(low >= 0) | (high > 0) | ~net.is_relu, np.ones(net.rows, bool)]
    is_live[: net.inputs] = np.isin(np.arange(net.inputs), axes)
    live, norms = np.split(is_live, net.starts[1:]), [1.0]
    for k in range(1, len(live)):
        total = 0.0
        for i, w in net.maps[k].blocks.items():
            spread, size = net.spreads[k][i], net.sizes[k].blocks[i]
            own = _by_sums(spread, live[k], live[i])
            if max(live[k].sum(), live[i].sum()) <= FINE_SIDE:
                own = min(own, _norm(_part(w, live[k], live[i], tick), SQUARINGS, net.precision, tick))
            total += norms[i] * (own + net.precision * _by_sums(size, live[k], live[i]) + TINY)
        norms.append(total * (1 + 2 * net.precision) + TINY)
        require(norms[-1] <= HUGE, "a bound is too large")
    return float(norms[-1])


def _part(matrix: Any, rows: Array, columns: Array, tick: Tick) -> Array:
    """A few rows at a time, since a sparse matrix or a convolution may be vast once it is dense."""
    chosen, step = np.flatnonzero(rows), max(1, 8 * _ENTRIES // max(1, *matrix.shape))
    part = np.zeros((len(chosen), columns.sum()))
    for first in range(0, len(chosen), step):
        tick()
        part[first : first + step] = dense(matrix[chosen[first : first + step]])[:, columns]
    return part


def _by_sums(sizes: Any, rows: Array, columns: Array) -> float:
    """The square of a 2-norm is at most the largest sum of a row times that of a column."""
    across, down = (1.0 * columns[None] @ sizes.T)[0, rows], (1.0 * rows[None] @ sizes)[0, columns]
    return float(np.sqrt(across.max(initial=0) * down.max(initial=0)))


def _norm(matrix: Array, squarings: int, precision: float, tick: Tick) -> float:
    """Scaled to the Frobenius norm 1, the Gram matrix is off by under `precision` in norm, as are the other steps."""
    tick()
    scale = float(np.sqrt((matrix * matrix).sum(1).sum())) * (1 + precision) + TINY
    if not squarings:
        return scale
    unit = (matrix if len(matrix) <= matrix.shape[1] else matrix.T) / scale
    return scale * float(np.sqrt(_norm(unit @ unit.T, squarings - 1, precision, tick) + precision))


def batch_size(net: FloatNet) -> int:
    return max(1, min(net.batch, 2**19 // ((net.starts[-1] + net.rows) * max(net.rows, 1) + 1)))


@np.errstate(all="ignore")
def _answers(
    net: FloatNet, box: Ends, method: str, given: Any, found: list[Any], tick: Tick = lambda: None
) -> list[Any]:
    ranges, alive = leaf_ranges(net, box, [cuts for cuts, _ in found], tick)
    answers: list[Any] = [None] * len(found)
    if not len(alive):
        return answers
    if method in ("twins", "thin"):
        lines, values = own_lines(net, ranges, given if method == "twins" else {}, tick), []
        sums = [(owner, own) for owner, leaf in enumerate(alive) for own in found[leaf][1]]
        step = max(_FEWEST_ROWS, _ENTRIES // (lines.spans[-1].stop + 1))
        for first in range(0, len(sums), step):
            part = sums[first : first + step]
            c = np.zeros((len(part), lines.spans[-1].stop))
            for row, (_, own) in zip(c, part, strict=True):
                row[[j + net.starts[-1] * (method == "twins") for j in own]] = list(own.values())
            values += lines.top(np.array([owner for owner, _ in part]), c)[0].tolist()
        results: Any = np.reshape(values, (len(alive), len(sums) // len(alive))).tolist()
    elif method == "norms":
        results = [product_of_norms(net, low, high, given, tick) for low, high in zip(*ranges, strict=True)]
    else:
        ends = gradient_lines(net, ranges, given, method == "lines", tick)[0]
        results = map(Ends, ends.low.tolist(), ends.high.tolist())
    for leaf, low, high, result in zip(alive.tolist(), *ranges, results, strict=True):
        answers[leaf] = result if method == "twins" else (Ends(low, high), result)
    return answers


class Doubles(Arithmetic):
    is_exact = False

    def __init__(self, layout: Layout, context: Context) -> None:
        super().__init__(layout, context)
        self.net, self.box = FloatNet(layout), Ends(layout.low, layout.high)

    def tops(self, found: list[Any], partners: dict[int, int]) -> Iterator[Any]:
        return self._each("twins", partners, found)

    def slopes(self, found: list[Any], axes: list[int], method: str) -> Iterator[Any]:
        if method != "thin":
            return self._each(method, axes, found)
        # Rounding leaves each pull its sign, which is all that is asked of it.
        rounded = [(cuts, [{j: float(pull) for j, pull in pulls.items()}]) for cuts, pulls in found]
        return (answer and (answer[0], answer[1][0] < 0) for answer in self._each(method, axes, rounded))

    def _each(self, method: str, given: Any, found: list[Any]) -> Iterator[Any]:
        size, executor, tick = batch_size(self.net), self.context.executor, self.context.tick
        tasks = [(self.net, self.box, method, given, found[i : i + size]) for i in range(0, len(found), size)]
        if not executor or len(tasks) <= 2:
            for task in tasks:
                yield from _answers(*task, tick)
            return
        futures: deque[Future[list[Any]]] = deque()
        try:
            for index in range(len(tasks)):
                for task in tasks[index + len(futures) : index + _MOST_AHEAD]:
                    futures.append(executor.submit(_answers, *task))
                yield from awaited(futures.popleft(), tick)
        finally:
            for future in futures:
                future.cancel()


@np.errstate(all="ignore")
def _chord(low: Array, high: Array) -> tuple[Array, Array]:
    is_open = (low < 0) & (high > 0)
    slope = np.where(is_open, high / (high - low), low >= 0)
    return slope, np.where(is_open, np.maximum(-slope * low, high - slope * high), 0)


def _dots(a: Array, b: Array) -> Any:
    return a @ b[0] if len(b) == 1 else np.einsum("ij,ij->i", a, b)
