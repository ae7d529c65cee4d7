"""Climbing towards the points at which a claim comes nearest to failing."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple

from exactnets.core import graph
from exactnets.core.claims import Comparison, Connective, parts
from exactnets.core.expr import ONE, ZERO, Constant, Sum
from exactnets.core.quantifiers import Every
from exactnets.core.recurrence import Fold
from exactnets.core.tracing import walk_deep
from exactnets.prover.sampling import Sampler, limited, values_at
from exactnets.prover.statement import Point, Statement
from exactnets.runtime.budget import SECOND, Tick

_MOST_CONJUNCTS, _MOST_LANDMARKS, _LARGEST_BASE, _ROUNDS = 6, 6, 10, 3


class Visit(NamedTuple):
    point: Point
    scores: list[Any]
    """For each conjunct, by how much it fails: absolutely, and as a share of its sides. Negative where it holds."""
    fails: bool
    values: Point


class Landscape:
    """The scores of a statement's points. They guide a search and decide nothing."""

    def __init__(self, statement: Statement, tick: Tick) -> None:
        self.statement, self.tick = statement, tick
        self.sampler = Sampler(statement.symbols, statement.domain.condition, tick)
        self._conjuncts = parts(statement.claim)[-_MOST_CONJUNCTS:]
        self.measures = range(2 * len(self._conjuncts))
        self._order = graph.walk([statement.claim])
        self._needs: dict[Any, frozenset[Any]] = {}
        for node in self._order:
            own = [node] if isinstance(node, graph.Symbol) else []
            self._needs[node] = frozenset(own).union(*(self._needs[child] for child in node.children))
        self._visits: dict[Hashable, Visit | None] = {}
        constants = [n.value for n in walk_deep([statement.domain.condition]) if isinstance(n, Constant)]
        self._landmarks = list(dict.fromkeys([*constants, ZERO, ONE, -ONE]))[:_MOST_LANDMARKS]
        # A step that stretches by 3 puts the worst points 3^-n apart.
        steps = walk_deep([r for n in statement.nodes if isinstance(n, Fold) for r in n.function.results])
        weights = [abs(w) for node in steps if isinstance(node, Sum) for w in node.weights]
        odd = {int(w) for w in weights if w in range(3, _LARGEST_BASE + 1) and int(w) & (int(w) - 1)}
        self._bases = [2, *sorted(odd)[:1]]

    def visit(self, wish: Point, beside: Visit | None = None) -> Visit | None:
        """Of a point of the domain near the wished one. What it shares with `beside` is not worked out again."""
        name = tuple(len(wish[s]) if s.sort == "size" else wish[s] for s in self.statement.symbols)
        self.tick(10 + sum(len(value) for value in name if isinstance(value, tuple)))
        if name not in self._visits:
            try:
                self._visits[name] = self._evaluate(self.sampler.near(wish), beside)
            except (ArithmeticError, ValueError):
                self._visits[name] = None
        return self._visits[name]

    def _evaluate(self, point: Point | None, beside: Visit | None) -> Visit | None:
        if point is None:
            return None
        same = {symbol for symbol in point if beside and point[symbol] == beside.point[symbol]}
        kept = {node: beside.values[node] for node in self._order if beside and self._needs[node] <= same}
        tick = limited(self.tick, SECOND / 4)
        values = values_at(self._order, point | kept, tick)
        scores = [score for claim in self._conjuncts for score in _excess(claim, values, tick)]
        return Visit(point, scores, not values[self.statement.claim], values)

    def best(self, visits: Iterable[Visit | None], measure: int) -> Visit | None:
        """Ties go to the simplest point, so that the worst points of successive sizes form a pattern."""

        def rank(visit: Visit) -> Any:
            numbers = [x for s, value in visit.point.items() if s.sort != "size" for x in _numbers(value)]
            length = sum(x.denominator.bit_length() for x in numbers)
            return visit.fails, visit.scores[measure], -length, [(-abs(x), x) for x in numbers]

        return max(filter(None, visits), key=rank, default=None)

    def climb(self, visit: Visit, measure: int, fixed: set[Any], size: int, scales: range) -> Visit:
        """Change one number at a time, by steps such as 2^-k for k among the scales."""
        steps = [Fraction(1, half * b**k) for b in self._bases for k in scales for half in (1, 2)]
        steps = list(dict.fromkeys([*steps, Fraction(1, size), Fraction(1, 2 * size)]))
        for _ in range(_ROUNDS):
            start = visit
            for symbol in (symbol for symbol in visit.point if symbol not in fixed):
                places = range(len(list(_numbers(visit.point[symbol])))) if symbol.sort != "size" else [0]
                for place in places:
                    values = self._moves(symbol, visit.point[symbol], place, steps, size)
                    tried = [self.visit(visit.point | {symbol: value}, visit) for value in values]
                    visit = self.best([visit, *tried], measure) or visit
                    if visit.fails:
                        return visit
            if visit is start:
                break
        return visit

    def _moves(self, symbol: Any, value: Any, place: int, steps: list[Fraction], size: int) -> list[Any]:
        if symbol.sort == "size":
            return [(ZERO,) * n for n in {0, 1, 2, size, len(value) + 1} if n <= size + 2]
        if symbol.sort == "integer":
            return [ZERO, -value, 2 * value, *(value + step for step in (-2, -1, 1, 2))]
        if symbol.sort == "real":
            low, high = self.statement.domain.bounds.get(symbol, (None, None))
            width = ONE if low is None or high is None else high - low
            moved, origin = list(self._landmarks), low or ZERO
            for step in (width * step for step in steps if width):
                # To the neighbours on a grid, so that the points stay simple.
                at = (value - origin) / step
                moved += [origin + whole * step for whole in (math.ceil(at) - 1, math.floor(at) + 1)]
            return [x for x in moved if (low is None or low <= x) and (high is None or x <= high)]
        own = list(_numbers(value))[place]
        choices = [*self._landmarks, own - ONE / 2, own + ONE / 2]
        alike = [_changed(value, None, x) for x in self._landmarks if not place]
        return [*alike, *(_changed(value, place, x) for x in choices)]


