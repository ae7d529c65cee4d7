"""Leaves of sweeps under search: starting them, splitting them, and writing them for a certificate."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from exactnets.checker.bounds import RAMP, WHOLE_SLOPE
from exactnets.checker.doubles import Array
from exactnets.prover.bounding.descent import descend
from exactnets.prover.bounding.lanes import LANES
from exactnets.prover.bounding.reduced import Problem

_STEPS, _FIRST_PACE, _WARM_PACE = 8, 0.3, 0.08
_LANES_A_CALL = 8 * LANES


class Leaf(NamedTuple):
    """It bounds sign * (the target slot's argument), at the slot's scale. The least comes first."""

    rank: float
    """Minus its top."""
    path: int
    """The root is 1, and the children of p are 2p, where the ReLU is off, and 2p + 1."""
    target: int
    sign: int
    states: Array
    duals: Array
    candidates: Array

    @property
    def is_closed(self) -> bool:
        return self.rank > 0


class Grower:
    def __init__(self, problem: Problem, tried: int, tick: Callable[[], None]) -> None:
        """So many candidates are tried for each split."""
        self.problem, self.tried, self.tick, self.work = problem, tried, tick, 0.0

    def roots(self, targets: Array, signs: Array, holds: Array, steps: int) -> list[Leaf]:
        """`holds` says, for each root or for all, which of the problem's rows it may take to be >= 0."""
        problem, relus = self.problem, self.problem.n_relus
        states, duals = (
            np.zeros((len(targets), len(problem.values)), kind) for kind in (np.int8, np.float32)
        )
        states[:, relus:] = holds
        states[np.arange(len(targets)), targets] = 0
        duals[:, :relus] = np.clip(0.5 + RAMP * (problem.net.chords[:relus] - 0.5), 0, 1)
        aims, tops = np.array([targets, signs], np.int32), np.full(len(targets), np.inf, np.float32)
        return self._leaves([1] * len(targets), aims, states, duals, tops, steps, _FIRST_PACE)

    def split(self, leaves: Sequence[Leaf]) -> tuple[list[int], list[Leaf]]:
        """The slot to split in each leaf, and the two children of each in turn. One pass picks among candidates."""
        aims = np.array([(leaf.target, leaf.sign) for leaf in leaves], np.int32).T
        states, duals, candidates = (np.array([leaf[field] for leaf in leaves]) for field in (4, 5, 6))
        tops = np.array([-leaf.rank for leaf in leaves], np.float32)

        def children(parents: Array, slots: Array) -> tuple[Array, Array, Array, Array]:
            parents, at = parents.repeat(2), (np.arange(2 * len(slots)), slots.repeat(2))
            own, warm = states[parents], duals[parents]
            own[at], warm[at] = np.tile([-1, 1], len(slots)), 0
            return aims.take(parents, 1), own, warm, tops[parents]

        tried = np.nonzero(candidates >= 0)
        trials, totals = children(tried[0], candidates[tried]), np.full(candidates.shape, np.inf)
        self._descend(*trials, 0, 0.0)
        totals[tried] = np.maximum(trials[3], 0).reshape(-1, 2).sum(1)
        slots = candidates[np.arange(len(leaves)), np.where(np.isnan(totals), np.inf, totals).argmin(1)]
        paths = [2 * leaf.path + side for leaf in leaves for side in (0, 1)]
        return slots.tolist(), self._leaves(
            paths, *children(np.arange(len(leaves)), slots), _STEPS, _WARM_PACE
        )

    def corners(self, leaves: Sequence[Leaf]) -> Array:
        """For each of the problem's inputs, the side, 1 or -1, at which each leaf's top is attained."""
        aims = np.array([[leaf.target for leaf in leaves], [leaf.sign for leaf in leaves]], np.int32)
        states, duals = (np.array([leaf[field] for leaf in leaves]) for field in (4, 5))
        corners = np.zeros((len(leaves), self.problem.net.inputs), np.float32)
        self._descend(aims, states, duals, np.zeros(len(leaves), np.float32), 0, 0.0, corners)
        return corners[:, : len(self.problem.inputs)]

    def _leaves(
        self, paths: list[int], aims: Array, states: Array, duals: Array, tops: Array, steps: int, pace: float
    ) -> list[Leaf]:
        candidates = self._descend(aims, states, duals, tops, steps, pace)
        ranks = np.nan_to_num(-tops.astype(float), nan=-np.inf).tolist()
        # A view would keep the whole batch alive.
        rows = (map(np.copy, field) for field in (states, duals, candidates))
        return list(map(Leaf, ranks, paths, *aims.tolist(), *rows))

    def _descend(
        self,
        aims: Array,
        states: Array,
        duals: Array,
        tops: Array,
        steps: int,
        pace: float,
        corners: Any = None,
    ) -> Array:
        """Tops and duals change in place. Returns the candidates."""
        candidates = np.empty((len(tops), self.tried if steps else 0), np.int32)
        corners = np.zeros((0, 0), np.float32) if corners is None else corners
        for first in range(0, len(tops), _LANES_A_CALL):
            self.tick()
            part = slice(first, first + _LANES_A_CALL)
            arrays = (field[part] for field in (*aims, states, duals, tops, candidates, corners))
            self.work += 100 + self.problem.work * descend(self.problem.net, steps, pace, *arrays)
        self.work += len(tops) * (3 + states.shape[1] / 300)
        return candidates


def written(problem: Problem, leaves: Sequence[Leaf]) -> list[tuple[bytes, bytes, bytes]]:
    """For each leaf its slopes, multipliers and pulls, in the units of the net itself."""
    if not leaves:
        return []
    states, duals = (np.array([leaf[field] for leaf in leaves]) for field in (4, 5))
    targets, relus = np.array([leaf.target for leaf in leaves]), problem.n_relus
    slopes = np.where(states[:, :relus], 0, duals[:, :relus] * WHOLE_SLOPE + 0.5).astype(np.uint8)
    pulls = duals * (problem.scales[targets, None] / problem.scales) * (states != 0)
    pulls[np.arange(len(leaves)), targets] += targets >= relus
    return [
        (own.tobytes(), row[relus:].tobytes(), row[:relus][split].tobytes())
        for own, row, split in zip(slopes, pulls.astype("<f4"), states[:, :relus] != 0, strict=True)
    ]
