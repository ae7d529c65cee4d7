"""Closing the cases of a large net by sweeps.

Two things take turns: splitting ReLUs until a case closes, and narrowing the range of each ReLU of open sign by a
search of its own. The first grows exponentially with the case's top, and the second lowers that top. So each narrowing
spends four times as much as the last, and is put off for longer if the last gained little.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from exactnets.checker import Rejected
from exactnets.checker.bounds import MAX_SLOPES
from exactnets.checker.doubles import Array
from exactnets.prover.bounding import attack, forests
from exactnets.prover.bounding.compiling import wait_for
from exactnets.prover.bounding.descent import descend
from exactnets.prover.bounding.frontier import Growth
from exactnets.prover.bounding.leaves import Grower, Leaf, written
from exactnets.prover.bounding.narrowing import Narrowing, depth_of, packed
from exactnets.prover.bounding.reduced import Problem, reduce
from exactnets.prover.bounding.search import Search
from exactnets.runtime.budget import SECOND

_CASE_STEPS, _MOST_CASES = 60, 256
_FAIR_GAIN, _SOME_GAIN = 0.2, 0.1
"""Shares of a case's top that a narrowing took off."""
_MOST_SPLITS, _MANY_NODES = 2048, 1000


@dataclass
class _Closing:
    case: int
    target: int
    top: float
    problem: Problem
    search: Search
    place: int
    """Where its sweep belongs among the others: its leaves were bounded on the ranges of that time."""
    is_stuck: bool = False


