"""One step of the rule `bounds`: the cheap bounds first, then attacks and searches by turns."""

from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np

from exactnets.checker import Rejected
from exactnets.checker.bounds import INTERVALS, Layout
from exactnets.checker.doubles import Array, FloatNet, Level, Regions
from exactnets.checker.logic import Formula
from exactnets.prover.bounding import attack, conditions
from exactnets.prover.bounding.frontier import Growth, Open, by_least_row, listing
from exactnets.prover.bounding.narrowing import Narrowing
from exactnets.prover.bounding.passes import forward
from exactnets.prover.bounding.search import Search
from exactnets.prover.bounding.tasks import grow, hunt, hunting_work
from exactnets.prover.bounding.ties import Ties, by_last_levels, close_leaf
from exactnets.prover.cell_search import Offer
from exactnets.prover.steps import Proof, node
from exactnets.runtime.budget import SECOND, Budget

if TYPE_CHECKING:
    from exactnets.prover.bounding.sweeping import Sweeping

_ALWAYS_HALVE, _NEVER_HALVE = 6, 16
"""Between these numbers of inputs, halving the box and splitting ReLUs take turns."""
_LARGE = 10**7
"""Weights times ReLUs. From here on sweeps go first, and linear programs wait until those are stuck."""
_MOST_TABLE_ENTRIES, _MOST_SWEPT = 3 * 10**7, 5 * 10**7
"""Either keeps a search within about 3 GB."""
_FEW_ROWS = 256
_TIE = "bounds in floats cannot settle a tie"


class GiveUp(Exception):
    pass


