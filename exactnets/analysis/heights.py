"""High points of a piecewise-linear function of many variables: found in floats, and then made exact."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from fractions import Fraction
from typing import Any

import numpy as np

from exactnets.analysis.ladder import Reached
from exactnets.analysis.problem import Problem
from exactnets.checker import Rejected
from exactnets.checker.bounds import Layout
from exactnets.checker.doubles import Array, FloatNet
from exactnets.checker.writing import levels_by_depth
from exactnets.core import graph
from exactnets.core.algebraic import between, to_fraction
from exactnets.core.reals import Real
from exactnets.prover.bounding import attack
from exactnets.prover.bounding.narrowing import Narrowing
from exactnets.prover.bounding.pieces import Pieces
from exactnets.prover.bounding.relaxation import Vertex
from exactnets.prover.bounding.summits import summit
from exactnets.prover.slopes import twins
from exactnets.prover.slopes.claims import Attempt
from exactnets.prover.statement import Point, Statement
from exactnets.runtime.budget import Budget
from exactnets.runtime.tasks import one_blas_thread


@contextmanager
def in_floats() -> Iterator[None]:
    with one_blas_thread(), np.errstate(all="ignore"):
        yield


class Terrain:
    """The negation of a statement, as rows of a net on a box. Raises `Rejected` if it is not of that kind."""

    def __init__(self, statement: Statement, budget: Budget) -> None:
        activity, attempt = budget.activity, Attempt(statement, budget)
        atoms, self.facts, budget.activity = attempt.atoms, attempt.facts, activity
        self.layout = layout = Layout(atoms, self.facts, levels_by_depth(atoms, self.facts), budget.tick)
        if layout.inputs != list(range(len(statement.symbols))):
            raise Rejected("a variable has no ends")
        self.symbols, self.net, self.pieces = statement.symbols, FloatNet(layout), Pieces(layout)
        self.nets = attempt.whole
        self.low, self.high = np.array(layout.low), np.array(layout.high)

    def floats(self, point: Point) -> Array:
        return np.array([float(point[symbol]) for symbol in self.symbols])

    def inside(self, coordinates: Sequence[Any]) -> Point:
        """The nearest point of the box."""
        return {
            symbol: min(max(x, to_fraction(low)), to_fraction(high))
            for symbol, x, (low, high) in zip(self.symbols, coordinates, self.pieces.box, strict=True)
        }

    def near(self, point: Array) -> Point:
        return self.inside(list(map(Fraction, np.nan_to_num(point).tolist())))

    def exactly(self, vertex: Vertex, box: Any, direction: Sequence[int] | None = None) -> Point | None:
        with suppress(Rejected, ZeroDivisionError):
            return self.inside(list(map(to_fraction, self.pieces.solved(vertex, box, direction))))
        return None


class Heights:
    """For the one output of a problem, on a closed box with piecewise-linear conditions."""

    def __init__(self, problem: Problem, claim: Callable[[Fraction, bool], Statement]) -> None:
        self.problem, self.budget = problem, problem.budget
        if any(None in problem.domain.bounds.get(name, (None,)) for name in problem.variables):
            raise Rejected("a variable has no ends")
        if not all(isinstance(value, Fraction) for value in problem.inside.values()):
            raise Rejected("the domain is curved")
        self.terrain = terrain = Terrain(claim(Fraction(0), False), self.budget)
        *conditions, last = terrain.facts
        rows = terrain.layout.rows
        if any(fact.word not in (">=", "==") for fact in conditions) or not rows or rows[-1] is not last.poly:
            raise Rejected("the domain is open or a union, or the function is one variable")
        self.start = self._reached(problem.inside)

    def ceiling(self) -> Fraction:
        """A bound that needs no search."""
        net = self.terrain.net
        with in_floats():
            root = net.root(self.terrain.layout.low, self.terrain.layout.high)
            levels = Narrowing(net, root, self.budget, None).substitute()
            tops, _ = net.combine(levels, np.zeros(1, int), np.eye(net.rows)[-1:], None)
            if len(self.terrain.nets) > 1:
                tops[0] = min(tops[0], twins.ceiling(self.terrain.layout, net, self.budget.tick))
            room = Fraction(10 * float(attack.tolerance(net, levels)[0]))
        if not np.isfinite(tops[0]):
            raise Rejected("the net's numbers are too large for bounds in floats")
        top = Fraction(float(tops[0]))
        room += abs(top - self.start.value) / 1000
        return between(top + room, top + 2 * room)

    def attacked(self) -> Iterator[Reached | None]:
        """A quick point, and then a better one."""
        terrain, net = self.terrain, self.terrain.net
        if net.rows > 1:  # The attack would trade the conditions off against the height.
            yield self.above(self.problem.inside)
            return
        with in_floats():
            point, _ = attack.attack(net, terrain.layout.low, terrain.layout.high, 0, 1, self.budget.tick)
        yield self._at(terrain.near(point))
        yield self._climbed(point)

    def above(self, point: Point) -> Reached:
        point = self.problem.inside | point
        given, found = self._reached(point), self._climbed(self.terrain.floats(point))
        return found if found and found.value >= given.value else given

    def _climbed(self, point: Array) -> Reached | None:
        terrain, last = self.terrain, self.terrain.net.rows - 1
        with in_floats():
            top = summit(terrain.net, terrain.low, terrain.high, point, last, range(last), self.budget)
        exact = top and terrain.exactly(top.vertex, terrain.pieces.box)
        near = top.vertex.point if top else point
        return (exact and self._at(exact)) or self._at(terrain.near(near))

    def _at(self, point: Point) -> Reached | None:
        domain = self.problem.domain
        return self._reached(point) if domain.is_box or graph.evaluate([domain.condition], point)[0] else None

    def _reached(self, point: Point) -> Reached:
        (value,) = graph.evaluate(self.problem.outputs, point)
        return Reached(value.ends(128)[0], point, False) if isinstance(value, Real) else Reached(value, point)