class Sweeping:
    def __init__(self, narrowing: Narrowing, tops: Array, offer: Callable[[Array], None], tie: float) -> None:
        """`tops` are those of the rows. `offer` is given inputs that meet the facts in floats, or all but."""
        self.narrowing, self.net, self.budget = narrowing, narrowing.net, narrowing.budget
        self.offer, self.tie = offer, tie
        self.is_open = narrowing.region.cases[0]
        self.leads = {case: rows[tops[rows].argmin()] for case, rows in enumerate(self.net.cases) if rows}
        """The row of each case that is nearest to closing it."""
        self.tops = {case: float(tops[row]) for case, row in self.leads.items()}
        self.closing: _Closing | None = None
        self.is_stuck = not all(self.net.cases)
        self.slopes = 0
        self._splits = (4**k // 2 for k in count())
        self._credit: float | None = None
        """The work that closing may do before the next narrowing."""

    @property
    def is_finished(self) -> bool:
        return not self.is_open.any()

    @property
    def is_flat(self) -> bool:
        """Whether many splits have left the top of a case where it was, as when a net encodes logic."""
        if not (closing := self.closing) or len(closing.search.nodes) < _MANY_NODES:
            return False
        worst = (
            max((-leaf.rank for leaf in closing.search.frontier), default=0)
            * closing.problem.scales[closing.target]
        )
        return bool(worst > (1 - _SOME_GAIN) * closing.top)

    def advance(self, work: float) -> None:
        """Do about that much work, unless it is finished or stuck."""
        if self._credit is None:
            wait_for(descend, self.budget.keep_time)
            self._credit = self._try_roots() / 3
        while work > 0 and not (self.is_finished or self.is_stuck):
            if self._credit > 0:
                spent = self._close(min(work, self._credit))
                self._credit -= spent
            else:
                spent = self._narrow()
            work -= spent

    def cancel(self) -> None:
        if self.closing:
            self.closing.search.cancel()
        self.closing = None

    def _roots(self, cases: list[int]) -> tuple[Problem, list[Leaf]]:
        rows = np.unique([row for case in cases for row in self.net.cases[case]])
        problem = self._reduced(None, self.net.starts[-1] + rows)
        targets = problem.n_relus + np.searchsorted(rows, [self.leads[case] for case in cases])
        grower = Grower(problem, forests.TRIED_TO_CLOSE, self.budget.keep_time)
        holds = np.array([np.isin(rows, self.net.cases[case]) for case in cases])
        roots = grower.roots(targets, np.ones(len(cases)), holds, _CASE_STEPS)
        self.tops |= {case: -r.rank * problem.scales[r.target] for case, r in zip(cases, roots, strict=True)}
        self.budget.tick(grower.work)
        return problem, roots

    def _reduced(self, depth: int | None, targets: Array) -> Problem:
        problem = reduce(self.net, self.narrowing.levels(depth), targets)
        self.budget.tick(5000 + 100 * problem.work)
        return problem

    def _try_roots(self) -> float:
        """Close the cases that need no split. Returns about how much work it is to narrow without splits."""
        cases, work = np.flatnonzero(self.is_open).tolist(), 0.0
        for first in range(0, len(cases), _MOST_CASES):
            problem, roots = self._roots(part := cases[first : first + _MOST_CASES])
            work = max(work, problem.work * problem.n_relus * 2)
            for case, root, (slopes, multipliers, pulls) in zip(
                part, roots, written(problem, roots), strict=True
            ):
                if root.is_closed and self.is_open[case]:
                    own = np.isin(problem.rows, self.net.cases[case])
                    leaf = slopes, np.frombuffer(multipliers, "<f4")[own].tobytes(), pulls
                    self._record(case, problem, [-1], [leaf], len(self.narrowing.sweeps))
        return work

    def _record(self, case: int, problem: Problem, splits: list[int], leaves: list[Any], place: int) -> None:
        relus, rows = problem.values[: problem.n_relus].tolist(), self.net.cases[case]
        self.narrowing.sweeps.insert(place, packed(relus, rows, [], splits, leaves))
        self.is_open[case] = False
        self.slopes += len(leaves) * len(relus)
        if self.closing and self.closing.case == case:
            self.cancel()

    def _close(self, work: float) -> float:
        """Work on the case with the highest top, which is the likeliest to hold a point."""
        if not self.closing:
            case = max(np.flatnonzero(self.is_open).tolist(), key=self.tops.__getitem__)
            problem, (root,) = self._roots([case])
            place = len(self.narrowing.sweeps)
            if root.is_closed:
                self._record(case, problem, [-1], written(problem, [root]), place)
                return 100 * problem.work
            grow, drain = (partial(forests.close, problem, order) for order in ("highest", "deepest"))
            search = Search(grow, root, 5 * len(problem.values) + 600, drain)
            self.closing = _Closing(case, root.target, self.tops[case], problem, search, place)
        closing = self.closing
        search, before = closing.search, closing.search.work

        def take(growth: Growth) -> None:
            self._try_corners(closing, growth.points)
            if ["stuck"] in growth.nodes.values():
                self._credit, closing.is_stuck = 0, True
            # An open leaf takes five times the memory of a closed one.
            leaves = len(search.nodes) / 2 + 5 * len(search.frontier)
            if self.slopes + leaves * closing.problem.n_relus > 0.9 * MAX_SLOPES:
                raise Rejected(f"the certificate would be past the limit of {MAX_SLOPES:,} slopes")

        search.advance(min(work, SECOND / 4), self.budget, self.narrowing.executor, take)
        if search.is_finished and not closing.is_stuck:
            self._record(closing.case, closing.problem, *forests.flattened(search.nodes), closing.place)
        return search.work - before

    def _try_corners(self, closing: _Closing, sides: list[Array]) -> None:
        if sides:
            net, region = self.net, self.narrowing.region
            low, high = region.low[0, : net.inputs], region.high[0, : net.inputs]
            points = np.tile((low + high) / 2, (len(sides), 1))
            points[:, closing.problem.inputs] += np.array(sides) * (high - low)[closing.problem.inputs] / 2
            margins = attack.margins(net, points := np.clip(points, low, high))
            if margins.max() >= -self.tie:
                self.offer(points[margins.argmax()])

    def _narrow(self) -> float:
        """Returns the work done."""
        narrowing, net, splits, work = self.narrowing, self.net, next(self._splits), 0.0
        cases = np.flatnonzero(self.is_open).tolist()
        before, rows = max(self.tops[case] for case in cases), [set(net.cases[case]) for case in cases]
        read = self._reduced(None, net.starts[-1] + np.array(sorted(set.union(*rows)))).values
        depths = {row: depth_of(net, row) for row in sorted(set.intersection(*rows))}
        for k in range(1, len(net.spans)):
            # A row that all cases have, and that reads only earlier levels, is a condition on the way.
            given = np.array([row for row, depth in depths.items() if depth < k], int)
            if net.floors[k] == 0 and (k > 1 or len(given)) and narrowing.region.cases.any():
                relus = np.intersect1d(narrowing.open_relus(narrowing.levels(k + 1)), read)
                work += self._narrow_level(k, relus, given, splits) if len(relus) else 0
        narrowing.levels()
        self._try_roots()
        if not self.is_finished:
            gain = 1 - max(self.tops[case] for case in np.flatnonzero(self.is_open).tolist()) / before
            if (closing := self.closing) and self.tops[closing.case] < (1 - _SOME_GAIN) * closing.top:
                self.cancel()
            elif closing and closing.is_stuck:
                self.is_stuck = True
            elif closing and closing.search.work < work / 2:
                self.cancel()
            cost = (4 * work + SECOND / 10) * np.clip(_FAIR_GAIN / max(gain, 1e-9), 0.5, 6) ** 2
            self._credit = cost if splits < _MOST_SPLITS and self.slopes < MAX_SLOPES / 8 else np.inf
        return work

    def _narrow_level(self, k: int, relus: Array, given: Array, splits: int) -> float:
        narrowing, net = self.narrowing, self.net
        problem = self._reduced(None if len(given) else k + 1, np.r_[relus, net.starts[-1] + given])
        slots = np.flatnonzero(np.isin(problem.values, relus))
        work = len(slots) * problem.work * (3 + 4 * splits)
        size = 16 * int(np.clip(len(slots) * SECOND / 8 / work / 16, 1, 1 + len(slots) / 64))
        tasks: list[Any] = [
            partial(forests.bound, problem, slots[first : first + size], splits)
            for first in range(0, len(slots), size)
        ]
        results, aims, trees = narrowing.run(tasks, work), [], []
        low, high = narrowing.region.low[0], narrowing.region.high[0]
        for tree in (tree for found, _ in results for tree in found):
            j = int(problem.values[tree.target])
            if -np.inf < tree.top < (high[j] if tree.sign > 0 else -low[j]):
                aims.append((j, -tree.sign, tree.sign * tree.top))
                trees.append(tree)
        listed, leaves = (
            [s for tree in trees for s in tree.splits],
            [own for tree in trees for own in tree.leaves],
        )
        narrowing.add(
            packed(problem.values[: problem.n_relus].tolist(), given.tolist(), aims, listed, leaves)
        )
        self.slopes += len(leaves) * problem.n_relus
        self.budget.tick(work := sum(own for _, own in results))
        return work