def _numbers(value: Any) -> Iterator[Fraction]:
    if isinstance(value, Fraction):
        yield value
    for part in value if isinstance(value, tuple) else ():
        yield from _numbers(part)


def _changed(items: tuple[Any, ...], place: int | None, new: Fraction) -> tuple[Any, ...]:
    """A sequence or rows with one number replaced, or with all."""
    if isinstance(items[0], tuple):
        width = len(items[0])
        return tuple(
            _changed(row, None if place is None else place - i * width, new) for i, row in enumerate(items)
        )
    return tuple(new if place in (None, i) else item for i, item in enumerate(items))


def _excess(claim: Any, values: Point, tick: Tick) -> tuple[Any, Any]:
    if isinstance(claim, Comparison):
        left, right = claim.children
        gap, scale = values[left] - values[right], abs(values[left]) + abs(values[right])
        # In a - b <= 0 the sides are a and b.
        for side, other in ((left, right), (right, left)):
            if isinstance(side, Sum) and isinstance(other, Constant) and not other.value:
                terms = zip(side.weights, side.children, strict=True)
                scale = sum((abs(weight * values[term]) for weight, term in terms), abs(side.offset))
        gap = abs(gap) if claim.relation == "==" else gap
        return gap, gap / scale if scale else -1
    word = getattr(claim, "word", "and")
    if isinstance(claim, Every):
        items, *captured = (values[child] for child in claim.children)
        function = claim.function
        points = (dict(zip(function.inputs, [item, *captured], strict=True)) for item in items)
        inner = [_excess(function.results[0], values_at(function.order, at, tick), tick) for at in points]
    elif isinstance(claim, Connective):
        inner = [_excess(part, values, tick) for part in claim.children]
    else:
        return (-1, -1) if values[claim] else (1, 1)
    if word == "not":
        return -inner[0][0], -inner[0][1]
    if word == "implies":
        return inner[1] if values[claim.children[0]] else (-math.inf, -math.inf)
    pick, empty = (max, -math.inf) if word == "and" else (min, math.inf)
    return pick((a for a, _ in inner), default=empty), pick((b for _, b in inner), default=empty)
