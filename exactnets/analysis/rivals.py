"""The nearest points at which another class draws level: found in floats, and then made exact."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import count

import numpy as np

from exactnets.analysis.balls import FURTHEST, Balls
from exactnets.analysis.heights import Terrain, in_floats
from exactnets.analysis.ladder import Reached
from exactnets.checker.doubles import Array
from exactnets.core.algebraic import to_fmpq
from exactnets.prover.bounding import attack
from exactnets.prover.bounding.summits import arguments, gradients, piece_at, summit
from exactnets.prover.statement import Point
from exactnets.runtime.budget import Budget

_CLASSES, _POLISHED, _STEPS, _NEWTON_STEPS = 16, 3, 200, 20
_BISECTIONS, _AS_NEAR = 6, 1.5


class Rivals:
    def __init__(self, balls: Balls, budget: Budget) -> None:
        self.balls, self.budget = balls, budget
        self.terrain = terrain = Terrain(balls.claim(-FURTHEST, False, of_logits=True), budget)
        self.net, self.centre = terrain.net, terrain.floats(balls.origin)
        self.rows = np.array([case[-1] for case in terrain.net.cases if len(case) > balls.is_sum], int)
        """Each is a rival's lead. In the 1-norm, row 0 is what the ball has left."""

    def first(self) -> Iterator[Reached | None]:
        """A quick witness, and then better ones."""
        with in_floats():
            rows, points = self._crossed()
            if len(rows) and not self.balls.is_sum:
                points = self._shrunk(rows, points)
            distances = self._distances(points)
        order = np.argsort(distances, kind="stable")[:_POLISHED]
        yield from (self._witness(points[k]) for k in order[:1])
        for k in order:
            if distances[k] <= _AS_NEAR * distances[order[0]]:
                yield self._polished(points[k], int(rows[k]))

    def _crossed(self) -> tuple[Array, Array]:
        """Rivals, each with a point at which it leads: step towards the present piece's boundary, again and again."""
        net, low, high = self.net, self.terrain.low, self.terrain.high
        leads = arguments(net, self.centre[None])[0, net.starts[-1] + self.rows]
        rows = self.rows[np.argsort(-leads, kind="stable")[:_CLASSES]]
        points, index = np.tile(self.centre, (len(rows), 1)), np.arange(len(rows))
        for step in count():
            self.budget.tick(100 + len(rows) * net.n_weights / 2000)
            values = arguments(net, points)
            leads = values[index, net.starts[-1] + rows]
            if (is_done := leads > 0).all() or step >= (_STEPS / 4 if is_done.any() else _STEPS):
                break
            slopes = gradients(net, piece_at(net, values), net.starts[-1] + rows)
            slopes *= np.where(slopes > 0, points < high, points > low)
            moves = np.sign(slopes)
            if self.balls.is_sum:
                moves *= np.arange(net.inputs) == abs(slopes).argmax(1)[:, None]
            lengths, gone = np.nan_to_num(-leads / (slopes * moves).sum(1), posinf=0), self._distances(points)
            # On a piece of little slope the boundary seems far off, so the distance may only grow by steps.
            lengths = np.minimum(1.02 * lengths + 1e-9 * gone, np.where(gone > 0, gone / 2, lengths / 32))
            points = np.clip(points + (lengths * ~is_done)[:, None] * moves, low, high)
        return rows[is_done], points[is_done]

    def _shrunk(self, rows: Array, points: Array) -> Array:
        """Bisect each rival's cube, with the prover's attack inside it."""
        net, terrain, centre = self.net, self.terrain, self.centre
        cases = np.array([net.cases.index([row]) for row in rows.tolist()])
        short = np.zeros(len(rows))
        for _ in range(_BISECTIONS):
            long = self._distances(points)
            radii = np.maximum(np.minimum((short + long) / 2, _AS_NEAR * long.min()), short)[:, None]
            low, high = np.maximum(terrain.low, centre - radii), np.minimum(terrain.high, centre + radii)
            found, leads = attack.climb(net, points.clip(low, high), cases, low, high, 16, self.budget.tick)
            points, short = (
                np.where(leads[:, None] > 0, found, points),
                np.where(leads > 0, short, radii[:, 0]),
            )
        return points

    def nearer(self, point: Point) -> Reached:
        given = self.balls.reached(point)
        if not len(self.rows):
            return given
        near = self.terrain.floats(given.point)
        with in_floats():
            leads = arguments(self.net, near[None])[0, self.net.starts[-1] + self.rows]
        found = self._polished(near, int(self.rows[leads.argmax()]))
        return found if found and found.value >= given.value else given

    def _distances(self, points: Array) -> Array:
        gaps = abs(points - self.centre)
        lengths: Array = gaps.sum(-1) if self.balls.is_sum else gaps.max(-1)
        return lengths

    def _witness(self, point: Array) -> Reached | None:
        return self.balls.witness(self.terrain.near(point))

    def _polished(self, point: Array, row: int) -> Reached | None:
        with in_floats():
            exact, near = (self._in_sum if self.balls.is_sum else self._in_cube)(point, row)
        # Without an exact vertex, as in a net with roots, a point a little beyond the boundary serves.
        return (exact and self.balls.witness(exact)) or self._witness(
            self.centre + (near - self.centre) * (1 + 1e-9)
        )

    def _in_sum(self, point: Array, row: int) -> tuple[Point | None, Array]:
        terrain, radius = self.terrain, Fraction(2 * float(self._distances(point)))
        high = np.minimum(terrain.high, float(radius))
        if not (top := summit(self.net, terrain.low, high, point, 0, [row], self.budget)):
            return None, point
        box = [list(map(to_fmpq, ends)) for ends in self.balls.ends(radius)]
        return terrain.exactly(top.vertex, box), top.vertex.point

    def _in_cube(self, point: Array, row: int) -> tuple[Point | None, Array]:
        """Newton's method on the radius: near a vertex, the rival's greatest lead is affine in it.

        Where the lead is flat, as when no unit is on, the radius is bisected.
        """
        terrain, centre, radius = self.terrain, self.centre, float(self._distances(point))
        short, long, beyond, aimed = 0.0, radius, point, None
        tiny = 1e-11 * abs(arguments(self.net, centre[None])[0, self.net.starts[-1] + row])
        for _ in range(_NEWTON_STEPS):
            low, high = np.maximum(terrain.low, centre - radius), np.minimum(terrain.high, centre + radius)
            if not (top := summit(self.net, low, high, point.clip(low, high), row, [], self.budget)):
                break
            vertex = top.vertex._replace(rows=[row])
            direction = np.where(vertex.is_high, 1 * (high < terrain.high), -1 * (low > terrain.low))
            direction[vertex.free] = 0
            rate = float(top.pulls @ direction)
            own = (vertex, radius, direction.tolist()) if rate * radius > tiny else None
            if abs(top.value) <= tiny and (last := own or aimed):
                box = [list(map(to_fmpq, ends)) for ends in self.balls.ends(Fraction(last[1]))]
                return terrain.exactly(last[0], box, last[2]), vertex.point
            if top.value >= -tiny:
                long, beyond = radius, vertex.point
            else:
                short = radius
            root = radius - top.value / rate if own else -1
            aimed, root = (own, root) if short < root <= long * (1 + 1e-9) else (None, (short + long) / 2)
            point, radius = centre + (vertex.point - centre) * root / radius, root
        return None, beyond
