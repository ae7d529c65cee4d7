"""The integrand over one box as the search sees it, and walks to where an inner value is extreme or crosses 0."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from exactnets.numeric.boxes import Box
from exactnets.numeric.floats import Array, split_table
from exactnets.numeric.integrand import Integrand
from exactnets.numeric.kernels import compiled
from exactnets.numeric.program import Program
from exactnets.numeric.tape import (
    PRODUCT,
    RELU,
    SUM,
    SWITCHES,
    Tape,
    enclose,
    enclose_points,
    forward,
    leverage,
    run,
    slope,
)

FINEST = 2.0**-60
"""The search keeps this share of the box away from its faces, where the integrand may have a pole."""
ROUGH = 1e-5
"""Nets are evaluated to this tolerance, unless a pilot sample shows that it is too rough."""
MOST_STEPS, PULLS = 40, 3
STRIDES = np.r_[2.0 ** np.arange(-12, 8), 2.0 ** np.arange(-48, -12, 4), 1e4, 1e8, 0.0]


class Goal(NamedTuple):
    """To make a node large (sign 1), small (-1), or 0 (0)."""

    node: int
    sign: int


class Terrain:
    def __init__(
        self, integrand: Integrand, tape: Tape, p: float, box: Box, condition: Program | None, is_whole: bool
    ) -> None:
        """`is_whole` says that the tape leaves out neither bumps nor Python functions."""
        self.is_whole = is_whole
        self.integrand, self.tape, self.p, self.box, self.condition = integrand, tape, p, box, condition
        self.sides, self.low_sides = split_table(box, 2)
        self.low, self.high = self.sides.T
        self.widths = (self.high - self.low) + (self.low_sides[:, 1] - self.low_sides[:, 0])
        self.scales = np.where(self.widths > 0, self.widths, 1.0)
        self.inner = np.stack(
            [np.nextafter(a + FINEST * (b - a), b) for a, b in (self.sides.T, self.sides.T[::-1])]
        )
        self.tolerance = ROUGH
        self.encloses_zeros = False
        self.ends, self.slopes = np.resize(self.sides, (len(tape.kinds), 2)), np.abs(tape.weights)
        enclose(tape, len(box), self.ends, self.slopes)
        self.order, self.result = np.arange(len(box), len(tape.kinds)), len(tape.kinds) - 1

    def uniform(self, count: int, random: np.random.Generator) -> Array:
        return np.asarray(self.low + self.widths * random.random((count, len(self.box))))

    def holds(self, points: Array) -> Array:
        """Whether each point counts."""
        inside: Array = ((self.low <= points) & (points <= self.high)).all(axis=1)
        return inside & self.condition.on_floats(points.clip(*self.inner), 1) if self.condition else inside

    def log_sizes(self, points: Array, threads: int | None = 1) -> Array:
        """Logs of |f|^p at points that count: a lower bound, the computed value, and an upper bound."""
        sizes: Array = self.integrand.log_sizes(points, threads, self.tolerance)
        if self.encloses_zeros:
            zeros = sizes[1] == -np.inf
            sizes[2, zeros] = np.fmin(sizes[2, zeros], np.log(enclose_points(self.tape, points[zeros])))
        sizes *= self.p
        return sizes

    def values(self, points: Array) -> Array:
        """Rough values of the integrand, also beyond the domain. Python functions are called only within it."""
        values = run(self.tape, self.order, points, self.result)
        if self.integrand.functions and (inside := self.holds(clipped := points.clip(*self.inner))).any():
            values[inside] += self.integrand.function_values(clipped[inside])
        return np.where(np.isfinite(values), values, 0.0)

    def heights(self, points: Array) -> Array:
        """Rough logs of |f|^p."""
        return self.p * np.log(np.abs(self.values(points)))

    def noise(self, points: Array) -> float:
        """The greatest height that rounding alone may give, at those of the points where it could be all there is."""
        sizes = np.abs(run(self.tape, self.order, points, self.result))
        bounds = enclose_points(self.tape, points)
        return float(self.p * np.log(bounds[(2 * sizes < bounds) & (bounds < np.inf)].max(initial=0)))

    def shortfalls(self, goal: Goal, points: Array) -> Array:
        """What falls as the goal comes nearer."""
        if goal.node == self.result:
            return -goal.sign * self.values(points)
        values = run(self.tape, self.order[self.order <= goal.node], points, goal.node)
        return -goal.sign * values if goal.sign else np.abs(values)

    def needs(self, goal: Goal) -> Array:
        """The nodes that the goal depends on, in order and without the inputs."""
        return self.order[leverage(self.tape, self.tape.weights, goal.node)[len(self.box) :] > 0]

    def cross(self, goal: Goal, positive: Array, negative: Array) -> Array:
        """A zero between each pair of points."""
        _bisect(self.tape, self.needs(goal), goal.node, positive, negative)
        return positive

    def climb(self, goal: Goal, starts: Array) -> Array:
        order, points = self.needs(goal), np.array(starts.clip(*self.inner))
        pulls = self._pulls(goal.node)
        for index, point in enumerate(points):
            self._climb(goal, order, point, pulls, PULLS * (index % 2), MOST_STEPS)
            if self.integrand.functions and goal.node == self.result:
                self._grope(goal, point)
        return points

    def pull(self, points: Array) -> None:
        """Moves points that lie on a kink along it, to where it meets the other steep ones."""
        pulls = self._pulls(self.result)
        for point in points:
            self._climb(Goal(self.result, 1), self.order, point, pulls, PULLS, PULLS)

    def _pulls(self, goal: int) -> Array:
        """How much the kink at each node's 0 matters to the goal."""
        units = np.flatnonzero(np.isin(self.tape.kinds, SWITCHES))
        pulls, levers = np.zeros(len(self.tape.kinds)), leverage(self.tape, self.slopes, goal)
        np.add.at(pulls, self.tape.sources[self.tape.starts[units]], levers[units])
        return pulls

    def _climb(
        self, goal: Goal, order: Array, point: Array, pulls: Array, n_pulls: int, n_steps: int
    ) -> None:
        """Newton's method, with each |z| replaced by the parabola that touches it, so an apex takes one step.

        On flat ground there is no slope to follow, so the first steps may go to where the kinks meet instead.
        """
        for step in range(n_steps):
            gradient, nodes, rows, levels, shares = self.linearize(goal.node, order, point)
            if step < n_pulls:
                shares = pulls[nodes] / pulls[nodes].max(initial=1e-300)
                gradient = -(shares * np.sign(levels)) @ rows
            else:
                gradient = goal.sign * gradient
            gradient[np.where(gradient > 0, point >= self.inner[1], point <= self.inner[0])] = 0
            stiffness = shares / (np.abs(levels) + 1e-15 * np.abs(rows).sum(axis=1) + 1e-300)
            matrix, size = (rows.T * stiffness) @ rows, np.abs(gradient).max()
            damping = 1e-13 * matrix.diagonal() + size * (1e-6 if step < n_pulls else 1e-3)
            is_stuck = (gradient == 0) & ((point <= self.inner[0]) | (point >= self.inner[1]))
            matrix[np.diag_indices(len(point))] += damping * np.where(is_stuck, 1e20, 1)
            if size > 0 and np.isfinite(matrix).all():
                move = np.nan_to_num(np.linalg.solve(matrix + 1e-300 * np.eye(len(point)), gradient))
                moves = (
                    np.vstack([np.sign(gradient), STRIDES[:, None] * move]) if step >= n_pulls else move[None]
                )
                tried = (point + self.widths * moves).clip(*self.inner)
                reached = np.nan_to_num(goal.sign * run(self.tape, order, tried, goal.node), nan=-np.inf)
                point[:] = tried[len(tried) - 1 - reached[::-1].argmax()]
                if reached.max() - reached[-1] > 1e-7 * abs(reached[-1]):
                    continue
            if step >= n_pulls:
                return

    def _grope(self, goal: Goal, point: Array) -> None:
        """For Python functions: the best step along each axis, taken all together or in part, on ever finer grids."""
        for reach in 4.0 ** -np.arange(10):
            places = (point + np.outer(np.linspace(-reach, reach, 9), self.widths)).clip(*self.inner)
            best = point.copy()
            for axis, is_moved in enumerate(np.eye(len(point), dtype=bool)):
                best[axis] = places[self.shortfalls(goal, np.where(is_moved, places, point)).argmin(), axis]
            tried = point + np.outer([0, 1 / 16, 1 / 4, 1 / 2, 1], best - point)
            point[:] = tried[self.shortfalls(goal, tried).argmin()].clip(*self.inner)

    def linearize(self, goal: int, order: Array, point: Array) -> Sequence[Array]:
        """The goal's gradient; and the nodes that enter something nonlinear, with their gradients and values and the
        goal's sensitivity to them. Gradients are for a box of unit sides."""
        return _linearize(self.tape, order, goal, point, self.widths)


