"""Looking for a point where a net's Jacobian has a large gain."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from exactnets.checker.doubles import Array, FloatNet
from exactnets.prover.bounding.passes import backward, forward
from exactnets.prover.slopes.gains import steepest

_STEPS, _INSIDE = 20, 1e-6


@dataclass
class Terrain:
    net: FloatNet
    low: Array
    high: Array
    axes: list[int]
    kind: str

    def slopes(self, values: list[Array]) -> list[Any]:
        """Those of each level, given its arguments."""
        return [z > floor for z, floor in zip(values[:-1], self.net.floors, strict=False)]

    def back(self, slopes: list[Any], rows: Array, pushes: list[Array] | None = None) -> list[Array]:
        """The gradient of rows . (the rows) + pushes . (the arguments), by the outputs of each level."""
        return backward(self.net, rows, lambda k, a: a * slopes[k] + (pushes[k] if pushes else 0))

    def forth(self, slopes: list[Any], steps: Array) -> list[Array]:
        """How the inputs and the arguments of each level move with steps along the axes."""
        moves = [np.zeros((len(steps), self.net.inputs))]
        moves[0][:, self.axes] = steps
        for blocks, bias in self.net.maps[1:-1]:
            start = np.zeros((len(steps), len(bias)))
            moves.append(
                sum(((moves[i] * slopes[i] if i else moves[0]) @ w.T for i, w in blocks.items()), start)
            )
        return moves

    def gains(self, values: list[Array]) -> tuple[Array, Array, Array]:
        net, count = self.net, len(values[0])
        slopes = [own.repeat(net.rows, 0) for own in self.slopes(values)]
        jacobians = self.back(slopes, np.tile(np.eye(net.rows), (count, 1)))[0][:, self.axes]
        return steepest(np.nan_to_num(jacobians).reshape(count, net.rows, -1), self.kind)

    def inside(self, points: Array, generator: np.random.Generator) -> Array:
        """Nearby points off the walls, and almost surely off all kinks."""
        margins = _INSIDE * (self.high - self.low) * generator.uniform(1, 2, points.shape)
        clipped = np.clip(points, self.low + 2 * margins, self.high - 2 * margins)
        return np.asarray(clipped + margins * generator.uniform(-1, 1, points.shape))

    def climb(self, seed: int, start: Array | None, tick: Callable[..., None]) -> tuple[float, Array]:
        """The gain is constant on a cell, so points move to turn on the units that would add to it, and others off."""
        net, generator, width = self.net, np.random.default_rng(seed), self.high - self.low
        count = int(np.clip(2e7 / ((net.n_weights + 50 * net.starts[-1]) * (net.rows + 4)), 4, 256))
        shares = generator.choice([0.2, 0.5, 1, 3], (count, 1)) * generator.uniform(
            -1, 1, (count, net.inputs)
        )
        points = self.low + width * (0.5 + shares)
        if start is not None:
            points[::2] = start + width * shares[::2] / 20
        record, best = -np.inf, points[0]
        for length in np.geomspace(0.3, 0.01, _STEPS):
            tick(
                150 * len(net.spans)
                + count * (net.rows + 4) * (net.n_weights / 10_000 + net.starts[-1] / 200)
            )
            values = forward(net, points := self.inside(points, generator))
            gains, u, v = self.gains(values)
            if gains.max() > record:
                record, best = float(gains.max()), points[gains.argmax()]
            slopes, pushes = self.slopes(values), []
            soft = [np.where(own, 1, 0.1) for own in slopes]
            for z, y, t, floor in zip(
                values, self.back(soft, u), self.forth(soft, v), net.floors, strict=False
            ):
                near = z.std(1, keepdims=True) * length + abs(z).min(1, keepdims=True) + 1e-300
                pushes.append((floor == 0) * y * t / near / (1 + (z / near) ** 2))
            pull = np.nan_to_num(self.back(soft, 0 * u, pushes)[0]) * width
            pull /= abs(pull).mean(1, keepdims=True) + 1e-300
            points = points + length * width * np.clip(pull, -1, 1)
        return record, best

    def stride(self, point: Array) -> Array:
        """A step in the steepest direction that stays in the point's cell, whether taken forth or back."""
        values = forward(self.net, point[None])
        moves = self.forth(self.slopes(values), self.gains(values)[2])
        rooms = [np.minimum(point - self.low, self.high - point), *(abs(z[0]) for z in values[1:-1])]
        length = np.inf
        for k, (room, move) in enumerate(zip(rooms, moves, strict=True)):
            if self.net.floors[k] == 0 or not k:
                is_met = (move[0] != 0) & (room > 0)
                length = min(length, (room[is_met] / abs(move[0, is_met])).min(initial=np.inf))
        step: Array = moves[0][0] * (2.0 ** np.floor(np.log2(length) - 1) if np.isfinite(length) else 0)
        return step
