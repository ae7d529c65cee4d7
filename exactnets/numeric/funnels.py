"""Multilevel splitting, for features that are curved or have many copies.

A crowd of uniform points is thinned to those below a level of the goal's shortfall, copied back to its size, and
stirred by a random walk below that level; and so on. The levels are fixed beforehand, so the weights are unbiased.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from exactnets.numeric.floats import Array
from exactnets.numeric.integrand import log_sum
from exactnets.numeric.terrain import Goal, Terrain

CROWD, STIRS, MOST_LEVELS = 512, 5, 64
KEPT = 1 / 4
WORTH = 64
"""A member of the crowd costs about as much as this many plain samples."""


class Funnel:
    def __init__(
        self,
        terrain: Terrain,
        goal: Goal,
        top: float,
        heights: Callable[[Array], Array],
        random: np.random.Generator,
    ) -> None:
        """Finds levels, down to where heights of `top` could add little to the `mass` that it has found."""
        self.terrain, self.goal, self.mass = terrain, goal, -math.inf
        self.highest = -math.inf
        self.levels: list[float] = []
        self.strides: list[float] = []
        points, stride = terrain.uniform(CROWD, random), 0.25
        shortfalls = terrain.shortfalls(goal, points)
        while (
            len(self.levels) < MOST_LEVELS
            and top + (share := len(self.levels) * math.log(KEPT)) > self.mass - 3
        ):
            level = float(np.sort(shortfalls)[int(KEPT * CROWD)])
            if not (below := shortfalls < level).any():
                break
            self.highest = max(self.highest, (left := heights(points[~below])).max())
            self.mass = np.logaddexp(self.mass, share + log_sum(left) - math.log(CROWD))
            points, shortfalls = points[below], shortfalls[below]
            for _ in range(3):
                points, shortfalls, moved = self._stirred(points, shortfalls, level, stride, random)
                stride = min(0.25, stride * 16 ** (moved - 0.4))
            self.levels.append(level)
            self.strides.append(stride)

    def log_density(self, points: Array) -> Array:
        """Roughly how much denser its points are than plain samples of the same cost."""
        depths = np.searchsorted(np.negative(self.levels), -self.terrain.shortfalls(self.goal, points))
        return depths * -math.log(KEPT) - math.log(WORTH)

    def draw(self, random: np.random.Generator) -> Iterator[tuple[Array, float]]:
        """The points left behind at each level, with the log of the share of the box that each stands for."""
        points, log_share = self.terrain.uniform(CROWD, random), -math.log(CROWD)
        shortfalls = self.terrain.shortfalls(self.goal, points)
        for level, stride in zip(self.levels, self.strides, strict=True):
            if not (below := shortfalls < level).any():
                break
            yield points[~below], log_share
            log_share += math.log(below.mean())
            points, shortfalls, _ = self._stirred(points[below], shortfalls[below], level, stride, random)
        yield points, log_share

    def _stirred(
        self, points: Array, shortfalls: Array, level: float, stride: float, random: np.random.Generator
    ) -> tuple[Array, Array, float]:
        """A full crowd, and the share of its steps that stayed below the level."""
        terrain, copies, moved = self.terrain, np.resize(random.permutation(len(points)), CROWD), 0.0
        points, shortfalls = points[copies], shortfalls[copies]
        for sizes in stride * 2 ** random.uniform(-1, 3, (STIRS, CROWD, 1)):
            tried = points + sizes * terrain.widths * (random.random(points.shape) - 0.5)
            tried += 2 * (tried.clip(terrain.low, terrain.high) - tried)
            reached = terrain.shortfalls(self.goal, tried)
            taken = (reached < level) & ((terrain.low <= tried) & (tried <= terrain.high)).all(axis=1)
            points, shortfalls = np.where(taken[:, None], tried, points), np.where(taken, reached, shortfalls)
            moved += taken.mean() / STIRS
        return points, shortfalls, moved
