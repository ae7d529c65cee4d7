"""Branch and bound on the gain of a Jacobian: in floats, but exactly at ties and on single cells."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from fractions import Fraction
from itertools import count, islice
from typing import Any

import numpy as np

from exactnets.checker import write_ratio
from exactnets.checker.doubles import Array, Doubles, leaf_ranges, product_of_norms
from exactnets.checker.logic import Context, Formula, combine, negative
from exactnets.checker.slopes import RISING, Cuts, Ends, Sides, is_within
from exactnets.checker.tensors import Root
from exactnets.core.algebraic import to_fmpq, to_fraction
from exactnets.prover.bounding.passes import forward
from exactnets.prover.simplex import Simplex
from exactnets.prover.slopes.climbing import Terrain
from exactnets.prover.slopes.gains import around, exact_direction, exact_gain, steepest
from exactnets.prover.slopes.jacobians import Judge
from exactnets.prover.slopes.tree import Node, Tree
from exactnets.runtime.budget import SECOND, Budget

Pair = tuple[list[Fraction], list[Fraction]]
_TIE, _BELOW = 1e-7, 1e-9
_QUICK_ROOT, _LONG_ROOT = SECOND / 20, 10 * SECOND
_MOST_PRODUCTS = 10**8
_REACH = 8.0
"""How far from 0 points are sought along an axis without ends."""


class Steepest:
    """Finds the largest gain, or with a `limit` shows that none passes it. Exact gains in the 2-norm are squared."""

    def __init__(self, sides: Sides, kind: str, budget: Budget, executor: Executor | None) -> None:
        self.sides, self.kind, self.budget, self.executor = sides, kind, budget, executor
        self.doubles = Doubles(sides.layout, Context(budget.keep_time))
        self.box = self.doubles.box
        self.ends: list[tuple[Any, Any]] = [(to_fraction(a), to_fraction(b)) for a, b in sides.box or ()]
        low, high = np.nan_to_num(self.box, posinf=_REACH, neginf=-_REACH)
        flat = [axis for axis, (a, b) in enumerate(self.ends) if a == b]
        high[flat] = low[flat]
        self.terrain = Terrain(self.doubles.net, low, high, sides.axes, kind)
        self.tree: Tree | None = None
        self.value, self.point = -math.inf, low
        """The largest gain that floats have found, and where."""
        self.known: Any = Fraction(0)
        """A gain that is exactly that of some cell, or 0."""
        self._cell: tuple[list[Fraction], list[float], list[list[Fraction]]] | None = None
        """A point of that cell, its signs and its Jacobian."""
        self._is_confirmed, self._scale = True, 0.0

    def run(
        self,
        limit: Any = None,
        passed: Callable[[Pair], None] = lambda pair: None,
        begun: Callable[[], None] = lambda: None,
    ) -> bool:
        """Whether no gain passes the limit, or else `known`.

        `passed` hears of points between which one seems to, and `begun` of a first bound that is not the last.
        """
        with np.errstate(all="ignore"):
            return self._run(limit, passed, begun)

    def _run(self, limit: Any, passed: Callable[[Pair], None], begun: Callable[[], None]) -> bool:
        def enough() -> float:
            gain = max(self.value, self._rounded(self.known)) if limit is None else self._rounded(limit)
            return gain * (1 - _BELOW)

        if not self.sides.axes:
            self.tree = self._rooted(Node(-math.inf, ["intervals"]))
            return True
        judge = self._begin(None if limit is None else enough(), begun)
        tree, turns, climbed, is_whole = self.tree, count(1), 0.0, True
        assert tree is not None
        has_roots = any(isinstance(block, Root) for block in self.sides.layout.blocks)
        while True:
            if limit is not None and self.value > enough() + _TIE * self._scale:
                passed(self.pair())
                return False
            if tree.is_within(enough()):
                # A gain that floats found may have closed nodes, so it has to be the gain of a cell.
                return is_whole and (limit is not None or self._confirm())
            if limit is None:
                top = min(-tree.heap[0][0], tree.nodes[1].bound)
                self.budget.clock.so_far = f"constant in about [{self.value:.4g}, {top:.4g}], "
            # Where the bounds are far off, better points are all that can be gained.
            is_far = limit is None and tree.nodes[1].leaf == ["norms"]
            if climbed <= tree.work * (4 if is_far else 1 / 8) and tree.work:
                before = self.budget.meter.work
                self._climb(next(turns))
                climbed += self.budget.meter.work - before
                continue
            parents = []
            for path, cuts in list(tree.worst(enough())):
                node = tree.nodes[path]
                is_tie = node.bound <= enough() + _TIE * self._scale
                if is_tie and limit is None and has_roots:
                    is_whole = False  # Nothing is exact, and floats can get no nearer.
                    continue
                leaf = self._settle(node, cuts, limit, passed) if is_tie or node.split is None else None
                if not (leaf or has_roots) and node.is_narrow and node.split is not None:
                    leaf = self._thinned(cuts)
                if leaf:
                    tree.nodes[path] = Node(-math.inf, leaf)
                elif node.split is not None:
                    parents.append((path, cuts))
                elif limit is not None:
                    passed(self.pair())
                    return False
                else:
                    is_whole = False
            for verdict in tree.grow(judge, parents, enough()):
                self._note(verdict.value, verdict.point)

    def listing(self, limit: Fraction) -> tuple[Any, ...]:
        assert self.tree is not None
        return self.tree.listing(self._rounded(limit) * (1 - _BELOW / 4))

    def _rooted(self, root: Node) -> Tree:
        return Tree(self.doubles.net, self.box, root, self.budget, self.executor)

    def _begin(self, enough: float | None, begun: Callable[[], None]) -> Judge:
        """Bound the root, by the quicker ways first, so that there is soon an answer."""
        net, tick = self.doubles.net, self.budget.keep_time
        quick, fine = (Judge(self.terrain, self.box, method) for method in ("intervals", "lines"))
        work = fine.work(net.starts[-1] - net.inputs)
        judges = [fine] if work < _QUICK_ROOT else [quick, fine] if work < _LONG_ROOT else [quick]
        root = Node(math.inf, [])
        for judge in judges:
            verdict = judge([{}], math.inf, tick)
            (own,) = verdict.nodes
            root = own if own.bound <= root.bound else root._replace(split=own.split)
            if judge is judges[0] and self.kind == "2":
                ranges = leaf_ranges(net, self.box, [{}], tick)[0]
                norm = product_of_norms(net, ranges.low[0], ranges.high[0], self.sides.axes, tick) * (
                    1 + _BELOW
                )
                root = (
                    Node(norm, ["norms"], root.split)
                    if norm < root.bound and root.split is not None
                    else root
                )
            self.tree = self._rooted(root)
            self.budget.tick(verdict.work)
            if enough is not None and root.bound <= enough:
                break
            if judge is judges[0]:
                self._climb(0)
                values = self.terrain.back([1] * len(net.spans), np.eye(net.rows))[0]
                last = max((abs(w).max() for w in net.maps[-1].blocks.values()), default=1)
                self._scale = max(
                    abs(values).max() if self.kind == RISING else self.value, last / 1000, 1e-20
                )
                if root.bound <= (self.value if enough is None else enough) + _TIE * self._scale:
                    break
                if enough is not None and self.value > enough + _TIE * self._scale:
                    break
                begun()
        return judges[-1]

    def _climb(self, seed: int) -> None:
        self._note(*self.terrain.climb(seed, self.point if seed else None, self.budget.tick))

    def _note(self, value: float, point: Array | None) -> None:
        if point is not None and value > self.value + 1e-12 * abs(value):
            self.value, self.point, self._is_confirmed = value, point, False

    def _rounded(self, gain: Any) -> float:
        value = float(around(gain)[1])
        return math.sqrt(value) if self.kind == "2" else value

    def _exactly(self, point: Any) -> list[Fraction]:
        values = list(map(Fraction, point))
        return (
            [min(max(x, a), b) for x, (a, b) in zip(values, self.ends, strict=True)] if self.ends else values
        )

    def pair(self) -> Pair:
        """Two points of the box between which the function has about the largest gain found."""
        with np.errstate(all="ignore"):
            return self._around(
                self._exactly(self.point), list(map(Fraction, self.terrain.stride(self.point)))
            )

    def exact_pair(self) -> tuple[Fraction, Pair] | None:
        """A gain, and two points that have it in the cell of `known`. That may be too narrow for floats."""
        if self._cell is None:
            return None
        (point, signs, matrix), axes = self._cell, self.sides.axes
        gain, direction = exact_direction(matrix, self.kind)
        ends, steps = self.ends or [(x - 1, x + 1) for x in point], dict(zip(axes, direction, strict=True))
        length = min((ends[i][1] - ends[i][0]) / abs(2 * dx) for i, dx in steps.items() if dx)
        share = Fraction(1, 2)
        while True:
            # The point may lie on a side of the box, so the pair moves towards the centre.
            middle = [x + share * ((a + b) / 2 - x) for x, (a, b) in zip(point, ends, strict=True)]
            pair = self._around(middle, [share * length * steps.get(i, 0) for i in range(len(point))])
            if all(self._signs(end) == signs for end in pair):
                return gain, pair
            share *= share

    def _around(self, middle: list[Fraction], step: list[Fraction]) -> Pair:
        first, second = (
            self._exactly(x + side * dx for x, dx in zip(middle, step, strict=True)) for side in (-1, 1)
        )
        return first, second

    def _confirm(self) -> bool:
        """Raise `known` to the gain at the best point. False if that point has none that is nearly its value."""
        if not self._is_confirmed:
            self._is_confirmed = True
            self._visit(self._exactly(self.point))
        return self._rounded(self.known) >= self.value * (1 - _BELOW / 2)

    def _signs(self, point: list[Fraction]) -> list[float]:
        """Those of the ReLUs' arguments, and 0 for the other values."""
        exact = self.doubles.exact
        values: dict[Any, Any] = {(): to_fmpq(Fraction(1))} | dict(
            zip(exact.names, map(to_fmpq, point), strict=False)
        )
        signs = [0.0] * exact.inputs
        for j in range(exact.inputs, len(exact.names)):
            self.budget.tick(1 + len(exact.forms[j]) / 3)
            z = sum(weight * values[name] for name, weight in exact.forms[j].items())
            values[exact.names[j]] = max(z, 0) if exact.is_relu[j] else z
            signs.append(float((z > 0) - (z < 0)) if exact.is_relu[j] else 0.0)
        return signs

    def _visit(self, point: list[Fraction]) -> None:
        """Raise `known` to the gain at a point, if the function is seen to be affine around it."""
        exact = self.doubles.exact
        if exact.error or self.kind == RISING:
            return
        signs = self._signs(point)
        ranges = Ends(signs, signs)
        if kinks := [j for j, sign in enumerate(signs) if exact.is_relu[j] and not sign]:
            lines = exact.lines(ranges, {})
            if any(self._moves(lines.above(exact.forms[j])) for j in kinks):
                return
        matrix = _fractions(exact.gradients(ranges, self.sides.axes, False).low)
        if (gain := exact_gain(matrix, self.kind)) > self.known:
            self.known, self._cell = gain, (point, signs, matrix)

    def _moves(self, form: dict[Any, Any]) -> bool:
        return any(not self.ends or self.ends[name[1]][0] < self.ends[name[1]][1] for name in form if name)

    def _settle(self, node: Node, cuts: Cuts, limit: Any, passed: Callable[[Pair], None]) -> list[Any] | None:
        """A leaf for a node whose gain is exactly within what is enough, or that holds no cell."""
        method, net, axes = (
            "lines" if node.leaf == ["lines"] else "intervals",
            self.doubles.net,
            self.sides.axes,
        )
        (answer,) = self.doubles.slopes([(cuts, None)], axes, method)
        if answer is None:
            return [method]

        def is_enough(low: Any, high: Any) -> bool:
            if limit is not None:
                return is_within(low, high, self.kind, to_fmpq(limit), self.budget.keep_time)
            self._confirm()
            sizes = [list(map(max, map(abs, a), map(abs, b))) for a, b in zip(low, high, strict=True)]
            return bool(exact_gain(_fractions(low if low == high else sizes), self.kind) <= self.known)

        ranges, gradients = answer
        enclosures = islice(self.doubles.enclosures(ranges, gradients, axes, method), 1, None)
        self.budget.tick(1000 * len(net.spans) + (work := net.n_weights * net.rows))
        if is_enough(*(ends := next(enclosures))):
            return [method]
        if node.split is not None:
            # Substitution sees what cancels, as it does in a maximum, but in rationals it is slow.
            work *= len(axes) + int(((ranges.low < 0) & (ranges.high > 0) & net.is_relu).sum())
            if method != "lines" or work > _MOST_PRODUCTS:
                return None
            self.budget.tick(work / 10)
            return [method] if is_enough(*next(enclosures)) else None
        if not self.ends or self.doubles.exact.error:
            return None
        thin, point = self._thin(ranges, cuts)
        if point is None:
            return thin
        self._visit(point)
        near = self.terrain.inside(np.array([point], float), np.random.default_rng(0))
        self._note(float(self.terrain.gains(forward(net, near))[0][0]), near[0])
        if is_enough(*ends):
            return [method]
        # The cell may be too narrow for floats.
        step = np.zeros(net.inputs)
        step[axes] = steepest(np.array([gradients.low]), self.kind)[2][0]
        for bits in (16, 64, 256, 1024):
            passed(self._around(point, [Fraction(dx) / 2**bits for dx in step.tolist()]))
        return None

    def _thinned(self, cuts: Cuts) -> list[Any] | None:
        net = self.doubles.net
        if net.n_weights > _MOST_PRODUCTS / 1000:
            return None
        self.budget.tick(300 * len(net.spans) + net.n_weights * len(cuts))
        ranges = leaf_ranges(net, self.box, [cuts], self.budget.keep_time)[0]
        return self._thin(Ends(ranges.low[0], ranges.high[0]), cuts)[0] if len(ranges.low) else None

    def _thin(self, ranges: Ends, cuts: Cuts) -> tuple[list[Any] | None, list[Fraction] | None]:
        """The leaf that shows a node to be thin, or else a point that is inside it if its signs are all known."""
        exact, box = self.doubles.exact, self.sides.box or []
        lines, simplex = exact.lines(ranges, {}, box), Simplex(self.budget.tick)
        one, relus, walls = to_fmpq(Fraction(1)), {}, []
        for axis in range(exact.inputs):
            a, b = lines.ends[0, axis]
            walls += [
                Formula(">=", combine([(s, {(axis,): one}), (-s * e, {(): one})]))
                for s, e in ((1, a), (-1, b))
            ]
        for j in (j for j in cuts if j >= exact.inputs):
            sign = 1 if cuts[j][0] >= 0 else -1
            form = lines.above(combine([(sign, exact.forms[j])]))
            if form != negative(lines.above(combine([(-sign, exact.forms[j])]))):
                continue
            if self._moves(form):
                relus[Formula(">", {name[1:]: weight for name, weight in form.items()})] = j, sign
            elif lines.top(form) < 0:
                return ["thin", [[j, str(sign)]]], None
        if conflict := simplex.conflict([*walls, *relus]):
            pulls = [(*relus[fact], pull) for pull, (fact,) in conflict if fact in relus]
            return [
                "thin",
                [[j, write_ratio(sign * pull)] for j, sign, pull in pulls],
            ] if pulls else None, None
        model = simplex.model()
        return None, [to_fraction(model.get(axis, 0 * one)) for axis in range(exact.inputs)]


def _fractions(matrix: Any) -> list[list[Fraction]]:
    return [[Fraction(int(entry.numerator), int(entry.denominator)) for entry in row] for row in matrix]
