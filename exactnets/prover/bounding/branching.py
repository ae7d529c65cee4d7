"""Depth-first search over the signs of ReLUs, with a linear program at each node."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from exactnets.checker.doubles import Array
from exactnets.prover.bounding import pivots
from exactnets.prover.bounding.relaxation import Relaxation, Tableau, Vertex

_FLOOR = -1e-7
_STACK_BYTES, _MAX_DEPTH = 2**28, 200
_TRIED, _TRIAL_PIVOTS = 6, 6
_DECAY = 0.95
_RESTARTS = (50, 100, 200, 400, 800)


class Branch(NamedTuple):
    """A split with two halves, a leaf with the duals of its program, or a leaf that was not reached."""

    relu: int = -1
    halves: tuple["Branch", ...] = ()
    duals: Array | None = None
    needs: frozenset[int] | None = None
    """If it is closed throughout, the fixed variables that this depends on."""
    solution: Array | None = None
    """Of a leaf that stays open though every ReLU is right, so that no split would change it."""
    tie: Vertex | None = None
    """Of such a leaf whose bound is 0 as far as floats can tell."""


class Branching:
    def __init__(
        self, relaxation: Relaxation, go_on: Callable[[Array], bool], tick: Callable[[], None]
    ) -> None:
        """`go_on` is shown each node's solution, and says whether to split further."""
        self.start, self.go_on, self.tick = relaxation.start, go_on, tick
        self.vertex, self.loosened, self.is_flat = relaxation.vertex, relaxation.loosened, True
        self.count = len(relaxation.relus)
        self.activity = np.zeros(self.count)
        """How often each ReLU's split was needed of late. It decides where the objective shows no way."""
        self.depth = min(_MAX_DEPTH, max(2, _STACK_BYTES // (2 * self.start.table.nbytes + 1)))
        self.nodes, self.limit, self.stopped = 0, np.inf, False
        self.work = 0.0

    def run(self, activity: Array | None) -> Branch:
        self.is_flat = self._solve(self.start) == pivots.OPTIMAL and self.start.values[-1] < -_FLOOR
        if activity is not None:
            self.activity = activity
        elif self.is_flat:
            # The first splits matter most, so short searches learn the activities before the one that is kept.
            for limit in _RESTARTS:
                self.nodes, self.limit = 0, limit
                if (tree := self._explore(self.start, ())).needs is not None or self.stopped:
                    return tree
            self.limit = np.inf
        return self._explore(self.start, ())

    def _solve(self, tableau: Tableau) -> int:
        for _ in range(1 + len(tableau.caps) // 10):
            self.tick()
            if (status := self._pivot(tableau, 100)) != pivots.UNFINISHED:
                break
        return status

    def _pivot(self, tableau: Tableau, most: int) -> int:
        status, touched = pivots.solve(*tableau, _FLOOR, most)
        self.work += 30 + touched / 3000
        return status

    def _explore(self, tableau: Tableau, fixed: tuple[int, ...]) -> Branch:
        """A half whose proof does not need its split stands for the whole."""
        if fixed and (self.stopped or self.nodes >= self.limit):
            return Branch()
        self.nodes += 1
        status = self._solve(tableau)
        if status >= 0 or status == pivots.BELOW:
            return self._closed(tableau.duals(status), fixed)
        solution = tableau.solution()
        excess = np.minimum(solution[: self.count], solution[self.count : 2 * self.count])
        (wrong,) = np.nonzero(excess > 1e-7)
        self.stopped = not self.go_on(solution) and self.limit == np.inf
        tie = None
        is_tie = not len(wrong) and status == pivots.OPTIMAL and tableau.values[-1] < -_FLOOR
        if is_tie and not (tie := self.vertex(tableau)):
            if looser := self.loosened(tableau):
                return self._explore(looser, fixed)
            (wrong,) = np.nonzero(excess > 1e-12)
        if not len(wrong) or status == pivots.UNFINISHED:
            # Where the whole program is flat, a tie is likelier a counterexample than an attained bound.
            if tie and not self.is_flat:
                return self._closed(tableau.duals(status), fixed)._replace(solution=solution, tie=tie)
            self.stopped = True
            return Branch(duals=tableau.duals(status), solution=solution, tie=tie)
        if len(fixed) >= self.depth:
            return Branch()
        relu, children = self._choose(tableau, wrong, excess[wrong])
        halves: dict[int, Branch] = {}
        # The more promising half goes first, since it may hold a counterexample.
        for side in sorted((0, 1), key=lambda side: -children[side].values[-1]):
            variable = relu + side * self.count
            half = halves[side] = self._explore(children[side], (*fixed, variable))
            if half.needs is not None and variable not in half.needs:
                return half
        lower, upper = halves[0].needs, halves[1].needs
        both = None if lower is None or upper is None else (lower | upper) - {relu, relu + self.count}
        return Branch(relu, (halves[0], halves[1]), needs=both)

    def _closed(self, duals: Array, fixed: tuple[int, ...]) -> Branch:
        needs = frozenset(variable for variable in fixed if duals[variable] > 1e-12)
        self.activity *= _DECAY
        self.activity[[variable % self.count for variable in needs]] += 1
        return Branch(duals=duals, needs=needs)

    def _choose(self, tableau: Tableau, wrong: Array, excess: Array) -> tuple[int, list[Tableau]]:
        """Rank the ReLUs by what one pivot would gain in each half, then try a few pivots on the best."""
        table, values, basic, free, at, caps = tableau
        row = np.zeros(len(caps), np.int64)
        row[basic] = np.arange(len(basic))
        top = values[-1] - _FLOOR
        gains = pivots.penalties(
            table, values, free, at, caps, row[np.concatenate([wrong, wrong + self.count])]
        )
        gains = np.minimum(gains / top, 1).reshape(2, -1)
        if flat := top < -2 * _FLOOR:
            scores = (self.activity[wrong] + excess * 0.01) * (1 + (gains >= 1).sum(0))
        else:
            scores = (gains[0] + 1e-3 * excess) * (gains[1] + 1e-3 * excess)
        best: tuple[int, list[Tableau]] = (0, [])
        record = -np.inf
        for relu in wrong[np.argsort(-scores)[: 1 if flat else _TRIED]].tolist():
            children, score = [tableau.fixing(relu), tableau.fixing(relu + self.count)], 1.0
            self.work += table.size / 1000
            for child in children:
                status = self._pivot(child, _TRIAL_PIVOTS)
                score *= 1e-4 + (1 if status >= 0 else min(1, (values[-1] - child.values[-1]) / top))
            if score > record or not best[1]:
                best, record = (relu, children), score
            if score >= 1:
                break
        return best
