"""Seeded exact points of a domain whose conditions may tie its symbols together."""

from __future__ import annotations

import math
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cache
from typing import Any

from exactnets.core import graph
from exactnets.core.claims import Claim, Comparison, Connective, parts
from exactnets.core.expr import ZERO, NonPositiveDivisor, Variable, as_expr
from exactnets.core.functions import clamp, relu
from exactnets.core.graph import Node
from exactnets.core.quantifiers import Every, ForAll
from exactnets.core.sequences import Length, Unknown
from exactnets.core.tracing import Applying, Function, reals, trace
from exactnets.runtime.budget import Tick

Point = dict[Any, Any]
LARGE = 50
"""A sample beyond this size is taken for a sign that its quantity has no bound."""
_TRIES, _LONGEST, _MOST_BITS, _PROBES, _NODE_WORK = 12, 80, 4000, 16, 4
_SHAPES: list[Callable[[Any], Any]] = [
    lambda t: t,
    abs,
    lambda t: 0 * t,
    lambda t: 0 * t + 1,
    lambda t: t / 2 + Fraction(1, 5),
    lambda t: clamp(t, 0, 1),
    lambda t: 1 - abs(t - Fraction(1, 3)),
    lambda t: relu(t) / 3 - relu(Fraction(2, 5) - t) / 2,
    lambda t: -t,
    lambda t: abs(abs(t - Fraction(1, 2)) - Fraction(1, 4)),
    lambda t: t * t,
]


class TooLong(ArithmeticError):
    """The numbers of a sample grow too fast, as when each step squares them."""


def values_at(order: Sequence[Node], point: Mapping[Any, Any], tick: Tick) -> Point:
    """The value of each node of a walk. A claim about all reals is only probed, so this proves nothing."""
    values = dict(point)
    tick(_NODE_WORK * len(order))
    for node in order:
        if node not in values:
            operands = [values[child] for child in node.children]
            if isinstance(node, ForAll):
                count, generator = len(node.function.inputs) - len(operands), random.Random(0)
                probes = (
                    [Fraction(generator.randint(-9, 9), 6) for _ in range(count)] for _ in range(_PROBES)
                )
                values[node] = all(_applied(node.function, [*probe, *operands], tick)[0] for probe in probes)
            elif hasattr(node, "parts"):
                values[node] = trajectory(node, operands, tick)[-1]
            elif isinstance(node, Applying) and hasattr(node, "callee"):
                values[node] = _applied(node.function, operands, tick)
            else:
                values[node] = node.compute(operands)
    return values


def trajectory(fold: Any, operands: Sequence[Any], tick: Tick) -> list[Sequence[Any]]:
    """The states of a fold, from its start on."""
    items, state, captured = fold.parts(operands)
    states = [state]
    for item in items:
        states.append(_applied(fold.function, [*states[-1], item, *captured], tick))
        if any(x.numerator.bit_length() + x.denominator.bit_length() > _MOST_BITS for x in states[-1]):
            raise TooLong
    return states


def _applied(function: Function, arguments: Sequence[Any], tick: Tick) -> list[Any]:
    values = values_at(function.order, dict(zip(function.inputs, arguments, strict=True)), tick)
    return [values[result] for result in function.results]