class Turns:
    def __init__(
        self,
        layout: Layout,
        facts: list[Formula],
        offer: Offer,
        offer_near: Callable[[Array], None],
        budget: Budget,
        executor: Executor | None,
        *,
        patient: bool,
    ) -> None:
        """`offer` takes exact values of atoms, and `offer_near` inputs in floats."""
        self.layout, self.facts, self.offer, self.offer_near = layout, facts, offer, offer_near
        self.budget, self.executor, self.patient = budget, executor, patient
        self.net = net = FloatNet(layout)
        self.root = net.root(layout.low, layout.high)
        self.is_large = net.n_weights * net.is_relu.sum() >= _LARGE
        self.narrowing = Narrowing(net, self.root, budget, executor)
        self.tie = 0.0
        self.ties = Ties(layout, facts, offer)
        self.exact: dict[int, tuple[list[Formula], Proof]] = {}
        """The branches of the proof, by the identity of the leaf."""
        self.searches: dict[Search, list[Any]] = {}
        """Each with the sweeps that come before it."""
        self.sweeping: Sweeping | None = None
        self.splits_relus = False

    def run(self) -> Proof:
        try:
            return self._at_root() or self._by_turns()
        finally:
            for search in self.searches:
                search.cancel()
            if self.sweeping:
                self.sweeping.cancel()

    def _step(self, *tree: list[Any]) -> Proof:
        branches = [self.exact[id(entry)] for entry in tree if id(entry) in self.exact]
        return node(["bounds", self.facts, self.layout.levels, tree], branches)

    def _at_root(self) -> Proof | None:
        """Most easy claims need no search."""
        relax = partial(self.net.relax, tick=self.budget.tick)
        with suppress(Rejected):  # Intervals may overflow where substitution does not.
            if proof := self._at_once(relax(self.root.take([0]), np.array([INTERVALS])), INTERVALS):
                return proof
        if self.net.inputs > _ALWAYS_HALVE and (rows := conditions.conditions_of(self.net)):
            proof = self._at_once(conditions.substitute(self.narrowing, rows), INTERVALS)
            is_open = self.narrowing.region.cases.any()
            return proof if is_open else self._step([None, INTERVALS, [], *self.narrowing.sweeps])
        if self.is_large:
            proof = self._at_once(self.narrowing.substitute(), INTERVALS)
            centre = np.array([self.layout.low, self.layout.high], float).mean(0, keepdims=True)
            # In a very deep net the ranges that this leaves can grow until rounding drowns the rows.
            if proof or self.tie <= abs(forward(self.net, centre)[-1]).max(initial=0):
                return proof
            self.narrowing = Narrowing(self.net, self.root, self.budget, self.executor)
        return self._at_once(relax(self.root.take([0]), np.array([1])), 1)

    def _at_once(self, levels: list[Level], tighten: int) -> Proof | None:
        """If one row of each case is ruled out."""
        net, self.tie = self.net, float(attack.tolerance(self.net, levels)[0])
        self.tops = np.zeros(net.rows)
        if net.rows <= _FEW_ROWS:
            self.tops = net.combine(levels, np.zeros(net.rows, int), np.eye(net.rows), None)[0]
        if not all((self.tops[rows] < -self.tie).any() for rows in net.cases):
            return None
        closing = [by_least_row(case, self.tops[rows]) for case, rows in enumerate(net.cases)]
        return self._step([None, tighten, [], *self.narrowing.sweeps, *closing])

    def _by_turns(self) -> Proof:
        layout, net = self.layout, self.net
        wide = sum(low < high for low, high in zip(layout.low, layout.high, strict=True))
        if halves := 0 < wide <= _NEVER_HALVE and net.inputs <= 4 * _NEVER_HALVE:
            self._start(self.root, [], on_relus=False)
        is_swept = wide > _ALWAYS_HALVE or not halves
        is_deep = net.floors[:-1].count(0) > 1
        if is_swept and not self.is_large:
            self._split_relus()
        for turn in count():
            work = SECOND / 5 * 3 ** min(turn, 4)
            if proof := self._hunt(turn, work):
                return proof
            for search, sweeps in list(self.searches.items()):
                search.advance(work, self.budget, self.executor, self._take)
                if search.is_finished:
                    search.nodes[1] += sweeps
                    return self._step(*(search.nodes[path] for path in listing(search.nodes)))
            if (
                is_swept
                and (self.is_large or (turn and is_deep))
                and self._sweep(work * (1 if halves else 2))
            ):
                return self._step([None, INTERVALS, [], *self.narrowing.sweeps])
        raise AssertionError("the turns have no end")

    def _hunt(self, turn: int, work: float) -> Proof | None:
        net, effort = self.net, min(2**turn, 16)
        allowed = min(work, SECOND) / 8 + work / 40
        while self.is_large and effort > 1 and hunting_work(net, effort) > allowed:
            effort //= 2
        task = partial(hunt, net, self.layout.low, self.layout.high, turn, effort, self.tie)
        if turn >= 2 and self.searches:
            next(iter(self.searches)).add(self.executor, task)
        elif not (turn and self.is_large and hunting_work(net, effort) > allowed):
            self._take(growth := task(self.budget.tick))
            self.budget.tick(growth.work)
            if growth.points and turn < 2:
                return by_last_levels(self.layout, self.facts, self.budget) or None
        return None

    def _sweep(self, work: float) -> bool:
        """Whether that has closed every case."""
        if self.net.n_weights > _MOST_SWEPT:
            raise Rejected(f"a net to search is past the limit of {_MOST_SWEPT:,} products")
        if not self.sweeping:
            # Numba takes a while to load, and many searches never need it.
            from exactnets.prover.bounding.sweeping import Sweeping

            if not self.is_large:
                self.narrowing.substitute()
            self.sweeping = Sweeping(self.narrowing, self.tops, self.offer_near, self.tie)
        if not (sweeping := self.sweeping).is_stuck and (self.is_large or not sweeping.is_flat):
            sweeping.advance(work)
            if sweeping.is_stuck and self.is_large and not sweeping.is_finished:
                sweeping.cancel()
                if not self._split_relus(anew=True) and not self.searches:
                    raise GiveUp(_TIE)
        return sweeping.is_finished

    def _split_relus(self, *, anew: bool = False) -> bool:
        """Start the search with linear programs on what the sweeps have left, if their tables would fit."""
        net, region = self.net, self.narrowing.region.take([0])
        if self.is_large:
            count = int(((region.low < 0) & (region.high > 0) & net.is_relu).sum())
            if (count + net.inputs) * max(3 * count, net.starts[-1] - net.inputs) > _MOST_TABLE_ENTRIES:
                return False
        if anew or not self.splits_relus:
            self._start(region, list(self.narrowing.sweeps), on_relus=True)
        self.splits_relus = True
        return True

    def _start(self, region: Regions, sweeps: list[Any], *, on_relus: bool) -> None:
        size = sum(array.nbytes for array in region)
        self.searches[Search(partial(grow, self.net, self.tie), Open(0.0, 1, region, on_relus), size)] = (
            sweeps
        )

    def _take(self, growth: Growth) -> None:
        for point in growth.points:
            self.offer_near(point)
        self.ties.close(growth.nodes.values())
        handed = [entry for entry in growth.nodes.values() if entry[0] == "branch"]
        if growth.points or handed:
            if not self.patient:
                raise GiveUp(_TIE)
            # A tie may run along a whole face, which takes few splits of ReLUs and endless halving.
            self._split_relus()
        for entry in handed:
            if not (closed := close_leaf(self.layout, self.facts, entry[2], self.offer)):
                raise GiveUp(_TIE)
            self.exact[id(entry)] = closed
