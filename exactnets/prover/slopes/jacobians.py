"""Bounding the Jacobian on the nodes of a tree, and choosing how to split them."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from exactnets.checker import write_ratio
from exactnets.checker.doubles import Array, Lines, gradient_lines, leaf_ranges, own_lines
from exactnets.checker.slopes import RISING, Cuts, Ends
from exactnets.prover.bounding.frontier import row_work
from exactnets.prover.bounding.passes import forward
from exactnets.prover.slopes.centres import centres
from exactnets.prover.slopes.climbing import Terrain
from exactnets.prover.slopes.gains import largest_gain, steepest
from exactnets.prover.slopes.tree import Node, Verdict

_FEW_INPUTS = 6
_CLEAR, _NOTHING = 1e-9, 1e-22


@dataclass
class Judge:
    terrain: Terrain
    box: Ends
    method: str

    def work(self, opened: float) -> float:
        """For one node with so many ReLUs of open sign."""
        net = self.terrain.net
        rows = opened + net.rows * (3 + (self.method == "lines") * (opened + 2 * len(self.terrain.axes)))
        return 100 + rows * row_work(net)

    @np.errstate(all="ignore")
    def __call__(self, cuts: list[Cuts], limit: float, tick: Callable[[], None] = lambda: None) -> Verdict:
        terrain, net = self.terrain, self.terrain.net
        ranges, alive = leaf_ranges(net, self.box, cuts, tick)
        nodes, work = [Node(-np.inf, ["intervals"])] * len(cuts), 1500.0 * len(net.spans)
        if not len(alive):
            return Verdict(nodes, -np.inf, None, work)
        ends, lines = gradient_lines(net, ranges, terrain.axes, self.method == "lines", tick)
        bounds, is_open = (
            largest_gain(*ends, terrain.kind),
            (ranges.low < 0) & (ranges.high > 0) & net.is_relu,
        )
        # A unit with no bias that reads only units that are off has a range of nothing but slack, and no effect.
        is_open &= ranges.high - ranges.low > _NOTHING
        splits = self._splits(ranges, ends, lines, is_open)
        for leaf, bound, split in zip(alive.tolist(), bounds.tolist(), splits, strict=True):
            nodes[leaf] = Node(bound, [self.method], split)
        work += len(alive) * self.work(is_open.sum(1).mean())
        hot = np.flatnonzero(bounds > limit)
        if not len(hot) or not np.isfinite(self.box).all():
            return Verdict(nodes, -np.inf, None, work)
        cells = _Cells(terrain, Ends(ranges.low[hot], ranges.high[hot]), [cuts[i] for i in alive[hot]], tick)
        points, pulls = centres(cells.offsets, cells.swings)
        points += np.random.default_rng(0).uniform(-1e-7, 1e-7, points.shape) * (1 - abs(points))
        work += len(hot) * 100 + cells.swings.size / 10
        margins = (cells.offsets + (cells.swings @ points[:, :, None])[:, :, 0]).min(1).tolist()
        for leaf, thin, margin in zip(alive[hot].tolist(), cells.thin(pulls), margins, strict=True):
            nodes[leaf] = Node(-np.inf, thin) if thin else nodes[leaf]._replace(is_narrow=abs(margin) < 1e-6)
        points = cells.centre + cells.radius * points
        gains = terrain.gains(values := forward(net, points))[0]
        # On a kink, the signs may be those of no cell.
        for z, floor in zip(values[:-1], net.floors, strict=False):
            gains[((abs(z - floor) < _CLEAR * abs(z).max(initial=0)) & (z != 0)).any(1)] = -np.inf
        return Verdict(nodes, float(gains.max()), points[gains.argmax()], work)

    def _splits(self, ranges: Ends, ends: Ends, lines: Lines, is_open: Array) -> list[int | None]:
        """The ReLU whose gate adds most to the gain; or if few inputs cross many kinks, one of those inputs."""
        terrain, net, count = self.terrain, self.terrain.net, len(is_open)
        is_rising = terrain.kind == RISING
        _, u, v = steepest(
            ends.low if is_rising else np.where(ends.high > -ends.low, *ends[::-1]), terrain.kind
        )
        sizes = (lines.most - lines.least).reshape(count, net.rows, -1)
        weights = abs(u) + (0 if is_rising else 0.1)
        backs = np.concatenate(
            [(weights[:, None] @ sizes[:, :, span])[:, 0] for span in lines.spans[:0:-1]], 1
        )
        slopes = np.split(np.where(is_open, 0.5, (ranges.low >= 0) | ~net.is_relu), net.starts[1:-1], 1)
        # A sign is lost along one axis, while a norm gains from all.
        moves = abs(np.concatenate(terrain.forth(slopes, v), 1))
        if not is_rising:
            moves = np.nan_to_num(ranges.high - ranges.low, posinf=1)
        scores = is_open * (backs * (moves + 0.05 * moves.mean(1, keepdims=True)) + 1e-300)
        splits = np.where(is_open.any(1), scores.argmax(1), -1)
        whole = terrain.high - terrain.low
        if (wide := int((whole > 0).sum())) <= _FEW_INPUTS and np.isfinite(self.box).all():
            width = (ranges.high - ranges.low)[:, : net.inputs]
            reach = np.zeros_like(width)
            for axis in np.flatnonzero(whole):
                steps = np.eye(net.inputs)[[axis] * count]
                along = Terrain(net, terrain.low, terrain.high, list(range(net.inputs)), "").forth(
                    slopes, steps
                )
                spread = np.where(is_open, ranges.high - ranges.low, np.inf)
                reach[:, axis] = (abs(np.concatenate(along, 1)) / spread).sum(1) + 1e-9
            # No halving parts kinks that meet, so each must be paid for by more of them.
            halvings = np.log2(whole / width, where=whole > 0, out=np.zeros_like(width)).sum(1)
            is_crowded = is_open.sum(1) > 2 + 0.6 * wide**2 + halvings
            splits = np.where(is_crowded, (reach * width).argmax(1), splits)
        return [None if split < 0 else split for split in splits.tolist()]


class _Cells:
    """What their splits of ReLUs ask of the points t in [-1, 1]^n of some nodes: offsets + swings t >= 0 at least."""

    def __init__(self, terrain: Terrain, ranges: Ends, cuts: list[Cuts], tick: Callable[[], None]) -> None:
        net = self.net = terrain.net
        self.lines = own_lines(net, ranges, {}, tick)
        low, high = ranges.low[:, : net.inputs], ranges.high[:, : net.inputs]
        self.centre, self.radius = (low + high) / 2, (high - low) / 2
        listed = [[(j, 1 if a >= 0 else -1) for j, (a, _) in own.items() if j >= net.inputs] for own in cuts]
        most = max(1, *map(len, listed))
        padded = np.array([own + [(0, 0)] * (most - len(own)) for own in listed])
        self.relus, signs = padded[:, :, 0], padded[:, :, 1]
        self.offsets: Array = np.ones(signs.shape)
        self.swings: Array = np.zeros((*signs.shape, net.inputs))
        owner, places = np.argwhere(signs).T
        at: Any = owner, places
        c = np.zeros((len(owner), net.starts[-1]))
        c[np.arange(len(owner)), self.relus[at]] = signs[at]
        if len(owner):
            tops, a = self.lines.top(owner, c)
            self.swings[at] = a[:, : net.inputs] * self.radius[owner]
            self.offsets[at] = tops - abs(self.swings[at]).sum(1)
        sizes = abs(self.swings).sum(2)
        # An argument that is constant asks nothing, or `leaf_ranges` would have found the node empty.
        is_asked = sizes > _CLEAR * abs(self.offsets)
        self.scales = np.where(is_asked, signs / sizes, 0)
        self.offsets = np.where(is_asked, self.offsets * abs(self.scales), 2)
        self.swings *= abs(self.scales)[:, :, None]

    def thin(self, shares: Array) -> list[Any]:
        """For each node, the leaf that shows it to be empty, if these multipliers do so clearly."""
        pulls = shares * self.scales
        pulls = np.round(np.nan_to_num(pulls / abs(pulls).max(1, keepdims=True)) * 2**30) / 2**30
        index, c = np.arange(len(pulls)), np.zeros((len(pulls), self.net.starts[-1]))
        np.add.at(c, (index[:, None], self.relus), pulls)
        tops = self.lines.top(index, c)[0] + (abs(c) * self.lines.slack[:, : c.shape[1]]).sum(1)
        return [
            ["thin", [[j, write_ratio(Fraction(own[j]))] for j in np.flatnonzero(own).tolist()]]
            if top < 0
            else None
            for top, own in zip(tops, c, strict=True)
        ]