class Sampler:
    """Gives the symbols values one by one, each within what the conditions on it and the earlier ones allow."""

    def __init__(self, symbols: Sequence[Any], condition: Claim, tick: Tick, seed: int = 0) -> None:
        self.tick, self.random = tick, random.Random(seed)
        conjuncts = parts(condition)
        quantified = {
            s for claim in conjuncts if isinstance(claim, Every | ForAll) for s in graph.symbols([claim])
        }

        def turn(symbol: Any, is_length: bool) -> int:
            if is_length or symbol.sort in ("size", "integer"):
                return {"size": 0, "integer": 2}.get(symbol.sort, 1)
            return (
                (4 if symbol in quantified else 6) if symbol.sort == "real" else 5 if symbol.has_length else 3
            )

        slots = [
            (s, is_length)
            for s in symbols
            for is_length in (True, False)[s.sort not in ("sequence", "rows") :]
        ]
        self.slots = sorted(slots, key=lambda slot: turn(*slot))
        self.conditions: dict[int, list[Claim]] = defaultdict(list)
        place = {slot: position for position, slot in enumerate(self.slots)}
        for claim in conjuncts:
            read = graph.walk(
                [claim],
                lambda n: () if isinstance(n, Length) and isinstance(n.children[0], Unknown) else n.children,
            )
            needed = [place[s, False] for s in read if isinstance(s, graph.Symbol)]
            needed += [place.get((s, True), place[s, False]) for s in graph.symbols([claim])]
            self.conditions[max(needed, default=0)].append(claim)
        self._order = cache(lambda node: graph.walk([node]))

    def points(self, count: int, largest: int, least: int = 0) -> Iterator[Point]:
        """Up to `count` points, with sizes from `least` to `largest` where the conditions leave the choice."""
        found = 0
        for attempt in range(8 * count + 20):
            if found == count or (not found and attempt > 60):
                return
            self._sizes = least, largest
            point: Point = {}
            if all(
                self._assign(point, *slot, self.conditions[position])
                for position, slot in enumerate(self.slots)
            ):
                found += 1
                yield point

    def _value(self, node: Node, point: Point) -> Any:
        return values_at(self._order(node), point, self.tick)[node]

    def _holds(self, claims: Sequence[Claim], point: Point) -> bool:
        try:
            return all(self._value(claim, point) for claim in claims)
        except (NonPositiveDivisor, ArithmeticError):
            return False

    def _assign(self, point: Point, symbol: Any, is_length: bool, claims: Sequence[Claim]) -> bool:
        is_count = is_length or symbol.sort == "size"
        for attempt in range(_TRIES):
            if is_count or symbol.sort in ("real", "integer"):
                value = self._number(point, symbol, claims, is_count, is_count or symbol.sort == "integer")
                if value is None:
                    continue
            elif symbol.has_length:
                value = self._items(point, symbol, claims, is_sorted=attempt % 3 == 2)
            else:
                value = _function(self.random.randrange(len(_SHAPES)), symbol.rank)
            point[symbol] = value
            if self._holds(claims, point):
                return True
        return False

    def _number(
        self, point: Point, symbol: Any, claims: Sequence[Claim], is_count: bool, is_whole: bool
    ) -> Any:
        def held(value: Any) -> Any:
            return (ZERO,) * int(value) if is_count else Fraction(value)

        low, high = self._interval(
            claims, lambda node, value: self._value(node, point | {symbol: held(value)})
        )
        if not is_whole:
            return self._between(low, high) if low <= high else None
        least, largest = self._sizes
        low = max(low if low == -math.inf else math.ceil(low), 0 if is_count else -math.inf)
        high = min(
            high if high == math.inf else math.floor(high), _LONGEST + largest if is_count else math.inf
        )
        first = max(low, min(least if is_count else -largest, high - (largest - least)))
        return (
            held(self.random.randint(int(first), int(min(high, max(first + 2, largest)))))
            if low <= high
            else None
        )

    def _interval(self, claims: Sequence[Any], value_of: Callable[[Node, int], Any]) -> tuple[Any, Any]:
        """What is allowed by those comparisons that are affine in the value. Of an "or", one part is chosen."""
        low, high, pending = -math.inf, math.inf, list(claims)
        while pending:
            claim = pending.pop()
            if isinstance(claim, Connective) and claim.word in ("and", "or") and claim.children:
                pending += claim.children if claim.word == "and" else [self.random.choice(claim.children)]
            elif isinstance(claim, Comparison):
                left, right = claim.children
                try:
                    a, b, c = (value_of(right, x) - value_of(left, x) for x in (0, 1, 3))
                except (NonPositiveDivisor, ArithmeticError):
                    continue
                if b != a and c - a == 3 * (b - a):
                    is_kinked = any(type(node).__name__ == "Relu" for node in self._order(claim))
                    root = -a / (b - a)
                    low = max(low, root) if not is_kinked and (b > a or claim.relation == "==") else low
                    high = min(high, root) if not is_kinked and (b < a or claim.relation == "==") else high
        return low, high

    def _between(self, low: Any, high: Any) -> Fraction:
        denominator = self.random.choice((1, 2, 8, 1009, 1009, 1009, 1013, 1013))
        share = Fraction(self.random.randint(0, denominator), denominator)
        if -math.inf < low and high < math.inf:
            return Fraction(low + share * (high - low))
        reach = self.random.choice((1, 1, 1, 1, 2, 3, 5, 8 * LARGE))
        return Fraction(
            low + share * reach
            if low > -math.inf
            else high - share * reach
            if high < math.inf
            else (2 * share - 1) * reach
        )

    def _items(self, point: Point, symbol: Any, claims: Sequence[Claim], is_sorted: bool) -> tuple[Any, ...]:
        if symbol.sort == "rows":
            width, low = self._width(symbol.width, point), self.random.choice((-1, 0))
            return tuple(tuple(self._between(low, 1) for _ in range(width)) for _ in point[symbol])
        item = Variable("item")
        own = [
            c.function.apply([item, *c.children[1:]])[0]
            for c in claims
            if isinstance(c, Every) and c.children[0] is symbol
        ]
        items = []
        for _ in point[symbol]:
            trial = dict(point)
            self._assign(trial, item, False, own)
            items.append(trial.get(item, ZERO))
        return tuple(sorted(items) if is_sorted else items)

    def _width(self, width: Any, point: Point) -> int:
        if isinstance(width, tuple):
            return sum(self._width(part, point) for part in width)
        known = set(graph.symbols([as_expr(width)])) <= point.keys()
        return int(self._value(as_expr(width), point)) if known else 0


@cache
def _function(shape: int, rank: int) -> Function:
    return trace(lambda *ts: [as_expr(_SHAPES[shape](sum(ts) / rank))], reals(rank))[0]