@compiled()
def _bisect(tape: Tape, order: Array, goal: int, positive: Array, negative: Array) -> None:
    values = np.empty((len(tape.kinds), len(positive)))
    for _ in range(64):
        for k, axis in np.ndindex(positive.shape):
            values[axis, k] = (positive[k, axis] + negative[k, axis]) / 2
        forward(tape, order, values, len(positive))
        for k, axis in np.ndindex(positive.shape):
            (positive if values[goal, k] >= 0 else negative)[k, axis] = values[axis, k]


@compiled()
def _linearize(tape: Tape, order: Array, goal: int, point: Array, widths: Array) -> Sequence[Array]:
    kinds, numbers, starts, sources, weights = tape
    values, gradients = np.empty((len(kinds), 1)), np.zeros((len(kinds), len(point)))
    for axis in range(len(point)):
        values[axis, 0], gradients[axis, axis] = point[axis], widths[axis]
    forward(tape, order, values, 1)
    slopes = weights.copy()
    for node in order:
        for edge in range(starts[node], starts[node + 1]):
            source = sources[edge]
            if kinds[node] == PRODUCT:
                slopes[edge] = values[sources[2 * starts[node] + 1 - edge], 0]
            elif kinds[node] != SUM:
                slopes[edge] = slope(kinds[node], values[source, 0], numbers[node])
            factor = slopes[edge]
            if factor:
                for axis in range(len(point)):
                    gradients[node, axis] += factor * gradients[source, axis]
    adjoints, shares, is_bent = np.zeros(len(kinds)), np.zeros(len(kinds)), np.zeros(len(kinds), np.bool_)
    adjoints[goal] = 1.0
    for node in order[::-1]:
        for edge in range(starts[node], starts[node + 1]):
            source = sources[edge]
            adjoints[source] += adjoints[node] * slopes[edge]
            if kinds[node] != SUM:
                shares[source] += abs(adjoints[node] * (0.5 if kinds[node] == RELU else slopes[edge]))
                is_bent[source] = True
    nodes = np.flatnonzero(is_bent)
    return gradients[goal], nodes, gradients[nodes], values[:, 0][nodes], shares[nodes]
